"""Columns that would let a model recognise rows instead of learning from them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.table import Sparse, Table, as_floats, number_columns, take_columns

_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_]|^(?:index|idx|row|rowid|no\.?|nr\.?|#)$)|[a-z](?:Id|ID)$"
)
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?")
# Most columns are cleared by this many of their first rows.
_SCREEN_ROWS = 64
MAX_DENSE_CELLS = 20_000_000


def is_identifier_name(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _INDEX_NAME.fullmatch(name))


def find_identifiers(X: Table, names: Sequence[str], first: str | None = None) -> dict[int, str]:
    """The positions of a typed table's identifiers and empty columns, each with its reason.

    ``first`` says that column 0 opens a file and has "no name", or that the file has "no header".
    """
    if sparse.issparse(X):
        return _among_sparse(X, names)
    frame = pd.DataFrame(X, copy=False)
    numeric = number_columns(frame)
    top = np.full((min(len(frame), _SCREEN_ROWS), len(numeric)), 0.5)
    top[:, numeric] = as_floats(frame.iloc[:_SCREEN_ROWS], numeric)
    whole = np.flatnonzero(((top == np.floor(top)) | np.isnan(top)).all(axis=0))
    ordered = np.sort(top[:, whole], axis=0)
    distinct = (ordered[1:] != ordered[:-1]).all(axis=0)
    named = np.array([at == 0 or is_identifier_name(names[at]) for at in whole.tolist()], dtype=bool)
    suspects = whole[distinct | named]
    reasons = {
        at: _number_reason(column, names[at], first if at == 0 else None)
        for at, column in zip(suspects.tolist(), as_floats(frame, suspects).T, strict=True)
    }
    reasons |= {at: _other_reason(frame.iloc[:, at]) for at in np.flatnonzero(~numeric).tolist()}
    return {at: reason for at, reason in sorted(reasons.items()) if reason}


def _among_sparse(X: Sparse, names: Sequence[str]) -> dict[int, str]:
    """An identifier is zero in one row at most."""
    n_rows = X.shape[0]
    counts = np.bincount(X.indices, minlength=X.shape[1]) if X.format == "csr" else np.diff(X.indptr)
    full = np.flatnonzero(counts >= n_rows - 1)[: MAX_DENSE_CELLS // n_rows]
    if not len(full):
        return {}
    found = find_identifiers(take_columns(X, full).toarray(), [names[at] for at in full])
    return {int(full[at]): reason for at, reason in found.items()}


def _number_reason(column: np.ndarray, name: str, first: str | None) -> str | None:
    if np.isnan(column).all():
        return "empty"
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
    if is_identifier_name(name) and 2 * n_distinct > len(values):
        return "identifier"
    if first == "no header" and len(values) >= 50 and n_distinct > 0.9 * len(values) and values.min() >= 1000:
        return "identifier"
    return None


def _other_reason(column: pd.Series) -> str | None:
    """Why a column of labels or dates cannot help with other rows, if it cannot."""
    values = column.dropna()
    if values.empty:
        return "empty"
    n_distinct = values.nunique()
    if n_distinct == len(values) > 2 and column.dtype.kind != "M":
        return "unique text"
    if column.dtype.kind == "M":
        in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
        return "dates that only order the rows" if in_order and n_distinct == len(values) > 2 else None
    return "mostly unique text" if n_distinct > max(20, len(values) / 2) else None
