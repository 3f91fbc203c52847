"""The stand-ins against slow, obvious versions of themselves, and against the models that they imitate."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import spearmanr
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from fewer import SubsetScorer
from fewer._core.coded import CodedTable
from fewer._core.target import Target
from fewer._scoring.binned_kernels import N_BINS, Data, Growth, boost
from fewer._scoring.stand_ins.base import Link
from fewer._scoring.stand_ins.booster import as_bins
from fewer._scoring.stand_ins.linear import PENALTY_PER_INPUT, LinearModel


def plain_boost(data, growth, starts, mixes, scores):
    """Every split of every leaf is tried on the rows themselves."""
    n_train, importances = len(data.weights), np.zeros(len(data.bins))

    def derivatives(actual, fitted):
        return (actual - fitted) * data.weights, data.weights * (
            1 if data.link == Link.IDENTITY else fitted * (1 - fitted)
        )

    for start, mix in zip(starts, mixes, strict=True):
        own = scores[:, :n_train]
        fitted = {Link.IDENTITY: own.copy(), Link.LOGISTIC: expit(own), Link.SOFTMAX: softmax(own, axis=0)}[
            data.link
        ]
        pair = derivatives(mix @ data.outputs, mix @ fitted)
        sampled = (np.arange(n_train) - start) % n_train < (n_train + 1) // 2

        def merit(rows, pair=pair):
            return pair[0][rows].sum() ** 2 / (pair[1][rows].sum() + growth.l2)

        leaves = [np.ones(scores.shape[1], dtype=bool)]
        while len(leaves) < growth.n_leaves:
            best = 1e-9, None
            for leaf, members in enumerate(leaves):
                rows = members[:n_train] & sampled
                least = pair[1][rows].sum() * (growth.min_leaf - 0.5) / max(rows.sum(), 1)
                for cut, at in (
                    np.ndindex(N_BINS, len(data.bins)) if rows.sum() >= 2 * growth.min_leaf else ()
                ):
                    goes_left = data.bins[at] == cut if data.is_level[at] else data.bins[at] <= cut
                    sides = rows & goes_left[:n_train], rows & ~goes_left[:n_train]
                    gain = sum(map(merit, sides)) - merit(rows)
                    if min(pair[1][side].sum() for side in sides) >= least and gain > best[0] * (1 + 1e-6):
                        best = gain, (leaf, at, goes_left)
            if best[1] is None:
                break
            leaf, at, goes_left = best[1]
            whole = leaves[leaf]
            leaves[leaf], leaves[len(leaves) :] = whole & goes_left, [whole & ~goes_left]
            importances[at] += (
                merit(leaves[leaf][:n_train]) + merit(leaves[-1][:n_train]) - merit(whole[:n_train])
            )
        for members in leaves:
            for score in range(len(scores)):
                gradient, hessian = (
                    each[members[:n_train]].sum() for each in derivatives(data.outputs[score], fitted[score])
                )
                scores[score, members] += growth.rate * gradient / (hessian + growth.l2)
    return scores, importances


@pytest.mark.checked
@pytest.mark.parametrize(
    ("n_train", "n_test", "n_inputs"), [(1, 0, 1), (2, 1, 2), (17, 3, 1), (65, 16, 3), (120, 9, 17)]
)
@pytest.mark.parametrize(
    ("link", "n_scores"), [(Link.IDENTITY, 1), (Link.IDENTITY, 2), (Link.LOGISTIC, 1), (Link.SOFTMAX, 3)]
)
def test_the_booster_equals_the_plain_algorithm(n_train, n_test, n_inputs, link, n_scores):
    rng = np.random.default_rng(n_train)
    bins = rng.integers(N_BINS, size=(n_inputs, n_train + n_test), dtype=np.uint8)
    bins[1:2] %= 4
    outputs = rng.normal(size=(n_scores, n_train)) + bins[0, :n_train] / 16 - 1
    outputs = {
        Link.IDENTITY: outputs,
        Link.LOGISTIC: outputs > 0,
        Link.SOFTMAX: outputs == outputs.max(axis=0),
    }[link]
    weights = rng.uniform(0.5, 1.5, n_train).astype(np.float32)
    data = Data(bins, np.arange(n_inputs) == 1, outputs.astype(np.float32), weights, int(link))
    growth, starts = Growth(4, 2, 0.3, 1.0), rng.integers(n_train, size=3)
    mixes = np.eye(n_scores, dtype=np.float32)[np.arange(3) % n_scores]
    scores, importances = np.zeros((n_scores, n_train + n_test), np.float32), np.zeros(n_inputs)
    expected = plain_boost(data, growth, starts, mixes, scores.astype(float))
    boost(data, growth, starts, mixes, scores, importances)
    np.testing.assert_allclose(scores, expected[0], atol=2e-3)
    np.testing.assert_allclose(importances, expected[1], atol=0.02)


@pytest.mark.parametrize(
    "values", [np.arange(500.0), np.arange(500.0) % 5, np.maximum(np.arange(500.0), 450)]
)
def test_bins_keep_the_order_and_as_many_values_as_they_can(values):
    bins = as_bins(np.append(np.sort(values), np.nan))
    assert (bins[-1], bins[0]) == (0, 1)
    assert (np.diff(bins[:-1].astype(int)) >= 0).all()
    assert min(len(np.unique(values)), 27) <= bins.max() < N_BINS


@pytest.mark.parametrize("n_columns", [5, 150], ids=["narrow", "wide"])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_linear_stand_in_equals_scikit_learns_model(n_classes, n_columns):
    X, y = make_classification(
        120,
        n_columns,
        n_informative=3,
        n_classes=n_classes or 2,
        n_clusters_per_class=1,
        flip_y=0.2,
        random_state=0,
    )
    weights, train, test = np.linspace(0.5, 1.5, 120), np.arange(90), np.arange(90, 120)
    stand_in = LinearModel(CodedTable(X), Target(y, weights, "classification" if n_classes else "regression"))
    fold, penalty = stand_in.on(train, test), PENALTY_PER_INPUT * n_columns
    model = LogisticRegression(alpha=penalty, tol=1e-8, max_iter=999) if n_classes else Ridge(penalty)
    response = "predict_proba" if n_classes else "predict"
    expected = getattr(model.fit(fold.numbers[train], y[train], weights[train]), response)(fold.numbers[test])
    np.testing.assert_allclose(
        stand_in.respond(fold.predict(np.arange(n_columns)), response),
        expected,
        atol=0.03 if n_classes else 1e-4,
    )


def test_the_booster_orders_subsets_as_real_boosting_does():
    X, y = make_friedman1(400, 8, noise=1, random_state=0)
    masks = np.random.default_rng(0).random((12, 8)) < 0.6
    model = HistGradientBoostingRegressor(max_iter=30)
    light, real = (SubsetScorer(model, X, y, cv=2, engine=engine) for engine in ("approximate", "sklearn"))
    assert (light.engine, real.engine) == ("booster", "sklearn")
    assert spearmanr(light.score(masks), real.score(masks)).statistic > 0.9
    assert light.score(masks[3:4]) == light.score(masks)[3]
