"""False discoveries and power of the q-values on real expression data, beside Boruta.

The real target is replaced by a random one of two classes, so that no column is related to it. Markers are
then planted by shifting ten columns in one class, by a number of their own standard deviations.
"""

import warnings
from functools import partial

import numpy as np
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier

from benchmarks import common, mixed
from benchmarks.common import show
from fewer import FeatureSelector, assess, q_values

RATE, N_MARKERS = 0.05, 10
TABLES, SLOW_TABLES = 100, 3


def expression(name):
    """The cells, and any groups. Each mouse has 15 rows."""
    X = (common if name in ("colon", "leukemia") else mixed).load(name)[0]
    X = np.asarray(X.select_dtypes("number") if hasattr(X, "columns") else X, dtype=float)
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X), np.arange(
        len(X)
    ) // 15 if name == "mice_protein" else None


def planted(name, shift, seed):
    (X, groups), rng = expression(name), np.random.default_rng(seed)
    units = np.arange(len(X)) if groups is None else groups
    y = rng.permutation(np.arange(units.max() + 1) % 2)[units]
    markers = rng.choice(X.shape[1], N_MARKERS if shift else 0, replace=False)
    X[:, markers] += shift * X[:, markers].std(axis=0) * y[:, None]
    return X, y, groups, markers


def by_q_values(X, y, groups, rate=RATE):
    return q_values(X, y, groups, use=True).to_numpy() <= rate


def by_assessment(X, y, groups):
    result = assess(FeatureSelector(use=True, random_state=0), X, y, groups)
    return result.columns["q_value"].to_numpy() <= RATE


def by_boruta(X, y, groups):
    forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
    return BorutaPy(forest, n_estimators="auto", random_state=0).fit(X, y).support_


def measure(method, name, shift, n_tables):
    """The mean share of false ones among the discoveries, the share of markers found, and CPU seconds."""
    figures = []
    for seed in range(n_tables):
        X, y, groups, markers = planted(name, shift, seed)
        with warnings.catch_warnings(action="ignore"):
            found, seconds = mixed.timed(lambda: method(X, y, groups))  # noqa: B023
        n_true = found[markers].sum()
        figures.append((1 - n_true / found.sum() if found.any() else 0, n_true / N_MARKERS, seconds))
    false, power, seconds = np.mean(figures, axis=0)
    return f"{false:.1%}, {f'{power:.0%}' if shift else '-'}, {seconds:.2f} s"


def main():
    names = ("riboflavin", "colon", "leukemia", "alzheimer", "mice_protein")
    rows = [
        {"table": name}
        | {f"shift {shift}": measure(by_q_values, name, shift, TABLES) for shift in (0, 0.5, 1, 1.5)}
        for name in names
    ]
    show(f"q_values on {TABLES} tables: false discoveries, power, time", rows)
    methods = {
        "q_values": by_q_values,
        "at 20%": partial(by_q_values, rate=0.2),
        "assess": by_assessment,
        "Boruta": by_boruta,
    }
    rows = [
        {"table": name, "shift": shift}
        | {title: measure(method, name, shift, SLOW_TABLES) for title, method in methods.items()}
        for name, shift in (
            ("riboflavin", 1),
            ("riboflavin", 1.5),
            ("colon", 0),
            ("colon", 1),
            ("alzheimer", 0.5),
        )
    ]
    show(f"On the first {SLOW_TABLES} of them", rows)
