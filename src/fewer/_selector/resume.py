"""Matching a fit with its checkpoint. What goes into a fingerprint is part of the checkpoint's format."""

from typing import Any

import numpy as np

from fewer._core.cells import MAX_LEVELS
from fewer._core.fold_plan import Rows
from fewer._core.metrics import Metric, resolve_metric
from fewer._core.models import AUTO
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.schema import Schema
from fewer._core.splits import are_dealt, list_folds
from fewer._core.table import as_frame, is_foreign_frame
from fewer._core.target import Target, Task
from fewer._run.checkpoint import ScoreLog, digest, open_checkpoint
from fewer._scoring import SubsetScorer
from fewer._selector.settings import Settings
from fewer.search._base import Method


def resume(
    settings: Settings, search: Method, given: Any, rows: Rows, task: Task, seed: int
) -> tuple[Any, ScoreLog, int]:
    """The ``cv``, log and seed with which to go on. The fingerprint is of the table and settings as given."""
    cv, folds, space = settings.cv, None, settings._space(rows.X)
    if cv is not None:
        folds = list_folds(cv, rows.X, rows.y, rows.groups, task, seed=0)
        cv = cv if hasattr(cv, "split") else folds  # a generator is now used up
    parts = {
        "X": np.asarray(given) if is_foreign_frame(given) else rows.X,
        "y": rows.y,
        "groups": rows.groups,
        "sample_weight": rows.sample_weight,
        "estimator": settings.estimator,
        "search": search,
        "task": task,
        "scoring": settings.scoring,
        "cv": folds,
        "engine": settings.engine,
        "keep or feature_groups": space.bit_of,
        "min_features": space.limits.smallest,
        "max_features": space.limits.largest,
    }
    inherited = settings.checkpoint == getattr(settings, "_inherited_checkpoint", None)
    wanted = None if settings.random_state is None else seed
    former = (
        {"estimator": "knn"} if isinstance(settings.estimator, str) and settings.estimator == AUTO else {}
    )
    return cv, *open_checkpoint(
        settings.checkpoint, parts, wanted, inherited=inherited, former_defaults=former
    )


def salt_for(
    settings: Settings, given: Rows, seen: Rows, schema: Schema, metric: Metric, scorer: SubsetScorer
) -> bytes:
    """A digest of where the scores depart from the table and settings as given; empty if nowhere."""
    model, target = scorer._model, Target(given.y, given.sample_weight, scorer.task)
    decided: dict[str, Any] = {
        "set aside": sorted(schema.set_aside),
        "stand-in": scorer._by_stand_in and scorer.engine,
        "model": model.stand_in and model.name,
        "clipped target": not np.array_equal(given.y, seen.y),
    }
    if model.is_named:
        read = {
            at: digest(as_frame(seen.X).iloc[:, at]) for at, kind in schema.types.items() if kind.from_text
        }
        decided["read"] = {
            at: new for at, new in read.items() if new != digest(as_frame(given.X).iloc[:, at])
        }
        decided["robust"] = not model.stand_in and _robustness_matters(scorer)
    if metric.is_balanced and model.balances(target) and not model.stand_in:
        decided["balanced"] = True
    is_dealt = settings.cv is None and seen.groups is not None and are_dealt(seen.groups)
    if is_dealt or seen.times is not None or seen.groups is not given.groups:
        decided["folds"] = digest([test for _, test in scorer.folds])
    if metric.scoring != (settings.scoring or resolve_metric(None, model.estimator, target).scoring):
        decided["metric"] = metric.name
    return bytes.fromhex(digest(decided)) if any(decided.values()) else b""


def _robustness_matters(scorer: SubsetScorer) -> bool:
    """Whether any fold has a cell that is clipped, or labels that become target statistics."""
    table = scorer._coded
    if table.with_more_levels(MAX_LEVELS):
        return True

    def prepared(train: np.ndarray, clip: bool) -> np.ndarray:
        numbers = TablePreprocessor(clip=clip).fit(table[train]).transform(table)
        return numbers if isinstance(numbers, np.ndarray) else numbers.data

    return any(not np.array_equal(prepared(train, False), prepared(train, True)) for train, _ in scorer.folds)
