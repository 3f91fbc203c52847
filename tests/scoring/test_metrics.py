import numpy as np
import pytest
import sklearn
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fewer import SubsetScorer
from fewer._core.metrics import metric_named
from fewer._core.target import Target

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")

MASKS = np.array([[1, 1, 0, 0, 1], [0, 1, 1, 1, 0]], dtype=bool)
FOLDS = list(KFold(2, shuffle=True, random_state=0).split(range(90)))
WEIGHTS = np.random.default_rng(0).integers(0, 4, 90) * 0.7


def names_for(model, n_classes):
    target = Target(np.arange(n_classes or 9), None, "classification" if n_classes else "regression")
    return [name for name in get_scorer_names() if metric_named(name).formula(target, model)]


def table(n_classes):
    if not n_classes:
        return make_regression(90, 5, noise=20, random_state=0)
    return make_classification(
        90, 5, n_informative=4, n_redundant=0, n_classes=n_classes, flip_y=0.3, random_state=0
    )


def by_scikit_learn(model, X, y, name, weights):
    return [
        [
            get_scorer(name)(
                model.fit(X[train][:, mask], y[train]),
                X[test][:, mask],
                y[test],
                sample_weight=None if weights is None else weights[test],
            )
            for train, test in FOLDS
        ]
        for mask in MASKS
    ]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_every_metric_equals_scikit_learns_on_the_fast_path(n_classes, weights, monkeypatch):
    X, y = table(n_classes)
    model = KNeighborsClassifier() if n_classes else KNeighborsRegressor()
    for name in names_for(model, n_classes):
        if "ovo" in name and n_classes > 2 and weights is not None:
            continue  # scikit-learn has no weighted form to compare with
        if name == "neg_brier_score" and n_classes > 2 and sklearn.__version__.startswith("1.6."):
            continue  # nor, in that version, a form for several classes
        scorer = SubsetScorer(model, X, y, cv=FOLDS, scoring=name, sample_weight=weights)
        monkeypatch.setattr(scorer, "_clones", None)
        expected = by_scikit_learn(model, X, y, name, weights)
        np.testing.assert_allclose(scorer.fold_scores(MASKS), expected, rtol=1e-12, atol=1e-14, err_msg=name)


def test_the_common_names_are_served():
    assert set(names_for(KNeighborsClassifier(), 2)) >= {
        *("accuracy", "balanced_accuracy", "f1", "f1_macro", "f1_micro", "f1_weighted", "matthews_corrcoef"),
        *("roc_auc", "roc_auc_ovr", "roc_auc_ovo_weighted", "neg_log_loss", "neg_brier_score"),
    }
    assert set(names_for(KNeighborsRegressor(), 0)) >= {
        *("r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error")
    }


@pytest.mark.parametrize("name", ["roc_auc", "neg_log_loss", "f1", "average_precision", "neg_brier_score"])
def test_fitted_clones_get_the_same_metrics(name):
    X, y = table(2)
    y = y + 1  # the positive class of f1 is the label 1, and of the others the greater label
    scorer = SubsetScorer(LogisticRegression(), X, y, cv=FOLDS, scoring=name, engine="sklearn")
    expected = by_scikit_learn(LogisticRegression(), X, y, name, None)
    np.testing.assert_allclose(scorer.fold_scores(MASKS), expected)


@pytest.mark.parametrize("name", ["balanced_accuracy", "f1_macro", "f1_weighted", "matthews_corrcoef"])
def test_a_class_missing_from_a_fold(name):
    X, y = table(2)
    y[FOLDS[0][1][:6]] = 2
    scorer = SubsetScorer(KNeighborsClassifier(1), X, y, cv=FOLDS, scoring=name)
    np.testing.assert_allclose(
        scorer.fold_scores(MASKS), by_scikit_learn(KNeighborsClassifier(1), X, y, name, None)
    )


@pytest.mark.parametrize("name", ["neg_log_loss", "neg_brier_score"])
def test_probability_scores_survive_a_rare_class(name):
    X, y = table(2)
    y[0] = 2
    scorer = SubsetScorer("knn", X, y, cv=FOLDS, scoring=name)
    assert scorer.score(MASKS)[0] == pytest.approx(scorer.rescore(MASKS[0]))


def test_an_undefined_metric_fails_with_scikit_learns_error():
    X, y = table(2)
    scorer = SubsetScorer("knn", X, np.array(["no", "yes"])[y], scoring="average_precision")
    assert np.isnan(scorer.score(MASKS)).all()
    assert "pos_label" in str(scorer.first_error)


def test_r2_of_a_constant_target():
    X, y = table(0)
    y[FOLDS[0][1]] = 3.0
    scorer = SubsetScorer(KNeighborsRegressor(), X, y, cv=FOLDS)
    np.testing.assert_allclose(
        scorer.fold_scores(MASKS), by_scikit_learn(KNeighborsRegressor(), X, y, "r2", None)
    )
