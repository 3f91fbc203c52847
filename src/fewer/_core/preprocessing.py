"""What a named estimator does to a table before it learns: fill, encode, scale."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fewer._core.cells import MAX_LEVELS, as_seconds
from fewer._core.memory import as_dense, check_memory
from fewer._core.schema import Schema, infer_types
from fewer._core.table import (
    Numbers,
    Sparse,
    Table,
    as_floats,
    as_frame,
    as_levels,
    number_columns,
    plain_numbers,
)


class TablePreprocessor(TransformerMixin, BaseEstimator):
    """Turn any table into numbers from 0 to 1, treating each column by itself.

    Numbers and dates are scaled by their range, and missing ones take the mean. Text and
    categories get a 0/1 column for each level, with missing as a level. A sparse table is scaled
    but not shifted, so it stays sparse unless ``dense`` is set.

    Parameters
    ----------
    dense : bool
    schema : Schema, optional
        How the cells are to be read. By default it is inferred from the rows given to ``fit``.

    Attributes
    ----------
    schema_ : Schema
    sources_ : ndarray of shape (n_outputs,)
        The input column behind each output column, in rising order.
    levels_ : dict
        For each encoded input column, its levels as text; None stands for missing.
    fill_, low_, range_ : ndarray of shape (n_outputs,)
        An output is ``(value - low_) / range_``, with ``fill_`` for a missing value.
    had_missing_ : ndarray of shape (n_outputs,)
    """

    def __init__(self, *, dense: bool = False, schema: Schema | None = None) -> None:
        self.dense = dense
        self.schema = schema

    def fit(self, X: Table, y: Any = None) -> "TablePreprocessor":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Numbers:
        self.n_features_in_ = X.shape[1]
        self.sparse_ = sparse.issparse(X) and not self.dense
        self.schema_, X = infer_types(X) if self.schema is None else (self.schema, self.schema.read(X))
        self.levels_ = {
            at: _commonest(as_levels(as_frame(X).iloc[:, at]).value_counts(dropna=False))
            for at, column in self.schema_.types.items()
            if column.kind == "labels"
        }
        widths = np.ones(X.shape[1], dtype=np.intp)
        widths[list(self.levels_)] = [len(levels) for levels in self.levels_.values()]
        self.sources_ = np.repeat(np.arange(X.shape[1]), widths)
        numbers = self._encode(X)
        summary = _sparse_summary(numbers) if sparse.issparse(numbers) else _summary(numbers)
        low, high, mean, n_missing = summary
        self.had_missing_ = n_missing > 0
        # A column that is one value or empty is a tick box: the mean would erase what it says.
        ticks = (low == high) & self.had_missing_
        step = np.maximum(np.abs(low), 1.0)
        low = np.nan_to_num(np.where(ticks, low - step, low))
        self.fill_ = np.where(ticks, low, np.nan_to_num(mean))
        self.range_ = np.where(high > low, high - low, 1.0)
        self.low_ = np.zeros_like(low) if self.sparse_ else low
        return self._scale(numbers)

    def transform(self, X: Table) -> Numbers:
        return self._scale(self._encode(self.schema_.read(X, self.levels_)))

    def _encode(self, X: Table) -> Numbers:
        """A private copy of a typed table as floats, with NaN for missing numbers."""
        if sparse.issparse(X) and self.levels_:
            X = as_dense(X)
        if sparse.issparse(X):
            return X.tocsr().astype(np.float64) if self.sparse_ else as_dense(X)
        shape = X.shape[0], len(self.sources_)
        job = "Preparing {:,} rows as {:,} columns of numbers".format(*shape)
        check_memory(9 * shape[0] * shape[1], job, "Use fewer rows or columns, or a sparse table.")
        if not self.levels_ and (numbers := plain_numbers(X)) is not None:
            return numbers.astype(np.float64, order="C")
        frame, numbers = as_frame(X), np.empty(shape)
        starts = np.searchsorted(self.sources_, np.arange(frame.shape[1] + 1))
        plain = number_columns(frame)
        plain[list(self.levels_)] = False
        numbers[:, starts[:-1][plain]] = as_floats(frame, plain)
        for at in np.flatnonzero(~plain).tolist():
            numbers[:, starts[at] : starts[at + 1]] = self._encode_column(frame.iloc[:, at], at)
        return numbers

    def _encode_column(self, column: pd.Series, at: int) -> np.ndarray:
        return _one_hot(column, self.levels_[at]) if at in self.levels_ else as_seconds(column)[:, None]

    def _scale(self, numbers: Numbers) -> Numbers:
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
    named = [(level if isinstance(level, str) else None, count) for level, count in counts.items()]
    named.sort(key=lambda entry: (-entry[1], entry[0] or ""))
    # Rarer levels share the all-zero code. One that is seen once says nothing about other rows.
    return [level for level, count in named[:MAX_LEVELS] if count > 1] or [None]


def _one_hot(column: pd.Series, levels: list[str | None]) -> np.ndarray:
    cells = as_levels(column)
    codes = pd.Index(levels, dtype=object).get_indexer(pd.Index(cells))
    codes[cells.isna().to_numpy()] = levels.index(None) if None in levels else -1
    return codes[:, None] == np.arange(len(levels))


def _summary(numbers: np.ndarray) -> tuple[np.ndarray, ...]:
    missing = np.isnan(numbers)
    if not missing.any():
        return numbers.min(axis=0), numbers.max(axis=0), numbers.mean(axis=0), np.zeros(numbers.shape[1])
    n_missing = missing.sum(axis=0)
    mean = numbers.sum(axis=0, where=~missing) / np.maximum(len(numbers) - n_missing, 1)
    return np.fmin.reduce(numbers), np.fmax.reduce(numbers), mean, n_missing


def _sparse_summary(numbers: Sparse) -> tuple[np.ndarray, ...]:
    n_rows, n_columns = numbers.shape
    missing = np.isnan(numbers.data)
    n_missing = np.bincount(numbers.indices[missing], minlength=n_columns)
    sums = np.bincount(numbers.indices[~missing], numbers.data[~missing], minlength=n_columns)
    low, high = (extreme.toarray().ravel() for extreme in (numbers.nanmin(axis=0), numbers.nanmax(axis=0)))
    return low, high, sums / np.maximum(n_rows - n_missing, 1), n_missing
