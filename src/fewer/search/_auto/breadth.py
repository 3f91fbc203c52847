"""An honest check, for wide tables, that a short list of columns does not lose to all of them.

Where a weak signal is spread over thousands of columns, a few always look best on the rows that
chose them. So here each fold ranks the columns for itself, and is judged on the rows it left out.
"""

import numpy as np
from scipy import sparse

from fewer._core.table import Table, as_array
from fewer.search._auto.neighbour_kernels import N_VOTERS
from fewer.search._auto.pool import Pool
from fewer.search._rankers.correlation import Standardised

_N_FOLDS = 5
MAX_ROWS = 500
_CONVINCING = 2.0  # standard errors


def columns_needed(numbers: Table, pool: Pool, count: int, rng: np.random.Generator) -> int:
    """``count``, or if so few clearly lose to all columns, the fewest of the strongest that do not."""
    rows = rng.permutation(len(pool.rows))[:MAX_ROWS]
    numbers, targets = numbers[pool.rows[rows]], pool.sample.targets[rows]
    block_of = np.unique(pool.sample.blocks[rows], return_inverse=True)[1]
    fold_of = rng.permutation(block_of.max() + 1)[block_of] % _N_FOLDS
    counts = np.unique(np.minimum(count * 2 ** np.arange(20), numbers.shape[1]))
    if not fold_of.any():
        return count
    errors = np.empty((len(counts), len(rows)))
    for fold in range(fold_of.max() + 1):
        test, train = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        errors[:, test] = _vote_errors(numbers[train], numbers[test], targets[train], targets[test], counts)
    excess = errors - errors[-1]
    mean, noise = excess.mean(axis=1), excess.std(axis=1) / np.sqrt(len(rows))
    return count if mean[0] <= _CONVINCING * noise[0] else int(counts[np.argmax(mean <= noise / 2)])


def _vote_errors(
    train: Table, test: Table, known: np.ndarray, truth: np.ndarray, counts: np.ndarray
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
