"""Columns and rows that make a score look better than it is."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_]|^(?:index|idx|row|rowid|no\.?|nr\.?|#)$)|[a-z](?:Id|ID)$"
)
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?")
_GROUP_NAME = re.compile(r"(?i)subject|patient|participant|person|user|customer")
_SCREEN_ROWS = 64


def numeric_identifiers(numbers: np.ndarray, names: list[str], first: str | None) -> dict[int, str]:
    """The columns of numbers that label rows, with the reason.

    ``first`` says that column 0 opens the file and has "no name", or that the file has "no header".
    """
    top = numbers[:_SCREEN_ROWS]
    whole = np.flatnonzero(((top == np.floor(top)) | np.isnan(top)).all(axis=0))
    ordered = np.sort(top[:, whole], axis=0)
    distinct = set(whole[(ordered[1:] != ordered[:-1]).all(axis=0)].tolist())
    suspects = [
        column for column in whole.tolist() if column in distinct or column == 0 or _is_id(names[column])
    ]
    reasons = {
        column: _identifier(numbers[:, column], names[column], first if column == 0 else None)
        for column in suspects
    }
    return {column: reason for column, reason in reasons.items() if reason}


def _is_id(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _INDEX_NAME.fullmatch(name))


def _identifier(column: np.ndarray, name: str, first: str | None) -> str | None:
    values = column[np.isfinite(column)]
    if len(values) < max(3, 0.9 * len(column)) or (values % 1).any():
        return None
    n_distinct, steps = len(np.unique(values)), np.diff(values)
    if _INDEX_NAME.fullmatch(name) or (
        first == "no name" and (2 * n_distinct > len(values) or np.median(steps) == 1)
    ):
        return "saved index"
    if n_distinct == len(values):
        in_order = (steps > 0).all() or (steps < 0).all()
        if in_order and (np.abs(steps) == 1).all():
            return "row counter"
        if len(values) >= 20 and (
            np.ptp(values) == len(values) - 1 or (in_order and np.median(np.abs(steps)) <= 2)
        ):
            return "row counter"
    if _is_id(name) and 2 * n_distinct > len(values):
        return "identifier"
    if first == "no header" and len(values) >= 50 and n_distinct > 0.9 * len(values) and values.min() >= 1000:
        return "identifier"
    return None


def other_identifier(column: pd.Series) -> str | None:
    """Why a column of labels or dates cannot help with other rows, if it cannot."""
    values = column.dropna()
    n_distinct = values.nunique()
    if n_distinct == len(values) > 2 and column.dtype.kind != "M":
        return "unique text"
    if column.dtype.kind == "M":
        in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
        return "dates that only order the rows" if in_order and n_distinct == len(values) > 2 else None
    return "mostly unique text" if n_distinct > max(20, len(values) / 2) else None


def names_a_group(name: str) -> bool:
    return bool(_GROUP_NAME.fullmatch(name)) or _is_id(name)


def perfect_predictors(X: Any, y: np.ndarray, ordered: np.ndarray, *, regression: bool) -> np.ndarray:
    """The columns that give ``y`` away by themselves. ``ordered`` marks those that are not label codes."""
    suspects = np.arange(X.shape[1])
    if sparse.issparse(X):
        # Zero can stand for one value of the target at most.
        needed = len(y) - np.unique(y, return_counts=True)[1].max()
        counts = X.getnnz(axis=0)
        suspects = np.flatnonzero(counts >= needed)
        suspects = np.sort(suspects[np.argsort(counts[suspects], kind="stable")[: 20_000_000 // len(y)]])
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


def repeated_rows(X: Any, y: np.ndarray) -> np.ndarray:
    """Mark the rows that repeat an earlier one, target included."""
    if sparse.issparse(X):
        suspects, spans = np.arange(len(y)), zip(X.indptr[:-1], X.indptr[1:], strict=True)
        rows = (X.indices[start:end].tobytes() + X.data[start:end].tobytes() for start, end in spans)
    else:
        # Most rows are cleared by a few columns.
        suspects = np.flatnonzero(pd.DataFrame(X[:, :4]).duplicated(keep=False))
        rows = (row.tobytes() for row in X[suspects])
    repeated = np.zeros(len(y), dtype=bool)
    repeated[suspects] = pd.DataFrame({"row": list(map(hash, rows)), "y": y[suspects]}).duplicated()
    return repeated
