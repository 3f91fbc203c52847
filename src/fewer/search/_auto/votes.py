"""Ranking by sampled inclusion rates, and the size at which a neighbour vote stops gaining."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fewer._core.table import Numbers, as_array
from fewer._run import Limits
from fewer.search._auto.neighbour_kernels import N_VOTERS
from fewer.search._auto.neighbourhood import Neighbourhood
from fewer.search._auto.pool import Pool
from fewer.search._correlation import Standardised

_BIT_COST = 1.0  # nats
# Pairs of rows that sampling may visit, which sets the number of sweeps.
_PAIR_VISITS = 1.5e9
MAX_FLIPS = 4000
# The penalty for keeping every column, in Brier score, where the score is about a quarter.
_SIZE_PENALTY = 0.083
MAX_ELIMINATED = 60
_RATE_WEIGHT = 3.0  # nats for each factor of e in a bit's inclusion rate
_INSIGNIFICANT_PENALTY = 0.005  # about two standard errors of a gain on the holdout rows
# The cap on the size of a wide table's subset is never below this.
_MIN_SIZE_CAP = 25
# The cross-validated check of `columns_needed`.
_CHECK_FOLDS = 5
_CHECK_ROWS = 500
_CHECK_STANDARD_ERRORS = 2.0


def inclusion_order(pool: Pool, rng: np.random.Generator, report: Callable[[float], None]) -> np.ndarray:
    """The pool's bits, best first. ``report`` is told the share done now and then."""
    sampler = Neighbourhood(pool.sample, margins=True)
    n_bits = sampler.n_bits
    sampler.start_from(range(max(2, min(pool.n_significant, n_bits // 5, 30))))
    n_flips = min(MAX_FLIPS, _PAIR_VISITS / sampler.n_rows**2)
    n_sweeps = int(np.clip(n_flips // n_bits, 8, 60))
    rates = sampler.inclusion_rates(
        _BIT_COST + pool.multiplicity_penalty, n_sweeps, rng, lambda share: report(0.8 * share)
    )
    order = np.argsort(-rates, kind="stable")
    if pool.wide:
        return order
    # Two redundant columns share their rate. Backward elimination keeps one and drops the other.
    count = int(np.clip(2.2 * rates.sum(), 8, MAX_ELIMINATED))
    priors = _RATE_WEIGHT * np.log(rates + 0.02)
    order[:count] = sampler.elimination_order(order[:count], priors, lambda share: report(0.8 + 0.2 * share))
    return order


def best_count(pool: Pool, order: np.ndarray, limits: Limits) -> int:
    """How many bits of ``order`` to keep, within the limits if any count is."""
    losses, n_rows = _penalised_losses(pool, order, limits), len(pool.rows)
    if pool.wide:
        # The loss would go on falling by overfitting. The bound is that of Fan and Lv (2008).
        losses[max(_MIN_SIZE_CAP, int(n_rows / np.log(n_rows + 1))) :] = np.inf
    return int(np.lexsort((losses, ~limits.admits(_sizes(pool, order, limits))))[0]) + 1


def _sizes(pool: Pool, order: np.ndarray, limits: Limits) -> np.ndarray:
    return limits.fixed + np.cumsum(limits.weights[pool.ranking[order]])


def _penalised_losses(pool: Pool, order: np.ndarray, limits: Limits) -> np.ndarray:
    sample = pool.holdout or pool.sample
    centre = np.average(sample.targets, axis=0, weights=sample.weights)
    baseline = np.average((sample.targets - centre) ** 2, axis=0, weights=sample.weights).sum()
    # Rescale a numeric target, or very unequal classes, to the loss of two equal classes.
    scale = 0.5 / max(baseline, 1e-12)
    kinds = (False,) if sample.codes is None else (False, True)
    losses = np.mean([Neighbourhood(sample, margins=kind).prefix_losses(order) for kind in kinds], axis=0)
    losses *= scale if sample.codes is None else max(scale, 1)
    # Penalties shrink with the best loss, since a small gain then matters more.
    level = np.sqrt((losses.min() + 0.05) / 0.25)
    shares = _sizes(pool, order, limits) / limits.total
    # Bonuses count double: missing a significant column is worse than keeping a useless one.
    by_bit = pool.multiplicity_penalty[order]
    penalties = np.cumsum(np.where(by_bit > 0, by_bit, 2 * by_bit)) / len(sample.cells)
    if pool.holdout is not None:
        # On so tall a table nearly every real column is significant, so any other must beat the noise.
        penalties += np.cumsum(order >= pool.n_significant) * _INSIGNIFICANT_PENALTY
    return losses + level * (_SIZE_PENALTY * shares + penalties)


def columns_needed(numbers: Numbers, pool: Pool, count: int, rng: np.random.Generator) -> int:
    """Raise ``count`` if that few columns of a wide table predict significantly worse than all of them.

    Where a weak signal is spread over thousands of columns, a few always look best on the rows that
    chose them. So each fold ranks the columns on its training rows and is scored on its test rows.
    """
    rows = rng.permutation(len(pool.rows))[:_CHECK_ROWS]
    numbers, targets = numbers[pool.rows[rows]], pool.sample.targets[rows]
    block_of = np.unique(pool.sample.blocks[rows], return_inverse=True)[1]
    fold_of = rng.permutation(block_of.max() + 1)[block_of] % _CHECK_FOLDS
    counts = np.unique(np.minimum(count * 2 ** np.arange(20), numbers.shape[1]))
    if not fold_of.any():
        return count
    errors = np.empty((len(counts), len(rows)))
    for fold in range(fold_of.max() + 1):
        test, train = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        errors[:, test] = _vote_errors(numbers[train], numbers[test], targets[train], targets[test], counts)
    excess = errors - errors[-1]
    mean, standard_error = excess.mean(axis=1), excess.std(axis=1) / np.sqrt(len(rows))
    if mean[0] <= _CHECK_STANDARD_ERRORS * standard_error[0]:
        return count
    return int(counts[np.argmax(mean <= standard_error / 2)])


def _vote_errors(
    train: Numbers, test: Numbers, known: np.ndarray, truth: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Each test row's squared error with each count of the columns that are strongest in ``train``."""
    strength = (Standardised(train).correlations(Standardised(known)) ** 2).sum(axis=1)
    distances, errors = np.zeros((len(truth), len(known))), []
    for columns in np.split(np.argsort(-strength, kind="stable"), counts[:-1]):
        references = train[:, columns]
        products = test[:, columns] @ references.T
        squares = references.multiply(references) if sparse.issparse(references) else references**2
        # A test row's own length is left out, as it adds the same to all its distances.
        distances += np.asarray(squares.sum(axis=1)).ravel()
        distances -= 2 * as_array(products)
        voters = np.argsort(distances, axis=1, kind="stable")[:, :N_VOTERS]
        votes = np.average(known[voters], axis=1, weights=N_VOTERS - np.arange(voters.shape[1]))
        errors.append(((votes - truth) ** 2).sum(axis=1))
    return np.array(errors)
