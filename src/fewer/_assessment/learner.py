"""A procedure without its selection: the model that is refitted on all columns, or on some."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import has_fit_parameter

from fewer._assessment.answers import Answers, answer, guess
from fewer._assessment.procedure import reads_cells, selects, steps_of, without_selection
from fewer._assessment.study import Study
from fewer._core.fold_plan import MAX_SCORED_ROWS, Rows, inner_cv, inner_groups
from fewer._core.models import TUNERS, Model, takes_weights, traits_of
from fewer._core.splits import list_folds, sample_rows
from fewer._core.table import Table, as_table, take_columns, take_rows
from fewer._run import Masks
from fewer._scoring import SubsetScorer
from fewer._scoring.tuning import fit_model
from fewer._selector import FeatureSelector
from fewer._selector.searcher import Searcher

#: What a model may raise on other columns than those that were selected for it.
REFIT_ERRORS = (ValueError, TypeError, MemoryError)


@dataclass(frozen=True, eq=False)
class Learner:
    """What one fit of a procedure would learn with, on the rows ``train``.

    Attributes
    ----------
    steps : list of estimators
        Unfitted. They prepare the cells for ``model`` or, where there is none, end in a model themselves.
    model : Model or None
        That of a ``FeatureSelector``, which may be tuned first: on folds that keep to ``rows``.
    """

    steps: list[Any]
    model: Model | None
    rows: Rows
    train: np.ndarray
    is_typed: bool
    seed: int
    may_approximate: bool = True

    @classmethod
    def of(cls, fitted: Any, study: Study, train: np.ndarray, seed: int) -> Self:
        *earlier, last = (step for _, step in steps_of(fitted))
        target = study.target
        rows = Rows(np.empty((len(train), 0)), target.y[train], None, take_rows(target.weights, train))
        if not isinstance(last, FeatureSelector):
            return cls([without_selection(fitted)], None, rows, train, reads_cells(fitted), seed)
        steps = [clone(step) for step in earlier if not selects(step)]
        rows = last._training.rows.without_cells() if last._training else rows
        return cls(steps, last._model, rows, train, reads_cells(fitted), seed, last.engine != "sklearn")

    @property
    def signature(self) -> str | None:
        """Equal for learners that give the same model on the same rows. None where that is not known."""
        if self.steps or self.model is None or not self.model.is_named:
            return None
        return joblib.hash([self.model.estimator, self.rows.groups, self.rows.times])

    def table(self, study: Study, columns: np.ndarray) -> Table:
        table = study.typed if self.is_typed else study.X
        return table if len(columns) == table.shape[1] else take_columns(table, columns)

    def fit(self, study: Study, table: Table) -> Any:
        X, steps = take_rows(table, self.train), [clone(step) for step in self.steps]
        if self.model is None:
            return steps[0].fit(X, self.rows.y, **prepare_steps(steps[0], study, self.train, X, self.seed))
        cells = make_pipeline(*steps).fit_transform(X, self.rows.y) if steps else X
        fitted = fit_model(self.model, self.model.estimator, replace(self.rows, X=as_table(cells)))
        return make_pipeline(*steps, fitted) if steps else fitted

    def answers(self, study: Study, columns: np.ndarray, test: np.ndarray) -> Answers:
        if not len(columns):
            return guess(study, self.train, test)
        table = self.table(study, columns)
        return answer(self.fit(study, table), table, study, test)

    def quick_responses(
        self, study: Study, masks: Masks, test: np.ndarray, check: Callable[[], None]
    ) -> list[np.ndarray]:
        """What the metric takes, for each subset: from an engine or a stand-in where one will do.

        ``check`` is called before each other fit, and may raise to stop them.
        """
        target, used, filled = study.target, masks.any(axis=0), masks.any(axis=1)
        sample = sample_rows(
            self.rows.y, target.task, MAX_SCORED_ROWS, np.random.default_rng(self.seed), evenly=0.005
        )
        part = replace(self, rows=self.rows.take(sample), train=self.train[sample])
        found = {}
        if study.formula is not None and used.any():
            scorer = part._scorer(study, np.flatnonzero(used), test)
            if (
                (formula := scorer._fold_scorer.formula)
                and formula.response == study.formula.response
                and ((responses := scorer._compiled_responses(masks[filled][:, used])) is not None)
            ):
                found = dict(zip(np.flatnonzero(filled).tolist(), responses, strict=True))
        for at, mask in enumerate(masks):
            if at not in found or not np.isfinite(found[at]).all():
                check()
                found[at] = part.answers(study, np.flatnonzero(mask), test).responses
        return [found[at] for at in range(len(masks))]

    def _scorer(self, study: Study, columns: np.ndarray, test: np.ndarray) -> SubsetScorer:
        rows, target = np.concatenate([self.train, test]), study.target
        steps = list(self.steps)
        if self.model is not None:
            steps.append(self.model.name if self.model.stand_in and not steps else self.model.estimator)
        return SubsetScorer(
            steps[0] if len(steps) == 1 else make_pipeline(*steps),
            take_rows(self.table(study, columns), rows),
            target.y[rows],
            cv=[np.split(np.arange(len(rows)), [len(self.train)])],
            scoring=study.metric.scoring,
            sample_weight=take_rows(target.weights, rows),
            task=target.task,
            engine="sklearn"
            if not self.may_approximate
            else "auto"
            if traits_of(steps[-1]).engine
            else "approximate",
            random_state=self.seed,
        )


def prepare_steps(procedure: Any, study: Study, train: np.ndarray, X: Table, seed: int) -> dict[str, Any]:
    """Fit each step's ``cv`` to these rows, and give the arguments that carry groups and weights to it."""
    arguments = {}
    steps = steps_of(procedure)
    for prefix, step in steps:
        # A searcher has been told the table's structure, and follows it as it would on all rows.
        is_told = study.plan.is_inferred and isinstance(step, Searcher)
        chooses = selects(step) or isinstance(step, TUNERS)
        has_cv = chooses and hasattr(step, "cv")
        if has_cv:
            step.cv = inner_cv(step.cv, study.plan, train) if step.cv is not None or not is_told else None
        groups = None if is_told else inner_groups(study.plan, train, has_cv)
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
