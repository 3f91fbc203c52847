"""How often `assess`'s 95% interval holds the truth, on tables drawn from known populations."""

import numpy as np
from sklearn.metrics import get_scorer

from benchmarks.common import show
from fewer import FeatureSelector, assess
from fewer._assessment.procedure import without_selection
from fewer._core.models import fit_clone

TABLES = 40
FRESH_ROWS = 3_000


def shifted(n_columns, shift, share=0.5):
    """Normal columns, three of them shifted in one class."""

    def draw(rng, n_rows):
        y = (rng.random(n_rows) < share).astype(int)
        X = rng.normal(size=(n_rows, n_columns))
        X[:, :3] += shift * y[:, None]
        return X, y, None

    return draw


def patients(shift):
    """Five similar rows for each patient, who has one class."""

    def draw(rng, n_rows):
        X, y, _ = shifted(12, shift)(rng, n_rows // 5)
        groups = np.arange(n_rows) // 5
        return X[groups] + 0.5 * rng.normal(size=(n_rows, 12)), y[groups], groups

    return draw


def linear(slope):
    def draw(rng, n_rows):
        X = rng.normal(size=(n_rows, 12))
        return X, slope * X[:, :3].sum(axis=1) + rng.normal(size=n_rows), None

    return draw


# For each: the population, the rows of a table, and the metric.
CASES = {
    "noise": (shifted(30, 0), 100, "accuracy"),
    "noise, 15% class": (shifted(12, 0, 0.15), 150, "balanced_accuracy"),
    "noise, 30 patients": (patients(0), 150, "accuracy"),
    "weak signal": (shifted(30, 0.7), 100, "accuracy"),
    "clear signal": (shifted(12, 1.2), 150, "accuracy"),
    "nearly perfect": (shifted(12, 3), 60, "accuracy"),
    "signal, 15% class": (shifted(12, 1.2, 0.15), 150, "balanced_accuracy"),
    "signal, 30 patients": (patients(1.5), 150, "accuracy"),
    "regression": (linear(1), 100, "r2"),
}


def trial(draw, n_rows, metric, seed):
    """One table's assessment, and what its selection and all its columns really score."""
    rng = np.random.default_rng(seed)
    X, y, groups = draw(rng, n_rows)
    task = "regression" if metric == "r2" else "classification"
    selector = FeatureSelector("knn", task=task, random_state=seed)
    result = assess(selector, X, y, groups, scoring=metric)
    fresh = draw(rng, FRESH_ROWS)[:2]
    models = selector.fit(X, y, groups), fit_clone(without_selection(selector), X, y)
    return result, *(get_scorer(metric)(model, *fresh) for model in models)


def share_inside(intervals, truths):
    low, high = np.transpose(intervals)
    return f"{np.mean((low <= truths) & (truths <= high)):.0%}"


def simulate(number, name):
    runs = [trial(*CASES[name], seed=number * TABLES + table) for table in range(TABLES)]
    results, truths, baselines = (np.array(part) for part in zip(*runs, strict=True))
    scores, intervals = np.array([each.score for each in results]), [each.interval for each in results]
    return {
        "tables": f"{name}, {CASES[name][1]} rows",
        "truth": f"{truths.mean():.3f}",
        "held-out score": f"{scores.mean():.3f}",
        "covers the truth": share_inside(intervals, truths),
        "covers its mean": share_inside(intervals, truths.mean()),
        "covers the difference": share_inside([r.difference_interval for r in results], truths - baselines),
        "width": f"{np.ptp(intervals, axis=1).mean():.3f}",
        # Of a normal 95% interval from someone who knew the estimate's real error.
        "width needed": f"{2 * 1.96 * np.sqrt(np.mean((scores - truths) ** 2)):.3f}",
        "found": f"{np.mean([each.found for each in results]):.0%}",
    }


def main():
    rows = [simulate(number, name) for number, name in enumerate(CASES)]
    show(f"assess with k-NN, {TABLES} tables a row", rows)
