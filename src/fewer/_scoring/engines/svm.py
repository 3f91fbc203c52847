"""The linear support vector machine, one class against one, by dual coordinate descent.

Each row has a coefficient between zero and its signed cost, and the normal is the sum of the rows
times their coefficients. The intercept is not penalised, so the coefficients must sum to zero. An
augmented Lagrangian enforces that, with the intercept as its multiplier, so that coefficients can
move one at a time. The kernels store float32 rows of ``width`` numbers, padded with zeros to whole vectors.
"""

from typing import NamedTuple

import numpy as np
from sklearn.svm import SVC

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
from fewer._run import Masks
from fewer._scoring.engines.base import (
    Engine,
    EngineUnsupported,
    FoldData,
    Job,
    check_settings,
    require,
    row_weights,
)

# Ctrl-C waits for the kernel to return, which a hard problem delays.
_MASKS_PER_CALL = 32
# How far a row may be on the wrong side of its margin, which is 1 from the boundary. The fine
# tolerance applies while some rows lie so near the boundary that the ordinary one could flip them.
_TOLERANCE, _FINE_TOLERANCE = 0.01, 1e-5
# Decision values that differ by less than this owe their order to where a solver stops.
_MIN_SPREAD = 0.5
# The weight of the Lagrangian's penalty: a share of the mean squared row, plus a term that keeps the
# intercept moving where the rows or the costs are tiny.
_PENALTY_SHARE, _MIN_PENALTY = 0.1, 4.0
# Stepping past each coordinate's optimum speeds up correlated columns.
_OVER_RELAXATION = 1.4
# After this many steps for each row, SVC is likely to be quicker.
_MAX_STEPS = 3000
# After this many steps for each row, the fine tolerance no longer applies.
_MAX_REFINING_STEPS = 150

#: The rows, their width, and each row's signed cost, coefficient and step size.
_Problem = tuple[Pointer, int, Pointer, Pointer, Pointer]


class _Loaded(NamedTuple):
    rows: np.ndarray  # centred float32; the training rows come first, class by class
    costs: np.ndarray  # C times each training row's weight
    starts: np.ndarray  # where each class starts
    present: np.ndarray  # and its code


class SVMEngine(Engine):
    """Solves the problem of ``SVC(kernel="linear")`` by another route: a borderline row can differ."""

    name = "svm"
    models = (SVC,)
    exact = False

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(model, kernel=("linear",), max_iter=(-1,), break_ties=(False,))
        if job.response == "predict_proba":
            raise EngineUnsupported("SVC calibrates its probabilities on folds of its own")
        check_settings(model)
        if model.tol > 0.01 or np.isinf(model.C):
            raise EngineUnsupported(f"SVC has tol={model.tol!r} and C={model.C!r}")

    def load(self, fold: FoldData) -> _Loaded:
        costs = self.job.model.C * row_weights(self.job, fold)
        order = np.argsort(fold.y, kind="stable")
        order = order[costs[order] > 0]
        present, starts = np.unique(fold.y[order], return_index=True)
        if len(present) < max(2, len(np.unique(fold.y))):
            raise EngineUnsupported("a fold has only one class to learn from, or a class of no weight")
        rows = np.concatenate([fold.train[order], fold.test])
        # The intercept is not penalised, so centring changes no answer and keeps offsets out of float32.
        rows -= rows[: len(order)].mean(axis=0)
        if np.abs(rows).max(initial=0) > 1e15:
            raise EngineUnsupported("the table has values too large for float32")
        return _Loaded(rows.astype(np.float32), costs[order], np.append(starts, len(order)), present)

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        n_rows, n_train = len(loaded.rows), len(loaded.costs)
        width = padded(int(masks.sum(axis=1).max()))
        scratch = (
            aligned_zeros((n_rows + n_train + 3, width), np.float32),
            np.empty(3 * (n_train + 1)),
            np.empty(n_train + masks.shape[1] + 4, np.intp),
            np.empty((n_rows - n_train, len(loaded.present)), np.intp),
        )
        out = np.empty((len(masks), n_rows - n_train))
        for start in range(0, len(masks), _MASKS_PER_CALL):
            part = slice(start, start + _MASKS_PER_CALL)
            _fit_masks(loaded, masks[part], self.job.response == "predict", scratch, out[part])
        if self.job.response == "decision_function" and out.shape[1] > 1:
            out[np.ptp(out, axis=1) < _MIN_SPREAD] = np.nan
        return out


@inline
def _dot(a: Pointer, b: Pointer, width: int) -> float:
    sums = load(a, 0) * load(b, 0)
    for at in range(WIDTH, width, WIDTH):
        sums = multiply_add(load(a, at), load(b, at), sums)
    return total(sums)


@inline
def _step(problem: _Problem, row: int, miss: float) -> float:
    """The change in a row's coefficient, when its decision value falls short of its label by ``miss``."""
    _, _, costs, coefficients, steps = problem
    cost, old = costs[row], coefficients[row]
    return min(max(miss * steps[row], min(cost, 0.0) - old), max(cost, 0.0) - old)


@inline
def _sweep(
    problem: _Problem, active: Pointer, n_active: int, normal: Pointer, state: tuple[float, ...]
) -> tuple[int, float, float]:
    """Step each active row in turn. Returns the number still active, the worst miss and the pull.

    Each step depends on the normal that the previous one left, which would stall the processor. So four
    rows are measured at once against the old normal, and corrected by their products with each other.
    """
    rows, width, costs, coefficients, _ = problem
    intercept, pull, penalty, slack = state
    n_kept, worst = 0, 0.0
    for start in range(0, n_active, 4):
        i, j, k, m = active[start], active[start + 1], active[start + 2], active[start + 3]
        ni = nj = nk = nm = ij = ik = im = jk = jm = km = spread(np.float32(0))
        for at in range(0, width, WIDTH):
            a, b = load(rows, i * width + at), load(rows, j * width + at)
            c, d, n = load(rows, k * width + at), load(rows, m * width + at), load(normal, at)
            ni, nj = multiply_add(n, a, ni), multiply_add(n, b, nj)
            nk, nm = multiply_add(n, c, nk), multiply_add(n, d, nm)
            ij, ik, im = multiply_add(a, b, ij), multiply_add(a, c, ik), multiply_add(a, d, im)
            jk, jm, km = multiply_add(b, c, jk), multiply_add(b, d, jm), multiply_add(c, d, km)
        level = intercept + pull
        miss_i = np.copysign(1.0, costs[i]) - level - total(ni)
        miss_j = np.copysign(1.0, costs[j]) - level - total(nj)
        miss_k = np.copysign(1.0, costs[k]) - level - total(nk)
        miss_m = np.copysign(1.0, costs[m]) - level - total(nm)
        by_i = _step(problem, i, miss_i)
        miss_j -= by_i * (total(ij) + penalty)
        by_j = _step(problem, j, miss_j)
        miss_k = miss_k - by_i * (total(ik) + penalty) - by_j * (total(jk) + penalty)
        by_k = _step(problem, k, miss_k)
        miss_m = miss_m - by_i * (total(im) + penalty) - by_j * (total(jm) + penalty)
        miss_m -= by_k * (total(km) + penalty)
        by_m = _step(problem, m, miss_m)
        pull += penalty * (by_i + by_j + by_k + by_m)
        for at in range(0, width, WIDTH):
            n = multiply_add(spread(np.float32(by_i)), load(rows, i * width + at), load(normal, at))
            n = multiply_add(spread(np.float32(by_j)), load(rows, j * width + at), n)
            n = multiply_add(spread(np.float32(by_k)), load(rows, k * width + at), n)
            store(normal, at, multiply_add(spread(np.float32(by_m)), load(rows, m * width + at), n))
        for row, by, miss in ((i, by_i, miss_i), (j, by_j, miss_j), (k, by_k, miss_k), (m, by_m, miss_m)):
            coefficients[row] += by
            moved = abs(by) > 1e-14 * abs(costs[row])
            worst = max(worst, abs(miss) * moved)
            # Shrinking: a row that is held at its bound becomes inactive until the next full check.
            active[n_kept] = row
            n_kept += (moved | (abs(miss) <= slack)) & (costs[row] != 0)
    return n_kept, worst, pull


@kernel
def _descend(
    rows: Pointer, n_rows: int, width: int, costs: Pointer, normal: Pointer, work: Pointer, active: Pointer
) -> bool:
    """Find the normal for rows with signed costs, and tell whether the descent converged.

    ``normal`` must start at zero. ``rows`` and ``costs`` need space for one more row, ``work`` for
    ``2 * (n_rows + 1)`` numbers and ``active`` for ``n_rows + 3``.
    """
    coefficients, steps = work, pointer(work, n_rows + 1)
    problem = rows, width, costs, coefficients, steps
    penalty = all_costs = 0.0
    for row in range(n_rows):
        steps[row] = _dot(pointer(rows, row * width), pointer(rows, row * width), width)
        penalty += _PENALTY_SHARE * steps[row] / n_rows
        all_costs += abs(costs[row])
    penalty += _MIN_PENALTY / all_costs
    for row in range(n_rows):
        coefficients[row], steps[row], active[row] = 0.0, 1 / (steps[row] / _OVER_RELAXATION + penalty), row
    # A sweep takes rows in fours, and this row of zeros pads the last group.
    costs[n_rows] = coefficients[n_rows] = steps[n_rows] = 0.0
    for at in range(0, width, WIDTH):
        store(rows, n_rows * width + at, spread(np.float32(0)))
    intercept = pull = 0.0  # the pull is the penalty times the sum of the coefficients
    n_active, slack, goal, draw = n_rows, 1.0, 0.1, 1
    # A small problem gets a tighter tolerance: it is cheap, and has too few rows for a reliable n_near.
    tolerance = _TOLERANCE * min(1.0, n_rows / 150) ** 2 + _FINE_TOLERANCE
    budget = last_check = _MAX_STEPS * n_rows
    while budget > 0:
        budget -= n_active + 4
        for i in range(1, n_active):
            draw = (draw * 1664525 + 1013904223) & 0xFFFFFFFF
            other = (draw * (i + 1)) >> 32
            active[i], active[other] = active[other], active[i]
        active[n_active] = active[n_active + 1] = active[n_active + 2] = n_rows
        n_active, worst, pull = _sweep(problem, active, n_active, normal, (intercept, pull, penalty, slack))
        level = intercept + pull
        intercept += pull / 2  # a full step can oscillate for ever with classes of few rows
        slack = 0.3 * max(worst, abs(pull))
        if worst > goal and budget > last_check - 5 * n_rows:
            continue
        # Check every row, and reactivate those that would move.
        n_active, n_near, worst, last_check = 0, 0, abs(pull), budget - n_rows
        for row in range(n_rows):
            miss = np.copysign(1.0, costs[row]) - level - _dot(pointer(rows, row * width), normal, width)
            n_near += abs(np.copysign(1.0, costs[row]) - miss) < 4 * goal
            moves = abs(_step(problem, row, miss)) > 1e-14 * abs(costs[row])
            worst = max(worst, abs(miss) * moves)
            active[n_active] = row
            n_active += moves | (abs(miss) <= slack)
        if worst <= _FINE_TOLERANCE or (worst <= tolerance and 100 * n_near <= n_rows):
            return True
        budget, goal = last_check, max(0.7 * tolerance if worst > tolerance else 0.0, 0.2 * worst)
        # Once the steps for refining are spent, the ordinary tolerance is enough.
        if worst <= _TOLERANCE and budget < (_MAX_STEPS - _MAX_REFINING_STEPS) * n_rows:
            return True
    return False


@kernel
def _quantile(values: Pointer, costs: Pointer, n_rows: int, target: float, left: Pointer) -> float:
    """The least value at which the costs of the values up to it reach ``target``."""
    for row in range(n_rows):
        left[row] = row
    found = np.inf
    while n_rows:
        pivot, reached, n_kept = values[left[n_rows // 2]], 0.0, 0
        for i in range(n_rows):
            reached += abs(costs[left[i]]) * (values[left[i]] <= pivot)
        if reached >= target:
            found, side = pivot, -1.0
        else:
            target, side = target - reached, 1.0
        for i in range(n_rows):
            left[n_kept] = left[i]
            n_kept += (values[left[i]] - pivot) * side > 0
        n_rows = n_kept
    return found


@inline
def _intercept(
    rows: Pointer, n_rows: int, width: int, costs: Pointer, normal: Pointer, work: Pointer, left: Pointer
) -> float:
    """The intercept of least hinge loss. Where that is a range, its middle, as in libsvm."""
    positive, n_unequal = 0.0, 0
    for row in range(n_rows):
        n_unequal += abs(costs[row]) != abs(costs[0])
        work[row] = np.copysign(1.0, costs[row]) - _dot(pointer(rows, row * width), normal, width)
        positive += max(costs[row], 0.0)
    low = _quantile(work, costs, n_rows, positive * (1 - 1e-10), left)
    high = _quantile(work, costs, n_rows, positive * (1 + 1e-10), left)
    # With unequal costs, libsvm's rounding may leave it at either end of the range, or in the middle.
    return np.nan if high - low > _TOLERANCE and n_unequal else (low + high) / 2


@kernel
def _fit_masks(
    fold: _Loaded, masks: Masks, vote: bool, scratch: tuple[np.ndarray, ...], out: np.ndarray
) -> None:
    """Fill ``out`` (n_masks, n_test) with class codes, or without ``vote`` with decision values.

    A mask that does not converge gets NaN. ``scratch`` holds float32 vectors for the mask's part of the
    table and for one pair of classes, float64 and intp for ``_descend``, and each test row's votes.
    """
    n_rows, n_columns = fold.rows.shape
    n_train, n_classes, n_test = len(fold.costs), len(fold.present), out.shape[1]
    vectors, reals, integers, votes = scratch
    costs, work = pointer(reals, 0), pointer(reals, n_train + 1)
    active, columns = pointer(integers, 0), pointer(integers, n_train + 3)
    for mask in range(len(masks)):
        size = 0
        for column in range(n_columns):
            columns[size] = column
            size += masks[mask, column]
        width = padded(size)
        normal, centre, table = pointer(vectors, 0), pointer(vectors, width), pointer(vectors, 2 * width)
        pair = pointer(table, n_rows * width)
        for row in range(n_rows):
            source, target = pointer(fold.rows, row * n_columns), pointer(table, row * width)
            store(target, width - WIDTH, spread(np.float32(0)))
            for i in range(size):
                target[i] = source[columns[i]]
        votes.fill(0)
        solved = True
        for first in range(n_classes):
            for second in range(first + 1, n_classes if solved else 0):
                for at in range(0, 2 * width, WIDTH):
                    store(normal, at, spread(np.float32(0)))
                n_pair = 0
                for label in (first, second):
                    for row in range(fold.starts[label], fold.starts[label + 1]):
                        active[n_pair] = row
                        costs[n_pair] = fold.costs[row] if label == second else -fold.costs[row]
                        n_pair += 1
                # Centred on the pair, the rows are far better conditioned.
                for i in range(n_pair):
                    add_scaled(centre, np.float32(1 / n_pair), pointer(table, active[i] * width), 0, width)
                for i in range(n_pair):
                    for at in range(0, width, WIDTH):
                        store(pair, i * width + at, load(table, active[i] * width + at) - load(centre, at))
                solved = solved and _descend(pair, n_pair, width, costs, normal, work, active)
                intercept = _intercept(pair, n_pair, width, costs, normal, work, active)
                solved = solved and not np.isnan(intercept)
                intercept -= _dot(centre, normal, width)
                for row in range(n_test):
                    decision = _dot(pointer(table, (n_train + row) * width), normal, width) + intercept
                    votes[row, second if decision > -4 * _FINE_TOLERANCE else first] += 1
                    out[mask, row] = decision
        for row in range(n_test):
            winner = 0
            for label in range(n_classes):
                if votes[row, label] > votes[row, winner]:
                    winner = label
            if vote or not solved:
                out[mask, row] = fold.present[winner] if solved else np.nan
