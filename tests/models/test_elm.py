import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_wine, make_circles
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import check_estimator

from fewer import ELM, FeatureSelector, SubsetScorer


def test_it_is_a_scikit_learn_classifier():
    check_estimator(ELM())


def test_it_solves_the_ridge_problem_of_its_random_layer():
    X, y = load_wine(return_X_y=True)
    model = ELM(ridge=0.01, random_state=0).fit(X, y)
    biases, weights = model.layer_[0], model.layer_[1:]
    assert weights.shape == (13, 178 // 3)
    assert biases.min() >= 0
    assert -1 <= weights.min() < -0.9 < 0.9 < weights.max() <= 1
    hidden = expit(minmax_scale(X) @ weights + biases)
    outputs = hidden @ np.linalg.inv(hidden.T @ hidden + 0.01 * np.eye(59)) @ hidden.T @ np.eye(3)[y]
    np.testing.assert_allclose(model.decision_function(X), outputs, atol=1e-7)


def test_it_learns_a_curved_border_in_any_units():
    X, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    assert cross_val_score(ELM(random_state=0), X * [1e6, 1e-3] + 1e3, y).mean() > 0.97


@pytest.mark.parametrize(("load", "scoring"), [(load_wine, "accuracy"), (load_breast_cancer, "roc_auc")])
def test_the_engine_scores_as_scikit_learn_does(load, scoring):
    X, y = load(return_X_y=True)
    masks = np.random.default_rng(0).random((5, X.shape[1])) < 0.5
    scorer = SubsetScorer(ELM(random_state=3), X, y, scoring=scoring)
    expected = [cross_val_score(ELM(random_state=3), X[:, mask], y, scoring=scoring).mean() for mask in masks]
    assert scorer.engine == "elm"
    np.testing.assert_allclose(scorer.score(masks), expected)


def test_a_bad_setting_is_named_through_the_selector():
    with pytest.raises(ValueError, match="hidden_units"):
        FeatureSelector(ELM(0), search="sfs").fit(*load_wine(return_X_y=True))
