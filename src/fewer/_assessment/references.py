"""What a held-out score is set against: guessing, and repeating the last value."""

import numpy as np

from fewer._assessment.answers import Answers, guess
from fewer._assessment.association import answers_p_value
from fewer._assessment.inference import (
    Estimate,
    estimate,
    paired,
    score_of,
    shuffled_score,
)
from fewer._assessment.study import Study
from fewer._core.metrics import metric_named

# Random answers have to beat a constant one by this much to be the guess that counts.
_MIN_RANDOM_LEAD = 0.02
# On noise, held-out answers follow the target with about this many times the variance of independent ones.
# In cross-validation rows help to predict each other, and in a short period not all drift can be removed.
_CROSS_VALIDATED, _IN_TIME = 2.8, 1.5


def guesses_of(study: Study) -> list[Answers] | None:
    """The best constant answer, or each period's own; None if the scorer cannot take them."""
    everything = np.arange(len(study.target.y))
    try:
        return [guess(study, test if study.by_period else everything, test) for _, test in study.plan.folds]
    except AttributeError, TypeError, ValueError:  # a custom scorer may look inside the model
        return None


def chance_of(study: Study, answers: list[Answers], guesses: list[Answers] | None) -> tuple[float, bool]:
    """The score of the better blind guess, and whether that is to answer at random."""
    if guesses is None:
        return np.nan, False
    if study.formula is None:
        return estimate(study, [each.responses for each in guesses]).value, False
    constant = score_of(
        study, study.formula, np.concatenate([each.responses for each in guesses]), study.parts()
    )
    if study.target.n_classes and study.formula.response == "predict":
        at_random = shuffled_score(study, study.formula, np.concatenate([each.responses for each in answers]))
        if at_random > constant + _MIN_RANDOM_LEAD:
            return at_random, True
    return constant, False


def chance_p_value(
    study: Study, answers: list[Answers], selected: Estimate, known: list[Answers] | None, kept: np.ndarray
) -> float:
    """Test the model's own scores, and not a cut through them, against what is ``known``.

    That is a guess, or the answers of the ``kept`` columns alone.
    """
    target, plan = study.target, study.plan
    if target.task == "classification" and not target.n_classes:  # several outputs of classes have no scores
        if known is None:
            return np.nan
        lead = paired(selected, estimate(study, [each.responses for each in known]), plan)
        return lead.p_value / 2 if lead.value > 0 else 1.0

    def scores(folds: list[Answers]) -> np.ndarray:
        joined = np.concatenate(
            [each.predicted if each.confidences is None else each.confidences for each in folds]
        )
        return joined.reshape(len(joined), -1).astype(np.float64)

    # Following a drift from one period to the next is no finding, even where a period lacks a class.
    parts = (
        plan.fold_of
        if plan.time_ordered and study.has_long_folds
        else study.parts(metric_named("roc_auc" if target.n_classes else "r2"))
    )
    factor = _IN_TIME if plan.time_ordered else _CROSS_VALIDATED if len(plan.folds) > 1 else 1
    return answers_p_value(
        study, scores(answers), parts, scores(known) if known and len(kept) else None, kept, factor
    )


def last_value_score(study: Study) -> float:
    """In time order, the score of answering with the latest target of the row's series, beyond any gap."""
    plan, target, formula = study.plan, study.target, study.formula
    if (
        not plan.time_ordered
        or formula is None
        or (formula.response != "predict" and not study.metric.is_ranking)
    ):
        return np.nan
    # A series that has only just begun takes the last row that was learned from.
    previous = plan.previous_rows(plan.gap)[plan.rows]
    last_learned = np.array([train[-1] for train, _ in plan.folds])[plan.fold_of]
    said = target.codes[np.where(previous < 0, last_learned, previous)]
    said = np.eye(target.n_classes)[said] if formula.response == "predict_proba" else said.astype(np.float64)
    return score_of(study, formula, said, study.parts())
