"""The extreme learning machine: a random hidden layer, and an output layer solved in one step."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fewer._core.memory import as_dense
from fewer._core.seeds import RandomState, as_seed
from fewer._models.prototypes import to_unit


class ELM(ClassifierMixin, BaseEstimator):
    """A classifier with one layer of random sigmoid units (Huang et al. 2006).

    It scales each column to [0, 1] by itself, and clips later values to that range.

    Parameters
    ----------
    hidden_units : int, optional
        By default a third of the rows, and at most 100.
    ridge : float above 0, default=1e-6
        The penalty on the output weights.
    random_state : int, generator or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    layer_ : ndarray of shape (1 + n_features, n_hidden)
        The hidden units' biases, and then their weights for each column.
    output_weights_ : ndarray of shape (n_hidden, n_classes)
    data_min_, data_max_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ELM(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self, hidden_units: int | None = None, *, ridge: float = 1e-6, random_state: RandomState = None
    ) -> None:
        self.hidden_units = hidden_units
        self.ridge = ridge
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        X = as_dense(X)
        self.layer_ = draw_layer(self, *X.shape)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.data_min_, self.data_max_ = X.min(axis=0), X.max(axis=0)
        hidden = activate(to_unit(X, self.data_min_, self.data_max_), self.layer_)
        self.output_weights_ = solve_outputs(hidden, np.eye(len(self.classes_))[labels], self.ridge)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's output or, for two classes, the second one's lead."""
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: Any) -> np.ndarray:
        winners = self._outputs(X).argmax(axis=1)
        return self.classes_[winners]

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "output_weights_")
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        rows = to_unit(as_dense(X), self.data_min_, self.data_max_)
        return activate(rows, self.layer_) @ self.output_weights_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def draw_layer(model: ELM, n_rows: int, n_columns: int) -> np.ndarray:
    """Check the settings and draw the hidden layer. That of a narrower table is the top of a wider one's."""
    check_scalar(model.ridge, "ridge", Real, min_val=0, include_boundaries="neither")
    units = min(100, max(1, n_rows // 3)) if model.hidden_units is None else model.hidden_units
    check_scalar(units, "hidden_units", Integral, min_val=1)
    layer = np.random.default_rng(as_seed(model.random_state)).random((1 + n_columns, units))
    layer[1:] = 2 * layer[1:] - 1
    return layer


def activate(rows: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """The hidden units' outputs. In place, because NumPy's exp is several times as fast as SciPy's expit."""
    values = rows @ layer[1 : 1 + rows.shape[1]]
    np.subtract(-layer[0], values, out=values)
    with np.errstate(over="ignore"):
        np.exp(values, out=values)
    values += 1
    return np.reciprocal(values, out=values)


def solve_outputs(hidden: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    gram = hidden.T @ hidden
    gram.flat[:: len(gram) + 1] += ridge
    _, weights, failed = linalg.lapack.dposv(gram, hidden.T @ targets)
    if failed:
        raise ValueError(f"ridge={ridge} is too small for the output weights to be solved. Raise it.")
    return weights
