"""auto with the named linear models: against all columns, and against the lasso and abess at equal size."""

import warnings

import numpy as np
from sklearn.linear_model import lars_path
from sklearn.metrics import roc_auc_score

from benchmarks.common import show
from benchmarks.mixed import TWELVE, as_rows, by_table
from fewer._core.models import fit_clone, resolve_model

SEEDS = (0, 1)
# Those of one output.
TABLES = TWELVE[:10]


def first_columns(inputs, sources, size):
    return list(dict.fromkeys(sources[inputs]))[:size]


def prepared(split):
    preprocessor = resolve_model("linear model", split.task).estimator[0]
    return preprocessor.fit_transform(split.X, split.y), preprocessor.sources_


def lasso(split, size):
    """The first columns to enter the path."""
    numbers, sources = prepared(split)
    path = lars_path(numbers - numbers.mean(axis=0), split.y - split.y.mean(), method="lasso", max_iter=2000)[
        2
    ]
    entered = np.where((path != 0).any(axis=1), (path != 0).argmax(axis=1), np.inf)
    return first_columns(np.argsort(entered, kind="stable"), sources, size)


def abess(split, size):
    from abess import LinearRegression, LogisticRegression

    numbers, sources = prepared(split)
    kind = LinearRegression if split.is_regression else LogisticRegression
    # A little jitter, since it cannot take a group of levels that sum to one.
    numbers = numbers + np.random.default_rng(0).normal(0, 1e-3, numbers.shape)
    model = kind(support_size=[size], group=sources, alpha=[1e-3]).fit(numbers, split.y)
    return np.unique(sources[model.coef_ != 0])


def measure(name):
    def points(split, columns):
        model = resolve_model(
            "ridge" if name == "logistic" and split.is_regression else name, split.task
        ).estimator
        fitted, test = fit_clone(model, split.X.iloc[:, columns], split.y), split.X_test.iloc[:, columns]
        if split.is_regression:
            return 100 * fitted.score(test, split.y_test)
        return 100 * roc_auc_score(split.y_test, fitted.decision_function(test))

    def one(split):
        selector, seconds = split.select("ridge" if name == "logistic" and split.is_regression else name)
        own, size = points(split, selector.support_), int(selector.support_.sum())
        with warnings.catch_warnings(action="ignore"):
            rivals = {"all columns": slice(None), "lasso": lasso(split, size), "abess": abess(split, size)}
        leads = {f"over {rival}": own - points(split, columns) for rival, columns in rivals.items()}
        return leads | {"kept %": 100 * selector.support_.mean(), "seconds": seconds}

    return one


def main():
    for name in ("logistic", "ridge", "svm"):
        # A linear SVM takes minutes on a regression, or where its classes overlap much.
        tables = ["cells", "hypothyroid", "sylva", "credit_default"] if name == "svm" else TABLES
        show(f"{name}, judged by itself, in points", as_rows(by_table(measure(name), tables, SEEDS)))
