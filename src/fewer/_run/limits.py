"""Size limits on bit masks, and the one repair that enforces them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Masks = NDArray[np.bool_]
Scores = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Limits:
    """How large a returned subset may be.

    Attributes
    ----------
    weights : ndarray of shape (n_bits,)
        Columns behind each bit: more than one for a feature group.
    smallest, largest : int
        Bounds on a subset's size in columns, both included.
    fixed : int
        Columns that every subset holds, which have no bit.
    """

    weights: NDArray[np.intp]
    smallest: int
    largest: int
    fixed: int = 0

    @classmethod
    def free(cls, n_bits: int) -> Limits:
        """Limits that admit every mask but the empty one."""
        return cls(np.ones(n_bits, dtype=np.intp), 1, n_bits)

    @property
    def n_bits(self) -> int:
        return len(self.weights)

    @cached_property
    def total(self) -> int:
        """The size of the subset with every bit set."""
        return self.fixed + int(self.weights.sum())

    @cached_property
    def _ungrouped(self) -> bool:
        return self.total == self.fixed + self.n_bits

    def sizes(self, masks: Masks) -> NDArray[np.intp]:
        """Count each mask's columns."""
        if self._ungrouped:
            return self.fixed + np.bitwise_count(np.packbits(masks, axis=-1)).sum(axis=-1, dtype=np.intp)
        return self.fixed + masks @ self.weights

    def admits(self, sizes: NDArray[np.intp]) -> Masks:
        return (self.smallest <= sizes) & (sizes <= self.largest)

    def reachable(self) -> bool:
        """Tell whether any mask meets the limits, which whole groups can rule out."""
        if self._ungrouped:
            return max(self.smallest, self.fixed) <= min(self.largest, self.total)
        return self._can_meet_limits(self.fixed, self._suffix_sums(self.weights)[0])

    def repair(self, masks: Masks, rng: np.random.Generator, preference: np.ndarray | None = None) -> Masks:
        """Bring every mask within the limits, changing few bits and leaving ``masks`` as it is.

        Bits of low ``preference`` (which broadcasts against ``masks``) leave first and those of
        high preference join first. Without one the choice is random.
        """
        sizes = self.sizes(masks)
        broken = np.flatnonzero(~self.admits(sizes))
        if not len(broken):
            return masks
        if preference is None:
            priority = rng.random((len(broken), self.n_bits))
        else:
            priority = np.broadcast_to(preference, masks.shape)[broken]
        # Set bits come first, and each part runs from the highest priority to the lowest.
        orders = np.lexsort((-priority, ~masks[broken]))
        repaired = masks.copy()
        if self._ungrouped:
            counts = np.clip(sizes[broken], self.smallest, self.largest) - self.fixed
            repaired[broken[:, None], orders] = np.arange(self.n_bits) < counts[:, None]
        else:
            for row, order in zip(broken, orders, strict=True):
                repaired[row, order] = self._fit_groups(masks[row, order], self.weights[order])
        return repaired

    def _fit_groups(self, wanted: Masks, weights: NDArray[np.intp]) -> list[bool]:
        """Leave each bit as it is unless the bits after it could then no longer meet the limits."""
        tails = self._suffix_sums(weights)
        size, chosen = self.fixed, []
        for bit, weight, tail in zip(wanted.tolist(), weights.tolist(), tails[1:], strict=True):
            if bit:
                taken = self._can_meet_limits(size + weight, tail)
            else:
                taken = size < self.smallest and self._can_meet_limits(size + weight, tail)
            size += weight * taken
            chosen.append(taken)
        return chosen

    def _suffix_sums(self, weights: NDArray[np.intp]) -> list[int]:
        """For each start, the sums that the later weights can make, as the set bits of an integer."""
        useful = (2 << self.largest) - 1
        tails = [1]
        for weight in reversed(weights.tolist()):
            tails.append((tails[-1] | tails[-1] << weight) & useful)
        return tails[::-1]

    def _can_meet_limits(self, size: int, sums: int) -> bool:
        """Tell whether ``size`` plus one of ``sums``, a bit set, lies within the limits."""
        return bool(((sums << size) & ((2 << self.largest) - 1)) >> self.smallest)
