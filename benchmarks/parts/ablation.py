"""What each of auto's choices is worth: the default on development splits, with one of them changed."""

from unittest.mock import patch

import numpy as np

from benchmarks.common import show
from benchmarks.held_out import auto, judge
from benchmarks.mixed import TWELVE, by_table
from benchmarks.planted import shifted
from fewer._scoring.stand_ins import booster
from fewer.search._auto import curve, rankers
from fewer.search._auto.curve import TradeOff
from fewer.search._auto.rankers import TreeRanker

SEEDS = range(100, 103)
PRICE = TreeRanker.trade_off.size_price
CHANGES = {
    "none": (rankers, "_HEAD", rankers._HEAD),
    "gain alone, with no refits": (rankers, "_HEAD", 1),
    "no last ranking by all rows": (TreeRanker, "refine", lambda self, order: order[:0]),
    "drop all but the head at once": (rankers, "_DROPPED_SHARE", 1.0),
    "no price on the share": (TreeRanker, "trade_off", TradeOff(0, 1)),
    "no price on the log of the size": (curve, "LOG_SIZE_PRICE", 0),
    "no caution": (TreeRanker, "trade_off", TradeOff(PRICE, 0)),
    "half the trees": (booster, "N_TREES", booster.N_TREES // 2),
}


def measure(split):
    selector, seconds = split.select()
    heads = selector.front_.set_index("n_features")["features"]
    return {
        "LightGBM": split.change(selector.support_),
        "kept %": 100 * selector.support_.mean(),
        "best 5": split.change(split.X.columns.isin(heads[5])),
        "best 10": split.change(split.X.columns.isin(heads[10])),
        "seconds": seconds,
    }


def small_tables():
    tables = ("german", "hepatitis", "ionosphere", "parkinsons", "pima", "sonar")
    change = by_table(
        lambda split: {"points": split.change(split.select()[0].support_)}, tables, range(100, 108)
    )
    return change.loc["mean", "points"]


def madelon():
    return judge(auto("boosted trees"), "madelon", 3, "boosting").accuracy.mean()


def noise_kept():
    tables = (shifted(400, 3000, 3, seed, shift=0.5) for seed in range(100, 112))
    return np.mean([np.delete(auto("auto")(X, y, 0), real).sum() for X, y, real in tables])


def twins_found():
    def n_found(seed):
        X, y, real = shifted(500, 10, 4, seed)
        twins = X[:, real] + np.random.default_rng(seed).normal(0, 0.1, (500, 4))
        support = auto("boosted trees", max_features=4)(np.hstack([X, twins]), y, 0)
        return (support[real] | support[10:]).sum()

    return np.mean([n_found(seed) for seed in range(100, 120)])


# The choices that are for other tables than the twelve.
CASES = {
    "no last ranking by all rows": ("signals found, of 4 that each have a near twin", twins_found),
    "drop all but the head at once": ("accuracy on madelon", madelon),
    "no price on the log of the size": ("noise kept, of 3,000 columns with 3 weak signals", noise_kept),
    "no caution": ("LightGBM's points on six small tables", small_tables),
}


def cases():
    rows = []
    for name, (title, figure) in CASES.items():
        with patch.object(*CHANGES[name]):
            changed = figure()
        rows.append(
            {"change": name, "figure": title, "as it is": f"{figure():.2f}", "changed": f"{changed:.2f}"}
        )
    show("On the tables that a choice is for", rows)


def main():
    cases()
    rows = []
    for name, change in CHANGES.items():
        with patch.object(*change):
            rows.append({"change": name, **by_table(measure, TWELVE, SEEDS).loc["mean"].round(2)})
    show("LightGBM on the default's columns, in points against all columns", rows)
