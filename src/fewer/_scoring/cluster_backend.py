"""Scoring on a Dask cluster, where each worker builds a scorer like the caller's, once."""

import math
from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from fewer._parallel.cluster import Cluster, Parcel, carry_out
from fewer._run import Masks
from fewer._scoring.clone_backend import Outcome

# A compiled batch that is quicker than this is over before a cluster could answer.
_WORTH_A_TRIP = 0.1  # seconds
_TASKS_A_WORKER = 2


class _Twin:
    def __init__(self, build: Callable[[], Any]) -> None:
        self._build = build

    @cached_property
    def scorer(self) -> Any:
        return self._build()


class ClusterPath:
    """Deals batches out. The clock decides only where a subset is scored, which changes no score."""

    def __init__(self, build_scorer: Callable[[], Any], *, compiled: bool) -> None:
        self._build_scorer, self._compiled = build_scorer, compiled
        self._seconds_per_mask: float | None = None
        self._sent: tuple[Any, Parcel] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sent": None}

    def fold_scores(
        self, cluster: Cluster, masks: Masks, wanted: np.ndarray, here: Callable[[Masks, np.ndarray], Outcome]
    ) -> Outcome:
        """Scores of the wanted (mask, fold) cells, and the first error. ``here`` scores in this process."""
        if not self._compiled:
            return self._deal(cluster, masks, wanted)
        if self._seconds_per_mask is None:
            # The first call loads the kernels, so it is the second that tells the pace.
            first = wanted & (np.arange(len(masks)) == wanted.any(axis=1).argmax())[:, None]
            here(masks, first)
            self._seconds_per_mask = _timed(here, masks, first)[1]
        if len(masks) > 1 and self._seconds_per_mask * len(masks) > _WORTH_A_TRIP:
            return self._deal(cluster, masks, wanted)
        outcome, seconds = _timed(here, masks, wanted)
        self._seconds_per_mask = seconds / len(masks)
        return outcome

    def _deal(self, cluster: Cluster, masks: Masks, wanted: np.ndarray) -> Outcome:
        if self._sent is None or self._sent[0] is not cluster.backend.client:
            self._sent = cluster.backend.client, cluster.send(_Twin(self._build_scorer))
        parts = self._cut(wanted, _TASKS_A_WORKER * cluster.size)
        with cluster.active():
            results = Parallel(-1, batch_size=1, pre_dispatch="all")(
                delayed(carry_out)(
                    _score_part, self._sent[1], np.packbits(masks[rows], axis=1), masks.shape[1], cells
                )
                for rows, cells in parts
            )
        scores = np.full(wanted.shape, np.nan)
        for (rows, cells), ((values, _), _) in zip(parts, results, strict=True):
            scores[rows] = np.where(cells, values, scores[rows])
        self._seconds_per_mask = sum(seconds for _, seconds in results) / len(masks)
        return scores, next((error for (_, error), _ in results if error is not None), None)

    def _cut(self, wanted: np.ndarray, n_tasks: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Rows of the batch, with their cells. Clones are cut by fold too, so that one mask can be shared."""
        n_folds, filled = wanted.shape[1], np.flatnonzero(wanted.any(axis=1))
        # Equal stretches of folds, and only as many as it takes to give every worker something.
        enough = (n for n in range(math.ceil(n_tasks / len(filled)), n_folds) if n_folds % n == 0)
        n_stretches = 1 if self._compiled else next(enough, n_folds)
        stretch_of = np.arange(n_folds) * n_stretches // n_folds
        return [
            (rows, wanted[rows] & (stretch_of == stretch))
            for stretch in range(n_stretches)
            for rows in np.array_split(filled, min(len(filled), math.ceil(n_tasks / n_stretches)))
        ]


def _score_part(twin: _Twin, packed: np.ndarray, n_columns: int, wanted: np.ndarray) -> tuple[Outcome, float]:
    return _timed(
        twin.scorer._score_here, np.unpackbits(packed, axis=1, count=n_columns).view(np.bool_), wanted
    )


def _timed(
    score: Callable[[Masks, np.ndarray], Outcome], masks: Masks, wanted: np.ndarray
) -> tuple[Outcome, float]:
    started = perf_counter()
    return score(masks, wanted), perf_counter() - started
