from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewer._run import Limits


@st.composite
def limits_and_masks(draw):
    weights = np.array(draw(st.lists(st.integers(1, draw(st.sampled_from([1, 5]))), min_size=1, max_size=7)))
    fixed = draw(st.integers(0, 2))
    smallest = draw(st.integers(max(fixed, 1), fixed + weights.sum()))
    largest = draw(st.integers(smallest, min(smallest + 2, fixed + weights.sum())))
    return Limits(weights, smallest, largest, fixed), np.array(
        list(product([False, True], repeat=len(weights)))
    )


@given(limits_and_masks())
def test_repair_meets_the_limits_whenever_any_mask_can(case):
    limits, masks = case
    sizes = limits.fixed + masks @ limits.weights
    valid = (limits.smallest <= sizes) & (sizes <= limits.largest)
    assert limits.reachable() == valid.any()
    if valid.any():
        before = masks.copy()
        repaired = limits.repair(masks, np.random.default_rng(0))
        assert limits.admits(limits.fixed + repaired @ limits.weights).all()
        assert np.array_equal(repaired[valid], masks[valid])
        assert np.array_equal(masks, before)


def test_repair_follows_the_preference_and_changes_no_more_than_it_must():
    limits = Limits(np.ones(5, dtype=int), 2, 3)
    masks = np.array([[1, 1, 1, 1, 0], [1, 0, 0, 0, 0]], dtype=bool)
    repaired = limits.repair(masks, np.random.default_rng(0), np.array([0, 4, 1, 2, 9]))
    assert repaired.astype(int).tolist() == [[0, 1, 1, 1, 0], [1, 0, 0, 0, 1]]
