"""Every engine against its estimator, over seeded draws of settings, tables and metrics."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fewer import ELM, FuzzyARTMAP, SubsetScorer

pytestmark = pytest.mark.filterwarnings("ignore")

WEIGHTS = {"class_weight": [None, "balanced", {0: 3}]}
NEIGHBOURS = {"n_neighbors": [1, 4, 15], "weights": ["uniform", "distance"]}
RIDGE = {"alpha": [1e-3, 1, 100], "fit_intercept": [True, False]}
TREE = {"max_depth": [2, 3], "min_samples_leaf": [10, 0.1]}
FOREST = {
    "n_estimators": [40],
    "max_depth": [None, 3],
    "min_samples_leaf": [1, 8],
    "max_features": ["sqrt", "log2", 0.5, None],
    "bootstrap": [True, False],
}
BOOSTING = {
    "max_iter": [10, 30],
    "learning_rate": [0.05, 0.2],
    "max_depth": [None, 2],
    "max_leaf_nodes": [4, 31],
    "min_samples_leaf": [5, 20],
    "l2_regularization": [0, 10],
}
# For each: the settings to draw from, and how far a subset's score may be off. Where draws differ, that is
# about twice what two seeds or two sets of folds show on these 240 rows.
MODELS = {
    KNeighborsClassifier: (NEIGHBOURS, 1e-5),
    KNeighborsRegressor: (NEIGHBOURS, 1e-5),
    Ridge: (RIDGE, 1e-8),
    RidgeClassifier: (RIDGE | WEIGHTS, 1e-8),
    LinearDiscriminantAnalysis: ({"tol": [1e-4, 1e-6]}, 1e-8),
    FuzzyARTMAP: ({"vigilance": [0, 0.5, 0.9], "choice": [1e-3, 1], "learning_rate": [0.5, 1]}, 1e-9),
    ELM: ({}, 1e-8),
    SVC: ({"kernel": ["linear"], "C": [0.001, 0.01, 0.1, 1, 30]} | WEIGHTS, 0.02),
    LogisticRegression: (
        {"alpha": [1e-3, 0.1, 1, 100], "fit_intercept": [True, False], "solver": ["auto", "newton-cg"]}
        | WEIGHTS,
        0.02,
    ),
    DecisionTreeClassifier: (TREE | WEIGHTS | {"criterion": ["gini", "entropy"]}, 0.03),
    DecisionTreeRegressor: (TREE, 0.03),
    ensemble.RandomForestClassifier: (FOREST | WEIGHTS, 0.09),
    ensemble.RandomForestRegressor: (FOREST | {"bootstrap": [True], "max_samples": [None, 0.5]}, 0.09),
    ensemble.ExtraTreesClassifier: (FOREST | WEIGHTS, 0.09),
    ensemble.ExtraTreesRegressor: (FOREST, 0.09),
    ensemble.HistGradientBoostingClassifier: (BOOSTING | WEIGHTS, 0.09),
    ensemble.HistGradientBoostingRegressor: (BOOSTING, 0.09),
}


def gaps(kind, seed):
    """How far the engine's scores are from the estimator's, for one draw of everything."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    model = kind(**{name: pick(*options) for name, options in MODELS[kind][0].items()})
    X = rng.normal(size=(240, 6))
    y, scoring = X[:, :3].sum(axis=1) + rng.normal(size=240), "r2"
    if is_classifier(model):
        shares = pick([0.5], [0.8], [0.3, 0.6])
        y = np.digitize(y, np.quantile(y, shares))
        scoring = pick("accuracy", "balanced_accuracy", "roc_auc" if len(shares) == 1 else "f1_macro")
    masks = np.eye(6, dtype=bool)[:3] | np.eye(6, dtype=bool)[3:] | (rng.random((3, 6)) < 0.4)
    settings = {"cv": 3, "scoring": scoring, "sample_weight": pick(None, rng.uniform(0.5, 2, 240))}
    ours, theirs = (
        SubsetScorer(clone(model), minmax_scale(X), y, engine=each, **settings)
        for each in ("auto", "sklearn")
    )
    assert ours.engine != "sklearn" or "stops short" in ours.engine_note, ours.engine_note
    return np.abs(ours.score(masks) - theirs.score(masks)).max(), (
        model,
        scoring,
        settings["sample_weight"] is not None,
    )


@pytest.mark.parametrize("kind", MODELS, ids=lambda kind: kind.__name__)
def test_an_engine_follows_its_estimator(kind):
    for seed in range(2 if kind.__module__.startswith("sklearn.ensemble") else 12):
        gap, draw = gaps(kind, seed)
        assert gap <= MODELS[kind][1], draw


def test_an_svm_whose_intercept_is_not_unique_is_left_to_svc():
    X, y = load_wine(return_X_y=True)
    model, masks = SVC(kernel="linear", C=0.01, class_weight="balanced"), np.ones((1, 13), bool)
    ours, theirs = (
        SubsetScorer(model, minmax_scale(X), y, cv=StratifiedKFold(5), engine=each)
        for each in ("auto", "sklearn")
    )
    assert ours.score(masks) == pytest.approx(theirs.score(masks))


def test_logistic_regression_that_does_not_converge_is_declined():
    X, y = load_wine(return_X_y=True)
    assert "stops short" in SubsetScorer(LogisticRegression(max_iter=20), X, y).engine_note
    assert SubsetScorer(LogisticRegression(), minmax_scale(X), y).engine == "logistic"
