import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fewer._fam_bso.simplify import prune_and_open
from fewer._models.prototypes import Prototypes

SOURCES = np.array([0, 1, 1, 2, 3])


def merit(pool, mask, rows, labels):
    weights = pool.opened(mask[:, SOURCES]).weights
    overlaps = np.minimum(np.hstack([rows, 1 - rows])[:, None], weights).sum(axis=2)
    distance = 1 - overlaps / (0.001 + weights.sum(axis=1))
    same = labels[:, None] == pool.labels
    own, rival = np.where(same, distance, 1).min(axis=1), np.where(same, 1, distance).min(axis=1)
    lead = (rival - own) / (rival + own + 0.05)
    return (0.5 * lead / np.hypot(lead, 0.1)).sum()


def plain_pruning(pool, rows, labels, prices):
    mask = np.ones((len(pool.labels), 4), dtype=bool)

    def gain_from_opening(j, columns):
        trial = mask.copy()
        trial[j, columns] = False
        return merit(pool, trial, rows, labels) - merit(pool, mask, rows, labels)

    for price in prices:
        for j in np.flatnonzero(mask.any(axis=1))[::-1]:
            last = mask[pool.labels == pool.labels[j]].any(axis=1).sum() == 1
            if not last and -gain_from_opening(j, slice(None)) < price:
                mask[j] = False
            for column in range(4):
                if mask[j].sum() > 1 and gain_from_opening(j, column) > 0:
                    mask[j, column] = False
    return mask


@pytest.mark.checked
@pytest.mark.parametrize("seed", range(4))
def test_equals_rescoring_the_whole_model_at_every_step(seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((200, 5))
    labels = np.digitize(rows[:, 0] + rows[:, 3] + rng.normal(0, 0.2, 200), [0.8, 1.2])
    pool = Prototypes.none(5).learn(rows[:60], labels[:60], 0.7, 0.001, 1)
    expected = plain_pruning(pool, rows[60:], labels[60:], [0.2, 0.4])
    survivors = expected.any(axis=1)
    model = prune_and_open(pool, rows[60:], labels[60:], SOURCES, 0.001, np.array([0.2, 0.4]))
    assert not survivors.all()
    assert not expected[survivors].all()
    assert_array_equal(model.prototypes.weights, pool.weights[survivors])
    assert_array_equal(model.mask, expected[survivors])
