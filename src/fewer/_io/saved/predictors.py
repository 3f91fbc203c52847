"""Predicting from a saved model's numbers alone, so that no library's version can change the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse, special

from fewer._io.saved.artmap import restore_artmap
from fewer._io.saved.document import Document, ensure, indices, numbers, read_classes
from fewer._models.base import to_unit
from fewer._models.elm import activate

#: From prepared rows to a row of scores for each.
Scorer = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Predictor:
    """Scores, and the ``link`` that says what they mean."""

    scores: Scorer
    link: str
    classes_: np.ndarray | None
    class_factors: np.ndarray | None

    def predict(self, rows: np.ndarray) -> np.ndarray:
        scores = (
            self.scores(rows) if self.class_factors is None else self.predict_proba(rows) * self.class_factors
        )
        if self.classes_ is None:
            scores = np.exp(scores) if self.link == "log value" else scores
            return scores[:, 0] if scores.shape[1] == 1 else scores
        if self.link == "pairs":
            first, second = np.array(list(combinations(range(len(self.classes_)), 2))).T
            winners = np.where(scores > 0, first, second)
            scores = np.stack(
                [np.sum(winners == label, axis=1) for label in range(len(self.classes_))], axis=1
            )
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        if self.link not in ("shares", "softmax"):
            raise ValueError("The saved model gives no probabilities.")
        return self.scores(rows) if self.link == "shares" else special.softmax(self.scores(rows), axis=1)


def restore_predictor(model: Document, n_inputs: int) -> Any:
    if model["type"] == "fuzzy_artmap":
        return restore_artmap(model, n_inputs)
    link = model["link"]
    ensure(
        link in ("value", "log value", "largest", "softmax", "shares", "pairs"),
        f"the link {link!r} is unknown",
    )
    classes = None if link.endswith("value") else read_classes(model)
    n_scores = (
        None
        if classes is None
        else len(classes) * (len(classes) - 1) // 2
        if link == "pairs"
        else len(classes)
    )
    scorers = {"linear": _linear, "elm": _elm, "neighbours": _neighbours, "trees": _trees}
    factors = numbers(model, "class_factors", n_scores) if "class_factors" in model else None
    return Predictor(scorers[model["type"]](model, n_inputs, n_scores), link, classes, factors)


def _linear(model: Document, n_inputs: int, n_scores: int | None) -> Scorer:
    weights = numbers(model, "weights", n_scores, n_inputs)
    offsets = numbers(model, "offsets", len(weights))
    return lambda rows: rows @ weights.T + offsets


def _elm(model: Document, n_inputs: int, n_scores: int | None) -> Scorer:
    low, high = numbers(model, "low", n_inputs), numbers(model, "high", n_inputs)
    layer = numbers(model, "layer", 1 + n_inputs, None)
    weights = numbers(model, "weights", n_scores, layer.shape[1])
    return lambda rows: activate(to_unit(rows, low, high), layer) @ weights.T


def _neighbours(model: Document, n_inputs: int, n_scores: int | None) -> Scorer:
    from sklearn.neighbors import NearestNeighbors

    known = numbers(model, "rows", None, n_inputs)
    if n_scores is None:
        targets = numbers(model, "targets", len(known), None)
    else:
        targets = np.eye(n_scores)[indices(model, "targets", len(known), n_scores)]
    ensure(type(model["k"]) is int and model["k"] > 0, "'k' is not a count")
    # Sparse rows are searched another way, which settles equal distances differently.
    store: Any = sparse.csr_matrix if model["sparse"] else np.asarray
    index = NearestNeighbors(n_neighbors=model["k"]).fit(store(known))
    return lambda rows: targets[index.kneighbors(store(rows), return_distance=False)].mean(axis=1)


def _trees(model: Document, n_inputs: int, n_scores: int | None) -> Scorer:
    offsets = numbers(model, "offsets", n_scores)
    trees = [_Tree(tree, n_inputs, len(offsets)) for tree in model["trees"]]
    ensure(trees, "it has no trees")
    precision = np.float32 if model["single_precision"] else np.float64
    divisor = len(trees) if model["average"] else 1

    def scores(rows: np.ndarray) -> np.ndarray:
        columns, total = np.ascontiguousarray(rows.T, dtype=precision), np.tile(offsets, (len(rows), 1))
        for tree in trees:
            total[:, tree.scores] += tree.leaves[tree.leaf_of(columns)]
        return total / divisor

    return scores


class _Tree:
    """Splits are numbered from 0, parents first. A child below 0 is the leaf ``-1 - child``."""

    def __init__(self, tree: Document, n_inputs: int, n_scores: int) -> None:
        self.leaves = numbers(tree, "leaves", None, None)
        self.inputs = indices(tree, "inputs", None, n_inputs)
        n_splits = len(self.inputs)
        self.thresholds = numbers(tree, "thresholds", n_splits)
        self.missing_left = indices(tree, "missing_left", n_splits, 2) > 0 if "missing_left" in tree else None
        left, right = (
            indices(tree, side, n_splits, n_splits, -len(self.leaves)) for side in ("left", "right")
        )
        self.children = np.column_stack([right, left])
        ensure(
            ((self.children < 0) | (self.children > np.arange(n_splits)[:, None])).all(), "a tree has a loop"
        )
        self.scores = slice(first := tree["first_score"], first + self.leaves.shape[1])
        ensure(type(first) is int and 0 <= first < self.scores.stop <= n_scores, "a tree has too many scores")

    def leaf_of(self, columns: np.ndarray) -> np.ndarray:
        n_rows = columns.shape[1]
        leaves = np.zeros(n_rows, dtype=np.intp)
        rows = np.arange(n_rows if len(self.inputs) else 0)
        nodes = np.zeros_like(rows)
        while len(rows):
            values = columns.take(self.inputs[nodes] * n_rows + rows)
            goes_left = values <= self.thresholds[nodes]
            if self.missing_left is not None:
                goes_left |= np.isnan(values) & self.missing_left[nodes]
            nodes = self.children.take(2 * nodes + goes_left)
            if (done := nodes < 0).any():
                leaves[rows[done]] = ~nodes[done]
                rows, nodes = rows[~done], nodes[~done]
        return leaves
