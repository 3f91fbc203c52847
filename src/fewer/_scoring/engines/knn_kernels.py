"""Groups of masks with enough columns in common to be worth sharing work on.

Nearest neighbours, with a *tile* of sixteen test rows in the vector lanes.

A distance is the float32 sum of squared differences in column order, and the earlier training row
wins a tie. Everything else here only saves work:

- Distances are *screened* first. Only rows that could be among some lane's k nearest go through
  the costly insertion.
- The common columns of a *family* of masks are summed once. That changes the order of the sum and
  so its last bits. Wherever these could matter, the rows that passed the screen are summed again
  in column order, so that no answer depends on the batch.

A ``place`` is a chunk of training rows, the tiles that visit it, the length of a tile and the
number of blocks in the chunk. ``lists`` are a tile's nearest distances so far and their rows.
"""

from typing import Any, NamedTuple

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    MANY_REGISTERS,
    WIDTH,
    aligned_empty,
    any_lane,
    load,
    multiply_add,
    pointer,
    prefetch,
    registers,
    spread,
    store,
    where,
)
from fewer._run import Masks

LARGEST_FAMILY = 64


class Families(NamedTuple):
    """The masks in ``order``, family by family, with each family's size at the place of its first.

    The i-th mask has three spans of ``columns``, from ``bounds[3 * i]`` on: the family's common
    columns (for its first mask only), the mask's other columns, and all of its columns.
    """

    order: np.ndarray
    sizes: np.ndarray
    bounds: np.ndarray
    columns: np.ndarray


def find_families(masks: Masks, fixed_cost: float, share_cost: float, reach: int) -> Families:
    """Group masks wherever that saves each more than ``fixed_cost`` columns plus a share of its own.

    A family grows by the closest among the next ``reach`` masks.
    """
    sizes, bounds = np.empty(len(masks), np.intp), np.empty(3 * len(masks) + 1, np.intp)
    families = Families(
        np.arange(len(masks)), sizes, bounds, np.empty(2 * np.count_nonzero(masks) + 1, np.intp)
    )
    _group(masks, fixed_cost, share_cost, reach, np.empty(masks.shape[1], bool), *families)
    return families


@kernel
def _group(
    masks: Masks,
    fixed_cost: float,
    share_cost: float,
    reach: int,
    common: Masks,
    order: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
    columns: np.ndarray,
) -> None:
    n_masks, n_columns = masks.shape
    first = end = bounds[0] = 0
    while first < n_masks:
        size, best, n_own, row = 1, 0.0, 0, np.uintp(order[first])
        for column in range(n_columns):
            common[column] = masks[row, column]
            n_own += common[column]
        n_common = n_own
        while size < LARGEST_FAMILY and first + size < n_masks:
            place = first + size
            closest, most = place, 0
            for other in range(place, min(n_masks, place + reach)):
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


# The sums of this many tiles by this many training rows stay in registers.
_TILES, _BLOCK = (2, 8) if MANY_REGISTERS else (1, 4)
_SLOTS = 5  # places of the list of neighbours that stay in registers
_CHUNK = 1024  # training rows screened at a time
_PLANE = (_CHUNK + _CHUNK // _BLOCK + 1) * WIDTH  # a tile's sums, then the least of each block
_MINIMA = _CHUNK * WIDTH
_INFINITY = np.float32(np.inf)

Array = np.ndarray
Pointer = Any


def answer(fold: Any, masks: Array, k: int, by_distance: bool, n_classes: int, out: Array) -> None:
    """Fill ``out``, of shape (n_masks, n_test, 1 or n_classes), for a fold that the engine has loaded."""
    n_train, k = len(fold.y), k + (len(fold.selves) > 0)
    # Where distances only rank the rows, a family's sums stand unless the call is close.
    trust = 8 if not by_distance and n_train <= _CHUNK else 0
    summed_again = 0.0 if trust else 24 * k / min(n_train, 2 * _CHUNK)
    reach = min(LARGEST_FAMILY, 1 + n_train * fold.n_test // (16 * masks.shape[1]))  # small beside the sums
    families = find_families(masks, 2.0 if n_train <= _CHUNK // 2 else 3.0, summed_again, reach)
    lists = (_CHUNK + min(LARGEST_FAMILY, len(masks)) * _TILES * (k + _SLOTS)) * WIDTH
    floats = aligned_empty((2 * _TILES * _PLANE + lists,), np.float32)
    integers = aligned_empty((lists,), np.int32)
    scratch = floats, integers, np.empty(2 * _CHUNK, np.intp), np.empty((n_classes + 2) * WIDTH)
    _answer(tuple(fold), tuple(families), scratch, k, by_distance, n_classes, trust, out)


@inline
def _least(a: Any, b: Any) -> Any:
    return where(a < b, a, b)


@inline
def _greatest(a: Any, b: Any) -> Any:
    return where(b < a, a, b)


def _summing(n_tiles: int) -> Any:
    """Distances from ``n_tiles`` tiles to a chunk of training rows, with the least of each block."""

    def sum_chunk(place: Any, columns: Pointer, n: int, base: Pointer, on_base: bool, sums: Pointer) -> None:
        train, test, stride, n_blocks = place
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
                    least = _least(least, total) if r else least
                store(sums, t * _PLANE + _MINIMA + row * (WIDTH // _BLOCK), least)

    return kernel(sum_chunk)


_sum_one = _summing(1)
_sum_several = _summing(_TILES) if _TILES > 1 else _sum_one


@inline
def _sum_again(
    place: Any, t: int, columns: Pointer, n: int, passed: Pointer, count: int, sums: Pointer
) -> None:
    """Replace a family's sums by the true distances, for the rows that passed."""
    train, test, stride, _ = place
    held = registers(np.float32)
    for first in range(0, count, _BLOCK):
        for r in range(_BLOCK):
            store(held, r * WIDTH, spread(np.float32(0)))
        for position in range(n):
            column = columns[position] * WIDTH
            for r in range(_BLOCK):
                row = passed[first + r if first + r < count else first]
                gap = load(test, t * stride + column) - spread(
                    train[(row >> 4) * stride + (row & 15) + column]
                )
                store(held, r * WIDTH, multiply_add(gap, gap, load(held, r * WIDTH)))
        for r in range(_BLOCK):
            store(sums, passed[first + r if first + r < count else first] * WIDTH, load(held, r * WIDTH))


@inline
def _kth_least(minima: Pointer, n_blocks: int, k: int, spilt: Pointer) -> Any:
    """At least k rows are as near as this, since each minimum is another row's distance."""
    held = registers(np.float32)
    for done in range(0, k, _SLOTS):
        for slot in range(_SLOTS):
            # Places to spare come first, and are taken already.
            store(held, slot * WIDTH, spread(_INFINITY if slot >= _SLOTS - k + done else -_INFINITY))
        for block in range(n_blocks):
            value = load(spilt if done else minima, block * WIDTH)
            for slot in range(_SLOTS):
                old = load(held, slot * WIDTH)
                store(held, slot * WIDTH, _least(old, value))
                value = _greatest(old, value)
            store(spilt, block * WIDTH, value)
    return load(held, (_SLOTS - 1) * WIDTH)


@inline
def _insert(sums: Pointer, start: int, passed: Pointer, count: int, lists: Any, k: int, spill: Any) -> Any:
    """Put the rows that passed into each lane's sorted list, behind their equals.

    What drops out of the places held in registers is spilt, and goes on to the next places.
    Returns the least distance that dropped out of the last.
    """
    (nearest, owners), (spilt, spilt_owners) = lists, spill
    held, held_owners = registers(np.float32), registers(np.int32)
    for done in range(0, k, _SLOTS):
        for slot in range(_SLOTS):
            store(held, slot * WIDTH, load(nearest, (done + slot) * WIDTH))
            store(held_owners, slot * WIDTH, load(owners, (done + slot) * WIDTH))
        dropped = spread(_INFINITY)
        for position in range(count):
            carried = distance = load(sums, passed[position] * WIDTH)
            owner = spread(np.int32(start + passed[position]))
            if done:
                carried, owner = load(spilt, position * WIDTH), load(spilt_owners, position * WIDTH)
            for slot in range(_SLOTS):
                old, old_owner = load(held, slot * WIDTH), load(held_owners, slot * WIDTH)
                shifts = distance < old
                store(held, slot * WIDTH, _least(old, carried))
                store(held_owners, slot * WIDTH, where(shifts, owner, old_owner))
                carried, owner = _greatest(old, carried), where(shifts, old_owner, owner)
            store(spilt, position * WIDTH, carried)
            store(spilt_owners, position * WIDTH, owner)
            dropped = _least(dropped, carried)
        for slot in range(_SLOTS):
            store(nearest, (done + slot) * WIDTH, load(held, slot * WIDTH))
            store(owners, (done + slot) * WIDTH, load(held_owners, slot * WIDTH))
    return dropped


@inline
def _list_blocks(sums: Pointer, n_blocks: int, limit: Any, blocks: Pointer) -> int:
    """List the blocks with a row nearer than ``limit`` in some lane, without a branch to mispredict."""
    count = 0
    for block in range(n_blocks):
        blocks[count] = block * _BLOCK
        count += any_lane(load(sums, _MINIMA + block * WIDTH) < limit)
    return count


@inline
def _select(
    place: Any, t: int, sums: Pointer, start: int, lists: Any, k: int, spill: Any, passed: Pointer, again: Any
) -> Any:
    """Bring a tile's lists up to date with a chunk. Returns how many rows passed, and the least dropped.

    ``again`` holds the columns over which to sum those rows anew, their number, and the factor by
    which ``sums`` may be off.
    """
    (columns, n_columns, slack), sums = again, pointer(sums, t * _PLANE)
    nearest, n_blocks, blocks = lists[0], place[3], pointer(passed, _CHUNK)
    if start:
        limit = load(nearest, (k - 1) * WIDTH) * slack
    else:
        for slot in range(-(-k // _SLOTS) * _SLOTS):
            store(nearest, slot * WIDTH, spread(_INFINITY))
        bound = _kth_least(pointer(sums, _MINIMA), n_blocks, k, spill[0]) * slack * slack
        limit = bound * spread(np.float32(1 + 2.0**-22)) + spread(np.float32(2.0**-126))  # equals pass too
    n_listed, position, n_passed, dropped = (
        _list_blocks(sums, n_blocks, limit, blocks),
        0,
        0,
        spread(_INFINITY),
    )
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
            _sum_again(place, t, columns, n_columns, passed, count, sums)
        dropped = _least(dropped, _insert(sums, start, passed, count, lists, k, spill))
        limit, n_passed = _least(limit, load(nearest, (k - 1) * WIDTH) * slack), n_passed + count
    return n_passed, dropped


@inline
def _is_close(nearest: Pointer, k: int, dropped: Any, first: int, slack: Any) -> bool:
    """Whether, in some lane, rounding could swap a neighbour from place ``first`` on with the next."""
    close = False
    for slot in range(first, k):
        following = load(nearest, (slot + 1) * WIDTH) if slot + 1 < k or k % _SLOTS else dropped
        close |= any_lane(following < load(nearest, slot * WIDTH) * slack)
    return close


@inline
def _drop_selves(lists: Any, k: int, selves: Pointer, n_rows: int) -> None:
    nearest, owners = lists
    for lane in range(n_rows):
        found = False
        for at in range(lane, (k - 1) * WIDTH, WIDTH):
            found |= owners[at] == selves[lane]
            nearest[at], owners[at] = nearest[at + found * WIDTH], owners[at + found * WIDTH]


@inline
def _count_votes(lists: Any, k: int, y: Pointer, by_distance: bool, n_classes: int, tally: Pointer) -> None:
    """Sum a tile's total weight, then each class's weight or else the weighted targets."""
    nearest, owners = lists
    votes = pointer(tally, WIDTH)
    for code in range(n_classes + 2):
        store(tally, code * WIDTH, spread(0.0))
    for slot in range(0, k * WIDTH, WIDTH):
        for lane in range(WIDTH):
            weight, target = 1.0, y[owners[slot + lane]]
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
def _decide(tally: Pointer, n_classes: int, out: Pointer, n_rows: int, width: int) -> None:
    """Write a tile's answers: a class, a mean, or each class's share."""
    if n_classes > width:
        winner, most = spread(0.0), load(tally, WIDTH)
        for code in range(1, n_classes):
            votes = load(tally, (code + 1) * WIDTH)
            winner, most = where(most < votes, spread(np.float64(code)), winner), _greatest(most, votes)
        store(tally, 0, winner)
        for lane in range(n_rows):
            out[lane] = tally[lane]
    else:
        for lane in range(n_rows):
            for code in range(width):
                out[lane * width + code] = tally[(code + 1) * WIDTH + lane] / tally[lane]


@kernel
def _answer(
    fold: Any, families: Any, scratch: Any, k: int, by_distance: bool, n_classes: int, trust: int, out: Array
) -> None:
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
                place = (
                    pointer(train, start // WIDTH * stride),
                    pointer(test, tile * stride),
                    stride,
                    n_blocks,
                )
                saving = n_blocks * _BLOCK * (n_common - 1)
                gain = 2 * saving  # ties can make sharing a loss for these tiles
                for member in range(-1 if size > 1 else 0, size):  # -1 is the common part
                    on_base = member >= 0 and gain > 0
                    span = 3 * (first + member) + 2 - on_base + (member < 0)
                    some, n = pointer(columns, bounds[span]), bounds[span + 1] - bounds[span]
                    if n_tiles == _TILES:
                        _sum_several(place, some, n, base, on_base, sums if member >= 0 else base)
                    else:
                        _sum_one(place, some, n, base, on_base, sums if member >= 0 else base)
                    whole, n = pointer(some, n), (n + n_common) * on_base
                    slack = spread(np.float32(1 + n * 2.0**-21))  # two orders of one sum differ by less
                    for t in range(n_tiles if member >= 0 else 0):
                        at = (_CHUNK + (member * _TILES + t) * depth) * WIDTH
                        lists = pointer(spill[0], at), pointer(spill[1], at)
                        rough = on_base and trust > 0
                        while True:
                            again = whole, 0 if rough else n, slack
                            count, dropped = _select(place, t, sums, start, lists, k, spill, passed, again)
                            if not rough or not _is_close(lists[0], k, dropped, unordered, slack):
                                break
                            rough, trust = False, trust - 3
                        trust += rough
                        gain += on_base * (saving - 2 * count * (again[1] + 4))
                        if start + _CHUNK >= len(y):
                            row, alone = (tile + t) * WIDTH, len(selves) > 0
                            n_rows = min(WIDTH, n_test - row)
                            _drop_selves(lists, k, pointer(selves, row), n_rows * alone)
                            _count_votes(lists, k - alone, pointer(y, 0), by_distance, n_classes, tally)
                            at = (order[first + member] * n_test + row) * width
                            _decide(tally, n_classes, pointer(out, at), n_rows, width)
        first += size
