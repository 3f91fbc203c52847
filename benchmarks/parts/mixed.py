"""auto on the twelve mixed tables: as the default, and given LightGBM and the metric."""

from benchmarks.common import show
from benchmarks.mixed import TWELVE, as_rows, by_table

SEEDS, BUDGETS = (0, 1), (0.002, 0.01)


def default(split):
    selector, seconds = split.select()
    return {
        "own model": split.points(selector) - max(split.baseline[0], split.judged(split.linear())),
        "LightGBM": split.change(selector.support_),
        "kept %": 100 * selector.support_.mean(),
        "seconds": seconds,
        "one fit": split.baseline[1],
    }


def given_lightgbm(split):
    def select(**limit):
        return split.select(split.lightgbm(), scoring=split.scoring, **limit)

    selector, seconds = select()
    return {
        "LightGBM": split.change(selector.support_),
        "kept %": 100 * selector.support_.mean(),
        **{f"at most {most}": split.change(select(max_features=most)[0].support_) for most in (5, 10)},
        "seconds": seconds,
        "one fit": split.baseline[1],
    }


def within_budget(split):
    """The loss on new rows against the size that the curve rates best, which a budget of 0 gives."""
    points = {}
    for budget in (0, *BUDGETS):
        selector, _ = split.select(scoring=split.scoring, max_loss=budget)
        points[budget] = split.points(selector), 100 * selector.support_.mean()
    losses = {f"loss at {budget}": points[0][0] - points[budget][0] for budget in BUDGETS}
    return losses | {f"kept % at {budget}": kept for budget, (_, kept) in points.items()}


def main():
    show("The default, in points against all columns", as_rows(by_table(default, TWELVE, SEEDS)))
    show("Given LightGBM and the metric", as_rows(by_table(given_lightgbm, TWELVE, SEEDS)))
    show("max_loss, in points", as_rows(by_table(within_budget, TWELVE, SEEDS)))
