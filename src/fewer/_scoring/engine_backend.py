"""Driving an engine: loading folds, cutting batches, threads, and the metric on top."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from fewer._core.balanced import class_factors
from fewer._core.formulas import Formula
from fewer._core.models import takes_weights
from fewer._core.splits import leaves_one_out
from fewer._core.table import as_array, take_rows
from fewer._core.target import Target
from fewer._parallel.threads import in_threads
from fewer._run import Masks, Scores
from fewer._scoring.engines import engine_for, sparse_engine_for
from fewer._scoring.engines.base import Engine, EngineUnsupported, FoldData, Job
from fewer._scoring.prepared import PreparedFold, PreparedTable

# Responses held at once by one thread.
MAX_RESPONSES = 2**20
_MIN_SECONDS_PER_THREAD = 3e-4  # seconds


@dataclass(frozen=True)
class _LoadedFold:
    state: Any
    n_test: int
    sources: np.ndarray | None  # None where the prepared columns are the table's own
    incomplete: np.ndarray | None  # columns with missing values, if there are any
    class_factors: np.ndarray | None  # where the classes are to count alike


class EngineBackend:
    """Scores masks with a compiled engine. NaN marks a fold that is left to the real estimator."""

    def __init__(
        self, table: PreparedTable, target: Target, formula: Formula, balanced: bool, n_threads: int
    ) -> None:
        kind = engine_for(table.model) if table.fits_dense else sparse_engine_for(table.model)
        self._balanced = balanced
        self.engine = kind(
            Job(
                table.model,
                "predict_proba" if balanced else formula.response,
                target.classes,
                table.is_sparse,
            )
        )
        table.check_fits_memory()
        self._table, self._target, self._formula, self._n_threads = table, target, formula, n_threads
        weighted = target.weights is not None and takes_weights(table.model)
        self._fit_weights = target.weights if weighted else None
        self._actual = target.of_folds([test for _, test in table.folds])
        self._width = (target.n_classes,) if formula.response == "predict_proba" else ()
        self._n_responses = target.n_classes if balanced or self._width else 1
        self._seconds_per_mask = _MIN_SECONDS_PER_THREAD
        if type(self.engine).check is not Engine.check:
            self._load_with(self.engine.check, table.fold(0), table.folds[0][0])
        self._whole, self._separate = self._load_whole()
        kept = self._separate[: table.n_kept]
        self._kept = dict(zip(kept, in_threads(self._load, kept, n_threads), strict=True))

    def fold_scores(self, masks: Masks, wanted: np.ndarray) -> Scores:
        """Scores of the wanted (mask, fold) cells, and maybe of others."""
        if not wanted.all() and self._whole is None:
            return self._score_some(masks, wanted)
        # The clock decides only how the work is dealt out, which changes no score.
        shares = int(self._seconds_per_mask * len(masks) / _MIN_SECONDS_PER_THREAD)
        n_threads = self._n_threads if shares > 1 else 1
        size = max(1, MAX_RESPONSES // (len(self._actual.y) * self._n_responses))
        n_parts, started = -(-len(masks) // size), perf_counter()
        if n_threads == 1 or len(masks) < 8 * n_threads or self.engine.whole_batches:
            parts = [self._score(masks[at : at + size], n_threads) for at in range(0, len(masks), size)]
        else:
            n_parts = max(n_parts, min(shares // 32, 4 * n_threads, len(masks) // 16))
            n_parts = min(len(masks), -(-n_parts // n_threads) * n_threads)
            parts = in_threads(self._score, np.array_split(masks, n_parts), n_threads)
        self._seconds_per_mask = (perf_counter() - started) * n_threads / len(masks)
        return np.concatenate(parts)

    def _score_some(self, masks: Masks, wanted: np.ndarray) -> Scores:
        scores = np.full(wanted.shape, np.nan)

        def fill(index: int) -> None:
            fold, rows = self._kept.get(index) or self._reload(index), np.flatnonzero(wanted[:, index])
            actual = self._target.of_folds([self._table.folds[index][1]])
            n_parts = -(-len(rows) * len(actual.y) * self._n_responses // MAX_RESPONSES)
            for part in np.array_split(rows, min(n_parts, len(rows))) if fold else ():
                scores[part, index] = self._formula(actual, np.asarray(self._respond(fold, masks[part])))[
                    :, 0
                ]

        in_threads(fill, np.flatnonzero(wanted.any(axis=0)).tolist(), self._n_threads)
        return scores

    def _score(self, masks: Masks, n_threads: int = 1) -> Scores:
        return self._formula(self._actual, self.responses(masks, n_threads))

    def responses(self, masks: Masks, n_threads: int = 1) -> np.ndarray:
        """What the formula takes, for each mask and the test rows of every fold."""
        responses = np.empty((len(masks), len(self._actual.y), *self._width))
        # The folds that do not share out evenly have their masks cut as well.
        step, n_even = -(-len(masks) // n_threads), len(self._separate) // n_threads * n_threads
        parts = [slice(at, at + step) for at in range(0, len(masks), step)]
        tasks = [(index, slice(None)) for index in self._separate[:n_even]]
        tasks += [(index, part) for index in self._separate[n_even:] for part in parts]

        def fill_all(part: slice) -> None:
            responses[part] = self._respond(self._whole, masks[part])

        def fill(task: tuple[int, slice]) -> None:
            index, part = task
            start = self._actual.starts[index]
            rows = slice(start, start + self._actual.sizes[index])
            responses[part, rows] = self._respond(self._kept.get(index) or self._reload(index), masks[part])

        if self._whole is not None:
            in_threads(fill_all, parts, n_threads)
        in_threads(fill, tasks, n_threads)
        return responses

    def _respond(self, fold: _LoadedFold | None, masks: Masks) -> np.ndarray | float:
        if fold is None:
            return np.nan
        if fold.sources is None and fold.incomplete is None:
            return self._ask(fold, masks)
        if fold.sources is not None:
            masks = masks.take(fold.sources, axis=1)
        usable = masks.any(axis=1)
        if fold.incomplete is not None:
            usable &= ~masks[:, fold.incomplete].any(axis=1)
        responses = np.full((len(masks), fold.n_test, *self._width), np.nan)
        if usable.any():
            responses[usable] = self._ask(fold, masks[usable])
        return responses

    def _ask(self, fold: _LoadedFold, masks: Masks) -> np.ndarray:
        responses = self.engine.respond(fold.state, masks)
        if fold.class_factors is None:
            return responses
        return np.where(np.isnan(responses[..., 0]), np.nan, (responses * fold.class_factors).argmax(axis=2))

    def _load_whole(self) -> tuple[_LoadedFold | None, list[int]]:
        """Leave-one-out in one go, where that is possible, and the folds that still need their own turn."""
        table, n_rows = self._table, len(self._target.y)
        if (
            not self._balanced
            and leaves_one_out(table.folds, n_rows)
            and not (influential := table.influential_rows()).all()
        ):
            with suppress(EngineUnsupported):
                whole = self._load_with(self.engine.load_leaving_out, table.whole(), np.arange(n_rows))
                return whole, np.flatnonzero(influential).tolist()
        return None, list(range(len(table.folds)))

    def _load(self, index: int) -> _LoadedFold:
        return self._load_with(self.engine.load, self._table.fold(index), self._table.folds[index][0])

    def _reload(self, index: int) -> _LoadedFold | None:
        with suppress(EngineUnsupported):
            return self._load(index)
        return None

    def _load_with(
        self, load: Callable[[FoldData], Any], fold: PreparedFold, rows: np.ndarray
    ) -> _LoadedFold:
        train: Any  # sparse for the one engine that takes sparse folds
        test: Any
        train, test, incomplete = fold.train, fold.test, np.empty(0, np.intp)
        if self._table.fits_dense:
            train, test = _as_floats(train), _as_floats(test)
        if self._table.fits_dense and not self.engine.takes_missing:
            incomplete = np.flatnonzero(PreparedFold(train, test, fold.sources).incomplete_columns)
            train[:, incomplete] = test[:, incomplete] = 0.0
        data = FoldData(train, test, self._target.codes[rows], take_rows(self._fit_weights, rows))
        unchanged = np.array_equal(fold.sources, np.arange(self._table.X.shape[1]))
        return _LoadedFold(
            load(data),
            test.shape[0],
            None if unchanged else fold.sources,
            incomplete if len(incomplete) else None,
            class_factors(data.y, data.weights, self._target.n_classes) if self._balanced else None,
        )


def _as_floats(matrix: Any) -> np.ndarray:
    return np.require(as_array(matrix), np.float64, ["C", "W"])
