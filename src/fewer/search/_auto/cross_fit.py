"""The rows and folds on which ``auto`` ranks and tests, and what its rankers share on each fold."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from fewer._core.adjustment import adjustment_for
from fewer._core.coded import CodedTable
from fewer._core.fold_plan import plan_cross_fit
from fewer._core.table import take_rows
from fewer._core.target import Target, as_columns
from fewer._parallel.threads import in_threads
from fewer._run import Masks, Stop
from fewer._scoring import SubsetScorer
from fewer._scoring.stand_ins.linear import LinearFold, LinearModel
from fewer.search._auto.screen import MAX_BITS, Pool, make_pool
from fewer.search._problem import Problem


class CrossFit:
    """A fold is known by its index. No fold's test rows reach anything that is learned on it."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.space, self._run = problem, problem.space, problem.run
        self.sample = plan_cross_fit(
            problem.rows, problem.task, problem.folds, problem.own_folds, problem.seed
        )
        self.rows, self.folds = self.sample.of(problem.rows), self.sample.folds
        self.table = CodedTable.inferred(self.rows.X)
        self.target = Target(self.rows.y, self.rows.sample_weight, problem.task)
        self.linear = LinearModel(self.table, self.target)
        self.linear_folds = [self.linear.on(*fold) for fold in self.folds]
        self._pools: dict[int, Pool] = {}

    @cached_property
    def on_all_rows(self) -> LinearFold:
        return self.linear.on(np.arange(len(self.target.y)), np.arange(0))

    @cached_property
    def n_distinct(self) -> int:
        """How many bits are left once those that repeat another in every fold are taken out."""
        return max(self.pool(index).n_distinct for index in range(len(self.folds)))

    @property
    def screens_find_any(self) -> bool:
        """Whether most folds' screens have a significant bit."""
        return bool(np.median([self.pool(index).n_significant for index in range(len(self.folds))]))

    def rng(self, *purpose: int) -> np.random.Generator:
        """A generator of its own for each job, so that the order of the jobs changes nothing."""
        return np.random.default_rng([self.problem.seed, *purpose])

    def counted(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that have any weight, unless none has."""
        weights = take_rows(self.target.weights, rows)
        return rows if weights is None or not weights.any() else rows[weights > 0]

    def pool(self, index: int) -> Pool:
        if index not in self._pools:
            fold, rows = self.linear_folds[index], self.counted(self.folds[index][0])
            targets = as_columns(self.target.y[rows], self.target.task)
            kept = np.flatnonzero(self.space.kept)[:MAX_BITS]
            adjusted_for = adjustment_for(self.table[rows], kept) if len(kept) else []
            self._pools[index] = make_pool(
                fold.numbers[rows], fold.sources, targets, adjusted_for, self.space, self.rng(index)
            )
        return self._pools[index]

    def mask(self, bits: np.ndarray | list[int]) -> Masks:
        """The columns of some bits, with those that every subset holds."""
        mask = np.zeros(self._run.n_bits, dtype=bool)
        mask[bits] = True
        return self.space.columns(mask)

    def columns(self, bits: np.ndarray | list[int]) -> np.ndarray:
        return np.flatnonzero(self.mask(bits))

    def each_fold[Result](self, work: Callable[[int], Result]) -> list[Result]:
        return in_threads(work, range(len(self.folds)), self.problem.n_threads)

    def check_budget(self) -> None:
        if reason := self._run.budget.exhausted():
            raise Stop(reason)

    @cached_property
    def scorer(self) -> SubsetScorer:
        """The real estimator and metric on these folds, through its engine if it has one."""
        problem = self.problem
        if self.folds is problem.folds and not (problem.scorer._by_stand_in and problem.model.traits.engine):
            return problem.scorer
        return problem.scorer_on(self.sample, problem.model, False)
