import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fewer._fam_bso.open_prototypes import OpenPrototypeScorer
from fewer._models.prototypes import Prototypes
from tests.models import artmap_oracle as oracle


def test_worked_example():
    weights = np.array([[0.1, 0.2, 0.7, 0.6], [0.8, 0.9, 0.2, 0.1], [0.2, 0.3, 0.8, 0.7]])
    first_only, rows = np.array([[True, False]]), np.array([[0.75, 0.1]] * 3)
    apart = Prototypes(weights, np.arange(3))
    expected = [[0.4370, 0.9491, 0.4496]]
    assert_allclose(
        1 - OpenPrototypeScorer(apart, rows, np.arange(3), 0.001).score(first_only).own, expected, atol=5e-5
    )
    assert_allclose(apart.opened(first_only).respond(rows[:1], 0.001, 3).class_choices, expected, atol=5e-5)
    scorer = OpenPrototypeScorer(Prototypes(weights, np.array([0, 1, 1])), rows[:2], np.array([0, 1]), 0.001)
    assert scorer.score(first_only).right.tolist() == [[0, 1]]


@given(seed=st.integers(0, 999), shared=st.booleans(), reject_below=st.sampled_from([0, 0.71]))
def test_right_answers_equal_the_plain_algorithms(seed, shared, reject_below):
    assert_equals_the_plain_algorithm(seed, 90, 5, shared, reject_below)


@pytest.mark.checked
@pytest.mark.parametrize("n_rows", [1, 15, 16, 17, 63, 64, 65])
@pytest.mark.parametrize("n_features", [1, 16, 17])
@pytest.mark.parametrize("shared", [False, True])
def test_ragged_shapes_equal_the_plain_algorithm(n_rows, n_features, shared):
    assert_equals_the_plain_algorithm(0, n_rows, n_features, shared, 0.71)


def assert_equals_the_plain_algorithm(seed, n_rows, n_features, shared, reject_below):
    # Eighths add exactly, so ties are true ties and must go to the oldest prototype.
    rng = np.random.default_rng(seed)
    rows, labels = rng.integers(0, 9, (n_rows, n_features)) / 8, rng.integers(0, 3, n_rows)
    prototypes = Prototypes.none(n_features).learn(rows[:20], labels[:20], 0.7, 0.001, 1)
    shares = np.array([0.5, 0.5, 0, 1])[:, None, None]  # the last two masks are empty and full
    masks = rng.random((4, 1 if shared else len(prototypes.labels), n_features)) < shares
    scorer = OpenPrototypeScorer(prototypes, rows, labels, 0.001, reject_below)
    found = scorer.score(masks.reshape(4, -1)).right
    masks = np.broadcast_to(masks, (4, len(prototypes.labels), n_features))
    for mask, right in zip(masks, found, strict=True):
        weights, expected = prototypes.weights * np.tile(mask, 2), []
        for row, label in zip(rows, labels, strict=True):
            j = np.where(mask.any(axis=1), oracle.choice_values(weights, row), -1).argmax()
            matches = np.minimum(oracle.coded(row), weights[j]).sum() >= reject_below * mask[j].sum()
            expected.append(mask.any() and matches and prototypes.labels[j] == label)
        assert_array_equal(right, expected)
