"""Logistic regression with an L2 penalty on many column subsets, for the engine and the stand-in alike.

It takes conjugate gradients with a Newton step along each. They are preconditioned by the Hessian at the
start, which is a part of one Gram matrix that all subsets share. A step is then two passes over the cells.
"""

from typing import NamedTuple, Self

import numpy as np

from fewer._compiled.cholesky import factorise, solve_backwards
from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    WIDTH,
    Pointer,
    add_scaled,
    aligned_zeros,
    load,
    multiply_add,
    padded,
    pointer,
    spread,
    store,
    total,
)
from fewer._compiled.links import LOGISTIC, SOFTMAX, apply_link
from fewer._run import Masks

# Rows are taken two vectors at a time, so that one sum need not wait for the last.
_BLOCK = 2 * WIDTH
# No step moves the logits by more than this, at root mean square: far from the optimum, Newton overshoots.
_MAX_MOVE = 2.0
# With more columns than this there is no Gram matrix, and only its diagonal preconditions.
_MAX_GRAM_COLUMNS = 1_000
# A factor is worth making if it costs no more than this many steps.
_FACTOR_STEPS = 40
# A fitted model is surer than the classes' shares are, so its Hessian is about this part of the first.
_SURENESS = 0.5
_MASKS_PER_CALL = 64

f32 = np.float32


class LogisticFold(NamedTuple):
    """Inputs are standardised, with their penalties changed to match. The last one is the intercept's."""

    cells: np.ndarray  # float32 (n_inputs + 1, padded n_train + padded n_test)
    outputs: np.ndarray  # float32 (n_scores, padded n_train); two classes have one score
    weights: np.ndarray  # float32 (padded n_train,), zero in the padding
    penalties: np.ndarray  # of each input, for a penalty of 1 on its own scale
    gram: np.ndarray  # or empty
    start: np.ndarray  # the intercepts of a model without inputs
    curvature: float  # the sum of the rows' weighted curvatures

    @classmethod
    def of(
        cls,
        train: np.ndarray,
        test: np.ndarray,
        outputs: np.ndarray,
        weights: np.ndarray,
        *,
        intercept: bool = True,
    ) -> Self:
        """``outputs`` has a 0/1 row for each class, or for the second of two."""
        (n_train, n_inputs), shares = train.shape, weights / weights.sum()
        n_padded, n_test = (-(-len(part) // _BLOCK) * _BLOCK for part in (train, test))
        centre = shares @ train * intercept
        centred = train - centre
        scales = np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred))
        # The penalty holds an input that hardly varies at zero.
        scales = np.maximum(scales, 1e-9 * np.abs(centre) + 1e-15)
        cells = aligned_zeros((n_inputs + 1, n_padded + n_test), f32)
        cells[:-1, :n_train], cells[-1] = (centred / scales).T, intercept
        cells[:-1, n_padded : n_padded + len(test)] = ((test - centre) / scales).T.clip(-1e30, 1e30)
        padded_outputs, padded_weights = (
            aligned_zeros((*each.shape[:-1], n_padded), f32) for each in (outputs, weights)
        )
        padded_outputs[:, :n_train], padded_weights[:n_train] = outputs, weights
        prior = (outputs @ weights + 1e-3) / (weights.sum() + 2e-3)
        start = (np.log(prior) - np.log1p(-prior) * (len(prior) == 1)) * intercept
        each_row, gram = _SURENESS * float(np.mean(prior * (1 - prior))), np.empty((0, 0))
        if n_inputs <= _MAX_GRAM_COLUMNS:
            rooted = cells[:, :n_padded] * np.sqrt(each_row * padded_weights)
            gram = (rooted @ rooted.T).astype(np.float64)
        penalties = np.append(scales**-2.0, 0)
        return cls(
            cells, padded_outputs, padded_weights, penalties, gram, start, each_row * float(weights.sum())
        )

    def logits(
        self, masks: Masks, penalty: float, tolerance: float, max_steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The padded test rows' logits, as (n_masks, n_scores, n_rows), and which fits converged.

        A fit ends at a step that moves the logits by about the root of ``tolerance``.
        """
        (n_scores, n_train), size = self.outputs.shape, int(masks.sum(axis=1).max()) + 1
        width = padded(size)
        # The factor costs a sixth of the size cubed, and a step twice the cells, at twice the speed.
        most = min(size, len(self.gram), int((6 * _FACTOR_STEPS * n_train * n_scores) ** 0.5))
        scratch = (
            aligned_zeros((3, n_scores, n_train), f32),
            aligned_zeros((2, n_train), f32),
            aligned_zeros((5 * n_scores + 1, width), np.float64),
            aligned_zeros((2, most + 3, padded(most)), np.float64),
            np.empty(masks.shape[1] + 1, np.intp),
        )
        out = np.empty((len(masks), n_scores, self.cells.shape[1] - n_train), f32)
        converged = np.empty(len(masks), bool)
        for first in range(0, len(masks), _MASKS_PER_CALL):
            part = slice(first, first + _MASKS_PER_CALL)
            _fit(
                self,
                masks[part],
                float(penalty),
                float(tolerance),
                max_steps,
                scratch,
                out[part],
                converged[part],
            )
        return out, converged


@inline
def _combine(
    cells: Pointer, stride: int, columns: Pointer, size: int, slopes: Pointer, n_rows: int, out: Pointer
) -> None:
    for row in range(0, n_rows, _BLOCK):
        front = back = spread(f32(0))
        for i in range(size):
            slope, at = spread(f32(slopes[i])), columns[i] * stride + row
            front = multiply_add(slope, load(cells, at), front)
            back = multiply_add(slope, load(cells, at + WIDTH), back)
        store(out, row, front)
        store(out, row + WIDTH, back)


@inline
def _product(a: Pointer, b: Pointer, n_rows: int) -> float:
    front = back = spread(f32(0))
    for row in range(0, n_rows, _BLOCK):
        front = multiply_add(load(a, row), load(b, row), front)
        back = multiply_add(load(a, row + WIDTH), load(b, row + WIDTH), back)
    return np.float64(total(front + back))


@inline
def _factor_hessian(
    fold: LogisticFold, columns: Pointer, size: int, penalty: float, source: Pointer, factor: Pointer
) -> bool:
    width = padded(size)
    for at in range((size + 3) * width):
        source[at] = 0.0
    for i in range(size):
        row, gram = pointer(source, i * width), pointer(fold.gram, columns[i] * len(fold.gram))
        for j in range(i, size):
            row[j] = gram[columns[j]]
        row[i] += penalty * fold.penalties[columns[i]]
    # The shift is above the rounding of a Gram matrix in float32.
    return not factorise(source, 1e-5 * fold.curvature, size, width, factor)


@inline
def _precondition(factor: Pointer, size: int, rest: Pointer, solution: Pointer) -> None:
    """Solve for the right-hand side ``rest``, which is used up."""
    width = padded(size)
    for i in range(size):
        solution[i] = rest[i] / factor[i * width + i]
        add_scaled(rest, -solution[i], pointer(factor, i * width), i - i % WIDTH, width)
    solve_backwards(factor, size, width, solution)


@inline
def _along(
    weights: Pointer, shares: Pointer, change: Pointer, n_scores: int, n_rows: int
) -> tuple[float, float]:
    """The loss's curvature along a change of the logits, and that change's weighted sum of squares."""
    curvature = squares = spread(f32(0))
    for row in range(0, n_rows, WIDTH):
        mean = second = plain = spread(f32(0))
        for at in range(row, n_scores * n_rows, n_rows):
            moved = load(change, at)
            mean = multiply_add(load(shares, at), moved, mean)
            second = multiply_add(load(shares, at) * moved, moved, second)
            plain = multiply_add(moved, moved, plain)
        curvature = multiply_add(load(weights, row), second - mean * mean, curvature)
        squares = multiply_add(load(weights, row), plain, squares)
    return np.float64(total(curvature)), np.float64(total(squares))


@kernel
def _fit(
    fold: LogisticFold,
    masks: Masks,
    penalty: float,
    tolerance: float,
    max_steps: int,
    scratch: tuple[np.ndarray, ...],
    out: np.ndarray,
    converged: np.ndarray,
) -> None:
    (n_scores, n_train), stride, width = fold.outputs.shape, fold.cells.shape[1], scratch[2].shape[1]
    cells, weights, columns = pointer(fold.cells, 0), pointer(fold.weights, 0), pointer(scratch[4], 0)
    logits, shares, change, residuals, spare = (
        scratch[0][0],
        scratch[0][1],
        scratch[0][2],
        scratch[1][0],
        scratch[1][1],
    )
    length = n_scores * width
    slopes, descent, last = (
        pointer(scratch[2], 0),
        pointer(scratch[2], length),
        pointer(scratch[2], 2 * length),
    )
    scaled, direction, rest = pointer(last, length), pointer(last, 2 * length), pointer(last, 3 * length)
    source, factor = pointer(scratch[3], 0), pointer(scratch[3], scratch[3].size // 2)
    mass = 0.0
    for row in range(n_train):
        mass += weights[row]
    for mask in range(len(masks)):
        size = 0
        for column in range(masks.shape[1]):
            columns[size] = column
            size += masks[mask, column]
        columns[size] = masks.shape[1]
        size += 1
        is_factored = size + 3 <= scratch[3].shape[1] and _factor_hessian(
            fold, columns, size, penalty, source, factor
        )
        for at in range(5 * length):
            slopes[at] = 0.0
        for score in range(n_scores):
            slopes[score * width + size - 1] = fold.start[score]
            for row in range(n_train):
                logits[score, row] = fold.start[score]
        norm, converged[mask] = np.inf, False
        for _ in range(max_steps):
            apply_link(logits, SOFTMAX if n_scores > 1 else LOGISTIC, shares, residuals, spare)
            new_norm = overlap = 0.0
            for score in range(n_scores):
                first = score * width
                for row in range(n_train):
                    residuals[row] = (fold.outputs[score, row] - shares[score, row]) * weights[row]
                for i in range(size):
                    own = penalty * fold.penalties[columns[i]]
                    pull = _product(pointer(cells, columns[i] * stride), pointer(residuals, 0), n_train)
                    descent[first + i] = rest[i] = pull - own * slopes[first + i]
                    scaled[first + i] = rest[i] / (fold.curvature + own)
                if is_factored:
                    _precondition(factor, size, rest, pointer(scaled, first))
                for at in range(first, first + size):
                    new_norm += scaled[at] * descent[at]
                    overlap += scaled[at] * last[at]
            # Polak and Ribière's direction, which starts afresh where the last one no longer helps.
            carried, norm, slope, stiffness = (
                max(0.0, (new_norm - overlap) / norm),
                new_norm + 1e-300,
                0.0,
                0.0,
            )
            for score in range(n_scores):
                for i in range(size):
                    at = score * width + i
                    direction[at], last[at] = scaled[at] + carried * direction[at], descent[at]
                    slope += descent[at] * direction[at]
                    stiffness += penalty * fold.penalties[columns[i]] * direction[at] ** 2
                own_change = pointer(change, score * n_train)
                _combine(cells, stride, columns, size, pointer(direction, score * width), n_train, own_change)
            curvature, squares = _along(weights, pointer(shares, 0), pointer(change, 0), n_scores, n_train)
            move = np.sqrt(squares / (mass * n_scores))
            step = slope / max(curvature + stiffness, abs(slope) * move / _MAX_MOVE, 1e-300)
            add_scaled(slopes, step, direction, 0, length)
            add_scaled(pointer(logits, 0), f32(step), pointer(change, 0), 0, n_scores * n_train)
            if (step * move) ** 2 < tolerance:
                converged[mask] = True
                break
        for score in range(n_scores):
            answers = pointer(out, (mask * n_scores + score) * out.shape[2])
            _combine(
                pointer(cells, n_train),
                stride,
                columns,
                size,
                pointer(slopes, score * width),
                out.shape[2],
                answers,
            )
