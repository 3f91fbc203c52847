import pickle

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from fewer import FeatureSelector
from fewer.search import SEARCHES, UPFS, UnsupervisedMethod

UNSUPERVISED = ["upfs", "anfs", "ufam"]
X, y = load_wine(return_X_y=True, as_frame=True)


def test_these_are_the_methods_that_need_no_target():
    unsupervised = {name for name, make in SEARCHES.items() if isinstance(make(), UnsupervisedMethod)}
    assert unsupervised == set(UNSUPERVISED)


@pytest.mark.parametrize("name", UNSUPERVISED)
def test_limits_keep_and_groups_hold_without_labels(name):
    group = ["hue", "proline", "magnesium"]
    selector = FeatureSelector(
        search=name, min_features=6, max_features=7, keep=["ash"], feature_groups=[group], random_state=0
    )
    chosen = set(selector.fit_transform(X.assign(constant=1)).columns)
    assert 6 <= len(chosen) <= 7
    assert chosen & {"ash", "constant"} == {"ash"}
    assert len(chosen & set(group)) in (0, 3)


@pytest.mark.parametrize("name", UNSUPERVISED)
@pytest.mark.parametrize("shape", [(2, 5), (3, 2), (20, 1)])
def test_tiny_tables(name, shape):
    table = np.random.default_rng(0).random(shape)
    assert FeatureSelector(search=name, random_state=0).fit(table).support_.any()


def test_there_is_no_score_and_no_model_until_refit():
    selector = FeatureSelector(search="upfs", random_state=0).fit(X, y).fit(X)
    selector = pickle.loads(pickle.dumps(selector))
    assert selector.support_.sum() == 5
    assert np.isnan(selector.search_score_)
    assert (selector.n_evals_, len(selector.front_)) == (0, 0)
    with pytest.raises(NotFittedError, match="without y"):
        selector.predict(X)
    with pytest.raises(ValueError, match="without y"):
        selector.resized(n_features=2)
    assert selector.refit(X, y).score(X, y) > 0.7


def test_labels_do_not_move_a_selection_of_fixed_size():
    selector = FeatureSelector(search=UPFS(n_features=4), random_state=0)
    assert selector.fit(X).support_.tolist() == selector.fit(X, y).support_.tolist()
    assert selector.n_evals_ == 1


def test_it_feeds_a_clustering_pipeline():
    pipeline = make_pipeline(FeatureSelector(search="upfs", random_state=0), KMeans(3, random_state=0))
    assert pipeline.fit(X)[-1].n_features_in_ == 5


def test_other_methods_ask_for_the_target():
    with pytest.raises(ValueError, match="requires y"):
        FeatureSelector(search="mrmr").fit(X)


@pytest.mark.parametrize("name", UNSUPERVISED)
def test_a_column_of_names_is_not_mistaken_for_fresh_information(name):
    table = X.assign(name=[f"wine {row}" for row in range(len(X))])
    assert "name" not in FeatureSelector(search=name, random_state=0).fit(table).get_feature_names_out()
