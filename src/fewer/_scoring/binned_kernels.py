"""Gradient boosting and forests on binned inputs.

A boosted tree is grown best first on a share of the rows, and its leaves are then fitted on all of them. With
several scores it is grown for one mix of them and its leaves move them all, so ten classes cost little
more than two.

A gradient and its Hessian are scaled to integers and packed into one int64, the gradient on top. One
addition then updates both, and sums are exact. A histogram holds running sums over the bins, laid out as
(bin, input) so that the search for a split is one flat loop.
"""

from typing import NamedTuple

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import Pointer, pointer
from fewer._compiled.links import IDENTITY, apply_link

N_BINS = 32
#: A cell's place in a histogram has to fit in 16 bits.
MAX_INPUTS = 2**16 // N_BINS
# The rows' weights sum to this, once scaled. Gradients leave room for residuals of several deviations.
_MASS, _GRADIENT_ROOM = 2.0**30, 16

# It keeps a leaf whose rows are all but certain from dividing by zero.
_MIN_HESSIAN = 1e-3
_SAMPLED_ROWS = 128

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
    sampled_share: float = 0.5
    max_depth: int = 255
    #: Whether a tree's leaves move every score, and not only those of its mix.
    shares_trees: bool = True


def as_bins(values: np.ndarray, seen: np.ndarray | None = None) -> np.ndarray:
    """Bins of about equal counts, with bin 0 for NaN. Bins that ties leave over go to the rarer values."""
    known = values if seen is None else values[seen]
    ordered = np.sort(known[~np.isnan(known)])
    edges = distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) >= N_BINS:
        edges = np.unique(ordered[np.arange(N_BINS - 1) * len(ordered) // (N_BINS - 1)])
        spare = np.linspace(0, len(distinct) - 1, N_BINS - len(edges)).astype(np.intp)
        edges = np.union1d(edges, distinct[spare])
    return np.where(np.isnan(values), 0, np.searchsorted(edges, values, side="right").clip(min=1)).astype(
        np.uint8
    )


@inline
def _pack(data: Data, actual: Array, fitted: Array, unit: np.float32, pairs: Array) -> None:
    for row in range(len(pairs)):
        weight, value = data.weights[row] * unit, fitted[row]
        hessian = f32(1) if data.link == IDENTITY else max(value * (f32(1) - value), f32(0))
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
def _add_gains(
    sums: Pointer, total: int, l2: np.float32, least: np.float32, gains: Pointer, size: int, adds: bool
) -> None:
    """Each place's gain, or zero unless it leaves both sides a Hessian of ``least``."""
    whole = _merit(total, l2)
    for place in range(size):
        left = sums[place]
        gain = _merit(left, l2) + _merit(total - left, l2) - whole + (gains[place] if adds else f32(0))
        gains[place] = gain if min(_hessian(left), _hessian(total - left)) >= least else f32(0)


@inline
def _first_best(gains: Array, size: int) -> tuple[np.intp, np.float32]:
    # Positive floats order as their bits do, and only integer reductions vectorise.
    keys, best, first = pointer(gains.view(np.int32), 0), np.int32(0), np.int32(size)
    for place in range(size):
        best = max(best, keys[place])
    for place in range(size):
        first = min(first, np.int32(place) if keys[place] == best else np.int32(size))
    return (np.intp(first), gains[first]) if best > 0 else (np.intp(0), f32(0))


@inline
def _partition(rows: Pointer, n_rows: int, bins: Pointer, low: int, high: int, spare: Pointer) -> int:
    """Move to the front the rows whose bin is from ``low`` to ``high``, and count them."""
    n_left = n_right = 0
    for at in range(n_rows):
        row = rows[at]
        rows[n_left] = spare[n_right] = row
        stays = (bins[row] >= low) & (bins[row] <= high)
        n_left += stays
        n_right += 1 - stays
    for at in range(n_right):
        rows[n_left + at] = spare[at]
    return n_left


@inline
def _sum_by_leaf(pairs: Pointer, leaf_of: Pointer, n_rows: int, partial: Pointer, totals: Array) -> None:
    """In four sums for each leaf, since rows of one leaf would each wait for the last one's addition."""
    for at in range(4 * len(totals)):
        partial[at] = 0
    for first in range(0, n_rows - 3, 4):
        for turn in range(4):
            partial[4 * leaf_of[first + turn] + turn] += pairs[first + turn]
    for row in range(n_rows // 4 * 4, n_rows):
        partial[4 * leaf_of[row]] += pairs[row]
    for leaf in range(len(totals)):
        totals[leaf] = (
            partial[4 * leaf] + partial[4 * leaf + 1] + partial[4 * leaf + 2] + partial[4 * leaf + 3]
        )


@kernel
def boost(data: Data, growth: Growth, starts: Array, mixes: Array, scores: Array, importances: Array) -> None:
    """Add a tree to every row's ``scores`` for each of ``starts``, and each split's gain to ``importances``.

    A tree's rows run from its start, and wrap round. Its row of ``mixes`` weighs the scores.
    """
    (n_scores, n_train), n_rows, n_inputs = data.outputs.shape, data.bins.shape[1], len(data.bins)
    n_sampled, n_leaves = int(np.ceil(n_train * growth.sampled_share)), growth.n_leaves
    places, carries = np.empty((n_train, n_inputs), np.uint16), np.empty(n_inputs, np.int64)
    for at in range(n_inputs):
        carries[at] = 0 if data.is_level[at] else -1
        for row in range(n_train):
            places[row, at] = data.bins[at, row] * n_inputs + at
    mass = 1e-12
    for row in range(n_train):
        mass += data.weights[row]
    unit = f32(_MASS / mass)
    l2 = f32(max(growth.l2, _MIN_HESSIAN)) * unit

    fitted, mixed = np.empty((n_scores, n_train), f32), np.empty((2, n_train), f32)
    pairs, leaf_of = np.empty(n_train, np.int64), np.empty(n_rows, np.uint8)
    rows, spare = np.empty(n_sampled, np.int32), np.empty(n_sampled, np.int32)
    histograms, gains = np.empty((n_leaves, N_BINS * n_inputs), np.int64), np.empty(N_BINS * n_inputs, f32)
    # For each leaf. A split leaves its left side in the old leaf, so leaf i > 0 also describes split i.
    leaves, values = np.empty((8, n_leaves), np.int64), np.empty(n_leaves, f32)
    depth, partial = leaves[7], np.empty(4 * n_leaves, np.int64)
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
        apply_link(scores, data.link, fitted, mixed[0], mixed[1])
        if n_scores > 1:
            mixed[:] = 0
        for score in range(n_scores if n_scores > 1 else 0):
            share = mixes[tree, score]
            for row in range(n_train if share else 0):
                mixed[0, row] += share * data.outputs[score, row]
                mixed[1, row] += share * fitted[score, row]
        actual, said = (mixed[0], mixed[1]) if n_scores > 1 else (data.outputs[0], fitted[0])
        _pack(data, actual, said, unit, pairs)
        first[0], size[0], totals[0], slot[0], depth[0] = 0, n_sampled, 0, 0, 0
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
                if size[leaf] >= 2 * growth.min_leaf and depth[leaf] < growth.max_depth:
                    least = f32(max(1.0, _hessian(totals[leaf]) * (growth.min_leaf - 0.5) / size[leaf]))
                    sums = pointer(histograms, slot[leaf] * len(gains))
                    _add_gains(sums, totals[leaf], l2, least, pointer(gains, 0), len(gains), False)
                    cut[leaf], values[leaf] = _first_best(gains, len(gains))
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
            n_left = _partition(
                pointer(rows, first[leaf]), size[leaf], pointer(bins, 0), low, high, pointer(spare, 0)
            )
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
            depth[leaf] = depth[count] = depth[leaf] + 1
            count += 1

        # The first pass is for the mix, which is the one score where there are no others.
        for score in range(-1, n_scores if n_scores > 1 else 0):
            if score >= 0 and not (growth.shares_trees or mixes[tree, score]):
                continue
            if score >= 0:
                _pack(data, data.outputs[score], fitted[score], unit, pairs)
            _sum_by_leaf(pointer(pairs, 0), pointer(leaf_of, 0), n_train, pointer(partial, 0), totals[:count])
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


class Forest(NamedTuple):
    n_trees: int
    n_tried: int  # inputs at each node
    n_drawn: int  # rows for each tree; 0 takes every row once
    lots: Array  # the rows to draw from, each as often as its weight asks
    min_leaf: int
    min_split: int
    max_depth: int
    #: For extra trees, each bin's mean value, in a row for each of ``Data.bins``; else empty.
    centres: Array


@inline
def _random(state: int) -> int:
    """The next state of a generator. It keeps to 32 bits, as the compiler assumes no overflow."""
    return (state * 1664525 + 1013904223) & 0xFFFFFFFF


@inline
def _below(state: int, count: int) -> int:
    return (state * count) >> 32


@inline
def _fill_tried(
    sums: Pointer,
    bins: Pointer,
    tried: Pointer,
    n_tried: int,
    pairs: Pointer,
    rows: Pointer,
    n_rows: int,
    step: int,
) -> int:
    """As ``_fill``, for some inputs and every ``step``-th row, whose total it returns.

    ``tried`` holds where each input starts in ``bins``.
    """
    for place in range(N_BINS * n_tried):
        sums[place] = 0
    for i in range(0, n_rows, step):
        pair, own = pairs[rows[i]], pointer(bins, rows[i])
        for at in range(n_tried):
            sums[own[tried[at]] * n_tried + at] += pair
    for at in range(n_tried):
        running = 0
        for place in range(at, N_BINS * n_tried, n_tried):
            running += sums[place]
            sums[place] = running
    return sums[N_BINS * n_tried - 1]


class _Node(NamedTuple):
    """A node's rows, of which every ``step``-th is looked at, and the scores that differ among them."""

    rows: Pointer
    size: int
    step: int
    pairs: Pointer  # n_train for each score
    starts: Pointer  # of each of those scores in ``pairs``
    n_scores: int
    least: np.float32  # the Hessian that each side needs


@inline
def _best_cut(
    node: _Node, bins: Pointer, tried: Pointer, n_tried: int, sums: Pointer, gains: Array
) -> tuple[np.float32, int, int]:
    """The highest gain among some inputs, with its input and its bin."""
    n_places = N_BINS * n_tried
    for score in range(node.n_scores):
        pairs = pointer(node.pairs, node.starts[score])
        whole = _fill_tried(sums, bins, tried, n_tried, pairs, node.rows, node.size, node.step)
        _add_gains(sums, whole, f32(0), node.least, pointer(gains, 0), n_places, score > 0)
    place, best = _first_best(gains, n_places)
    # The threshold lies in the middle of the bins that no row of the node has.
    last = place
    while last + n_tried < n_places and sums[last + n_tried] == sums[place]:
        last += n_tried
    return best, tried[place % n_tried], (place // n_tried + last // n_tried) // 2


@inline
def _drawn_cut(node: _Node, bins: Pointer, centres: Pointer, share: float) -> tuple[np.float32, int]:
    """The gain and the bin of a cut at a ``share`` of the way along an input's range; -1 if it has none."""
    low, high, gain = N_BINS, 0, f32(0)
    for i in range(0, node.size, node.step):
        low, high = min(low, int(bins[node.rows[i]])), max(high, int(bins[node.rows[i]]))
    if low == high:
        return f32(-1), low
    cut, value = low, centres[low] + share * (centres[high] - centres[low])
    for half in (16, 8, 4, 2, 1):
        cut += half * ((cut + half < high) & (centres[min(cut + half, high)] <= value))
    for score in range(node.n_scores):
        pairs, left, whole = pointer(node.pairs, node.starts[score]), 0, 0
        for i in range(0, node.size, node.step):
            whole += pairs[node.rows[i]]
            left += pairs[node.rows[i]] * (bins[node.rows[i]] <= cut)
        if min(_hessian(left), _hessian(whole - left)) >= node.least:
            gain += _merit(left, f32(0)) + _merit(whole - left, f32(0)) - _merit(whole, f32(0))
    return gain, cut


@inline
def _bootstrap(
    data: Data, forest: Forest, state: int, counts: Array, rows: Array, packed: Array
) -> tuple[int, int]:
    """Draw a tree's rows and pack their pairs. Returns how many rows there are, and the generator's state."""
    (n_scores, n_train), mass, n_rows = data.outputs.shape, 1e-12, 0
    for row in range(n_train):
        counts[row] = forest.n_drawn == 0
    for _ in range(forest.n_drawn):
        state = _random(state)
        counts[forest.lots[np.uintp(_below(state, len(forest.lots)))]] += 1
    for row in range(n_train):
        mass += counts[row] * data.weights[row]
        rows[np.uintp(n_rows)] = row
        n_rows += counts[row] * data.weights[row] > 0
    # Whole weights keep a pure node's sums exactly pure.
    unit = f32(max(1, int(_MASS / 2 / mass / _GRADIENT_ROOM)))
    for score in range(n_scores):
        for row in range(n_train):
            weight = max(int(counts[row] * data.weights[row] * unit), 1)
            gradient = np.int32(data.outputs[score, row] * f32(weight))
            packed[score * n_train + row] = (np.int64(gradient) << 32) + weight * _GRADIENT_ROOM
    return n_rows, state


@kernel
def grow_forest(data: Data, forest: Forest, inputs: Array, scratch: tuple[Array, ...], out: Array) -> None:
    """Fill ``out``, of shape (n_scores, n_test), with the mean answer of a forest on some ``inputs``.

    The second half of ``data.bins`` divides each bin of the first again, for nodes whose rows share all of
    those. Every subset gets the same bootstrap samples. A node that no test row reaches is not grown.
    """
    (n_scores, n_train), n_rows, n_inputs = data.outputs.shape, data.bins.shape[1], len(inputs)
    packed, histogram, gains, places, stack = scratch
    trains, tests, counts, spare = places[0], places[1], places[2], pointer(places, 3 * places.shape[1])
    totals, starts = pointer(packed, n_scores * n_train), pointer(packed, n_scores * (n_train + 1))
    tried = pointer(starts, n_scores)
    for at in range(n_inputs):
        tried[at] = inputs[at] * n_rows
    out[:] = 0
    for tree in range(forest.n_trees):
        state = _random((tree + 1) * 2654435761 & 0xFFFFFFFF)
        size, state = _bootstrap(data, forest, state, counts, trains, packed)
        for row in range(n_train, n_rows):
            tests[row - n_train] = row
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = 0, size, 0, n_rows - n_train, 0
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            first, size, first_test = stack[n_waiting, 0], stack[n_waiting, 1], stack[n_waiting, 2]
            n_test, depth = stack[n_waiting, 3], stack[n_waiting, 4]
            rows, own_tests, n_mixed = pointer(trains, first), pointer(tests, first_test), 0
            for score in range(n_scores):
                pairs, whole = pointer(packed, score * n_train), 0
                for i in range(size):
                    whole += pairs[rows[i]]
                totals[score], starts[n_mixed] = whole, score * n_train
                n_mixed += data.link == IDENTITY or 0 < (whole >> 32) * _GRADIENT_ROOM < int(np.int32(whole))
            # Of two classes, the second repeats the first.
            n_mixed -= n_mixed == 2
            least = _hessian(totals[0]) * f32((forest.min_leaf - 0.5) / size * (forest.min_leaf > 1))
            # A sample shows a large node's best split well enough, unless it shows none.
            step, best, n_seen, finer, column, cut = max(1, size // _SAMPLED_ROWS), f32(0), 0, 0, 0, 0
            can_split = n_mixed > 0 and size >= forest.min_split and depth < forest.max_depth
            # As in scikit-learn, more inputs are tried while none of them can split.
            while can_split and best <= 0:
                if n_seen == n_inputs:
                    if finer:
                        break
                    n_seen, step, finer = 0, 1, data.bins.size // 2 * (step == 1)
                node = _Node(rows, size, step, pointer(packed, 0), starts, n_mixed, max(least, f32(1)))
                own, n_tried = pointer(tried, n_seen), min(forest.n_tried, n_inputs - n_seen)
                for at in range(n_tried):
                    state = _random(state)
                    other = at + _below(state, n_inputs - n_seen - at)
                    own[at], own[other] = own[other], own[at]
                n_seen += n_tried
                if not len(forest.centres):
                    bins = pointer(data.bins, finer)
                    best, column, cut = _best_cut(node, bins, own, n_tried, pointer(histogram, 0), gains)
                for at in range(n_tried if len(forest.centres) else 0):
                    state, start = _random(state), finer + own[at]
                    centres = pointer(forest.centres, start // n_rows * N_BINS)
                    gain, drawn = _drawn_cut(node, pointer(data.bins, start), centres, state / 2**32)
                    # In a sample, a cut that gains nothing does not show that the node is a leaf.
                    can_split &= gain < 0 or step > 1
                    if gain > best:
                        best, column, cut = gain, own[at], drawn
            if best <= 0:
                for score in range(n_scores):
                    value = _gradient(totals[score]) / _hessian(totals[score]) / f32(forest.n_trees)
                    for i in range(n_test):
                        out[score, np.uintp(own_tests[i] - n_train)] += value
                continue
            bins = pointer(data.bins, finer + column)
            n_left = _partition(rows, size, bins, 0, cut, spare)
            n_left_tests = _partition(own_tests, n_test, bins, 0, cut, spare)
            for side in range(2):
                child = pointer(stack, 5 * n_waiting)
                child[0], child[1] = (first + n_left, size - n_left) if side else (first, n_left)
                child[2], child[3] = (
                    first_test + side * n_left_tests,
                    n_test - n_left_tests if side else n_left_tests,
                )
                child[4] = depth + 1
                n_waiting += child[3] > 0
