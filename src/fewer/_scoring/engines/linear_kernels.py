"""Cholesky solutions of many small parts of one Gram matrix. ``gram.System`` describes the input."""

from typing import Any

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import WIDTH, load, multiply_add, pointer, spread, store, total

# A pivot this far below its diagonal entry has lost too many digits, and one below the second is zero.
_LEAST_PIVOT, _ROUNDING = 1e-11, 1e-13
# LDA drops faint directions between the class means. It surely keeps one with this share of their spread.
_CLEAR = 1e-6


@inline
def _dot(a: Any, b: Any, length: int) -> float:
    sums, whole = spread(0.0), length - length % WIDTH
    for at in range(0, whole, WIDTH):
        sums = multiply_add(load(a, at), load(b, at), sums)
    result = total(sums)
    for at in range(whole, length):
        result += a[at] * b[at]
    return result


@inline
def _gather(system: Any, columns: Any, size: int, matrix: Any, width: int) -> None:
    """The upper triangle of the subset's Gram matrix, with the right-hand sides as further columns."""
    n_columns, n_train = system.train.shape
    for i in range(size):
        row = pointer(matrix, i * width)
        store(row, i - i % WIDTH, spread(0.0))
        store(row, width - WIDTH, spread(0.0))
        if len(system.gram):
            source = pointer(system.gram, columns[i] * n_columns)
            for j in range(i, size):
                row[j] = source[columns[j]]
        else:
            source = pointer(system.train, columns[i] * n_train)
            for j in range(i, size):
                row[j] = _dot(source, pointer(system.train, columns[j] * n_train), n_train)
        for score in range(len(system.sides)):
            row[size + score] = system.sides[score, columns[i]]


@inline
def _add(target: Any, factor: float, source: Any, start: int, width: int) -> None:
    for at in range(start, width, WIDTH):
        store(target, at, multiply_add(spread(factor), load(source, at), load(target, at)))


@kernel
def _factor(source: Any, shift: float, size: int, width: int, matrix: Any) -> int:
    """Write the Cholesky factor of a shifted triangle, which solves its further columns forwards.

    Returns the number of columns that depend on earlier ones, whose rows are left zero, or -1 if the
    matrix is not positive or has too few digits left to tell.
    """
    n_dependent = 0
    for top in range(0, size, 4):
        first = top - top % WIDTH
        for at in range(first, width, WIDTH):
            a = b = c = d = spread(0.0)
            for above in range(top):
                factors, lanes = pointer(matrix, above * width + top), load(matrix, above * width + at)
                a, b = multiply_add(spread(factors[0]), lanes, a), multiply_add(spread(factors[1]), lanes, b)
                c, d = multiply_add(spread(factors[2]), lanes, c), multiply_add(spread(factors[3]), lanes, d)
            for i, sums in enumerate((a, b, c, d)):
                store(matrix, (top + i) * width + at, load(source, (top + i) * width + at) - sums)
        for i in range(top, min(top + 4, size)):
            row = pointer(matrix, i * width)
            for above in range(top, i):
                _add(row, -matrix[above * width + i], pointer(matrix, above * width), first, width)
            row[i] += shift
            diagonal = source[i * width + i] + shift
            dependent = abs(row[i]) <= _ROUNDING * diagonal
            if not (dependent or row[i] > _LEAST_PIVOT * abs(diagonal)):
                return -1
            n_dependent += dependent
            scale = spread(0.0 if dependent else 1 / np.sqrt(row[i]))
            for at in range(first, width, WIDTH):
                store(row, at, load(row, at) * scale)
    return n_dependent


@kernel
def _solve_backwards(matrix: Any, size: int, width: int, solution: Any) -> None:
    for i in range(size - 1, -1, -1):
        row = pointer(matrix, i * width + i)
        rest = solution[i] - _dot(pointer(row, 1), pointer(solution, i + 1), size - 1 - i)
        solution[i] = rest * (1 / row[0]) if row[0] else 0.0


@kernel
def _fill_null_space(source: Any, matrix: Any, size: int, width: int, n_scores: int, basis: Any) -> None:
    """Make a singular problem into a regular one whose solution is that of the pseudo-inverse.

    Each null direction of the factor gets eigenvalue one, and is taken out of the right-hand sides.
    """
    n_found = 0
    for column in range(size):
        if matrix[column * width + column]:
            continue
        vector = pointer(basis, n_found * width)
        for i in range(width):
            vector[i] = matrix[i * width + column] if i < column else 0.0
        _solve_backwards(matrix, column, width, vector)
        vector[column] = -1.0
        for earlier in range(n_found):
            other = pointer(basis, earlier * width)
            _add(vector, -_dot(vector, other, size), other, 0, width)
        scale = 1 / np.sqrt(_dot(vector, vector, size))
        for side in range(size, size + n_scores):
            vector[side] = 0.0
        for i in range(column + 1):
            vector[i] *= scale
            for side in range(size, size + n_scores):
                vector[side] -= vector[i] * source[i * width + side]
        for i in range(column + 1):
            _add(pointer(source, i * width), vector[i], vector, i - i % WIDTH, width)
        n_found += 1


@inline
def _has_faint_direction(between: Any, n_scores: int, size: int) -> bool:
    """Judge the spread of the class means by the pivots of its matrix, largest first."""
    whole = 0.0
    for a in range(n_scores):
        whole += between[a * n_scores + a]
    for _ in range(min(n_scores - 1, size)):
        top = 0
        for a in range(n_scores):
            if between[a * n_scores + a] > between[top * n_scores + top]:
                top = a
        pivot = between[top * n_scores + top]
        if pivot <= _CLEAR * whole:
            return True
        for a in range(n_scores):
            factor = between[top * n_scores + a] / pivot
            for b in range(n_scores if a != top else 0):
                between[a * n_scores + b] -= factor * between[top * n_scores + b]
        between[top * n_scores + top] = 0.0
    return False


@kernel
def answer(
    system: Any, masks: np.ndarray, scratch: Any, scores: np.ndarray, codes: np.ndarray, solved: np.ndarray
) -> None:
    """Fill the ``scores`` of each mask that can be ``solved``, or its class ``codes`` if there is room."""
    (n_columns, n_train), n_scores, n_padded = system.train.shape, len(system.sides), system.test.shape[1]
    source, between, columns = pointer(scratch[0], 0), pointer(scratch[1], 0), pointer(scratch[2], 0)
    for mask in range(len(masks)):
        size = 0
        for column in range(n_columns):
            columns[size] = column
            size += masks[mask, column] & system.live[column]
        if not 0 < size < n_train:
            continue
        width = -(-(size + n_scores) // WIDTH) * WIDTH
        matrix = pointer(source, (size + 3) * width)
        solutions = pointer(matrix, (size + 3) * width)
        _gather(system, columns, size, source, width)
        # The factor exists with the floor taken off the diagonal only if every eigenvalue is above it.
        if system.floor and _factor(source, -system.floor, size, width, matrix):
            if _factor(source, 0.0, size, width, matrix) <= 0:
                continue
            _fill_null_space(source, matrix, size, width, n_scores, solutions)
            if _factor(source, -system.floor, size, width, matrix):
                continue
        if _factor(source, system.shift, size, width, matrix):
            continue
        for score in range(n_scores):
            for i in range(size):
                solutions[score * width + i] = matrix[i * width + size + score]
        for a in range(len(system.priors)):
            for b in range(a + 1):
                product = _dot(pointer(solutions, a * width), pointer(solutions, b * width), size)
                product *= np.sqrt(system.priors[a] * system.priors[b])
                between[a * n_scores + b] = between[b * n_scores + a] = product
        if _has_faint_direction(between, len(system.priors), size):
            continue
        out = pointer(scores, 0 if codes.shape[1] else mask * n_scores * n_padded)
        for score in range(n_scores):
            solution, offset = pointer(solutions, score * width), system.offsets[score]
            if len(system.priors):
                offset -= _dot(solution, solution, size) / 2
            _solve_backwards(matrix, size, width, solution)
            for at in range(0, n_padded, WIDTH):
                sums = spread(offset)
                for i in range(size):
                    sums = multiply_add(
                        spread(solution[i]), load(system.test, columns[i] * n_padded + at), sums
                    )
                store(out, score * n_padded + at, sums)
        for row in range(codes.shape[1]):
            winner, best = int(n_scores == 1 and out[row] > 0), out[row]
            for score in range(1, n_scores):
                winner = score if out[score * n_padded + row] > best else winner
                best = max(best, out[score * n_padded + row])
            codes[mask, row] = system.present[np.uintp(winner)]
        solved[mask] = True
