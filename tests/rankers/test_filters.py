"""What sets each filter apart, and its fast parts against slow ones."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import load_wine
from sklearn.metrics import mutual_info_score

from fewer import FeatureSelector
from fewer.search import ANFS, MRMR, UFAM, UPFS
from fewer.search._colonies import Colony
from fewer.search._correlation import similarities
from fewer.search._graphs import lowest_eigenvectors, onto_simplex, sets_and_covers
from fewer.search._information import DiscretisedTable


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chosen(search, X, y=None, **settings):
    selector = FeatureSelector("knn", search=search, random_state=0, **settings).fit(X, y)
    return selector.get_support(indices=True).tolist()


def copies(rng, n_sources=4, n_copies=3):
    """Column ``j`` is a noisy copy of source ``j // n_copies``."""
    X = rng.standard_normal((300, n_sources)).repeat(n_copies, axis=1)
    return X + 0.05 * rng.standard_normal(X.shape)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_information_equals_scikit_learns(rng, form):
    X = rng.normal([0, 5, -5, 0], 1, (200, 4)) * (rng.random((200, 4)) < [1, 0.9, 0.9, 0.1])
    y, states = rng.integers(4, size=200), DiscretisedTable(form(X))
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    cut = np.digitize(standard, [-0.5, 0.5]).T
    np.testing.assert_allclose(states.information(y), [mutual_info_score(column, y) for column in cut])
    shared = [mutual_info_score(column, cut[1]) for column in cut]
    np.testing.assert_allclose(states.information(states.of_column(1)), shared)


@pytest.mark.parametrize("criterion", ["difference", "quotient"])
def test_mrmr_prefers_a_weaker_column_to_a_copy(rng, criterion):
    X = copies(rng)
    y = 2 * X[:, 0] + X[:, 3] > 0
    assert [column // 3 for column in chosen(MRMR(n_features=2, criterion=criterion), X, y)] == [0, 1]
    assert [column // 3 for column in chosen(MRMR(n_features=2, criterion=criterion), X, y, keep=[2])] == [
        0,
        1,
    ]


def test_a_ranker_scores_every_head_of_one_ranking():
    history = (
        FeatureSelector("knn", search="mrmr")
        .fit(*load_wine(return_X_y=True))
        .history_.sort_values("n_features")
    )
    heads = [set(features) for features in history.features]
    assert [len(head) for head in heads] == list(range(1, 14))
    assert all(head < heads[size + 1] for size, head in enumerate(heads[:-1]))


@pytest.mark.checked
def test_greedy_ants_take_the_steps_of_the_formula(rng):
    similarity, appeal = similarities(rng.random((8, 30)), ""), rng.random(30) + 0.1
    colony = Colony(similarity, np.arange(30) == 29, appeal, beta=2, greed=1, softening=0.01)
    colony.reinforce(held := rng.random((5, 30)) < 0.5, evaporation=0.25)
    np.testing.assert_allclose(colony.pheromone, 0.15 + held.T.astype(float) @ held / 5, rtol=1e-6)
    for start, tour in enumerate(colony.walk(np.arange(10), np.full(10, 6), rng)):
        path = [29, start]
        for _ in range(5):
            weights = colony.pheromone[path[-1]] * (appeal / (0.01 + similarity[path].mean(axis=0))) ** 2
            weights[path] = 0
            path.append(weights.argmax())
        assert set(np.flatnonzero(tour)) == set(path[1:])


@pytest.mark.checked
def test_other_ants_draw_by_weight(rng):
    colony = Colony(
        np.zeros((3, 3)), np.zeros(3, dtype=bool), np.array([9, 1, 3]), beta=1, greed=0, softening=1
    )
    tours = colony.walk(np.zeros(4000, dtype=int), np.full(4000, 2), rng)
    np.testing.assert_allclose(tours.mean(axis=0), [1, 0.25, 0.75], atol=0.02)


def test_upfs_keeps_the_columns_that_nothing_else_repeats(rng):
    X = np.column_stack([copies(rng, 1, 12), rng.standard_normal((300, 3))])
    assert chosen(UPFS(n_features=4), X)[1:] == [12, 13, 14]


def test_anfs_keeps_the_columns_in_which_rows_cluster(rng):
    X = rng.standard_normal((150, 10))
    X[:, [3, 7]] = 0.2 * X[:, [3, 7]] + np.array([[0, 0], [0, 3], [3, 1]]).repeat(50, axis=0)
    assert chosen(ANFS(n_features=2, clusters=3), X) == [3, 7]


def test_lowest_modes_of_a_graph_in_pieces(rng):
    graph = sparse.block_diag(
        [sparse.csr_array(np.eye(20, k=1) * rng.uniform(0.5, 1, 20)) for _ in range(3)], "csr"
    )
    matrix = laplacian((graph + graph.T).toarray() / 2)
    modes = lowest_eigenvectors(graph, rng.standard_normal((60, 12)))[:, :4]
    np.testing.assert_allclose(np.diag(modes.T @ matrix @ modes), np.linalg.eigvalsh(matrix)[:4], atol=1e-9)


def test_projection_onto_the_simplex():
    points = np.array([[0.2, 0.3, 0.5], [1, 1, -3], [0, 0.3, 0.1], [5, 0, 0]])
    np.testing.assert_allclose(
        onto_simplex(points), [[0.2, 0.3, 0.5], [0.5, 0.5, 0], [0.2, 0.5, 0.3], [1, 0, 0]]
    )


def test_a_star_gives_its_leaves_or_its_hub_and_always_the_isolated(rng):
    joined = np.eye(5, dtype=bool)
    joined[0, :4] = joined[:4, 0] = True
    leaves, hub = sets_and_covers(joined, np.zeros(5, dtype=bool), 0, rng).astype(int).tolist()
    assert (leaves, hub) == ([0, 1, 1, 1, 1], [1, 0, 0, 0, 1])


@pytest.mark.parametrize(
    ("name", "count"), [("sonar", 37), ("wine", 12), ("wdbc", 13), ("vehicle", 8), ("pima", 8)]
)
def test_independent_sets_of_real_tables(uci, rng, name, count):
    joined = similarities(uci(name)[0].to_numpy(dtype=float), "") >= 0.75
    assert sets_and_covers(joined, np.zeros(len(joined), dtype=bool), 0, rng)[0].sum() == count


def test_ufam_keeps_of_two_alike_columns_the_one_that_clusters(rng):
    sides = rng.choice([-1.0, 1.0], 300)
    X = np.column_stack(
        [sides + rng.normal(0, 0.6, 300), sides + rng.normal(0, 0.05, 300), rng.normal(size=300)]
    )
    assert chosen(UFAM(clusters=2), X) == [1, 2]


@pytest.mark.parametrize("name", ["upfs", "anfs", "ufam", "fsfoacd"])
def test_methods_that_pair_all_columns_refuse_a_very_wide_table(name):
    X = sparse.csr_array((np.ones(12_000), (np.arange(12_000) % 20, np.arange(12_000))))
    with pytest.raises(ValueError, match=r"at most .* 12,000\. Use the search mrmr"):
        chosen(name, X, np.arange(20) % 2)


def test_mrmr_finds_a_word_in_a_wide_sparse_table(rng):
    y = np.arange(200) % 2
    X = sparse.hstack(
        [sparse.random_array((200, 30_000), density=0.01, random_state=rng), y[:, None]], format="csr"
    )
    assert chosen("mrmr", X, y, max_features=3) == [30_000]


def test_ctrl_c_during_a_ranking_keeps_the_ranking_so_far():
    class Interrupted(UPFS):
        def rank(self, columns):
            yield next(super().rank(columns))
            raise KeyboardInterrupt

    X, y = load_wine(return_X_y=True)
    assert chosen(Interrupted(n_features=4), X, y) == chosen(UPFS(n_features=4, iterations=1), X, y)
