"""scikit-learn's scorers, written once over batches of predictions for engines and estimators alike.

A formula gives NaN where it is undefined, and scikit-learn's own scorer is then asked instead.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from fewer._core.target import FoldTargets

Response = Literal["predict", "predict_proba", "decision_function"]
Function = Callable[..., np.ndarray]


@dataclass(frozen=True)
class Formula:
    """A function of the targets and a batch of responses, and the estimator's method that gives those."""

    function: Function
    response: Response = "predict"

    def __call__(self, targets: FoldTargets, responses: np.ndarray) -> np.ndarray:
        """Scores of shape (m, n_folds), NaN in each fold where a response is not finite."""
        with np.errstate(all="ignore"):
            if np.isfinite(responses.sum()):
                return self.function(targets, responses)
            broken = ~np.isfinite(responses)
            scores = self.function(targets, np.where(broken, 0.0, responses))
        rows = broken.reshape(*broken.shape[:2], -1).any(axis=2)
        return np.where(np.logical_or.reduceat(rows, targets.starts, axis=1), np.nan, scores)


def accuracy(targets: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return targets.mean(predicted == targets.y)


def balanced_accuracy(targets: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return _share(targets.hits(predicted), targets.support).sum(axis=2) / (targets.support > 0).sum(axis=2)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.where(whole > 0, part / whole, 0.0)


# From the weight of a class's hits, of its true rows and of the rows given its label.
RATES: dict[str, Callable[..., np.ndarray]] = {
    "f1": lambda hits, actual, called: _share(2 * hits, actual + called),
    "precision": lambda hits, actual, called: _share(hits, called),
    "recall": lambda hits, actual, called: _share(hits, actual),
    "jaccard": lambda hits, actual, called: _share(hits, actual + called - hits),
}


def class_rate(targets: FoldTargets, predicted: np.ndarray, rate: str, average: str | int) -> np.ndarray:
    """``average`` is scikit-learn's, or the code of the one class that counts."""
    tallies = targets.hits(predicted), targets.support, targets.tally(predicted)
    if average == "micro":
        return RATES[rate](*(tally.sum(axis=2) for tally in tallies))
    rates = RATES[rate](*tallies)
    if isinstance(average, int):
        return rates[..., average]
    if average == "weighted":
        return (rates * targets.support).sum(axis=2) / targets.totals
    # A class counts once it is seen or predicted, even in rows of no weight.
    seen = targets.tally(predicted, weighted=False) + targets.tally(targets.y[None], weighted=False)
    return rates.sum(axis=2) / (seen > 0).sum(axis=2)


def matthews(targets: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    actual, called = targets.support, targets.tally(predicted)
    covariance = targets.hits(predicted).sum(axis=2) * targets.totals - (actual * called).sum(axis=2)
    first, second = (tally.sum(axis=2) ** 2 - (tally**2).sum(axis=2) for tally in (actual, called))
    return _share(covariance, np.sqrt(first * second))


def log_loss(targets: FoldTargets, probabilities: np.ndarray) -> np.ndarray:
    tiny = np.finfo(np.float64).eps
    return targets.mean(np.log(probabilities[:, np.arange(len(targets.y)), targets.y].clip(tiny, 1 - tiny)))


def brier(targets: FoldTargets, probabilities: np.ndarray) -> np.ndarray:
    if targets.n_classes == 2:
        return -targets.mean((probabilities[..., 1] - targets.y) ** 2)
    misses = probabilities - (targets.y[:, None] == np.arange(targets.n_classes))
    return -targets.mean((misses**2).sum(axis=2))


def _rankings(
    targets: FoldTargets, scores: np.ndarray, *groups: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    """For each fold, with rows by rising score: where runs of equal scores end, and each group's weights."""
    weights = [1.0 * group if targets.weights is None else targets.weights * group for group in groups]
    for start, size in zip(targets.starts, targets.sizes, strict=True):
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


def _auc(targets: FoldTargets, scores: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """The chance that a positive row outranks a negative one, a tie counting half."""
    areas = [
        (ups * _below(downs, edges) - downs * _below(ups, edges)).sum(axis=1)
        / (ups.sum(axis=1) * downs.sum(axis=1))
        for edges, ups, downs in _rankings(targets, scores, positive, negative)
    ]
    return (1 + np.stack(areas, axis=1)) / 2


def _of_second_class(scores: np.ndarray) -> np.ndarray:
    return scores[..., 1] if scores.ndim == 3 else scores


def binary_auc(targets: FoldTargets, scores: np.ndarray) -> np.ndarray:
    return _auc(targets, _of_second_class(scores), targets.y == 1, targets.y == 0)


def average_precision(targets: FoldTargets, scores: np.ndarray) -> np.ndarray:
    areas = []
    for edges, *weights in _rankings(targets, _of_second_class(scores), targets.y == 1, targets.y >= 0):
        hits, called = (weight.sum(axis=1, keepdims=True) - _below(weight, edges) for weight in weights)
        areas.append((weights[0] * _share(hits, called)).sum(axis=1) / hits[:, 0])
    return np.stack(areas, axis=1)


def class_auc(targets: FoldTargets, probabilities: np.ndarray, pairwise: bool, weighted: bool) -> np.ndarray:
    if targets.n_classes == 2:
        return binary_auc(targets, probabilities)
    members = [targets.y == code for code in range(targets.n_classes)]
    if pairwise:
        pairs = list(combinations(range(targets.n_classes), 2))
        comparisons = [(a, members[b]) for pair in pairs for a, b in (pair, pair[::-1])]
        shares = targets.support[..., np.repeat(pairs, 2, axis=0)].sum(axis=3)
    else:
        comparisons, shares = [(code, ~member) for code, member in enumerate(members)], targets.support
    areas = np.stack(
        [_auc(targets, probabilities[..., a], members[a], rest) for a, rest in comparisons], axis=2
    )
    return (areas * shares).sum(axis=2) / shares.sum(axis=2) if weighted else areas.mean(axis=2)


def squared_error(targets: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return -targets.mean((predicted - targets.y) ** 2)


def root_squared_error(targets: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return -np.sqrt(-squared_error(targets, predicted))


def absolute_error(targets: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    return -targets.mean(np.abs(predicted - targets.y))


def r2(targets: FoldTargets, predicted: np.ndarray) -> np.ndarray:
    errors = squared_error(targets, predicted)
    scores = np.where(targets.variance == 0, errors == 0, 1 + errors / targets.variance)
    return np.where(targets.sizes < 2, np.nan, scores)
