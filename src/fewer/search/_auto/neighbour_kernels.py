"""Leave-one-out neighbours of a subset that changes by one bit at a time.

The squared distances between all rows are kept in ``sums``, float32 of shape (n_tiles, n_rows, WIDTH),
where a tile is ``WIDTH`` query rows. Trying a bit then costs one pass, however many columns the subset
has. A ``direction`` of 1 adds the bit's columns, -1 removes them and 0 changes nothing.

A neighbour is one integer key: its distance's float bits, with the lowest ones replaced by its row.
"""

from typing import Any, NamedTuple

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    WIDTH,
    Lanes,
    load,
    maximum,
    minimum,
    multiply_add,
    pointer,
    registers,
    spread,
    store,
    view_as_int32,
)

#: A row's number has to fit in the low bits of a key.
MAX_ROWS = 2048
#: A row's margin compares this many of its own class with as many of the others.
N_SIDE = 5
#: A vote weighs this many neighbours, by rank.
N_VOTERS = 9
#: The squared distance of two rows that may not be neighbours.
APART = 1e9

_ROW_BITS = MAX_ROWS - 1
_STEEPNESS = 3.0  # of the sigmoid that turns a margin into a loss

Array = np.ndarray


class Tiles(NamedTuple):
    """Rows in two orders: as references, and as queries padded so that a tile holds one class."""

    references: Array  # float32, (n_columns, n_rows)
    queries: Array  # float32, (n_columns, n_tiles * WIDTH)
    first_column: Array  # of each bit, and one more entry for the end
    own_class: Array  # (n_tiles, 2): the range of references in a tile's class
    slots: Array  # each row's place among the queries
    weights: Array  # of each row's loss, summing to 1
    targets: Array  # (n_rows, n_outputs)
    floor: float  # squared distances below it count as a tie


@inline
def _shifted_distances(
    sums: Array, queries: Array, references: Array, tile: int, row: int, start: int, stop: int, sign: Lanes
) -> Lanes:
    """A tile's squared distances to one row, with the columns ``start:stop`` added or removed by ``sign``."""
    total = load(sums, (tile * references.shape[1] + row) * WIDTH)
    for column in range(start, stop):
        query = load(queries, column * queries.shape[1] + tile * WIDTH)
        gap = query - spread(pointer(references, column * references.shape[1])[row])
        total = multiply_add(gap * sign, gap, total)
    return total


@kernel
def shift(tiles: Tiles, sums: Array, bit: int, direction: float) -> None:
    """Add a bit's columns to ``sums`` or remove them, in place."""
    queries, references, sign = tiles.queries, tiles.references, spread(np.float32(direction))
    start, stop, n_rows = tiles.first_column[bit], tiles.first_column[bit + 1], references.shape[1]
    for tile in range(queries.shape[1] // WIDTH):
        for row in range(n_rows):
            total = _shifted_distances(sums, queries, references, tile, row, start, stop, sign)
            store(sums, (tile * n_rows + row) * WIDTH, total)


def _make_scan(count: int) -> Any:
    """A scan for ``count`` neighbours. With a constant count, the list stays in registers."""

    @inline
    def scan(
        tiles: Tiles, sums: Array, bit: int, direction: float, tile: int, first: int, n: int, keys: Array
    ) -> None:
        """Put in ``keys`` the nearest of ``n`` references from ``first`` on, wrapping round at the end."""
        queries, references, sign = tiles.queries, tiles.references, spread(np.float32(direction))
        start, stop, n_rows = tiles.first_column[bit], tiles.first_column[bit + 1], references.shape[1]
        nearest = registers(np.int32)
        for rank in range(count):
            store(nearest, rank * WIDTH, spread(np.int32(0x7F000000)))
        for step in range(first, first + n):
            row = step if step < n_rows else step - n_rows
            total = _shifted_distances(sums, queries, references, tile, row, start, stop, sign)
            key = (view_as_int32(total) & spread(np.int32(~_ROW_BITS))) | spread(np.int32(row))
            for rank in range(count):
                held = load(nearest, rank * WIDTH)
                store(nearest, rank * WIDTH, minimum(key, held))
                key = maximum(key, held)
        for rank in range(count):
            store(keys, rank * WIDTH, load(nearest, rank * WIDTH))

    return scan


_scan_side, _scan_voters = _make_scan(N_SIDE), _make_scan(N_VOTERS)


@kernel
def margin_loss(tiles: Tiles, sums: Array, bit: int, direction: float) -> float:
    """How far rows are from being nearer to their own class than to the others, with a bit shifted.

    Margins are measured against their own mean size, so that subsets of any size compare fairly.
    """
    n_rows, n_slots = tiles.references.shape[1], tiles.queries.shape[1]
    keys = np.empty(N_SIDE * WIDTH, np.int32)
    squares = keys.view(np.float32)
    distances = np.zeros((2, n_slots), np.float32)
    floor, ceiling = np.float32(tiles.floor), np.float32(1e3)
    for tile in range(n_slots // WIDTH):
        start, stop = tiles.own_class[tile, 0], tiles.own_class[tile, 1]
        for side in range(2):
            first, n = (start, stop - start) if side == 0 else (stop, n_rows - stop + start)
            _scan_side(tiles, sums, bit, direction, tile, first, n, keys)
            for rank in range(N_SIDE):
                for lane in range(WIDTH):
                    square = min(max(pointer(squares, rank * WIDTH)[lane], floor), ceiling)
                    distances[side, np.uintp(tile * WIDTH + lane)] += np.sqrt(square)
    margins, scale = np.empty(n_rows), 1e-6
    for row in range(n_rows):
        own, other = distances[0, tiles.slots[row]], distances[1, tiles.slots[row]]
        margins[row] = (other - own) / (other + own)
        scale += abs(margins[row]) / n_rows
    loss = 0.0
    for row in range(n_rows):
        error = 1 / (1 + np.exp(_STEEPNESS * margins[row] / scale))
        loss += tiles.weights[row] * 2 * error * error
    return loss


@kernel
def vote_loss(tiles: Tiles, sums: Array, bit: int, direction: float) -> float:
    """The squared error of a vote weighted by rank, with a bit shifted: the Brier score, for classes."""
    targets = tiles.targets
    n_rows, n_outputs = targets.shape
    keys = np.empty(N_VOTERS * WIDTH, np.int32)
    squares = keys.view(np.float32)
    vote = np.empty(n_outputs)
    loss = 0.0
    for row in range(n_rows):
        lane = row % WIDTH
        if lane == 0:
            _scan_voters(tiles, sums, bit, direction, row // WIDTH, 0, n_rows, keys)
        total = 1e-12
        for output in range(n_outputs):
            vote[output] = 0.0
        for rank in range(N_VOTERS):
            if squares[rank * WIDTH + lane] < APART / 2:
                voter = keys[rank * WIDTH + lane] & _ROW_BITS
                total += N_VOTERS - rank
                for output in range(n_outputs):
                    vote[output] += (N_VOTERS - rank) * targets[voter, output]
        for output in range(n_outputs):
            loss += tiles.weights[row] * (vote[output] / total - targets[row, output]) ** 2
    return loss
