"""From a selector's settings and a table to the problem that a search works on."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewer._core.fold_plan import Rows, plan_search_folds
from fewer._core.labels import labels_of
from fewer._core.memory import InsufficientMemoryError
from fewer._core.metrics import Metric, resolve_metric
from fewer._core.models import Model, resolve_model
from fewer._core.schema import Schema
from fewer._core.seeds import as_seed
from fewer._core.splits import CompactFolds
from fewer._core.table import Table
from fewer._core.target import Target, Task, as_groups, as_target, as_weights
from fewer._run import Budget, Masks, Run, Scores
from fewer._scoring import SubsetScorer
from fewer._selector.resume import resume, salt_for
from fewer._selector.settings import Settings
from fewer._selector.trace import status_of
from fewer.search._base import Method
from fewer.search._problem import Problem
from fewer.search._registry import resolve_search


def metric_of(settings: Settings, target: Target) -> Metric:
    """The metric that a selector with these settings searches by, and is assessed by."""
    estimator = resolve_model(settings.estimator, target.task).estimator
    return resolve_metric(
        settings.scoring, estimator, target, balance=resolve_search(settings.search).balances_classes
    )


def checked_rows(settings: Settings, task: Task, X: Table, y: Any, groups: Any, sample_weight: Any) -> Rows:
    n_rows = X.shape[0]
    y = as_target(y, n_rows, task, task_stated=settings.task is not None)
    return Rows(X, y, as_groups(groups, n_rows), as_weights(sample_weight, n_rows))


def build_problem(
    settings: Settings,
    search: Method,
    given: Any,
    rows: Rows,
    task: Task,
    schema: Schema,
    typed: Table,
    metric: Metric | None,
) -> Problem:
    """Set up the scorer and the run. ``given`` is the caller's own table, and ``rows`` its checked form."""
    budget, seed = Budget(settings.max_evals, settings.max_time), as_seed(settings.random_state)
    callback, labels = settings.callback, labels_of(rows.X)
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of one argument, not {callback!r}.")
    model, space = (
        resolve_model(settings.estimator, task, seed),
        settings._space(typed, schema.set_aside),
    )
    if model.task == "regression" and (rows.y == rows.y[0]).all():
        raise ValueError(f"y is {rows.y[0]} in every row, so there is nothing to predict.")
    target = Target(rows.y, rows.sample_weight, model.task)
    metric = metric or metric_of(settings, target)

    cv, log = settings.cv, None
    if settings.checkpoint is not None:
        cv, log, seed = resume(settings, search, given, rows, model.task, seed)
        log.salt = salt_for(settings, rows.X, typed, schema, model, metric, target)
        model = resolve_model(settings.estimator, task, seed)
    rng = np.random.default_rng(seed)
    scored = replace(rows, X=typed) if model.is_named else rows
    if cv is None:
        sample = search.samples_rows or model.traits.is_quadratic
        scored, cv = plan_search_folds(
            scored, model.task, metric, rng, seed=seed, n_folds=search.default_folds, sample=sample
        )
        _check_rows_for_neighbours(model, cv)
    scorer = SubsetScorer(
        settings.estimator,
        scored.X,
        scored.y,
        cv=cv,
        scoring=metric.scoring,
        groups=scored.groups,
        sample_weight=scored.sample_weight,
        task=model.task,
        engine=settings.engine,
        n_jobs=settings.n_jobs,
        random_state=seed,
    )

    def objective(masks: Masks) -> Scores:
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
        bounded=scorer.bounded,
        watch=None if callback is None else lambda run: callback(status_of(run, space, labels)),
        smallest_slice=scorer.n_workers,
        log=log,
    )
    search.check_memory_for(run)
    own_folds, effort = settings.cv is not None, {"scored_rows": len(scored.y)}
    return Problem(
        typed,
        rows.y,
        rows.groups,
        rows.sample_weight,
        model,
        metric,
        space,
        scorer,
        run,
        seed,
        own_folds,
        effort,
    )


def _check_rows_for_neighbours(model: Model, folds: CompactFolds) -> None:
    if model.is_named and model.traits.votes and (n_rows := min(len(train) for train, _ in folds)) < 5:
        raise ValueError(
            f"Too few rows for knn, which needs 5 neighbours: a fold has n_samples={n_rows} to learn from. "
            "Choose another model, such as tree."
        )
