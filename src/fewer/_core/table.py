"""A caller's table: checked, but with its cells as they came."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

Sparse = sparse.csr_array | sparse.csc_array | sparse.csr_matrix | sparse.csc_matrix
Dense = pd.DataFrame | np.ndarray
Table = Dense | Sparse
#: A table after preprocessing.
Numbers = np.ndarray | Sparse


def as_table(X: Any) -> Table:
    """Check the shape and refuse infinities. Another library's frame becomes a pandas frame."""
    X = as_pandas(X)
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


def is_foreign_frame(X: Any) -> bool:
    """Whether this is the frame of a library other than pandas, such as polars."""
    if isinstance(X, pd.DataFrame | np.ndarray):
        return False
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError(f"X is a lazy frame ({type(X).__name__}). Compute it first, as with X.collect().")
    return isinstance(frame, nw.DataFrame)


def as_pandas(X: Any) -> Any:
    """Another library's frame as a pandas frame, without needing pyarrow. Anything else as it is."""
    if not is_foreign_frame(X):
        return X
    frame = nw.from_native(X, eager_only=True)
    if len(dtypes := set(frame.schema.dtypes())) == 1 and dtypes.pop().is_float():
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    return pd.DataFrame({column.name: _pandas_column(column) for column in frame.iter_columns()})


def _pandas_column(column: nw.Series[Any]) -> pd.Series:
    dtype = column.dtype
    if dtype == nw.Categorical or dtype == nw.Enum:
        return pd.Series(column.to_list(), dtype="category")
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        moments = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.Series(pd.DatetimeIndex(moments, tz="UTC").tz_convert(dtype.time_zone))
    return pd.Series(column.to_list(), dtype=object) if dtype.is_nested() else pd.Series(column.to_numpy())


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


def plain_numbers(X: Dense) -> np.ndarray | None:
    """A dense table as one array, if all its columns have a NumPy number type."""
    if not isinstance(X, pd.DataFrame):
        return X if X.dtype.kind in "biuf" else None
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(X.dtypes)):
        return None
    return X.to_numpy(dtype=np.result_type(*set(X.dtypes)))


def as_array(values: Any) -> np.ndarray:
    """Something small as an array, sparse or not. For a whole table use ``memory.as_dense``, which checks."""
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def as_frame(X: Table) -> pd.DataFrame:
    """A table that is known to be dense, as a frame that shares its cells."""
    assert not sparse.issparse(X)
    return pd.DataFrame(X, copy=False)


def take_rows[ByRow](X: ByRow, rows: np.ndarray) -> ByRow:
    """Rows by position, from a table, a target or None."""
    by_position: Any = X.iloc if isinstance(X, pd.DataFrame | pd.Series) else X
    return X if X is None else by_position[rows]


def take_columns[AnyTable: Table](X: AnyTable, columns: np.ndarray) -> AnyTable:
    """Columns by a mask or by position."""
    by_position: Any = X.iloc if isinstance(X, pd.DataFrame) else X
    return by_position[:, np.flatnonzero(columns) if columns.dtype == bool else columns]


def take_native_columns(given: Any, table: Table, columns: np.ndarray) -> Any:
    """Columns of ``given`` in its own library, with its dtypes. ``table`` is its checked form."""
    if not is_foreign_frame(given):
        return take_columns(table, columns)
    return nw.from_native(given, eager_only=True)[:, np.arange(table.shape[1])[columns].tolist()].to_native()


def with_columns(frame: pd.DataFrame, replacements: dict[int, pd.Series]) -> pd.DataFrame:
    """A frame with the columns at some positions replaced. The others stay in their blocks."""
    if not replacements:
        return frame
    others = np.setdiff1d(np.arange(frame.shape[1]), list(replacements))
    new = pd.DataFrame({at: cells.array for at, cells in replacements.items()}, index=frame.index)
    joined = pd.concat([frame.take(others, axis=1).set_axis(others, axis=1), new], axis=1)
    return joined.sort_index(axis=1).set_axis(frame.columns, axis=1)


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
