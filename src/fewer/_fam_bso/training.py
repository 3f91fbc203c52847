"""FAM-BSO's training set, and the two searches for masks on it.

``open_each_prototype`` is the procedure of Pourpanah et al. (2019). ``choose_columns`` is the first
stage of the default procedure: one column mask for all prototypes, scored by cross-validation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from fewer._core.splits import list_folds
from fewer._fam_bso.open_prototypes import OpenPrototypeScorer
from fewer._models.prototypes import Prototypes
from fewer._run import Limits, Masks, Scores
from fewer._run.run import Objective

# These bound the cost of scoring a column mask, however large the table.
_MAX_ROWS, _MAX_COLUMNS = 1500, 200
_VALIDATION_ROWS, _MAX_REPEATS = 2400, 3
# The relative margin at which a row counts as about 85% right.
_SOFTNESS = 0.07
# A table with more columns than this is screened.
_SCREEN_ABOVE = 60
# Screening keeps at least this many columns.
_MIN_SCREENED = 20
# Screening has seen the labels, which inflates the score of each narrower pool by about this much.
_SCREENING_BIAS = 0.02


@dataclass(frozen=True, eq=False)
class Training:
    """Prepared rows in the unit cube, and how Fuzzy ARTMAP is to learn from them.

    A text column becomes several features. ``sources`` numbers the column behind each feature, from 0.
    """

    rows: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None
    sources: np.ndarray
    vigilance: float
    choice: float
    learning_rate: float

    @property
    def n_columns(self) -> int:
        return int(self.sources[-1]) + 1

    def of_rows(self, rows: np.ndarray) -> Training:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, rows=self.rows[rows], labels=self.labels[rows], groups=groups)

    def of_columns(self, mask: np.ndarray) -> Training:
        if mask.all():
            return self
        features = mask[self.sources]
        return replace(self, rows=self.rows[:, features], sources=np.cumsum(mask)[self.sources[features]] - 1)

    def widened(self, narrow: OpenModel, columns: np.ndarray) -> OpenModel:
        """A model that was learned on ``of_columns(columns)``, with every other column left open."""
        weights = np.zeros((len(narrow.mask), 2 * len(self.sources)))
        weights[:, np.tile(columns[self.sources], 2)] = narrow.prototypes.weights
        mask = np.zeros((len(weights), len(columns)), dtype=np.bool_)
        mask[:, columns] = narrow.mask
        return OpenModel(Prototypes(weights, narrow.prototypes.labels), mask)

    def sample(self, max_rows: int, rng: np.random.Generator) -> Training:
        """Up to ``max_rows`` rows in random order, with every class in proportion."""
        return self.of_rows(rng.permutation(stratified_order(self.labels, rng)[:max_rows]))

    def learn(self) -> Prototypes:
        empty = Prototypes.none(self.rows.shape[1])
        return empty.learn(self.rows, self.labels, self.vigilance, self.choice, self.learning_rate)


class OpenModel(NamedTuple):
    """Prototypes, and for each the columns that it keeps."""

    prototypes: Prototypes
    mask: np.ndarray


class Optimiser(Protocol):
    """Runs the search on an objective, and gives the best mask."""

    def __call__(self, objective: Callable[[Masks], Scores], limits: Limits) -> Masks: ...


def stratified_order(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A shuffle that starts with one row of each class, and then keeps the classes in proportion."""
    order = np.lexsort((rng.random(len(labels)), labels))
    sizes, classes = np.bincount(labels), labels[order]
    ranks = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[classes]
    return order[np.argsort(np.where(ranks, ranks + 0.5, 0) / sizes[classes], kind="stable")]


def hold_out(
    labels: np.ndarray, groups: np.ndarray | None, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The learning rows, in their given order, and the validation rows."""
    if groups is not None:
        splitter = GroupShuffleSplit(1, test_size=share, random_state=int(rng.integers(2**32)))
        return next(splitter.split(labels, labels, groups))
    n_learning = max(labels.max() + 1, len(labels) - max(1, round(share * len(labels))))
    if n_learning == len(labels):
        raise ValueError("Every class has only one row, so none is left to validate on.")
    learning, validation = np.split(stratified_order(labels, rng), [n_learning])
    return np.sort(learning), np.sort(validation)


def open_each_prototype(
    learning: Training, rows: np.ndarray, labels: np.ndarray, reject_below: float, optimise: Optimiser
) -> OpenModel:
    """Search one bit for each column of each prototype, scored on the validation ``rows``."""
    prototypes = learning.learn()
    scorer = OpenPrototypeScorer(prototypes, rows, labels, learning.choice, reject_below)
    shape = len(prototypes.labels), learning.n_columns

    def accuracy(masks: Masks) -> Scores:
        if len(learning.sources) > learning.n_columns:
            masks = masks.reshape(-1, *shape).take(learning.sources, axis=2)
        return scorer.accuracy(masks)

    return OpenModel(prototypes, optimise(accuracy, Limits.free(shape[0] * shape[1])).reshape(shape))


def choose_columns(
    training: Training, max_features: int | None, optimise: Optimiser, rng: np.random.Generator
) -> np.ndarray:
    """Mark the columns under which the open prototypes of fold models best tell their held-out rows apart."""
    candidates = np.bincount(training.sources, np.ptp(training.rows, axis=0)) > 0
    if not candidates.any():
        raise ValueError("Every column of X is constant, so there is nothing to learn from.")
    sample = training.sample(_MAX_ROWS, rng)
    if candidates.sum() > _SCREEN_ABOVE:
        candidates = _screen(sample, candidates, rng)
    sample = sample.of_columns(candidates)
    n_bits = sample.n_columns
    limits = Limits(np.ones(n_bits, dtype=np.intp), 1, min(n_bits, max_features or n_bits))
    chosen = candidates.copy()
    chosen[candidates] = optimise(_soft_accuracy(sample, rng), limits)
    return chosen


def _soft_accuracy(training: Training, rng: np.random.Generator) -> Objective:
    """Credit each held-out row by its margin. Plain accuracy has plateaus, and is noisier to search on."""
    repeats = np.clip(_VALIDATION_ROWS // len(training.labels), 1, _MAX_REPEATS)
    scorers = [scorer for _ in range(repeats) for scorer in _fold_scorers(training, rng)]

    def score(masks: Masks) -> Scores:
        features = masks.take(training.sources, axis=1)
        own, rival, _ = np.concatenate([scorer.score(features) for scorer in scorers], axis=2)
        margin = (rival - own) / (rival + own)
        return 0.5 + 0.5 * (margin / np.sqrt(margin * margin + _SOFTNESS**2)).mean(axis=1, dtype=np.float64)

    return score


def _fold_scorers(training: Training, rng: np.random.Generator) -> list[OpenPrototypeScorer]:
    data = training.of_rows(rng.permutation(len(training.labels)))
    seed = int(rng.integers(2**32))
    return [
        OpenPrototypeScorer(data.of_rows(train).learn(), data.rows[test], data.labels[test], data.choice)
        for train, test in list_folds(None, data.rows, data.labels, data.groups, "classification", seed=seed)
    ]


def _screen(training: Training, candidates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best of ever narrower pools of columns. Many noise columns spoil both the boxes and the search."""
    best, best_score, bias = candidates, -np.inf, 0.0
    for pool in _narrowing(training, candidates, rng):
        if pool.sum() <= _MAX_COLUMNS:
            [score] = _soft_accuracy(training.of_columns(pool), rng)(pool[None, pool])
            if score - bias > best_score:
                best, best_score = pool, score - bias
            bias += _SCREENING_BIAS
    return best


def _narrowing(training: Training, pool: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Keep dropping the columns that randomised trees use least. Trees notice interactions too."""
    from sklearn.ensemble import ExtraTreesClassifier

    yield pool
    while (count := pool.sum()) > _MIN_SCREENED:
        part = training.of_columns(pool)
        forest = ExtraTreesClassifier(
            60, max_features=min(count // 4, 100), min_samples_leaf=3, random_state=int(rng.integers(2**32))
        )
        importance = np.bincount(part.sources, forest.fit(part.rows, part.labels).feature_importances_)
        n_kept = max(_MIN_SCREENED, count // (3 if count <= 3 * _MAX_COLUMNS else 6))
        pool = pool.copy()
        pool[np.flatnonzero(pool)[np.argsort(-importance, kind="stable")[n_kept:]]] = False
        yield pool
