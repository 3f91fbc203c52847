"""Scoring on a Dask cluster, where each worker builds a scorer like the caller's, once."""

import math
from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from fewer._parallel.cluster import BroadcastHandle, Cluster, run_task
from fewer._run import Masks
from fewer._scoring.clone_backend import Outcome

# A compiled batch that takes less than this is scored locally, because a cluster would answer later.
_MIN_REMOTE_SECONDS = 0.1
_TASKS_PER_WORKER = 2

_ScoreCells = Callable[[Masks, np.ndarray], Outcome]


class _RemoteScorer:
    """Builds a scorer on a worker at the first task, and keeps it for the later ones."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._build = build

    @cached_property
    def scorer(self) -> Any:
        return self._build()


class ClusterBackend:
    """Distributes batches of masks. Timing decides only where a subset is scored, which changes no score."""

    def __init__(self, build_scorer: Callable[[], Any], *, compiled: bool) -> None:
        self._build_scorer, self._compiled = build_scorer, compiled
        self._seconds_per_mask: float | None = None
        # The client that the scorer was last broadcast through, and its handle.
        self._broadcast: tuple[object, BroadcastHandle] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_broadcast": None}

    def fold_scores(self, cluster: Cluster, masks: Masks, wanted: np.ndarray, local: _ScoreCells) -> Outcome:
        """Scores of the wanted (mask, fold) cells, and the first error. ``local`` scores in this process."""
        if not self._compiled:
            return self._distribute(cluster, masks, wanted)
        if self._seconds_per_mask is None:
            # The first call loads the kernels, so only the second is timed.
            first = wanted & (np.arange(len(masks)) == wanted.any(axis=1).argmax())[:, None]
            local(masks, first)
            self._seconds_per_mask = _timed(local, masks, first)[1]
        if len(masks) > 1 and self._seconds_per_mask * len(masks) > _MIN_REMOTE_SECONDS:
            return self._distribute(cluster, masks, wanted)
        outcome, seconds = _timed(local, masks, wanted)
        self._seconds_per_mask = seconds / len(masks)
        return outcome

    def _distribute(self, cluster: Cluster, masks: Masks, wanted: np.ndarray) -> Outcome:
        if self._broadcast is None or self._broadcast[0] is not cluster.backend.client:
            self._broadcast = cluster.backend.client, cluster.broadcast(_RemoteScorer(self._build_scorer))
        parts = self._partition(wanted, _TASKS_PER_WORKER * cluster.size)
        with cluster.active():
            results = Parallel(-1, batch_size=1, pre_dispatch="all")(
                delayed(run_task)(
                    _score_part, self._broadcast[1], np.packbits(masks[rows], axis=1), masks.shape[1], cells
                )
                for rows, cells in parts
            )
        scores = np.full(wanted.shape, np.nan)
        for (rows, cells), ((values, _), _) in zip(parts, results, strict=True):
            scores[rows] = np.where(cells, values, scores[rows])
        self._seconds_per_mask = sum(seconds for _, seconds in results) / len(masks)
        return scores, next((error for (_, error), _ in results if error is not None), None)

    def _partition(self, wanted: np.ndarray, n_tasks: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each task's rows of the batch and their cells. Without an engine, folds are split too."""
        n_folds, filled = wanted.shape[1], np.flatnonzero(wanted.any(axis=1))
        # Use the fewest equal blocks of folds that give every worker a task.
        enough = (n for n in range(math.ceil(n_tasks / len(filled)), n_folds) if n_folds % n == 0)
        n_blocks = 1 if self._compiled else next(enough, n_folds)
        block_of = np.arange(n_folds) * n_blocks // n_folds
        return [
            (rows, wanted[rows] & (block_of == block))
            for block in range(n_blocks)
            for rows in np.array_split(filled, min(len(filled), math.ceil(n_tasks / n_blocks)))
        ]


def _score_part(
    remote: _RemoteScorer, packed: np.ndarray, n_columns: int, wanted: np.ndarray
) -> tuple[Outcome, float]:
    return _timed(
        remote.scorer._score_here, np.unpackbits(packed, axis=1, count=n_columns).view(np.bool_), wanted
    )


def _timed(score: _ScoreCells, masks: Masks, wanted: np.ndarray) -> tuple[Outcome, float]:
    started = perf_counter()
    return score(masks, wanted), perf_counter() - started
