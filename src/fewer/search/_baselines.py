"""Baselines: exhaustive search, which finds the true optimum, and random search."""

import math
import sys
from itertools import combinations, islice

import numpy as np

from fewer._run import Limits, Run
from fewer.search._base import Search
from fewer.search._operators import bit_counts, masks_of_sizes
from fewer.search._settings import check_settings, count, settings

_EXHAUSTIVE_BATCH = 256
_RANDOM_BATCH = 50


@settings
class Exhaustive(Search):
    """Score every subset within the size limits, from the smallest up.

    Parameters
    ----------
    max_subsets : int, default=262144
        Refuse a table that has more subsets than this. The default admits every subset of 18 columns.
    """

    max_subsets: int = count(2**18)

    def explore(self, run: Run) -> None:
        check_settings(self)
        counts, total, done = _bit_counts(run.limits), 0, 0
        for n_set in counts:
            if (total := total + math.comb(run.n_bits, n_set)) > self.max_subsets:
                raise ValueError(
                    f"An exhaustive search of {run.limits.total:,} columns would score more than "
                    f"{self.max_subsets:,} subsets. Lower max_features, use another search, "
                    "or pass a higher Exhaustive(max_subsets=...)."
                )
        for n_set in counts:
            choices = combinations(range(run.n_bits), n_set)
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


@settings
class RandomSearch(Search):
    """Score random subsets, with every size within the limits equally likely.

    Parameters
    ----------
    n_subsets : int, default=None
        The number of subsets to draw. By default the search uses up ``max_evals`` or ``max_time``,
        and draws 1,000 when there is neither.
    """

    n_subsets: int | None = count(None)

    def explore(self, run: Run) -> None:
        check_settings(self)
        budgeted = run.budget.max_evals is not None or run.budget.max_time < math.inf
        total = self.n_subsets or (sys.maxsize if budgeted else 1000)
        limits = run.limits
        for drawn in range(0, total, _RANDOM_BATCH):
            run.progress = drawn / total
            sizes = run.rng.integers(limits.smallest, limits.largest + 1, min(_RANDOM_BATCH, total - drawn))
            run.score(run.repair(masks_of_sizes(bit_counts(sizes, limits), run.n_bits, run.rng)))
