"""Which rows reach the search, seen through a column that holds each row's number."""

import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fewer import FAMBSOClassifier, FeatureSelector, assess

ROWS = np.arange(60)
X, Y, GROUPS = np.column_stack([ROWS, ROWS, ROWS]).astype(float), ROWS // 2 % 2, ROWS % 10


@pytest.fixture
def spy():
    class Spy(GaussianNB):
        def fit(self, X, y):
            self.rows_ = X[:, 0].astype(int)
            return super().fit(X, y)

        def predict(self, X):
            Spy.seen.append((self.rows_, X[:, 0].astype(int)))
            return super().predict(X)

    Spy.seen = []
    return Spy()


SELECTORS = [
    lambda model, **cv: FeatureSelector(model, search="sfs", max_features=1, **cv),
    lambda model, **cv: make_pipeline(
        FunctionTransformer(), FeatureSelector(model, search="sfs", max_features=1, **cv), model
    ),
    lambda model, **cv: SequentialFeatureSelector(model, n_features_to_select=1, **cv),
]


@pytest.mark.parametrize("build", SELECTORS)
def test_no_fold_inner_or_outer_splits_a_group(spy, build):
    result = assess(build(spy), X, Y, GROUPS, cv=2)
    assert len(spy.seen) > 10
    assert all(set(GROUPS[train]).isdisjoint(GROUPS[test]) for train, test in spy.seen)
    assert "each group kept whole" in str(result)


@pytest.mark.parametrize("build", SELECTORS)
@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (TimeSeriesSplit(2, gap=1), None),
        (None, TimeSeriesSplit(2, gap=1)),
        (list(TimeSeriesSplit(2, gap=1).split(X)), 2),
        (2, TimeSeriesSplit(2, gap=1)),
    ],
)
def test_no_fold_inner_or_outer_learns_from_the_future(spy, build, outer, inner):
    result = assess(build(spy, cv=inner), X, Y, cv=outer)
    assert len(spy.seen) > 10
    assert all(train.max() + 1 < test.min() for train, test in spy.seen)
    assert "always came later" in str(result)


def test_a_search_without_cv_keeps_stretches_of_time_whole(monkeypatch):
    given, fit = [], FAMBSOClassifier.fit

    def watched(self, X, y, groups=None):
        given.append(groups)
        return fit(self, X, y, groups)

    monkeypatch.setattr(FAMBSOClassifier, "fit", watched)
    assess(FAMBSOClassifier(max_evals=5), X, Y, cv=TimeSeriesSplit(2))
    assert [groups.tolist() for groups in given] == [np.repeat(range(5), n).tolist() for n in (4, 8, 12)]


def test_groups_that_happen_to_come_last_are_still_groups(spy):
    assess(SELECTORS[0](spy), X, Y, ROWS // 12, cv=[(ROWS[:48], ROWS[48:])])
    assert all(set(train // 12).isdisjoint(test // 12) for train, test in spy.seen)


def test_held_out_rows_never_reach_folds_given_by_position(spy):
    selector = SELECTORS[0](spy, cv=PredefinedSplit(ROWS % 3))
    assess(selector, X, Y, cv=[(ROWS[20:], ROWS[:20])])
    # The fold's search, then its model. The fit on all rows comes after those.
    inner = spy.seen[:9]
    assert set(spy.seen[9][1]) == set(ROWS[:20])
    assert all(min(*train, *test) >= 20 and len(set(test % 3)) == 1 for train, test in inner)


def test_folds_that_contradict_groups_or_time_are_refused():
    with pytest.raises(ValueError, match="both sides"), pytest.warns(UserWarning, match="ignored"):
        assess(FeatureSelector(), X, Y, GROUPS, cv=KFold(3))
    with pytest.raises(ValueError, match="at least three"):
        assess(FeatureSelector(), X, Y, GROUPS % 2)
    with pytest.raises(ValueError, match="shuffles its rows"):
        assess(FeatureSelector(cv=KFold(3, shuffle=True)), X, Y, cv=TimeSeriesSplit(2))


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: np.mean(model.predict(X) == y)])
def test_a_tall_table_is_selected_once(scoring):
    rng = np.random.default_rng(0)
    tall = rng.normal(size=(12_000, 3))
    y = tall[:, 0] + rng.normal(size=12_000) > 0
    selector = FeatureSelector(RidgeClassifier(), search="sfs", max_features=1, cv=2)
    result = assess(selector, tall, y, scoring=scoring, random_state=0)
    assert [(len(train), len(test)) for train, test in result.splits] == [(9_600, 2_400)]
    ((_, test),) = result.splits
    assert result.score == pytest.approx(np.mean((tall[test, 0] > 0) == y[test]), abs=0.005)
    binomial_width = 2 * 1.96 * np.sqrt(0.75 * 0.25 / 2_400)
    assert np.ptp(result.interval) == pytest.approx(binomial_width, rel=0.1 if scoring is None else 0.5)
    assert "stability" not in result.sentences()


@pytest.mark.parametrize("group_size", [1, 10, 1_000])
def test_a_tall_tables_held_out_part_has_its_share_of_each_class_and_whole_groups(group_size):
    groups = np.arange(20_000) // group_size
    y = groups % 20 == 0
    result = assess(GaussianNB(), y[:, None] + groups[:, None] % 3, y, groups, random_state=0)
    assert len(result.splits) == (5 if group_size == 1_000 else 1)  # twenty groups cannot spare a part
    assert result.predictions["actual"].mean() == 0.05
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in result.splits)
