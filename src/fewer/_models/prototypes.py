"""Fuzzy ARTMAP on plain arrays: labelled boxes in the unit cube, learned and recalled.

The kernels keep weights in float64 ``blocks`` of shape (n_blocks, 2 * n_features, WIDTH), one prototype
to a lane. ``sizes`` holds each prototype's sum of weights and ``owners`` its class number. Each lane
adds its terms in the textbook order, so the sums equal a plain loop's to the last bit.
"""

from typing import NamedTuple

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    load,
    minimum,
    padded,
    pointer,
    spread,
    store,
    where,
)
from fewer._core.memory import check_memory

# Ctrl-C waits for a kernel to return, and learning needs space for a new prototype from every row.
_ROWS_PER_CALL = 512
# These turn choice values into class shares. They are near the best log loss over a dozen UCI tables.
_SOFTENING, _SHARPNESS = 0.03, 5.0
_MATCH_TRACKING_STEP = 1e-10
# Rows that are recalled together.
_TILE = 2 * WIDTH
# More weights than this do not fit the cache, so each pass over them then serves four rows.
_MAX_CACHED_WEIGHTS, _ROWS_PER_PASS = 2**14, 4


class Response(NamedTuple):
    """For each row: the winning prototype, its class number, and the row's overlap with it."""

    winners: np.ndarray
    labels: np.ndarray
    overlaps: np.ndarray
    #: Each class's largest choice value, or -1 for a class with no prototype.
    class_choices: np.ndarray

    def probabilities(self) -> np.ndarray:
        return class_shares(self.class_choices, self.labels)


def class_shares(class_choices: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Share each row among the classes, by how near their best prototypes are."""
    shares = (1.0 + _SOFTENING - class_choices) ** -_SHARPNESS
    shares[class_choices < 0] = 0.0
    # A tie goes to the oldest prototype, and the largest share has to name the same class.
    shares[np.arange(len(shares)), labels] *= 1.0 + 1e-12
    return shares / shares.sum(axis=1, keepdims=True)


class Prototypes(NamedTuple):
    """Boxes in complement code, oldest first, and the class number of each.

    The box from ``u`` to ``v`` has the weights ``(u, 1 - v)``.
    """

    weights: np.ndarray
    labels: np.ndarray

    @classmethod
    def none(cls, n_features: int) -> Prototypes:
        return cls(np.empty((0, 2 * n_features)), np.empty(0, dtype=np.intp))

    @property
    def lower(self) -> np.ndarray:
        return self.weights[:, : self.weights.shape[1] // 2]

    @property
    def upper(self) -> np.ndarray:
        return 1.0 - self.weights[:, self.weights.shape[1] // 2 :]

    def opened(self, mask: np.ndarray) -> Prototypes:
        """Widen to [0, 1] every interval that ``mask``, prototypes by features, does not keep."""
        return Prototypes(self.weights * np.tile(mask, 2), self.labels)

    def learn(
        self, rows: np.ndarray, labels: np.ndarray, vigilance: float, choice: float, learning_rate: float
    ) -> Prototypes:
        """The prototypes after one pass over ``rows``, which lie in the unit cube."""
        rows, labels = np.require(rows, np.float64, ["C", "W"]), np.require(labels, np.intp, ["C", "W"])
        settings = float(vigilance), float(choice), float(learning_rate)
        count = len(self.labels)
        blocks, sizes, owners = self._to_blocks(count + min(len(rows), _ROWS_PER_CALL))
        for start in range(0, len(rows), _ROWS_PER_CALL):
            part = slice(start, start + _ROWS_PER_CALL)
            if (needed := count + len(labels[part])) > len(owners):
                blocks, sizes, owners = _from_blocks(blocks, owners, count)._to_blocks(2 * needed)
            count = _learn(rows[part], labels[part], blocks, sizes, owners, count, *settings)
        return _from_blocks(blocks, owners, count)

    def respond(self, rows: np.ndarray, choice: float, n_classes: int) -> Response:
        """Let the prototypes compete for each of ``rows``, which lie in the unit cube."""
        rows = np.require(rows, np.float64, ["C", "W"])
        blocks, sizes, owners = self._to_blocks(len(self.labels))
        model = blocks, sizes, owners[: len(self.labels)], float(choice)
        winners, overlaps = np.empty(len(rows), dtype=np.intp), np.empty(len(rows))
        class_choices = np.empty((len(rows), n_classes))
        for start in range(0, len(rows), _ROWS_PER_CALL):
            part = slice(start, start + _ROWS_PER_CALL)
            _recall(rows[part], *model, winners[part], overlaps[part], class_choices[part])
        return Response(winners, owners[winners], overlaps, class_choices)

    def _to_blocks(self, capacity: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Blocks, sizes and labels as the kernels want them, for ``capacity`` prototypes."""
        count, length = self.weights.shape
        # The blocks, and the copy that is gathered from them.
        job = f"Fuzzy ARTMAP with {count:,} prototypes of {length // 2:,} columns"
        check_memory(
            8 * length * (capacity + count), job, "Lower the vigilance, or use fewer rows or columns."
        )
        n_blocks = padded(capacity) // WIDTH
        blocks = aligned_zeros((n_blocks, length, WIDTH), np.float64)
        sizes, owners = np.zeros(n_blocks * WIDTH), np.zeros(n_blocks * WIDTH, dtype=np.intp)
        block, lane = np.divmod(np.arange(count), WIDTH)
        blocks[block, :, lane] = self.weights
        # A running sum adds in the kernel's order, so learning in batches changes no bit.
        sizes[:count] = self.weights.cumsum(axis=1)[:, -1]
        owners[:count] = self.labels
        return blocks, sizes, owners


def _from_blocks(blocks: np.ndarray, owners: np.ndarray, count: int) -> Prototypes:
    block, lane = np.divmod(np.arange(count), WIDTH)
    return Prototypes(blocks[block, :, lane], owners[:count].copy())


@inline
def _store_where(condition: Lanes, array: np.ndarray, offset: int, value: Lanes) -> None:
    store(array, offset, where(condition, value, load(array, offset)))


@inline
def _overlaps_of_one(coded: np.ndarray, t: int, blocks: np.ndarray, first: int, overlaps: np.ndarray) -> None:
    """Row ``t`` of ``coded`` against the block that starts at the prototype ``first``."""
    length, total = coded.shape[1], spread(0.0)
    for i in range(length):
        total = total + minimum(spread(coded[t, i]), load(blocks, first * length + i * WIDTH))
    store(overlaps, t * overlaps.shape[1] + first, total)


@inline
def _overlaps_of_four(coded: np.ndarray, blocks: np.ndarray, first: int, overlaps: np.ndarray) -> None:
    length, capacity = coded.shape[1], overlaps.shape[1]
    a = b = c = d = spread(0.0)
    for i in range(length):
        weights = load(blocks, first * length + i * WIDTH)
        a, b = a + minimum(spread(coded[0, i]), weights), b + minimum(spread(coded[1, i]), weights)
        c, d = c + minimum(spread(coded[2, i]), weights), d + minimum(spread(coded[3, i]), weights)
    store(overlaps, first, a)
    store(overlaps, capacity + first, b)
    store(overlaps, 2 * capacity + first, c)
    store(overlaps, 3 * capacity + first, d)


@kernel
def _learn(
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
    """Present each row once, update the first ``count`` prototypes in place, and return their new count.

    ``blocks``, ``sizes`` and ``owners`` need space for a new prototype from every row, in whole vectors.
    """
    n_features, length = rows.shape[1], 2 * rows.shape[1]
    coded, overlaps = np.empty((_ROWS_PER_PASS, length)), np.empty((_ROWS_PER_PASS, len(sizes)))
    choices = np.empty(len(sizes))
    t = n_held = 0
    for s in range(len(rows)):
        if t == n_held:
            shared = count * length > _MAX_CACHED_WEIGHTS and s + _ROWS_PER_PASS <= len(rows)
            t, n_held = 0, _ROWS_PER_PASS if shared else 1
            for ahead in range(n_held):
                for i in range(n_features):
                    value = rows[s + ahead, i]
                    coded[ahead, i], coded[ahead, n_features + i] = value, 1.0 - value
            for first in range(0, count, WIDTH):
                if shared:
                    _overlaps_of_four(coded, blocks, first, overlaps)
                else:
                    _overlaps_of_one(coded, t, blocks, first, overlaps)
        for j in range(count):
            choices[j] = overlaps[t, j] / (choice + sizes[j])
        # Match tracking only raises the vigilance, so a rejected prototype stays out and no sort is needed.
        needed = vigilance
        while True:
            winner, strongest = count, -1.0
            for j in range(count):
                if choices[j] > strongest and overlaps[t, j] / n_features >= needed:
                    winner, strongest = j, choices[j]
            if winner == count or owners[winner] == labels[s]:
                break
            needed = overlaps[t, winner] / n_features + _MATCH_TRACKING_STEP
        block, lane, size, has_changed = winner // WIDTH, winner % WIDTH, 0.0, True
        if winner < count and rate == 1:
            # The new weights are the terms of the overlap, so that is their sum.
            size, has_changed, weights = (
                overlaps[t, winner],
                False,
                pointer(blocks, block * length * WIDTH + lane),
            )
            for i in range(length):
                if coded[t, i] < weights[i * WIDTH]:
                    weights[i * WIDTH], has_changed = coded[t, i], True
        else:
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
        for ahead in range(t, n_held if has_changed else 0):  # these rows saw the block before it changed
            _overlaps_of_one(coded, ahead, blocks, block * WIDTH, overlaps)
    return count


@kernel
def _recall(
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
    # Here the lanes hold rows, so that many share each pass over the weights.
    n_features, n_classes = rows.shape[1], class_choices.shape[1]
    coded, overlaps = np.empty((2 * n_features, _TILE)), np.empty((2, _TILE))
    # Each class's best choice value so far, then the winner's choice value, number and overlap.
    best = np.empty((n_classes + 3, _TILE))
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
                front = front + minimum(load(coded, i * _TILE), weight)
                back = back + minimum(load(coded, i * _TILE + WIDTH), weight)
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
    """For each column mask, learn ``train`` from scratch and classify ``test``. Both lie in the unit cube.

    Fills ``class_choices`` (n_masks, n_test, n_classes), and ``answers`` (n_masks, n_test) with the classes.
    """
    capacity = padded(len(train))
    sizes, owners, overlaps = np.empty(capacity), np.empty(capacity, np.intp), np.empty(len(test))
    kept = np.empty(masks.shape[1], np.intp)
    for m in range(len(masks)):
        width = 0
        for i in range(masks.shape[1]):
            kept[width] = i
            width += masks[m, i]
        blocks = np.empty((capacity // WIDTH, 2 * width, WIDTH))
        rows = _kept_columns(train, kept[:width])
        count = _learn(rows, labels, blocks, sizes, owners, np.intp(0), vigilance, choice, rate)
        rows = _kept_columns(test, kept[:width])
        _recall(rows, blocks, sizes, owners[:count], choice, answers[m], overlaps, class_choices[m])
        for s in range(len(test)):
            answers[m, s] = owners[answers[m, s]]
