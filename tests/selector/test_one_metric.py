"""A metric means the same however it is spelled, and serves both the search and the assessment."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from fewer import FeatureSelector, assess, compare
from fewer._core.metrics import CUSTOM, as_metric

X, Y = make_classification(150, 12, n_informative=4, weights=[0.8], random_state=0)


@pytest.mark.parametrize(
    ("name", "scorer"),
    [
        ("accuracy", make_scorer(metrics.accuracy_score)),
        ("f1_macro", make_scorer(metrics.f1_score, average="macro")),
        ("f1", make_scorer(metrics.f1_score, pos_label=1)),
        ("roc_auc", make_scorer(metrics.roc_auc_score, response_method="predict_proba")),
        (
            "neg_log_loss",
            make_scorer(metrics.log_loss, greater_is_better=False, response_method="predict_proba"),
        ),
    ],
)
def test_a_scorer_selects_as_its_name_does(name, scorer):
    by_name, by_scorer = (
        FeatureSelector("knn", scoring=each, random_state=0).fit(X, Y) for each in (name, scorer)
    )
    pd.testing.assert_frame_equal(by_scorer.history_, by_name.history_)
    assert by_scorer.get_support().tolist() == by_name.get_support().tolist()
    assert by_scorer.scoring_ == name
    assert assess(by_scorer, X, Y, cv=2).sentences() == assess(by_name, X, Y, cv=2).sentences()


def test_every_named_scorer_is_recognised():
    assert [name for name in get_scorer_names() if as_metric(get_scorer(name)).name != name] == []


@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(metrics.accuracy_score, greater_is_better=False),
        make_scorer(metrics.f1_score, pos_label=0),
        make_scorer(metrics.roc_auc_score),  # of predicted classes, not of their scores
        make_scorer(metrics.balanced_accuracy_score, adjusted=True),
    ],
)
def test_a_scorer_that_differs_stays_itself(scorer):
    assert (as_metric(scorer).name, as_metric(scorer).scoring) == (CUSTOM, scorer)


@pytest.mark.parametrize(("search", "metric"), [("auto", "balanced_accuracy"), ("sfs", "accuracy")])
def test_the_assessment_uses_the_metric_of_the_search(search, metric):
    selector = FeatureSelector("lda", search=search, random_state=0).fit(X, Y)
    assert selector.scoring_ == assess(selector, X, Y, cv=2).metric == metric


def test_every_fold_and_method_searches_by_the_metric_of_the_whole_table(monkeypatch):
    used, fit = [], FeatureSelector.fit
    monkeypatch.setattr(FeatureSelector, "fit", lambda self, *data: used.append(fit(self, *data).scoring_))
    # Three to one in all, but not in the training rows of every fold.
    y = np.arange(148) % 4 == 0
    assert compare(["auto", "sfs"], X[:148], y, cv=3, max_evals=3).to_dict()["metric"] == "balanced_accuracy"
    assert set(used) == {"balanced_accuracy"}
