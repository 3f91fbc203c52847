"""Screening: test each column, alone and in pairs, against permuted targets."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import linalg
from scipy.special import chdtrc

from fewer._core.table import Numbers, as_array, take_columns
from fewer._core.target import as_outputs
from fewer._scoring.stand_ins.linear import LinearFold
from fewer.search._correlation import Standardised
from fewer.search._space import Space

_FALSE_DISCOVERY_RATE = 0.05
_PAIR_ROWS = 2000
_PAIR_CONTRASTS = 4
# Multiply-adds for the pairs, which sets how many columns are paired.
_PAIR_WORK = 1e9
# The strongest of many chance pairs varies between shuffles by less than this.
_PAIR_MARGIN = 1.3
MAX_BITS = 300
_MAX_INTERACTING = 4
# A multiple of a column still passes this once it is rounded.
_COPY_CORRELATION = 0.9999


@dataclass(frozen=True)
class Pool:
    """What a screen makes of the bits."""

    #: All bits: the significant ones first, and the strongest first among those.
    ranking: np.ndarray
    n_significant: int
    #: The bits that tell most in a pair, which no ranking of single columns would notice.
    interacting: np.ndarray
    #: How many bits repeat no other. The rest come last.
    n_distinct: int

    @property
    def bits(self) -> np.ndarray:
        """Those that go on to be ranked."""
        return self.ranking[: min(MAX_BITS, self.n_distinct)]

    def completed(self, order: np.ndarray) -> np.ndarray:
        """A ranking of all bits that starts with ``order``."""
        return np.concatenate([order, self.ranking[~np.isin(self.ranking, order)]]).astype(np.intp)


def make_pool(
    numbers: Numbers,
    sources: np.ndarray,
    targets: np.ndarray,
    adjusted_for: list[np.ndarray],
    space: Space,
    rng: np.random.Generator,
) -> Pool:
    """Screen ``numbers``, whose columns come from the table's columns ``sources``."""
    owners = space.bit_of[sources]
    free = numbers if (owners >= 0).all() else take_columns(numbers, owners >= 0)
    if adjusted_for:
        free, targets = _adjusted(free, targets, np.hstack(adjusted_for))
    strength, significant, in_pairs = (
        space.strongest(1.0 * each, sources[owners >= 0]) for each in screen(free, targets, rng)
    )
    interacting = np.argsort(-in_pairs, kind="stable")[: min(_MAX_INTERACTING, np.count_nonzero(in_pairs))]
    ranking = np.lexsort((-strength, -significant))
    is_copy = np.isin(ranking, _copies(numbers, owners, space.kept[sources], ranking[:MAX_BITS]))
    n_significant, ranking = (
        int(significant[ranking[~is_copy]].sum()),
        ranking[np.argsort(is_copy, kind="stable")],
    )
    return Pool(ranking, n_significant, interacting, max(1, int((~is_copy).sum())))


def _adjusted(free: Numbers, targets: np.ndarray, kept: np.ndarray) -> tuple[Numbers, np.ndarray]:
    """Less what the ``kept`` inputs explain, so that a column counts only for what it adds to those."""
    basis = linalg.orth(np.column_stack([np.ones(len(kept)), kept]), rcond=1e-8)
    if isinstance(free, np.ndarray):
        free = free - basis @ (basis.T @ free)
    return free, targets - basis @ (basis.T @ targets)


def _copies(numbers: Numbers, owners: np.ndarray, kept: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Those ``bits`` of one input that repeat an earlier bit, or a column that every subset holds."""
    inputs = np.flatnonzero(np.isin(owners, bits))
    inputs = inputs[np.bincount(owners[inputs])[owners[inputs]] == 1]
    inputs = np.concatenate([np.flatnonzero(kept)[:MAX_BITS], inputs])
    columns = Standardised(as_array(numbers[:, inputs]))
    repeats = np.tril(np.abs(columns.correlations(columns)) > _COPY_CORRELATION, -1).any(axis=1)
    return owners[inputs[repeats]]


def screen(numbers: Numbers, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each column's strength, whether it is significant, and its strength in a pair.

    A strength of 1 is about the most that a permuted target gives.
    """
    marginal, permuted = _marginal_strengths(numbers, targets, rng)
    strength = marginal / max(permuted.max(axis=0).mean(), 1e-300)
    significant = marginal >= _discovery_threshold(marginal, permuted)

    rows = np.sort(rng.permutation(len(targets))[:_PAIR_ROWS])
    # Of two classes, the second column repeats the first.
    binary = targets.shape[1] == 2 and np.ptp(targets.sum(axis=1)) < 1e-9
    contrasts = targets[rows, : 1 if binary else _PAIR_CONTRASTS]
    # Among more columns than the second bound, the best chance pair is as strong as a real one can be.
    n_paired = min((_PAIR_WORK / contrasts.size) ** 0.5, max(MAX_BITS, np.exp(min(len(rows), 200) / 9)))
    paired = np.argsort(-marginal, kind="stable")[: int(n_paired)]
    cells = numbers[:, paired][rows]
    scores = _standard_scores(as_array(cells))
    contrasts = _standard_scores(contrasts, limit=np.inf)
    chance = _pair_strengths(scores, rng.permutation(contrasts)).max() * _PAIR_MARGIN
    together = _pair_strengths(scores, contrasts) / max(chance, 1e-30)
    in_pairs = np.zeros(len(strength))
    in_pairs[paired] = np.where(together > 1, together, 0)
    return np.maximum(strength, in_pairs), significant | (in_pairs > 0), in_pairs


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
    best = np.zeros(scores.shape[1])
    for start in range(0, len(best), 256):
        # Each pair once: a block of columns with itself and all later ones.
        block, later = scores[:, start : start + 256], scores[:, start:]
        squares = reduce(
            np.add, (np.square((block * contrast[:, None]).T @ later) for contrast in contrasts.T)
        )
        # A square varies twice as much as a product of two.
        squares[np.diag_indices(len(squares))] /= 2
        for part, axis in ((best[start:], 0), (best[start : start + 256], 1)):
            np.maximum(part, squares.max(axis=axis), out=part)
    return best


def count_significant(fold: LinearFold, steps: list[np.ndarray], kept: np.ndarray, n_tried: int) -> int:
    """How many ``steps``, which are sets of columns, to take: the first, and on to the last real one.

    A real one is significant beside the ``kept`` columns although it was picked from ``n_tried``, and adds
    to those before it.
    """
    outputs = as_outputs(fold.model.target.y[fold.train], fold.model.target.task)
    outputs, earlier, count = outputs - outputs.mean(axis=0), np.empty((len(outputs), 0)), 1

    def p_value(cells: np.ndarray, given: np.ndarray) -> float:
        basis = linalg.orth(given)
        first, second = (
            linalg.orth(part - basis @ (basis.T @ part), rcond=1e-8) for part in (cells, outputs)
        )
        statistic = (len(outputs) - basis.shape[1] - 1) * ((first.T @ second) ** 2).sum()
        return float(chdtrc(max(1, first.shape[1] * second.shape[1]), statistic))

    held = np.column_stack([np.zeros(len(outputs)), fold.centred(fold.inputs_of(kept))[0]])
    for place, columns in enumerate(steps, 1):
        cells = fold.centred(fold.inputs_of(columns))[0]
        if place > 1 and max(p_value(cells, held) * n_tried, p_value(cells, earlier)) < _FALSE_DISCOVERY_RATE:
            count = place
        earlier = np.hstack([earlier, cells])
    return count
