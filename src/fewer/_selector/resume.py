"""Matching a fit with its checkpoint. What goes into a fingerprint is part of the checkpoint's format."""

from typing import Any

import numpy as np

from fewer._core.fold_plan import Rows
from fewer._core.metrics import Metric, resolve_metric
from fewer._core.models import Model
from fewer._core.schema import Schema
from fewer._core.splits import list_folds
from fewer._core.table import Table, as_frame, is_foreign_frame
from fewer._core.target import Target, Task
from fewer._run.checkpoint import ScoreLog, digest, open_checkpoint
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
    parts = vars(rows) | {
        "X": np.asarray(given) if is_foreign_frame(given) else rows.X,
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
    return cv, *open_checkpoint(settings.checkpoint, parts, wanted, inherited=inherited)


def salt_for(
    settings: Settings, X: Table, typed: Table, schema: Schema, model: Model, metric: Metric, target: Target
) -> bytes:
    """A digest of where the fit departs from the table and settings as given; empty if nowhere."""
    decided: dict[str, Any] = {"set aside": sorted(schema.set_aside)}
    if model.is_named:
        read = {
            at: digest(as_frame(typed).iloc[:, at]) for at, kind in schema.types.items() if kind.from_text
        }
        decided["read"] = {at: new for at, new in read.items() if new != digest(as_frame(X).iloc[:, at])}
    if metric.scoring != (settings.scoring or resolve_metric(None, model.estimator, target).scoring):
        decided["metric"] = metric.name
    return bytes.fromhex(digest(decided)) if any(decided.values()) else b""
