import numpy as np
import pytest

from fewer import FeatureSelector
from fewer._run import Limits, Run
from fewer.search import FSLSFOA
from fewer.search._forest import Forest

RANKING = np.array([5, 3, 1, 7, 9, 8, 4, 6, 10, 2]) - 1


def bits(*rows):
    return np.array([[digit == "1" for digit in row] for row in rows])


def run_on(objective, n_bits):
    return Run(objective, Limits.free(n_bits), np.random.default_rng(0))


def test_the_law_of_initial_sizes():
    sizes, chances = FSLSFOA().size_law(13)
    assert sizes.tolist() == [3, 4, 5]
    assert chances == pytest.approx([0.3546, 0.3325, 0.3129], abs=5e-5)
    sizes, chances = FSLSFOA().size_law(60)
    assert (chances[0], chances[-1]) == pytest.approx((0.0527, 0.0394), abs=5e-5)
    assert sizes @ chances == pytest.approx(12.94, abs=5e-3)


@pytest.mark.parametrize(("n_bits", "sizes"), [(2, [1]), (3, [1]), (4, [3]), (7, [3]), (10, [3, 4])])
def test_initial_sizes_of_narrow_tables(n_bits, sizes):
    assert FSLSFOA().size_law(n_bits)[0].tolist() == sizes


@pytest.mark.parametrize(
    ("law", "shares"), [("harmonic", [1 / 2, 1 / 6, 1 / 12, 1 / 4]), ("uniform", [1 / 4] * 4)]
)
def test_the_law_of_step_counts(law, shares):
    search, rng = FSLSFOA(count_law=law), np.random.default_rng(0)
    counts = search._step_counts(np.full(40_000, 4), rng).astype(int)
    assert np.bincount(counts) / 40_000 == pytest.approx([0, *shares], abs=0.01)
    assert not search._step_counts(np.zeros(9), rng).any()


def test_the_papers_example_of_local_seeding():
    child = FSLSFOA()._seed_locally(bits("1101100101"), np.array([5]), RANKING, np.random.default_rng(0))
    assert np.array_equal(child, bits("1011100100"))


def test_a_tree_past_its_targets_is_pushed_further():
    parents = np.repeat(bits("1010100100"), 200, axis=0)  # three high bits and one low, aiming at 3 and 2
    children = FSLSFOA()._seed_locally(parents, np.full(200, 5), RANKING, np.random.default_rng(0))
    assert {tuple(child) for child in children} == {tuple(row) for row in bits("1010101000", "1010101010")}


def test_fitness():
    assert FSLSFOA().fitness(np.array([0.9, -np.inf]), np.array([0.3, 0.1])) == pytest.approx([0.86, -np.inf])


def test_the_forest_renews_its_fittest_and_cuts_the_old_and_the_surplus():
    forest = Forest(run_on(lambda masks: masks @ [5.0, 4, 3, 2, 1], 5), area_limit=2, life_time=3)
    forest.plant(bits("10000", "01000", "00100", "00010", "00100", "00000"), np.arange(6))
    assert [tree.target for tree in forest.trees] == [0, 1, 2, 3]
    for tree, age in zip(forest.trees, [9, 4, 3, 0], strict=True):
        tree.age = age
    assert [tree.target for tree in forest.limit()] == [1, 3]
    assert [(tree.target, tree.age) for tree in forest.trees] == [(0, 0), (2, 3)]


def test_the_least_fit_cut_trees_return_inverted():
    values = np.random.default_rng(1).random(30)
    run = run_on(lambda masks: masks @ values / 30, 30)
    batches, score = [], run.score
    run.score = lambda masks: batches.append(masks.copy()) or score(masks)
    FSLSFOA(iterations=1, score_weight=1.0).explore(run)
    standing = np.unique(np.vstack(batches[:2]), axis=0)
    assert np.array_equal(batches[2], ~standing[np.argsort(standing @ values)[:5]])


def test_patience_ends_a_search_that_has_settled():
    runs = [run_on(lambda masks: masks[:, 0] * 1.0, 20) for _ in range(2)]
    FSLSFOA(patience=3).explore(runs[0])
    FSLSFOA().explore(runs[1])
    assert runs[0].progress < runs[1].progress == 1


@pytest.mark.parametrize("options", [{}, {"importance": "difference", "size_per": "run", "children": 3}])
def test_the_winner_is_the_fittest_subset_ever_scored(uci, options):
    selector = FeatureSelector("knn", search=FSLSFOA(**options), random_state=0).fit(*uci("sonar"))
    history = selector.history_
    fitness = 0.8 * history.score + 0.2 * (1 - history.n_features / 60)
    assert history.features[fitness.idxmax()] == tuple(selector.get_feature_names_out())


def test_the_size_price_ignores_the_unit_of_an_unbounded_metric():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 12))
    y = X[:, 0] + X[:, 1] + rng.normal(size=120) / 3
    selector = FeatureSelector(
        search="fslsfoa", task="regression", scoring="neg_mean_squared_error", random_state=0
    )
    assert np.array_equal(selector.fit(X, y / 1024).get_support(), selector.fit(X, y * 1024).get_support())
