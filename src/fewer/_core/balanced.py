"""Predicting so that rare classes are found, while probabilities stay what they are."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline

# The probabilities of a class of a few rows are too unsure to be multiplied in full.
_EXTRA_ROWS = 10


def class_factors(codes: np.ndarray, weights: np.ndarray | None, n_classes: int = 0) -> np.ndarray:
    """What to multiply each class's probability by, for the prediction with the best balanced accuracy."""
    return 1 / (
        np.bincount(codes, None if weights is None else weights / max(weights.mean(), 1e-300), n_classes)
        + _EXTRA_ROWS
    )


class BalancedPipeline(Pipeline):
    """Predicts the class whose probability is highest for its share of the rows."""

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        super().fit(X, y, **params)
        self.class_factors_ = class_factors(
            np.unique(y, return_inverse=True)[1], params.get("model__sample_weight")
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[(self.predict_proba(X) * self.class_factors_).argmax(axis=1)]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
