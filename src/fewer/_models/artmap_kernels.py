"""Fuzzy ARTMAP's inner loops.

Weights lie in ``blocks`` of shape (n_blocks, 2 * n_features, WIDTH), one prototype to a lane. Each
lane adds its terms in the textbook order, so the sums equal a plain loop's to the last bit.
"""

from typing import Any

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import WIDTH, load, spread, store, where

_MATCH_TRACKING_STEP = 1e-10
_TILE = 2 * WIDTH
# Beyond this many weights, fetching them costs more than the sums, so several rows share each trip.
_CACHED_WEIGHTS, _ROWS_A_TRIP = 2**14, 4


@inline
def _lesser(a: Any, b: Any) -> Any:
    return where(a < b, a, b)


@inline
def _store_where(condition: Any, array: np.ndarray, offset: int, value: Any) -> None:
    store(array, offset, where(condition, value, load(array, offset)))


@inline
def _overlaps_of_one(coded: np.ndarray, t: int, blocks: np.ndarray, first: int, overlaps: np.ndarray) -> None:
    """Row ``t`` of ``coded`` against the block that starts at the prototype ``first``."""
    length, total = coded.shape[1], spread(0.0)
    for i in range(length):
        total = total + _lesser(spread(coded[t, i]), load(blocks, first * length + i * WIDTH))
    store(overlaps, t * overlaps.shape[1] + first, total)


@inline
def _overlaps_of_four(coded: np.ndarray, blocks: np.ndarray, first: int, overlaps: np.ndarray) -> None:
    length, room = coded.shape[1], overlaps.shape[1]
    a = b = c = d = spread(0.0)
    for i in range(length):
        weights = load(blocks, first * length + i * WIDTH)
        a, b = a + _lesser(spread(coded[0, i]), weights), b + _lesser(spread(coded[1, i]), weights)
        c, d = c + _lesser(spread(coded[2, i]), weights), d + _lesser(spread(coded[3, i]), weights)
    store(overlaps, first, a)
    store(overlaps, room + first, b)
    store(overlaps, 2 * room + first, c)
    store(overlaps, 3 * room + first, d)


@kernel
def learn(
    rows: np.ndarray,
    labels: np.ndarray,
    blocks: np.ndarray,
    sizes: np.ndarray,
    owners: np.ndarray,
    count: int,
    vigilance: float,
    choice: float,
    rate: float,
) -> int:
    """Present each row once and return the new prototype count. There must be room for one a row."""
    n_features, length = rows.shape[1], 2 * rows.shape[1]
    coded, overlaps = np.empty((_ROWS_A_TRIP, length)), np.empty((_ROWS_A_TRIP, len(sizes)))
    choices = np.empty(len(sizes))
    t = n_held = 0
    for s in range(len(rows)):
        if t == n_held:
            shared = count * length > _CACHED_WEIGHTS and s + _ROWS_A_TRIP <= len(rows)
            t, n_held = 0, _ROWS_A_TRIP if shared else 1
            for ahead in range(n_held):
                for i in range(n_features):
                    coded[ahead, i], coded[ahead, n_features + i] = (
                        rows[s + ahead, i],
                        1.0 - rows[s + ahead, i],
                    )
            for first in range(0, count, WIDTH):
                if shared:
                    _overlaps_of_four(coded, blocks, first, overlaps)
                else:
                    _overlaps_of_one(coded, t, blocks, first, overlaps)
        for j in range(count):
            choices[j] = overlaps[t, j] / (choice + sizes[j])
        # Vigilance only rises, so whatever was passed over stays out and no sort is needed.
        needed = vigilance
        while True:
            winner, strongest = count, -1.0
            for j in range(count):
                if choices[j] > strongest and overlaps[t, j] / n_features >= needed:
                    winner, strongest = j, choices[j]
            if winner == count or owners[winner] == labels[s]:
                break
            needed = overlaps[t, winner] / n_features + _MATCH_TRACKING_STEP
        block, lane, size = winner // WIDTH, winner % WIDTH, 0.0
        for i in range(length):
            weight = coded[t, i]
            if winner == count and lane == 0:  # a new block: stale bytes could be slow subnormal numbers
                store(blocks, (block * length + i) * WIDTH, spread(0.0))
            if winner < count:
                old = blocks[block, i, lane]
                weight = rate * (weight if weight < old else old) + (1.0 - rate) * old
            blocks[block, i, lane] = weight
            size += weight
        sizes[winner], owners[winner] = size, labels[s]
        if winner == count:
            count += 1
        t += 1
        for ahead in range(t, n_held):  # these rows saw the block before it changed
            _overlaps_of_one(coded, ahead, blocks, block * WIDTH, overlaps)
    return count


@kernel
def recall(
    rows: np.ndarray,
    blocks: np.ndarray,
    sizes: np.ndarray,
    owners: np.ndarray,
    choice: float,
    winners: np.ndarray,
    winning_overlaps: np.ndarray,
    class_choices: np.ndarray,
) -> None:
    """Find each row's winning prototype, and each class's best choice value: -1 if it has none."""
    # Here the lanes hold rows, so that many share each trip through the weights.
    n_features, n_classes = rows.shape[1], class_choices.shape[1]
    coded, best, overlaps = (
        np.empty((2 * n_features, _TILE)),
        np.empty((n_classes + 3, _TILE)),
        np.empty((2, _TILE)),
    )
    strongest, winner, winning_overlap = n_classes * _TILE, (n_classes + 1) * _TILE, (n_classes + 2) * _TILE
    for start in range(0, len(rows), _TILE):
        for t in range(_TILE):
            row = rows[min(start + t, len(rows) - 1)]
            for i in range(n_features):
                coded[i, t], coded[n_features + i, t] = row[i], 1.0 - row[i]
            for k in range(len(best)):
                best[k, t] = -1.0
        for j in range(len(owners)):
            front = back = spread(0.0)
            for i in range(len(coded)):
                weight = spread(blocks[np.uintp(j // WIDTH), i, np.uintp(j % WIDTH)])
                front = front + _lesser(load(coded, i * _TILE), weight)
                back = back + _lesser(load(coded, i * _TILE + WIDTH), weight)
            store(overlaps, 0, front)
            store(overlaps, WIDTH, back)
            divisor, own = choice + sizes[j], owners[j] * _TILE
            for t in range(_TILE):
                overlaps[1, t] = overlaps[0, t] / divisor
            for at in range(0, _TILE, WIDTH):
                value = load(overlaps, _TILE + at)
                _store_where(load(best, own + at) < value, best, own + at, value)
                leads = load(best, strongest + at) < value
                _store_where(leads, best, strongest + at, value)
                _store_where(leads, best, winner + at, spread(float(j)))
                _store_where(leads, best, winning_overlap + at, load(overlaps, at))
        for t in range(min(_TILE, len(rows) - start)):
            winners[start + t], winning_overlaps[start + t] = best[n_classes + 1, t], best[n_classes + 2, t]
            for k in range(n_classes):
                class_choices[start + t, k] = best[k, t]


@inline
def _kept_columns(rows: np.ndarray, kept: np.ndarray) -> np.ndarray:
    narrow = np.empty((len(rows), len(kept)))
    for s in range(len(rows)):
        for i in range(len(kept)):
            narrow[s, i] = rows[s, kept[i]]
    return narrow


@kernel
def learn_and_recall(
    train: np.ndarray,
    labels: np.ndarray,
    test: np.ndarray,
    masks: np.ndarray,
    vigilance: float,
    choice: float,
    rate: float,
    answers: np.ndarray,
    class_choices: np.ndarray,
) -> None:
    """For each column mask, learn ``train`` from scratch and answer for ``test``."""
    n_blocks = -(-len(train) // WIDTH)
    room = n_blocks * WIDTH
    sizes, owners, overlaps = np.empty(room), np.empty(room, np.intp), np.empty(len(test))
    kept = np.empty(masks.shape[1], np.intp)
    for m in range(len(masks)):
        width = 0
        for i in range(masks.shape[1]):
            kept[width] = i
            width += masks[m, i]
        blocks = np.empty((n_blocks, 2 * width, WIDTH))
        rows = _kept_columns(train, kept[:width])
        count = learn(rows, labels, blocks, sizes, owners, np.intp(0), vigilance, choice, rate)
        rows = _kept_columns(test, kept[:width])
        recall(rows, blocks, sizes, owners[:count], choice, answers[m], overlaps, class_choices[m])
        for s in range(len(test)):
            answers[m, s] = owners[answers[m, s]]
