"""A caller's table, checked but otherwise as it came: a frame, an array or a sparse matrix.

Making sure that a later table has the columns of the one that was fitted.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

Sparse = sparse.csr_array | sparse.csc_array | sparse.csr_matrix | sparse.csc_matrix
Dense = pd.DataFrame | np.ndarray
Table = Dense | Sparse


def as_table(X: Any) -> Table:
    """Check the shape and refuse infinities. Missing cells, text and dtypes stay as they are."""
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
        if X.columns.has_duplicates:
            raise ValueError(f"X has more than one column named {X.columns[X.columns.duplicated()][0]!r}.")
        if any(dtype.kind == "c" for dtype in set(X.dtypes)):
            raise ValueError("Complex data not supported: give X the real and imaginary parts as columns.")
    else:
        if np.ma.is_masked(X):
            X = np.where(X.mask, np.nan, X.data if X.dtype.kind in "biuf" else X.data.astype(object))
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, dtype=object)  # or numbers beside text would turn into text
        X = check_array(X, dtype=None, accept_sparse=["csr", "csc"], ensure_all_finite=False)
    if len(infinite := _infinite_columns(X)):
        name = X.columns[infinite[0]] if isinstance(X, pd.DataFrame) else int(infinite[0])
        raise ValueError(f"Column {name!r} of X contains infinity. Replace it with a number or with NaN.")
    return X


def _infinite_columns(X: Table) -> np.ndarray:
    if sparse.issparse(X):
        if not np.isinf(X.data).any():
            return np.empty(0, dtype=np.intp)
        cells = X.tocoo()
        return np.unique(cells.col[np.isinf(cells.data)])
    if (numbers := plain_numbers(X)) is not None:
        return np.flatnonzero(np.isinf(numbers).any(axis=0))
    frame = pd.DataFrame(X)
    infinite = number_columns(frame)
    infinite[infinite] = np.isinf(as_floats(frame, infinite)).any(axis=0)
    objects = (frame.dtypes == np.dtype(object)).to_numpy()
    infinite[objects] = take_columns(frame, objects).isin([np.inf, -np.inf]).any()
    return np.flatnonzero(infinite)


def number_columns(frame: pd.DataFrame) -> np.ndarray:
    """Mark the columns of a number type. They are handled as one block: pandas is slow column by column."""
    return np.array([dtype.kind in "biuf" for dtype in frame.dtypes])


def as_floats(frame: pd.DataFrame, columns: np.ndarray) -> np.ndarray:
    """The marked columns, which have a number type, with NaN for missing cells."""
    return take_columns(frame, columns).to_numpy(dtype=np.float64, na_value=np.nan)


def plain_numbers(X: Table) -> np.ndarray | None:
    """A dense table as one array, if all its columns have a NumPy number type."""
    if not isinstance(X, pd.DataFrame):
        return X if X.dtype.kind in "biuf" else None
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(X.dtypes)):
        return None
    return X.to_numpy(dtype=np.result_type(*set(X.dtypes)))


def as_array(values: Any) -> np.ndarray:
    """Something small as an array, sparse or not. For a whole table use ``room.as_dense``, which checks."""
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def take_rows(X: Table, rows: np.ndarray) -> Table:
    """Rows by position, from a table, a target or None."""
    if X is None:
        return None
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def take_columns(X: Table, mask: np.ndarray) -> Table:
    columns = np.flatnonzero(mask)
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


def constant_columns(X: Table) -> np.ndarray:
    """Mark the columns whose cells are all alike. Missing counts as a value: a tick box is 1 or empty."""
    if sparse.issparse(X):
        low, high = (extreme.toarray().ravel() for extreme in (X.min(axis=0), X.max(axis=0)))
        missing = (
            np.bincount(X.tocoo().col[np.isnan(X.data)], minlength=X.shape[1]) if np.isnan(low).any() else 0
        )
        return (low == high) | (missing == X.shape[0])
    if (numbers := plain_numbers(X)) is not None:
        return (numbers == numbers[0]).all(axis=0) | np.isnan(numbers).all(axis=0)
    frame = pd.DataFrame(X)
    numeric = number_columns(frame)
    constant = np.empty(len(numeric), dtype=bool)
    constant[numeric] = constant_columns(as_floats(frame, numeric))
    constant[~numeric] = [
        as_levels(column).nunique(dropna=False) == 1 for _, column in take_columns(frame, ~numeric).items()
    ]
    return constant


def as_levels(column: pd.Series) -> pd.Series:
    """A column's cells as text that can be counted and compared, with the missing ones left missing."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype(object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        names = np.append(as_levels(column.cat.categories.to_series()).to_numpy(dtype=object), np.nan)
        return pd.Series(names[column.cat.codes], column.index, dtype=object, name=column.name)
    # A code read as 2 in one file and as 2.0 in the next is one level.
    return column.astype(object).map(
        lambda cell: str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell),
        na_action="ignore",
    )


def note_columns(estimator: Any, X: Any) -> Table:
    """Check the table given to ``fit``, and record its columns on the estimator."""
    table = as_table(X)
    validate_data(estimator, X if hasattr(X, "columns") else table, skip_check_array=True)
    # scikit-learn records only names that are text, and would misread a frame with numbered columns.
    estimator._column_labels = list(X.columns) if isinstance(X, pd.DataFrame) else None
    return table


def match_columns(estimator: Any, X: Any) -> Table:
    """Check a table given after ``fit`` against the recorded columns."""
    check_is_fitted(estimator)
    if hasattr(X, "columns"):
        validate_data(estimator, X, skip_check_array=True, reset=False)
        labels = estimator._column_labels
        if labels is not None and list(X.columns) != labels:
            found, expected = next(pair for pair in zip(X.columns, labels, strict=True) if pair[0] != pair[1])
            raise ValueError(
                f"X has the column {found!r} where fit saw {expected!r}. Use the columns of fit, in order."
            )
        return as_table(X)
    return validate_data(estimator, as_table(X), skip_check_array=True, reset=False)
