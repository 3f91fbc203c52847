"""From a selector's settings and a table to the problem that a search works on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fewer._core.memory import InsufficientMemoryError
from fewer._core.models import final_step, resolve_estimator, resolve_task
from fewer._core.seeds import as_seed
from fewer._core.splits import Fold, list_folds, sample_rows, scorable_folds
from fewer._core.table import Table, take_rows
from fewer._core.target import Task, as_groups, as_target, as_weights
from fewer._run import Budget, Masks, Run, Scores
from fewer._run.checkpoint import ScoreLog, open_checkpoint
from fewer._scoring import SubsetScorer
from fewer._selector.trace import status_of
from fewer.search._base import Method
from fewer.search._problem import Problem
from fewer.search._space import Space

if TYPE_CHECKING:
    from fewer._selector.feature_selector import FeatureSelector

_SCORED_ROWS = 10_000
_QUADRATIC = {
    "FuzzyARTMAP",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "NuSVC",
    "NuSVR",
    "SVC",
    "SVR",
}


@dataclass(frozen=True, eq=False)
class _Rows:
    X: Table
    y: np.ndarray
    groups: np.ndarray | None
    sample_weight: np.ndarray | None

    def take(self, rows: np.ndarray) -> "_Rows":
        return self if len(rows) == len(self.y) else _Rows(*(take_rows(part, rows) for part in self.parts))

    @property
    def parts(self) -> tuple[Any, Any, Any, Any]:
        return self.X, self.y, self.groups, self.sample_weight


def space_of(selector: "FeatureSelector", X: Table) -> Space:
    return Space(
        X,
        min_features=selector.min_features,
        max_features=selector.max_features,
        keep=selector.keep,
        feature_groups=selector.feature_groups,
    )


def build_problem(
    selector: "FeatureSelector", search: Method, X: Table, y: Any, groups: Any, sample_weight: Any
) -> Problem:
    """Check everything, and set up the scorer and the run."""
    budget, seed = Budget(selector.max_evals, selector.max_time), as_seed(selector.random_state)
    callback, labels = selector.callback, selector._labels()
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of one argument, not {callback!r}.")
    task, n_rows = resolve_task(selector.estimator, selector.task), X.shape[0]
    y = as_target(y, n_rows, task, task_stated=selector.task is not None)
    data = _Rows(X, y, as_groups(groups, n_rows), as_weights(sample_weight, n_rows))
    space = space_of(selector, X)
    if task == "regression" and (y == y[0]).all():
        raise ValueError(f"y is {y[0]} in every row, so there is nothing to predict.")
    cv, own_folds, log = selector.cv, selector.cv is not None, None
    if selector.checkpoint is not None:
        cv, log, seed = _resume(selector, search, data, task, space, seed)
    rng = np.random.default_rng(seed)
    scored = data
    if not own_folds:
        if search.samples_rows or _compares_all_rows(resolve_estimator(selector.estimator, task, seed)):
            # Nearly in proportion, since a score depends on the classes' shares.
            scored = data.take(sample_rows(y, task, _SCORED_ROWS, rng, evenly=0.005))
        cv = scorable_folds(
            scored.X, scored.y, scored.groups, task, selector.scoring, seed=seed, most=search.default_folds
        )
        _check_rows_for_neighbours(selector.estimator, cv)
    scorer = SubsetScorer(
        selector.estimator,
        scored.X,
        scored.y,
        cv=cv,
        scoring=selector.scoring,
        groups=scored.groups,
        sample_weight=scored.sample_weight,
        task=task,
        engine=selector.engine,
        n_jobs=selector.n_jobs,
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
    effort = {"scored_rows": len(scored.y)}
    return Problem(*data.parts, task, selector.scoring, space, scorer, run, seed, own_folds, effort)


def _check_rows_for_neighbours(estimator: Any, folds: Iterable[Fold]) -> None:
    if estimator == "knn" and (n_rows := min(len(train) for train, _ in folds)) < 5:
        raise ValueError(
            f"Too few rows for knn, which needs 5 neighbours: a fold has n_samples={n_rows} to learn from. "
            "Choose another model, such as tree."
        )


def _compares_all_rows(estimator: Any) -> bool:
    """Whether a score costs rows squared, which no search can afford on all of a tall table."""
    return type(final_step(estimator)[1]).__name__ in _QUADRATIC


def _resume(
    selector: "FeatureSelector", search: Method, data: _Rows, task: Task, space: Space, seed: int
) -> tuple[Any, ScoreLog, int]:
    """The ``cv``, log and seed with which to go on from the checkpoint."""
    cv, folds = selector.cv, None
    if cv is not None:
        folds = list_folds(cv, data.X, data.y, data.groups, task, seed=0)
        cv = cv if hasattr(cv, "split") else folds  # a generator is now used up
    parts = vars(data) | {
        "estimator": selector.estimator,
        "search": search,
        "task": task,
        "scoring": selector.scoring,
        "cv": folds,
        "engine": selector.engine,
        "keep or feature_groups": space.bit_of,
        "min_features": space.limits.smallest,
        "max_features": space.limits.largest,
    }
    inherited = selector.checkpoint == getattr(selector, "_inherited_checkpoint", None)
    wanted = None if selector.random_state is None else seed
    return cv, *open_checkpoint(selector.checkpoint, parts, wanted, inherited=inherited)
