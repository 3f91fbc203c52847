"""Column labels: finding columns by them, and holding later tables to those of ``fit``.

A label is anything that pandas allows, such as a tuple or a timestamp. A table without any has its positions.
"""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from fewer._core.table import Table, as_pandas, as_table


def label_index(labels: Iterable[Any]) -> pd.Index:
    """An index that neither splits tuples into levels nor parses text as dates."""
    return pd.Index(np.fromiter(labels, dtype=object), dtype=object, tupleize_cols=False)


def labels_of(X: Table) -> np.ndarray:
    return np.fromiter(X.columns.tolist() if isinstance(X, pd.DataFrame) else range(X.shape[1]), dtype=object)


def names_of(X: Table) -> list[str]:
    """The labels that are text, which may say what a column holds. Any other is "?"."""
    return [label if isinstance(label, str) else "?" for label in labels_of(X)]


def column_positions(X: Table, columns: Any, parameter: str) -> np.ndarray:
    """Find columns by a frame's labels, by position, or by a boolean mask."""
    if columns is None:
        return np.empty(0, dtype=np.intp)
    labels, n_columns = label_index(labels_of(X)), X.shape[1]
    is_one = isinstance(columns, str) or not np.iterable(columns)
    if isinstance(columns, tuple) and isinstance(X, pd.DataFrame):
        is_one = any(isinstance(label, tuple) and label == columns for label in labels)
    wanted = [columns] if is_one else list(columns)
    if wanted and all(isinstance(column, bool | np.bool_) for column in wanted):
        if len(wanted) != n_columns:
            raise ValueError(
                f"{parameter} is a mask of {len(wanted)} entries, but X has {n_columns} columns."
            )
        return np.flatnonzero(np.array(wanted))
    positions = labels.get_indexer(label_index(wanted))
    for at in np.flatnonzero(positions < 0):
        column = wanted[at]
        if isinstance(column, Integral) and -n_columns <= int(column) < n_columns:
            positions[at] = int(column) % n_columns
        elif isinstance(X, pd.DataFrame) and column in X.columns and _names_one(X.columns, column):
            positions[at] = np.arange(n_columns)[X.columns.get_loc(column)]
        else:
            raise ValueError(
                f"{parameter} names {column!r}, which is not one of the {n_columns} columns of X."
            )
    return positions


def _names_one(columns: pd.Index, key: Any) -> bool:
    """pandas also finds a timestamp by its text, but a month or the top of two levels names several."""
    return isinstance(columns.get_loc(key), Integral)


def record_columns(estimator: Any, X: Any) -> Table:
    """Check the table given to ``fit``, and record its columns on the estimator."""
    table = as_table(X)
    validate_data(estimator, table, skip_check_array=True)
    # scikit-learn records only labels that are text.
    estimator._frame_labels = labels_of(table) if isinstance(table, pd.DataFrame) else None
    return table


def restore_columns(estimator: Any, labels: list[Any] | None, n_columns: int) -> None:
    """Record the columns of a model that was loaded from a file."""
    estimator.n_features_in_ = n_columns
    estimator._frame_labels = None if labels is None else np.fromiter(labels, dtype=object)
    if labels is not None and all(isinstance(label, str) for label in labels):
        estimator.feature_names_in_ = estimator._frame_labels


def frame_labels(fitted: Any) -> np.ndarray | None:
    """The labels that ``fit`` saw; None if it was given an array."""
    return getattr(fitted, "_frame_labels", getattr(fitted, "feature_names_in_", None))


def fitted_labels(fitted: Any) -> np.ndarray:
    """The labels that ``fit`` saw, or the positions of an array's columns."""
    labels = frame_labels(fitted)
    return np.fromiter(range(fitted.n_features_in_), dtype=object) if labels is None else labels


def match_columns(estimator: Any, X: Any) -> Table:
    """Check a table given after ``fit`` against the recorded columns."""
    check_is_fitted(estimator)
    X = as_pandas(X)
    if not isinstance(X, pd.DataFrame):
        return validate_data(estimator, as_table(X), skip_check_array=True, reset=False)
    validate_data(estimator, X, skip_check_array=True, reset=False)
    if (labels := frame_labels(estimator)) is not None and not hasattr(estimator, "feature_names_in_"):
        for found, expected in zip(X.columns, labels, strict=True):
            # As text, so that NaN matches itself, and so does a label that a file could keep only as text.
            if str(found) != str(expected) and not label_index([found]).equals(label_index([expected])):
                raise ValueError(
                    f"X has the column {found!r} where fit saw {expected!r}. "
                    "Use the columns of fit, in order."
                )
    return as_table(X)
