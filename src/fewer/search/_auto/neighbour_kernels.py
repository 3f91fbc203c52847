"""Leave-one-out neighbours of a subset that changes by one bit at a time.

Squared distances between all rows are kept in tiles of ``WIDTH`` query rows, so trying a bit costs
one pass however many columns the subset has. A neighbour is one integer key: its distance's float
bits, with the lowest replaced by its row.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    WIDTH,
    intrinsic,
    load,
    multiply_add,
    pointer,
    registers,
    spread,
    store,
    where,
)

MAX_ROWS = 2048
#: A row's margin compares this many of its own class with as many of the others.
N_SIDE = 5
#: A vote weighs this many neighbours, by rank.
N_VOTERS = 9
#: The squared distance of two rows that may not be neighbours.
APART = 1e9

_ROW_BITS = MAX_ROWS - 1
_STEEPNESS = 3.0


class Tiles(NamedTuple):
    """Rows in two orders: as references, and as queries padded so that a tile holds one class."""

    references: np.ndarray  # (columns, rows)
    queries: np.ndarray  # (columns, slots)
    first_column: np.ndarray  # of each bit, and one more entry for the end
    own_class: np.ndarray  # (tiles, 2): the references that share a tile's class; empty to vote instead
    slots: np.ndarray  # each row's place among the queries
    weights: np.ndarray  # of each row's loss, summing to 1
    targets: np.ndarray  # (rows, outputs)
    floor: float  # squared distances below it count as a tie


@intrinsic
def _keyed(_: Any, distances: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], args[1].type)
        return builder.or_(builder.and_(bits, ir.Constant(args[1].type, [~_ROW_BITS] * WIDTH)), args[1])

    return rows(distances, rows), generate


@inline
def _changed(
    sums: Any, queries: Any, references: Any, tile: int, row: int, start: int, stop: int, sign: Any
) -> Any:
    total = load(sums, (tile * references.shape[1] + row) * WIDTH)
    for column in range(start, stop):
        query = load(queries, column * queries.shape[1] + tile * WIDTH)
        gap = query - spread(pointer(references, column * references.shape[1])[row])
        total = multiply_add(gap * sign, gap, total)
    return total


@kernel
def shift(tiles: Tiles, sums: np.ndarray, bit: int, direction: float) -> None:
    """Add a bit's columns to the squared distances, or take them away with a direction of -1."""
    queries, references, sign = tiles.queries, tiles.references, spread(np.float32(direction))
    start, stop, n_rows = tiles.first_column[bit], tiles.first_column[bit + 1], references.shape[1]
    for tile in range(queries.shape[1] // WIDTH):
        for row in range(n_rows):
            total = _changed(sums, queries, references, tile, row, start, stop, sign)
            store(sums, (tile * n_rows + row) * WIDTH, total)


def _scanner(count: int) -> Any:
    @inline
    def scan(
        tiles: Tiles, sums: Any, bit: int, direction: float, tile: int, first: int, n: int, keys: Any
    ) -> None:
        """Put in ``keys`` the nearest of ``n`` references from ``first`` on, wrapping round at the end."""
        queries, references, sign = tiles.queries, tiles.references, spread(np.float32(direction))
        start, stop, n_rows = tiles.first_column[bit], tiles.first_column[bit + 1], references.shape[1]
        nearest = registers(np.int32)
        for rank in range(count):
            store(nearest, rank * WIDTH, spread(np.int32(0x7F000000)))
        for step in range(first, first + n):
            row = step if step < n_rows else step - n_rows
            total = _changed(sums, queries, references, tile, row, start, stop, sign)
            key = _keyed(total, spread(np.int32(row)))
            for rank in range(count):
                held = load(nearest, rank * WIDTH)
                store(nearest, rank * WIDTH, where(key < held, key, held))
                key = where(held < key, key, held)
        for rank in range(count):
            store(keys, rank * WIDTH, load(nearest, rank * WIDTH))

    return scan


_scan_side, _scan_voters = _scanner(N_SIDE), _scanner(N_VOTERS)


@kernel
def margin_loss(tiles: Tiles, sums: np.ndarray, bit: int, direction: float) -> float:
    """How far rows are from being nearer to their own class than to the others, with a bit shifted.

    Margins are measured against their own mean size, so that subsets of any size compare fairly.
    """
    n_rows, n_slots = tiles.references.shape[1], tiles.queries.shape[1]
    keys = np.empty(N_SIDE * WIDTH, np.int32)
    squares = keys.view(np.float32)
    reach = np.zeros((2, n_slots), np.float32)
    floor, ceiling = np.float32(tiles.floor), np.float32(1e3)
    for tile in range(n_slots // WIDTH):
        start, stop = tiles.own_class[tile, 0], tiles.own_class[tile, 1]
        for side in range(2):
            first, n = (start, stop - start) if side == 0 else (stop, n_rows - stop + start)
            _scan_side(tiles, sums, bit, direction, tile, first, n, keys)
            for rank in range(N_SIDE):
                for lane in range(WIDTH):
                    square = min(max(pointer(squares, rank * WIDTH)[lane], floor), ceiling)
                    reach[side, np.uintp(tile * WIDTH + lane)] += np.sqrt(square)
    margins, scale = np.empty(n_rows), 1e-6
    for row in range(n_rows):
        own, other = reach[0, tiles.slots[row]], reach[1, tiles.slots[row]]
        margins[row] = (other - own) / (other + own)
        scale += abs(margins[row]) / n_rows
    loss = 0.0
    for row in range(n_rows):
        doubt = 1 / (1 + np.exp(_STEEPNESS * margins[row] / scale))
        loss += tiles.weights[row] * 2 * doubt * doubt
    return loss


@kernel
def vote_loss(tiles: Tiles, sums: np.ndarray, bit: int, direction: float) -> float:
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
