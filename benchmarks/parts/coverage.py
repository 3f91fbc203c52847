"""How often the default's 95% interval holds the truth, and how often it finds something in nothing."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import get_scorer

from benchmarks import populations as made
from benchmarks.common import show
from fewer import FeatureSelector, assess

# A rate of 5% needs more tables to show than a coverage of 90% does.
TABLES, EMPTY_TABLES, FIRST_SEED = 40, 60, 1_000

# For each: the population, and any settings. In the first ones there is nothing to find.
EMPTY = {
    "noise, 100 rows": (made.shifted(100, 30, 0), {}),
    "noise, a 15% class oversampled": (made.copied(made.shifted(150, 10, 0, 0.15), made.oversampled), {}),
    "noise, 80 rows tripled": (made.copied(made.shifted(80, 10, 0), made.tripled), {}),
    "noise, 30 patients with an id": (made.patients(0), {}),
    "noise, sorted, with record numbers": (made.sorted_by_class, {}),
    "random walks with dates": (made.series(made.walks), {}),
    "a batch effect, with keep": (made.independent(made.batches, 120), {"keep": ["batch"]}),
}
CASES = EMPTY | {
    "weak signal, 100 rows": (made.shifted(100, 30, 0.7), {}),
    "nearly perfect, 60 rows": (made.shifted(60, 10, 3), {}),
    "a 5% class, one column of AUC 0.74": (made.shifted(1_000, 10, 0.91, 0.05, n_shifted=1), {}),
    "signal, 30 patients with an id": (made.patients(1.5), {}),
    "regression, 100 rows": (made.measured(100, lambda X, noise: X.x0 + X.x1 + X.x2 + noise), {}),
    "log-normal target, 500 rows": (
        made.measured(500, lambda X, noise: np.exp(X.x0 + 0.5 * X.x1 + 0.7 * noise)),
        {},
    ),
    "a sum of two columns": (made.measured(200, lambda X, noise: X.x0 + X.x1 + 0.02 * noise), {}),
    "one column of five like ones": (made.shifted(200, 10, 0.8, n_shifted=5), {"max_features": 1}),
    "a zip code as a number": (made.zip_codes, {}),
    "a three-way interaction": (made.independent(made.three_way, 400), {}),
    "a trending series": (made.series(made.trending(1.5)), {}),
    "a steady series": (made.series(made.steady), {}),
    "weak signal, with knn": (made.shifted(100, 30, 0.7), {"estimator": "knn"}),
}


def trial(name, seed):
    """One table's assessment, and what the columns that it delivers really score."""
    population, settings = CASES[name]
    X, y, fresh = population(np.random.default_rng([seed, len(name)]))
    with warnings.catch_warnings(action="ignore"):
        selector = FeatureSelector(random_state=seed, **settings).fit(X, y)
        result = assess(selector, X, y)
    truth = np.mean([get_scorer(result.metric)(selector, *table) for table in fresh])
    return result.score, *result.interval, truth, result.found


def simulate(name):
    count = EMPTY_TABLES if name in EMPTY else TABLES
    runs = Parallel(-1)(delayed(trial)(name, FIRST_SEED + table) for table in range(count))
    scores, lows, highs, truths, found = np.transpose(runs)
    return {
        "tables": name,
        "truth": f"{truths.mean():.3f}",
        "held-out score": f"{scores.mean():.3f}",
        "covers the truth": f"{np.mean((lows <= truths) & (truths <= highs)):.0%}",
        "width": f"{np.median(highs - lows):.3f}",
        # Of a normal 95% interval from someone who knew the estimate's real error.
        "width needed": f"{2 * 1.96 * np.sqrt(np.mean((scores - truths) ** 2)):.3f}",
        "found": f"{found.mean():.0%}",
    }


def main():
    show(
        f"assess, {TABLES} tables a row, or {EMPTY_TABLES} with nothing in them",
        [simulate(name) for name in CASES],
    )
