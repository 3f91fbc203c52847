"""Rankings for linear models and for trees."""

import numpy as np

from fewer.search._auto.neighbourhood import Sample


def linear_order(sample: Sample) -> np.ndarray:
    """Bits from best to worst, by dropping from a ridge regression the column that it misses least."""
    n_columns, n_free = sample.cells.shape[1], sample.first_column[-2]
    inverse, slopes, _ = _ridge(sample, n_columns)
    lasted = np.full(n_columns, np.inf)
    for step in range(n_free):
        left = np.flatnonzero(lasted[:n_free] == np.inf)
        worst = left[np.argmin((slopes[left] ** 2).sum(axis=1) / inverse[left, left])]
        lasted[worst] = step
        pivot = inverse[worst] / inverse[worst, worst]
        slopes -= np.outer(pivot, slopes[worst])
        inverse -= np.outer(pivot, inverse[worst])
    return _best_first(np.maximum, lasted, sample)


def partial_evidence(sample: Sample, n_bits: int) -> np.ndarray:
    """For each of the first bits, the nats that a linear model of them all would lose without it."""
    inverse, slopes, noise = _ridge(sample, sample.first_column[n_bits])
    return np.maximum.reduceat((slopes**2).sum(axis=1) / inverse.diagonal(), sample.first_column[:n_bits]) / (
        2 * noise
    )


def _ridge(sample: Sample, n_columns: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Fit the first columns. Return the inverse of the penalised Gram matrix, the slopes and the error."""
    roots = np.sqrt(sample.weights / sample.weights.mean())[:, None]
    cells, targets = (
        (part - np.average(part, axis=0, weights=sample.weights)) * roots
        for part in (sample.cells[:, :n_columns], sample.targets)
    )
    spread = cells.std(axis=0)
    cells /= np.where(spread > 0, spread, 1)
    # This penalty expects all columns together to explain about as much as the noise does.
    inverse = np.linalg.inv(cells.T @ cells + n_columns * np.eye(n_columns))
    slopes = inverse @ (cells.T @ targets)
    return inverse, slopes, float(((targets - cells @ slopes) ** 2).sum() / len(cells) + 1e-12)


def forest_order(sample: Sample, seed: int) -> np.ndarray:
    """Bits from best to worst, by the impurity that they remove in randomised trees."""
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and k-NN never needs it

    forest = ExtraTreesRegressor(100, max_features=0.3, min_samples_leaf=2, random_state=seed)
    targets = sample.targets if sample.targets.shape[1] > 1 else sample.targets[:, 0]
    return _best_first(np.add, forest.fit(sample.cells, targets, sample.weights).feature_importances_, sample)


def _best_first(combine: np.ufunc, values: np.ndarray, sample: Sample) -> np.ndarray:
    by_bit = combine.reduceat(values[: sample.first_column[-2]], sample.first_column[:-2])
    return np.argsort(-by_bit, kind="stable")
