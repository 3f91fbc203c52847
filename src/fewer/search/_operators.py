"""Operators that the searches share: scoring a population, and drawing and varying masks.

Over prototype masks a run takes up to 10**10 random draws. So the kernels derive each draw by hashing
a key and a counter, which compiles to vector instructions. Their positions and velocities are float32
arrays of shape (n_individuals, n_bits), and ``first`` and ``second`` index each child's parents.
"""

from typing import NamedTuple, Self

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._run import Limits, Masks, Run, Scores, tied

_F = np.float32
_U32 = np.uint32
_U64 = np.uint64
_ROOT_HALF_BITS = int(_F(0.5**0.5).view(np.int32))


class Population(NamedTuple):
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

    def put(self, rows: np.ndarray | list[int], other: Population) -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine[rows] = theirs

    def order(self) -> np.ndarray:
        """From the fittest down, with ties to the smaller and then the earlier."""
        return np.lexsort((self.sizes, -self.fitness))

    def beats(self, other: Population) -> Masks:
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


def draw_keys(count: int, rng: np.random.Generator) -> np.ndarray:
    """One key for each individual, from which a kernel derives all of its draws."""
    return rng.integers(2**32, size=count, dtype=_U32)


@inline
def _hashed(key: np.uint32, counter: int) -> np.uint32:
    """MurmurHash3's finaliser, on a Weyl sequence."""
    bits = _U32(key + _U32(_U32(counter) * _U32(0x9E3779B9)))
    bits = _U32(_U32(bits ^ (bits >> _U32(16))) * _U32(0x85EBCA6B))
    bits = _U32(_U32(bits ^ (bits >> _U32(13))) * _U32(0xC2B2AE35))
    return _U32(bits ^ (bits >> _U32(16)))


@inline
def _clipped(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    value = value if value > low else low
    return value if value < high else high


@kernel
def fly(
    positions: np.ndarray,
    velocities: np.ndarray,
    own_bests: np.ndarray,
    swarm_best: np.ndarray,
    settings: np.ndarray,
    keys: np.ndarray,
    masks: np.ndarray,
) -> None:
    """Pull each velocity towards the two bests, move within the unit cube, and mark what passes a threshold.

    ``settings`` holds the inertia, the two pulls, the top speed and the threshold.
    """
    inertia, top_speed, threshold = settings[0], settings[3], settings[4]
    own_pull, swarm_pull = settings[1] * _F(2.0**-16), settings[2] * _F(2.0**-16)
    for i in range(len(positions)):
        position, velocity, own_best, mask, key = positions[i], velocities[i], own_bests[i], masks[i], keys[i]
        for k in range(len(position)):
            bits, here = _hashed(key, k), position[k]
            speed = inertia * velocity[k]
            speed += own_pull * _F(np.int32(bits & _U32(0xFFFF))) * (own_best[k] - here)
            speed += swarm_pull * _F(np.int32(bits >> _U32(16))) * (swarm_best[k] - here)
            # A particle at rest would otherwise slow down into subnormal numbers, which are very slow.
            speed = _clipped(speed, -top_speed, top_speed) if abs(speed) > _F(1e-20) else _F(0)
            here = _clipped(here + speed, _F(0), _F(1))
            velocity[k], position[k], mask[k] = speed, here, here > threshold


@kernel
def cross_and_flip(
    masks: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rates: np.ndarray,
    keys: np.ndarray,
    children: np.ndarray,
    flips: np.ndarray,
) -> None:
    """Give each child every bit from either parent, flipped at the child's rate.

    ``masks`` and ``children`` are uint8. ``flips`` receives the number of bits flipped in each child.
    """
    for i in range(len(children)):
        one, other, child, key = masks[first[i]], masks[second[i]], children[i], keys[i]
        limit, count = _U32(rates[i] * 2.0**31), _U32(0)
        for k in range(len(child)):
            bits = _hashed(key, k)
            side, flip = np.uint8(bits & _U32(1)), np.uint8(_U32(bits >> _U32(1)) < limit)
            child[k] = (one[k] ^ ((one[k] ^ other[k]) & side)) ^ flip
            count = _U32(count + flip)
        flips[i] = count


@inline
def _random_bits(seed: np.uint64, counter: int) -> np.uint64:
    """Output number ``counter`` of the SplitMix64 generator."""
    bits = seed + _U64(counter) * _U64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> _U64(30))) * _U64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U64(27))) * _U64(0x94D049BB133111EB)
    return bits ^ (bits >> _U64(31))


@inline
def _log(x: np.float32) -> np.float32:
    """The logarithm in single precision: the exponent, plus a series for a mantissa near 1."""
    bits = _F(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(_F)
    ratio = (mantissa - _F(1)) / (mantissa + _F(1))
    square = ratio * ratio
    series = _F(2) + square * (_F(2 / 3) + square * (_F(2 / 5) + square * _F(2 / 7)))
    return _F(exponent) * _F(0.6931471805599453) + ratio * series


@inline
def _sine(x: np.float32) -> np.float32:
    """The sine in single precision, within a quarter turn of 0."""
    square = x * x
    tail = _F(-1 / 5040) + square * (_F(1 / 362880) + square * _F(-1 / 39916800))
    return x * (_F(1) + square * (_F(-1 / 6) + square * (_F(1 / 120) + square * tail)))


@inline
def _uniform_times_normal(bits: np.uint64) -> np.float32:
    """Split 64 bits into a Box-Muller radius and angle, and an independent uniform."""
    level = _F(np.int32(bits >> _U64(40)) + 1) * _F(2.0**-24)
    angle = (_F(np.int32((bits >> _U64(20)) & _U64(2**20 - 1))) - _F(2**19 - 0.5)) * _F(np.pi / 2**20)
    uniform = (_F(np.int32(bits & _U64(2**20 - 1))) + _F(0.5)) * _F(2.0**-20)
    return uniform * np.sqrt(_F(-2) * _log(level)) * _sine(angle)


@kernel
def blend_and_perturb(
    positions: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    shares: np.ndarray,
    scale: np.float32,
    seed: np.uint64,
    candidates: np.ndarray,
) -> None:
    """Fill each candidate with a blend of its two parents plus ``scale * u * g``, clipped to [0, 1].

    ``shares`` are the first parents' weights. ``u`` is uniform and ``g`` normal, drawn for each coordinate.
    """
    length = candidates.shape[1]
    for i in range(len(candidates)):
        one, other, share, candidate = positions[first[i]], positions[second[i]], shares[i], candidates[i]
        for k in range(length):
            noise = _uniform_times_normal(_random_bits(seed, i * length + k))
            value = share * one[k] + (_F(1) - share) * other[k] + scale * noise
            candidate[k] = _clipped(value, _F(0), _F(1))
