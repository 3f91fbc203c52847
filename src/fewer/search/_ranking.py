"""The base of the methods that rank the columns themselves, and use scores at most to choose a size."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from fewer._core.table import Numbers, Table, constant_columns
from fewer._core.target import Task
from fewer._run import Budget, Limits, Masks, Run
from fewer.search._base import Method, UnsupervisedMethod
from fewer.search._operators import charge_for_size
from fewer.search._problem import Problem, prepare
from fewer.search._settings import (
    as_count,
    check_settings,
)
from fewer.search._space import Space

_DEFAULT_SHARE = 0.4
# This many of the shortest prefixes are scored, and as many again spread over the longer ones.
_PREFIXES = 100
_PREFIX_BATCH = 20


@dataclass(frozen=True, eq=False)
class Columns:
    """What a ranker sees: the table as numbers, with the column of ``X`` behind each."""

    numbers: Numbers
    sources: np.ndarray
    space: Space
    rng: np.random.Generator
    y: np.ndarray | None = None
    task: Task = "classification"

    @property
    def held(self) -> Masks:
        """Marks the columns that every subset holds."""
        return self.space.kept[self.sources]

    def by_bit(self, values: np.ndarray) -> np.ndarray:
        """Each bit's highest value. A column that encodes to nothing, such as a name, comes last."""
        return self.space.strongest(np.where(self._blank, -np.inf, values), self.sources)

    @cached_property
    def _blank(self) -> Masks:
        return constant_columns(self.numbers)


class Ranking(NamedTuple):
    """A ranker's progress from 0 to 1, and its result so far."""

    progress: float
    #: For each bit; higher is better.
    priority: np.ndarray
    #: The subset itself, from a method that settles its own size.
    choice: Masks | None = None


class Ranker(Method):
    """A method that ranks first, and then keeps a prefix of its ranking."""

    default_folds: ClassVar[int] = 10
    n_features: float | None = None
    size_price: float = 0.0

    @abstractmethod
    def rank(self, columns: Columns) -> Iterator[Ranking]:
        """Rank the bits, in one or more rounds.

        Parameters
        ----------
        columns : Columns
            The table as numbers, with the target if there is one.

        Yields
        ------
        Ranking
            The ranking after each round. The last one counts, unless time runs out before it.
        """

    def check_memory_for(self, run: Run) -> None:
        pass  # A ranker holds no population of masks.

    def _size(self, limits: Limits) -> int:
        """The number of columns to keep where scores do not decide."""
        wanted = as_count(self.n_features or _DEFAULT_SHARE, limits.total)
        return min(max(wanted, limits.smallest), limits.largest)

    def select(self, problem: Problem) -> None:
        run = problem.run
        check_settings(self)
        charge_for_size(run, self.size_price)
        size, ranking = self._size(run.limits), None
        columns = Columns(*problem.prepared, problem.space, run.rng, problem.y, problem.task)
        try:
            for ranking in self.rank(columns):
                run.progress = 0.9 * ranking.progress
                if run.budget.elapsed >= run.budget.max_time:
                    break
        except KeyboardInterrupt:
            if ranking is not None:
                run.score(_best_prefix(ranking, size, run.limits, run.rng))
            raise
        assert ranking is not None
        run.score(_best_prefix(ranking, size, run.limits, run.rng))
        if self.n_features is None and ranking.choice is None:
            for masks in _prefixes(ranking.priority, run.limits):
                run.score(masks)


class UnsupervisedRanker(Ranker, UnsupervisedMethod):
    """A ranker that needs no target."""

    def select_unlabelled(self, X: Table, space: Space, rng: np.random.Generator, budget: Budget) -> Masks:
        check_settings(self)
        size, ranking = self._size(space.limits), Ranking(0.0, np.zeros(space.limits.n_bits))
        if space.limits.n_bits > 1:
            for ranking in self.rank(Columns(*prepare(X, space), space, rng)):  # noqa: B007
                if budget.exhausted():
                    break
        return _best_prefix(ranking, size, space.limits, rng)[0]


def _in_order(priority: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Each bit's place, and the size in columns of every prefix, from the empty one on."""
    order = np.argsort(-priority, kind="stable")
    return np.argsort(order), np.cumsum([limits.fixed, *limits.weights[order]])


def _best_prefix(ranking: Ranking, size: int, limits: Limits, rng: np.random.Generator) -> Masks:
    """A batch of one: the ranker's own choice or its best ``size`` columns, within the limits."""
    places, sizes = _in_order(ranking.priority, limits)
    mask = places < (sizes[1:] <= size).sum() if ranking.choice is None else ranking.choice
    return limits.repair(mask[None], rng, -places)


def _prefixes(priority: np.ndarray, limits: Limits) -> Iterator[Masks]:
    places, sizes = _in_order(priority, limits)
    counts = np.flatnonzero(limits.admits(sizes))
    if len(counts) > 2 * _PREFIXES:
        longer = np.geomspace(_PREFIXES, len(counts) - 1, _PREFIXES).round().astype(np.intp)
        counts = counts[np.union1d(np.arange(_PREFIXES), longer)]
    for start in range(0, len(counts), _PREFIX_BATCH):
        yield places < counts[start : start + _PREFIX_BATCH, None]
