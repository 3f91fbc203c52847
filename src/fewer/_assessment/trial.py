"""One procedure on one outer fold: select and learn on the training rows, then answer for the rest."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import has_fit_parameter

from fewer._assessment.procedure import (
    columns_chosen,
    model_name,
    reads_cells,
    searchers_of,
    selects,
    steps_of,
    without_selection,
)
from fewer._assessment.study import Study, Subject
from fewer._core.fold_plan import Rows, inner_cv, inner_groups
from fewer._core.labels import labels_of
from fewer._core.models import TUNERS, takes_weights
from fewer._core.seeds import seeded_clone
from fewer._core.splits import list_folds
from fewer._core.table import Table, as_table, take_columns, take_rows
from fewer._scoring.tuning import fit_model
from fewer._selector import FeatureSelector, Status
from fewer._selector.searcher import Searcher, Settled

# A lone held-out part is scored in this many pieces, where only a scorer's own results can show its spread.
_PIECES = 10


@dataclass(frozen=True, eq=False)
class Answers:
    """A model's output on one fold's held-out rows."""

    predicted: np.ndarray
    #: What the study's metric takes, or else the scorer's result for the fold and then for its pieces.
    responses: np.ndarray


@dataclass(frozen=True, eq=False)
class Trial:
    answers: Answers
    #: Or why the model cannot do without the selection.
    baseline: Answers | str
    offered: list[Any]
    chosen: list[Any]
    n_evals: float
    cut_short: bool
    #: The model that predicted.
    model: str


@dataclass
class Halt:
    """Lets the caller's thread end the searches in other threads, which Ctrl-C does not reach."""

    requested: bool = False
    config: dict[str, Any] = field(default_factory=dict)


def run_trial(subject: Subject, study: Study, index: int, n_jobs: int | None, halt: Halt) -> Trial:
    """``n_jobs``, if given, replaces that of the searches."""
    train, test = study.plan.folds[index]
    table = study.typed if reads_cells(subject.procedure) else study.X
    X, y = take_rows(table, train), study.target.y[train]
    seed = int(np.random.default_rng([study.plan.seed, index]).integers(2**31 - 1))
    with config_context(**halt.config | {"enable_metadata_routing": False}):
        fitted = seeded_clone(subject.procedure, seed)
        for step, metric in zip(searchers_of(fitted), subject.metrics, strict=True):
            step._settled = Settled(subject.set_aside if step is steps_of(fitted)[0][1] else None, metric)
            _work_quietly(step, n_jobs, halt)
        try:
            fitted.fit(X, y, **_prepare_steps(fitted, study, train, X, seed))
        except ValueError as error:
            error.add_note(f"This is about the {len(train):,} training rows of outer fold {index + 1}.")
            raise
        searchers = searchers_of(fitted)
        if halt.requested or any(step.stop_reason_ == "interrupted" for step in searchers):
            raise KeyboardInterrupt
        baseline: Answers | str
        try:
            candidates = np.setdiff1d(np.arange(table.shape[1]), list(subject.set_aside))
            baseline = _baseline(
                fitted, take_columns(table, candidates) if subject.set_aside else table, study, index, seed
            )
        except (ValueError, TypeError, MemoryError) as error:  # say, on a column that the search avoided
            baseline = str(error).partition("\n")[0]
        return Trial(
            answer(fitted, table, study, test),
            baseline,
            *columns_chosen(fitted, list(labels_of(table))),
            sum(step.n_evals_ for step in searchers) if searchers else np.nan,
            any(step.stop_reason_ in ("max_evals", "max_time") for step in searchers),
            model_name(fitted),
        )


def _baseline(fitted: Any, table: Table, study: Study, index: int, seed: int) -> Answers:
    """The answers of the same model without the selection."""
    train, test = study.plan.folds[index]
    X, y = take_rows(table, train), study.target.y[train]
    if isinstance(last := steps_of(fitted)[-1][1], FeatureSelector):
        # As the selector fits its own model, which may be tuned first.
        earlier = [clone(step) for _, step in steps_of(fitted)[:-1] if not selects(step)]
        cells = make_pipeline(*earlier).fit_transform(X, y) if earlier else X
        rows = Rows(
            as_table(cells),
            y,
            last._training.rows.groups if last._training else None,
            take_rows(study.target.weights, train),
        )
        plain = fit_model(last._model, last._model.estimator, rows)
        plain = make_pipeline(*earlier, plain) if earlier else plain
    else:
        plain = without_selection(fitted)
        plain.fit(X, y, **_prepare_steps(plain, study, train, X, seed))
    return answer(plain, table, study, test)


def _work_quietly(step: Any, n_jobs: int | None, halt: Halt) -> None:
    step.verbose = 0
    if isinstance(step, FeatureSelector):
        own = step.callback

        def callback(status: Status) -> object:
            return halt.requested or (own is not None and own(status))

        step.set_params(callback=callback, n_jobs=step.n_jobs if n_jobs is None else n_jobs)


def _prepare_steps(procedure: Any, study: Study, train: np.ndarray, X: Table, seed: int) -> dict[str, Any]:
    """Fit each step's ``cv`` to these rows, and give the arguments that carry groups and weights to it."""
    arguments = {}
    steps = steps_of(procedure)
    for prefix, step in steps:
        chooses = selects(step) or isinstance(step, TUNERS)
        has_cv = chooses and hasattr(step, "cv")
        if has_cv:
            step.cv = inner_cv(step.cv, study.plan, train)
        groups = inner_groups(study.plan, train, has_cv)
        if groups is not None and not isinstance(getattr(step, "cv", None), TimeSeriesSplit):
            if (has_cv or isinstance(step, Searcher)) and (groups == groups[0]).all():
                raise ValueError(
                    "A fold is left with one group to select on. Assessing needs at least three: "
                    "one to hold out, and two for the search's own folds."
                )
            if has_cv and not isinstance(step, Searcher):
                # scikit-learn's own ignore groups when cv is a number, and some take none at all.
                step.cv = list_folds(step.cv, X, study.target.y[train], groups, study.target.task, seed=seed)
            elif has_fit_parameter(step, "groups"):
                arguments[f"{prefix}groups"] = groups
        weighs = (selects(step) or step is steps[-1][1]) and takes_weights(step)
        if study.target.weights is not None and weighs:
            arguments[f"{prefix}sample_weight"] = study.target.weights[train]
    return arguments


def answer(model: Any, table: Table, study: Study, test: np.ndarray) -> Answers:
    X, formula, target = take_rows(table, test), study.formula, study.target
    predicted = np.asarray(model.predict(X)).reshape(target.y[test].shape)
    if formula is None:
        scorer = study.metric.scorer
        scores = [target.score(scorer, model, take_rows(table, rows), rows) for rows in _pieces(study, test)]
        return Answers(predicted, np.array(scores))
    if formula.response == "predict":
        return Answers(predicted, target.coded(predicted))
    output = np.asarray(getattr(model, formula.response)(X), dtype=np.float64)
    return Answers(
        predicted, target.shares(output, model.classes_) if formula.response == "predict_proba" else output
    )


def _pieces(study: Study, test: np.ndarray) -> list[np.ndarray]:
    if len(study.plan.folds) > 1:
        return [test]
    piece_of = study.plan.unit_of % _PIECES
    return [test, *(test[piece_of == piece] for piece in np.unique(piece_of))]
