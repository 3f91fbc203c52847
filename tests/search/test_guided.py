"""Exhaustive search as the oracle, and the searches that correlations guide."""

from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_wine

from fewer import FeatureSelector, SubsetScorer
from fewer.search import FSFOACD, AntColony
from fewer.search._forest import flip_weights

X, y = load_wine(return_X_y=True)
X = X[:, :8]


def fit(search, table=X, target=y, **settings):
    return FeatureSelector("knn", search=search, cv=3, random_state=0, **settings).fit(table, target)


def test_exhaustive_scores_each_admitted_subset_once_and_returns_the_best():
    masks = np.array(list(product([False, True], repeat=8)))
    masks = masks[masks[:, 7] & (masks[:, 0] == masks[:, 1]) & np.isin(masks.sum(axis=1), [3, 4])]
    selector = fit("exhaustive", keep=[7], feature_groups=[[0, 1]], min_features=3, max_features=4)
    assert sorted(selector.history_.features) == sorted(tuple(np.flatnonzero(mask)) for mask in masks)
    assert selector.search_score_ == SubsetScorer("knn", X, y, cv=3).score(masks).max()


def test_exhaustive_refuses_a_large_table_unless_the_limits_tame_it():
    wide = np.random.default_rng(0).random((len(y), 40))
    with pytest.raises(ValueError, match=r"40 columns .* Lower max_features"):
        fit("exhaustive", wide)
    assert fit("exhaustive", wide, max_features=2).n_evals_ == 40 + 780


@pytest.mark.parametrize("name", ["fsfoa", "fsfoacd", "ga", "pso-4-2", "abc", "aco", "bso-os", "binary-bso"])
def test_searches_reach_the_optimum_of_a_small_table(name):
    sizes = {"min_features": 3, "max_features": 3}
    assert fit(name, **sizes).search_score_ == fit("exhaustive", **sizes).search_score_


def test_contribution_favours_gaining_the_relevant_and_losing_the_redundant():
    similarity = np.zeros((4, 4))
    similarity[0, 1:3] = similarity[1:3, 0] = 0.8, 0.6
    weights = flip_weights(np.array([[True, True, False, False]]), np.array([0.9, 0.4, 0.6, 0.6]), similarity)
    # The contributions are 0.1, -0.4, 0.3 and 0.6.
    np.testing.assert_allclose(weights, [[0.51, 1.01, 0.71, 1.01]])


def test_fsfoacd_starts_at_every_size_and_fsfoa_near_a_half():
    wide = np.random.default_rng(0).random((len(y), 100))
    assert fit("fsfoa", wide, max_evals=15).history_.n_features.std() < 8
    assert fit("fsfoacd", wide, max_evals=15).history_.n_features.std() > 20


def test_adaptive_leaps_grow_with_the_distance_from_the_fittest():
    masks = np.arange(20) < np.array([0, 6, 20])[:, None]
    assert FSFOACD(adaptive_leaps=True)._leaps(masks, masks[0]).tolist() == [1, 3, 10]


def test_pheromone_alone_leads_the_ants_to_the_columns_that_score():
    table = np.random.default_rng(0).standard_normal((200, 30))
    target = table[:, :3].sum(axis=1) > 0
    tours = fit(AntColony(beta=0, greed=0), table, target, min_features=5, max_features=5).history_.features
    useful = np.array([sum(column < 3 for column in tour) for tour in tours])
    # Chance gives 0.5. The history leaves out repeated tours, which are the best ones.
    assert useful[:30].mean() < 0.75
    assert useful[-100:].mean() > 1
