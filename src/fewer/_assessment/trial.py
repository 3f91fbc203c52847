"""One procedure on one outer fold: select and learn on the training rows, then answer for the rest."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, TimeSeriesSplit
from sklearn.utils.validation import has_fit_parameter

from fewer._assessment.procedure import (
    SEARCHERS,
    columns_chosen,
    searchers_of,
    selects,
    steps_of,
    without_selection,
)
from fewer._assessment.splits import Splits, inner_cv, inner_groups
from fewer._core.formulas import Metric
from fewer._core.models import fit_clone
from fewer._core.seeds import seeded_clone
from fewer._core.splits import list_folds
from fewer._core.table import Table, take_rows
from fewer._core.target import Target, Task
from fewer._selector import FeatureSelector, Status

# A lone held-out part is scored in this many pieces, where only a scorer's own results can show its spread.
_PIECES = 10


@dataclass(frozen=True, eq=False)
class Study:
    """The table, folds and metric that every procedure is tried on."""

    X: Table
    labels: list[Any]
    target: Target
    task: Task
    splits: Splits
    scoring: Any
    scorer: Any
    #: None where only ``scorer`` can tell the score.
    metric: Metric | None
    seed: int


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


@dataclass
class Halt:
    """Lets the caller's thread end the searches in other threads, which Ctrl-C does not reach."""

    requested: bool = False
    config: dict[str, Any] = field(default_factory=dict)


def run_trial(procedure: Any, study: Study, index: int, n_jobs: int | None, halt: Halt) -> Trial:
    """``n_jobs``, if given, replaces that of the searches."""
    train, test = study.splits.folds[index]
    X, y = take_rows(study.X, train), study.target.y[train]
    weights = take_rows(study.target.weights, train)
    seed = int(np.random.default_rng([study.seed, index]).integers(2**31 - 1))
    with config_context(**halt.config | {"enable_metadata_routing": False}):
        fitted = seeded_clone(procedure, seed)
        for step in searchers_of(fitted):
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
            plain = without_selection(fitted)
            if isinstance(steps_of(fitted)[-1][1], FeatureSelector):
                plain = fit_clone(plain, X, y, weights)  # as the selector fits its own model
            else:
                plain.fit(X, y, **_prepare_steps(plain, study, train, X, seed))
            baseline = answer(plain, study, test)
        except (ValueError, TypeError, MemoryError) as error:  # say, on a column that the search avoided
            baseline = str(error).partition("\n")[0]
        return Trial(
            answer(fitted, study, test),
            baseline,
            *columns_chosen(fitted, study.labels),
            sum(step.n_evals_ for step in searchers) if searchers else np.nan,
            any(step.stop_reason_ in ("max_evals", "max_time") for step in searchers),
        )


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
        chooses = selects(step) or isinstance(step, GridSearchCV | RandomizedSearchCV)
        has_cv = chooses and hasattr(step, "cv")
        if has_cv:
            step.cv = inner_cv(step.cv, study.splits, train)
        groups = inner_groups(study.splits, train, has_cv)
        if groups is not None and not isinstance(getattr(step, "cv", None), TimeSeriesSplit):
            if (has_cv or isinstance(step, SEARCHERS)) and (groups == groups[0]).all():
                raise ValueError(
                    "A fold is left with one group to select on. Assessing needs at least three: "
                    "one to hold out, and two for the search's own folds."
                )
            if has_cv and not isinstance(step, SEARCHERS):
                # scikit-learn's own ignore groups when cv is a number, and some take none at all.
                step.cv = list_folds(step.cv, X, study.target.y[train], groups, study.task, seed=seed)
            elif has_fit_parameter(step, "groups"):
                arguments[f"{prefix}groups"] = groups
        weighs = (selects(step) or step is steps[-1][1]) and has_fit_parameter(step, "sample_weight")
        if study.target.weights is not None and weighs:
            arguments[f"{prefix}sample_weight"] = study.target.weights[train]
    return arguments


def answer(model: Any, study: Study, test: np.ndarray) -> Answers:
    X, metric, classes = take_rows(study.X, test), study.metric, study.target.classes
    predicted = np.asarray(model.predict(X)).reshape(study.target.y[test].shape)
    if metric is None:
        return Answers(predicted, np.array([_score(model, study, rows) for rows in _pieces(study, test)]))
    if metric.response == "predict":
        return Answers(predicted, coded(predicted, study.target))
    output = np.asarray(getattr(model, metric.response)(X), dtype=np.float64)
    if metric.response == "decision_function" or classes is None:
        return Answers(predicted, output)
    shares = np.zeros((len(test), len(classes)))
    shares[:, np.searchsorted(classes, model.classes_)] = output
    return Answers(predicted, shares)


def coded(predicted: np.ndarray, target: Target) -> np.ndarray:
    """Predictions as the metrics take them. An answer that is no class, such as "unknown", is -1."""
    if target.classes is None:
        return predicted.astype(np.float64)
    return pd.Index(target.classes).get_indexer(predicted)


def _pieces(study: Study, test: np.ndarray) -> list[np.ndarray]:
    if len(study.splits.folds) > 1:
        return [test]
    piece_of = study.splits.unit_of % _PIECES
    return [test, *(test[piece_of == piece] for piece in np.unique(piece_of))]


def _score(model: Any, study: Study, rows: np.ndarray) -> float:
    weights = {} if study.target.weights is None else {"sample_weight": study.target.weights[rows]}
    return float(study.scorer(model, take_rows(study.X, rows), study.target.y[rows], **weights))
