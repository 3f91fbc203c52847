"""Choosing between the two models of "auto" on given columns, and tuning them by cross-validation."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import ThreadpoolController

from fewer._core.coded import CodedTable
from fewer._core.fold_plan import MAX_SCORED_ROWS, Rows
from fewer._core.metrics import Metric
from fewer._core.models import BOOSTED_TREES, LINEAR_MODEL, Model, final_step, fit_clone
from fewer._core.splits import Fold, sample_rows
from fewer._core.target import Target
from fewer._scoring.stand_ins import make_stand_in
from fewer._scoring.stand_ins.base import suits_discriminant, suits_trees
from fewer._scoring.stand_ins.booster import N_TREES, RATE, Booster
from fewer._scoring.stand_ins.linear import PENALTY_PER_INPUT, SHRINKAGE, LinearModel

_LEARNING_RATE = 0.1
_MAX_TREE_ROWS, _MAX_TREES = 20_000_000, 600
# scikit-learn's boosted trees need a dense table, also for the baseline on all columns.
_MAX_DENSE_CELLS = 20_000_000
# Boosting is watched in quarters of a usual fit, for up to this many.
_PARTS, _MAX_PARTS = 4, 10


def suitable_models(table: CodedTable, target: Target, metric: Metric) -> list[str]:
    """Those of the two that can learn this table. The simpler comes first, and wins a tie."""
    if target.y.ndim > 1 and target.task == "classification" and (target.y == target.y[0]).all(axis=0).any():
        return [BOOSTED_TREES]  # logistic regression refuses an output of one class
    too_large = sparse.issparse(table.values) and np.prod(table.shape) > _MAX_DENSE_CELLS
    if too_large or not suits_trees(target):
        return [LINEAR_MODEL]
    return [BOOSTED_TREES] if metric.needs_positive else [LINEAR_MODEL, BOOSTED_TREES]


def choose_model(table: CodedTable, target: Target, metric: Metric, folds: Sequence[Fold]) -> str:
    """The model with the lower cross-validated loss on all columns."""
    names, columns = suitable_models(table, target, metric), np.arange(table.shape[1])
    stand_ins = {LINEAR_MODEL: LinearModel(table, target), BOOSTED_TREES: Booster(table, target)}
    if len(names) == 1 or any(each.reach < len(columns) for each in stand_ins.values()):
        return names[0]
    # Leave-one-out has too many folds to fit them all.
    some = [folds[at] for at in np.unique(np.linspace(0, len(folds) - 1, 50).astype(np.intp))]

    def loss(name: str) -> float:
        return sum(stand_ins[name].loss(stand_ins[name].on(*fold).predict(columns), fold[1]) for fold in some)

    return min(names, key=loss)


def fit_model(model: Model, estimator: Any, rows: Rows) -> Any:
    """Fit a clone of ``model``'s ``estimator``. One of the two of "auto" is tuned on these rows first."""
    if model.is_named:
        rows = rows.without_outliers(model.task)
    if model.stand_in is None:
        return fit_clone(estimator, rows.X, rows.y, rows.sample_weight)
    if (weights := rows.sample_weight) is not None:
        # The penalties are set for weights about 1.
        rows = replace(rows, sample_weight=weights / weights[weights > 0].mean())
        if model.task == "regression" or np.array_equal(np.unique(rows.y[weights > 0]), np.unique(rows.y)):
            rows = rows.take(np.flatnonzero(weights))
    # On a small table OpenMP's threads mostly wait for each other, and worse so beside other folds.
    with (
        _thread_pools().limit(limits=1, user_api="openmp")
        if len(rows.y) <= MAX_SCORED_ROWS
        else nullcontext()
    ):
        return fit_clone(_tuned(model, estimator, rows), rows.X, rows.y, rows.sample_weight)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _tuned(model: Model, estimator: Any, rows: Rows) -> Any:
    assert model.stand_in is not None
    n_rows, estimator = len(rows.y), clone(estimator)
    target = Target(rows.y, None, model.task)
    # scikit-learn's discriminant takes no sparse table and no weights, and needs a class of two rows.
    if (
        model.stand_in == "linear"
        and suits_discriminant(target)
        and (rows.sample_weight is None or np.ptp(rows.sample_weight) == 0)
        and not sparse.issparse(rows.X)
        and n_rows > target.n_classes
    ):
        return estimator.set_params(model=LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE))
    rows = rows.take(sample_rows(rows.y, model.task, MAX_SCORED_ROWS, np.random.default_rng(0), evenly=0.05))
    stand_in = make_stand_in(
        model.stand_in, CodedTable.inferred(rows.X), Target(rows.y, rows.sample_weight, model.task)
    )
    try:
        folds = list(rows.default_folds(model.task, seed=0))
    except ValueError:  # too few rows or groups
        folds = []
    if stand_in.reach < rows.X.shape[1]:
        folds = []
    inner = final_step(estimator)[1]
    inner = getattr(inner, "estimator", inner)
    if isinstance(stand_in, Booster):
        inner.set_params(**_tree_settings(stand_in, folds, n_rows))
    elif isinstance(stand_in, LinearModel) and folds:
        inner.set_params(alpha=_penalty(stand_in, folds))
    return estimator


def _penalty(stand_in: LinearModel, folds: list[Fold]) -> float:
    fits, columns = [stand_in.on(*fold) for fold in folds], np.arange(stand_in.table.shape[1])

    @cache
    def loss(power: int) -> float:
        return sum(stand_in.loss(fit.predict(columns, 5.0**power), fit.test) for fit in fits)

    power, step = 0, -1 if loss(-1) < loss(0) else 1
    while abs(power) < 3 and loss(power + step) < loss(power):
        power += step
    return 5.0**power * PENALTY_PER_INPUT * len(fits[0].sources)


def _tree_settings(stand_in: Booster, folds: list[Fold], n_rows: int) -> dict[str, Any]:
    """As much boosting as held-out rows gain from, with more and larger trees for rows beyond the sample."""
    columns, losses = np.arange(stand_in.table.shape[1]), [np.inf]
    for stages in islice(
        zip(*(stand_in.on(*fold).stages(columns, _PARTS) for fold in folds), strict=True), _MAX_PARTS
    ):
        losses.append(
            sum(stand_in.loss(scores, test) for scores, (_, test) in zip(stages, folds, strict=True))
        )
        if losses[-1] > 0.997 * losses[-2]:
            break
    n_parts, beyond = int(np.argmin(losses)) or _PARTS, n_rows / stand_in.table.shape[0]
    n_trees = min(300, round(n_parts / _PARTS * N_TREES * RATE / _LEARNING_RATE * beyond**0.5))
    # With very many rows each tree is sure, and with many classes there is one for each, so fewer and longer
    # steps lose little.
    n_scores = stand_in.target.n_classes
    haste = float(
        np.clip(
            max(n_trees * n_rows / _MAX_TREE_ROWS, n_trees * n_scores / _MAX_TREES), 1, 2 + (n_scores > 2)
        )
    )
    return {
        "max_iter": round(n_trees / haste),
        "learning_rate": _LEARNING_RATE * haste,
        "max_leaf_nodes": int(np.clip(n_rows // 250, 8, 31)),
        "min_samples_leaf": int(np.clip(n_rows // 20, 1, 10)),
        "max_bins": int(np.clip(n_rows // 8, 32, 255)),
        "l2_regularization": float(min(3.0, n_rows / 100)),
    }
