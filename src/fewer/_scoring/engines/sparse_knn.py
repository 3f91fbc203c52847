"""k nearest neighbours on a table that has to stay sparse.

A training row that shares no column with a test row lies at the sum of their squared lengths. So only
the rows that do share one are visited, and then the shortest of the rest.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fewer._compiled.jit import inline, kernel
from fewer._run import Masks
from fewer._scoring.engines.base import EngineUnsupported, FoldData
from fewer._scoring.engines.knn import NeighboursEngine

Array = np.ndarray
#: Where each row or column starts, then the position and the value of each stored cell.
Compressed = tuple[Array, Array, Array]


class _Loaded(NamedTuple):
    train: Compressed  # by column
    test: Compressed  # by row
    y: Array


class SparseNeighboursEngine(NeighboursEngine):
    """Equal to scikit-learn wherever no distance tie, to within rounding, decides."""

    def load(self, fold: FoldData) -> Any:
        order = self._training_order(fold)
        train = sparse.csc_array(fold.train[order])
        return _Loaded(_compressed(train), _compressed(sparse.csr_array(fold.test)), fold.y[order])

    def load_leaving_out(self, table: FoldData) -> Any:
        raise EngineUnsupported("a sparse table takes one fold at a time")

    def respond(self, loaded: Any, masks: Masks) -> Array:
        return np.array([self._vote(loaded.y, *self._neighbours(loaded, mask)) for mask in masks])

    def _neighbours(self, loaded: _Loaded, mask: Masks) -> tuple[Array, Array]:
        n_train, shape = len(loaded.y), (len(loaded.test[0]) - 1, self._k)
        lengths = np.zeros(n_train)
        _add_squares(loaded.train, mask, lengths)
        rows, squares = np.full(shape, n_train), np.full(shape, np.inf)
        scratch = np.zeros(n_train), np.full(n_train, -1), np.empty(n_train + 1, np.intp)
        shortest_first = np.argsort(lengths, kind="stable")
        _search(loaded.train, loaded.test, mask, lengths, shortest_first, scratch, rows, squares)
        return rows, squares

    def _vote(self, y: Array, rows: Array, squares: Array) -> Array:
        weights = np.ones(rows.shape)
        if self._by_distance:
            coincident = squares <= 0
            weights = np.where(coincident[:, :1], coincident, np.where(coincident, 1, squares) ** -0.5)
        if not (n_classes := self.job.n_classes):
            return (weights * y[rows]).sum(axis=1) / weights.sum(axis=1)
        bins = np.arange(len(rows))[:, None] * n_classes + y[rows]
        votes = np.bincount(bins.ravel(), weights.ravel(), len(rows) * n_classes).reshape(-1, n_classes)
        if self._shares:
            return votes / votes.sum(axis=1, keepdims=True)
        return votes.argmax(axis=1).astype(float)


def _compressed(matrix: sparse.csr_array | sparse.csc_array) -> Compressed:
    matrix = matrix.astype(np.float64)
    matrix.sum_duplicates()
    if not (np.abs(matrix.data) < 1e140).all():
        raise EngineUnsupported("the sparse table has missing or enormous values")
    return matrix.indptr.astype(np.intp), matrix.indices.astype(np.uint32), matrix.data


@kernel
def _add_squares(train: Compressed, mask: Masks, lengths: Array) -> None:
    starts, rows, values = train
    for column in range(len(mask)):
        if mask[column]:
            for at in range(starts[column], starts[column + 1]):
                lengths[rows[at]] += values[at] * values[at]


@inline
def _precedes(square: float, row: int, other_square: float, other_row: int) -> bool:
    return (square < other_square) | ((square == other_square) & (row < other_row))


@kernel
def _search(
    train: Compressed,
    test: Compressed,
    mask: Masks,
    lengths: Array,
    shortest_first: Array,
    scratch: tuple[Array, Array, Array],
    nearest: Array,
    squares: Array,
) -> None:
    """Fill each test row's nearest rows and their squared distances, nearest first.

    ``lengths`` are the training rows' squared lengths under the mask. ``scratch`` holds, for each
    training row, its dot product with the current test row and the last test row that visited it,
    and then the list of visited rows.
    """
    column_starts, rows, values = train
    row_starts, columns, own_values = test
    products, last_query, visited = scratch
    k = nearest.shape[1]
    for query in range(len(nearest)):
        count, own_length = 0, 0.0
        for at in range(row_starts[query], row_starts[query + 1]):
            column, value = columns[at], own_values[at]
            if mask[column]:
                own_length += value * value
                for cell in range(column_starts[column], column_starts[column + 1]):
                    row = rows[np.uintp(cell)]
                    visited[np.uintp(count)] = row
                    count += last_query[row] != query
                    last_query[row] = query
                    products[row] += value * values[np.uintp(cell)]
        enough = count + k
        for row in shortest_first:
            if count == enough:
                break
            visited[count] = row
            count += last_query[row] != query
        for turn in range(count):
            row = visited[turn]
            square, place = lengths[row] - 2 * products[row], k
            products[row] = 0.0
            while place and _precedes(square, row, squares[query, place - 1], nearest[query, place - 1]):
                place -= 1
                if place + 1 < k:
                    squares[query, place + 1] = squares[query, place]
                    nearest[query, place + 1] = nearest[query, place]
            if place < k:
                squares[query, place], nearest[query, place] = square, row
        for place in range(k):
            squares[query, place] += own_length
