"""The extreme learning machine: a random hidden layer, and an output layer solved in one step."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from fewer._core.seeds import RandomState, as_seed
from fewer._core.table import Table
from fewer._models.base import DenseClassifier, to_unit


class ELM(DenseClassifier):
    """The extreme learning machine: a classifier with one layer of random sigmoid units.

    Only the output layer is learned, by ridge regression on one-hot targets. The model scales each
    column to [0, 1] by itself, and clips later values to that range.

    Parameters
    ----------
    hidden_units : int, default=None
        The size of the hidden layer. By default a third of the rows, and at most 100.
    ridge : float, default=1e-6
        The penalty on the squared output weights. Above 0.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the hidden layer. Pass an int for the same result on every fit.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    layer_ : ndarray of shape (1 + n_features, n_hidden)
        The hidden units' biases, and then their weights for each column.
    output_weights_ : ndarray of shape (n_hidden, n_classes)
        The weight of each hidden unit in each class's output.
    data_min_, data_max_ : ndarray of shape (n_features,)
        The values that are scaled to 0 and 1.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` was a frame whose column names are all strings.

    References
    ----------
    .. [1] Huang et al. (2006), on the extreme learning machine. The default number of units and the
       ridge penalty are this package's own.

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

    def fit(self, X: Table | ArrayLike, y: ArrayLike) -> Self:
        """Draw the hidden layer and solve for the output weights.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Numeric training rows, with no missing values.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self
            The fitted classifier.
        """
        X, y = self._training_data(X, y)
        self.layer_ = draw_layer(self, *X.shape)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.data_min_, self.data_max_ = X.min(axis=0), X.max(axis=0)
        hidden = activate(to_unit(X, self.data_min_, self.data_max_), self.layer_)
        self.output_weights_ = solve_outputs(hidden, np.eye(len(self.classes_))[labels], self.ridge)
        return self

    def decision_function(self, X: Table | ArrayLike) -> np.ndarray:
        """Compute the output layer's values.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            Each class's output. For two classes, the second one's output minus the first one's.
        """
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: Table | ArrayLike) -> np.ndarray:
        """Predict the class with the largest output.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        winners = self._outputs(X).argmax(axis=1)
        return self.classes_[winners]

    def _outputs(self, X: Table | ArrayLike) -> np.ndarray:
        check_is_fitted(self, "output_weights_")
        rows = to_unit(self._new_rows(X), self.data_min_, self.data_max_)
        return activate(rows, self.layer_) @ self.output_weights_


def draw_layer(model: ELM, n_rows: int, n_columns: int) -> np.ndarray:
    """Check the settings and draw the hidden layer. Fewer columns give the first rows of the same layer."""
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
    """The output weights, by ridge regression of ``targets`` on ``hidden``."""
    gram = hidden.T @ hidden
    gram.flat[:: len(gram) + 1] += ridge
    _, weights, failed = linalg.lapack.dposv(gram, hidden.T @ targets)
    if failed:
        raise ValueError(f"ridge={ridge} is too small for the output weights to be solved. Raise it.")
    return weights
