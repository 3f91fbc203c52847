"""Gradient boosting on binned inputs.

A tree is grown best first on half of the rows, and its leaves are then fitted on all of them. With
several scores it is grown for one mix of them and its leaves move them all, so ten classes cost little
more than two.

A gradient and its Hessian are scaled to integers and packed into one int64, the gradient on top. One
addition then updates both, and sums are exact. A histogram holds running sums over the bins, laid out as
(bin, input) so that the search for a split is one flat loop.
"""

from typing import NamedTuple

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import pointer

N_BINS = 32
#: A cell's place in a histogram has to fit in 16 bits.
MAX_INPUTS = 2**16 // N_BINS
# As in Link.
_IDENTITY, _SOFTMAX = 0, 2
# The rows' weights sum to this, once scaled. Gradients leave room for residuals of several deviations.
_MASS, _GRADIENT_ROOM = 2.0**30, 16

Array = np.ndarray
f32 = np.float32


class Data(NamedTuple):
    bins: Array  # uint8 (n_inputs, n_rows), the training rows first
    is_level: Array  # of each input: whether it is split as one bin against the rest
    outputs: Array  # float32 (n_scores, n_train)
    weights: Array  # float32 (n_train,)
    link: int


class Growth(NamedTuple):
    n_leaves: int
    min_leaf: int  # in sampled rows
    rate: float
    l2: float


@inline
def _exp(x: np.float32) -> np.float32:
    """For x up to 0, to within 0.002. Unlike the exact one, it vectorises."""
    power = f32(1) + max(x, f32(-30)) * f32(1 / 256)
    for _ in range(8):
        power *= power
    return power


@inline
def _predict(scores: Array, link: int, fitted: Array, top: Array, total: Array) -> None:
    """Fill ``fitted`` with the training rows' values or probabilities. The last two are scratch."""
    n_scores, n_train = fitted.shape
    if link == _SOFTMAX:
        for row in range(n_train):
            top[row], total[row] = scores[0, row], 0
        for score in range(n_scores):
            for row in range(n_train):
                top[row] = max(top[row], scores[score, row])
        for score in range(n_scores):
            for row in range(n_train):
                fitted[score, row] = _exp(scores[score, row] - top[row])
                total[row] += fitted[score, row]
    for score in range(n_scores):
        for row in range(n_train):
            value = scores[score, row]
            if link == _SOFTMAX:
                value = fitted[score, row] / total[row]
            elif link != _IDENTITY:
                odds = _exp(-abs(value))
                value = (f32(1) if value > 0 else odds) / (f32(1) + odds)
            fitted[score, row] = value


@inline
def _pack(data: Data, actual: Array, fitted: Array, unit: np.float32, pairs: Array) -> None:
    for row in range(len(pairs)):
        weight, value = data.weights[row] * unit, fitted[row]
        hessian = f32(1) if data.link == _IDENTITY else max(value * (f32(1) - value), f32(0))
        gradient = np.int32((actual[row] - value) * weight * f32(1 / _GRADIENT_ROOM))
        pairs[row] = (np.int64(gradient) << 32) + np.int32(hessian * weight)


@inline
def _gradient(pair: int) -> np.float32:
    return f32(np.int32(pair >> 32)) * f32(_GRADIENT_ROOM)


@inline
def _hessian(pair: int) -> np.float32:
    return f32(np.int32(pair))


@inline
def _merit(pair: int, l2: np.float32) -> np.float32:
    """Twice the loss that a leaf with these sums saves."""
    return _gradient(pair) * _gradient(pair) / (_hessian(pair) + l2)


@inline
def _fill(histogram: Array, places: Array, pairs: Array, rows: Array, carries: Array) -> None:
    """``carries`` has all bits set for an input whose bins add up, and none for levels."""
    n_inputs, sums = len(carries), pointer(histogram, 0)
    for place in range(N_BINS * n_inputs):
        sums[place] = 0
    for row in rows:
        pair, own = pointer(pairs, 0)[row], pointer(places, row * n_inputs)
        for at in range(n_inputs):
            sums[own[at]] += pair
    for start in range(n_inputs, N_BINS * n_inputs, n_inputs):
        for at in range(n_inputs):
            sums[start + at] += sums[start - n_inputs + at] & pointer(carries, 0)[at]


@inline
def _best_split(
    histogram: Array, total: int, l2: np.float32, least: np.float32, gains: Array
) -> tuple[np.intp, np.float32]:
    """The first place with the highest gain, among those that leave both sides a Hessian of ``least``."""
    whole, size = _merit(total, l2), np.int32(len(gains))
    for place in range(len(gains)):
        left = histogram[place]
        gain = _merit(left, l2) + _merit(total - left, l2) - whole
        gains[place] = gain if min(_hessian(left), _hessian(total - left)) >= least else f32(0)
    # Positive floats order as their bits do, and only integer reductions vectorise.
    keys, best, first = gains.view(np.int32), np.int32(0), size
    for place in range(len(keys)):
        best = max(best, keys[place])
    for place in range(len(keys)):
        first = min(first, np.int32(place) if keys[place] == best else size)
    return (np.intp(first), gains[first]) if best > 0 else (np.intp(0), f32(0))


@inline
def _partition(rows: Array, leaf_of: Array, leaf: int, spare: Array) -> int:
    """Move to the front the rows that are still in ``leaf``, and count them."""
    n_left, n_right, front, back = 0, 0, pointer(rows, 0), pointer(spare, 0)
    for at in range(len(rows)):
        row = front[at]
        front[n_left] = back[n_right] = row
        stays = pointer(leaf_of, 0)[row] == leaf
        n_left += stays
        n_right += 1 - stays
    for at in range(n_right):
        front[n_left + at] = back[at]
    return n_left


@kernel
def boost(data: Data, growth: Growth, starts: Array, mixes: Array, scores: Array, importances: Array) -> None:
    """Add a tree to every row's ``scores`` for each of ``starts``, and each split's gain to ``importances``.

    A tree's rows run from its start, and wrap round. Its row of ``mixes`` weighs the scores.
    """
    (n_scores, n_train), n_rows, n_inputs = data.outputs.shape, data.bins.shape[1], len(data.bins)
    n_sampled, n_leaves = (n_train + 1) // 2, growth.n_leaves
    places, carries = np.empty((n_train, n_inputs), np.uint16), np.empty(n_inputs, np.int64)
    for at in range(n_inputs):
        carries[at] = 0 if data.is_level[at] else -1
        for row in range(n_train):
            places[row, at] = data.bins[at, row] * n_inputs + at
    mass = 1e-12
    for row in range(n_train):
        mass += data.weights[row]
    unit = f32(_MASS / mass)
    l2 = f32(growth.l2) * unit

    fitted, mixed = np.empty((n_scores, n_train), f32), np.empty((2, n_train), f32)
    pairs, leaf_of = np.empty(n_train, np.int64), np.empty(n_rows, np.uint8)
    rows, spare = np.empty(n_sampled, np.int32), np.empty(n_sampled, np.int32)
    histograms, gains = np.empty((n_leaves, N_BINS * n_inputs), np.int64), np.empty(N_BINS * n_inputs, f32)
    # For each leaf. A split leaves its left side in the old leaf, so leaf i > 0 also describes split i.
    leaves, values = np.empty((7, n_leaves), np.int64), np.empty(n_leaves, f32)
    first, size, totals, slot, cut, parent, used = (
        leaves[0],
        leaves[1],
        leaves[2],
        leaves[3],
        leaves[4],
        leaves[5],
        leaves[6],
    )

    for tree in range(len(starts)):
        _predict(scores, data.link, fitted, mixed[0], mixed[1])
        for row in range(n_train):
            mixed[0, row] = mixed[1, row] = 0
        for score in range(n_scores):
            share = mixes[tree, score]
            for row in range(n_train):
                mixed[0, row] += share * data.outputs[score, row]
                mixed[1, row] += share * fitted[score, row]
        _pack(data, mixed[0], mixed[1], unit, pairs)
        first[0], size[0], totals[0], slot[0] = 0, n_sampled, 0, 0
        for at in range(n_sampled):
            row = starts[tree] + at
            rows[at] = row - n_train if row >= n_train else row
            totals[0] += pairs[rows[at]]
        for row in range(n_rows):
            leaf_of[row] = 0

        small, large, count = 0, 0, 1
        while count < n_leaves:
            # Only the smaller child is summed. The larger one is its parent less that.
            _fill(
                histograms[slot[small]],
                places,
                pairs,
                rows[first[small] : first[small] + size[small]],
                carries,
            )
            if count > 1:
                whole, part = histograms[slot[large]], histograms[slot[small]]
                for place in range(len(whole)):
                    whole[place] -= part[place]
            for side in range(min(count, 2)):
                leaf = large if side else small
                values[leaf] = 0
                if size[leaf] >= 2 * growth.min_leaf:
                    least = f32(max(1.0, _hessian(totals[leaf]) * (growth.min_leaf - 0.5) / size[leaf]))
                    cut[leaf], values[leaf] = _best_split(
                        histograms[slot[leaf]], totals[leaf], l2, least, gains
                    )
            leaf = 0
            for other in range(count):
                leaf = other if values[other] > values[leaf] else leaf
            if values[leaf] <= 0:
                break
            high, at = np.uint8(cut[leaf] // n_inputs), cut[leaf] % n_inputs
            low, old, new = np.uint8(0 if carries[at] else high), np.uint8(leaf), np.uint8(count)
            bins = data.bins[at]
            for row in range(n_rows):
                moves = (leaf_of[row] == old) & ((bins[row] < low) | (bins[row] > high))
                leaf_of[row] = new if moves else leaf_of[row]
            n_left = _partition(rows[first[leaf] : first[leaf] + size[leaf]], leaf_of, leaf, spare)
            left = histograms[slot[leaf], cut[leaf]]
            first[count], size[count], totals[count] = (
                first[leaf] + n_left,
                size[leaf] - n_left,
                totals[leaf] - left,
            )
            size[leaf], totals[leaf], parent[count], used[count] = n_left, left, leaf, at
            small, large = (leaf, count) if n_left < size[count] else (count, leaf)
            slot[large] = slot[leaf]
            slot[small] = count
            count += 1

        # The first pass is for the mix, which is the one score where there are no others.
        for score in range(-1, n_scores if n_scores > 1 else 0):
            if score >= 0:
                _pack(data, data.outputs[score], fitted[score], unit, pairs)
            for leaf in range(count):
                totals[leaf] = 0
            for row in range(n_train):
                totals[leaf_of[row]] += pairs[row]
            if score >= 0 or n_scores == 1:
                for leaf in range(count):
                    values[leaf] = growth.rate * _gradient(totals[leaf]) / (_hessian(totals[leaf]) + l2)
                for row in range(n_rows):
                    scores[max(score, 0), row] += values[leaf_of[row]]
            if score < 0:
                for leaf in range(count - 1, 0, -1):
                    left, right = totals[parent[leaf]], totals[leaf]
                    totals[parent[leaf]] += right
                    importances[used[leaf]] += (
                        _merit(left, l2) + _merit(right, l2) - _merit(left + right, l2)
                    ) / unit
