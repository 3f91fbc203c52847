"""What every registered search promises. A new name in SEARCHES is tested without a change here."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewer import FeatureSelector, SubsetScorer
from fewer.search import SEARCHES, UnsupervisedMethod

# The promises hold at any effort, so most tests ask for little.
LITTLE = {"iterations": 6, "population": 12, "n_subsets": 60}
PLANTED = {"a", "b"}
BLIND = {name for name, make in SEARCHES.items() if isinstance(make(), UnsupervisedMethod)}
CLASSES_ONLY = {"gpmtfs"}

every_search = pytest.mark.parametrize("name", SEARCHES)


def planted_table(n_rows=90):
    """Two columns decide the class together, six are noise and one is constant."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((4 * n_rows, 8)), columns=[*"pqarsbtu"])
    X = X[(X.a + X.b).abs() > 0.5][:n_rows].reset_index(drop=True)
    X.insert(3, "constant", 1.0)
    return X, (X.a + X.b > 0).to_numpy().astype(int)


X, y = planted_table()


def fit(name, table=X, target=y, **settings):
    search = SEARCHES[name]()
    search.set_params(**{key: value for key, value in LITTLE.items() if key in search.get_params()})
    return FeatureSelector(search=search, **{"estimator": "knn", "cv": 3, "random_state": 0, **settings}).fit(
        table, target
    )


@cache
def plain_fit(name):
    return fit(name)


def chosen(selector):
    return set(selector.get_feature_names_out())


@every_search
@pytest.mark.parametrize(("low", "high"), [(1, 1), (3, 3), (5, 6), (8, None)])
def test_size_limits_hold(name, low, high):
    columns = chosen(fit(name, min_features=low, max_features=high))
    assert low <= len(columns) <= (high or 8)
    assert "constant" not in columns


@every_search
def test_kept_columns_and_whole_groups(name):
    groups = [{"a", "p", "q"}, {"b", "r"}]
    columns = chosen(fit(name, keep=["u"], feature_groups=groups, min_features=4, max_features=5))
    assert "u" in columns
    assert 4 <= len(columns) <= 5
    assert all(group <= columns or not group & columns for group in groups)


@every_search
def test_kept_columns_may_fill_the_limit(name):
    assert chosen(fit(name, keep=["p", "u"], max_features=2)) == {"p", "u"}


@every_search
def test_the_score_is_that_of_the_returned_subset(name):
    selector = plain_fit(name)
    assert selector.search_score_ == pytest.approx(
        SubsetScorer("knn", X, y, cv=3).score([selector.support_])[0]
    )
    assert selector.history_.n_features.min() >= 1


@every_search
def test_one_seed_gives_one_run_on_any_number_of_cores(name):
    state = np.random.get_state()  # noqa: NPY002
    first, second = plain_fit(name), fit(name, n_jobs=2)
    pd.testing.assert_frame_equal(first.history_, second.history_)
    assert chosen(first) == chosen(second)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


@every_search
@pytest.mark.parametrize("max_evals", [1, 7])
def test_max_evals_is_kept(name, max_evals):
    selector = fit(name, max_evals=max_evals, min_features=3, max_features=4)
    assert 1 <= selector.n_evals_ <= max_evals
    assert 3 <= selector.support_.sum() <= 4


@every_search
def test_a_budget_cuts_a_search_short_without_steering_it(name):
    whole = plain_fit(name)
    cut = fit(name, max_evals=max(1, whole.n_evals_ // 2))
    steps = cut.history_.features.tolist()[:-1]  # the last may be the subset it had to settle for
    assert steps == whole.history_.features.tolist()[: len(steps)]


@every_search
def test_a_search_with_no_time_still_answers(name):
    selector = fit(name, max_time=1e-9, max_features=3)
    assert (selector.n_evals_, selector.stop_reason_) == (1, "max_time")
    assert 1 <= selector.support_.sum() <= 3


@every_search
def test_a_callback_stops_it(name):
    seen = []
    assert fit(name, callback=lambda status: seen.append(status) or True).stop_reason_ == "callback"
    assert len(seen) == 1


@pytest.mark.parametrize("name", [name for name in SEARCHES if name not in BLIND])
def test_planted_columns_are_found_with_the_default_settings(name):
    columns = chosen(FeatureSelector("knn", search=name, cv=3, random_state=0).fit(X, y))
    assert columns >= PLANTED
    assert len(columns) <= 4


@every_search
def test_sparse_tables(name):
    assert 1 <= fit(name, sparse.csr_array(X.clip(lower=0)), max_features=3).support_.sum() <= 3


@every_search
def test_text_and_missing_cells(name):
    table = X[["a", "p", "q"]].mask(X.r > 1).assign(sign=np.where(X.b > 0, "up", "down"))
    assert len(chosen(fit(name, table, min_features=2, max_features=2))) == 2


@pytest.mark.parametrize("name", [name for name in SEARCHES if name not in CLASSES_ONLY])
def test_regression_with_an_unbounded_loss(name):
    selector = fit(name, X, 1000 * (X.a + X.b), task="regression", scoring="neg_mean_squared_error")
    assert -np.inf < selector.search_score_ < 0


@every_search
def test_two_columns(name):
    assert chosen(fit(name, X[["a", "b"]])) <= PLANTED
