"""The evidence for each column: what is lost without it, and whether it is related to the target at all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewer._assessment.answers import Answers
from fewer._assessment.association import SHARES, as_q_values, column_p_values
from fewer._assessment.delivery import Delivery, positions_of
from fewer._assessment.effects import MAX_EXPLAINED
from fewer._assessment.inference import Difference, estimate, paired
from fewer._assessment.learner import REFIT_ERRORS
from fewer._assessment.study import Study, Subject
from fewer._assessment.trial import Halt, Trial
from fewer._core.labels import label_index
from fewer._core.splits import some_rows
from fewer._core.table import as_array
from fewer.search._correlation import Standardised

# An interval for each column needs far fewer random draws than would fix its last digit.
_N_DRAWS = 60
# A column that follows another this closely takes its place in a fold that chose it instead.
_MIN_LIKENESS, _LIKENESS_ROWS = 0.7, 2_000


@dataclass(frozen=True, eq=False)
class Refits:
    """One fold's responses from quick refits: on the columns that it chose, and on those of the delivery."""

    own: np.ndarray
    delivered: np.ndarray
    #: On its own columns without each delivered one.
    without: list[np.ndarray]


def refit(trial: Trial, index: int, delivery: Delivery, *, study: Study, halt: Halt) -> Refits | None:
    """A fold drops columns from its own selection: its held-out rows helped to choose the delivered one."""
    own, explained = positions_of(trial.chosen, study), delivery.positions[:MAX_EXPLAINED]
    counterparts = _counterparts(study, trial.learner.train, explained, own, delivery.positions)
    dropped = np.unique(counterparts[counterparts >= 0])
    masks = np.zeros((2 + len(dropped), study.X.shape[1]), dtype=bool)
    masks[0, delivery.positions] = masks[1:, own] = True
    masks[2 + np.arange(len(dropped)), dropped] = False
    try:
        with halt.configured():
            responses = trial.learner.quick_responses(study, masks, study.plan.folds[index][1], halt.check)
    except REFIT_ERRORS:
        return None
    places = np.where(counterparts < 0, 1, 2 + dropped.searchsorted(counterparts))
    return Refits(responses[1], responses[0], [responses[at] for at in places])


def _counterparts(
    study: Study, train: np.ndarray, explained: np.ndarray, own: np.ndarray, delivered: np.ndarray
) -> np.ndarray:
    """For each column, itself if the fold chose it, or one that it chose in its place, or else -1."""
    counterparts, labels = np.where(np.isin(explained, own), explained, -1), list(study.coded.levels)
    absent = np.flatnonzero((counterparts < 0) & ~np.isin(explained, labels))
    others = np.setdiff1d(own, [*delivered, *labels])
    if len(absent) and len(others):
        rows = study.coded.values[train[some_rows(len(train), _LIKENESS_ROWS)]]
        ranks = [
            Standardised(pd.DataFrame(as_array(rows[:, columns])).rank(pct=True).fillna(0.5).to_numpy())
            for columns in (explained[absent], others)
        ]
        likeness = np.abs(ranks[0].correlations(ranks[1]))
        counterparts[absent] = np.where(
            likeness.max(axis=1) >= _MIN_LIKENESS, others[likeness.argmax(axis=1)], -1
        )
    return counterparts


@dataclass(frozen=True, eq=False)
class Losses:
    #: Of dropping each delivered column, by position.
    dropping: dict[int, Difference]
    #: Of taking the delivered columns in place of each fold's own.
    delivering: Difference | None


def losses_of(study: Study, refits: list[Refits | None], delivery: Delivery) -> Losses:
    folds = [each for each in refits if each is not None]
    if not folds or len(folds) < len(refits):
        return Losses({}, None)
    whole = estimate(study, [each.own for each in folds], _N_DRAWS)
    worst, best = study.metric.limits(whole.fold_scores)

    def loss(responses: list[np.ndarray]) -> Difference:
        return paired(whole, estimate(study, responses, _N_DRAWS), study.plan, best - worst)

    explained = enumerate(delivery.positions[:MAX_EXPLAINED].tolist())
    return Losses(
        {at: loss([each.without[place] for each in folds]) for place, at in explained},
        loss([each.delivered for each in folds]),
    )


def delivered_answers(trial: Trial, index: int, delivery: Delivery, *, study: Study, halt: Halt) -> Answers:
    """The real model's answers in one fold, on the delivered columns."""
    with halt.configured():
        return trial.learner.answers(study, delivery.positions, study.plan.folds[index][1])


def _q_values(study: Study, candidates: np.ndarray, delivery: Delivery, losses: Losses) -> np.ndarray:
    """For the candidates. Held-out losses add the columns that act only together with others."""
    p_values = column_p_values(study, delivery.kept)
    for at, loss in losses.dropping.items():
        if loss.value > 0:
            p_values[at] = np.fmin(p_values[at], loss.p_value / 2 / SHARES["held out"])
    return as_q_values(p_values[candidates])


@dataclass(frozen=True, eq=False)
class Evidence:
    delivery: Delivery
    losses: Losses
    #: Each fold's answers on the delivered columns, if quick refits showed that they do worse than its own.
    answers: list[Answers] | None


def column_table(
    frequencies: pd.Series, subject: Subject, study: Study, evidence: Evidence | None
) -> pd.DataFrame:
    """A row for each candidate among the columns that ``frequencies`` lists."""
    candidates = subject.candidates(len(frequencies))
    figures, directions = np.full((len(frequencies), 4), np.nan), np.full(len(frequencies), None)
    selected = np.zeros(len(frequencies), dtype=bool)
    if evidence is not None:
        delivery = evidence.delivery
        selected = label_index(frequencies.index).isin(label_index(delivery.chosen))
        for at, loss in evidence.losses.dropping.items():
            figures[at, :3] = loss.value, *loss.interval
        for at, effect in delivery.effects.items():
            directions[at] = effect.direction
        if len(delivery.positions):
            figures[candidates, 3] = _q_values(study, candidates, delivery, evidence.losses)
    losses = dict(zip(("loss_if_dropped", "loss_low", "loss_high"), figures.T, strict=False))
    table = {
        "selected": selected,
        "frequency": frequencies.to_numpy(),
        **losses,
        "direction": directions,
        "q_value": figures[:, 3],
    }
    return pd.DataFrame(table, frequencies.index).iloc[candidates]
