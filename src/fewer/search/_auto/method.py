"""Screen the columns, rank them by averaging over many subsets, and keep the best prefix."""

from contextlib import suppress
from typing import Any

import numpy as np

from fewer._core.models import final_step
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.table import Numbers
from fewer._run import Run, Stop
from fewer._scoring.prepared import EngineUnsupported, PreparedTable
from fewer.search._auto.pool import Pool, build_pool
from fewer.search._auto.prefixes import PrefixSearch, geometric_sizes, prefixes
from fewer.search._auto.rankings import forest_order, linear_order
from fewer.search._auto.votes import best_count, columns_needed, inclusion_order
from fewer.search._base import Method
from fewer.search._problem import Problem

_SMALL_TABLE = 3000  # rows
# Sums of squares in float32 lose the narrow columns beyond this ratio of ranges.
_WIDEST_RATIO = 30


class Auto(Method):
    """The default: rank columns by how often good subsets hold them, and keep the best prefix.

    It has no settings. Its effort follows from the table's shape and the kind of estimator.
    """

    samples_rows = True
    balances_classes = True

    def select(self, problem: Problem) -> None:
        run = problem.run
        seen_by_model = _as_neighbours_see_it(problem)
        pool = build_pool(problem, *(seen_by_model or problem.prepared))
        problem.effort |= {
            "ranked_rows": len(pool.sample.cells),
            "ranked_columns": int(run.limits.weights[pool.ranking[: pool.sample.n_bits]].sum()),
        }
        # An answer to fall back on, should the search be stopped while it ranks.
        run.score(prefixes(run, pool.ranking, np.array([np.clip(pool.n_significant, 1, 10)])))
        _report_progress(run, 0.1)
        quick = problem.model.traits.is_quick
        # The error of a neighbour vote stands in for such a metric, with less noise than it has itself.
        if seen_by_model and problem.metric.follows_squared_error:
            order = _choose_by_votes(run, pool, seen_by_model[0])
        else:
            orders = [pool.extended(order) for order in _orders_for_model(problem, pool)]
            order = _search_prefixes(problem, orders, pool, quick)
        _fill_front(problem, order, quick)


def _report_progress(run: Run, progress: float) -> None:
    run.progress = progress
    if reason := run.budget.exhausted():
        raise Stop(reason)


def _as_neighbours_see_it(problem: Problem) -> tuple[Numbers, np.ndarray] | None:
    """The table as a plain k-NN estimator would get it; None for any other estimator."""
    with suppress(EngineUnsupported):
        table = PreparedTable(problem.scorer.estimator, problem.X, [])
        model: Any = table.model
        if model is not final_step(model)[1] or not problem.model.traits.votes:
            return None
        if model.p != 2 or model.metric not in ("minkowski", "euclidean") or not 3 <= model.n_neighbors <= 15:
            return None
        if table.steps and type(table.steps[-1]) is TablePreprocessor:
            return problem.prepared
        whole = table.whole()
        if isinstance(whole.train, np.ndarray):
            usable = problem.space.usable[whole.sources]
            numbers = whole.train[:, usable].astype(np.float64)
            ranges = np.ptp(numbers, axis=0)
            covered = len(np.unique(whole.sources[usable])) == problem.run.limits.total
            if covered and 0 < ranges.max() <= _WIDEST_RATIO * ranges.min():
                return numbers / ranges.max(), whole.sources[usable]
    return None


def _by_inclusion(pool: Pool, run: Run) -> np.ndarray:
    return inclusion_order(pool, run.rng, lambda share: _report_progress(run, 0.1 + 0.5 * share))


def _choose_by_votes(run: Run, pool: Pool, numbers: Numbers) -> np.ndarray:
    """Nominate the subset that a neighbour vote favours. Return the ranking that it is cut from."""
    order = _by_inclusion(pool, run)
    order, count = pool.extended(order), best_count(pool, order, run.limits)
    if pool.wide and (needed := columns_needed(numbers, pool, count, run.rng)) > count:
        order = np.concatenate([order[:count], pool.ranking[~np.isin(pool.ranking, order[:count])]])
        count = needed
    mask = prefixes(run, order, np.array([count]))
    run.nominate(mask[0], run.score(mask)[0])
    return order


def _orders_for_model(problem: Problem, pool: Pool) -> list[np.ndarray]:
    """The ranking that suits the estimator's family, or all three if that is not known."""
    family, run = problem.model.traits.family, problem.run
    if family == "linear":
        return [linear_order(pool.sample)]
    if family == "neighbours":
        return [_by_inclusion(pool, run)]
    by_forest = forest_order(pool.sample, int(run.rng.integers(2**31)))
    if family == "trees":
        return [by_forest]
    return [by_forest, linear_order(pool.sample), _by_inclusion(pool, run)]


def _search_prefixes(problem: Problem, orders: list[np.ndarray], pool: Pool, quick: bool) -> np.ndarray:
    """Find the best prefix among a few sizes, then try sizes near it. Return the ranking that won."""
    run = problem.run
    thorough = quick and problem.effort["scored_rows"] <= _SMALL_TABLE
    search = PrefixSearch(run, problem.effort["scored_rows"], problem.task == "classification", pool)
    # Far past the significant columns lies only noise, which is slow to fit.
    most = min(run.n_bits, max(1000, 2 * pool.n_significant) if quick else 1000)
    counts = geometric_sizes(most, 1.3 if thorough else 2)
    for done, order in enumerate(orders):
        run.progress = 0.6 + 0.2 * done / len(orders)
        search.consider(prefixes(run, order, counts))
    if run.winner is None:
        return orders[0]
    mask = run.winner.mask
    count = int(mask.sum())
    order = max(orders, key=lambda order: mask[order[:count]].sum())
    around = np.unique(
        np.linspace(count / 1.7, count * 1.7, 12 if thorough else 4).round().clip(1, run.n_bits)
    )
    search.consider(prefixes(run, order, around))
    search.refine(order, 300 if thorough else 0)
    return order


def _fill_front(problem: Problem, order: np.ndarray, quick: bool) -> None:
    """Score every smaller size, and enough larger ones to show what more columns would bring."""
    run = problem.run
    run.progress = 0.9
    count = 1 if run.winner is None else max(1, int(run.winner.mask.sum()))
    run.score(prefixes(run, order, np.arange(min(count, 200 if quick else 12) + 1)))
    if quick:
        every = np.arange(1, 65 if problem.effort["scored_rows"] <= _SMALL_TABLE else 2)
        run.score(
            prefixes(run, order, np.union1d(every, geometric_sizes(min(run.n_bits, max(1000, count)), 1.5)))
        )
