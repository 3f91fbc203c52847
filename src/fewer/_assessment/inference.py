"""A held-out score, with intervals and tests that allow for folds sharing their training rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri, stdtr, stdtrit

from fewer._assessment.answers import Answers
from fewer._assessment.study import Study
from fewer._core.fold_plan import FoldPlan
from fewer._core.formulas import Formula
from fewer._core.target import FoldTargets

MIN_DRAWS, MAX_DRAWS = 200, 2_000
_CELLS_AT_ONCE = 1_000_000
# Fewer rows than this have no tail to continue.
_MIN_TAIL_ROWS = 30
#: The chance of a false finding on one side, to match a 95% interval.
TAIL = 0.025
_NORMAL_QUANTILE = 1.96
# In cross-validation each of two rows helps to predict the other, which ties their errors together.
# For an unstable model that doubles the variance that independent rows would give.
_CV_VARIANCE_FACTOR = 2.0
# How seldom the rows alone would spread the folds' scores as far as a clear excess does.
_CLEAR_EXCESS = 0.005


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score with its two measures of chance variation.

    ``by_unit`` and ``by_fold`` hold deviations whose mean square is the score's variance if the
    units, or the folds, were independent. They line up between the estimates of one study, so a
    difference of estimates is paired.
    """

    value: float
    fold_scores: np.ndarray
    by_unit: np.ndarray
    by_fold: np.ndarray
    #: The score around which ``by_unit`` varies: never quite perfect, unlike ``value``.
    centre: float
    #: What one wrong answer costs, where the score is made of right and wrong answers.
    grain: float = 0.0

    def __sub__(self, other: Self) -> Estimate:
        gaps = {name: mine - vars(other)[name] for name, mine in vars(self).items()}
        return replace(Estimate(**gaps), grain=max(self.grain, other.grain))


def estimate(study: Study, responses: Sequence[np.ndarray], max_draws: int = MAX_DRAWS) -> Estimate:
    """From each fold's responses. Estimates that are to be paired need the same ``max_draws``."""
    if study.formula is None:
        return _from_scores(np.array(responses))
    return _from_responses(study, study.formula, np.concatenate(responses), max_draws)


def _from_scores(scores: np.ndarray) -> Estimate:
    """A scorer's own results: one for each fold, or those of a lone fold and its pieces."""
    value = float(scores[:, 0].mean())
    parts = scores[:, 0] if len(scores) > 1 else scores[0, 1:]
    return Estimate(value, scores[:, 0], np.empty(0), _spread(parts), value)


def _from_responses(
    study: Study, formula: Formula, responses: np.ndarray, max_draws: int, vary: _Variation | None = None
) -> Estimate:
    plan, target, parts = study.plan, study.target, study.parts()
    by_fold = target.of_folds([test for _, test in plan.folds])
    fold_scores = formula(by_fold, responses[None])[0]
    weights = np.ones(len(responses)) if by_fold.weights is None else by_fold.weights
    entries = _Entries(by_fold.y, weights, responses, parts)
    between_folds, units = entries, plan.unit_of
    if vary is not None:
        entries, units = vary(entries, units)
    value = float(entries.scores(formula, target.n_classes, np.ones((1, len(units))))[0])

    reweighted = partial(_reweighted, formula, target.n_classes, np.random.default_rng(plan.seed), max_draws)
    between = (
        _spread(fold_scores)
        if parts.any()
        else _deviations(reweighted(between_folds, plan.fold_of), len(plan.folds))
    )
    shapes, grain = np.ones(units.max() + 1), 0.0
    if target.n_classes and np.isfinite(study.metric.limits(fold_scores)).all():
        entries, units, shapes = _with_pseudo_answers(entries, units, formula, target.n_classes)
        extremes = np.tile(shapes[units], (2, 1))
        right, wrong = np.split(np.arange(len(responses), len(units)), 2)
        extremes[0, wrong] = extremes[1, right] = 0
        grain = float(np.ptp(entries.scores(formula, target.n_classes, extremes)))
    unit_draws = reweighted(entries, units, shapes)
    return Estimate(
        value,
        fold_scores,
        _deviations(unit_draws, plan.unit_of.max() + 1),
        between,
        float(unit_draws.mean()) if len(unit_draws) else value,
        grain,
    )


def _spread(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / np.sqrt(max(1, len(scores) - 1))


@dataclass(frozen=True, eq=False)
class _Entries:
    """Held-out answers. The score is the mean of the scores of their parts."""

    y: np.ndarray
    weights: np.ndarray
    responses: np.ndarray
    part_of: np.ndarray

    def scores(self, formula: Formula, n_classes: int, factors: np.ndarray) -> np.ndarray:
        """A score for each row of ``factors``, which multiply the weights."""
        count, size = factors.shape
        parts = [np.flatnonzero(self.part_of == part) for part in range(self.part_of.max() + 1)]
        tests = [part + start for start in range(0, count * size, size) for part in parts]
        actual = FoldTargets(np.tile(self.y, count), (factors * self.weights).ravel(), tests, n_classes)
        responses = self.responses[np.tile(np.concatenate(parts), count)]
        return formula(actual, responses[None]).reshape(count, -1).mean(axis=1)


#: Changes the entries, and their units.
type _Variation = Callable[[_Entries, np.ndarray], tuple[_Entries, np.ndarray]]


def _with_unseen_extremes(entries: _Entries, unit_of: np.ndarray) -> tuple[_Entries, np.ndarray]:
    """Add at each end the target that twice as many rows would show.

    The tail is continued as a power law, with Hill's (1975) estimate of its exponent. The prediction follows
    it only as far as the predictions have followed the tail so far.
    """
    middle, count, values, said = np.median(entries.y), math.isqrt(len(entries.y)), [], []
    for sign in (1, -1):
        tail = np.argsort(sign * entries.y)[-count - 1 :]
        if (heights := sign * (entries.y[tail] - middle))[0] > 0:
            values.append(
                middle + sign * heights[0] * (2 * count) ** min(1, np.log(heights[1:] / heights[0]).mean())
            )
            actual, predicted = (each[tail] - each[tail].mean() for each in (entries.y, entries.responses))
            slope = np.clip(actual @ predicted / (actual @ actual + 1e-300), 0, 1)
            said.append(entries.responses[tail].mean() + slope**2 * (values[-1] - entries.y[tail].mean()))
    extended = _Entries(
        np.append(entries.y, values),
        np.append(entries.weights, np.full(len(values), entries.weights.mean())),
        np.append(entries.responses, said),
        np.zeros(len(unit_of) + len(values), np.intp),
    )
    return extended, np.append(unit_of, unit_of.max() + 1 + np.arange(len(values)))


def _without_worst_miss(entries: _Entries, unit_of: np.ndarray) -> tuple[_Entries, np.ndarray]:
    misses = entries.weights * np.abs(entries.y - entries.responses)
    return replace(
        entries, weights=entries.weights * (misses < misses.max() if np.ptp(misses) else 1)
    ), unit_of


def _reweighted(
    formula: Formula,
    n_classes: int,
    rng: np.random.Generator,
    max_draws: int,
    entries: _Entries,
    unit_of: np.ndarray,
    shapes: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Rubin's (1981) bootstrap: random weights for the units. Unlike resampling, it loses no class."""
    if not unit_of.any():
        return np.empty(0)
    draws = (
        rng.gamma(shapes, size=(count, unit_of.max() + 1))
        for count in batches(entries.responses.size, max_draws)
    )
    return np.concatenate([entries.scores(formula, n_classes, factors[:, unit_of]) for factors in draws])


def batches(cells: int, max_draws: int = MAX_DRAWS) -> Iterator[int]:
    """How many random draws of so many cells to make, in counts that fit in memory."""
    most = max(1, _CELLS_AT_ONCE // cells)
    total = min(max_draws, max(MIN_DRAWS, most // 2))
    return (min(most, total - done) for done in range(0, total, most))


def _deviations(draws: np.ndarray, n_units: int) -> np.ndarray:
    if n_units < 2:
        return np.empty(0)
    return (draws - draws.mean()) * np.sqrt((n_units + 1) / (n_units - 1))


def _with_pseudo_answers(
    entries: _Entries, unit_of: np.ndarray, formula: Formula, n_classes: int
) -> tuple[_Entries, np.ndarray, np.ndarray]:
    """Add one right and one wrong answer, shared among the classes, and give each unit's mean weight.

    Without them, a class that was always or never recognised would seem to be known exactly.
    """
    present = np.unique(entries.y)
    y, said = np.tile(present, 2), np.concatenate([present, (present + 1) % n_classes])
    if formula.response == "predict_proba":
        said = np.eye(n_classes)[said]
    elif formula.response == "decision_function":
        said = np.where(said == 1, entries.responses.max(), entries.responses.min())
    n_units = unit_of.max() + 1
    # Where a unit has one class throughout, its rows tend to be right or wrong together.
    whole = len(np.unique(unit_of * n_classes + entries.y)) == n_units
    per_class = np.bincount(entries.y, entries.weights)[y] / np.bincount(entries.y)[y]
    weights = per_class * (len(unit_of) / n_units if whole else 1)
    extended = _Entries(
        np.concatenate([entries.y, y]),
        np.concatenate([entries.weights, weights]),
        np.concatenate([entries.responses, said]),
        np.concatenate([entries.part_of, np.zeros_like(y)]),
    )
    shapes = np.concatenate([np.ones(n_units), np.full(len(y), 1 / len(present))])
    return extended, np.concatenate([unit_of, n_units + np.arange(len(y))]), shapes


class Difference(NamedTuple):
    """One held-out score minus another on the same rows, with a two-sided test of no difference."""

    value: float
    interval: tuple[float, float]
    p_value: float


def _error(estimate: Estimate, plan: FoldPlan) -> tuple[float, float]:
    """The standard error and its degrees of freedom."""
    if not len(estimate.by_unit):
        if len(estimate.by_fold) < 2:
            return math.nan, 1
        return math.sqrt(plan.overlap * np.mean(estimate.by_fold**2)), len(estimate.by_fold) - 1
    variance, dof, n_folds = float(np.mean(estimate.by_unit**2)), int(plan.unit_of.max()), len(plan.folds)
    if not len(estimate.by_fold):
        return math.sqrt(variance), dof
    # Folds that differ by more than their rows explain have learned models of different worth, or met periods
    # of different difficulty. The final model is one more of those, so a clear excess does not average out.
    between = float(np.mean(estimate.by_fold**2))
    explained = variance * (
        1 if plan.time_ordered else float(chdtri(n_folds - 1, _CLEAR_EXCESS)) / (n_folds - 1)
    )
    variance = _CV_VARIANCE_FACTOR * variance + max(0.0, between - variance)
    total = variance + (excess := (n_folds + 1) * max(0.0, between - explained))
    # Satterthwaite's degrees of freedom for a sum of variances.
    return math.sqrt(total), total**2 / (variance**2 / dof + excess**2 / (n_folds - 1)) if excess else dof


def interval_of(
    study: Study, answers: Sequence[Answers], whole: Estimate, limits: tuple[float, float], lean: float = 0.0
) -> tuple[float, float]:
    """The 95% interval of these answers, whose estimate is ``whole``.

    It reaches further by ``lean``, but by half as far again at most.
    """
    estimates = [whole]
    if (
        study.formula
        and study.target.task == "regression"
        and not study.plan.time_ordered
        and len(study.plan.rows) >= _MIN_TAIL_ROWS
    ):
        # With a long tail the score hangs on a few rows: one that the table happens to lack, or to have.
        responses = np.concatenate([each.responses for each in answers])
        estimates += [
            _from_responses(study, study.formula, responses, MIN_DRAWS, vary)
            for vary in (_with_unseen_extremes, _without_worst_miss)
        ]
    lows, highs = np.transpose([_interval(each, study.plan, *limits) for each in estimates])
    low, high = float(lows[:2].min()), float(highs[::2].max())
    reach = float(np.clip(lean, (low - whole.value) / 2, (high - whole.value) / 2))
    return max(low + min(reach, 0), limits[0]), min(high + max(reach, 0), limits[1])


def _interval(estimate: Estimate, plan: FoldPlan, worst: float, best: float) -> tuple[float, float]:
    """A 95% interval that keeps within the metric's range."""
    error, dof = _error(estimate, plan)
    quantile, score = float(stdtrit(dof, 1 - TAIL)), estimate.value
    if math.isnan(error + score):
        return math.nan, math.nan
    if math.isfinite(span := best - worst):
        if len(estimate.by_unit) and error > 0:
            # Cornish and Fisher's allowance for skew: an interval reaches further away from a limit.
            skew = np.mean(estimate.by_unit**3) / np.mean(estimate.by_unit**2) ** 1.5
            middle = estimate.centre + error * float(np.clip(skew, -2, 2)) * (_NORMAL_QUANTILE**2 - 1) / 6
            low, high = middle - quantile * error, middle + quantile * error
        else:
            share = min(1, max(0, (score - worst) / span))
            # As many coin tosses as would vary this much; or, if nothing varied, one for each unit.
            if error > 1e-12 and 0 < share < 1:
                pull = (quantile * error / span) ** 2 / (share * (1 - share))
            else:
                pull = _CV_VARIANCE_FACTOR * _NORMAL_QUANTILE**2 / (plan.unit_of.max() + 1)
            low, high = (worst + span * end for end in _wilson(share, pull))
        return float(max(worst, min(score, low))), float(min(best, max(score, high)))
    if math.isfinite(best) and score < best:
        # A loss is skewed like a variance, and nearer to normal as a logarithm.
        factor = math.exp(min(quantile * error / (best - score), 50))
        return best - (best - score) * factor, best - (best - score) / factor
    return max(worst, score - quantile * error), min(best, score + quantile * error)


def _wilson(share: float, pull: float) -> tuple[float, float]:
    """``pull`` is the squared quantile over the number of trials."""
    middle, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (middle - half) / (1 + pull), (middle + half) / (1 + pull)


def paired(first: Estimate, second: Estimate, plan: FoldPlan, span: float = math.inf) -> Difference:
    """``span`` is the width of the metric's range, which no difference can exceed."""
    difference = first - second
    error, dof = _error(difference, plan)
    # Two models that agreed on every row here may still differ on the next.
    error = math.hypot(error, difference.grain)
    value, margin = difference.value, float(stdtrit(dof, 1 - TAIL)) * error
    ratio = abs(value) / error if error else math.inf if value else 0.0
    low, high = np.clip([value - margin, value + margin], -span, span).tolist()
    return Difference(value, (low, high), float(2 * stdtr(dof, -ratio)))


def score_of(study: Study, formula: Formula, responses: np.ndarray, parts: np.ndarray) -> float:
    """The mean over the ``parts``, of one set of held-out responses."""
    return _mean_score(study, formula, responses[None], parts)


def shuffled_score(study: Study, formula: Formula, responses: np.ndarray) -> float:
    """What these answers score when they are dealt to the rows at random."""
    rng, parts = np.random.default_rng(study.plan.seed), study.parts()
    orders = np.argsort(parts + rng.random((next(batches(responses.size, MIN_DRAWS)), len(parts))), axis=1)
    return _mean_score(study, formula, responses[orders], parts)


def _mean_score(study: Study, formula: Formula, responses: np.ndarray, parts: np.ndarray) -> float:
    tests = np.split(study.plan.rows, np.flatnonzero(np.diff(parts)) + 1)
    return float(formula(study.target.of_folds(tests), responses).mean())


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust for making all these tests at once. NaN marks a test that was not made."""
    made = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[made] = np.maximum.accumulate(p_values[made] * np.arange(len(made), 0, -1)).clip(max=1)
    return adjusted
