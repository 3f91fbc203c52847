"""Fuzzy ARTMAP as a scikit-learn classifier."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from fewer._core.memory import as_dense
from fewer._models.prototypes import Prototypes, Response, to_unit


class FuzzyARTMAP(ClassifierMixin, BaseEstimator):
    """A classifier that covers each class with boxes, in one pass over the rows.

    It scales and complement-codes its input itself. What it learns depends on the order of the rows.

    Parameters
    ----------
    vigilance : float in [0, 1], default=0.8
        How closely a row must match a prototype to join it. Higher gives more and smaller boxes.
    choice : float above 0, default=0.001
        How much a small box is preferred to a large one.
    learning_rate : float in (0, 1], default=1.0
        At 1 a box grows at once to hold the row.
    bounds : (low, high), optional
        The range of the columns: two numbers, or two arrays with a value for each column. Values
        outside it are clipped. By default it is the range of all the rows learned so far.
    reject_below : float in [0, 1], default=0.0
        ``predict`` answers ``unknown_label_`` where the winner's match is lower than this.
    unknown_label : optional
        That answer. By default "unknown" for text labels and -1 for numbers, or the next free value
        if that is a class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_prototypes_ : int
    weights_ : ndarray of shape (n_prototypes, 2 * n_features)
        The scaled box from ``u`` to ``v`` is stored as ``(u, 1 - v)``.
    prototype_classes_ : ndarray of shape (n_prototypes,)
        Positions in ``classes_``.
    data_min_, data_max_ : ndarray of shape (n_features,)
        The values that are scaled to 0 and 1.

    References
    ----------
    Carpenter, Grossberg, Markuzon, Reynolds and Rosen (1992), as set out by Pourpanah et al. (2019).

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
        bounds: tuple[Any, Any] | None = None,
        reject_below: float = 0.0,
        unknown_label: Any = None,
    ) -> None:
        self.vigilance = vigilance
        self.choice = choice
        self.learning_rate = learning_rate
        self.bounds = bounds
        self.reject_below = reject_below
        self.unknown_label = unknown_label

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows in the order given, forgetting any earlier ones."""
        return self._learn(X, y, None, afresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from more rows, which may bring new classes and values outside the range seen so far.

        Without ``bounds`` the range widens to hold the new rows, and every box keeps its place in the
        columns' own units. With ``bounds``, any division into batches gives the model that ``fit`` gives.
        ``classes`` is optional: it reserves a column of ``predict_proba`` for classes yet to come.
        """
        return self._learn(X, y, classes, afresh=not hasattr(self, "weights_"))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row's winning prototype."""
        response = self._respond(X)
        return answers(self, response.labels, response.overlaps / self.n_features_in_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class shares that fall with the distance to each class's best prototype. Not calibrated."""
        return self._respond(X).probabilities()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _learn(self, X: Any, y: Any, classes: Any, afresh: bool) -> Self:
        check_settings(self)
        X, y = validate_data(self, X, y, reset=afresh, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        X = as_dense(X)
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
        except (TypeError, ValueError):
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

    def _respond(self, X: Any) -> Response:
        check_is_fitted(self, "weights_")
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        rows = to_unit(as_dense(X), self.data_min_, self.data_max_)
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
