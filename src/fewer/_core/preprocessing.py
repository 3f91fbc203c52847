"""What a named estimator does to a table before it learns: fill, encode, scale."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fewer._core.memory import as_dense, check_memory
from fewer._core.quantities import Quantity, quantity_in, quantity_spelled, read_quantity, read_text
from fewer._core.table import Table, as_floats, as_levels, number_columns, plain_numbers

# Rarer levels share the all-zero code, so that free text cannot blow the table up.
MAX_LEVELS = 32


class TablePreprocessor(TransformerMixin, BaseEstimator):
    """Turn any table into numbers from 0 to 1, treating each column by itself.

    Numbers and dates are scaled by their range, and missing ones take the mean. Text and
    categories get a 0/1 column for each level, with missing as a level. A sparse table is scaled
    but not shifted, so it stays sparse unless ``dense`` is set.

    Attributes
    ----------
    sources_ : ndarray of shape (n_outputs,)
        The input column behind each output column, in rising order.
    levels_ : dict
        For each encoded input column, its levels as text; None stands for missing.
    quantities_ : dict
        What each other input column holds, unless it has a number type: "number", "date" or "duration".
    spelled_ : set
        Those among them that came as text, with too many values to serve as levels.
    fill_, low_, range_ : ndarray of shape (n_outputs,)
        An output is ``(value - low_) / range_``, with ``fill_`` for a missing value.
    """

    def __init__(self, *, dense: bool = False) -> None:
        self.dense = dense

    def fit(self, X: Table, y: Any = None) -> "TablePreprocessor":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Table:
        self.n_features_in_ = X.shape[1]
        self.sparse_ = sparse.issparse(X) and not self.dense
        self._learn_columns(X)
        widths = np.ones(X.shape[1], dtype=np.intp)
        widths[list(self.levels_)] = [len(levels) for levels in self.levels_.values()]
        self.sources_ = np.repeat(np.arange(X.shape[1]), widths)
        numbers = self._encode(X)
        low, high, mean, n_missing = _sparse_summary(numbers) if self.sparse_ else _summary(numbers)
        # A column that is one value or empty is a tick box: the mean would erase what it says.
        ticks = (low == high) & (n_missing > 0)
        step = np.maximum(np.abs(low), 1.0)
        low = np.nan_to_num(np.where(ticks, low - step, low))
        self.fill_ = np.where(ticks, low, np.nan_to_num(mean))
        self.range_ = np.where(high > low, high - low, 1.0)
        self.low_ = np.zeros_like(low) if self.sparse_ else low
        return self._scale(numbers)

    def transform(self, X: Table) -> Table:
        return self._scale(self._encode(X))

    def _learn_columns(self, X: Table) -> None:
        self.levels_: dict[int, list[str | None]] = {}
        self.quantities_: dict[int, Quantity] = {}
        self.spelled_: set[int] = set()
        if sparse.issparse(X) or plain_numbers(X) is not None:
            return
        frame = pd.DataFrame(X)
        for at in np.flatnonzero(~number_columns(frame)).tolist():
            column = frame.iloc[:, at]
            if quantity := quantity_in(column):
                self.quantities_[at] = quantity
                continue
            counts = as_levels(column).value_counts(dropna=False)
            levels, named = _commonest(counts), counts[counts.index.notna()]
            mostly_lost = 2 * named[named.index.isin(levels)].sum() < named.sum()
            if (
                mostly_lost
                and column.dtype != "category"
                and (quantity := quantity_spelled(named.index.to_series()))
            ):
                self.quantities_[at] = quantity
                self.spelled_.add(at)
            else:
                self.levels_[at] = levels

    def _encode(self, X: Table) -> Table:
        """A private copy of the table as floats, with NaN for missing numbers."""
        if sparse.issparse(X) and self.levels_:
            X = as_dense(X)
        if sparse.issparse(X):
            return X.tocsr().astype(np.float64) if self.sparse_ else as_dense(X)
        shape = X.shape[0], len(self.sources_)
        job = "Preparing {:,} rows as {:,} columns of numbers".format(*shape)
        check_memory(9 * shape[0] * shape[1], job, "Use fewer rows or columns, or a sparse table.")
        if not (self.levels_ or self.quantities_) and (numbers := plain_numbers(X)) is not None:
            return numbers.astype(np.float64, order="C")
        frame, numbers = pd.DataFrame(X), np.empty(shape)
        starts = np.searchsorted(self.sources_, np.arange(frame.shape[1] + 1))
        plain = number_columns(frame)
        plain[[*self.levels_, *self.quantities_]] = False
        numbers[:, starts[:-1][plain]] = as_floats(frame, plain)
        for at in np.flatnonzero(~plain).tolist():
            numbers[:, starts[at] : starts[at + 1]] = self._encode_column(frame.iloc[:, at], at)
        return numbers

    def _encode_column(self, column: pd.Series, at: int) -> np.ndarray:
        if at in self.levels_:
            return _one_hot(column, self.levels_[at])
        read = read_text if at in self.spelled_ else read_quantity
        return read(column, self.quantities_.get(at, "number"))[:, None]

    def _scale(self, numbers: Table) -> Table:
        if sparse.issparse(numbers):
            values, columns = numbers.data, numbers.indices
            values = np.where(np.isnan(values), self.fill_[columns], values)
            numbers.data = values / self.range_[columns]
            return numbers
        np.copyto(numbers, self.fill_, where=np.isnan(numbers))
        numbers -= self.low_
        numbers /= self.range_
        return numbers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def _commonest(counts: pd.Series) -> list[str | None]:
    named = [(None if pd.isna(level) else level, count) for level, count in counts.items()]
    named.sort(key=lambda entry: (-entry[1], entry[0] or ""))
    # A level seen once says nothing about other rows.
    return [level for level, count in named[:MAX_LEVELS] if count > 1] or [None]


def _one_hot(column: pd.Series, levels: list[str | None]) -> np.ndarray:
    cells = as_levels(column)
    codes = pd.Index(levels, dtype=object).get_indexer(cells)
    codes[cells.isna().to_numpy()] = levels.index(None) if None in levels else -1
    return codes[:, None] == np.arange(len(levels))


def _summary(numbers: np.ndarray) -> tuple[np.ndarray, ...]:
    missing = np.isnan(numbers)
    if not missing.any():
        return numbers.min(axis=0), numbers.max(axis=0), numbers.mean(axis=0), np.zeros(numbers.shape[1])
    n_missing = missing.sum(axis=0)
    mean = numbers.sum(axis=0, where=~missing) / np.maximum(len(numbers) - n_missing, 1)
    return np.fmin.reduce(numbers), np.fmax.reduce(numbers), mean, n_missing


def _sparse_summary(numbers: Any) -> tuple[np.ndarray, ...]:
    n_rows, n_columns = numbers.shape
    missing = np.isnan(numbers.data)
    n_missing = np.bincount(numbers.indices[missing], minlength=n_columns)
    sums = np.bincount(numbers.indices[~missing], numbers.data[~missing], minlength=n_columns)
    low, high = (extreme.toarray().ravel() for extreme in (numbers.nanmin(axis=0), numbers.nanmax(axis=0)))
    return low, high, sums / np.maximum(n_rows - n_missing, 1), n_missing
