"""Exhaustive search: the true optimum of the search's own score, for narrow tables.

Random search: the baseline that every other search has to beat.
"""

import math
import sys
from itertools import combinations, islice
from math import comb

import numpy as np

from fewer._run import Limits, Run
from fewer.search._base import Search
from fewer.search._operators import bit_counts, masks_of_sizes
from fewer.search._settings import check_counts

_EXHAUSTIVE_BATCH = 256


class Exhaustive(Search):
    """Score every subset within the size limits, from the smallest up.

    Parameters
    ----------
    max_subsets : int
        Refuse a table that has more subsets than this. The default admits 18 columns of any size.
    """

    def __init__(self, *, max_subsets: int = 2**18) -> None:
        self.max_subsets = max_subsets

    def explore(self, run: Run) -> None:
        check_counts(self, "max_subsets")
        counts, total, done = _bit_counts(run.limits), 0, 0
        for count in counts:
            if (total := total + comb(run.n_bits, count)) > self.max_subsets:
                raise ValueError(
                    f"An exhaustive search of {run.limits.total:,} columns would score more than "
                    f"{self.max_subsets:,} subsets. Lower max_features, use another search, "
                    "or pass a higher Exhaustive(max_subsets=...)."
                )
        for count in counts:
            choices = combinations(range(run.n_bits), count)
            while batch := list(islice(choices, _EXHAUSTIVE_BATCH)):
                masks = np.zeros((len(batch), run.n_bits), dtype=bool)
                np.put_along_axis(masks, np.array(batch, dtype=np.intp), True, axis=1)
                if len(masks := masks[run.limits.admits(run.limits.sizes(masks))]):
                    run.score(masks)
                done += len(batch)
                run.progress = done / total


def _bit_counts(limits: Limits) -> list[int]:
    """The numbers of set bits with which a mask might meet the limits."""
    weights = np.sort(limits.weights)
    lightest, heaviest = (np.cumsum([limits.fixed, *order]) for order in (weights, weights[::-1]))
    return np.flatnonzero((lightest <= limits.largest) & (heaviest >= limits.smallest)).tolist()


_RANDOM_BATCH = 50


class RandomSearch(Search):
    """Score random subsets, with every size within the limits equally likely.

    Parameters
    ----------
    n_subsets : int, optional
        Subsets to draw. By default the search uses up ``max_evals`` or ``max_time``, and draws
        1,000 when there is neither.
    """

    def __init__(self, *, n_subsets: int | None = None) -> None:
        self.n_subsets = n_subsets

    def explore(self, run: Run) -> None:
        if self.n_subsets is not None:
            check_counts(self, "n_subsets")
        budgeted = run.budget.max_evals is not None or run.budget.max_time < math.inf
        total = self.n_subsets or (sys.maxsize if budgeted else 1000)
        limits = run.limits
        for drawn in range(0, total, _RANDOM_BATCH):
            run.progress = drawn / total
            sizes = run.rng.integers(limits.smallest, limits.largest + 1, min(_RANDOM_BATCH, total - drawn))
            run.score(run.repair(masks_of_sizes(bit_counts(sizes, limits), run.n_bits, run.rng)))
