"""Ordinary dirt does not change the answer, and real extremes are not taken for dirt."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

from fewer import FeatureSelector
from fewer._core.models import AUTO, RECIPES

EVERY_MODEL = [AUTO, *RECIPES]
REGRESSORS = [name for name in EVERY_MODEL if name == AUTO or RECIPES[name].regressor]
QUICK = ["auto", "knn", "lda", "tree"]
TRAIN, TEST = slice(300), slice(300, None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return rng.normal(size=(700, 5))


def fit(name, X, y, **settings):
    """A forest's own fits are slow, and two folds of them show the same."""
    return FeatureSelector(
        name, cv=2 if name in ("forest", "boosting") else None, random_state=0, **settings
    ).fit(X, y)


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_slip_and_a_code_in_the_best_column(X, rng, name):
    y = 3 * X[:, 0] + X[:, 1] > 0
    X[rng.random(700) < 0.03, 0], X[5, 0] = -999, 9999
    selector = fit(name, X[TRAIN], y[TRAIN])
    assert selector.support_[0]
    assert selector.score(X[TEST], y[TEST]) > 0.87


@pytest.mark.parametrize("name", ["knn", "logistic"])
@pytest.mark.parametrize("search", ["auto", "sfs"])
@pytest.mark.parametrize(("flag", "wrong", "rows"), [(True, -999, 1), (True, 9999, 9), (False, -999, 75)])
def test_wrong_cells_in_a_flag_and_in_a_quarter_of_the_rows(X, name, search, flag, wrong, rows):
    X[:, 0] = X[:, 0] > 1 if flag else X[:, 0]
    y = 4 * X[:, 0] + X[:, 1] > 1
    X[:rows, 0] = wrong
    assert fit(name, X[TRAIN], y[TRAIN], search=search).support_[0]


def test_a_slip_in_a_large_sparse_table(rng):
    X = sparse.random(4000, 3000, density=0.002, format="lil", random_state=0)
    X[:, 0] = signal = rng.random((4000, 1))
    X[7, 0] = 9999
    assert fit("auto", X.tocsr(), signal[:, 0] > 0.5).get_support(indices=True).tolist() == [0]


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_slip_in_the_target(X, rng, name):
    y = 3 * X[:, 0] + 2 * X[:, 1] + rng.normal(0, 0.3, 700)
    y[7] = 9999
    with pytest.warns(UserWarning, match="9999 in row 8"):
        selector = fit(name, X[TRAIN], y[TRAIN])
    assert selector.support_[:2].all()
    assert selector.score(X[TEST], y[TEST]) > 0.8


@pytest.mark.parametrize("model", ["auto", "ridge", RandomForestRegressor(10)], ids=str)
def test_a_real_second_cluster_is_left_alone(X, rng, model):
    premium = rng.random(700) < 0.1
    X[:, 1] = np.where(premium, 1000 + 100 * X[:, 1], X[:, 1])
    y = X[:, 0] + X[:, 1]
    assert fit(model, X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST]) > 0.97


@pytest.mark.parametrize("name", ["auto", "knn", "logistic", "tree", "fam"])
def test_text_of_200_levels(rng, name):
    level = rng.integers(200, size=1800)
    X = pd.DataFrame({"noise": rng.normal(size=1800), "shop": [f"shop {each}" for each in level]})
    y = rng.integers(2, size=200)[level] ^ (rng.random(1800) < 0.05)
    selector = fit(name, X[:1300], y[:1300])
    assert selector.support_[1]
    assert selector.score(X[1300:], y[1300:]) > 0.85


def test_many_levels_of_noise_are_not_mistaken_for_signal(X, rng):
    table = (
        pd.DataFrame(X).add_prefix("x").assign(shop=[f"shop {each}" for each in rng.integers(250, size=700)])
    )
    assert fit("auto", table, X[:, 0] + rng.normal(size=700) > 0).get_feature_names_out().tolist() == ["x0"]


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize(("n_classes", "n_rows"), [(50, 175), (300, 6000)])
def test_many_classes(rng, name, n_classes, n_rows):
    y, X = np.arange(n_rows) % n_classes, rng.normal(size=(n_rows, 8))
    X[:, :4] = rng.normal(size=(n_classes, 4))[y] + 0.25 * X[:, :4]
    assert fit(name, X, y.astype(str)).get_support(indices=True).tolist() == [0, 1, 2, 3]


def test_many_classes_that_no_line_divides(rng):
    X = rng.uniform(-1, 1, (1500, 5))
    y = np.floor(7 * np.abs(X[:, :2])) @ [7, 1]
    assert fit("knn", X, y, task="classification").get_support(indices=True).tolist() == [0, 1]


@pytest.mark.parametrize("name", QUICK)
def test_overlapping_grades_beside_lopsided_flags(rng, name):
    midterm = rng.normal(11, 3.3, 400).round().clip(0, 20)
    X = np.column_stack([midterm, rng.random((400, 12)) < rng.uniform(0.05, 0.5, 12)])
    assert fit(name, X, midterm + rng.choice([-1, 0, 0, 1], 400), task="classification").support_[0]


@pytest.mark.parametrize("name", ["auto", "boosting", "knn", "logistic", "elm"])
def test_of_two_multiples_only_one_is_kept(X, name):
    X[:, 2] = (-2.54 * X[:, 0]).round(2)
    support = fit(name, X[TRAIN], (2 * X[:, 0] + X[:, 1] > 0)[TRAIN]).support_
    assert support[0] != support[2]
