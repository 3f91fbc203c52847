"""Screening: test each column, alone and in pairs, against permuted targets, and pool the strongest."""

from dataclasses import dataclass

import numpy as np

from fewer._core.metrics import Metric
from fewer._core.splits import sample_rows
from fewer._core.table import Numbers, as_array
from fewer._core.target import as_columns, class_codes
from fewer.search._auto.neighbour_kernels import MAX_ROWS
from fewer.search._auto.neighbourhood import Sample
from fewer.search._auto.rankings import partial_evidence
from fewer.search._correlation import Standardised
from fewer.search._problem import Problem

_FALSE_DISCOVERY_RATE = 0.05
_PAIR_ROWS = 2000
_PAIR_CONTRASTS = 4
# Multiply-adds for the pairs, which sets how many columns are paired.
_PAIR_WORK = 4e9
# The strongest of many chance pairs varies between shuffles by less than this.
_PAIR_MARGIN = 1.3
_SCREENED_ROWS = 20_000
MAX_BITS = 300
# The multiplicity penalty starts once more bits than this are not significant.
_MAX_UNPENALISED = 60
# Bounds, in nats, on the bonus that a significant bit gets on a wide table.
_BONUS_RANGE = (1.0, 20.0)


def screen(numbers: Numbers, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each column's strength, where 1 is the maximum under permutation, and whether it is significant."""
    marginal, permuted = _marginal_strengths(numbers, targets, rng)
    strength = marginal / max(permuted.max(axis=0).mean(), 1e-300)
    significant = marginal >= _discovery_threshold(marginal, permuted)

    rows = np.sort(rng.permutation(len(targets))[:_PAIR_ROWS])
    # Of two classes, the second column repeats the first.
    binary = targets.shape[1] == 2 and np.ptp(targets.sum(axis=1)) == 0
    contrasts = targets[rows, : 1 if binary else _PAIR_CONTRASTS]
    paired = np.argsort(-marginal, kind="stable")[: int((_PAIR_WORK / contrasts.size) ** 0.5)]
    cells = numbers[:, paired][rows]
    scores = _standard_scores(as_array(cells))
    contrasts = _standard_scores(contrasts, limit=np.inf)
    chance = _pair_strengths(scores, rng.permutation(contrasts)).max() * _PAIR_MARGIN
    together = _pair_strengths(scores, contrasts) / max(chance, 1e-30)
    found = paired[together > 1]
    strength[found] = np.maximum(strength[found], together[together > 1])
    significant[found] = True
    return strength, significant


def _marginal_strengths(
    numbers: Numbers, targets: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Summed squared correlations with the target's columns, and the same for each of some shuffles."""
    n_shuffles = int(np.clip(40 // targets.shape[1], 3, 20))
    versions = [targets, *(rng.permutation(targets) for _ in range(n_shuffles))]
    squares = Standardised(numbers).correlations(Standardised(np.hstack(versions))) ** 2
    sums = squares.reshape(len(squares), len(versions), -1).sum(axis=2)
    return sums[:, 0], sums[:, 1:]


def _discovery_threshold(real: np.ndarray, permuted: np.ndarray) -> float:
    """The lowest threshold whose false discovery rate, estimated from the permutations, is acceptable."""
    thresholds = np.sort(real)[::-1]
    n_false = permuted.size - np.searchsorted(np.sort(permuted, axis=None), thresholds)
    acceptable = n_false / permuted.shape[1] <= _FALSE_DISCOVERY_RATE * np.arange(1, len(thresholds) + 1)
    return float(thresholds[acceptable].min(initial=np.inf))


def _standard_scores(cells: np.ndarray, limit: float = 2.5) -> np.ndarray:
    """Clipped, so that the product of two outliers cannot pass for an interaction."""
    spread = cells.std(axis=0)
    return (
        ((cells - cells.mean(axis=0)) / np.where(spread > 0, spread, 1))
        .clip(-limit, limit)
        .astype(np.float32)
    )


def _pair_strengths(scores: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """How well each column's product with its best partner, or with itself, follows the target."""
    best = np.empty(scores.shape[1])
    for start in range(0, len(best), 512):
        block = scores[:, start : start + 512]
        squares = np.sum([((block * contrast[:, None]).T @ scores) ** 2 for contrast in contrasts.T], axis=0)
        # A square varies twice as much as a product of two.
        squares[np.arange(block.shape[1]), np.arange(start, start + block.shape[1])] /= 2
        best[start : start + 512] = squares.max(axis=1)
    return best


@dataclass(frozen=True)
class Pool:
    """The strongest bits of a screen.

    Attributes
    ----------
    ranking : ndarray
        All bits, strongest first. The sample's bits are the first of these.
    n_significant : int
        How many bits are significant.
    multiplicity_penalty : ndarray
        For each bit of the sample, the extra evidence in nats that it needs because it was picked
        from many and is not significant. On a wide table it is negative for significant bits.
    wide : bool
        Whether bits outnumber rows.
    rows : ndarray
        The table's rows that are in the sample.
    holdout : Sample or None
        Rows that the ranking never sees, where a tall table can spare them.
    """

    ranking: np.ndarray
    n_significant: int
    multiplicity_penalty: np.ndarray
    wide: bool
    rows: np.ndarray
    sample: Sample
    holdout: Sample | None

    def extended(self, order: np.ndarray) -> np.ndarray:
        """A ranking of all bits, from one of the sample's."""
        return np.concatenate([self.ranking[order], self.ranking[self.sample.n_bits :]])


def build_pool(problem: Problem, numbers: Numbers, sources: np.ndarray) -> Pool:
    """Screen ``numbers``, whose columns come from the columns ``sources`` of the problem's table."""
    y, task, space, rng = problem.y, problem.task, problem.space, problem.run.rng
    counted = np.arange(len(y)) if problem.sample_weight is None else np.flatnonzero(problem.sample_weight)
    rows = counted[sample_rows(y[counted], task, _SCREENED_ROWS, rng)]
    strength, significant = screen(
        numbers if len(rows) == len(y) else numbers[rows], as_columns(y[rows], task), rng
    )
    significant = space.strongest(significant.astype(np.float64), sources) > 0
    ranking = np.lexsort((-space.strongest(strength, sources), ~significant))
    bits = ranking[:MAX_BITS]

    place_of_bit = np.full(len(ranking), len(bits) + 1)
    place_of_bit[bits] = np.arange(len(bits))
    places = np.where(space.kept[sources], len(bits), place_of_bit[space.bit_of[sources].clip(min=0)])
    columns = np.argsort(places, kind="stable")[: (places <= len(bits)).sum()]
    pooled, first_column = numbers[:, columns], np.searchsorted(places[columns], np.arange(len(bits) + 2))
    rows = counted[sample_rows(y[counted], task, MAX_ROWS, rng)]
    sample, holdout = _sample(problem, pooled, first_column, rows), None
    spare = np.setdiff1d(counted, rows)
    if len(spare) >= MAX_ROWS:
        holdout = _sample(problem, pooled, first_column, spare[sample_rows(y[spare], task, MAX_ROWS, rng)])
        # A rare class may be used up, and then the spare rows are not representative.
        if holdout.codes is not None and not _has_classes_of(holdout, sample):
            holdout = None
    multiplicity_penalty = 2 * np.log(max(1, (~significant).sum() / _MAX_UNPENALISED)) * ~significant[bits]
    if wide := len(ranking) > len(rows):
        # With so few rows a neighbour vote can miss a real column, so significant bits get a bonus.
        n_favoured = min(int(significant.sum()), len(bits), len(rows) // 3)
        multiplicity_penalty[:n_favoured] = -partial_evidence(sample, n_favoured).clip(*_BONUS_RANGE)
    return Pool(ranking, int(significant.sum()), multiplicity_penalty, wide, rows, sample, holdout)


def _sample(problem: Problem, pooled: Numbers, first_column: np.ndarray, rows: np.ndarray) -> Sample:
    cells, y = pooled[rows], problem.y[rows]
    codes = class_codes(y, problem.task)
    return Sample(
        as_array(cells),
        first_column,
        as_columns(y, problem.task),
        codes,
        _blocks(problem)[rows],
        _weights(problem.sample_weight, rows, codes, problem.metric),
    )


def _has_classes_of(one: Sample, other: Sample) -> bool:
    sizes, wanted = one.targets.sum(axis=0), other.targets.sum(axis=0)
    return len(sizes) == len(wanted) and bool((2 * sizes >= wanted).all())


def _blocks(problem: Problem) -> np.ndarray:
    """Label the rows that the caller's groups or folds hold out together, which may not be neighbours."""
    if problem.groups is not None:
        return np.unique(problem.groups, return_inverse=True)[1]
    blocks = np.arange(len(problem.y))
    if problem.own_folds:
        for _, test in problem.scorer.folds:
            blocks[test] = test[0]
    return blocks


def _weights(
    given: np.ndarray | None, rows: np.ndarray, codes: np.ndarray | None, metric: Metric
) -> np.ndarray:
    weights = np.ones(len(rows)) if given is None else given[rows]
    if codes is not None and metric.favours_rare_classes:
        # Balance the classes only halfway, or a handful of rare rows would dominate.
        return weights / np.sqrt(np.bincount(codes, weights))[codes]
    return weights
