"""The engines of logistic regression, forests and boosting, where they can equal the model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression

from fewer import FeatureSelector, SubsetScorer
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

EXACT_LOGISTIC = LogisticRegression(tol=1e-8, max_iter=1000)
MODELS = [
    LogisticRegression(),
    ensemble.RandomForestClassifier(5),
    ensemble.ExtraTreesClassifier(5),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
]


@pytest.mark.checked
@pytest.mark.parametrize("shape", RAGGED_SHAPES[::2])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_regression_equals_scikit_learns_on_ragged_shapes(shape, n_classes):
    assert_allclose(
        *both_responses(EXACT_LOGISTIC, *ragged_fold(*shape, n_classes), "predict_proba"), atol=0.005
    )


@pytest.mark.parametrize("shape", [(150, 8), (30, 200), (45, 1100)])
def test_logistic_regression_with_weights_offsets_and_more_columns_than_rows(shape):
    X, y = table(*shape, 3)
    case = y, some_masks(shape[1], 2), "predict_proba", some_weights(len(y))
    assert_allclose(
        from_engine(EXACT_LOGISTIC, X + 1e6, *case), from_model(EXACT_LOGISTIC, X, *case), atol=0.005
    )


def coded_table(n_classes):
    """Every value has a bin of its own, and no two splits gain alike."""
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(390, 5)).astype(float)
    y = X[:, 0] - X[:, 1] + X[:, 2] * (X[:, 3] > 3) + rng.normal(size=390)
    return X, np.digitize(y, np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1])) if n_classes else y


@pytest.mark.checked
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_forest_that_draws_nothing_equals_scikit_learns(n_classes):
    kind = ensemble.RandomForestClassifier if n_classes else ensemble.RandomForestRegressor
    model, (X, y) = kind(2, bootstrap=False, max_features=None, max_depth=2), coded_table(n_classes)
    case = model, X[:375], y[:375], some_masks(5, 4), "predict_proba" if n_classes else "predict"
    assert_allclose(from_engine(*case), from_model(*case), atol=1e-3)


@pytest.mark.checked
@pytest.mark.parametrize("n_classes", [0, 2])
def test_boosting_on_few_values_equals_scikit_learns(n_classes):
    kind = ensemble.HistGradientBoostingClassifier if n_classes else ensemble.HistGradientBoostingRegressor
    model = kind(max_iter=4, max_depth=2, min_samples_leaf=1, l2_regularization=1)
    case = model, *coded_table(n_classes), some_masks(5, 3), "predict_proba" if n_classes else "predict"
    assert_allclose(from_engine(*case), from_model(*case), atol=1e-3)


@pytest.mark.checked
@pytest.mark.parametrize("kind", [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor])
def test_trees_grow_until_each_row_has_its_leaf_and_differ_from_each_other(kind):
    fold, masks = ragged_fold(200, 200, 1, 0)
    fold.test[:] = fold.train
    assert_allclose(both_responses(kind(2, bootstrap=False), fold, masks, "predict")[0][0], fold.y, atol=1e-3)
    X, y = table(n_classes=0)
    one, many = (from_engine(kind(count), X, y, some_masks(8)) - y[::3] for count in (1, 30))
    assert many.std() < 0.85 * one.std()


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_score_depends_on_the_mask_alone_and_the_winner_is_rescored(model):
    X, y = table()
    X[::9, 1] = np.nan if not isinstance(model, LogisticRegression) else X[::9, 1]
    one, two = (SubsetScorer(model, X, y, cv=3, n_jobs=n_jobs) for n_jobs in (1, 2))
    masks = some_masks(8)
    assert not one.exact
    assert one.score(masks).tolist() == [two.score(mask[None])[0] for mask in masks]
    selector = FeatureSelector(model, search="sfs", max_features=2, cv=3, random_state=0).fit(X, y)
    assert selector.search_score_ == pytest.approx(one.rescore(selector.support_))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LogisticRegression(l1_ratio=1, solver="saga"), "l1_ratio"),
        (LogisticRegression(solver="liblinear"), "solver"),
        (ensemble.RandomForestClassifier(criterion="entropy"), "criterion"),
        (ensemble.RandomForestClassifier(class_weight="balanced_subsample"), "anew"),
        (ensemble.HistGradientBoostingClassifier(monotonic_cst=[1] * 8), "monotonic_cst"),
        (ensemble.HistGradientBoostingClassifier(early_stopping=True), "early_stopping"),
        (ensemble.HistGradientBoostingClassifier(max_leaf_nodes=None), "leaves"),
    ],
)
def test_other_settings_are_declined_by_name(model, cause):
    assert cause in SubsetScorer(model, *table()).engine_note
