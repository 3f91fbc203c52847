"""What each of auto's choices is worth: the default on development splits, with one of them changed."""

from unittest.mock import patch

from benchmarks.common import show
from benchmarks.mixed import TWELVE, by_table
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


def main():
    rows = []
    for name, change in CHANGES.items():
        with patch.object(*change):
            rows.append({"change": name, **by_table(measure, TWELVE, SEEDS).loc["mean"].round(2)})
    show("LightGBM on the default's columns, in points against all columns", rows)
