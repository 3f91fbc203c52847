"""scikit-learn's scorers, written once over batches of predictions for engines and estimators alike.

A formula gives NaN where it is undefined, and scikit-learn's own scorer then has the last word.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from fewer._core.target import FoldTargets

Response = Literal["predict", "predict_proba", "decision_function"]
Formula = Callable[[FoldTargets, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Metric:
    """A formula, and the estimator's method that feeds it."""

    formula: Formula
    response: Response = "predict"

    def __call__(self, truth: FoldTargets, responses: np.ndarray) -> np.ndarray:
        """Scores of shape (m, n_folds), NaN in each fold where a response is not finite."""
        with np.errstate(all="ignore"):
            if np.isfinite(responses.sum()):
                return self.formula(truth, responses)
            broken = ~np.isfinite(responses)
            scores = self.formula(truth, np.where(broken, 0.0, responses))
        rows = broken.reshape(*broken.shape[:2], -1).any(axis=2)
        return np.where(np.logical_or.reduceat(rows, truth.starts, axis=1), np.nan, scores)


def find_metric(scoring: Any, estimator: Any, classes: np.ndarray | None) -> Metric | None:
    """The metric that equals ``scoring`` for a single target, or None. Regression has no ``classes``."""
    name = _own_score(estimator) if scoring is None else scoring
    if not isinstance(name, str):
        return None
    if classes is None:
        return _REGRESSION.get(name)
    if name in _RATES:
        labels = classes.tolist()
        if len(labels) != 2 or 1 not in labels:
            return None
        return Metric(partial(_class_rate, rate=name, average=labels.index(1)))
    if name in ("roc_auc", "average_precision"):
        if len(classes) != 2 or (name == "average_precision" and classes.tolist()[1] != 1):
            return None
        formula = _binary_auc if name == "roc_auc" else _average_precision
        if hasattr(estimator, "decision_function"):
            return Metric(formula, "decision_function")
        return Metric(formula, "predict_proba") if hasattr(estimator, "predict_proba") else None
    metric = _CLASSIFICATION.get(name)
    return metric if metric and hasattr(estimator, metric.response) else None


def is_bounded(scoring: Any, estimator: Any) -> bool:
    """Whether the scores are known to span about one. R² and its kin are relative to a dummy already."""
    name = _own_score(estimator) if scoring is None else scoring
    if not isinstance(name, str) or name in ("positive_likelihood_ratio", "mutual_info_score"):
        return False
    return name == "neg_brier_score" or not name.startswith("neg_")


def _own_score(estimator: Any) -> str | None:
    while type(estimator) is Pipeline:
        estimator = estimator.steps[-1][1]
    method = getattr(type(estimator), "score", None)
    if method in (ClassifierMixin.score, KNeighborsClassifier.score):
        return "accuracy"
    return "r2" if method is RegressorMixin.score else None


def _accuracy(truth: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return truth.mean(predicted == truth.y)


def _balanced_accuracy(truth: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return _share(truth.hits(predicted), truth.support).sum(axis=2) / (truth.support > 0).sum(axis=2)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.where(whole > 0, part / whole, 0.0)


# From the weight of a class's hits, of its true rows and of the rows given its label.
_RATES: dict[str, Callable[..., np.ndarray]] = {
    "f1": lambda hits, actual, called: _share(2 * hits, actual + called),
    "precision": lambda hits, actual, called: _share(hits, called),
    "recall": lambda hits, actual, called: _share(hits, actual),
    "jaccard": lambda hits, actual, called: _share(hits, actual + called - hits),
}


def _class_rate(truth: FoldTargets, predicted: np.ndarray, rate: str, average: str | int) -> np.ndarray:
    """``average`` is scikit-learn's, or the code of the one class that counts."""
    tallies = truth.hits(predicted), truth.support, truth.tally(predicted)
    if average == "micro":
        return _RATES[rate](*(tally.sum(axis=2) for tally in tallies))
    rates = _RATES[rate](*tallies)
    if isinstance(average, int):
        return rates[..., average]
    if average == "weighted":
        return (rates * truth.support).sum(axis=2) / truth.totals
    # A class counts once it is seen or predicted, even in rows of no weight.
    seen = truth.tally(predicted, weighted=False) + truth.tally(truth.y[None], weighted=False)
    return rates.sum(axis=2) / (seen > 0).sum(axis=2)


def _matthews(truth: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    actual, called = truth.support, truth.tally(predicted)
    covariance = truth.hits(predicted).sum(axis=2) * truth.totals - (actual * called).sum(axis=2)
    first, second = (tally.sum(axis=2) ** 2 - (tally**2).sum(axis=2) for tally in (actual, called))
    return _share(covariance, np.sqrt(first * second))


def _log_loss(truth: FoldTargets, probabilities: np.ndarray) -> np.ndarray:
    tiny = np.finfo(np.float64).eps
    return truth.mean(np.log(probabilities[:, np.arange(len(truth.y)), truth.y].clip(tiny, 1 - tiny)))


def _brier(truth: FoldTargets, probabilities: np.ndarray) -> np.ndarray:
    if truth.n_classes == 2:
        return -truth.mean((probabilities[..., 1] - truth.y) ** 2)
    misses = probabilities - (truth.y[:, None] == np.arange(truth.n_classes))
    return -truth.mean((misses**2).sum(axis=2))


def _rankings(
    truth: FoldTargets, scores: np.ndarray, *groups: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    """For each fold, with rows by rising score: where runs of equal scores end, and each group's weights."""
    weights = [1.0 * group if truth.weights is None else truth.weights * group for group in groups]
    for start, size in zip(truth.starts, truth.sizes, strict=True):
        part = scores[:, start : start + size]
        ranked, order = np.sort(part, axis=1), start + np.argsort(part, axis=1)
        edges = np.ones((len(scores), size + 1), dtype=bool)
        edges[:, 1:-1] = ranked[:, 1:] != ranked[:, :-1]
        yield edges, *(weight[order] for weight in weights)


def _below(weights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The weight before each row's run of equal scores."""
    sums = np.zeros(weights.shape)
    np.cumsum(weights[:, :-1], axis=1, out=sums[:, 1:])
    return np.maximum.accumulate(sums * edges[:, :-1], axis=1)


def _auc(truth: FoldTargets, scores: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """The chance that a positive row outranks a negative one, a tie counting half."""
    areas = [
        (ups * _below(downs, edges) - downs * _below(ups, edges)).sum(axis=1)
        / (ups.sum(axis=1) * downs.sum(axis=1))
        for edges, ups, downs in _rankings(truth, scores, positive, negative)
    ]
    return (1 + np.stack(areas, axis=1)) / 2


def _of_second_class(scores: np.ndarray) -> np.ndarray:
    return scores[..., 1] if scores.ndim == 3 else scores


def _binary_auc(truth: FoldTargets, scores: np.ndarray) -> np.ndarray:
    return _auc(truth, _of_second_class(scores), truth.y == 1, truth.y == 0)


def _average_precision(truth: FoldTargets, scores: np.ndarray) -> np.ndarray:
    areas = []
    for edges, *weights in _rankings(truth, _of_second_class(scores), truth.y == 1, truth.y >= 0):
        hits, called = (weight.sum(axis=1, keepdims=True) - _below(weight, edges) for weight in weights)
        areas.append((weights[0] * _share(hits, called)).sum(axis=1) / hits[:, 0])
    return np.stack(areas, axis=1)


def _class_auc(truth: FoldTargets, probabilities: np.ndarray, pairwise: bool, weighted: bool) -> np.ndarray:
    if truth.n_classes == 2:
        return _binary_auc(truth, probabilities)
    members = [truth.y == code for code in range(truth.n_classes)]
    if pairwise:
        pairs = list(combinations(range(truth.n_classes), 2))
        contests = [(a, members[b]) for pair in pairs for a, b in (pair, pair[::-1])]
        shares = truth.support[..., np.repeat(pairs, 2, axis=0)].sum(axis=3)
    else:
        contests, shares = [(code, ~member) for code, member in enumerate(members)], truth.support
    areas = np.stack([_auc(truth, probabilities[..., a], members[a], rest) for a, rest in contests], axis=2)
    return (areas * shares).sum(axis=2) / shares.sum(axis=2) if weighted else areas.mean(axis=2)


def _squared_error(truth: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return -truth.mean((predicted - truth.y) ** 2)


def _root_squared_error(truth: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return -np.sqrt(-_squared_error(truth, predicted))


def _absolute_error(truth: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return -truth.mean(np.abs(predicted - truth.y))


def _r2(truth: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    errors = _squared_error(truth, predicted)
    scores = np.where(truth.variance == 0, errors == 0, 1 + errors / truth.variance)
    return np.where(truth.sizes < 2, np.nan, scores)


_CLASSIFICATION = {
    "accuracy": Metric(_accuracy),
    "balanced_accuracy": Metric(_balanced_accuracy),
    "matthews_corrcoef": Metric(_matthews),
    "neg_log_loss": Metric(_log_loss, "predict_proba"),
    "neg_brier_score": Metric(_brier, "predict_proba"),
    **{
        f"{rate}_{average}": Metric(partial(_class_rate, rate=rate, average=average))
        for rate in _RATES
        for average in ("macro", "micro", "weighted")
    },
    **{
        f"roc_auc_{scheme}{suffix}": Metric(
            partial(_class_auc, pairwise=scheme == "ovo", weighted=bool(suffix)), "predict_proba"
        )
        for scheme in ("ovr", "ovo")
        for suffix in ("", "_weighted")
    },
}

_REGRESSION = {
    "r2": Metric(_r2),
    "neg_mean_squared_error": Metric(_squared_error),
    "neg_root_mean_squared_error": Metric(_root_squared_error),
    "neg_mean_absolute_error": Metric(_absolute_error),
}
