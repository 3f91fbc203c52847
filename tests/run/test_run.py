import numpy as np
import pytest

from fewer._run import Budget, Limits, Run

SINGLES = np.eye(4, dtype=bool)


def run_on(objective, limits=None, **options):
    seen = []

    def recorded(masks):
        seen.extend(masks.astype(int).tolist())
        return objective(masks)

    return Run(recorded, limits or Limits.free(4), np.random.default_rng(0), **options), seen


def weighted(masks):
    return masks @ np.array([1.0, 4.0, 2.0, 3.0])


def test_repeats_and_empty_masks_cost_nothing():
    run, seen = run_on(weighted)
    assert run.score(np.vstack([SINGLES[[0, 0, 1]], np.zeros(4, bool)])).tolist() == [1, 1, 4, -np.inf]
    assert run.score(SINGLES[[1, 2]]).tolist() == [4, 2]
    assert run.budget.n_evals == len(seen) == 3


def test_a_failed_score_ranks_below_any_other():
    run, _ = run_on(lambda masks: np.where(masks[:, 0], np.nan, -1e300))
    run.score(SINGLES[:2])
    assert run.winner.mask.tolist() == SINGLES[1].tolist()


def test_a_tie_goes_to_the_smaller_mask_even_through_rounding():
    run, _ = run_on(lambda masks: np.where(masks.sum(axis=1) == 1, 0.3, 0.1 + 0.2))
    run.score(np.ones((1, 4), bool))
    run.score(SINGLES)
    assert run.winner.mask.tolist() == SINGLES[0].tolist()


def test_the_budget_cuts_a_batch_and_keeps_its_best():
    run, seen = run_on(weighted, budget=Budget(max_evals=3))
    assert run.execute(lambda: run.score(SINGLES)) == "max_evals"
    assert (len(seen), run.winner.score) == (3, 4)


def test_a_search_cut_off_outside_the_limits_still_returns_a_scored_mask_inside_them():
    run, seen = run_on(weighted, Limits(np.ones(4, dtype=int), 3, 3), budget=Budget(max_evals=3))
    run.execute(lambda: run.score(SINGLES))
    assert len(seen) == 3
    assert run.winner.size == 3
    assert run.winner.mask.astype(int).tolist() in seen


def test_a_search_that_finds_nothing_new_is_stopped():
    run, _ = run_on(weighted)
    assert run.execute(lambda: [run.score(SINGLES) for _ in range(1000)]) == "stalled"


def test_ctrl_c_before_any_score_is_passed_on():
    def interrupt(masks):
        raise KeyboardInterrupt

    run, _ = run_on(interrupt)
    with pytest.raises(KeyboardInterrupt):
        run.execute(lambda: run.score(SINGLES))
