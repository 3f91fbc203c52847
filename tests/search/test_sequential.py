import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB

from fewer import FeatureSelector
from fewer._run import Limits, Run
from fewer.search import SBFS, SBS, SFFS, SFS

# The best single bit belongs to neither the best pair nor the best triple.
TRAP = {"0": 5, "01": 6, "012": 7, "12": 9, "123": 10}


def chosen(search, scores, n_bits, smallest=1, largest=None, *, name_dropped=False):
    def name(mask):
        return "".join(map(str, np.flatnonzero(mask != name_dropped)))

    limits = Limits(np.ones(n_bits, dtype=int), smallest, largest or n_bits)
    run = Run(lambda masks: [scores.get(name(mask), 0) for mask in masks], limits, np.random.default_rng(0))
    search.explore(run)
    return name(run.winner.mask)


def test_only_the_floating_searches_undo_a_bad_first_step():
    assert chosen(SFS(), TRAP, 5, 3, 3) == chosen(SBS(), TRAP, 5, 2, 2, name_dropped=True) == "012"
    assert chosen(SFFS(), TRAP, 5, 3, 3) == chosen(SBFS(), TRAP, 5, 2, 2, name_dropped=True) == "123"


def test_forward_selection_stops_at_a_tie_and_backward_selection_goes_on():
    plateau = {"": 1, "0": 1, "01": 1, "012": 2}
    assert chosen(SFS(), plateau, 5) == "0"
    assert chosen(SBS(), plateau, 5, name_dropped=True) == "012"


def test_take_backs_bounds_the_steps_undone_in_a_row():
    scores = {"0": 1, "01": 2, "012": 3, "0123": 4, "123": 5, "23": 6, "234": 9}
    assert chosen(SFFS.as_published(), scores, 6, 1, 4) == "234"
    assert chosen(SFFS(take_backs=1), scores, 6, 1, 4) == "123"


@pytest.mark.parametrize(("search", "direction"), [("sfs", "forward"), ("sbs", "backward")])
def test_plain_searches_agree_with_scikit_learn(search, direction):
    X, y = load_wine(return_X_y=True)
    shared = {"scoring": "neg_log_loss", "cv": 3}
    theirs = SequentialFeatureSelector(GaussianNB(), n_features_to_select=4, direction=direction, **shared)
    ours = FeatureSelector(GaussianNB(), search=search, min_features=4, max_features=4, **shared)
    assert np.array_equal(ours.fit(X[:, :8], y).get_support(), theirs.fit(X[:, :8], y).get_support())
