"""Columns that give the target away by themselves."""

import numpy as np
from scipy import sparse

from fewer._core.identifiers import MAX_DENSE_CELLS
from fewer._core.table import Numbers

_SCREEN_ROWS = 64


def perfect_predictors(X: Numbers, y: np.ndarray, ordered: np.ndarray, *, regression: bool) -> np.ndarray:
    """The columns that give ``y`` away by themselves. ``ordered`` marks those that are not label codes."""
    suspects = np.arange(X.shape[1])
    if sparse.issparse(X):
        # Zero can stand for one value of the target at most.
        needed = len(y) - np.unique(y, return_counts=True)[1].max()
        counts = np.bincount(X.tocsr().indices, minlength=X.shape[1])
        suspects = np.flatnonzero(counts >= needed)
        suspects = np.sort(suspects[np.argsort(counts[suspects], kind="stable")[: MAX_DENSE_CELLS // len(y)]])
        X = X[:, suspects].toarray()
    rows = np.argsort(y, kind="stable")[np.linspace(0, len(y) - 1, min(len(y), _SCREEN_ROWS)).astype(int)]
    columns = np.flatnonzero(
        _determines(np.asfortranarray(X[rows]), y[rows], ordered[suspects], regression, most_levels=0.95)
    )
    return suspects[
        columns[_determines(X[:, columns], y, ordered[suspects[columns]], regression, most_levels=0.25)]
    ]


def _determines(
    X: np.ndarray, y: np.ndarray, ordered: np.ndarray, regression: bool, most_levels: float
) -> np.ndarray:
    """Equal cells have equal targets, and either cells repeat a lot or their order is the target's."""
    order = np.argsort(X, axis=0)
    cells, steps = np.take_along_axis(X, order, axis=0), np.diff(y[order], axis=0)
    tied = (cells[1:] == cells[:-1]) | np.isnan(cells[:-1])
    if regression:
        in_step = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    else:
        in_step = np.count_nonzero(steps, axis=0) < len(np.unique(y))
    repeats = len(y) - tied.sum(axis=0) <= most_levels * len(y)
    return ~(tied & (steps != 0)).any(axis=0) & (repeats | (in_step & ordered))
