"""What a named estimator does to a table before it learns: encode, clip, fill, scale."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs import mean_variance_axis

from fewer._core.cells import MAX_LEVELS
from fewer._core.coded import CodedTable, target_statistics
from fewer._core.memory import as_dense, check_memory
from fewer._core.outliers import inlier_range
from fewer._core.schema import Schema, infer_types
from fewer._core.table import Numbers, Sparse, Table
from fewer._core.target import Task, as_outputs

# A standardised number is clipped at this many standard deviations.
_MAX_DEVIATIONS = 5.0


class TablePreprocessor(TransformerMixin, BaseEstimator):
    """Turn any table into numbers, treating each column by itself.

    Numbers and dates are scaled from 0 to 1, and missing ones take the mean. Labels get a 0/1 input for
    each level, with missing as a level. A sparse table is scaled but not shifted, so it
    stays sparse unless ``dense`` is set.

    Parameters
    ----------
    dense : bool
    schema : Schema, optional
        How the cells are to be read. By default it is inferred from the rows given to ``fit``.
    task : str, optional
        With it, labels of more than ``max_levels`` levels become target statistics, which need ``y``.
        Without it, only the commonest levels are told apart.
    max_levels : int
    clip : bool
        Move outliers to the nearest inlier, and later values to within one range of those seen.
    standardise : bool
        Scale numbers by their mean and standard deviation, and clip them at five of those.
    fill : bool
        False leaves missing numbers as NaN.

    Attributes
    ----------
    schema_ : Schema
    sources_ : ndarray of shape (n_outputs,)
        The input column behind each output column, in rising order.
    levels_ : dict
        For each column of labels, its levels as text; None stands for missing.
    statistics_ : dict
        For each column that became target statistics, a row of them for each level. Other levels get zeros.
    fill_, min_, max_, low_, range_ : ndarray of shape (n_outputs,)
        An output is ``(clip(value, min_, max_) - low_) / range_``, with ``fill_`` for a missing value.
    had_missing_ : ndarray of shape (n_outputs,)
    """

    def __init__(
        self,
        *,
        dense: bool = False,
        schema: Schema | None = None,
        task: Task | None = None,
        max_levels: int = MAX_LEVELS,
        clip: bool = False,
        standardise: bool = False,
        fill: bool = True,
    ) -> None:
        self.dense = dense
        self.schema = schema
        self.task = task
        self.max_levels = max_levels
        self.clip = clip
        self.standardise = standardise
        self.fill = fill

    def fit(self, X: Table | CodedTable, y: Any = None, sample_weight: np.ndarray | None = None) -> Self:
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(
        self, X: Table | CodedTable, y: Any = None, sample_weight: np.ndarray | None = None
    ) -> Numbers:
        if isinstance(X, CodedTable):
            self.schema_ = self.schema or Schema()
        else:
            self.schema_, typed = (
                infer_types(X) if self.schema is None else (self.schema, self.schema.read(X))
            )
            X = CodedTable.of(typed, self.schema_)
        self.n_features_in_ = X.shape[1]
        self.sparse_ = sparse.issparse(X.values) and not self.dense
        out_of_fold = self._learn_levels(X, y, sample_weight)
        self.lay_out()
        numbers = self._encode(X)
        for at, statistics in out_of_fold.items():
            np.asarray(numbers)[:, self.sources_ == at] = statistics
        self._learn_scales(numbers)
        return self._scale(numbers)

    def transform(self, X: Table | CodedTable) -> Numbers:
        if not isinstance(X, CodedTable):
            X = CodedTable.of(self.schema_.read(X, self.levels_), self.schema_)
        return self._scale(self._encode(X))

    def lay_out(self) -> None:
        """Set ``sources_`` from the levels and statistics."""
        widths = np.ones(self.n_features_in_, dtype=np.intp)
        for at, levels in self.levels_.items():
            widths[at] = self.statistics_[at].shape[1] if at in self.statistics_ else len(levels)
        self.sources_ = np.repeat(np.arange(len(widths)), widths)

    def _learn_levels(self, X: CodedTable, y: Any, weights: np.ndarray | None) -> dict[int, np.ndarray]:
        """Return the training rows' own target statistics, by column."""
        self.levels_: dict[int, list[str | None]] = {}
        self.statistics_: dict[int, np.ndarray] = {}
        out_of_fold, outputs = {}, None
        for at, levels in X.levels.items():
            counts = np.bincount(codes := X.codes(at), minlength=len(levels))
            if self.task is not None and y is not None and np.count_nonzero(counts) > self.max_levels:
                outputs = as_outputs(np.asarray(y), self.task) if outputs is None else outputs
                statistics, out_of_fold[at] = target_statistics(codes, len(levels), outputs, weights)
                kept = np.flatnonzero(counts)
                self.statistics_[at] = statistics[kept]
            else:
                # Rarer levels share the all-zero code. One that is seen once says nothing about other rows.
                kept = np.argsort(-counts, kind="stable")[
                    : min(self.max_levels, np.count_nonzero(counts > 1))
                ]
            self.levels_[at] = [levels[code] for code in kept] or [None]
        return out_of_fold

    def _learn_scales(self, numbers: Numbers) -> None:
        self.min_, self.max_ = np.full((2, numbers.shape[1]), [[-np.inf], [np.inf]])
        is_number = ~np.isin(self.sources_, list(self.levels_))
        clipped = is_number & self.clip
        if clipped.any():
            self.min_[clipped], self.max_[clipped] = inlier_range(
                numbers if clipped.all() else numbers[:, clipped]
            )
            self._clip(numbers)
        low, high, mean, n_missing = (
            _sparse_summary(numbers) if sparse.issparse(numbers) else _summary(numbers)
        )
        self.had_missing_ = n_missing > 0
        # A column that is one value or empty is a tick box: the mean would erase what it says.
        ticks = (low == high) & self.had_missing_
        low = np.nan_to_num(np.where(ticks, low - np.maximum(np.abs(low), 1.0), low))
        self.fill_ = np.where(ticks | (n_missing == numbers.shape[0]), low, mean if self.fill else np.nan)
        self.low_, self.range_ = low, np.where(high > low, high - low, 1.0)
        self.min_ = np.where(clipped & np.isinf(self.min_), low - self.range_, self.min_)
        self.max_ = np.where(clipped & np.isinf(self.max_), low + 2 * self.range_, self.max_)
        if self.standardise:
            self._standardise(numbers, is_number | np.isin(self.sources_, list(self.statistics_)))
        if self.sparse_:
            # Zeros are not stored, and must stay zeros.
            self.low_, self.min_, self.max_ = np.zeros_like(low), self.min_.clip(max=0), self.max_.clip(min=0)

    def _clip(self, numbers: Numbers) -> None:
        if sparse.issparse(numbers):
            numbers.data = numbers.data.clip(self.min_[numbers.indices], self.max_[numbers.indices])
        elif np.isfinite(self.min_).any() or np.isfinite(self.max_).any():
            numbers.clip(self.min_, self.max_, out=numbers)

    def _fill(self, numbers: Numbers) -> None:
        if sparse.issparse(numbers):
            numbers.data = np.where(np.isnan(numbers.data), self.fill_[numbers.indices], numbers.data)
        else:
            np.copyto(numbers, self.fill_, where=np.isnan(numbers))

    def _standardise(self, numbers: Numbers, wanted: np.ndarray) -> None:
        self._fill(numbers)
        if sparse.issparse(numbers):
            mean, variance = mean_variance_axis(numbers, axis=0)
        else:
            mean, variance = numbers.mean(axis=0), numbers.var(axis=0)
        spread = np.sqrt(variance)
        wanted = wanted & (spread > 1e-9 * self.range_)
        self.low_, self.range_ = np.where(wanted, mean, self.low_), np.where(wanted, spread, self.range_)
        reach = np.where(wanted, _MAX_DEVIATIONS * spread, np.inf)
        self.min_, self.max_ = np.maximum(self.min_, mean - reach), np.minimum(self.max_, mean + reach)

    def _encode(self, X: CodedTable) -> Numbers:
        """A private copy as floats, with NaN for missing numbers."""
        if sparse.issparse(X.values):
            return X.values.astype(np.float64) if self.sparse_ else as_dense(X.values)
        shape = X.shape[0], len(self.sources_)
        job = "Preparing {:,} rows as {:,} columns of numbers".format(*shape)
        check_memory(9 * shape[0] * shape[1], job, "Use fewer rows or columns, or a sparse table.")
        if not self.levels_:
            return X.values.astype(np.float64, order="C")
        numbers, starts = np.empty(shape), np.searchsorted(self.sources_, np.arange(X.shape[1] + 1))
        plain = np.setdiff1d(np.arange(X.shape[1]), list(self.levels_))
        numbers[:, starts[plain]] = X.values[:, plain]
        for at, known in self.levels_.items():
            inputs = self.statistics_[at] if at in self.statistics_ else np.eye(len(known))
            row_of = {level: row for row, level in enumerate(known)}
            by_code = np.vstack([inputs, np.zeros(inputs.shape[1])])[
                [row_of.get(level, -1) for level in X.levels[at]]
            ]
            numbers[:, starts[at] : starts[at + 1]] = by_code[X.codes(at)]
        return numbers

    def _scale(self, numbers: Numbers) -> Numbers:
        self._clip(numbers)
        self._fill(numbers)
        if sparse.issparse(numbers):
            numbers.data /= self.range_[numbers.indices]
            return numbers
        numbers -= self.low_
        numbers /= self.range_
        return numbers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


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
