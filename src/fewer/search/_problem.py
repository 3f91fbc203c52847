"""Everything that a method may look at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fewer._core.fold_plan import Rows, RowSample
from fewer._core.metrics import Metric
from fewer._core.models import Model
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.splits import Fold
from fewer._core.table import Numbers, Table, take_columns
from fewer._core.target import Task
from fewer._run import Run
from fewer._scoring import SubsetScorer
from fewer.search._space import Space


@dataclass(eq=False)
class Problem:
    """The training rows of one fit, with the run that scores subsets of their columns."""

    #: Typed by the schema, whatever the estimator is given.
    X: Table
    y: np.ndarray
    groups: np.ndarray | None
    sample_weight: np.ndarray | None
    #: If it is "auto", a method may replace it with one of its two before anything is scored.
    model: Model
    metric: Metric
    space: Space
    run: Run
    #: The rows and folds behind each score.
    scored: RowSample
    #: Takes whether a stand-in may score in the model's place.
    scorer_on: Callable[[RowSample, Model, bool], SubsetScorer]
    seed: int
    #: Whether the folds are the caller's, and not the method's default.
    own_folds: bool
    #: Each row's place in time, where the default folds follow it.
    times: np.ndarray | None = None
    n_threads: int = 1
    max_loss: float | None = None
    #: False in an assessment's folds, of which only the winner is read.
    needs_front: bool = True
    #: How many rows and columns each stage looked at. It becomes the selector's ``effort_``.
    effort: dict[str, int] = field(default_factory=dict)
    #: A method that has a cross-fitted curve leaves it here. It becomes the selector's ``curve_``.
    curve: pd.DataFrame | None = None
    _scorer: SubsetScorer | None = None

    @property
    def task(self) -> Task:
        return self.model.task

    @property
    def rows(self) -> Rows:
        return Rows(self.X, self.y, self.groups, self.sample_weight, self.times)

    @property
    def folds(self) -> Sequence[Fold]:
        return self.scored.folds

    def settle(self) -> SubsetScorer:
        """Make the scorer, unless that is done. It fixes the model, so it comes before any score."""
        if self._scorer is None:
            self._scorer = self.scorer_on(self.scored, self.model, True)
            self.model, self.run.smallest_slice = self._scorer._model, self._scorer.n_workers
        return self._scorer

    @property
    def scorer(self) -> SubsetScorer:
        return self.settle()

    @cached_property
    def prepared(self) -> tuple[Numbers, np.ndarray]:
        """The table for filters. It is as robust as the model's own preparation."""
        if not self.model.is_named:
            return prepare(self.X, self.space)
        return prepare(self.X, self.space, TablePreprocessor(task=self.task, clip=True), self.y)


def prepare(
    X: Table, space: Space, preprocessor: TablePreprocessor | None = None, y: np.ndarray | None = None
) -> tuple[Numbers, np.ndarray]:
    """The columns that can be chosen, as numbers from 0 to 1, and the column of ``X`` behind each."""
    preprocessor = preprocessor or TablePreprocessor()
    numbers = preprocessor.fit_transform(X, y)
    usable = space.usable[preprocessor.sources_]
    return numbers if usable.all() else take_columns(numbers, usable), preprocessor.sources_[usable]
