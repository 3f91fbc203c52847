import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fewer import SubsetScorer
from fewer._core.splits import CompactFolds
from fewer._scoring import engine_backend as fast_path
from fewer._scoring.clone_backend import CloneBackend
from fewer._scoring.engines.knn import NeighboursEngine

X, Y = make_classification(80, 6, n_informative=4, n_redundant=0, random_state=0)
FRAME = pd.DataFrame(X).add_prefix("x")
MASKS = np.array([[1, 1, 0, 0, 0, 1], [0, 1, 1, 1, 1, 0]], dtype=bool)


def by_scikit_learn(estimator, frame, y, **settings):
    return [cross_val_score(estimator, frame.loc[:, mask], y, **settings).mean() for mask in MASKS]


class Spy(ClassifierMixin, BaseEstimator):
    """Reports what it is fitted on through the class, which clones share."""

    seen = None

    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, X, y, sample_weight=None):
        Spy.seen.append((X, sample_weight, self.n_jobs))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


@pytest.fixture
def seen(monkeypatch):
    monkeypatch.setattr(Spy, "seen", [])
    return Spy.seen


@pytest.mark.parametrize(
    "estimator", [GaussianNB(), make_pipeline(StandardScaler(), LogisticRegression()), "logistic", "knn"]
)
def test_clones_score_as_in_scikit_learn(estimator):
    scorer = SubsetScorer(estimator, FRAME, Y, cv=3, engine="sklearn")
    assert (scorer.engine, scorer.exact) == ("sklearn", True)
    np.testing.assert_allclose(scorer.score(MASKS), by_scikit_learn(scorer.estimator, FRAME, Y, cv=3))


def test_preparation_is_learned_once_a_fold(monkeypatch):
    fits, fit = [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda self, X, y=None: fits.append(len(X)) or fit(self, X))
    scorer = SubsetScorer(make_pipeline(StandardScaler(), GaussianNB()), X, Y, cv=4)
    scorer.score(MASKS), scorer.score(~MASKS)
    assert fits == [60] * 4


def test_an_estimator_object_sees_the_frame_as_it_came(seen):
    frame = FRAME.assign(x1=pd.Categorical(["a", None] * 40), x5=np.arange(80, dtype=np.int8))
    weights = np.arange(80.0)
    SubsetScorer(Spy(), frame, Y, cv=KFold(2), sample_weight=weights).score(MASKS[:1])
    pd.testing.assert_frame_equal(seen[0][0], frame.loc[40:, ["x0", "x1", "x5"]])
    np.testing.assert_array_equal(seen[0][1], weights[40:])


def test_a_step_that_puts_out_frames_keeps_the_names(seen):
    SubsetScorer(make_pipeline(StandardScaler().set_output(transform="pandas"), Spy()), FRAME, Y).score(MASKS)
    assert list(seen[0][0].columns) == ["x0", "x1", "x5"]


def test_a_custom_scorer_gets_the_whole_pipeline_and_the_raw_frame():
    def scoring(estimator, frame, y):
        return estimator.score(frame, y) + frame["x1"].mean()

    scorer = SubsetScorer("knn", FRAME, Y, cv=3, scoring=scoring)
    assert "custom scorer" in scorer.engine_note
    expected = by_scikit_learn(scorer.estimator, FRAME, Y, cv=3, scoring=scoring)
    np.testing.assert_allclose(scorer.score(MASKS), expected)


def test_text_reaches_a_pipeline_that_encodes_it():
    frame = FRAME.assign(x1=np.where(X[:, 1] > 0, "up", "down"))
    encode = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    model = make_pipeline(encode, GaussianNB())
    scores = SubsetScorer(model, frame, Y, cv=2).score(MASKS)
    np.testing.assert_allclose(scores, by_scikit_learn(model, frame, Y, cv=2))


def test_an_estimators_own_score_is_respected():
    class Modest(GaussianNB):
        def score(self, X, y):
            return super().score(X, y) / 2

    scores = SubsetScorer(Modest(), FRAME, Y).score(MASKS)
    np.testing.assert_allclose(2 * scores, by_scikit_learn(GaussianNB(), FRAME, Y))


def test_several_outputs():
    values, targets = make_regression(60, 6, n_targets=2, random_state=0)
    frame, model, scoring = pd.DataFrame(values), KNeighborsRegressor(), "neg_mean_absolute_error"
    scores = SubsetScorer(model, frame, targets, scoring=scoring).score(MASKS)
    np.testing.assert_allclose(scores, by_scikit_learn(model, frame, targets, scoring=scoring))


def test_failed_and_empty_subsets_are_nan():
    scorer = SubsetScorer(make_pipeline(StandardScaler(), GaussianNB()), FRAME.assign(x0="text"), Y)
    assert np.isnan(scorer.score(np.zeros((1, 6), dtype=bool))).all()
    assert scorer.first_error is None
    assert np.isnan(scorer.score(MASKS)).tolist() == [True, False]
    assert "text" in str(scorer.first_error)
    assert scorer.score(np.zeros((0, 6), dtype=bool)).shape == (0,)


def test_an_engine_can_hand_one_fit_over(monkeypatch):
    expected = SubsetScorer("knn", X, Y).fold_scores(MASKS)
    respond = NeighboursEngine.respond

    def giving_up(self, loaded, masks):
        responses = respond(self, loaded, masks)
        responses[masks[:, 0]] = np.nan
        return responses

    monkeypatch.setattr(NeighboursEngine, "respond", giving_up)
    np.testing.assert_array_equal(SubsetScorer("knn", X, Y).fold_scores(MASKS), expected)


def test_rescore_asks_the_real_estimator(monkeypatch):
    monkeypatch.setattr(NeighboursEngine, "respond", lambda _, loaded, masks: np.zeros((len(masks), 16)))
    scorer = SubsetScorer(KNeighborsClassifier(), X, Y)
    assert scorer.score(MASKS)[0] == pytest.approx(0.5, abs=0.02)
    assert scorer.rescore(MASKS[0]) == pytest.approx(by_scikit_learn(KNeighborsClassifier(), FRAME, Y)[0])


@pytest.mark.parametrize("cv", [3, 20, LeaveOneOut()])
@pytest.mark.parametrize("scoring", [None, "f1_macro", "neg_log_loss", "neg_brier_score", "roc_auc"])
def test_a_score_is_the_same_in_any_batch_and_on_any_threads(scoring, cv, monkeypatch):
    if scoring == "roc_auc" and isinstance(cv, LeaveOneOut):
        cv = 2
    monkeypatch.setattr(fast_path, "_MIN_SECONDS_PER_THREAD", 1e-9)
    monkeypatch.setattr(fast_path, "MAX_RESPONSES", 1000)
    masks = np.arange(1, 41)[:, None] >> np.arange(6) & 1
    settings = {"cv": cv, "scoring": scoring, "sample_weight": np.linspace(0.1, 3, 80)}
    serial, threaded = (SubsetScorer("knn", X, Y, n_jobs=n_jobs, **settings) for n_jobs in (1, 3))
    alone = [serial.score([mask])[0] for mask in masks]
    np.testing.assert_array_equal(serial.score(masks), alone)
    np.testing.assert_array_equal(threaded.score(masks), alone)
    np.testing.assert_array_equal(threaded.score(masks[:4]), alone[:4])


def test_clones_run_in_processes_with_the_same_result():
    frame = FRAME.assign(x0=np.nan)
    serial, parallel = (SubsetScorer(GaussianNB(), frame, Y, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(parallel.fold_scores(MASKS), serial.fold_scores(MASKS))
    assert str(parallel.first_error) == str(serial.first_error)


def test_the_back_end_is_the_users_and_cores_are_not_oversubscribed(seen):
    with parallel_config(backend="threading", n_jobs=2):
        SubsetScorer(Spy(n_jobs=-1), X, Y).score(MASKS)
    assert [n_jobs for *_, n_jobs in seen] == [1] * 10


@pytest.mark.parametrize("scoring", [None, "f1", "top_k_accuracy", "neg_brier_score"])
def test_a_bounded_metric_needs_no_dummy(scoring, monkeypatch):
    monkeypatch.setattr(CloneBackend, "fold_scores", None)
    assert SubsetScorer("knn", X, Y, scoring=scoring).bounded(np.array([0.7])) == [0.7]


@pytest.mark.parametrize(
    "scoring", ["neg_mean_squared_error", lambda model, X, y: -np.abs(X @ model.coef_ - y).mean()]
)
def test_an_unbounded_metric_loses_its_unit(scoring):
    scorers = [
        SubsetScorer(LinearRegression(), X, unit * (Y + X[:, 0]), scoring=scoring) for unit in (1, 1e4)
    ]
    small, large = (scorer.bounded(scorer.score(MASKS)) for scorer in scorers)
    np.testing.assert_allclose(small, large)
    assert small[1] < small[0] < 0


def test_a_scorer_pickles():
    scorer = SubsetScorer("knn", FRAME, Y, scoring="f1_macro")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(scorer)).score(MASKS), scorer.score(MASKS))


def test_compact_folds_give_back_what_went_in():
    pairs = [
        (np.array([0, 2]), np.array([1])),
        (np.array([2, 0]), np.array([1])),
        (np.array([0]), np.array([2])),
    ]
    np.testing.assert_equal(CompactFolds(pairs, 3)[:], pairs)


@pytest.mark.parametrize("masks", [MASKS[0], MASKS[:, :4], [[0, 1, 2, 3, 4, 5]]])
def test_bad_masks_are_named(masks):
    with pytest.raises(ValueError, match="masks must"):
        SubsetScorer("knn", X, Y).score(masks)


@pytest.mark.parametrize(
    "setting", [{"engine": "fast"}, {"scoring": "acuracy"}, {"scoring": ["f1"]}, {"n_jobs": 0}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SubsetScorer("knn", X, Y, **setting)
