import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist

from fewer._run import Budget, Limits, Run
from fewer.search import BSO
from fewer.search._brainstorm import (
    Clusters,
    KMeans,
    KMedians,
    Parents,
    assign,
    gaussian_step,
    pick_parents,
    step_scale,
)

TARGET = np.arange(24) % 4 == 0


def searched(search, limits=None, **options):
    batches = []

    def agreement(masks):
        batches.append(masks.copy())
        return (masks == TARGET).mean(axis=1)

    run = Run(agreement, limits or Limits.free(24), np.random.default_rng(0), **options)
    run.execute(lambda: search.explore(run))
    return run, np.concatenate(batches)


def test_step_scale_at_the_worked_points():
    assert_allclose(
        [step_scale(t, 1000, 20) for t in (0, 400, 500, 600)], [1, 0.9933, 0.5, 0.0067], atol=5e-5
    )


def test_published_settings():
    settings = BSO.as_published().get_params()
    names = (
        "population iterations clusters p_replace p_one_cluster p_one_centre p_two_centres slope threshold"
    )
    assert [settings[name] for name in names.split()] == [100, 1000, 5, 0.2, 0.8, 0.4, 0.5, 20, 0.5]


def test_a_step_is_a_fresh_uniform_times_a_fresh_normal():
    rng, alone = np.random.default_rng(0), np.zeros(2, dtype=np.intp)
    out = np.empty((2, 200_000), dtype=np.float32)
    gaussian_step(np.full_like(out, 0.5), Parents(alone, alone, np.ones(2)), 0.05, rng, out)
    noise = (out.astype(float) - 0.5) / 0.05
    assert stats.ks_2samp(noise.ravel(), rng.random(out.size) * rng.normal(size=out.size)).pvalue > 0.01
    assert_allclose([(noise**2).mean(), (noise**4).mean()], [1 / 3, 3 / 5], rtol=0.02)
    assert np.abs(np.corrcoef([noise[0, 1:], noise[0, :-1], noise[1, 1:]]) - np.eye(3)).max() < 0.01


@pytest.mark.checked
def test_a_step_blends_and_clips():
    rng, positions = np.random.default_rng(0), np.repeat(np.float32([[0], [1]]), 99, axis=1)
    parents, out = Parents(np.array([0]), np.array([1]), np.array([0.25])), np.empty_like(positions[:1])
    gaussian_step(positions, parents, 0.0, rng, out)
    assert (out == 0.75).all()
    gaussian_step(positions, parents, 5.0, rng, out)
    assert (out.min(), out.max()) == (0, 1)


@pytest.mark.parametrize(
    ("kind", "metric", "middle"), [(KMeans, "euclidean", np.mean), (KMedians, "cityblock", np.median)]
)
def test_clusters_equal_lloyds_from_the_previous_centres(kind, metric, middle):
    rng = np.random.default_rng(1)
    positions, fitness = rng.random((40, 6), dtype=np.float32), rng.random(40)
    clustering, centres, newcomers = kind(positions, 4), positions[:4].copy(), np.arange(40)
    for turn in range(20):
        for _ in range(10):
            labels = assign(cdist(centres, positions, metric))
            centres = [middle(positions[labels == k], axis=0) for k in range(4)]
        fittest = [np.where(labels == k, fitness, -1).argmax() for k in range(4)]
        groups = clustering.update(fitness, newcomers)
        assert_array_equal(labels[groups.members], np.repeat(range(4), groups.sizes))
        assert_array_equal(groups.centres, fittest)
        centres, newcomers = positions[fittest], rng.permutation(40)[: 8 * (turn % 4 == 0)]
        positions[newcomers], fitness[newcomers] = rng.random((len(newcomers), 6)), rng.random(len(newcomers))


def test_an_empty_cluster_takes_the_farthest_point():
    assert assign(np.array([[1.0, 3, 2], [9, 9, 9]])).tolist() == [0, 1, 0]


def test_parents_come_at_the_stated_rates():
    labels = np.arange(100_000) % 4 == 0
    groups = Clusters.of(labels.astype(int), -np.arange(100_000))
    rates = {"p_one_cluster": 0.8, "p_one_centre": 0.4, "p_two_centres": 0.5}
    first, second, shares = pick_parents(groups, groups.centres, np.random.default_rng(0), **rates)
    single, central = shares == 1, first < 2
    assert (first[single] == second[single]).all()
    found = [single, central[single], central[~single], labels[first[single]], labels[second[~single]]]
    assert_allclose([part.mean() for part in found], [0.8, 0.4, 0.5, 0.25, 0.5], atol=0.01)


@pytest.mark.parametrize("search", [BSO(), BSO(distance="cityblock"), BSO.as_published(iterations=150)])
def test_finds_a_planted_mask(search):
    assert_array_equal(searched(search)[0].winner.mask, TARGET)


def test_cost_without_a_cache():
    run, _ = searched(BSO.as_published(population=10, iterations=7), remember=False)
    assert run.budget.n_evals == 10 * (7 + 1)


def test_every_mask_meets_the_limits():
    _, masks = searched(BSO(), Limits(np.ones(24, dtype=np.intp), 2, 4))
    assert set(masks.sum(axis=1)) <= {2, 3, 4}


def test_a_budget_cuts_the_same_search_short():
    assert_array_equal(searched(BSO(), budget=Budget(100))[1], searched(BSO())[1][:100])


def test_the_size_price_drops_bits_that_earn_nothing():
    run = Run(lambda masks: masks[:, 3] * 1.0, Limits.free(12), np.random.default_rng(0))
    run.execute(lambda: BSO().explore(run))
    assert np.flatnonzero(run.winner.mask).tolist() == [3]


@pytest.mark.parametrize("setting", [{"population": 0}, {"slope": 0}, {"threshold": 2}, {"distance": "far"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        searched(BSO(**setting))
