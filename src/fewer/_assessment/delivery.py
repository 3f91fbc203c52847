"""The selection on all rows, which is the one that the user takes away."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewer._assessment.effects import Effect, effects_of
from fewer._assessment.learner import REFIT_ERRORS, Learner
from fewer._assessment.procedure import columns_chosen, columns_kept, selects, steps_of
from fewer._assessment.study import Study, Subject
from fewer._assessment.trial import Halt, fit_procedure
from fewer._core.labels import fitted_labels, label_index, labels_of
from fewer._selector import FeatureSelector


@dataclass(frozen=True, eq=False)
class Delivery:
    """Labels, or positions in the table. There are none of the latter if a pipeline changed its columns."""

    chosen: list[Any]
    positions: np.ndarray
    kept: np.ndarray
    effects: dict[int, Effect]
    #: Whether the caller had made it already.
    was_fitted: bool
    was_selected: bool = False


def holds_selection(selector: Any, study: Study) -> bool:
    """Whether this is a selector that was fitted as it is now set, to this target and these columns."""
    return (
        isinstance(selector, FeatureSelector)
        and getattr(selector, "_fitted_for", None) == selector._fingerprint(study.target)
        and selector.__sklearn_is_fitted__()
        and list(map(str, fitted_labels(selector))) == list(map(str, labels_of(study.X)))
    )


def deliver(subject: Subject, fitted: Any, *, study: Study, n_jobs: int | None, halt: Halt) -> Delivery:
    """Describe the selection of ``fitted``, or make one if that is None."""
    rows, labels, seed = np.arange(len(study.target.y)), list(labels_of(study.X)), study.plan.seed
    with halt.configured():
        if not (was_fitted := fitted is not None):
            rows = rows if study.plan.times is None else np.argsort(study.plan.times, kind="stable")
            fitted = fit_procedure(subject, study, rows, seed, n_jobs, halt)
        offered, chosen = columns_chosen(fitted, labels)
        if offered != labels:
            return Delivery(chosen, rows[:0], rows[:0], {}, was_fitted)
        positions, learner = positions_of(chosen, study), Learner.of(fitted, study, rows, seed)
        try:
            table = learner.table(study, positions)
            model = fitted.estimator_ if isinstance(fitted, FeatureSelector) else learner.fit(study, table)
            effects = effects_of(model, table, positions, study)
        except REFIT_ERRORS:  # say, a step that lists columns
            effects = {}
        return Delivery(
            chosen,
            positions,
            columns_kept(fitted, labels),
            effects,
            was_fitted,
            any(selects(step) for _, step in steps_of(fitted)) or len(chosen) < len(labels),
        )


def positions_of(chosen: list[Any], study: Study) -> np.ndarray:
    """Where these columns lie in the table. Those that a later step made are left out."""
    return np.flatnonzero(label_index(labels_of(study.X)).isin(label_index(chosen)))
