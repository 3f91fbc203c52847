from contextlib import suppress
from random import Random
from unittest import SkipTest

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import estimator_checks_generator

from fewer import FeatureSelector, GPmtfsClassifier
from fewer._models.gpmtfs import MAX_DEPTH, Evaluator, as_text, grow, mutated, random_branch
from fewer.search import GPmtfs

QUICK = {"population": 200, "iterations": 10}


def product_table():
    """The class is the sign of a product, so neither of its two columns says anything alone."""
    X = np.random.default_rng(0).standard_normal((200, 8))
    X[1::2] = -X[::2]  # so that standardising moves no zero
    return X, X[:, 2] * X[:, 5] > 0


def test_it_is_a_scikit_learn_classifier():
    for model, check in estimator_checks_generator(GPmtfsClassifier(population=30, iterations=2)):
        # Only the checks of accuracy need a real search.
        if check.func.__name__ in ("check_classifiers_train", "check_classifiers_classes"):
            model = GPmtfsClassifier(population=400, iterations=12)
        with suppress(SkipTest):
            check(model)


@pytest.mark.checked
def test_expressions_mean_what_they_print():
    random, row = Random(0), np.random.default_rng(0).standard_normal(3)
    evaluate, compared = Evaluator(row[None]), 0
    for number in range(100):
        nodes = mutated(grow([0, 1, 2], 5, random, full=number % 2), [0, 1, 2], random)
        nodes = nodes[random_branch(nodes, random)] if number % 3 else nodes
        try:
            expected = eval(as_text(nodes, "abc"), dict(zip("abc", row.tolist(), strict=True)))
        except ZeroDivisionError:
            continue
        assert evaluate(nodes)[0] == pytest.approx(expected)
        compared += 1
    assert compared > 80


def test_division_by_zero_gives_one():
    assert Evaluator(np.array([[6.0, 0.0], [6.0, 3.0]]))([-4, 0, 1]).tolist() == [1, 2]


@pytest.mark.parametrize("chain", [lambda n: [-1] * n + [0] * (n + 1), lambda n: [-1, 0] * n + [0]])
def test_deep_expressions_are_refused(chain):
    evaluate = Evaluator(np.ones((1, 1)))
    assert evaluate(chain(MAX_DEPTH - 1)).tolist() == [MAX_DEPTH]
    assert evaluate(chain(MAX_DEPTH)) is None
    assert evaluate(chain(100)) is None


def test_it_finds_an_interaction_and_ranks_its_columns_first():
    X, y = product_table()
    model = GPmtfsClassifier(iterations=10, runs=2, random_state=0).fit(X[:140], y[:140])
    assert set(np.argsort(-model.feature_importances_)[:2]) == {2, 5}
    assert model.score(X[140:], y[140:]) > 0.9


def test_predictions_rest_on_the_support_alone():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X.assign(constant=0.1)
    model = GPmtfsClassifier(**QUICK, max_features=2, random_state=0).fit(X, y)
    used = X.columns[model.support_]
    assert 1 <= len(used) <= 2
    assert (model.predict(X * model.support_) == model.predict(X)).all()
    assert [name for name in X if name in " ".join(model.formulas().values())] == list(used)


def test_the_method_keeps_those_columns_whatever_the_estimator():
    X, y = product_table()
    first, second = (
        FeatureSelector(name, search=GPmtfs(**QUICK), random_state=0).fit(X, y) for name in ("knn", "lda")
    )
    assert first.support_.tolist() == second.support_.tolist()
    assert first.n_evals_ == 1


def test_the_method_refuses_regression():
    X, _ = product_table()
    with pytest.raises(ValueError, match="class labels"):
        FeatureSelector(search="gpmtfs", task="regression").fit(X, X[:, 0])
