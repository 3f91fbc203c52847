import json
import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from fewer import FAMBSOClassifier, FuzzyARTMAP, assess
from fewer._assessment.summary import stability

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def test_equals_nested_cross_validation_by_hand(table, quick):
    X, y = table
    selector = quick(random_state=0)
    result = assess(selector, X, y, cv=FOLDS)
    fits = [clone(selector).fit(X[train], y[train]) for train, _ in FOLDS.split(X, y)]
    plain = make_pipeline(MinMaxScaler(), KNeighborsClassifier())
    assert result.folds["score"].tolist() == pytest.approx(cross_val_score(selector, X, y, cv=FOLDS))
    assert result.baseline == pytest.approx(cross_val_score(plain, X, y, cv=FOLDS).mean())
    assert result.score == pytest.approx(result.folds["score"].mean())
    assert result.difference == pytest.approx(result.score - result.baseline)
    assert result.frequencies.tolist() == pytest.approx(np.mean([fit.support_ for fit in fits], axis=0))
    assert result.sizes.tolist() == [fit.support_.sum() for fit in fits]
    assert result.found
    assert not hasattr(selector, "support_")


def test_the_usual_figures_equal_scikit_learns(table, quick):
    X, y = table
    labels = np.where((y == 1) & (np.arange(120) < 50), "ill", "well")
    result = assess(quick(scoring="balanced_accuracy"), X, labels, cv=FOLDS, random_state=0)
    assert (result.metric, result.positive_class) == ("balanced_accuracy", "ill")
    for name, column in (("selected", "predicted"), ("all columns", "baseline")):
        pair = result.predictions["actual"], result.predictions[column]
        assert result.metrics[name].drop("roc_auc").to_dict() == pytest.approx(
            {
                "accuracy": metrics.accuracy_score(*pair),
                "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
                "f_measure": metrics.f1_score(*pair, pos_label="ill"),
                "sensitivity": metrics.recall_score(*pair, pos_label="ill"),
                "specificity": metrics.recall_score(*pair, pos_label="well"),
            }
        )
    assert result.chance == 0.5
    assert (result.predictions["actual"] == labels[result.predictions["row"]]).all()
    expected = metrics.confusion_matrix(result.predictions["actual"], result.predictions["predicted"])
    assert (result.confusion_matrix().to_numpy() == expected).all()


def test_stability_matches_its_definition():
    assert stability(np.array([[1, 1, 0, 0]] * 3, dtype=bool)) == 1
    assert stability(np.array([[1, 0], [0, 1]], dtype=bool)) == -1
    # With equal sizes it is Kuncheva's index: (shared * d - k²) / (k * (d - k)).
    assert stability(np.array([[1, 1, 0, 0, 0], [1, 0, 1, 0, 0]], dtype=bool)) == pytest.approx(1 / 6)
    assert np.isnan(stability(np.ones((1, 3), dtype=bool)))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_one_seed_gives_one_result_on_any_workers(table, quick, backend):
    selector = quick(search="random", max_evals=5)
    alone = assess(selector, *table, random_state=0)
    with parallel_config(backend):
        assert assess(selector, *table, random_state=0, n_jobs=2).to_dict() == alone.to_dict()
    assert assess(selector, *table, random_state=1).to_dict()["folds"] != alone.to_dict()["folds"]


def test_the_result_pickles_and_is_strict_json(table, quick):
    X, y = table
    result = assess(quick(), pd.DataFrame(X).add_prefix("c"), y, cv=[next(FOLDS.split(X, y))])
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert data["stability"] is None
    assert set(data["frequencies"]) <= {"c0", "c1"}
    assert str(pickle.loads(pickle.dumps(result))) == "\n".join(data["summary"])


@pytest.mark.parametrize(
    "build",
    [
        lambda model, quick: make_pipeline(StandardScaler(), SelectKBest(k=2), model),
        lambda model, quick: make_pipeline(StandardScaler(), quick(), model),
        lambda model, quick: make_pipeline(StandardScaler(), quick(model, max_evals=3)),
        lambda model, quick: make_pipeline(StandardScaler(), RFE(model, n_features_to_select=2, step=3)),
        lambda model, quick: make_pipeline(
            StandardScaler(), SequentialFeatureSelector(model, n_features_to_select=1, cv=2)
        ),
        lambda model, quick: GridSearchCV(
            make_pipeline(StandardScaler(), SelectKBest(), model), {"selectkbest__k": [1, 2]}, cv=2
        ),
    ],
)
def test_the_baseline_of_any_selector_is_its_model_on_all_columns(table, quick, build):
    X, y = table
    result = assess(build(RidgeClassifier(), quick), pd.DataFrame(X).add_prefix("c"), y, cv=FOLDS)
    expected = cross_val_score(make_pipeline(StandardScaler(), RidgeClassifier()), X, y, cv=FOLDS)
    assert result.folds["baseline"].tolist() == pytest.approx(expected)
    assert result.frequencies.index.tolist() == [f"c{at}" for at in range(8)]
    assert result.frequencies.idxmax() in ("c0", "c1")
    assert result.sizes.max() <= 2


def test_columns_are_named_as_the_selector_sees_them(table):
    _, y = table
    X = pd.DataFrame({"kind": np.where(y, "a", "b"), "other": list("uvw") * 40})
    result = assess(
        make_pipeline(OneHotEncoder(), SelectKBest(gap_between_means, k=2), RidgeClassifier()), X, y
    )
    assert result.frequencies[result.frequencies > 0].to_dict() == {"kind_a": 1, "kind_b": 1}
    assert len(result.frequencies) == 5


def gap_between_means(X, y):
    return np.abs(np.asarray(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))).ravel()


def test_fam_bso_is_set_against_plain_fuzzy_artmap(table):
    X, y = table
    result = assess(FAMBSOClassifier(vigilance=0.6, max_evals=30, random_state=0), X, y, cv=FOLDS)
    expected = cross_val_score(FuzzyARTMAP(vigilance=0.6), X, y, cv=FOLDS)
    assert result.folds["baseline"].tolist() == pytest.approx(expected)
    assert result.found


def test_a_rejected_row_counts_as_wrong(table):
    result = assess(FAMBSOClassifier(reject_below=0.9, max_evals=10, random_state=0), *table, cv=FOLDS)
    matrix = result.confusion_matrix()
    assert matrix[-1].sum() > 0
    assert result.score == pytest.approx((matrix.loc[0, 0] + matrix.loc[1, 1]) / 120)


def test_regression_leads_with_pooled_r2(table, quick):
    X, _ = table
    y = X[:, 3] * 2 + X[:, 4]
    result = assess(quick(task="regression"), sparse.csr_matrix(X), y, cv=3, random_state=0)
    assert result.score == pytest.approx(metrics.r2_score(y, result.predictions["predicted"]))
    assert result.metrics.loc["mae", "selected"] > 0
    assert "Held-out R²" in str(result)
    assert result.frequencies[[3, 4]].tolist() == [1, 1]


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "neg_log_loss", metrics.make_scorer(metrics.fbeta_score, beta=2)]
)
def test_any_scoring_gives_scikit_learns_fold_scores(table, scoring):
    pipeline = make_pipeline(SelectKBest(k=2), GaussianNB())
    result = assess(pipeline, *table, cv=FOLDS, scoring=scoring)
    expected = cross_val_score(pipeline, *table, cv=FOLDS, scoring=scoring)
    assert result.folds["score"].tolist() == pytest.approx(expected)
    assert result.score == pytest.approx(expected.mean())
    assert result.interval[0] < result.score < result.interval[1] <= (0 if scoring == "neg_log_loss" else 1)
    assert result.found


def test_the_selectors_scoring_leads_unless_another_is_given(table, quick):
    assert assess(quick(scoring="f1"), *table, cv=2).metric == "f1"
    assert assess(quick(scoring="f1"), *table, cv=2, scoring="accuracy").metric == "accuracy"


def test_several_outputs(table, quick):
    X, _ = table
    result = assess(quick(Ridge(), cv=2), X[:, 2:6], X[:, 2:4] + 0.1 * X[:, 6:], cv=4)
    assert result.found
    assert result.score > 0.9


def test_leave_one_out_scores_the_pooled_rows(table):
    X, y = table
    pipeline = make_pipeline(SelectKBest(k=2), GaussianNB())
    result = assess(pipeline, X[:24], y[:24], cv=LeaveOneOut(), scoring="roc_auc")
    assert 0.5 < result.interval[0] < result.score <= 1


def test_weights_reach_the_search_the_model_and_the_metric(table, quick):
    X, y = table
    weights = np.random.default_rng(0).exponential(size=120) ** 2
    selector = quick(GaussianNB(), cv=2, max_features=1)
    result = assess(selector, X[:, :3], y, sample_weight=weights, cv=FOLDS, scoring="accuracy")
    for fold, (train, test) in zip(result.folds.itertuples(), FOLDS.split(X, y), strict=True):
        for model, score in ((clone(selector), fold.score), (GaussianNB(), fold.baseline)):
            model.fit(X[train, :3], y[train], sample_weight=weights[train])
            assert score == pytest.approx(model.score(X[test, :3], y[test], sample_weight=weights[test]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_model_that_fails_on_all_columns_still_gets_its_score(table, quick):
    X, y = table
    X[::3, 2] = np.nan
    result = assess(quick(GaussianNB(), cv=2, max_features=1), X[:, :3], y, cv=FOLDS)
    assert result.found
    assert np.isnan(result.baseline)
    assert "fails on all columns: Input X contains NaN" in str(result)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupted_search_is_no_finished_fold(table, quick, n_jobs):
    def press_ctrl_c(status):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        assess(quick(callback=press_ctrl_c), *table, n_jobs=n_jobs)


def test_bad_input_names_its_cause(table, quick):
    X, y = table
    everything = np.arange(120)
    for message, selector, settings in [
        ("no model to predict with", SelectKBest(), {}),
        ("Give a selector", "knn", {}),
        ("no estimator named 'knnn'", quick("knnn"), {}),
        ("generator", quick(cv=FOLDS.split(X, y)), {}),
        ("one name or one callable", quick(), {"scoring": ["f1", "accuracy"]}),
        ("trains on some of its test rows", quick(), {"cv": [(everything, everything[:9])]}),
        ("groups has 3", quick(), {"groups": [1, 2, 3]}),
    ]:
        with pytest.raises(ValueError, match=message):
            assess(selector, X, y, **settings)
    with pytest.raises(ValueError, match='task="regression"'):
        assess(quick("lda"), X, X[:, 0])
