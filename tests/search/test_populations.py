"""What sets each population search apart."""

import numpy as np
import pytest

from fewer._run import Limits, Run
from fewer.search import FSFOA, GA, PSO, SEARCHES, BeeColony, BinaryBSO, TwoStageBPSO
from fewer.search._brainstorm import pick_by_rank
from fewer.search._operators import Population, breed, draw_keys, fly, weighted_picks
from fewer.search._swarm import RULES
from tests.search.landscapes import distances, explore, flat, likeness_to

TARGET = np.arange(60) % 3 == 0


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "name", ["fsfoa", "ga", "pso", "pso-4-2", "bpso-2stage", "abc", "bso-os", "binary-bso"]
)
def test_it_climbs_far_higher_than_chance(name):
    # The best of 6,000 fair masks matches about 74% of 60 bits.
    run, _ = explore(SEARCHES[name](), likeness_to(TARGET), 60)
    assert run.winner.score > 0.8


def test_fsfoa_flips_one_bit_near_home_and_half_of_them_far_away():
    _, (first, children, returned) = explore(FSFOA.as_published(iterations=1), likeness_to(TARGET), 60)
    assert (len(first), len(children), len(returned)) == (50, 50 * 12, 30)
    assert ((children != first.repeat(12, axis=0)).sum(axis=1) == 1).all()
    assert len(np.unique(children, axis=0)) == len(children)
    assert ((returned[:, None] != np.vstack([first, children])).sum(axis=2) == 30).any(axis=1).all()


def test_weighted_picks_follow_their_weights(rng):
    picks = weighted_picks(np.tile([1.0, 3.0, 6.0], (5000, 1)), 1, rng)
    np.testing.assert_allclose(np.bincount(picks.ravel()) / 5000, [0.1, 0.3, 0.6], atol=0.02)


@pytest.mark.checked
def test_breeding_mixes_fairly_and_flips_at_the_rate(rng):
    parents = np.array([[False], [True]]).repeat(2000, axis=1)
    zeros, ones = np.zeros(100, dtype=int), np.ones(100, dtype=int)
    mixed = breed(parents, zeros, ones, 0.0, rng)
    assert mixed.mean() == pytest.approx(0.5, abs=0.005)
    assert (mixed[:, 1:] == mixed[:, :-1]).mean() == pytest.approx(0.5, abs=0.005)
    assert (mixed[1:] == mixed[:-1]).mean() == pytest.approx(0.5, abs=0.005)
    assert breed(parents, zeros, zeros, 0.1, rng).mean() == pytest.approx(0.1, abs=0.003)
    assert not breed(parents, ones, ones, 1.0, rng).any()
    assert (breed(parents, zeros, zeros, 0.0, rng, always_flip=True).sum(axis=1) == 1).all()


@pytest.mark.parametrize(("search", "flips"), [(GA(children=49), 1), (GA.as_published(), 40)])
def test_ga_mutates_one_bit_a_child_unless_as_published(search, flips):
    _, (first, children) = explore(search.set_params(iterations=1, crossover=0.0), flat, 400)
    assert len(children) == search.children
    assert distances(children, first).mean() == pytest.approx(flips, rel=0.3)


def test_the_roulette_weighs_the_lead_over_the_least_fit(rng):
    fitness = np.array([0.5, 0.6, 0.8, -np.inf])
    parents = GA.as_published()._pick_parents(Population(np.eye(4), fitness, np.ones(4), fitness), 4000, rng)
    np.testing.assert_allclose(
        np.bincount(parents.ravel(), minlength=4) / 8000, [0, 0.25, 0.75, 0], atol=0.02
    )


@pytest.mark.checked
def test_a_particle_moves_by_the_textbook_formula(rng):
    def step(own_best, swarm_best, top_speed=9):
        positions, velocities = np.full((2, 50, 1000), 0.2, dtype=np.float32)
        bests = np.full_like(positions, own_best), np.full_like(positions[0], swarm_best)
        masks, settings = np.empty((50, 1000), dtype=bool), np.array([0.5, 1, 2, top_speed, 0.6], "f4")
        fly(positions, velocities, *bests, settings, draw_keys(50, rng), masks)
        np.testing.assert_allclose(positions, (0.2 + velocities).clip(0, 1), atol=1e-6)
        assert (masks == (positions > 0.6)).all()
        return velocities

    np.testing.assert_allclose(step(0.2, 0.2), 0.1)
    np.testing.assert_allclose(np.quantile(step(0.7, 0.2), [0, 0.3, 1]), [0.1, 0.25, 0.6], atol=0.005)
    np.testing.assert_allclose(np.quantile(step(0.2, 0.7), [0, 0.3, 1]), [0.1, 0.4, 1.1], atol=0.01)
    assert step(1.2, 0.7).var() == pytest.approx(2 / 12, rel=0.03)  # the two draws are independent
    assert step(1, 1, top_speed=0.25).max() == 0.25


@pytest.mark.parametrize(("name", "n_small"), [("pso-3-1", 0), ("pso-4-1", 20), ("pso-4-2", 20)])
def test_the_variants_start_with_a_tenth_or_with_most_bits(name, n_small):
    _, (first,) = explore(SEARCHES[name]().set_params(iterations=0), flat, 200)
    assert (first.sum(axis=1) == 20).sum() == n_small
    assert (first.sum(axis=1) >= 100).sum() == 30 - n_small


def test_the_four_rules():
    newcomers = np.array([0.9, 0.8, 0.8, 0.77, 0.7, 0.9]), np.array([6, 4, 5, 4, 1, 5])
    verdicts = {name: rule(*newcomers, 0.8, 5).astype(int).tolist() for name, rule in RULES.items()}
    assert verdicts == {
        "better": [1, 0, 0, 0, 0, 1],
        "tie": [1, 1, 0, 0, 0, 1],
        "dominates": [0, 1, 0, 0, 0, 1],
        "compromise": [1, 1, 0, 1, 0, 1],
    }


def test_only_the_second_rule_shrinks_a_subset_at_equal_scores():
    run, batches = explore(SEARCHES["pso-4-1"](), flat, 100)
    assert (run.winner.mask == batches[0][0]).all()
    assert explore(SEARCHES["pso-4-2"](), flat, 100)[0].winner.size == 1


def test_the_second_stage_gives_up_a_little_score_for_size():
    def slight_gain(masks):
        return 0.7 + 0.001 * masks.mean(axis=1)

    run, batches = explore(TwoStageBPSO(), slight_gain, 40)
    assert max(batch.sum(axis=1).max() for batch in batches[:51]) > 30
    assert batches[51].all()
    assert run.winner.size < 10


def test_bees_change_one_bit_at_a_time_until_a_scout_is_sent():
    def leaps(limit):
        _, (first, *later) = explore(BeeColony(iterations=20, limit=limit), flat, 100)
        return distances(np.concatenate(later), first)

    assert set(leaps(limit=1000)) == {1}
    assert leaps(limit=5).max() > 20


def test_objective_space_draws_both_parents_from_one_rank(rng):
    order = rng.permutation(5000)
    parents = pick_by_rank(order, rng, elite_share=0.2, p_elite=0.2, p_one_parent=0.8)
    first, second = np.isin([parents.first, parents.second], order[:1000])
    assert (first == second).all()
    assert first.mean() == pytest.approx(0.2, abs=0.02)
    assert ((parents.first == parents.second) == (parents.shares == 1)).all()
    assert (parents.shares == 1).mean() == pytest.approx(0.8, abs=0.02)
    assert np.isin(pick_by_rank(order, rng, 0.2, 1, 0.4).first, order[:1000]).all()


def test_binary_bso_flips_fewer_bits_as_it_cools_and_breaks_ties_by_size():
    search = BinaryBSO.as_published(population=20, iterations=40, slope=1.0, p_one_cluster=1.0, p_replace=0.0)
    run, batches = explore(search, flat, 1000)
    assert 30 < distances(batches[1], batches[0]).mean() < 70
    assert distances(batches[-1], np.concatenate(batches[:-1])).max() <= 1
    assert run.winner.size < batches[0].sum(axis=1).min() - 15


@pytest.mark.parametrize(
    ("search", "setting"),
    [
        (PSO(rule="4"), "rule"),
        (PSO(inertia=float("nan")), "inertia"),
        (GA(mutation=2), "mutation"),
        (FSFOA(local_seeds=2.5), "local_seeds"),
        (BeeColony(population=1), "population"),
        (BinaryBSO(slope=0), "slope"),
    ],
)
def test_a_bad_setting_is_named(search, setting):
    with pytest.raises(ValueError, match=setting):
        search.explore(Run(flat, Limits.free(5), np.random.default_rng(0)))
