"""Open prototypes competing for rows, under many masks at once.

The kernel works with remoteness, one minus the choice value: ``(choice + gap) / (choice + size)``, where
the gap is how far a row lies outside the box. Choice values crowd just under 1, and their complements
stay apart in single precision.

How frozen prototypes classify rows that they did not learn, for any masks of open features.
"""

from typing import NamedTuple

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import WIDTH, aligned_zeros, load, spread, store, where
from fewer._models.prototypes import Prototypes

TILE = 4 * WIDTH
_F = np.float32


@inline
def _list_kept(mask: np.ndarray, kept: np.ndarray) -> int:
    count = 0
    for i in range(len(mask)):
        kept[np.uintp(count)] = i
        count += mask[i]
    return count


@kernel
def compete(
    columns: np.ndarray,
    labels: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    owners: np.ndarray,
    masks: np.ndarray,
    choice: np.float32,
    least_match: np.float32,
    gaps: np.ndarray,
    kept: np.ndarray,
    standings: np.ndarray,
) -> None:
    """Play one tile of rows, given as ``columns`` of shape (n_features, TILE).

    ``masks`` has the shape (n_masks, n_prototypes, n_features), or 1 in the middle where the prototypes
    share a mask. ``standings`` (n_masks, 3, TILE) receives each row's least remoteness from its own
    class, the least from any other, and 1 where the answer is right.
    """
    n_features, zero = len(columns), spread(_F(0))
    for j in range(len(owners)):
        for i in range(n_features):
            low, high = spread(lower[j, i]), spread(upper[j, i])
            for at in range(i * TILE, (i + 1) * TILE, WIDTH):
                value = load(columns, at)
                nearest = where(value < low, low, where(high < value, high, value))
                store(gaps, at, where(value < nearest, nearest - value, value - nearest))
            gaps[n_features * TILE + i] = _F(1) - (upper[j, i] - lower[j, i])
        owner = spread(_F(owners[j]))
        for m in range(len(masks)):
            if j < masks.shape[1]:
                kept[m, n_features] = _list_kept(masks[m, j], kept[m])
            count = kept[m, n_features]
            if not count:
                continue
            a = b = c = d = zero
            size = _F(0)
            for k in range(count):
                i = kept[m, k]
                a, b = a + load(gaps, i * TILE), b + load(gaps, i * TILE + WIDTH)
                c, d = c + load(gaps, i * TILE + 2 * WIDTH), d + load(gaps, i * TILE + 3 * WIDTH)
                size += gaps[np.uintp(n_features * TILE + i)]
            scale = spread(_F(1) / (choice + size))
            allowed = spread(size - least_match * _F(count) if least_match else _F(np.inf))
            for part, gap in enumerate((a, b, c, d)):
                at = m * 3 * TILE + part * WIDTH
                own, rival = load(standings, at), load(standings, at + TILE)
                remoteness = (spread(choice) + gap) * scale
                offset = load(labels, part * WIDTH) - owner
                foreign = zero < offset * offset
                right = where(foreign, zero, where(allowed < gap, zero, spread(_F(1))))
                leads = remoteness < where(own < rival, own, rival)
                store(standings, at + 2 * TILE, where(leads, right, load(standings, at + 2 * TILE)))
                store(standings, at, where(foreign, own, where(remoteness < own, remoteness, own)))
                store(
                    standings, at + TILE, where(foreign, where(remoteness < rival, remoteness, rival), rival)
                )


# Remoteness is at most 1, so this marks a class with no prototype in play.
ABSENT = 2.0


class Standings(NamedTuple):
    """Arrays of shape (n_masks, n_rows). Remoteness is one minus the choice value."""

    #: The least remoteness of a prototype of the row's class, and of any other class.
    own: np.ndarray
    rival: np.ndarray
    right: np.ndarray


class OpenPrototypeScorer:
    """Prototypes and labelled rows, laid out once for many masks. Memory is rows x features."""

    def __init__(
        self,
        prototypes: Prototypes,
        rows: np.ndarray,
        labels: np.ndarray,
        choice: float,
        reject_below: float = 0.0,
    ) -> None:
        self._n_rows, self._n_features = rows.shape
        tiles = np.resize(np.arange(len(rows)), (-(-len(rows) // TILE), TILE))
        self._columns = np.ascontiguousarray(rows[tiles].transpose(0, 2, 1), dtype=np.float32)
        self._labels = labels[tiles].astype(np.float32)
        corners = (
            np.ascontiguousarray(end, dtype=np.float32) for end in (prototypes.lower, prototypes.upper)
        )
        self._boxes = *corners, prototypes.labels
        self._settings = np.float32(choice), np.float32(reject_below)

    def score(self, masks: np.ndarray) -> Standings:
        """Each mask is a row: one bit a feature, or one for each feature of each prototype in turn."""
        masks = np.require(masks, np.bool_, ["C", "W"]).reshape(len(masks), -1, self._n_features)
        standings = np.zeros((len(self._columns), len(masks), 3, TILE), dtype=np.float32)
        standings[:, :, :2] = ABSENT
        gaps = aligned_zeros((self._n_features * (TILE + 1),), np.float32)
        kept = np.empty((len(masks), self._n_features + 1), dtype=np.uint32)
        for columns, labels, tile in zip(self._columns, self._labels, standings, strict=True):
            compete(columns, labels, *self._boxes, masks, *self._settings, gaps, kept, tile)
        return Standings(*standings.transpose(2, 1, 0, 3).reshape(3, len(masks), -1)[:, :, : self._n_rows])

    def accuracy(self, masks: np.ndarray) -> np.ndarray:
        return self.score(masks).right.mean(axis=1, dtype=np.float64)
