"""What a fit may spend, in evaluations and in seconds."""

import math
import sys
from numbers import Integral, Real
from time import perf_counter

import numpy as np
from sklearn.utils import check_scalar

# Short enough for Ctrl-C and max_time to feel prompt, long enough to hide the cost of a call.
_SLICE_SECONDS = 0.25


class Stop(Exception):
    """Unwinds a search that may not go on. Its argument names the reason."""


class CutShort(Stop):
    """Time ran out between the folds of a batch. ``scores`` are the means of those that were fitted."""

    def __init__(self, scores: np.ndarray) -> None:
        super().__init__("max_time")
        self.scores = scores


class Budget:
    """Counts evaluations and time for all the runs of one fit.

    A budget only truncates a search and never changes its path. So ``max_evals=n_evals`` repeats a
    search that ``max_time`` stopped.
    """

    def __init__(self, max_evals: int | None = None, max_time: float | None = None) -> None:
        if max_evals is not None:
            check_scalar(max_evals, "max_evals", Integral, min_val=1)
        if max_time is not None:
            check_scalar(max_time, "max_time", Real, min_val=0, include_boundaries="neither")
        self.max_evals = max_evals
        self.max_time = math.inf if max_time is None else max_time
        self.n_evals = 0
        self._started = perf_counter()

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._started

    @property
    def evals_left(self) -> int:
        return sys.maxsize if self.max_evals is None else self.max_evals - self.n_evals

    @property
    def share_spent(self) -> float:
        return max(self.n_evals / (self.max_evals or math.inf), self.elapsed / self.max_time)

    def exhausted(self, reserve: int = 0) -> str | None:
        """Name the limit that has been reached, holding ``reserve`` evaluations back."""
        if self.evals_left <= reserve:
            return "max_evals"
        return "max_time" if self.elapsed >= self.max_time else None

    def slice_size(self, seconds_per_mask: float) -> int:
        """How many masks to score before looking at the clock again."""
        seconds = min(_SLICE_SECONDS, self.max_time - self.elapsed)
        return int(seconds / max(seconds_per_mask, 1e-7))
