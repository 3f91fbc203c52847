"""The engines of logistic regression, forests and boosting: their speed, and their likeness to the model."""

from functools import partial

import lightgbm
import numpy as np
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import minmax_scale

from benchmarks import mixed
from benchmarks.common import load, show, side_by_side
from fewer import SubsetScorer

MODELS = {
    "logistic regression": (LogisticRegression(), None),
    "random forest": (ensemble.RandomForestClassifier(), ensemble.RandomForestRegressor()),
    "extra trees": (ensemble.ExtraTreesClassifier(), ensemble.ExtraTreesRegressor()),
    "boosting": (ensemble.HistGradientBoostingClassifier(), ensemble.HistGradientBoostingRegressor()),
}
TUNED_ON, OTHERS = ("sonar", "musk1", "spambase"), ("hypothyroid", "caravan", "ctg", "ames")


def table(name):
    """Scaled and filled, with codes for labels."""
    if name in TUNED_ON:
        X, y = load(name)
    else:
        X, y = mixed.load(name)
        X = X.apply(
            lambda column: column.cat.codes if column.dtype == "category" else column.fillna(column.median())
        )
    return minmax_scale(X), y


def folds(X, seed=0):
    return list(KFold(5, shuffle=True, random_state=seed).split(X))


def half_masks(n_columns, count):
    return np.random.default_rng(1).permuted(
        np.tile(np.arange(n_columns) < n_columns // 2, (count, 1)), axis=1
    )


def seconds_each(scorer, n_columns):
    masks = half_masks(n_columns, 32 if scorer.engine == "logistic" else 2)
    return side_by_side(partial(scorer.score, masks), rounds=1)[0] / len(masks)


def speed(models, name):
    (X, y), model = table(name), models[name in mixed.REGRESSIONS]
    if model is None:
        return ""
    scorer = SubsetScorer(model, X, y, cv=folds(X))
    theirs = partial(cross_val_score, clone(model), X[:, half_masks(X.shape[1], 1)[0]], y, cv=folds(X))
    seconds = side_by_side(theirs)[0] if scorer.engine == "logistic" else mixed.timed(theirs)[1]
    return f"{seconds / seconds_each(scorer, X.shape[1]):.3g}x" if scorer.engine != "sklearn" else "declined"


def against_lightgbm(name):
    """LightGBM's table is binned beforehand, and holds the subset's columns alone."""
    (X, y), is_regression = table(name), name in mixed.REGRESSIONS
    aim = {"objective": "regression" if is_regression else "binary" if y.max() == 1 else "multiclass"}
    aim |= {"num_class": int(y.max()) + 1} if aim["objective"] == "multiclass" else {}
    data = lightgbm.Dataset(X[:, half_masks(X.shape[1], 1)[0]], y, params={"verbose": -1}).construct()
    theirs = mixed.timed(partial(lightgbm.cv, aim | {"verbose": -1, "num_threads": 1}, data, 100, folds(X)))[
        1
    ]
    scorer = SubsetScorer(MODELS["boosting"][is_regression], X, y, cv=folds(X))
    return f"{theirs / seconds_each(scorer, X.shape[1]):.3g}x"


def agreement(model, name):
    """How far scores stray from the model's: the engine's, and its own on other folds and seeds."""
    X, y = table(name)
    masks = np.random.default_rng(0).random((8, X.shape[1])) < np.linspace(0.15, 0.6, 8)[:, None]
    real, again, ours = (
        SubsetScorer(model, X, y, cv=folds(X, seed), engine=engine, random_state=seed).score(masks)
        for engine, seed in (("sklearn", 0), ("sklearn", 1), ("auto", 0))
    )
    return f"{100 * np.std(ours - real):.1f} / {100 * np.std(again - real):.1f}"


def main():
    names = (*TUNED_ON, *OTHERS)
    rows = [
        {"model": label} | {name: speed(models, name) for name in names} for label, models in MODELS.items()
    ]
    rows.append(
        {"model": "boosting, over LightGBM's `cv`"} | {name: against_lightgbm(name) for name in names}
    )
    show("Subsets a second over cross_val_score's: one thread, 5 folds, random half-size masks", rows)
    rows = [
        {"model": label} | {name: agreement(models[0], name) for name in ("sonar", "hypothyroid")}
        for label, models in MODELS.items()
    ]
    show("Points by which 8 subsets' scores stray from the model's: the engine's / other folds'", rows)
