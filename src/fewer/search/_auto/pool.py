"""A first look at every column, alone and in pairs, beside what shuffled targets give.

The bits and rows that are worth a close look.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewer._core.splits import as_columns, class_codes, sample_rows
from fewer._core.table import Table, as_array
from fewer.search._auto.neighbour_kernels import MAX_ROWS
from fewer.search._auto.neighbourhood import Sample
from fewer.search._auto.rankings import partial_evidence
from fewer.search._problem import Problem
from fewer.search._rankers.correlation import Standardised

_FALSE_DISCOVERIES = 0.05
_PAIR_ROWS = 2000
_PAIR_CONTRASTS = 4
# Multiply-adds for the pairs, which sets how many columns are paired.
_PAIR_WORK = 4e9
# The strongest of many chance pairs varies between shuffles by less than this.
_PAIR_MARGIN = 1.3


def screen(numbers: Table, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each column's strength, where 1 is the best of chance, and whether it beats chance."""
    alone, by_chance = _alone(numbers, targets, rng)
    strength = alone / max(by_chance.max(axis=0).mean(), 1e-300)
    proven = alone >= _discovery_threshold(alone, by_chance)

    rows = np.sort(rng.permutation(len(targets))[:_PAIR_ROWS])
    # Of two classes, the second column repeats the first.
    binary = targets.shape[1] == 2 and np.ptp(targets.sum(axis=1)) == 0
    contrasts = targets[rows, : 1 if binary else _PAIR_CONTRASTS]
    paired = np.argsort(-alone, kind="stable")[: int((_PAIR_WORK / contrasts.size) ** 0.5)]
    cells = numbers[:, paired][rows]
    scores = _standard_scores(as_array(cells))
    contrasts = _standard_scores(contrasts, limit=np.inf)
    chance = _in_pairs(scores, rng.permutation(contrasts)).max() * _PAIR_MARGIN
    together = _in_pairs(scores, contrasts) / max(chance, 1e-30)
    found = paired[together > 1]
    strength[found] = np.maximum(strength[found], together[together > 1])
    proven[found] = True
    return strength, proven


def _alone(numbers: Table, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Summed squared correlations with the target's columns, and the same for each of some shuffles."""
    n_shuffles = int(np.clip(40 // targets.shape[1], 3, 20))
    versions = [targets, *(rng.permutation(targets) for _ in range(n_shuffles))]
    squares = Standardised(numbers).correlations(Standardised(np.hstack(versions))) ** 2
    sums = squares.reshape(len(squares), len(versions), -1).sum(axis=2)
    return sums[:, 0], sums[:, 1:]


def _discovery_threshold(real: np.ndarray, by_chance: np.ndarray) -> float:
    """The lowest bar at which shuffles explain only a small share of the columns that pass."""
    bars = np.sort(real)[::-1]
    passed_by_chance = by_chance.size - np.searchsorted(np.sort(by_chance, axis=None), bars)
    fair = passed_by_chance / by_chance.shape[1] <= _FALSE_DISCOVERIES * np.arange(1, len(bars) + 1)
    return float(bars[fair].min(initial=np.inf))


def _standard_scores(cells: np.ndarray, limit: float = 2.5) -> np.ndarray:
    """Clipped, so that the product of two outliers cannot pass for an interaction."""
    spread = cells.std(axis=0)
    return (
        ((cells - cells.mean(axis=0)) / np.where(spread > 0, spread, 1))
        .clip(-limit, limit)
        .astype(np.float32)
    )


def _in_pairs(scores: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """How well each column's product with its best partner, or with itself, follows the target."""
    best = np.empty(scores.shape[1])
    for start in range(0, len(best), 512):
        block = scores[:, start : start + 512]
        squares = np.sum([((block * contrast[:, None]).T @ scores) ** 2 for contrast in contrasts.T], axis=0)
        # A square varies twice as much as a product of two.
        squares[np.arange(block.shape[1]), np.arange(start, start + block.shape[1])] /= 2
        best[start : start + 512] = squares.max(axis=1)
    return best


_SCREENED_ROWS = 20_000
MAX_BITS = 300
# With more unproven bits than this, each must bring more evidence to be believed.
_CREDULITY = 60
_CREDIT = (1.0, 20.0)  # nats
_EVEN_HANDED = ("balanced_accuracy", "f1", "recall", "precision", "jaccard", "roc_auc", "average_precision")


@dataclass(frozen=True)
class Pool:
    """The strongest bits of a screen.

    Attributes
    ----------
    ranking : ndarray
        All bits, strongest first. The sample's bits are the first of these.
    n_proven : int
        How many beat shuffled targets.
    doubt : ndarray
        For each bit of the sample, the extra evidence in nats that it needs because it was picked
        from many without beating the shuffles. It is negative for a bit that has earned credit.
    wide : bool
        Whether bits outnumber rows.
    rows : ndarray
        The table's rows that are in the sample.
    unseen : Sample or None
        Other rows, where a tall table can spare them, on which a ranking has no luck.
    """

    ranking: np.ndarray
    n_proven: int
    doubt: np.ndarray
    wide: bool
    rows: np.ndarray
    sample: Sample
    unseen: Sample | None

    def extended(self, order: np.ndarray) -> np.ndarray:
        """A ranking of all bits, from one of the sample's."""
        return np.concatenate([self.ranking[order], self.ranking[self.sample.n_bits :]])


def gather(problem: Problem, numbers: Table, sources: np.ndarray) -> Pool:
    """Screen ``numbers``, whose columns come from the columns ``sources`` of the problem's table."""
    y, task, space, rng = problem.y, problem.task, problem.space, problem.run.rng
    counted = np.arange(len(y)) if problem.sample_weight is None else np.flatnonzero(problem.sample_weight)
    rows = counted[sample_rows(y[counted], task, _SCREENED_ROWS, rng)]
    strength, proven = screen(
        numbers if len(rows) == len(y) else numbers[rows], as_columns(y[rows], task), rng
    )
    proven = space.strongest(proven.astype(np.float64), sources) > 0
    ranking = np.lexsort((-space.strongest(strength, sources), ~proven))
    bits = ranking[:MAX_BITS]

    place_of_bit = np.full(len(ranking), len(bits) + 1)
    place_of_bit[bits] = np.arange(len(bits))
    places = np.where(space.kept[sources], len(bits), place_of_bit[space.bit_of[sources].clip(min=0)])
    columns = np.argsort(places, kind="stable")[: (places <= len(bits)).sum()]
    pooled, first_column = numbers[:, columns], np.searchsorted(places[columns], np.arange(len(bits) + 2))
    rows = counted[sample_rows(y[counted], task, MAX_ROWS, rng)]
    sample, unseen = _sample(problem, pooled, first_column, rows), None
    spare = np.setdiff1d(counted, rows)
    if len(spare) >= MAX_ROWS:
        unseen = _sample(problem, pooled, first_column, spare[sample_rows(y[spare], task, MAX_ROWS, rng)])
        # A rare class may be used up, and then the spare rows cannot judge.
        if unseen.codes is not None and not _has_classes_of(unseen, sample):
            unseen = None
    doubt = 2 * np.log(max(1, (~proven).sum() / _CREDULITY)) * ~proven[bits]
    if wide := len(ranking) > len(rows):
        # So few rows let neighbours overlook a real column, so the screen's verdict counts too.
        n_credited = min(int(proven.sum()), len(bits), len(rows) // 3)
        doubt[:n_credited] = -partial_evidence(sample, n_credited).clip(*_CREDIT)
    return Pool(ranking, int(proven.sum()), doubt, wide, rows, sample, unseen)


def _sample(problem: Problem, pooled: Table, first_column: np.ndarray, rows: np.ndarray) -> Sample:
    cells, y = pooled[rows], problem.y[rows]
    codes = class_codes(y, problem.task)
    return Sample(
        as_array(cells),
        first_column,
        as_columns(y, problem.task),
        codes,
        _blocks(problem)[rows],
        _weights(problem.sample_weight, rows, codes, problem.scoring),
    )


def _has_classes_of(one: Sample, other: Sample) -> bool:
    sizes, wanted = one.targets.sum(axis=0), other.targets.sum(axis=0)
    return len(sizes) == len(wanted) and bool((2 * sizes >= wanted).all())


def _blocks(problem: Problem) -> np.ndarray:
    """Rows that the caller's groups or folds hold out together cannot vouch for each other."""
    if problem.groups is not None:
        return np.unique(problem.groups, return_inverse=True)[1]
    blocks = np.arange(len(problem.y))
    if problem.own_folds:
        for _, test in problem.scorer.folds:
            blocks[test] = test[0]
    return blocks


def _weights(
    given: np.ndarray | None, rows: np.ndarray, codes: np.ndarray | None, scoring: Any
) -> np.ndarray:
    weights = np.ones(len(rows)) if given is None else given[rows]
    named = isinstance(scoring, str) and not scoring.endswith(("_micro", "_weighted"))
    if codes is not None and named and scoring.startswith(_EVEN_HANDED):
        # Halfway to equal classes: all the way, a handful of rare rows would decide alone.
        return weights / np.sqrt(np.bincount(codes, weights))[codes]
    return weights
