import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from fewer import SubsetScorer
from tests.scoring.responses import (
    RAGGED_SHAPES,
    both_responses,
    from_engine,
    from_model,
    ragged_fold,
    some_masks,
    some_weights,
    table,
)


def svm(**settings):
    return SVC(kernel="linear", **settings)


@pytest.mark.parametrize(("n_rows", "n_columns", "n_classes"), [(300, 8, 2), (300, 40, 5), (60, 300, 3)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("settings", [{}, {"C": 0.05}, {"C": 10}, {"class_weight": "balanced"}])
def test_predictions_agree_with_svc(n_rows, n_columns, n_classes, weighted, settings):
    X, y = table(n_rows, n_columns, n_classes)
    weights = some_weights(n_rows) if weighted else None
    case = svm(**settings), minmax_scale(X), y, some_masks(n_columns), "predict", weights
    assert (from_engine(*case) == from_model(*case)).mean() >= 0.99


@pytest.mark.checked
@pytest.mark.parametrize("shape", [(2, 1, 1), (3, 1, 16), *RAGGED_SHAPES])
def test_ragged_shapes_agree_with_svc(shape):
    ours, theirs = both_responses(svm(C=0.3), *ragged_fold(*shape, 2), "decision_function")
    # Values that hardly differ are left to SVC.
    answered = ~np.isnan(ours[:, 0])
    assert_allclose(ours[answered], theirs[answered], atol=0.05)
    assert (np.ptp(theirs[~answered], axis=1) < 0.6).all()
    ours, theirs = both_responses(svm(C=0.3), *ragged_fold(*shape, 3), "predict")
    assert (ours == theirs).mean() >= 0.97


@pytest.mark.parametrize("name", ["sonar", "musk1", "vehicle", "glass", "zoo"])
def test_predictions_agree_on_real_tables(uci, name):
    X, y = uci(name)
    case = svm(), minmax_scale(X), np.unique(y, return_inverse=True)[1], some_masks(X.shape[1])
    assert (from_engine(*case) == from_model(*case)).mean() >= 0.99


@pytest.mark.parametrize("cost", [0.03, 1])
def test_decision_values_are_close_even_far_from_the_origin(cost):
    X, y = table()
    ours = from_engine(svm(C=cost), X + 1e9, y, some_masks(8), "decision_function")
    assert_allclose(ours, from_model(svm(C=cost), X, y, some_masks(8), "decision_function"), atol=0.05)


def test_a_response_does_not_depend_on_the_batch():
    X, y = table(n_columns=34)
    masks = some_masks(34)
    alone = [from_engine(svm(), X, y, mask[None], "decision_function")[0] for mask in masks]
    assert_array_equal(from_engine(svm(), X, y, masks, "decision_function"), alone)


@pytest.mark.checked
def test_a_descent_that_does_not_converge_hands_over():
    X, y = table(60)
    X[:, 2] *= 300
    masks = np.ones((1, 8), dtype=bool)
    assert np.isnan(from_engine(svm(), X, y, masks)).all()
    scorer = SubsetScorer(svm(), X, y, cv=[(np.flatnonzero(np.arange(60) % 3), np.arange(0, 60, 3))])
    assert scorer.engine == "svm"
    assert scorer.score(masks)[0] == scorer.rescore(masks[0])


def test_the_short_name_is_served_and_marked_inexact():
    scorer = SubsetScorer("svm", *table())
    assert (scorer.engine, scorer.exact) == ("svm", False)


@pytest.mark.parametrize(
    "settings", [{"kernel": "rbf"}, {"max_iter": 10}, {"break_ties": True}, {"C": -1}, {"tol": 0.5}]
)
def test_other_machines_are_declined_by_name(settings):
    scorer = SubsetScorer(svm().set_params(**settings), *table())
    assert scorer.engine == "sklearn"
    assert next(iter(settings)) in scorer.engine_note
