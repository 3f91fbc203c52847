"""Cholesky factors for kernels, in float64. A matrix is stored by rows of ``width``, in whole vectors."""

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    WIDTH,
    Pointer,
    add_scaled,
    load,
    multiply_add,
    pointer,
    spread,
    store,
    total,
)

# A pivot below this share of its diagonal entry has lost too many digits.
_MIN_PIVOT = 1e-11
# A pivot below this share counts as zero.
_ZERO_PIVOT = 1e-13


@inline
def dot(a: Pointer, b: Pointer, length: int) -> float:
    sums, whole = spread(0.0), length - length % WIDTH
    for at in range(0, whole, WIDTH):
        sums = multiply_add(load(a, at), load(b, at), sums)
    result = total(sums)
    for at in range(whole, length):
        result += a[at] * b[at]
    return result


@kernel
def factorise(source: Pointer, shift: float, size: int, width: int, matrix: Pointer) -> int:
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
                add_scaled(row, -matrix[above * width + i], pointer(matrix, above * width), first, width)
            row[i] += shift
            diagonal = source[i * width + i] + shift
            dependent = abs(row[i]) <= _ZERO_PIVOT * diagonal
            if not (dependent or row[i] > _MIN_PIVOT * abs(diagonal)):
                return -1
            n_dependent += dependent
            scale = spread(0.0 if dependent else 1 / np.sqrt(row[i]))
            for at in range(first, width, WIDTH):
                store(row, at, load(row, at) * scale)
    return n_dependent


@kernel
def solve_backwards(matrix: Pointer, size: int, width: int, solution: Pointer) -> None:
    """Back-substitute in place. A dependent column gets the coefficient 0."""
    for i in range(size - 1, -1, -1):
        row = pointer(matrix, i * width + i)
        rest = solution[i] - dot(pointer(row, 1), pointer(solution, i + 1), size - 1 - i)
        solution[i] = rest * (1 / row[0]) if row[0] else 0.0
