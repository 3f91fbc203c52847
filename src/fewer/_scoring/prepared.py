"""Column-wise preprocessing, learned once a fold for all columns instead of once for each subset."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from fewer._core.coded import CodedTable
from fewer._core.memory import check_memory
from fewer._core.outliers import inlier_range
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.splits import Fold
from fewer._core.table import Dense, Table, plain_numbers, take_rows
from fewer._core.target import Target

_BY_RANGE = (TablePreprocessor, MaxAbsScaler, MinMaxScaler)
_COLUMN_WISE = (*_BY_RANGE, RobustScaler, SimpleImputer, StandardScaler)

# Folds beyond the first ten are kept only while they fit in this many cells.
_SPARE_CELLS = 2**22
_MAX_DENSE_COPY = 2**21


class EngineUnsupported(Exception):
    """An engine cannot serve this job. The message completes "No compiled engine runs: ..."."""


@dataclass(frozen=True)
class PreparedFold:
    """One fold as the model sees it, with the input column behind each prepared one in ``sources``."""

    train: Table
    test: Table
    sources: np.ndarray

    @cached_property
    def incomplete_columns(self) -> np.ndarray:
        """Marks the columns of a dense fold that have a cell which is not finite."""
        train, test = (np.isfinite(np.asarray(part)).all(axis=0) for part in (self.train, self.test))
        return ~np.logical_and(train, test)


class PreparedTable:
    """An estimator cut in two: its column-wise steps, fitted on each fold's training rows, and the rest.

    Attributes
    ----------
    model : estimator
        What is left to fit for each subset.
    steps : list of transformers
    n_kept : int
        How many folds a user of this table may hold at once, so that memory stays rows x columns.
    """

    def __init__(self, estimator: Any, X: Table, target: Target, folds: Sequence[Fold]) -> None:
        self.steps, self.model = _cut(estimator)
        self.folds, self._target = folds, target
        self.is_sparse = sparse.issparse(X)
        self.fits_dense = not self.is_sparse or X.shape[0] * X.shape[1] <= _MAX_DENSE_COPY
        if not self.fits_dense and any(getattr(step, "dense", False) for step in self.steps):
            raise EngineUnsupported("the sparse table is too large to be made dense")
        numbers = X.tocsr() if sparse.issparse(X) else _as_numbers(X)
        # Other steps treat a number beside text differently from one among numbers.
        if numbers is None and not (self.steps and type(self.steps[0]) is TablePreprocessor):
            raise EngineUnsupported("the table has columns that are not numbers")
        self.X: Table | CodedTable = X if numbers is None else numbers
        if numbers is None and self.steps[0].schema is None:
            self.X = CodedTable.inferred(X)
        self.n_kept = max(10, _SPARE_CELLS // (X.shape[0] * X.shape[1]))
        self._fitted: dict[int, list[Any]] = {}

    def check_fits_memory(self) -> None:
        """Refuse a dense table whose folds cannot fit even as float32, beside one working copy."""
        if not self.is_sparse:
            n_held, (n_rows, n_columns) = min(len(self.folds), self.n_kept), self.X.shape
            check_memory(
                n_rows * n_columns * (4 * n_held + 8),
                f"Scoring {n_rows:,} x {n_columns:,} cells on {len(self.folds):,} folds",
                "Give cv fewer folds, or use fewer rows or columns.",
            )

    def fold(self, index: int) -> PreparedFold:
        """Prepare one fold, learning the steps on first use."""
        return self._prepare(index, *self.folds[index])

    def whole(self) -> PreparedFold:
        """Prepare all rows as both training and test rows; see :meth:`influential_rows`."""
        rows = np.arange(self.X.shape[0])
        return self._prepare(-1, rows, rows)

    def influential_rows(self) -> np.ndarray:
        """Mark the rows without which the steps might learn something else than from the whole table.

        Steps that learn only a range are the same without any row that is not a column's lone extreme.
        """
        X, by_range = (
            self.X,
            all(type(step) in _BY_RANGE and not getattr(step, "standardise", False) for step in self.steps),
        )
        if not self.steps:
            return np.zeros(X.shape[0], dtype=bool)
        if not (by_range and isinstance(X, np.ndarray) and X.dtype != object) or np.isnan(X).any():
            return np.ones(X.shape[0], dtype=bool)
        # Without one row a gap can widen, and make outliers of others.
        if (
            any(getattr(step, "clip", False) for step in self.steps)
            and np.isfinite(inlier_range(X, nearly=True)).any()
        ):
            return np.ones(X.shape[0], dtype=bool)
        extremes = np.hstack([X.min(axis=0) == X, X.max(axis=0) == X])
        return extremes[:, extremes.sum(axis=0) == 1].sum(axis=1) > 0

    def _prepare(self, index: int, train_rows: np.ndarray, test_rows: np.ndarray) -> PreparedFold:
        train: Any
        test: Any
        train, test = take_rows(self.X, train_rows), take_rows(self.X, test_rows)
        sources = np.arange(self.X.shape[1])
        known = self._fitted.get(index)
        steps = known or [clone(step) for step in self.steps]
        y, weights = self._target.y[train_rows], take_rows(self._target.weights, train_rows)
        for step in steps:
            # Target statistics differ for the rows that they were learned from.
            learns = (
                (y, weights)
                if isinstance(step, TablePreprocessor) and getattr(step, "statistics_", True)
                else ()
            )
            try:
                train = step.transform(train) if known and not learns else step.fit_transform(train, *learns)
                test = step.transform(test)
            except (TypeError, ValueError) as error:  # subsets without the column at fault may still work
                raise EngineUnsupported(
                    f"{type(step).__name__} fails on the whole table ({error})"
                ) from error
            sources = sources[_sources(step)]
        self._fitted[index] = steps
        return PreparedFold(train, test, sources)


def _as_numbers(X: Dense) -> np.ndarray | None:
    numbers = plain_numbers(X)
    if numbers is None and isinstance(X, pd.DataFrame) and all(dtype.kind in "biuf" for dtype in X.dtypes):
        return X.to_numpy(dtype=np.float64, na_value=np.nan)
    return numbers


def _cut(estimator: Any) -> tuple[list[Any], Any]:
    """The leading column-wise steps, and the estimator without them."""
    if type(estimator) is not Pipeline:
        return [], estimator
    parts = _flatten(estimator)
    count = next((at for at, part in enumerate(parts[:-1]) if not _is_column_wise(part)), len(parts) - 1)
    rest = parts[count:]
    return parts[:count], rest[0] if len(rest) == 1 else Pipeline([(str(n), p) for n, p in enumerate(rest)])


def _flatten(estimator: Any) -> list[Any]:
    if type(estimator) is Pipeline:
        return [part for _, step in estimator.steps for part in _flatten(step)]
    return [] if estimator is None or isinstance(estimator, str) else [estimator]


def _is_column_wise(step: Any) -> bool:
    # A step told to put out frames feeds a model that may want the names.
    output = getattr(step, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
    return type(step) in _COLUMN_WISE and (output == "default" or type(step) is TablePreprocessor)


def _sources(step: Any) -> Any:
    if isinstance(step, TablePreprocessor):
        return step.sources_
    if not isinstance(step, SimpleImputer):
        return slice(None)
    # An imputer drops the columns that it found empty, and may append indicators.
    names = getattr(step, "feature_names_in_", [f"x{n}" for n in range(step.n_features_in_)])
    position = {f"missingindicator_{name}": n for n, name in enumerate(names)}
    position |= {name: n for n, name in enumerate(names)}
    return np.array([position[name] for name in step.get_feature_names_out()], dtype=np.intp)
