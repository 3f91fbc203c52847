import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.naive_bayes import GaussianNB

from benchmarks.planted import friedman, shifted, xor
from fewer import FeatureSelector
from fewer._core.splits import sample_rows
from fewer._core.target import as_columns
from fewer.search._auto.neighbourhood import Neighbourhood, Sample
from fewer.search._auto.screen import screen

FIRST_COLUMN = np.array([0, 1, 3, 4, 5, 6])  # four bits, the second of two columns, and one kept column


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, 70)
    cells = rng.random((70, 6)) + codes[:, None] * [0.5, 0, 0.2, 0, 0, 0]
    return Sample(cells, FIRST_COLUMN, np.eye(3)[codes], codes, np.arange(70) // 2, rng.random(70))


def plain_loss(sample, mask, margins):
    cells = sample.cells[:, np.repeat([*mask, True], np.diff(FIRST_COLUMN))]
    distances = np.sqrt(cdist(cells, cells, "sqeuclidean") + 2e-3 * sample.cells.var(axis=0).mean())
    distances[sample.blocks[:, None] == sample.blocks] = np.inf
    if margins:
        alike = sample.codes[:, None] == sample.codes
        own, other = (
            np.sort(np.where(side, distances, np.inf))[:, :5].sum(axis=1) for side in (alike, ~alike)
        )
        margin = (other - own) / (other + own)
        losses = 2 / (1 + np.exp(3 * margin / np.abs(margin).mean())) ** 2
    else:
        votes = np.average(sample.targets[distances.argsort()[:, :9]], axis=1, weights=np.arange(9, 0, -1))
        losses = ((votes - sample.targets) ** 2).sum(axis=1)
    return np.average(losses, weights=sample.weights)


@pytest.mark.parametrize("margins", [True, False])
def test_losses_along_a_walk_equal_the_plain_formulas(sample, margins):
    neighbourhood, mask = Neighbourhood(sample, margins=margins), np.zeros(4, dtype=bool)
    for bit in [1, 0, 3, 1, 2, 0, 1]:
        mask[bit] ^= True
        assert neighbourhood.loss_if_flipped(bit) == pytest.approx(
            plain_loss(sample, mask, margins), rel=2e-3
        )
        neighbourhood.flip(bit)


def test_inclusion_rates_are_those_of_the_exact_distribution(sample):
    masks = (np.arange(16)[:, None] >> np.arange(4)) % 2 == 1
    energies = np.array([1.5 * 70 * plain_loss(sample, mask, True) + mask.sum() for mask in masks])
    exact = np.average(masks, axis=0, weights=np.exp(energies.min() - energies))
    neighbourhood = Neighbourhood(sample, margins=True)
    rates = neighbourhood.inclusion_rates(np.ones(4), 600, np.random.default_rng(0), lambda: None)
    assert rates == pytest.approx(exact, abs=0.05)


def test_the_screen_proves_real_columns_and_pairs_but_not_noise():
    X, y, real = xor(400, 500, seed=0)
    targets, rng = as_columns(y, "classification"), np.random.default_rng(0)
    assert not screen(X, rng.permutation(targets), rng)[1].any()
    assert set(np.flatnonzero(screen(X, targets, rng)[1])) == set(real)


def test_a_sample_of_rows_keeps_a_rare_class():
    y = (np.arange(50_000) < 40).astype(int)
    rows = sample_rows(y, "classification", 1000, np.random.default_rng(0))
    assert (len(set(rows)), y[rows].sum()) == (1000, 40)


@pytest.mark.parametrize(
    ("case", "task", "most"),
    [
        (lambda: shifted(300, 7000, 5, seed=0), None, 10),
        (lambda: xor(500, 50, seed=0), None, 4),
        (lambda: shifted(2000, 40, 3, seed=0, shift=1.5, rare=0.03), None, 10),
        (lambda: friedman(500, 50, seed=0), "regression", 7),
    ],
    ids=["wide", "xor", "rare class", "friedman"],
)
def test_planted_columns_are_found(case, task, most):
    X, y, real = case()
    support = FeatureSelector(task=task, random_state=0).fit(X, y).get_support()
    assert support[real].all()
    assert support.sum() <= most


def test_a_linear_model_gets_the_weak_columns_that_neighbours_miss():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40))
    y = X[:, :12] @ np.geomspace(10, 0.4, 12) + rng.normal(size=300)
    support = FeatureSelector("ridge", task="regression", random_state=0).fit(X, y).get_support()
    assert support[:12].all()
    assert support.sum() <= 15


def test_the_callers_scoring_decides():
    X, y, real = shifted(120, 12, 2, seed=0)
    X, wanted = pd.DataFrame(X), min(set(range(12)) - set(real))

    def scoring(model, X, y):
        return 0.9 * (wanted in X.columns) - 0.001 * X.shape[1] + 0.05

    assert (
        FeatureSelector(GaussianNB(), scoring=scoring, cv=2, random_state=0).fit(X, y).get_support()[wanted]
    )


def test_columns_that_only_recognise_a_group_are_left_out():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    y = groups % 2
    X = np.column_stack([y + rng.normal(size=480) * 0.6, rng.normal(size=(60, 3))[groups]])
    assert not FeatureSelector("knn", max_features=1, random_state=0).fit(X, y).get_support()[0]
    for model in ("knn", "auto", "forest"):
        assert (
            FeatureSelector(model, max_features=1, random_state=0).fit(X, y, groups=groups).get_support()[0]
        )


def test_the_front_has_every_smaller_size_and_the_engine_changes_nothing():
    X, y, _ = shifted(150, 12, 6, seed=0)
    fast, plain = (
        FeatureSelector("knn", engine=name, random_state=0).fit(X, y) for name in ("auto", "sklearn")
    )
    assert fast.front_.n_features.tolist() == list(range(1, 13))
    pd.testing.assert_frame_equal(fast.history_, plain.history_)
    assert np.array_equal(fast.get_support(), plain.get_support())


def test_a_signal_spread_over_a_wide_table_is_not_cut_to_a_short_list():
    X, y, _ = shifted(280, 1500, 1000, seed=0, shift=0.3)
    selector = FeatureSelector(random_state=0).fit(X[:80], y[:80])
    assert selector.get_support().sum() > 100
    assert selector.score(X[80:], y[80:]) > 0.85


def test_of_two_copies_only_one_is_kept():
    X, y, real = shifted(300, 10, 3, seed=0, shift=1.5)
    support = FeatureSelector(max_features=3, random_state=0).fit(np.hstack([X, X[:, real]]), y).get_support()
    assert (support[real] ^ support[10:]).all()


def test_a_tall_table_is_sampled():
    X, y, real = shifted(12_000, 40, 4, seed=0)
    selector = FeatureSelector(max_evals=2, random_state=0).fit(X, y)
    assert set(selector.get_support(indices=True)) == set(real)
    assert selector.effort_ == {"scored_rows": 10_000, "ranked_rows": 10_000, "ranked_columns": 40}


def test_a_linear_model_does_not_collect_the_lucky_columns_of_a_wide_table():
    X, y, real = shifted(300, 3000, 5, seed=0)
    support = FeatureSelector("lda", random_state=0).fit(X, y).get_support()
    assert support[real].all()
    assert support.sum() <= 12
