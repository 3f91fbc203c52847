"""Everything that a method may look at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewer._core.metrics import Metric
from fewer._core.models import Model
from fewer._core.preprocessing import TablePreprocessor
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
    model: Model
    metric: Metric
    space: Space
    scorer: SubsetScorer
    run: Run
    seed: int
    #: Whether the folds are the caller's, and not the method's default.
    own_folds: bool
    #: How many rows and columns each stage looked at. It becomes the selector's ``effort_``.
    effort: dict[str, int]

    @property
    def task(self) -> Task:
        return self.model.task

    @cached_property
    def prepared(self) -> tuple[Numbers, np.ndarray]:
        return prepare(self.X, self.space)


def prepare(X: Table, space: Space) -> tuple[Numbers, np.ndarray]:
    """The columns that can be chosen, as numbers from 0 to 1, and the column of ``X`` behind each."""
    preprocessor = TablePreprocessor()
    numbers = preprocessor.fit_transform(X)
    usable = space.usable[preprocessor.sources_]
    return numbers if usable.all() else take_columns(numbers, usable), preprocessor.sources_[usable]
