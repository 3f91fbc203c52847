"""k nearest neighbours by Euclidean distance, for classification and regression.

A distance is the float32 sum of squared differences in column order, and the earlier training row
wins a tie. Everything else here only saves work:

- A *tile* of sixteen test rows fills the vector lanes. Training rows come in *chunks* that fit the
  cache, and within a chunk in *blocks* whose sums fit the registers.
- Distances are *screened* first. Only rows that could be among some lane's k nearest go through
  the costly insertion.
- The common columns of a *family* of masks are summed once. That changes the order of the sum and
  so its last bits. Wherever these could matter, the rows that passed the screen are summed again
  in column order, so that no answer depends on the batch.
"""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    MANY_REGISTERS,
    WIDTH,
    Lanes,
    Pointer,
    aligned_empty,
    any_lane,
    load,
    maximum,
    minimum,
    multiply_add,
    padded,
    pointer,
    prefetch,
    registers,
    spread,
    store,
    where,
)
from fewer._core.seeds import tie_order
from fewer._run import Masks
from fewer._scoring.engines.base import Engine, EngineUnsupported, FoldData, Job, require

# A fold is scaled by a power of two that brings its largest value near the ceiling, and values below
# the floor count as zero. Squared differences then neither overflow nor lose bits by underflow.
_CEILING, _FLOOR = 2.0**48, 2.0**-39
_MAX_FAMILY = 64
# The sums of this many tiles by this many training rows stay in registers.
_TILES, _BLOCK = (2, 8) if MANY_REGISTERS else (1, 4)
_SLOTS = 5  # entries of a list of neighbours that stay in registers
_CHUNK = 1024  # training rows screened at a time
# A tile's plane holds its sums for a chunk and then, from _MINIMA on, the least sum of each block.
_PLANE, _MINIMA = (_CHUNK + _CHUNK // _BLOCK + 1) * WIDTH, _CHUNK * WIDTH
_INFINITY = np.float32(np.inf)

#: A chunk's first training tile, the first test tile, the length of a tile, and the chunk's number of blocks.
_Chunk = tuple[Pointer, Pointer, int, int]
#: A vector of distances for each rank, nearest first, and a vector of the training rows at those distances.
_Lists = tuple[Pointer, Pointer]


class _Loaded(NamedTuple):
    train: np.ndarray  # tiles, padded with infinity
    test: np.ndarray  # tiles, padded with the last row
    y: np.ndarray  # float64, also for class codes
    selves: np.ndarray  # for leave-one-out, each test row's position among the training rows; else empty
    n_test: int


class _Families(NamedTuple):
    """The masks in ``order``, family by family, with each family's size at the position of its first mask.

    The i-th mask has three spans of ``columns``, from ``bounds[3 * i]`` on: the family's common
    columns (for its first mask only), the mask's other columns, and all of its columns.
    """

    order: np.ndarray
    sizes: np.ndarray
    bounds: np.ndarray
    columns: np.ndarray


class NeighboursEngine(Engine):
    """Equal to scikit-learn wherever no distance tie, to within float32 rounding, decides."""

    name = "knn"
    models = (KNeighborsClassifier, KNeighborsRegressor)
    whole_batches = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(
            model,
            weights=("uniform", "distance", None),
            metric=("minkowski", "euclidean", "l2"),
            metric_params=(None,),
            algorithm=("auto", "brute", "kd_tree", "ball_tree"),
        )
        if model.metric == "minkowski":
            require(model, p=(2,))
        if not isinstance(model.n_neighbors, Integral) or model.n_neighbors < 1:
            raise EngineUnsupported(f"n_neighbors is {model.n_neighbors!r}")
        self._k = int(model.n_neighbors)
        self._by_distance = model.weights == "distance"
        self._shares = job.response == "predict_proba"

    def load(self, fold: FoldData) -> _Loaded:
        order = self._training_order(fold)
        rows = np.concatenate([fold.train[order], fold.test])
        # Centring keeps a large offset out of float32. A middle value, unlike the mean,
        # ignores outliers and leaves whole numbers whole.
        sample = np.sort(rows[: min(15, len(order))], axis=0)
        rows -= sample[len(sample) // 2]
        extent = np.maximum(rows.max(axis=0), -rows.min(axis=0))
        exponent = -int(np.frexp(extent.max(initial=0) / _CEILING)[1])
        if np.isinf(extent).any() or (np.ldexp(extent[extent > 0], exponent) < _FLOOR * 2**16).any():
            raise EngineUnsupported("the columns differ too much in scale for float32")
        rows = np.ldexp(rows, exponent, out=rows).astype(np.float32)
        rows *= np.abs(rows) >= _FLOOR
        train, test = _as_tiles(rows[: len(order)], np.inf), _as_tiles(rows[len(order) :], rows[-1])
        return _Loaded(train, test, fold.y[order].astype(np.float64), np.empty(0, np.intp), len(fold.test))

    def load_leaving_out(self, table: FoldData) -> _Loaded:
        if len(table.y) <= self._k:
            raise EngineUnsupported("too few rows")
        return self.load(table)._replace(selves=np.argsort(tie_order(len(table.y))))

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        n_classes = self.job.n_classes
        out = np.empty((len(masks), loaded.n_test, n_classes if self._shares else 1))
        _predict(loaded, masks, self._k, self._by_distance, n_classes, out)
        return out if self._shares else out[..., 0]

    def _training_order(self, fold: FoldData) -> np.ndarray:
        """The shuffle of the training rows that settles ties. A fold with too few rows is refused."""
        if len(fold.y) < self._k:
            raise EngineUnsupported(f"a fold has fewer training rows than n_neighbors={self._k}")
        return tie_order(len(fold.y))


def _as_tiles(rows: np.ndarray, padding: np.ndarray | float) -> np.ndarray:
    """Rows as float32 of shape (n_tiles, n_columns, WIDTH), each vector on a cache line of its own."""
    n_tiles, n_columns = padded(len(rows)) // WIDTH, rows.shape[1]
    filled = np.empty((n_tiles * WIDTH, n_columns), dtype=np.float32)
    filled[: len(rows)], filled[len(rows) :] = rows, padding
    tiles = aligned_empty((n_tiles, n_columns, WIDTH), np.float32)
    tiles[:] = filled.reshape(n_tiles, WIDTH, n_columns).transpose(0, 2, 1)
    return tiles


def _predict(fold: _Loaded, masks: Masks, k: int, by_distance: bool, n_classes: int, out: np.ndarray) -> None:
    """Fill ``out``, of shape (n_masks, n_test, 1 or n_classes), for a fold that the engine has loaded."""
    n_train, k = len(fold.y), k + (len(fold.selves) > 0)
    # Where distances only rank the rows, a family's sums are recomputed only near a tie. Each near tie
    # lowers the credit and each tile without one raises it. Once it runs out, all sums are recomputed.
    credit = 8 if not by_distance and n_train <= _CHUNK else 0
    summed_again = 0.0 if credit else 24 * k / min(n_train, 2 * _CHUNK)
    # Bound the search for families, so that it costs less than the sums that it saves.
    lookahead = min(_MAX_FAMILY, 1 + n_train * fold.n_test // (16 * masks.shape[1]))
    families = _find_families(masks, 2.0 if n_train <= _CHUNK // 2 else 3.0, summed_again, lookahead)
    lists = (_CHUNK + min(_MAX_FAMILY, len(masks)) * _TILES * (k + _SLOTS)) * WIDTH
    floats = aligned_empty((2 * _TILES * _PLANE + lists,), np.float32)
    integers = aligned_empty((lists,), np.int32)
    scratch = floats, integers, np.empty(2 * _CHUNK, np.intp), np.empty((n_classes + 2) * WIDTH)
    _predict_families(tuple(fold), tuple(families), scratch, k, by_distance, n_classes, credit, out)


def _find_families(masks: Masks, fixed_cost: float, share_cost: float, lookahead: int) -> _Families:
    """Group masks wherever that saves each more than ``fixed_cost`` columns plus a share of its own.

    A family grows by the closest among the next ``lookahead`` masks.
    """
    sizes, bounds = np.empty(len(masks), np.intp), np.empty(3 * len(masks) + 1, np.intp)
    columns = np.empty(2 * np.count_nonzero(masks) + 1, np.intp)
    families = _Families(np.arange(len(masks)), sizes, bounds, columns)
    _group(masks, fixed_cost, share_cost, lookahead, np.empty(masks.shape[1], bool), *families)
    return families


@kernel
def _group(
    masks: Masks,
    fixed_cost: float,
    share_cost: float,
    lookahead: int,
    common: Masks,
    order: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Fill the four fields of ``_Families``, greedily. ``common`` is scratch space for one mask."""
    n_masks, n_columns = masks.shape
    first = end = bounds[0] = 0
    while first < n_masks:
        size, best, n_own, row = 1, 0.0, 0, np.uintp(order[first])
        for column in range(n_columns):
            common[column] = masks[row, column]
            n_own += common[column]
        n_common = n_own
        while size < _MAX_FAMILY and first + size < n_masks:
            place = first + size
            closest, most = place, 0
            for other in range(place, min(n_masks, place + lookahead)):
                count, row = 0, np.uintp(order[other])
                for column in range(n_columns):
                    count += common[column] & masks[row, column]
                if count > most:
                    closest, most = other, count
                if most >= n_common - 1:
                    break
            saved = most * size / (size + 1)
            if saved <= best:
                break
            row = np.uintp(order[closest])
            order[closest], order[place] = order[place], row
            for column in range(n_columns):
                common[column] &= masks[row, column]
            size, best, n_common = size + 1, saved, most
        size = sizes[first] = size if best > fixed_cost + share_cost * n_own else 1
        for place in range(first, first + size):
            row = np.uintp(order[place])
            for span in range(3):
                if span == 2 or (size > 1 and (span == 1 or place == first)):
                    for column in range(n_columns):
                        columns[np.uintp(end)] = column
                        end += masks[row, column] & ((span == 2) | (common[column] == (span == 0)))
                bounds[3 * place + span + 1] = end
        first += size


def _make_sum_kernel(n_tiles: int) -> Any:
    """A kernel that fills the planes of ``n_tiles`` tiles in ``sums``, over ``n`` listed columns.

    With ``on_base``, it adds to the planes in ``base``.
    """

    def sum_chunk(
        chunk: _Chunk, columns: Pointer, n: int, base: Pointer, on_base: bool, sums: Pointer
    ) -> None:
        train, test, stride, n_blocks = chunk
        held = registers(np.float32)
        for row in range(0, n_blocks * _BLOCK, _BLOCK):
            for t in range(n_tiles):
                for r in range(_BLOCK):
                    start = load(base, t * _PLANE + (row + r) * WIDTH) if on_base else spread(np.float32(0))
                    store(held, (t * _BLOCK + r) * WIDTH, start)
            rows = pointer(train, (row >> 4) * stride + (row & 15))
            for position in range(n):
                column = columns[position] * WIDTH
                prefetch(rows, stride + column)
                for r in range(_BLOCK):
                    for t in range(n_tiles):
                        gap = load(test, t * stride + column) - spread(rows[column + r])
                        at = (t * _BLOCK + r) * WIDTH
                        store(held, at, multiply_add(gap, gap, load(held, at)))
            for t in range(n_tiles):
                least = load(held, t * _BLOCK * WIDTH)
                for r in range(_BLOCK):
                    total = load(held, (t * _BLOCK + r) * WIDTH)
                    store(sums, t * _PLANE + (row + r) * WIDTH, total)
                    least = minimum(least, total) if r else least
                store(sums, t * _PLANE + _MINIMA + row * (WIDTH // _BLOCK), least)

    return kernel(sum_chunk)


_sum_one = _make_sum_kernel(1)
_sum_several = _make_sum_kernel(_TILES) if _TILES > 1 else _sum_one


@inline
def _sum_again(
    chunk: _Chunk, t: int, columns: Pointer, n: int, passed: Pointer, count: int, sums: Pointer
) -> None:
    """Replace a family's sums by the true distances, for the rows that passed."""
    train, test, stride, _ = chunk
    held = registers(np.float32)
    for first in range(0, count, _BLOCK):
        for r in range(_BLOCK):
            store(held, r * WIDTH, spread(np.float32(0)))
        for position in range(n):
            column = columns[position] * WIDTH
            for r in range(_BLOCK):
                row = passed[first + r if first + r < count else first]
                value = train[(row >> 4) * stride + (row & 15) + column]
                gap = load(test, t * stride + column) - spread(value)
                store(held, r * WIDTH, multiply_add(gap, gap, load(held, r * WIDTH)))
        for r in range(_BLOCK):
            store(sums, passed[first + r if first + r < count else first] * WIDTH, load(held, r * WIDTH))


@inline
def _kth_least(minima: Pointer, n_blocks: int, k: int, spilled: Pointer) -> Lanes:
    """The k-th least of the blocks' minima: an upper bound on the distance of the k-th neighbour."""
    held = registers(np.float32)
    for done in range(0, k, _SLOTS):
        for slot in range(_SLOTS):
            # Slots that are not needed come first, and hold minus infinity so that nothing enters them.
            store(held, slot * WIDTH, spread(_INFINITY if slot >= _SLOTS - k + done else -_INFINITY))
        for block in range(n_blocks):
            value = load(spilled if done else minima, block * WIDTH)
            for slot in range(_SLOTS):
                old = load(held, slot * WIDTH)
                store(held, slot * WIDTH, minimum(old, value))
                value = maximum(old, value)
            store(spilled, block * WIDTH, value)
    return load(held, (_SLOTS - 1) * WIDTH)


@inline
def _insert(
    sums: Pointer, start: int, passed: Pointer, count: int, lists: _Lists, k: int, spill: _Lists
) -> Lanes:
    """Put the rows that passed into each lane's sorted list, behind their equals.

    A list is updated ``_SLOTS`` entries at a time, and what drops out of those goes through ``spill``
    to the next. Returns the least distance that dropped out of the last.
    """
    (nearest, rows), (spilled, spilled_rows) = lists, spill
    held, held_rows = registers(np.float32), registers(np.int32)
    for done in range(0, k, _SLOTS):
        for slot in range(_SLOTS):
            store(held, slot * WIDTH, load(nearest, (done + slot) * WIDTH))
            store(held_rows, slot * WIDTH, load(rows, (done + slot) * WIDTH))
        dropped = spread(_INFINITY)
        for position in range(count):
            carried = distance = load(sums, passed[position] * WIDTH)
            row = spread(np.int32(start + passed[position]))
            if done:
                carried, row = load(spilled, position * WIDTH), load(spilled_rows, position * WIDTH)
            for slot in range(_SLOTS):
                old, old_row = load(held, slot * WIDTH), load(held_rows, slot * WIDTH)
                shifts = distance < old
                store(held, slot * WIDTH, minimum(old, carried))
                store(held_rows, slot * WIDTH, where(shifts, row, old_row))
                carried, row = maximum(old, carried), where(shifts, old_row, row)
            store(spilled, position * WIDTH, carried)
            store(spilled_rows, position * WIDTH, row)
            dropped = minimum(dropped, carried)
        for slot in range(_SLOTS):
            store(nearest, (done + slot) * WIDTH, load(held, slot * WIDTH))
            store(rows, (done + slot) * WIDTH, load(held_rows, slot * WIDTH))
    return dropped


@inline
def _list_blocks(sums: Pointer, n_blocks: int, limit: Lanes, blocks: Pointer) -> int:
    """List the blocks with a row nearer than ``limit`` in some lane, without a branch to mispredict."""
    count = 0
    for block in range(n_blocks):
        blocks[count] = block * _BLOCK
        count += any_lane(load(sums, _MINIMA + block * WIDTH) < limit)
    return count


@inline
def _select(
    chunk: _Chunk,
    t: int,
    sums: Pointer,
    start: int,
    lists: _Lists,
    k: int,
    spill: _Lists,
    passed: Pointer,
    again: tuple[Pointer, int, Lanes],
) -> tuple[int, Lanes]:
    """Bring a tile's lists up to date with a chunk. Returns how many rows passed, and the least dropped.

    ``again`` holds the columns over which to sum those rows anew, their number, and the factor by
    which ``sums`` may be off.
    """
    (columns, n_columns, slack), sums = again, pointer(sums, t * _PLANE)
    nearest, n_blocks, blocks = lists[0], chunk[3], pointer(passed, _CHUNK)
    if start:
        limit = load(nearest, (k - 1) * WIDTH) * slack
    else:
        for slot in range(-(-k // _SLOTS) * _SLOTS):
            store(nearest, slot * WIDTH, spread(_INFINITY))
        bound = _kth_least(pointer(sums, _MINIMA), n_blocks, k, spill[0]) * slack * slack
        limit = bound * spread(np.float32(1 + 2.0**-22)) + spread(np.float32(2.0**-126))  # equals pass too
    n_listed = _list_blocks(sums, n_blocks, limit, blocks)
    position, n_passed, dropped = 0, 0, spread(_INFINITY)
    while position < n_listed:
        # In rounds, so that once a lane has its k rows the many that tie with them stop passing.
        count = 0
        while position < n_listed and count < 8 * k + 24:
            first = blocks[position]
            for r in range(_BLOCK):
                passed[count] = first + r
                count += any_lane(load(sums, (first + r) * WIDTH) < limit)
            position += 1
        if n_columns:
            _sum_again(chunk, t, columns, n_columns, passed, count, sums)
        dropped = minimum(dropped, _insert(sums, start, passed, count, lists, k, spill))
        limit, n_passed = minimum(limit, load(nearest, (k - 1) * WIDTH) * slack), n_passed + count
    return n_passed, dropped


@inline
def _is_near_tie(nearest: Pointer, k: int, dropped: Lanes, first: int, slack: Lanes) -> bool:
    """Whether, in some lane, rounding could swap a neighbour from rank ``first`` on with the next."""
    close = False
    for slot in range(first, k):
        following = load(nearest, (slot + 1) * WIDTH) if slot + 1 < k or k % _SLOTS else dropped
        close |= any_lane(following < load(nearest, slot * WIDTH) * slack)
    return close


@inline
def _drop_selves(lists: _Lists, k: int, selves: Pointer, n_rows: int) -> None:
    """For leave-one-out, take each test row out of its own list."""
    nearest, rows = lists
    for lane in range(n_rows):
        found = False
        for at in range(lane, (k - 1) * WIDTH, WIDTH):
            found |= rows[at] == selves[lane]
            nearest[at], rows[at] = nearest[at + found * WIDTH], rows[at + found * WIDTH]


@inline
def _count_votes(
    lists: _Lists, k: int, y: Pointer, by_distance: bool, n_classes: int, tally: Pointer
) -> None:
    """Sum a tile's total weight, then each class's weight or else the weighted targets."""
    nearest, rows = lists
    votes = pointer(tally, WIDTH)
    for code in range(n_classes + 2):
        store(tally, code * WIDTH, spread(0.0))
    for slot in range(0, k * WIDTH, WIDTH):
        for lane in range(WIDTH):
            weight, target = 1.0, y[rows[slot + lane]]
            if by_distance:
                distance = np.float64(nearest[slot + lane])
                # Rows at no distance share the whole vote.
                weight = 1 / np.sqrt(distance) if nearest[lane] > 0 else 1.0 * (distance == 0)
            tally[lane] += weight
            if n_classes:
                votes[np.intp(target) * WIDTH + lane] += weight
            else:
                votes[lane] += weight * target


@inline
def _write_responses(tally: Pointer, n_classes: int, out: Pointer, n_rows: int, width: int) -> None:
    """Write a tile's answers: a class, a mean, or each class's share."""
    if n_classes > width:
        winner, most = spread(0.0), load(tally, WIDTH)
        for code in range(1, n_classes):
            votes = load(tally, (code + 1) * WIDTH)
            winner, most = where(most < votes, spread(np.float64(code)), winner), maximum(most, votes)
        store(tally, 0, winner)
        for lane in range(n_rows):
            out[lane] = tally[lane]
    else:
        for lane in range(n_rows):
            for code in range(width):
                out[lane * width + code] = tally[(code + 1) * WIDTH + lane] / tally[lane]


@kernel
def _predict_families(
    fold: tuple[Any, ...],
    families: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    k: int,
    by_distance: bool,
    n_classes: int,
    credit: int,
    out: np.ndarray,
) -> None:
    """Fill ``out`` family by family. ``fold`` and ``families`` are ``_Loaded`` and ``_Families`` as tuples.

    ``scratch`` holds float32 for the planes and the lists' distances, int32 for the lists' rows,
    intp for the rows and blocks that pass the screen, and float64 for the votes.
    """
    (train, test, y, selves, _), (n_masks, n_test, width) = fold, out.shape
    order, sizes, bounds, columns = families
    stride, depth = train.shape[1] * WIDTH, -(-k // _SLOTS) * _SLOTS
    sums, passed, tally = pointer(scratch[0], 0), pointer(scratch[2], 0), pointer(scratch[3], 0)
    base = pointer(sums, _TILES * _PLANE)
    spill = pointer(base, _TILES * _PLANE), pointer(scratch[1], 0)
    unordered = k - 1 if n_classes else 0  # a vote ignores the order of its voters, but a float sum does not
    first = 0
    while first < n_masks:
        size, n_common = sizes[first], bounds[3 * first + 1] - bounds[3 * first]
        for tile in range(0, len(test), _TILES):
            n_tiles = min(_TILES, len(test) - tile)
            for start in range(0, len(y), _CHUNK):
                n_blocks = -(-min(_CHUNK, len(y) - start) // _BLOCK)
                references, queries = pointer(train, start // WIDTH * stride), pointer(test, tile * stride)
                chunk = references, queries, stride, n_blocks
                # The work that sharing saves, less the work of summing again. Many ties make it negative.
                saving = n_blocks * _BLOCK * (n_common - 1)
                gain = 2 * saving
                for member in range(-1 if size > 1 else 0, size):  # -1 is the common part
                    on_base = member >= 0 and gain > 0
                    span = 3 * (first + member) + 2 - on_base + (member < 0)
                    summed, n = pointer(columns, bounds[span]), bounds[span + 1] - bounds[span]
                    if n_tiles == _TILES:
                        _sum_several(chunk, summed, n, base, on_base, sums if member >= 0 else base)
                    else:
                        _sum_one(chunk, summed, n, base, on_base, sums if member >= 0 else base)
                    all_columns, n = pointer(summed, n), (n + n_common) * on_base
                    slack = spread(np.float32(1 + n * 2.0**-21))  # two orders of one sum differ by less
                    for t in range(n_tiles if member >= 0 else 0):
                        at = (_CHUNK + (member * _TILES + t) * depth) * WIDTH
                        lists = pointer(spill[0], at), pointer(spill[1], at)
                        approximate = on_base and credit > 0
                        while True:
                            again = all_columns, 0 if approximate else n, slack
                            count, dropped = _select(chunk, t, sums, start, lists, k, spill, passed, again)
                            if not approximate or not _is_near_tie(lists[0], k, dropped, unordered, slack):
                                break
                            approximate, credit = False, credit - 3
                        credit += approximate
                        gain += on_base * (saving - 2 * count * (again[1] + 4))
                        if start + _CHUNK >= len(y):
                            row, leave_out = (tile + t) * WIDTH, len(selves) > 0
                            n_rows = min(WIDTH, n_test - row)
                            _drop_selves(lists, k, pointer(selves, row), n_rows * leave_out)
                            _count_votes(lists, k - leave_out, pointer(y, 0), by_distance, n_classes, tally)
                            at = (order[first + member] * n_test + row) * width
                            _write_responses(tally, n_classes, pointer(out, at), n_rows, width)
        first += size
