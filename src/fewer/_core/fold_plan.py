"""The fold plan: which rows are scored, which belong together, their order, and the folds.

A search and an assessment each settle theirs here. The folds of a search inside an assessment keep to
the same groups and order.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit
from sklearn.utils import check_scalar

from fewer._core.metrics import Metric
from fewer._core.outliers import clip_slips
from fewer._core.splits import Fold, folds_in_time, list_folds, sample_rows
from fewer._core.structure import Structure
from fewer._core.table import Table, take_rows
from fewer._core.target import Task, class_codes

# From this many rows, five folds learn from nearly as much as ten.
_MANY_ROWS = 1_000
# From this many rows, one held-out part gives a narrow interval, if it holds enough groups.
_TALL_ROWS = 10_000
_HELD_OUT, _HELD_OUT_GROUPS = 10_000, 40
# Nearest neighbours compare each held-out row with every training row, which on all columns soon
# costs more than the selection does.
_HELD_OUT_FROM_NEIGHBOURS = 2_000
# A search that samples rows scores its subsets on this many.
MAX_SCORED_ROWS = 10_000
_MAX_CROSS_FIT_FOLDS = 10
#: A search in a hurry learns from half of this many rows, and scores on the rest.
HURRIED_ROWS = 4_000
# The one fold of a very tall table learns from so many cells, but from at least so many rows.
_MAX_LEARNED_CELLS, _MIN_LEARNED_ROWS = 50_000_000, 250_000


@dataclass(frozen=True, eq=False)
class Rows:
    """A table with all that comes with each of its rows."""

    X: Table
    y: np.ndarray
    groups: np.ndarray | None
    sample_weight: np.ndarray | None
    #: Each row's place in time, where folds are to follow it.
    times: np.ndarray | None = None

    def with_structure(self, structure: Structure) -> Self:
        return replace(
            self, groups=structure.groups if self.groups is None else self.groups, times=structure.times
        )

    def default_folds(self, task: Task, seed: int, count: int = 5) -> Sequence[Fold]:
        """Periods that cover the later half, if the rows follow time. Otherwise shuffled, groups whole."""
        # A sample or a part of a series may have no period to test.
        if self.times is not None and (
            folds := folds_in_time(self.times, class_codes(self.y, task), count, len(self.y) // 2)
        ):
            return folds
        return list_folds(None, self.y, self.y, self.groups, task, seed=seed, default=count)

    def take(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self.y):
            return self
        return type(self)(**{name: take_rows(part, rows) for name, part in vars(self).items()})

    def without_cells(self) -> Self:
        """Enough to make folds from, and cheap to take rows of."""
        return replace(self, X=np.empty((len(self.y), 0)))

    def without_outliers(self, task: Task) -> Self:
        """With the few measurements that are far from all others moved to the nearest of those."""
        return replace(self, y=clip_slips(self.y)) if task == "regression" else self


@dataclass(frozen=True, eq=False)
class RowSample:
    """Some of a table's rows, and folds that count from the first of those."""

    rows: np.ndarray
    folds: Sequence[Fold]
    #: Restores the classes' shares, where rare ones were favoured.
    factors: np.ndarray | None = None

    def of(self, whole: Rows) -> Rows:
        part = whole.take(self.rows)
        if self.factors is None:
            return part
        return replace(
            part, sample_weight=self.factors * (1 if part.sample_weight is None else part.sample_weight)
        )


def plan_search_folds(
    cv: Any,
    rows: Rows,
    task: Task,
    metric: Metric,
    rng: np.random.Generator,
    *,
    seed: int,
    n_folds: int,
    sample: bool,
) -> RowSample:
    """The rows and folds that score a search's subsets. The caller's ``cv`` is of all rows.

    Otherwise there are fewer than ``n_folds`` where one would have no score: R² needs two rows, and AUC
    each class.
    """
    taken = np.arange(len(rows.y))
    if cv is not None:
        return RowSample(taken, list_folds(cv, rows.X, rows.y, rows.groups, task, seed=seed))
    if sample:
        # Nearly in proportion, since a score depends on the classes' shares.
        taken = sample_rows(rows.y, task, MAX_SCORED_ROWS, rng, evenly=0.005)
    part = rows.without_cells().take(taken)
    y = part.y

    def has_score(test: np.ndarray) -> bool:
        if metric.needs_every_class and y.ndim == 1:
            return len(np.unique(y[test])) == len(np.unique(y))
        return task == "classification" or metric.is_loss or len(test) > 1

    for count in range(n_folds, 1, -1):
        folds = part.default_folds(task, seed, count)
        if all(has_score(test) for _, test in folds):
            break
    return RowSample(taken, folds)


def plan_one_split(rows: Rows, task: Task, rng: np.random.Generator, seed: int) -> RowSample:
    """Rows and one fold on which a subset costs a twentieth of what it does on the usual ones."""
    taken = sample_rows(rows.y, task, HURRIED_ROWS, rng, evenly=0.05)
    part = rows.without_cells().take(taken)
    return RowSample(taken, [part.default_folds(task, seed, 2 if part.times is None else 1)[0]])


def plan_cross_fit(rows: Rows, task: Task, folds: Sequence[Fold], own_folds: bool, seed: int) -> RowSample:
    """The few folds in each of which ``auto`` ranks anew: the search's ``folds``, unless those are too many.

    A tall table is sampled so that rare classes keep their rows, which then weigh less.
    """
    taken = sample_rows(rows.y, task, MAX_SCORED_ROWS, np.random.default_rng(seed), evenly=0.2)
    if len(folds) > _MAX_CROSS_FIT_FOLDS:
        folds = _merged(folds)
    if len(taken) == len(rows.y):
        return RowSample(taken, folds)
    factors = None
    if (codes := class_codes(rows.y, task)) is not None:
        factors = (np.bincount(codes) / len(codes))[codes[taken]] / (np.bincount(codes[taken]) / len(taken))[
            codes[taken]
        ]
    inside = _within(folds, taken) if own_folds else []
    return RowSample(taken, inside or rows.without_cells().take(taken).default_folds(task, seed), factors)


def _merged(folds: Sequence[Fold]) -> list[Fold]:
    """Five folds. Each tests the rows of several, and learns from the rows that all of those learn from."""
    tests = [test for _, test in folds]
    if len(np.unique(rows := np.concatenate(tests))) < len(rows):  # repeated or shuffled splits
        return [folds[at] for at in range(5)]
    indices = np.arange(len(folds))
    in_time = _gap_between(folds) is not None
    return [
        (
            reduce(np.intersect1d, (folds[at][0] for at in part)),
            np.sort(np.concatenate([tests[at] for at in part])),
        )
        for part in (np.array_split(indices, 5) if in_time else [indices[start::5] for start in range(5)])
    ]


def _within(folds: Iterable[Fold], rows: np.ndarray) -> list[Fold]:
    """Folds cut down to some rows, and counted among those. One that loses a whole side is left out."""
    cut = [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test))) for train, test in folds
    ]
    return [fold for fold in cut if all(map(len, fold))]


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """The outer folds of an assessment, and what was asked for to get them.

    An entry is one row held out in one fold; entries run fold after fold.
    """

    folds: Sequence[Fold]
    groups: np.ndarray | None
    #: Each row's place in time, if the folds follow it. Their rows then come oldest first.
    times: np.ndarray | None
    #: With the same table, these two give the same folds again. Listed folds are kept as ``folds``.
    cv: Any
    seed: int
    #: What was read off the table, which is nothing where the caller gave groups.
    structure: Structure
    #: Whether the folds come from that, and not from the caller's choice.
    is_inferred: bool

    @property
    def time_ordered(self) -> bool:
        return self.times is not None

    @property
    def note(self) -> str:
        return self.structure.note if self.is_inferred else ""

    @property
    def gap(self) -> int:
        """The rows left out between learning and testing."""
        return 0 if self.is_inferred else _gap_between(self.folds) or 0

    @cached_property
    def rows(self) -> np.ndarray:
        """The row behind each entry."""
        return np.concatenate([test for _, test in self.folds])

    @cached_property
    def fold_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.folds)), [len(test) for _, test in self.folds])

    @cached_property
    def unit_of(self) -> np.ndarray:
        """Numbers the things taken as independent: rows, groups, or stretches of time."""
        places = self.rows if self.times is None else self.times[self.rows]
        _, units = np.unique(places, return_inverse=True)
        if self.time_ordered:
            return units // math.isqrt(units.max() + 1)
        return units if self.groups is None else np.unique(self.groups[self.rows], return_inverse=True)[1]

    def previous_rows(self, gap: int = 0) -> np.ndarray:
        """For each row, the latest of its series that lies more than ``gap`` times before it, or -1."""
        assert self.times is not None
        series = 0 * self.times if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        keys = series * (self.times.max() + 1) + self.times
        order = np.argsort(keys, kind="stable")
        before = keys[order].searchsorted(keys - gap) - 1
        return np.where((before >= 0) & (series[order[before]] == series), order[before], -1)

    @property
    def overlap(self) -> float:
        return overlap_of(self.folds)


def overlap_of(folds: Sequence[Fold]) -> float:
    """Nadeau and Bengio's (2003) factor on the variance of a mean over folds that share rows."""
    return 1 + sum(len(test) / len(train) for train, test in folds) * (len(folds) > 1)


def plan_outer_folds(
    cv: Any,
    rows: Rows,
    task: Task,
    structure: Structure,
    *,
    seed: int,
    inner_cvs: Sequence[Any],
    by_neighbours: bool,
) -> FoldPlan:
    """List the folds of an assessment.

    Unless ``cv`` says more than their number, they follow time if one of the ``inner_cvs`` does, and
    otherwise the ``structure``.
    """
    given, y, n_rows = cv, rows.y, len(rows.y)
    tall, is_open = cv is None and n_rows >= _TALL_ROWS, cv is None or isinstance(cv, Integral)
    n_held = min(n_rows // 5, _HELD_OUT_FROM_NEIGHBOURS if by_neighbours else _HELD_OUT)
    gaps = [gap for inner in inner_cvs if (gap := _time_gap(inner)) is not None]
    is_inferred = is_open and not gaps and bool(structure.note)
    groups = structure.groups if is_inferred else rows.groups
    if is_inferred and structure.times is not None:
        count = 1 if tall else 5 if cv is None else check_scalar(cv, "cv", Integral, min_val=2)
        periods = folds_in_time(structure.times, class_codes(y, task), count, n_held if tall else n_rows // 2)
        periods = [_affordable(periods[0], rows, task, seed, latest=True)] if tall else periods
        return FoldPlan(periods, groups, structure.times, given, seed, structure, is_inferred)
    if gaps and tall:
        cv = [(np.arange(n_rows - n_held - max(gaps)), np.arange(n_rows - n_held, n_rows))]
    elif gaps and is_open:
        cv = _in_time(cv, n_rows, max(gaps))
    folds: Sequence[Fold]
    if tall and not gaps and (groups is None or len(np.unique(groups)) >= 5 * _HELD_OUT_GROUPS):
        folds = [_affordable(_one_part(y, groups, n_held / n_rows, seed), rows, task, seed, latest=False)]
    else:
        heeded = None if isinstance(cv, TimeSeriesSplit) else groups
        count = int(cv) if is_inferred and cv is not None else 10 if n_rows < _MANY_ROWS else 5
        folds = list_folds(None if is_inferred else cv, rows.X, y, heeded, task, seed=seed, default=count)
    if any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("cv gave a fold that trains on some of its test rows, so they are not held out.")
    time_ordered = cv is not None and _gap_between(folds) is not None
    if groups is not None:
        whole = keeps_whole(folds, groups)
        if whole and len(folds) == 1 and not gaps:
            time_ordered = False  # the held-out groups merely come last
        if not whole and not time_ordered:
            raise ValueError(
                "cv puts rows of one group on both sides of a fold. Give a number of folds, "
                "or a splitter that keeps groups whole, such as GroupKFold."
            )
    times = np.arange(n_rows) if time_ordered else None
    return FoldPlan(
        folds, groups, times, folds if np.iterable(given) else given, seed, structure, is_inferred
    )


def _affordable(fold: Fold, rows: Rows, task: Task, seed: int, *, latest: bool) -> Fold:
    """With no more training rows than a model on all columns can copy and learn from in reasonable time."""
    (train, test), most = fold, max(_MIN_LEARNED_ROWS, _MAX_LEARNED_CELLS // rows.X.shape[1])
    if latest or sparse.issparse(rows.X):
        return train[-most:] if latest else train, test
    return train[sample_rows(rows.y[train], task, most, np.random.default_rng(seed), evenly=0.005)], test


def keeps_whole(folds: Iterable[Fold], groups: np.ndarray) -> bool:
    return all(set(groups[test]).isdisjoint(groups[train]) for train, test in folds)


def stretches(times: np.ndarray) -> np.ndarray:
    """Groups for a step that makes its own folds. It cannot follow time, but it can keep stretches whole."""
    return np.sort(times).searchsorted(times) * 5 // len(times)


def _one_part(y: np.ndarray, groups: np.ndarray | None, share: float, seed: int) -> Fold:
    """Hold out a share of the rows or groups, spread evenly over the values of the target."""
    units = np.arange(len(y)) if groups is None else groups
    _, firsts, unit_of = np.unique(units, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(firsts))
    order = order[np.argsort(y.reshape(len(y), -1)[firsts[order], 0], kind="stable")]
    count = max(_HELD_OUT_GROUPS, round(share * len(order)))
    held = np.isin(unit_of, order[(2 * np.arange(count) + 1) * len(order) // (2 * count)])
    return np.flatnonzero(~held), np.flatnonzero(held)


def inner_cv(cv: Any, plan: FoldPlan, train: np.ndarray) -> Any:
    """What a step's ``cv`` setting becomes when it sees only the rows in ``train``."""
    if (pairs := _listed(cv)) is not None:
        return _within(pairs, train)
    if not plan.time_ordered or isinstance(cv, TimeSeriesSplit):
        return cv
    if cv is None or isinstance(cv, Integral):
        # The outer gap is cut to what leaves the first inner fold something to learn from.
        longest = len(train) // (2 if cv is None else int(cv) + 1) // 2
        return _in_time(cv, len(train), min(plan.gap, longest))
    # One split with its test rows last need not be about time, so the step's own choice stands.
    if (
        len(plan.folds) > 1
        and not plan.is_inferred
        and hasattr(cv, "random_state")
        and getattr(cv, "shuffle", True)
    ):
        raise ValueError(
            f"The outer folds follow time, but the selector shuffles its rows with {type(cv).__name__}. "
            "Leave its cv unset, or give it a TimeSeriesSplit."
        )
    return cv


def inner_groups(plan: FoldPlan, train: np.ndarray, has_cv: bool) -> np.ndarray | None:
    if plan.times is not None and not has_cv and plan.groups is None:
        return stretches(plan.times[train])
    return take_rows(plan.groups, train)


def _in_time(count: Any, n_rows: int, gap: int) -> TimeSeriesSplit:
    """By default only the later half is tested, so that every fold has enough to learn from."""
    if count is None:
        return TimeSeriesSplit(max(2, min(5, n_rows // 2)), test_size=max(1, n_rows // 10), gap=gap)
    return TimeSeriesSplit(int(count), gap=gap)


def _listed(cv: Any) -> list[Fold] | None:
    """The folds of a setting that names rows by their place in the whole table."""
    if isinstance(cv, PredefinedSplit):
        return list(cv.split())
    if isinstance(cv, str) or not np.iterable(cv):
        return None
    pairs = [[np.asarray(rows) for rows in pair] for pair in cv]
    return [(_places(train), _places(test)) for train, test in pairs]


def _places(rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(rows) if rows.dtype == bool else rows


def _time_gap(cv: Any) -> int | None:
    return cv.gap if isinstance(cv, TimeSeriesSplit) else _gap_between(_listed(cv) or [])


def _gap_between(folds: Iterable[Fold]) -> int | None:
    """Rows skipped between training and testing; None unless every fold tests on later rows only."""
    gap = min((test.min() - train.max() - 1 for train, test in folds), default=-1)
    return int(gap) if gap >= 0 else None
