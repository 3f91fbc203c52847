"""The run, through which every batch of a search's masks reaches the scorer, and its archive."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from fewer._run.budget import Budget, CutShort, Stop
from fewer._run.checkpoint import ScoreLog
from fewer._run.limits import Limits, Masks, Scores

Objective = Callable[[Masks], Scores]
Fitness = Callable[[Scores, np.ndarray], Scores]

# A search has stalled after this many batches in a row without a new mask.
_MAX_IDLE_BATCHES = 200


class Archive:
    """Every scored mask in order, as both cache and history. A failure is kept as minus infinity."""

    def __init__(self, n_bits: int) -> None:
        self.n_bits = n_bits
        self.score_by_key: dict[bytes, float] = {}

    def __len__(self) -> int:
        return len(self.score_by_key)

    @staticmethod
    def keys(masks: Masks) -> list[bytes]:
        return [row.tobytes() for row in np.packbits(masks, axis=1)]

    def record(self, masks: Masks, scores: Scores) -> None:
        self.score_by_key.update(zip(self.keys(masks), scores.tolist(), strict=True))

    def scores(self) -> Scores:
        return np.fromiter(self.score_by_key.values(), np.float64, len(self))

    def packed(self) -> np.ndarray:
        """The masks in order, eight bits to a byte."""
        width = -(-self.n_bits // 8)
        return np.frombuffer(b"".join(self.score_by_key), np.uint8).reshape(len(self), width)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A scored mask that meets the limits."""

    mask: Masks
    score: float
    size: int
    fitness: float


class Run:
    """Scores the batches that a search proposes, and remembers the best.

    Parameters
    ----------
    objective : callable
        Takes masks of shape (m, n_bits) and gives m scores: higher is better, NaN is a failure.
    limits : Limits
    rng : Generator
        The only randomness that a search may use.
    budget : Budget, optional
    remember : bool
        Whether to cache and archive masks. Turn it off where they are huge and never repeat.
    bounded : callable, optional
        Maps scores onto a scale about one wide, on which a size price means something.
    watch : callable, optional
        Called with the run after each batch. A true result stops the search.
    smallest_slice : int
        The number of masks that the objective can score in parallel.
    log : ScoreLog, optional
        Answers for the masks that an earlier run scored, and records the others.

    Attributes
    ----------
    fitness : callable
        Ranks masks from their scores and sizes. A search with a size price sets it before scoring.
    progress : float
        Set by the search as it goes from 0 to 1.
    """

    def __init__(
        self,
        objective: Objective,
        limits: Limits,
        rng: np.random.Generator,
        *,
        budget: Budget | None = None,
        remember: bool = True,
        bounded: Callable[[Scores], Scores] = np.asarray,
        watch: Callable[[Run], object] | None = None,
        smallest_slice: int = 1,
        log: ScoreLog | None = None,
    ) -> None:
        self.limits = limits
        self.n_bits = limits.n_bits
        self.rng = rng
        self.budget = budget or Budget()
        self.archive = Archive(limits.n_bits) if remember else None
        self.bounded = bounded
        self.fitness: Fitness = lambda scores, sizes: scores
        self.progress = 0.0
        self._objective = objective
        self._log = log
        self._watch = watch
        self.smallest_slice = smallest_slice
        self._seconds_per_mask = math.inf
        self._fittest: Candidate | None = None
        self._nominee: Candidate | None = None
        self._latest: Masks | None = None
        self._idle_batches = 0

    @property
    def winner(self) -> Candidate | None:
        """The search's nominee, or else the fittest mask so far, with ties to the smaller and earlier."""
        return self._nominee or self._fittest

    def nominate(self, mask: Masks, score: float) -> None:
        """Name a scored mask as the winner. One that failed or breaks the limits is ignored."""
        self._nominee = self._best_of(mask[None], np.array([score])) or self._nominee

    def repair(self, masks: Masks, preference: np.ndarray | None = None) -> Masks:
        """Bring masks within the size limits; see :meth:`Limits.repair`."""
        return self.limits.repair(masks, self.rng, preference)

    def score(self, masks: Masks) -> Scores:
        """Score a batch. Failed and empty masks get minus infinity; ``Stop`` ends the search."""
        scores = np.full(len(masks), -np.inf)
        filled = np.flatnonzero(masks.any(axis=1) | (self.limits.fixed > 0))
        if len(filled):
            batch = masks if len(filled) == len(masks) else masks[filled]
            scores[filled] = (
                self._score_within_budget(batch)
                if self.archive is None
                else self._score_cached(batch, self.archive)
            )
        self.check_in()
        return scores

    def iterate(self, n_iterations: int) -> Iterator[int]:
        """Count from 0 like ``range``, and set ``progress`` on the way."""
        for iteration in range(n_iterations):
            self.progress = iteration / n_iterations
            yield iteration

    def check_in(self) -> None:
        """Call ``watch``, which may stop the search, once there is a winner to return."""
        if self._watch is not None and self.winner is not None and self._watch(self):
            raise Stop("callback")

    def execute(self, search: Callable[[], object]) -> str:
        """Carry out a search, and say why it ended. Ctrl-C keeps the best so far."""
        try:
            search()
        except Stop as stop:
            return str(stop)
        except KeyboardInterrupt:
            if self.winner is None and self._latest is not None:
                self._score_repaired(self._latest)
            if self.winner is None:
                raise
            return "interrupted"
        return "finished"

    def _score_cached(self, masks: Masks, archive: Archive) -> list[float]:
        keys, known = archive.keys(masks), archive.score_by_key
        unseen = {key: row for row, key in enumerate(keys) if key not in known}
        self._idle_batches = 0 if unseen else self._idle_batches + 1
        if unseen:
            self._score_within_budget(masks[list(unseen.values())])
        elif self._idle_batches >= _MAX_IDLE_BATCHES:
            raise Stop("stalled")
        return [known[key] for key in keys]

    def _score_within_budget(self, masks: Masks) -> Scores:
        scores = np.empty(len(masks))
        done = 0
        while done < len(masks):
            # Until a mask within the limits has been scored, keep one evaluation for scoring one.
            reserve = int(self.winner is None)
            if reason := self.budget.exhausted(reserve):
                if reserve and self.budget.evals_left:
                    self._score_repaired(masks[done])
                raise Stop(reason)
            size = max(self.smallest_slice, self.budget.slice_size(self._seconds_per_mask))
            if self._log is not None:
                size = max(size, self._log.count_known(masks[done:]))
            size = min(size, self.budget.evals_left - reserve)
            scores[done : done + size] = self._evaluate(masks[done : done + size])
            done += size
        return scores

    def _score_repaired(self, mask: Masks) -> None:
        """Score the nearest mask within the limits, for a search that was cut off outside them."""
        self._evaluate(self.limits.repair(mask[None], np.random.default_rng(0)))

    def _timed_objective(self, masks: Masks) -> Scores:
        started = perf_counter()
        scores = np.asarray(self._objective(masks), dtype=np.float64)
        self._seconds_per_mask = (perf_counter() - started) / len(masks)
        return scores

    def _evaluate(self, masks: Masks) -> Scores:
        try:
            scores = (
                self._timed_objective(masks)
                if self._log is None
                else self._log.complete(masks, self._timed_objective)
            )
        except CutShort as cut:
            # Such scores are not comparable with others, so they count only where there is no answer yet.
            if self.winner is None and len(cut.scores) == len(masks):
                self._record(masks, cut.scores)
            if self.winner is None and not self.limits.admits(self.limits.sizes(masks[:1]))[0]:
                self._score_repaired(masks[0])
            raise
        return self._record(masks, scores)

    def _record(self, masks: Masks, scores: Scores) -> Scores:
        scores = np.where(np.isnan(scores), -np.inf, scores)
        if self.archive is not None:
            self.archive.record(masks, scores)
        self.budget.n_evals += len(masks)
        self._latest = masks[-1]
        best, record = self._best_of(masks, scores), self._fittest
        if best and (record is None or (best.fitness, -best.size) > (record.fitness, -record.size)):
            self._fittest = best
        return scores

    def _best_of(self, masks: Masks, scores: Scores) -> Candidate | None:
        sizes = self.limits.sizes(masks)
        eligible = np.flatnonzero(self.limits.admits(sizes) & (scores > -np.inf))
        if not len(eligible):
            return None
        fitness = tied(self.fitness(scores[eligible], sizes[eligible]))
        best = np.lexsort((sizes[eligible], -fitness))[0]
        row = eligible[best]
        return Candidate(masks[row].copy(), float(scores[row]), int(sizes[row]), float(fitness[best]))


def tied(scores: Scores) -> Scores:
    """Round to about twelve significant digits, so that summation order cannot break a tie."""
    mantissas, exponents = np.frexp(scores)
    return np.ldexp(np.rint(mantissas * 2.0**40), exponents - 40)
