"""Columns and rows that make a score look better than it is."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.identifiers import MAX_DENSE_CELLS, is_identifier_name

_GROUP_NAME = re.compile(r"(?i)subject|patient|participant|person|user|customer")
_SCREEN_ROWS = 64


def names_a_group(name: str) -> bool:
    return bool(_GROUP_NAME.fullmatch(name)) or is_identifier_name(name)


def perfect_predictors(
    X: np.ndarray | sparse.csr_matrix, y: np.ndarray, ordered: np.ndarray, *, regression: bool
) -> np.ndarray:
    """The columns that give ``y`` away by themselves. ``ordered`` marks those that are not label codes."""
    suspects = np.arange(X.shape[1])
    if isinstance(X, sparse.csr_matrix):
        # Zero can stand for one value of the target at most.
        needed = len(y) - np.unique(y, return_counts=True)[1].max()
        counts = X.getnnz(axis=0)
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


def repeated_rows(X: np.ndarray | sparse.csr_matrix, y: np.ndarray) -> np.ndarray:
    """Mark the rows that repeat an earlier one, target included."""
    if isinstance(X, sparse.csr_matrix):
        suspects, spans = np.arange(len(y)), zip(X.indptr[:-1], X.indptr[1:], strict=True)
        rows = (X.indices[start:end].tobytes() + X.data[start:end].tobytes() for start, end in spans)
    else:
        # Most rows are cleared by a few columns.
        suspects = np.flatnonzero(pd.DataFrame(X[:, :4]).duplicated(keep=False))
        rows = (row.tobytes() for row in X[suspects])
    repeated = np.zeros(len(y), dtype=bool)
    repeated[suspects] = pd.DataFrame({"row": list(map(hash, rows)), "y": y[suspects]}).duplicated()
    return repeated
