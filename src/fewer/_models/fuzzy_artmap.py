"""Fuzzy ARTMAP as a scikit-learn classifier."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from fewer._core.table import Table
from fewer._models.base import DenseClassifier, to_unit
from fewer._models.prototypes import Prototypes, Response


class FuzzyARTMAP(DenseClassifier):
    """A classifier that covers each class with boxes, in one pass over the rows.

    It scales and complement-codes its input itself. What it learns depends on the order of the rows.

    Parameters
    ----------
    vigilance : float, default=0.8
        How closely a row must match a prototype to join it, in [0, 1]. Higher gives more and smaller boxes.
    choice : float, default=0.001
        How much a small box is preferred to a large one. Above 0.
    learning_rate : float, default=1.0
        How far a box grows towards a row, in (0, 1]. At 1 it grows at once to hold the row.
    bounds : tuple of (low, high), default=None
        The range of the columns: two numbers, or two arrays with a value for each column. Values
        outside it are clipped. By default it is the range of all the rows learned so far.
    reject_below : float, default=0.0
        ``predict`` answers ``unknown_label_`` where the winner's match, in [0, 1], is lower than this.
    unknown_label : str or int, default=None
        The answer for a rejected row. By default "unknown" for text labels and -1 for numbers, or the
        next free value if that is a class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    unknown_label_ : str or int
        The answer for a rejected row.
    n_prototypes_ : int
        The number of boxes.
    weights_ : ndarray of shape (n_prototypes, 2 * n_features)
        The boxes, oldest first. The scaled box from ``u`` to ``v`` is stored as ``(u, 1 - v)``.
    prototype_classes_ : ndarray of shape (n_prototypes,)
        Each box's class, as a position in ``classes_``.
    data_min_, data_max_ : ndarray of shape (n_features,)
        The values that are scaled to 0 and 1.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` was a frame whose column names are all strings.

    References
    ----------
    .. [1] Carpenter, Grossberg, Markuzon, Reynolds and Rosen (1992). Fuzzy ARTMAP: a neural network
       architecture for incremental supervised learning of analog multidimensional maps. IEEE
       Transactions on Neural Networks 3(5), 698-713.
    .. [2] Pourpanah, Shi, Lim, Hao and Tan (2019). Feature selection based on brain storm optimization
       for data classification. Applied Soft Computing. This class follows its account of [1]_.

    Examples
    --------
    >>> FuzzyARTMAP().fit([[1, 2], [2, 1], [8, 9]], ["low", "low", "high"]).predict([[7, 7]]).tolist()
    ['high']
    """

    classes_: np.ndarray
    prototype_classes_: np.ndarray
    data_min_: np.ndarray
    data_max_: np.ndarray

    def __init__(
        self,
        vigilance: float = 0.8,
        *,
        choice: float = 0.001,
        learning_rate: float = 1.0,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        reject_below: float = 0.0,
        unknown_label: Any = None,
    ) -> None:
        self.vigilance = vigilance
        self.choice = choice
        self.learning_rate = learning_rate
        self.bounds = bounds
        self.reject_below = reject_below
        self.unknown_label = unknown_label

    def fit(self, X: Table | ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows in the order given, forgetting any earlier ones.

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
        return self._learn(X, y, None, afresh=True)

    def partial_fit(self, X: Table | ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from more rows, which may bring new classes and values outside the range seen so far.

        Without ``bounds`` the range widens to hold the new rows, and every box keeps its place in the
        columns' own units. With ``bounds``, any division into batches gives the model that ``fit`` gives.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Numeric training rows, with no missing values.
        y : array-like of shape (n_samples,)
            Class labels.
        classes : array-like of shape (n_classes,), default=None
            Labels that get a column of ``predict_proba`` even before a row has them. Never required.

        Returns
        -------
        self
            The fitted classifier.
        """
        return self._learn(X, y, classes, afresh=not hasattr(self, "weights_"))

    def predict(self, X: Table | ArrayLike) -> np.ndarray:
        """Predict the class of each row's winning prototype.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels, with ``unknown_label_`` where the match is below ``reject_below``.
        """
        response = self._respond(X)
        return answers(self, response.labels, response.overlaps / self.n_features_in_)

    def predict_proba(self, X: Table | ArrayLike) -> np.ndarray:
        """Estimate class shares, which fall with the distance to each class's best prototype.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Shares in the order of ``classes_``. Each row sums to 1, but they are not calibrated.
        """
        return self._respond(X).probabilities()

    def _learn(self, X: Table | ArrayLike, y: ArrayLike, classes: ArrayLike | None, afresh: bool) -> Self:
        check_settings(self)
        X, y = self._training_data(X, y, reset=afresh)
        known = np.unique(y)
        if classes is not None:
            known = unique_labels(known, classes)
        low, high = (
            (X.min(axis=0), X.max(axis=0)) if self.bounds is None else self._checked_bounds(self.bounds)
        )
        if afresh:
            prototypes = Prototypes.none(X.shape[1])
        else:
            known = unique_labels(known, self.classes_)
            if self.bounds is None:
                low, high = np.minimum(low, self.data_min_), np.maximum(high, self.data_max_)
            labels = np.searchsorted(known, self.classes_)[self.prototype_classes_]
            prototypes = Prototypes(self._weights_on_scale(low, high), labels)
        self.unknown_label_ = unknown_label(known, self.unknown_label)
        self.weights_, self.prototype_classes_ = prototypes.learn(
            to_unit(X, low, high), np.searchsorted(known, y), self.vigilance, self.choice, self.learning_rate
        )
        self.classes_, self.data_min_, self.data_max_ = known, low, high
        self.n_prototypes_ = len(self.weights_)
        return self

    def _checked_bounds(self, bounds: Any) -> tuple[np.ndarray, np.ndarray]:
        try:
            low, high = (np.full(self.n_features_in_, end, dtype=np.float64) for end in bounds)
        except TypeError, ValueError:
            raise ValueError(
                f"bounds must be (low, high), each a number or {self.n_features_in_} numbers, not {bounds!r}."
            ) from None
        if not (np.isfinite(high - low) & (low <= high)).all():
            raise ValueError(f"bounds must be finite, with low no greater than high, not {bounds!r}.")
        return low, high

    def _weights_on_scale(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The same boxes, for columns that now run from ``low`` to ``high``."""
        boxes = Prototypes(self.weights_, self.prototype_classes_)
        lower, upper = (
            to_unit(corner * (self.data_max_ - self.data_min_), low - self.data_min_, high - self.data_min_)
            for corner in (boxes.lower, boxes.upper)
        )
        moved = (low != self.data_min_) | (high != self.data_max_)
        return np.where(np.tile(moved, 2), np.hstack([lower, 1.0 - upper]), self.weights_)

    def _respond(self, X: Table | ArrayLike) -> Response:
        check_is_fitted(self, "weights_")
        rows = to_unit(self._new_rows(X), self.data_min_, self.data_max_)
        prototypes = Prototypes(self.weights_, self.prototype_classes_)
        return prototypes.respond(rows, self.choice, len(self.classes_))


def check_settings(model: Any) -> None:
    """Check the settings that every Fuzzy ARTMAP classifier has."""
    ranges = {
        "vigilance": (1, "both"),
        "choice": (np.inf, "neither"),
        "learning_rate": (1, "right"),
        "reject_below": (1, "both"),
    }
    for name, (highest, ends) in ranges.items():
        value = getattr(model, name)
        if np.isnan(check_scalar(value, name, Real, min_val=0, max_val=highest, include_boundaries=ends)):
            raise ValueError(f"{name} must be a number, not NaN.")


def unknown_label(classes: np.ndarray, wanted: Any) -> Any:
    """The answer for a rejected row: the one wanted, or else a value of the classes' kind."""
    taken = classes.tolist()
    if wanted is not None:
        if wanted in taken:
            raise ValueError(f"unknown_label={wanted!r} is one of the classes: choose another value.")
        return wanted
    label: Any = "unknown" if isinstance(taken[0], str) else -1
    while label in taken:
        label += "?" if isinstance(label, str) else -1
    return label


def answers(model: Any, labels: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """Turn class numbers into a fitted model's classes, with "unknown" where the match is too low."""
    if not model.reject_below:
        return model.classes_[labels]
    unknown = np.array([model.unknown_label_])
    # NumPy would turn numbers into text to store them beside it.
    same_kind = (unknown.dtype.kind == "U") == (model.classes_.dtype.kind == "U")
    choices = np.concatenate([model.classes_, unknown], dtype=None if same_kind else object)
    return choices[np.where(matches < model.reject_below, -1, labels)]
