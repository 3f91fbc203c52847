"""The default beside two common recipes, on tables that it was not developed on."""

from sklearn.feature_selection import RFECV

from benchmarks.common import show
from benchmarks.mixed import UNSEEN, as_rows, by_table, timed
from benchmarks.parts.mixed import default

SEEDS = range(3)


def peers(split):
    gains = split.lightgbm().set_params(importance_type="gain")
    importances = gains.fit(split.X, split.y).feature_importances_
    # RFECV takes only numbers.
    codes = split.X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    search = RFECV(gains, step=0.1, scoring=split.scoring)
    support, seconds = timed(lambda: search.fit(codes, split.y).support_)
    return {
        "gain above the mean": split.change(importances > importances.mean()),
        "gain kept %": 100 * (importances > importances.mean()).mean(),
        "RFECV": split.change(support),
        "RFECV kept %": 100 * support.mean(),
        "RFECV seconds": seconds,
    }


def main():
    means = by_table(lambda split: default(split) | peers(split), UNSEEN, SEEDS)
    # A test set of twenty rows can sway a mean.
    means.loc["median"] = means.loc[UNSEEN].median()
    show("In points against all columns", as_rows(means))
