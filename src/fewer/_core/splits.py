"""Folds and row samples. Folds are listed once, so that every subset is scored on the same rows."""

import copy
import warnings
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from fewer._core.seeds import tie_order
from fewer._core.table import Table, as_array, take_rows
from fewer._core.target import Task, class_codes

Fold = tuple[np.ndarray, np.ndarray]

_MANY_GROUPS = 200


class CompactFolds(Sequence[Fold]):
    """Pairs of training and test positions. Training rows that are simply all the others are not stored.

    Listed in full, the folds of leave-one-out would take rows squared.
    """

    def __init__(self, pairs: Iterable[Fold], n_rows: int) -> None:
        self.n_rows = n_rows
        self._pairs = [
            (None if np.array_equal(train, _others(test, n_rows)) else train, test) for train, test in pairs
        ]

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        train, test = self._pairs[index]
        return _others(test, self.n_rows) if train is None else train, test


def leaves_one_out(folds: Sequence[Fold], n_rows: int) -> bool:
    """Whether each row in turn is tested against all the others."""
    return len(folds) == n_rows and all(
        test.tolist() == [row] and np.array_equal(train, _others(test, n_rows))
        for row, (train, test) in enumerate(folds)
    )


def _others(rows: np.ndarray, n_rows: int) -> np.ndarray:
    wanted = np.ones(n_rows, dtype=bool)
    wanted[rows] = False
    return np.flatnonzero(wanted)


def list_folds(
    cv: Any, X: Table, y: np.ndarray, groups: np.ndarray | None, task: Task, *, seed: int, default: int = 5
) -> CompactFolds:
    """Turn anything scikit-learn takes as ``cv`` into pairs of training and test positions.

    None gives ``default`` shuffled folds, or as many as the rows allow. With None or a number,
    no group is split.
    """
    if isinstance(cv, CompactFolds) and cv.n_rows == len(y):
        return cv
    pairs: Iterable[Fold]
    stratify = task == "classification" and y.ndim == 1
    with warnings.catch_warnings():
        # A rare class is simply absent from some folds.
        warnings.filterwarnings("ignore", "The least populated class")
        if cv is None:
            pairs = _default_folds(y, groups, stratify, seed, default)
        elif isinstance(cv, Integral):
            pairs = _split(int(cv), y, groups, stratify)
        elif hasattr(cv, "split") and not isinstance(cv, str | type):
            pairs = _seeded(cv, seed).split(X, y, groups)
        elif np.iterable(cv) and not isinstance(cv, str):
            pairs = cv
        else:
            raise ValueError(
                f"cv must be a number of folds, a splitter or pairs of row positions, not {cv!r}."
            )
        checked = ((_positions(train, len(y)), _positions(test, len(y))) for train, test in pairs)
        folds = CompactFolds(checked, len(y))
    if not folds:
        raise ValueError("cv gave no folds. A generator can be used only once: pass a list.")
    return folds


def _split(
    count: int, y: np.ndarray, groups: np.ndarray | None, stratify: bool, seed: int | None = None
) -> Iterator[Fold]:
    if groups is None:
        kind = StratifiedKFold if stratify else KFold
    else:
        kind = StratifiedGroupKFold if stratify else GroupKFold
        if count > (n_groups := len(np.unique(groups))):
            raise ValueError(f"{count} folds need {count} groups, but groups has only {n_groups}.")
        if seed is not None and are_dealt(groups):
            return _dealt(count, y, groups, stratify, seed)
    splitter = kind(count, shuffle=seed is not None, random_state=seed)
    return ((train, test) for train, test in splitter.split(y, y, groups) if len(test))


def are_dealt(groups: np.ndarray) -> bool:
    """scikit-learn places groups one by one, which is slow for many. Those even out by themselves."""
    return len(pd.unique(groups)) > _MANY_GROUPS


def _dealt(count: int, y: np.ndarray, groups: np.ndarray, stratify: bool, seed: int) -> Iterator[Fold]:
    """Deal the groups out in turn, class by class and the largest first. A group's class is its rarest."""
    codes = np.unique(groups, return_inverse=True)[1]
    sizes, rarity = np.bincount(codes), np.zeros(codes.max() + 1)
    if stratify:
        _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        np.maximum.at(rarity, codes, np.argsort(np.argsort(-counts, kind="stable"))[labels])
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, rarity))
    fold_of = (np.argsort(order) % count)[codes]
    return ((np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count))


def folds_in_time(times: np.ndarray, classes: np.ndarray | None, count: int, n_tested: int) -> list[Fold]:
    """The last rows in up to ``count`` periods, each learned from all before it. Rows come oldest first.

    Rows of one time are never parted, and no period is tested before two ``classes`` have been seen.
    """
    order = np.argsort(times, kind="stable")
    starts = len(order) - np.arange(count, 0, -1) * max(1, n_tested // count)
    starts = np.unique(times[order].searchsorted(times[order][starts.clip(min=0)]))
    ends = np.append(starts[1:], len(order))
    alike = 0 if classes is None else np.argmax(classes[order] != classes[order[0]])
    return [
        (order[:start], order[start:end]) for start, end in zip(starts, ends, strict=True) if start > alike
    ]


def _default_folds(
    y: np.ndarray, groups: np.ndarray | None, stratify: bool, seed: int, count: int
) -> Iterator[Fold]:
    if len(y) < 2:
        raise ValueError("Cross-validation needs at least two rows, but X has 1 sample.")
    count = min(count, len(y) if groups is None else max(2, len(np.unique(groups))))
    if not stratify:
        return _split(count, y, groups, stratify, seed)
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if sizes.max() < 2:
        raise ValueError("Every class has only one row, so none can be both learned and tested.")
    folds = _split(min(count, int(sizes.max())), codes, groups, stratify, seed)
    lone = np.flatnonzero(sizes[codes] == 1)
    if groups is not None or not len(lone):
        return folds
    # A class of one row can never be predicted, and holding it out could leave one class to learn from.
    return ((np.union1d(train, lone), np.setdiff1d(test, lone)) for train, test in folds)


def _seeded(splitter: Any, seed: int) -> Any:
    """A copy that leaves the caller's generator and the global one alone."""
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter


def _positions(rows: Any, n_rows: int) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.dtype == bool:
        rows = np.flatnonzero(rows)
    if not len(rows):
        raise ValueError("cv gave a fold with no training rows or no test rows.")
    if rows.dtype.kind not in "iu" or rows.min() < -n_rows or rows.max() >= n_rows:
        raise ValueError(f"cv must give row positions from 0 to {n_rows - 1}.")
    return rows.astype(np.intp) % n_rows if rows.min() < 0 else rows.astype(np.intp)


def some_rows(n_rows: int, most: int) -> np.ndarray:
    """Every row, or one fixed random sample of ``most``."""
    return np.sort(tie_order(n_rows)[:most])


def dense_rows(numbers: Table, most: int) -> np.ndarray:
    return as_array(take_rows(numbers, some_rows(numbers.shape[0], most)))


def sample_rows(
    y: np.ndarray, task: Task, most: int, rng: np.random.Generator, *, evenly: float = 0.5
) -> np.ndarray:
    """Up to ``most`` rows, in order. The share ``evenly`` goes to all classes alike, the rare too."""
    if len(y) <= most:
        return np.arange(len(y))
    turn = rng.permutation(len(y))
    if (codes := class_codes(y, task)) is not None:
        sizes = np.bincount(codes)
        by_class = np.argsort(codes[turn], kind="stable")
        place = np.empty(len(y))
        place[by_class] = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        assured = place < evenly * most / len(sizes)
        turn = turn[np.argsort(np.where(assured, -1, place / sizes[codes[turn]]), kind="stable")]
    return np.sort(turn[:most])
