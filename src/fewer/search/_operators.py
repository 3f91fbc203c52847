"""Operators that several searches share: scoring a population, and drawing and varying masks."""

from typing import NamedTuple, Self

import numpy as np

from fewer._run import Limits, Masks, Run, Scores, tied
from fewer.search._operator_kernels import cross_and_flip, draw_keys


class Scored(NamedTuple):
    """Masks within the size limits, with their scores, sizes and fitness."""

    masks: Masks
    scores: Scores
    sizes: np.ndarray
    fitness: Scores

    @classmethod
    def by(cls, run: Run, masks: Masks, preference: np.ndarray | None = None) -> Self:
        """Repair the masks and score them."""
        masks = run.repair(masks, preference)
        scores, sizes = run.score(masks), run.limits.sizes(masks)
        return cls(masks, scores, sizes, tied(run.fitness(scores, sizes)))

    @classmethod
    def at(cls, run: Run, positions: np.ndarray, threshold: float) -> Self:
        """Score points of the unit cube. Each keeps the bits whose coordinates reach ``threshold``."""
        return cls.by(run, positions >= threshold, preference=positions)

    def take(self, rows: np.ndarray | list[int]) -> Self:
        return type(self)(self.masks[rows], self.scores[rows], self.sizes[rows], self.fitness[rows])

    def put(self, rows: np.ndarray | list[int], other: "Scored") -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine[rows] = theirs

    def order(self) -> np.ndarray:
        """From the fittest down, with ties to the smaller and then the earlier."""
        return np.lexsort((self.sizes, -self.fitness))

    def beats(self, other: "Scored") -> Masks:
        """Mark the masks that are fitter than their counterparts, or as fit and smaller."""
        return (self.fitness > other.fitness) | ((self.fitness == other.fitness) & (self.sizes < other.sizes))

    def nominate(self, run: Run, row: int) -> None:
        run.nominate(self.masks[row], self.scores[row])


def charge_for_size(run: Run, size_price: float) -> None:
    """Make keeping every column cost ``size_price`` of the score."""
    if size_price:
        price = size_price / run.limits.total
        run.fitness = lambda scores, sizes: run.bounded(scores) - price * sizes


def masks_of_sizes(sizes: np.ndarray, n_bits: int, rng: np.random.Generator) -> Masks:
    """One mask for each size, with that many bits set, chosen uniformly."""
    return rng.permuted(np.arange(n_bits) < np.asarray(sizes)[:, None], axis=1)


def bit_counts(sizes: np.ndarray, limits: Limits) -> np.ndarray:
    """How many bits make subsets of these sizes: exactly, or on average where bits are groups."""
    return np.rint((sizes - limits.fixed) / limits.weights.mean()).astype(np.intp).clip(min=not limits.fixed)


def flips(mask: Masks, bits: np.ndarray) -> Masks:
    """One copy of the mask for each of the bits, with that bit flipped."""
    copies = np.repeat(mask[None], len(bits), axis=0)
    copies[np.arange(len(bits)), bits] ^= True
    return copies


def random_masks(count: int, n_bits: int, share: float, rng: np.random.Generator) -> Masks:
    """Masks in which each bit is set with the probability ``share``."""
    return rng.random((count, n_bits), dtype=np.float32) < share


def weighted_picks(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each row of positive weights, ``count`` distinct positions drawn in proportion to them."""
    return np.argpartition(rng.exponential(size=weights.shape) / weights, count - 1, axis=1)[:, :count]


def roulette(weights: np.ndarray, shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Positions drawn in proportion to their weights, or evenly if all of those are 0."""
    wheel = np.cumsum(weights if weights.any() else np.ones(len(weights)))
    return np.searchsorted(wheel, rng.random(shape) * wheel[-1], side="right")


def breed(
    masks: Masks,
    first: np.ndarray,
    second: np.ndarray,
    rates: float | np.ndarray,
    rng: np.random.Generator,
    *,
    always_flip: bool = False,
) -> Masks:
    """Children of pairs of ``masks`` by uniform crossover, with each bit then flipped at the child's rate.

    A child has one parent where ``first`` equals ``second``. ``always_flip`` flips at least one bit.
    """
    count, n_bits = len(first), masks.shape[1]
    children, n_flips = np.empty((count, n_bits), dtype=np.uint8), np.empty(count, dtype=np.intp)
    pairs = np.ascontiguousarray(first, dtype=np.intp), np.ascontiguousarray(second, dtype=np.intp)
    rates = np.full(count, rates, dtype=np.float64)
    cross_and_flip(masks.view(np.uint8), *pairs, rates, draw_keys(count, rng), children, n_flips)
    if always_flip:
        unchanged = np.flatnonzero(n_flips == 0)
        children[unchanged, rng.integers(n_bits, size=len(unchanged))] ^= 1
    return children.view(np.bool_)
