"""Intervals and the test against chance, mostly on answers that are scripted in the table itself."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import accuracy_score, make_scorer, r2_score
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from fewer import assess


class Echo(BaseEstimator):
    """Answers with the first column."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0]


class EchoClass(ClassifierMixin, Echo):
    def decision_function(self, X):
        return X[:, 0]


class EchoValue(RegressorMixin, Echo):
    pass


def scripted(said, y, model=EchoClass, **settings):
    return assess(model(), np.asarray(said)[:, None], y, **{"cv": 2, "random_state": 0} | settings)


def last_rows(count):
    return [(np.arange(count, count + 10), np.arange(count))]


def test_one_held_out_part_gets_the_binomial_interval():
    y = np.arange(410) % 2
    result = scripted(np.where(np.arange(410) < 80, 1 - y, y), y, cv=last_rows(400))
    assert result.interval == pytest.approx(
        stats.binomtest(320, 400).proportion_ci(method="wilson"), abs=0.004
    )


@pytest.mark.parametrize(
    "scoring",
    ["accuracy", "balanced_accuracy", "f1", "roc_auc", "matthews_corrcoef", make_scorer(accuracy_score)],
)
def test_a_perfect_score_keeps_its_doubt(scoring):
    few, many = (scripted(np.arange(n) % 2, np.arange(n) % 2, scoring=scoring) for n in (40, 400))
    assert few.score == many.score == 1
    assert 0.5 < few.interval[0] < many.interval[0] < 0.999
    assert few.interval[1] == many.interval[1] == 1


def test_a_difference_stays_within_the_metrics_span():
    y = np.arange(8) % 2
    pipeline = make_pipeline(SelectKBest(lambda X, y: np.arange(2), k=1), EchoClass())
    result = assess(pipeline, np.column_stack([1 - y, y]), y, cv=2)
    assert result.difference_interval[0] < result.difference == result.difference_interval[1] == 1


def test_a_rare_class_that_was_always_found_keeps_its_doubt():
    y = (np.arange(1000) < 6).astype(int)
    assert scripted(y, y).interval[0] < 0.9


def test_copies_and_repeats_are_no_new_evidence():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    said = np.where(rng.random(60) < 0.25, 1 - y, y)
    once = np.ptp(scripted(said, y, cv=5).interval)
    copied = scripted(said.repeat(20), y.repeat(20), groups=np.arange(60).repeat(20), cv=5)
    repeated = scripted(said, y, cv=RepeatedKFold(n_splits=5, n_repeats=6))
    assert np.ptp(copied.interval) == pytest.approx(once, rel=0.25)
    assert np.ptp(repeated.interval) == pytest.approx(once, rel=0.25)


@pytest.mark.parametrize(("scoring", "best"), [("r2", 1), ("neg_mean_squared_error", 0)])
def test_an_outlier_cannot_push_the_interval_past_the_best_score(scoring, best):
    y = np.arange(40.0)
    result = scripted(y + 9 * (y == 3), y, EchoValue, scoring=scoring)
    assert result.interval[0] < result.score < result.interval[1] <= best


def test_the_commonest_class_is_no_finding_but_a_few_rare_hits_are():
    y = (np.arange(1000) % 25 == 0).astype(int)
    lazy = scripted(np.zeros(1000, int), y, scoring="accuracy")
    assert (lazy.score, lazy.chance, lazy.found) == (0.96, 0.96, False)
    assert str(lazy).startswith("Nothing was found")
    assert scripted(y * (np.arange(1000) < 200), y, scoring="accuracy").found
    eager = scripted(np.ones(1000, int), y, scoring="f1")
    assert eager.score > eager.chance
    assert not eager.found


def test_luck_on_a_few_groups_is_no_finding():
    y, said = np.arange(8).repeat(50) % 2, np.array([0, 1, 0, 1, 0, 1, 1, 0]).repeat(50)
    assert scripted(said, y, groups=np.arange(400)).found
    assert not scripted(said, y, groups=np.arange(8).repeat(50)).found


def test_following_a_drift_is_no_finding():
    rng = np.random.default_rng(0)
    y = np.arange(600) / 100 + rng.normal(size=600)
    assert not assess(KNeighborsRegressor(50), rng.normal(size=(600, 2)), y, cv=TimeSeriesSplit()).found


def test_on_noise_the_mean_is_chance_and_the_interval_covers_it():
    rng = np.random.default_rng(0)
    # Choosing these 5 of 500 columns before splitting would score above 80%.
    pipeline = make_pipeline(SelectKBest(k=5), GaussianNB())
    results = [
        assess(pipeline, rng.normal(size=(60, 500)), np.arange(60) % 2, cv=4, random_state=0)
        for _ in range(30)
    ]
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.04)
    assert sum(low < 0.5 < high for low, high in (result.interval for result in results)) >= 27
    assert sum(result.found for result in results) <= 2


def test_the_interval_allows_for_a_tail_that_the_table_has_not_shown():
    def draw(rng, n_rows):
        x = rng.normal(size=n_rows)
        return np.exp(0.5 + x), np.exp(x + rng.normal(size=n_rows))

    rng = np.random.default_rng(0)
    truth = r2_score(*draw(rng, 10**6)[::-1])
    intervals = np.array(
        [scripted(*draw(rng, 500), EchoValue, cv=last_rows(490)).interval for _ in range(30)]
    )
    assert np.mean((intervals[:, 0] < truth) & (truth < intervals[:, 1])) >= 0.9
