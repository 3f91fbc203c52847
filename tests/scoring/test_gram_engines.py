import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import Ridge, RidgeClassifier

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

# Tall; more columns than rows; and too wide for a Gram matrix of the whole table.
SHAPES = [(150, 8), (150, 45), (45, 58), (45, 200)]


def masks_of_all_sizes(n_columns):
    sizes = np.minimum([1, 2, 3, 7, 15, 16, 24, 29, 30, 31, n_columns], n_columns)
    return np.random.default_rng(0).permuted(np.arange(n_columns) < sizes[:, None], axis=1)


def assert_same(model, X, y, masks, response, weights=None):
    case = model, X, y, masks, response, weights
    assert_allclose(from_engine(*case), from_model(*case), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "n_classes", "response"),
    [
        (Ridge(), 0, "predict"),
        (Ridge(0.01, fit_intercept=False, solver="svd"), 0, "predict"),
        (RidgeClassifier(), 2, "predict"),
        (RidgeClassifier(30, class_weight="balanced"), 2, "decision_function"),
        (RidgeClassifier(class_weight={1: 3}), 4, "predict"),
    ],
)
def test_ridge_equals_scikit_learns(shape, weighted, model, n_classes, response):
    weights = some_weights(shape[0]) if weighted else None
    assert_same(model, *table(*shape, n_classes), masks_of_all_sizes(shape[1]), response, weights)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("model", "n_classes", "response"),
    [
        (LDA(), 2, "predict"),
        (LDA(), 2, "predict_proba"),
        (LDA(priors=[0.2, 0.8]), 2, "decision_function"),
        (LDA(), 4, "predict"),
        (LDA(priors=[0.1, 0.2, 0.3, 0.4]), 4, "predict_proba"),
    ],
)
def test_lda_equals_scikit_learns(shape, model, n_classes, response):
    masks = masks_of_all_sizes(shape[1])
    masks[0] = np.arange(shape[1]) == 0
    assert_same(model, *table(*shape, n_classes), masks, response)


@pytest.mark.checked
@pytest.mark.parametrize("shape", RAGGED_SHAPES)
@pytest.mark.parametrize(
    ("model", "n_classes", "response"),
    [
        (Ridge(), 0, "predict"),
        (RidgeClassifier(), 3, "predict"),
        (LDA(), 2, "decision_function"),
        (LDA(), 3, "predict_proba"),
    ],
)
def test_ragged_shapes_equal_scikit_learns(shape, model, n_classes, response):
    ours, theirs = both_responses(model, *ragged_fold(*shape, n_classes), response)
    assert_allclose(ours, theirs, rtol=1e-6, atol=1e-8)


@pytest.mark.checked
@pytest.mark.parametrize("n_columns", [2, 14, 15, 16, 17])
@pytest.mark.parametrize("n_classes", [2, 3, 18])
def test_ragged_singular_subsets_equal_scikit_learns(n_columns, n_classes):
    fold, masks = ragged_fold(60, 17, n_columns, n_classes)
    fold.train[:, :-1] = fold.train[:, -1:]
    assert_allclose(*both_responses(LDA(), fold, masks, "predict_proba"), rtol=1e-6, atol=1e-8)


@pytest.mark.checked
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("noise", [0, 1e-6, 1e-3])
def test_lda_drops_the_same_singular_directions(n_classes, noise):
    X, y = table(n_classes=n_classes)
    X[:, 2] = X[:, 0] - 2 * X[:, 1] + noise * X[:, 2]
    X[::3, 2] += noise  # the test rows leave the plane, so the choice of direction shows
    X = np.c_[X, X[:, [5]] == np.arange(4), y == 1]
    assert_same(LDA(), X, y, np.vstack([some_masks(13), np.ones(13, dtype=bool)]), "predict_proba")


def test_lda_drops_a_faint_direction_between_the_classes():
    X, y = table(n_classes=3)
    X[:, 0] += 1e6 * (y == 0)
    assert_same(LDA(), X, y, some_masks(8), "predict")


@pytest.mark.parametrize("model", [LDA(), RidgeClassifier()])
def test_offsets_and_scales_cost_no_precision(model):
    X, y = table()
    assert_same(model, X * np.logspace(-3, 4, 8) + [0, 0, 0, 0, 0, 1.7e9, 0, 0], y, some_masks(8), "predict")


@pytest.mark.parametrize("model", [LDA(), RidgeClassifier()])
def test_a_response_does_not_depend_on_the_batch(model):
    X, y = table(45, 58)
    masks = masks_of_all_sizes(58)[::-1]
    alone = [from_engine(model, X, y, mask[None], "decision_function")[0] for mask in masks]
    assert_array_equal(from_engine(model, X, y, masks, "decision_function"), alone)


@pytest.mark.parametrize(("name", "scoring"), [("lda", "neg_brier_score"), ("ridge", None), ("svm", None)])
def test_short_names_are_served_when_a_fold_lacks_a_class(name, scoring):
    X, y = table(n_classes=3)
    y[y > 0] += 1
    y[0] = 1
    folds = [(np.arange(50, 150), np.arange(50)), (np.arange(100), np.arange(100, 150))]
    fast, plain = (SubsetScorer(name, X, y, cv=folds, scoring=scoring, engine=e) for e in ("auto", "sklearn"))
    assert (fast.engine, fast.exact) == (name, name != "svm")
    assert_allclose(fast.score(some_masks(8)), plain.score(some_masks(8)), atol=1e-9 if fast.exact else 0.011)


def test_a_singular_problem_with_no_penalty_is_handed_over():
    X, y = table(n_classes=0)
    assert np.isnan(from_engine(Ridge(0), X[:, [0, 0]], y, np.ones((1, 2), dtype=bool))).all()


def test_ridge_on_a_sparse_table_is_close_and_marked_inexact():
    X, y = table(n_classes=0)
    scorer, mask = SubsetScorer(Ridge(), sparse.csr_array(X), y), some_masks(8)[0]
    assert (scorer.engine, scorer.exact) == ("ridge", False)
    assert scorer.score([mask])[0] == pytest.approx(scorer.rescore(mask), abs=1e-3)


@pytest.mark.parametrize("shape", [(30, 5000), (5000, 30)])
@pytest.mark.parametrize("model", [LDA(), RidgeClassifier()])
def test_memory_stays_in_proportion_to_the_table(shape, model):
    X, y = table(*shape)
    from_engine(model, *table(), some_masks(8))
    tracemalloc.start()
    from_engine(model, X, y, some_masks(shape[1]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LDA(solver="lsqr", shrinkage="auto"), "solver"),
        (LDA(priors=[0.5, 0.2, 0.3]), "priors"),
        (RidgeClassifier(positive=True), "positive"),
        (RidgeClassifier(solver="sag"), "solver"),
        (RidgeClassifier(alpha=-1), "alpha"),
    ],
)
def test_other_settings_are_declined_by_name(model, cause):
    scorer = SubsetScorer(model, *table())
    assert scorer.engine == "sklearn"
    assert cause in scorer.engine_note
