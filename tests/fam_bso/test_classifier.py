import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewer import FAMBSOClassifier, FuzzyARTMAP
from fewer._fam_bso.training import hold_out
from fewer.search import BSO, FSLSFOA, RandomSearch
from tests.models import artmap_oracle as oracle

QUICK = BSO(population=6, iterations=3)
BOTH = pytest.mark.parametrize("procedure", ["shared", "published"])


def noisy(n_rows=200, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_columns))
    return X, (X[:, 1] + rng.normal(0, 0.3, n_rows) > 0.5).astype(int)


@parametrize_with_checks([FAMBSOClassifier(QUICK), FAMBSOClassifier.as_published(max_evals=5000)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_published_prototypes_are_plain_fuzzy_artmaps_opened_by_the_mask():
    X, y = noisy(300)
    X[:, 4] = np.arange(300) >= 100  # constant where it is learned
    model = FAMBSOClassifier.as_published(BSO.as_published(population=20, iterations=10), random_state=0)
    model.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    plain = FuzzyARTMAP().fit(X[:100], y[:100])
    assert_allclose(model.weights_, plain.weights_ * np.tile(model.mask_, 2), atol=1e-15)
    rows = ((X[100:] - X[:100].min(axis=0)) / np.ptp(X[:100], axis=0).clip(1e-9)).clip(0, 1)
    rows[:, 4] = 0
    expected = oracle.predict(model.weights_, plain.prototype_classes_, rows)
    assert_array_equal(model.predict(X[100:]), expected)
    assert model.search_score_ == (expected == y[100:]).mean()
    assert model.n_evals_ == 20 * 11


def test_published_run_stops_at_zero_error_and_skips_the_vigilance_test():
    X, y = load_wine(return_X_y=True)
    model = FAMBSOClassifier.as_published(random_state=0).fit(X[::2], y[::2])
    assert (model.search_score_, model.stop_reason_) == (1, "no errors left")
    assert model.n_evals_ < 1000
    assert model.score(X[1::2], y[1::2]) > 0.75
    assert model.mask_.mean() == pytest.approx(0.5, abs=0.1)


def test_rejection_judges_the_match_on_the_kept_features_only():
    X, y = noisy()
    model = FAMBSOClassifier.as_published(QUICK, reject_below=0.8, random_state=0)
    model.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    assert 0.05 < (model.predict(X[100:]) == -1).mean() < 0.8
    assert model.search_score_ == model.score(X[100:], y[100:])


def test_validation_rows_are_stratified_and_spare_a_lone_class():
    labels, rng = np.repeat([0, 1, 2], [210, 70, 1]), np.random.default_rng(0)
    assert np.bincount(labels[hold_out(labels, None, 1 / 7, rng)[1]]).tolist() == [30, 10]
    groups = np.arange(281) // 5
    learning, validation = hold_out(labels, groups, 1 / 7, rng)
    assert not set(groups[learning]) & set(groups[validation])


def test_default_is_as_accurate_as_plain_fuzzy_artmap_with_far_less(uci):
    figures = []
    for name in ("musk1", "sonar", "wine", "german", "wdbc", "vehicle", "ionosphere", "pima", "zoo"):
        for seed in (0, 1):
            X, y = uci(name)
            X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
            model, plain = FAMBSOClassifier(random_state=seed).fit(X, y), FuzzyARTMAP().fit(X, y)
            gain = model.score(X_test, y_test) - plain.score(X_test, y_test)
            conditions = model.mask_.sum() / (plain.n_prototypes_ * X.shape[1])
            figures.append((gain, model.get_support().mean(), conditions))
    gain, columns, conditions = np.mean(figures, axis=0)
    assert gain > -0.015  # about twice the sampling error of so few splits
    assert columns <= 0.5
    assert conditions <= 0.35


def test_screening_keeps_an_interaction():
    X = np.random.default_rng(0).random((500, 70))
    y = (X[:, 5] > 0.5) ^ (X[:, 66] > 0.5)
    model = FAMBSOClassifier(random_state=0).fit(X[:400], y[:400])
    assert model.get_support()[[5, 66]].all()
    assert model.score(X[400:], y[400:]) > 0.8


def test_a_higher_rule_price_leaves_fewer_rules():
    counts = [FAMBSOClassifier(rule_price=p, random_state=0).fit(*noisy()).n_prototypes_ for p in (0, 1, 999)]
    assert counts[0] > counts[1] >= counts[2] == 2


def test_serves_as_a_selector():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X["constant"] = 1
    selector = FAMBSOClassifier(max_features=3, random_state=0)
    pipeline = make_pipeline(selector, KNeighborsClassifier()).fit(X, y)
    names = selector.get_feature_names_out().tolist()
    assert len(names) <= 3
    assert "constant" not in names
    pd.testing.assert_frame_equal(pipeline[0].transform(X), X[names])
    assert_array_equal(
        selector.predict(X), selector.predict(X.assign(**dict.fromkeys(X.drop(columns=names), 0)))
    )
    with pytest.raises(ValueError, match="same order"):
        selector.predict(X[X.columns[::-1]])


@BOTH
@pytest.mark.parametrize("search", [RandomSearch(n_subsets=20), FSLSFOA(iterations=3), "sfs"])
def test_the_search_can_be_swapped(procedure, search):
    model = FAMBSOClassifier(search, procedure=procedure, max_evals=60, random_state=0).fit(*noisy(60, 3))
    assert 0 < model.n_evals_ <= 60
    assert model.mask_.shape == (model.n_prototypes_, 3)


@BOTH
def test_one_seed_gives_one_model_which_pickles(procedure):
    X, y = noisy()
    first = FAMBSOClassifier(procedure=procedure, max_time=0.01, random_state=3).fit(X, y)
    again = FAMBSOClassifier(procedure=procedure, max_evals=first.n_evals_, random_state=3).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(first)).predict_proba(X), again.predict_proba(X))


@BOTH
def test_a_class_of_one_row_keeps_a_prototype(procedure):
    X, y = noisy(60)
    y[0] = 2
    assert 2 in FAMBSOClassifier(QUICK, procedure=procedure, random_state=0).fit(X, y).prototype_classes_


def test_grid_search_reaches_the_search():
    X, y = load_wine(return_X_y=True)
    grid = {"vigilance": [0.6, 0.8], "search__threshold": [0.4]}
    best = GridSearchCV(FAMBSOClassifier(QUICK, random_state=0), grid, cv=2).fit(X, y).best_estimator_
    assert best.search.threshold == 0.4
    assert cross_val_score(best, X, y, cv=2).mean() > 0.8


@pytest.mark.parametrize(
    ("settings", "extra", "message"),
    [
        ({"procedure": "best"}, {}, "procedure"),
        ({"search": "nope"}, {}, "no search"),
        ({"max_features": 2, "procedure": "published"}, {}, "max_features"),
        ({"validation_fraction": 1}, {}, "validation_fraction"),
        ({}, {"X_val": [[0] * 6], "y_val": [0]}, "X_val needs"),
        ({"procedure": "published"}, {"X_val": [[0] * 6]}, "both"),
        ({}, {"X": np.ones((200, 2))}, "constant"),
    ],
)
def test_bad_input_is_named(settings, extra, message):
    X, y = noisy()
    with pytest.raises(ValueError, match=message):
        FAMBSOClassifier(**settings).fit(**{"X": X, "y": y, **extra})
