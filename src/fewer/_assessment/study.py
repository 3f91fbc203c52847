"""What an assessment settles before its first fold: the table, the fold plan and the metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from fewer._assessment.procedure import (
    searchers_of,
    setting_of,
    steps_of,
    task_of,
    uses_neighbours,
)
from fewer._core.coded import CodedTable
from fewer._core.fold_plan import FoldPlan, Rows, plan_outer_folds
from fewer._core.formulas import Formula
from fewer._core.labels import labels_of
from fewer._core.metrics import Metric, resolve_metric
from fewer._core.schema import Schema, infer_schema
from fewer._core.seeds import RandomState, as_seed
from fewer._core.structure import Structure, find_structure
from fewer._core.table import Table, as_table
from fewer._core.target import Target, as_groups, as_target, as_weights
from fewer._selector import FeatureSelector
from fewer._selector.problem import metric_of
from fewer._selector.searcher import Searcher

# A period with fewer rows than this has no score of its own.
_MIN_PERIOD = 5


@dataclass(frozen=True, eq=False)
class Study:
    """The table, folds and metric that every procedure is tried on."""

    X: Table
    #: ``X`` for the procedures that read cells themselves. Typed once, a column reads alike in every fold.
    typed: Table
    target: Target
    plan: FoldPlan
    metric: Metric
    #: None where only the metric's scorer can tell the score.
    formula: Formula | None
    #: Whether the caller named the metric, and did not leave it to the selector.
    scoring_given: bool
    #: Whether searches score their subsets on one small split, as in a comparison on a tall table.
    is_hurried: bool = False

    @cached_property
    def coded(self) -> CodedTable:
        return CodedTable.inferred(self.typed)

    def parts(self, metric: Metric | None = None) -> np.ndarray:
        """Numbers the held-out entries that are scored together. The score is the mean over these parts.

        Pooled rows give an unbiased score however small the folds are. But two models' confidences need not
        be on one scale, and pooling periods would count a drift between them as explained.
        """
        apart = self.plan.time_ordered or (metric or self.metric).is_ranking
        return self.plan.fold_of * (apart and self._folds_stand_alone)

    @property
    def by_period(self) -> bool:
        return self.plan.time_ordered and bool(self.parts().any())

    @property
    def has_long_folds(self) -> bool:
        return bool(np.bincount(self.plan.fold_of).min() >= _MIN_PERIOD)

    @cached_property
    def _folds_stand_alone(self) -> bool:
        targets = (self.target.codes[test] for _, test in self.plan.folds)
        if self.target.n_classes:
            return all(len(np.unique(codes)) == self.target.n_classes for codes in targets)
        return self.has_long_folds and all((values != values[0]).any() for values in targets)


@dataclass(frozen=True, eq=False)
class Subject:
    """A procedure, with what its searchers would decide on the whole table."""

    procedure: Any
    set_aside: Mapping[int, str]
    #: For each of its searchers, the metric to search by; None for one that has its own objective.
    metrics: Sequence[Metric | None]

    def candidates(self, n_columns: int) -> np.ndarray:
        """The positions of the columns that are not set aside."""
        return np.setdiff1d(np.arange(n_columns), list(self.set_aside))


def plan_study(
    procedures: Sequence[Any],
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any,
    cv: Any,
    scoring: Any,
    random_state: RandomState,
) -> tuple[Study, list[Subject]]:
    """Check the data, and settle the folds and the metric. Defaults come from the first procedure."""
    first = procedures[0]
    task = task_of(first)
    if any(task_of(procedure) != task for procedure in procedures):
        raise ValueError("The methods mix classification with regression.")
    if random_state is None and isinstance(own := setting_of(first, "random_state"), Integral):
        random_state = int(own)
    seed, table = as_seed(random_state), as_table(X)
    n_rows = table.shape[0]
    # A FeatureSelector that is left to assume classes checks that they are no measurement.
    stated = all(getattr(step, "task", task) is not None for step in searchers_of(first))
    target = Target(as_target(y, n_rows, task, task_stated=stated), as_weights(sample_weight, n_rows), task)
    steps = [step for procedure in procedures for _, step in steps_of(procedure)]
    leader = _leading_selector(first)
    schemas = [_schema_of(procedure, table, target) for procedure in procedures]
    subjects = [
        Subject(
            procedure,
            {} if schema is None else schema[0].set_aside,
            [_search_metric(step, leader, target) for step in searchers_of(procedure)],
        )
        for procedure, schema in zip(procedures, schemas, strict=True)
    ]
    # Another library's selector sets nothing aside, but its rows belong together all the same.
    schema, typed = schemas[0] or infer_schema(table, target, use=None)
    if schemas[0]:
        schema.announce(labels_of(table))
    plan = plan_outer_folds(
        cv,
        Rows(table, target.y, as_groups(groups, n_rows), target.weights),
        task,
        find_structure(typed, schema.set_aside, target) if groups is None else Structure(),
        seed=seed,
        inner_cvs=[getattr(step, "cv", None) for step in steps],
        by_neighbours=any(map(uses_neighbours, steps)),
    )

    own_scoring = setting_of(first, "scoring") or (leader and metric_of(leader, target).scoring)
    metric = resolve_metric(own_scoring if scoring is None else scoring, first, target, balance=True)
    formulas = [metric.formula(target, procedure) for procedure in procedures]
    alike = all(each and formulas[0] and each.response == formulas[0].response for each in formulas)
    return Study(
        table, typed, target, plan, metric, formulas[0] if alike else None, scoring is not None
    ), subjects


def _schema_of(procedure: Any, table: Table, target: Target) -> tuple[Schema, Table] | None:
    opening = steps_of(procedure)[0][1]
    return opening._infer_schema(table, target) if isinstance(opening, Searcher) else None


def _leading_selector(procedure: Any) -> FeatureSelector | None:
    return next((step for step in searchers_of(procedure) if isinstance(step, FeatureSelector)), None)


def _search_metric(step: Any, leader: FeatureSelector | None, target: Target) -> Metric | None:
    """Compared searches that name no metric take the first one's default, by which all of them are judged."""
    if not isinstance(step, FeatureSelector):
        return None
    if leader is None or leader.scoring is not None or step.scoring is not None:
        return metric_of(step, target)
    own, shared = metric_of(step, target), metric_of(leader, target)
    return own if own.custom or shared.custom else shared
