import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewer import FuzzyARTMAP
from tests.models import artmap_oracle as oracle
from tests.scoring.responses import RAGGED_SHAPES, both_responses, ragged_fold


@parametrize_with_checks([FuzzyARTMAP()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_worked_example():
    X, y = [[0.1, 0.2], [0.3, 0.4], [0.8, 0.9], [0.2, 0.3]], [0, 0, 1, 1]
    model = FuzzyARTMAP(0.5, bounds=(0, 1)).fit(X, y)
    assert_allclose(model.weights_, [[0.1, 0.2, 0.7, 0.6], [0.8, 0.9, 0.2, 0.1], [0.2, 0.3, 0.8, 0.7]])
    assert model.prototype_classes_.tolist() == [0, 1, 1]
    assert_allclose(model._respond([[0.75, 0.1]]).class_choices, [[0.6558, 0.6247]], atol=5e-5)
    assert model.predict([[0.75, 0.1]]).tolist() == [0]


@given(
    seed=st.integers(0, 999),
    n_features=st.integers(1, 9),
    levels=st.sampled_from([1, 3, 1000]),
    vigilance=st.sampled_from([0.0, 0.5, 0.8, 1.0]),
    rate=st.sampled_from([1.0, 0.4]),
)
def test_equals_the_plain_algorithm_to_the_last_bit(seed, n_features, levels, vigilance, rate):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, levels + 1, (60, n_features)) / levels, rng.integers(0, 3, 45)
    model = FuzzyARTMAP(vigilance, learning_rate=rate, bounds=(0, 1)).fit(X[:45], y)
    weights, owners = oracle.train(X[:45], y, vigilance, rate)
    assert_array_equal(model.weights_, weights)
    assert_array_equal(model.predict(X), oracle.predict(weights, owners, X))
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))


@pytest.mark.checked
@pytest.mark.parametrize(("n_train", "n_test", "n_columns"), [(1, 1, 1), *RAGGED_SHAPES])
@pytest.mark.parametrize("vigilance", [0.5, 1.0])  # at 1, every row becomes a prototype
def test_ragged_shapes_equal_the_plain_algorithm(n_train, n_test, n_columns, vigilance):
    rng = np.random.default_rng(0)
    X, y, test = rng.random((n_train, n_columns)), np.arange(n_train) % 3, rng.random((n_test, n_columns))
    model = FuzzyARTMAP(vigilance, bounds=(0, 1)).fit(X, y)
    weights, owners = oracle.train(X, y, vigilance)
    assert_array_equal(model.weights_, weights)
    assert_array_equal(model.predict(test), oracle.predict(weights, owners, test))
    fold, masks = ragged_fold(n_train, n_test, n_columns, 3)
    assert_allclose(*both_responses(FuzzyARTMAP(vigilance), fold, masks, "predict_proba"), rtol=1e-12)


@pytest.mark.checked
def test_rows_processed_together_see_each_others_changes():
    rng = np.random.default_rng(0)
    # Runs of three like rows: the first founds a box and the next two must widen it.
    y = np.arange(123) // 3 % 5
    X = 0.9 * np.repeat(rng.random((41, 400)), 3, axis=0) + 0.1 * rng.random((123, 400))
    model = FuzzyARTMAP(0.8, bounds=(0, 1)).fit(X, y)
    assert model.n_prototypes_ == 41
    assert_array_equal(model.weights_, oracle.train(X, y, 0.8)[0])


@pytest.mark.checked
def test_batches_equal_one_fit_under_fixed_bounds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2500, 6)), np.sort(rng.choice(list("abc"), 2500))[::-1]
    whole, batched = FuzzyARTMAP(0.9, bounds=(-2, 2)).fit(X, y), FuzzyARTMAP(0.9, bounds=(-2, 2))
    for part in np.array_split(np.arange(2500), 7):
        batched.partial_fit(X[part], y[part])
    assert whole.n_prototypes_ > 1024
    assert_array_equal(batched.weights_, whole.weights_)
    assert_array_equal(batched.predict_proba(X), whole.predict_proba(X))


def test_boxes_keep_their_place_when_the_range_widens():
    model = FuzzyARTMAP(0.0).partial_fit([[0, 5], [1, 5], [3, 5], [4, 5]], list("aabb"))
    model.partial_fit([[-10, 0], [20, 10], [30, 10]], list("cde"))
    lower = model.data_min_ + model.weights_[:2, :2] * (model.data_max_ - model.data_min_)
    upper = model.data_max_ - model.weights_[:2, 2:] * (model.data_max_ - model.data_min_)
    assert_allclose(lower, [[0, 5], [3, 5]], atol=1e-12)
    assert_allclose(upper, [[1, 5], [4, 5]])
    assert model.predict([[0.5, 5], [3.5, 5], [-10, 0], [20, 10], [30, 10]]).tolist() == list("abcde")


def test_a_class_yet_to_come_has_no_probability():
    model = FuzzyARTMAP().partial_fit([[0], [1]], [1, 3], classes=[1, 2, 3])
    assert model.predict_proba([[0.4]])[0, 1] == 0


@pytest.mark.parametrize(
    ("labels", "wanted", "unknown"),
    [
        (["a", "b"], None, "unknown"),
        (["unknown", "b"], None, "unknown?"),
        ([0, 1], None, -1),
        ([-1, 1], None, -2),
        ([0, 1], "?", "?"),
        (["a", "b"], 0, 0),
    ],
)
def test_a_poor_match_is_unknown(labels, wanted, unknown):
    model = FuzzyARTMAP(reject_below=0.8, unknown_label=wanted).fit([[0.0], [1.0]], labels)
    assert model.predict([[0.1], [0.5], [0.9]]).tolist() == [labels[0], unknown, labels[1]]


def test_units_do_not_matter_and_grid_search_works():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), FuzzyARTMAP())
    search = GridSearchCV(pipeline, {"fuzzyartmap__vigilance": [0.5, 0.8]}).fit(X[::2], y[::2])
    plain = FuzzyARTMAP(search.best_estimator_[-1].vigilance).fit(X[::2], y[::2])
    assert_array_equal(search.predict(X[1::2]), plain.predict(X[1::2]))
    assert plain.score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize(
    "setting",
    [
        {"vigilance": 1.5},
        {"vigilance": np.nan},
        {"choice": 0},
        {"learning_rate": 0},
        {"reject_below": -1},
        {"bounds": (1, 0)},
        {"bounds": 3},
        {"bounds": ([0, 0, 0], 1)},
        {"unknown_label": 1},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        FuzzyARTMAP(**setting).fit([[0, 1], [1, 0]], [0, 1])
