"""From a selector's settings and a table to the problem that a search works on."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from fewer._core.fold_plan import Rows, RowSample, plan_one_split, plan_search_folds
from fewer._core.labels import labels_of
from fewer._core.memory import InsufficientMemoryError
from fewer._core.metrics import Metric, resolve_metric
from fewer._core.models import Model, resolve_model
from fewer._core.names import counted, warn_caller
from fewer._core.schema import Schema
from fewer._core.seeds import as_seed
from fewer._core.splits import Fold
from fewer._core.structure import Structure
from fewer._core.table import Table
from fewer._core.target import Target, Task, as_groups, as_target, as_weights
from fewer._parallel.threads import thread_count
from fewer._run import Budget, Masks, Run, Scores, Stop
from fewer._scoring import SubsetScorer
from fewer._selector.resume import resume, salt_for
from fewer._selector.searcher import Settled
from fewer._selector.settings import Settings
from fewer._selector.trace import status_of
from fewer.search._base import Method
from fewer.search._problem import Problem
from fewer.search._registry import resolve_search


def metric_of(settings: Settings, target: Target) -> Metric:
    """The metric that a selector with these settings searches by, and is assessed by."""
    model = resolve_model(settings.estimator, target.task, y=target.y)
    balance = resolve_search(settings.search).balances_classes or model.is_undecided
    return resolve_metric(settings.scoring, model.estimator, target, balance=balance)


def checked_rows(settings: Settings, model: Model, X: Table, y: Any, groups: Any, sample_weight: Any) -> Rows:
    n_rows = X.shape[0]
    y = as_target(y, n_rows, model.task, task_stated=settings.task is not None)
    return Rows(X, y, as_groups(groups, n_rows), as_weights(sample_weight, n_rows))


def build_problem(
    settings: Settings,
    search: Method,
    given: Any,
    rows: Rows,
    task: Task,
    schema: Schema,
    typed: Table,
    structure: Structure,
    settled: Settled | None,
) -> Problem:
    """Set up the scorer and the run. ``given`` is the caller's own table, and ``rows`` its checked form."""
    budget, seed = Budget(settings.max_evals, settings.max_time), as_seed(settings.random_state)
    callback, labels = settings.callback, labels_of(rows.X)
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of one argument, not {callback!r}.")
    if settings.max_loss is not None and not check_scalar(settings.max_loss, "max_loss", Real) >= 0:
        raise ValueError(f"max_loss must be 0 or more, in the metric's units, not {settings.max_loss!r}.")
    space, n_threads = settings._space(typed, schema.set_aside), thread_count(settings.n_jobs)
    if task == "regression" and (rows.y == rows.y[0]).all():
        raise ValueError(f"y is {rows.y[0]} in every row, so there is nothing to predict.")
    metric = (settled and settled.metric) or metric_of(settings, Target(rows.y, rows.sample_weight, task))
    cv, log = settings.cv, None
    if settings.checkpoint is not None:
        cv, log, seed = resume(settings, search, given, rows, task, seed)
    model, rng = resolve_model(settings.estimator, task, seed, rows.y), np.random.default_rng(seed)
    # What the estimator is given while subsets are scored. Under "auto" no slip in the target may steer that.
    seen = replace(rows, X=typed if model.is_named else rows.X).with_structure(structure)
    seen = seen.without_outliers(task) if model.is_named or search.uses_stand_ins else seen
    sample = search.samples_rows or model.traits.is_quadratic or model.stand_in is not None
    scored = plan_search_folds(
        cv, seen, task, metric, rng, seed=seed, n_folds=search.default_folds, sample=sample
    )
    if cv is None and settled and settled.is_hurried and not search.uses_stand_ins:
        scored = plan_one_split(seen, task, rng, seed)
    if cv is None:
        _check_rows_for_neighbours(model, scored.folds)

    def scorer_on(sample: RowSample, model: Model, by_stand_in: bool) -> SubsetScorer:
        part = sample.of(seen)
        scorer = SubsetScorer(
            model.name if model.is_named else settings.estimator,
            part.X,
            part.y,
            cv=sample.folds,
            scoring=metric.scoring,
            sample_weight=part.sample_weight,
            task=task,
            engine="approximate"
            if settings.engine == "auto" and search.uses_stand_ins and by_stand_in
            else settings.engine,
            n_jobs=settings.n_jobs,
            random_state=seed,
        )
        if settings.max_time is not None and not model.traits.is_quick:
            scorer._clones.is_out_of_time = lambda: budget.elapsed >= budget.max_time
        if log is not None and sample is scored and by_stand_in:
            log.salt = salt_for(settings, rows, seen, schema, metric, scorer)
        return scorer

    def objective(masks: Masks) -> Scores:
        scorer = problem.scorer
        scores = scorer.score(space.columns(masks))
        # A search that opens with subsets too large to score would spend its whole budget on more of them.
        if (
            isinstance(scorer.first_error, InsufficientMemoryError)
            and run.winner is None
            and np.isnan(scores).all()
        ):
            raise scorer.first_error
        return scores

    run: Run = Run(
        objective,
        space.limits,
        rng,
        budget=budget,
        bounded=lambda scores: problem.scorer.bounded(scores),
        watch=None if callback is None else lambda run: callback(status_of(run, space, labels)),
        log=log,
    )
    search.check_memory_for(run)
    problem = Problem(
        typed,
        seen.y,
        seen.groups,
        rows.sample_weight,
        model,
        metric,
        space,
        run,
        scored,
        scorer_on,
        seed,
        own_folds=settings.cv is not None,
        times=seen.times,
        n_threads=n_threads,
        max_loss=settings.max_loss,
        effort={"scored_rows": len(scored.rows)},
    )
    return problem


def _check_rows_for_neighbours(model: Model, folds: Sequence[Fold]) -> None:
    if model.is_named and model.traits.votes and (n_rows := min(len(train) for train, _ in folds)) < 5:
        raise ValueError(
            f"Too few rows for knn, which needs 5 neighbours: a fold has n_samples={n_rows} to learn from. "
            "Choose another model, such as tree."
        )


def announce_outliers(rows: Rows, task: Task) -> None:
    moved = (rows.without_outliers(task).y != rows.y).reshape(len(rows.y), -1)
    if count := int(moved.sum()):
        row, output = np.argwhere(moved)[0]
        warn_caller(
            f"The target has {counted(count, 'value')} far from all the others, such as "
            f"{rows.y.reshape(moved.shape)[row, output]:g} in row {row + 1:,}. "
            "Each is learned as the nearest ordinary value, but held-out scores count it as it is."
        )


def held_together(problem: Problem) -> np.ndarray | None:
    """Groups for tuning the final model: the caller's, or else the test rows of the caller's folds."""
    if problem.groups is not None or not problem.own_folds:
        return problem.groups
    groups = np.zeros(len(problem.y), dtype=np.intp)
    for number, (_, test) in enumerate(problem.folds, 1):
        groups[test] = number
    return groups


def rescored(problem: Problem, support: Masks, score: float) -> float:
    """The real estimator's score for the winner, which an engine or a stand-in gave ``score``."""
    scorer = problem.scorer
    if problem.model.traits.is_quick:
        return scorer.rescore(support)
    if problem.run.budget.elapsed >= problem.run.budget.max_time:
        return score
    try:
        if len(problem.scored.rows) == len(problem.y):
            return scorer.rescore(support)
        # Of a tall table's sample, one fold shows well enough how far a costly estimator is from that.
        return score + scorer._gap_in_first_fold(support)
    except Stop:
        return score
