"""The metric that an assessment leads with: which one, its range, and how it reads.

Refusing a scoring that no subset could be scored by, with the name that would work.
"""

import math
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from fewer._core.target import Target

# Classes are clearly unequal when the largest has this many times the rows of the smallest.
_UNEQUAL = 3

#: The name of any metric that was given as a callable.
CUSTOM = "score"

_SIGNED = ("matthews_corrcoef", "adjusted_rand_score", "adjusted_mutual_info_score")
_PERCENTAGES = ("accuracy", "balanced_accuracy", "sensitivity", "specificity")
_TITLES = {
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "f1": "F-measure",
    "f_measure": "F-measure",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "balanced_accuracy": "balanced accuracy",
    "average_precision": "average precision",
}


def default_scoring(target: Target, task: str) -> str:
    if task == "regression":
        return "r2"
    if target.classes is None:
        return "accuracy"
    sizes = np.bincount(target.codes, target.weights)
    # A class of one row is never held out.
    sizes = sizes[(np.bincount(target.codes) > 1) & (sizes > 0)]
    return "balanced_accuracy" if len(sizes) and sizes.max() >= _UNEQUAL * sizes.min() else "accuracy"


def range_of(scoring: Any, seen: np.ndarray) -> tuple[float, float]:
    """The worst and best possible scores. A custom scorer's are judged from the scores ``seen``."""
    if not isinstance(scoring, str):
        seen = seen[np.isfinite(seen)]
        if ((seen >= 0) & (seen <= 1)).all():
            return 0.0, 1.0
        return -math.inf, 0.0 if (seen <= 0).all() else 1.0 if (seen <= 1).all() else math.inf
    if scoring.startswith("neg_"):
        return -math.inf, 0.0
    if scoring in ("r2", "explained_variance") or scoring.startswith("d2_"):
        return -math.inf, 1.0
    if scoring in ("positive_likelihood_ratio", "mutual_info_score"):
        return 0.0, math.inf
    return -1.0 if scoring in _SIGNED else 0.0, 1.0


@dataclass(frozen=True)
class Wording:
    """Writes a metric's values the way people expect them."""

    metric: str

    @property
    def title(self) -> str:
        return _TITLES.get(self.metric, self.metric)

    def value(self, score: float) -> str:
        if math.isnan(score):
            return "n/a"
        if self.metric in _PERCENTAGES:
            return f"{score:z.1%}"
        if self.metric.startswith(("neg_", "rmse", "mae")) and score and abs(score) < 0.1:
            return f"{score:.3g}"
        return f"{score:z,.3f}" if abs(score) < 100 else f"{score:,.1f}"

    def change(self, difference: float) -> str:
        """Signed, and in points for a percentage."""
        if self.metric in _PERCENTAGES and not math.isnan(difference):
            return f"{100 * difference:+z.1f}"
        text = self.value(difference)
        return f"+{text}" if text[0].isdigit() else text

    @property
    def change_unit(self) -> str:
        return " points" if self.metric in _PERCENTAGES else ""


_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard")
_OF_CLASSES = (*_OF_ONE_CLASS, "accuracy", "balanced_accuracy", "roc_auc", "average_precision")
_OF_PROBABILITIES = ("neg_log_loss", "neg_brier_score", "roc_auc_ov")


def check_suitable(scoring: Any, estimator: Any, target: Target, task: str) -> None:
    if not isinstance(scoring, str):
        return
    if scoring not in (names := get_scorer_names()):
        close = get_close_matches(scoring.lower(), names, cutoff=0.5) or ["accuracy", "f1_macro", "r2"]
        raise ValueError(
            f'scoring="{scoring}" is not one of sklearn.metrics.get_scorer_names(), '
            f"such as {', '.join(close)}."
        )
    if fault := _fault(scoring, estimator, target, task):
        raise ValueError(f'scoring="{scoring}" {fault}.')


def _fault(scoring: str, estimator: Any, target: Target, task: str) -> str | None:
    if task == "regression":
        if scoring.startswith(_OF_CLASSES):
            return "is for classes. For regression use r2 or neg_mean_absolute_error"
        return None
    if scoring.startswith(_OF_PROBABILITIES) and not hasattr(estimator, "predict_proba"):
        return "needs probabilities, which this model does not give. Try knn or logistic"
    if target.classes is None:
        return None
    labels = target.classes.tolist()
    if len(labels) > 2 and scoring in (*_OF_ONE_CLASS, "roc_auc"):
        other = "roc_auc_ovr" if scoring == "roc_auc" else f"{scoring}_macro"
        return f"is for two classes, but there are {len(labels)}. Use {other}"
    if scoring in _OF_ONE_CLASS and 1 not in labels:
        return (
            f"is about the class 1, but the classes are {labels[0]!r} and {labels[1]!r}. "
            f"Use {scoring}_macro, or code the class that you look for as 1 and the other as 0"
        )
    return None
