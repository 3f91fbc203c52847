"""The default method: screen, rank, then size on a cross-fitted curve."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fewer._core.fold_plan import overlap_of
from fewer._core.models import final_step, resolve_model
from fewer._run import Masks, Run, Stop
from fewer._scoring.stand_ins.base import has_thin_classes, suits_trees
from fewer._scoring.tuning import suitable_models
from fewer.search._auto.cross_fit import CrossFit
from fewer.search._auto.curve import Curve, ladder
from fewer.search._auto.neighbour_ranker import NeighbourRanker
from fewer.search._auto.rankers import LinearRanker, Ranker, StandInRanker, TreeRanker
from fewer.search._auto.screen import MAX_BITS, count_significant
from fewer.search._base import Method
from fewer.search._problem import Problem

_RANKERS: dict[str, Callable[[CrossFit], Ranker]] = {
    "linear": LinearRanker,
    "trees": TreeRanker,
    "neighbours": NeighbourRanker,
}
# The front holds every size up to the chosen one, or these: for a costly estimator, and for any.
_MIN_FRONT, _MAX_FRONT = 12, 200
# A loss this near to the lowest may yet fall with more columns.
_STILL_FALLING = 0.02
_LOOK_AHEAD = 3


class Auto(Method):
    """The default: rank the columns in each fold, and keep as many as held-out rows show to be worth it.

    It has no settings. Its effort follows from the table's shape and the kind of estimator.
    """

    samples_rows = balances_classes = uses_stand_ins = True

    def select(self, problem: Problem) -> None:
        run, cross_fit = problem.run, CrossFit(problem)
        pool = cross_fit.pool(0)
        problem.effort |= {
            "ranked_rows": len(cross_fit.target.y),
            "ranked_columns": int(run.limits.weights[pool.bits].sum()),
        }
        try:
            if run.budget.evals_left == 1:
                raise Stop("max_evals")
            ranker = _best_ranker(cross_fit)
            run.progress = 0.4
            curve = _curve(ranker)
        finally:
            problem.settle()
            # The screen's own answer comes first, so that a search which is stopped has one.
            run.score(_heads(run, pool.ranking, [int(np.clip(pool.n_significant, 1, 10))]))
        run.progress = 0.7
        row = curve.cheapest(len(cross_fit.target.y), pool.n_significant)
        if (rows := _rows_to_confirm(ranker, curve, row)).size:
            _nominate(ranker, curve.counts[row])
            curve, row = _confirmed(ranker, curve, row, rows)
        if curve.counts[0] == 0 and not cross_fit.screens_find_any and not curve.gains_clearly(row, curve):
            row = 0
        problem.curve = curve.frame(problem.metric, overlap_of(cross_fit.folds))
        within = None if problem.max_loss is None else curve.smallest_within(problem.max_loss)
        count = _with_significant(ranker, curve, row) if within is None else int(curve.counts[within])
        _nominate(ranker, count)
        run.progress = 0.9
        if problem.needs_front:
            _fill_front(ranker, curve, count)


def _best_ranker(cross_fit: CrossFit) -> Ranker:
    """That of the model's family. Where the family or the model is open, the one with the better curve."""
    problem, model = cross_fit.problem, cross_fit.problem.model
    family, target = model.traits.family, cross_fit.target
    if has_thin_classes(target):
        family = "linear"
    elif family != "linear" and not suits_trees(target):
        family = "neighbours"
    if not model.is_undecided and family in _RANKERS:
        return _RANKERS[family](cross_fit)
    names = suitable_models(cross_fit.table, cross_fit.target, problem.metric)
    rivals = [kind(cross_fit) for kind in (LinearRanker, TreeRanker) if kind.model_name in names]
    best = _best_of(rivals) if rivals[1:] else rivals[0]
    if model.is_undecided:
        problem.model = resolve_model(best.model_name, problem.task, problem.seed, problem.y)
    return best


def _best_of(rivals: Sequence[StandInRanker]) -> StandInRanker:
    """The one with the cheapest size, unless another does as well with the kept columns alone."""
    curves = {ranker: _curve(ranker, coarse=True) for ranker in rivals}
    best = min(rivals, key=lambda ranker: curves[ranker].costs.min())
    if curves[best].counts[0] > 0 or best.cross_fit.screens_find_any:
        return best
    alone = min(rivals, key=lambda ranker: curves[ranker].losses[0].mean())
    return best if curves[best].gains_clearly(int(curves[best].costs.argmin()), curves[alone]) else alone


def _curve(ranker: Ranker, *, coarse: bool = False) -> Curve:
    """Test a ladder of counts, and those at the size limits. It passes the pool only while the loss falls."""
    cross_fit, problem = ranker.cross_fit, ranker.cross_fit.problem
    limits, order = (
        problem.run.limits,
        ranker.orders[0] if coarse or problem.run.limits.weights.max() == 1 else ranker.order,
    )
    sizes = limits.fixed + np.append(0, np.cumsum(limits.weights[order]))
    ends = np.searchsorted(sizes, [limits.smallest, limits.largest + 1]) - [0, 1]
    # Rivals pay alike, or the linear one would win by its price. Thin classes suffer from every weak column.
    as_trees = problem.model.stand_in or coarse or has_thin_classes(cross_fit.target)
    trade_off = TreeRanker.trade_off if as_trees else ranker.trade_off
    for most in np.unique(np.minimum([MAX_BITS, ranker.reach], cross_fit.n_distinct)).tolist():
        counts = ladder(most)[:: -3 if coarse else 1]
        counts = np.union1d(counts, ends[(sizes[ends] > 0) & (ends <= max(most, ends[0]))])
        losses, scores = np.stack(cross_fit.each_fold(partial(ranker.test, counts=counts)), axis=2)
        if losses[-1].mean() > losses.mean(axis=1).min() + _STILL_FALLING:
            break
    return Curve(counts, sizes[counts], losses, scores, limits, trade_off)


def _with_significant(ranker: Ranker, curve: Curve, row: int) -> int:
    """The count to keep. With more columns than rows, folds miss some that all rows together can prove."""
    cross_fit, count = ranker.cross_fit, int(curve.counts[row])
    order = ranker.order_from(count)
    n_bits, n_rows = len(order), len(cross_fit.target.y)
    if row == len(curve.counts) - 1 and count >= ranker.reach:  # the stand-in could take no more
        return max(count, cross_fit.pool(0).n_significant)
    if n_bits <= n_rows or 4 * count > n_rows:
        return count
    kept = cross_fit.columns([])
    following = [np.setdiff1d(cross_fit.columns([bit]), kept) for bit in order[count : count + _LOOK_AHEAD]]
    steps = [cross_fit.columns(order[:count]), *following]
    return count + count_significant(cross_fit.on_all_rows, steps, kept, n_bits) - 1


def _imitates(ranker: Ranker) -> bool:
    """Whether the ranker's loss speaks for the caller's estimator and metric."""
    problem = ranker.cross_fit.problem
    traits = problem.model.traits
    known = (
        traits.is_ensemble
        or traits.votes
        or traits.family == "linear"
        or has_thin_classes(ranker.cross_fit.target)
    )
    return known and problem.metric.custom is None


def _rows_to_confirm(ranker: Ranker, curve: Curve, row: int) -> np.ndarray:
    """The rows of the curve to score with the real estimator: all for a quick one, and a few otherwise."""
    model, last = ranker.cross_fit.problem.model, len(curve.counts) - 1
    if model.stand_in and not np.isnan(curve.scores).any():
        return np.arange(0)
    if model.traits.is_quick:
        return np.arange(last + 1)
    if not _imitates(ranker):
        return np.unique([row, *range(last, 0, -3), 0])
    # A pipeline of the caller's may learn from columns that the stand-in cannot, such as free text.
    has_own_steps = not model.is_named and final_step(model.estimator)[0]
    return np.unique([row, (row + last + 1) // 2, *[last] * bool(has_own_steps)])


def _confirmed(ranker: Ranker, curve: Curve, row: int, rows: np.ndarray) -> tuple[Curve, int]:
    cross_fit, real = ranker.cross_fit, np.full(curve.scores.shape, np.nan)
    for part in np.array_split(rows, min(len(rows), 5)):
        cross_fit.check_budget()
        masks = [[cross_fit.mask(order[:count]) for order in ranker.orders] for count in curve.counts[part]]
        real[part] = cross_fit.scorer._own_fold_scores(np.array(masks))
    # A guess of classes scores about a half, and a guess of a measurement 0.
    losses = -cross_fit.scorer.bounded(real) * (2 if cross_fit.target.n_classes else 1)
    row = curve.overruled(row, losses, trusted=_imitates(ranker))
    return replace(curve, scores=curve.with_scores(real)), row


def _nominate(ranker: Ranker, count: int) -> None:
    run = ranker.cross_fit.problem.run
    mask = _heads(run, ranker.order_from(min(count, run.limits.largest - run.limits.fixed)), [count])
    run.nominate(mask[0], run.score(mask)[0])


def _fill_front(ranker: Ranker, curve: Curve, count: int) -> None:
    """Score every smaller size, and enough larger ones to show what more columns would bring."""
    problem = ranker.cross_fit.problem
    run, cheap = problem.run, problem.model.traits.is_quick or problem.scorer.engine != "sklearn"
    counts = np.arange(max(min(count, _MAX_FRONT), _MIN_FRONT) + 1 if cheap else min(count, _MIN_FRONT) + 1)
    if cheap:
        larger = curve.counts[curve.counts <= max(1000, count)]
        counts = np.union1d(counts, larger if problem.scorer.exact else larger[larger <= _MAX_FRONT][::-3])
    run.score(_heads(run, ranker.order, counts))


def _heads(run: Run, order: np.ndarray, counts: np.ndarray | list[int]) -> Masks:
    """The first bits of ``order`` for each count, brought within the limits, without repeats."""
    place = np.argsort(order)
    masks = run.repair(place < np.asarray(counts)[:, None], -place)
    return masks[np.r_[True, (masks[1:] != masks[:-1]).any(axis=1)]]
