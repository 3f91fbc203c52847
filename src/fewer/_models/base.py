"""The input checks and scaling that the package's own classifiers share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from fewer._core.memory import as_dense, check_memory
from fewer._core.table import Table


class DenseClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that computes on a dense float64 array, and makes a sparse table into one."""

    def _training_data(
        self, X: Table | ArrayLike, y: ArrayLike, reset: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, labels = validate_data(self, X, y, reset=reset, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(labels)
        return as_dense(rows), labels

    def _new_rows(self, X: Table | ArrayLike) -> np.ndarray:
        return as_dense(validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def to_unit(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Map each column's range onto [0, 1], clipping what lies outside. A constant column becomes 0."""
    check_memory(8 * X.size, "Scaling {:,} x {:,} cells".format(*X.shape), "Use fewer rows or columns.")
    rows = np.subtract(X, low, dtype=np.float64, order="C")
    rows /= np.where(high > low, high - low, np.inf)
    return np.clip(rows, 0.0, 1.0, out=rows)
