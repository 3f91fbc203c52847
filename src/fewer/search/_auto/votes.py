"""Ranking by sampled inclusion rates, and the size at which a neighbour vote stops gaining."""

from collections.abc import Callable

import numpy as np

from fewer._run import Limits
from fewer.search._auto.neighbourhood import Neighbourhood
from fewer.search._auto.pool import Pool

_BIT_COST = 1.0  # nats
# Pairs of rows that sampling may visit, which sets the number of sweeps.
_PAIR_VISITS = 1.5e9
MAX_FLIPS = 4000
# What all the columns together cost, in Brier score, where the score is about a quarter.
_TABLE_PRICE = 0.083
MAX_THINNED = 60
_TRUST_IN_RATES = 3.0  # nats for each factor of e in a bit's inclusion rate
_UNPROVEN_ON_TALL = 0.005  # about two standard errors of a gain on the unseen rows
_ALWAYS_AFFORDABLE = 25


def inclusion_order(pool: Pool, rng: np.random.Generator, pause: Callable[[float], None]) -> np.ndarray:
    """The pool's bits, best first. ``pause`` is told the share done now and then."""
    sampler = Neighbourhood(pool.sample, margins=True)
    n_bits = sampler.n_bits
    sampler.start_from(range(max(2, min(pool.n_proven, n_bits // 5, 30))))
    n_flips = min(MAX_FLIPS, _PAIR_VISITS / sampler.n_rows**2)
    n_sweeps = int(np.clip(n_flips // n_bits, 8, 60))
    rates = sampler.inclusion_rates(_BIT_COST + pool.doubt, n_sweeps, rng, lambda share: pause(0.8 * share))
    order = np.argsort(-rates, kind="stable")
    if pool.wide:
        return order
    # Two columns that stand in for each other share their rate. Thinning keeps one and drops the other.
    count = int(np.clip(2.2 * rates.sum(), 8, MAX_THINNED))
    credits = _TRUST_IN_RATES * np.log(rates + 0.02)
    order[:count] = sampler.thinning_order(order[:count], credits, lambda share: pause(0.8 + 0.2 * share))
    return order


def best_count(pool: Pool, order: np.ndarray, limits: Limits) -> int:
    """How many bits of ``order`` to keep, within the limits if any count is."""
    losses, n_rows = _priced_losses(pool, order, limits), len(pool.rows)
    if pool.wide:
        # The loss would go on falling by luck. The bound is that of Fan and Lv (2008).
        losses[max(_ALWAYS_AFFORDABLE, int(n_rows / np.log(n_rows + 1))) :] = np.inf
    return int(np.lexsort((losses, ~limits.admits(_sizes(pool, order, limits))))[0]) + 1


def _sizes(pool: Pool, order: np.ndarray, limits: Limits) -> np.ndarray:
    return limits.fixed + np.cumsum(limits.weights[pool.ranking[order]])


def _priced_losses(pool: Pool, order: np.ndarray, limits: Limits) -> np.ndarray:
    sample = pool.unseen or pool.sample
    centre = np.average(sample.targets, axis=0, weights=sample.weights)
    blind = np.average((sample.targets - centre) ** 2, axis=0, weights=sample.weights).sum()
    # A measurement, or classes of very unequal size, go on the scale of two equal classes.
    scale = 0.5 / max(blind, 1e-12)
    kinds = (False,) if sample.codes is None else (False, True)
    losses = np.mean([Neighbourhood(sample, margins=kind).prefix_losses(order) for kind in kinds], axis=0)
    losses *= scale if sample.codes is None else max(scale, 1)
    # Where little is lost, a small gain is worth more.
    level = np.sqrt((losses.min() + 0.05) / 0.25)
    shares = _sizes(pool, order, limits) / limits.total
    # Missing a proven column is worse than carrying a doubtful one.
    luck = np.cumsum(np.where(pool.doubt > 0, pool.doubt, 2 * pool.doubt)[order]) / len(sample.cells)
    if pool.unseen is not None:
        # So tall a table proves nearly every real column, so any other must gain more than noise could.
        luck += np.cumsum(order >= pool.n_proven) * _UNPROVEN_ON_TALL
    return losses + level * (_TABLE_PRICE * shares + luck)
