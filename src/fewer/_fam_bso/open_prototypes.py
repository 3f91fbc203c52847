"""How fixed prototypes classify rows that they did not learn, under many masks of open features.

A row's *distance* from a prototype is one minus the choice value: ``(choice + gap) / (choice + size)``,
where the gap is how far the row lies outside the box. Choice values crowd just under 1, whereas
distances stay distinct in single precision.
"""

from typing import NamedTuple

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import WIDTH, aligned_zeros, load, minimum, spread, store, where
from fewer._models.prototypes import Prototypes

# Rows that the kernel takes at a time.
_TILE = 4 * WIDTH
# A distance is at most 1, so this marks a class with no prototype under the mask.
_ABSENT = 2.0
_F = np.float32


@inline
def _list_kept(mask: np.ndarray, kept: np.ndarray) -> int:
    count = 0
    for i in range(len(mask)):
        kept[np.uintp(count)] = i
        count += mask[i]
    return count


@kernel
def _score_tile(
    columns: np.ndarray,
    labels: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    owners: np.ndarray,
    masks: np.ndarray,
    choice: np.float32,
    min_match: np.float32,
    gaps: np.ndarray,
    kept: np.ndarray,
    results: np.ndarray,
) -> None:
    """Score one tile of rows, given as float32 ``columns`` (n_features, _TILE) and ``labels`` (_TILE,).

    ``lower`` and ``upper`` (n_prototypes, n_features) are the boxes, and ``owners`` their classes.
    ``masks`` has the shape (n_masks, n_prototypes, n_features), or 1 in the middle where the prototypes
    share a mask. ``gaps`` and ``kept`` are scratch space. ``results`` (n_masks, 3, _TILE) receives the
    fields of ``RowScores``, and its distances must start at ``_ABSENT``.
    """
    n_features, zero = len(columns), spread(_F(0))
    for j in range(len(owners)):
        for i in range(n_features):
            low, high = spread(lower[j, i]), spread(upper[j, i])
            for at in range(i * _TILE, (i + 1) * _TILE, WIDTH):
                value = load(columns, at)
                nearest = where(value < low, low, where(high < value, high, value))
                store(gaps, at, where(value < nearest, nearest - value, value - nearest))
            gaps[n_features * _TILE + i] = _F(1) - (upper[j, i] - lower[j, i])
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
                a, b = a + load(gaps, i * _TILE), b + load(gaps, i * _TILE + WIDTH)
                c, d = c + load(gaps, i * _TILE + 2 * WIDTH), d + load(gaps, i * _TILE + 3 * WIDTH)
                size += gaps[np.uintp(n_features * _TILE + i)]
            scale = spread(_F(1) / (choice + size))
            allowed = spread(size - min_match * _F(count) if min_match else _F(np.inf))
            for part, gap in enumerate((a, b, c, d)):
                at = m * 3 * _TILE + part * WIDTH
                own, rival = load(results, at), load(results, at + _TILE)
                distance = (spread(choice) + gap) * scale
                offset = load(labels, part * WIDTH) - owner
                foreign = zero < offset * offset
                right = where(foreign, zero, where(allowed < gap, zero, spread(_F(1))))
                leads = distance < minimum(own, rival)
                store(results, at + 2 * _TILE, where(leads, right, load(results, at + 2 * _TILE)))
                store(results, at, where(foreign, own, minimum(distance, own)))
                store(results, at + _TILE, where(foreign, minimum(distance, rival), rival))


class RowScores(NamedTuple):
    """Arrays of shape (n_masks, n_rows)."""

    #: The least distance to a prototype of the row's class, and of any other class.
    own: np.ndarray
    rival: np.ndarray
    #: 1 where the row is classified correctly, else 0.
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
        tiles = np.resize(np.arange(len(rows)), (-(-len(rows) // _TILE), _TILE))
        self._columns = np.ascontiguousarray(rows[tiles].transpose(0, 2, 1), dtype=np.float32)
        self._labels = labels[tiles].astype(np.float32)
        corners = (
            np.ascontiguousarray(end, dtype=np.float32) for end in (prototypes.lower, prototypes.upper)
        )
        self._boxes = *corners, prototypes.labels
        self._settings = np.float32(choice), np.float32(reject_below)

    def score(self, masks: np.ndarray) -> RowScores:
        """Each mask is a row: one bit a feature, or one for each feature of each prototype in turn."""
        masks = np.require(masks, np.bool_, ["C", "W"]).reshape(len(masks), -1, self._n_features)
        results = np.zeros((len(self._columns), len(masks), 3, _TILE), dtype=np.float32)
        results[:, :, :2] = _ABSENT
        gaps = aligned_zeros((self._n_features * (_TILE + 1),), np.float32)
        kept = np.empty((len(masks), self._n_features + 1), dtype=np.uint32)
        for columns, labels, tile in zip(self._columns, self._labels, results, strict=True):
            _score_tile(columns, labels, *self._boxes, masks, *self._settings, gaps, kept, tile)
        return RowScores(*results.transpose(2, 1, 0, 3).reshape(3, len(masks), -1)[:, :, : self._n_rows])

    def accuracy(self, masks: np.ndarray) -> np.ndarray:
        return self.score(masks).right.mean(axis=1, dtype=np.float64)
