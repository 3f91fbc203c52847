"""Dual coordinate descent for a linear SVM whose intercept is not penalised.

Each row has a coefficient between zero and its signed cost, and the normal is the sum of the rows
times their coefficients. A free intercept makes the coefficients sum to zero. That is enforced by an
augmented Lagrangian, whose multiplier is the intercept, so coefficients can move one at a time.
"""

from typing import Any

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import WIDTH, load, multiply_add, pointer, spread, store, total

# How far a row may be on the wrong side of its margin, which is 1 from the boundary. The
# second figure is the aim while some rows lie so near the boundary that the first could flip them.
_TOLERANCE, _FINE = 0.01, 1e-5
# The weight of the Lagrangian's penalty: a share of the mean squared row, plus enough to move the
# intercept where the rows or the costs are tiny.
_STIFFNESS, _LEAST_PULL = 0.1, 4.0
# Stepping past each coordinate's optimum speeds up correlated columns.
_OVERSHOOT = 1.4
# Steps for each row after which the real solver is likely to be the quicker, and those for refining.
_PATIENCE, _REFINING = 3000, 150


@inline
def _dot(a: Any, b: Any, width: int) -> float:
    sums = load(a, 0) * load(b, 0)
    for at in range(WIDTH, width, WIDTH):
        sums = multiply_add(load(a, at), load(b, at), sums)
    return total(sums)


@inline
def _add(target: Any, factor: float, source: Any, width: int) -> None:
    factors = spread(np.float32(factor))
    for at in range(0, width, WIDTH):
        store(target, at, multiply_add(factors, load(source, at), load(target, at)))


@inline
def _step(problem: Any, row: int, miss: float) -> float:
    """The change in a row's coefficient, when its decision value falls short of its label by ``miss``."""
    _, _, costs, coefficients, steps = problem
    cost, old = costs[row], coefficients[row]
    return min(max(miss * steps[row], min(cost, 0.0) - old), max(cost, 0.0) - old)


@inline
def _sweep(problem: Any, active: Any, n_active: int, normal: Any, state: Any) -> tuple[int, float, float]:
    """Move each active row's coefficient in turn. Returns the rows kept, the worst miss and the pull.

    Each step waits for the normal that the last one left. So four rows are measured at once against
    the old normal, and their products with each other make up the difference.
    """
    rows, width, costs, coefficients, _ = problem
    intercept, pull, stiffness, slack = state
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
        miss_j -= by_i * (total(ij) + stiffness)
        by_j = _step(problem, j, miss_j)
        miss_k = miss_k - by_i * (total(ik) + stiffness) - by_j * (total(jk) + stiffness)
        by_k = _step(problem, k, miss_k)
        miss_m = miss_m - by_i * (total(im) + stiffness) - by_j * (total(jm) + stiffness)
        miss_m -= by_k * (total(km) + stiffness)
        by_m = _step(problem, m, miss_m)
        pull += stiffness * (by_i + by_j + by_k + by_m)
        for at in range(0, width, WIDTH):
            n = multiply_add(spread(np.float32(by_i)), load(rows, i * width + at), load(normal, at))
            n = multiply_add(spread(np.float32(by_j)), load(rows, j * width + at), n)
            n = multiply_add(spread(np.float32(by_k)), load(rows, k * width + at), n)
            store(normal, at, multiply_add(spread(np.float32(by_m)), load(rows, m * width + at), n))
        for row, by, miss in ((i, by_i, miss_i), (j, by_j, miss_j), (k, by_k, miss_k), (m, by_m, miss_m)):
            coefficients[row] += by
            moved = abs(by) > 1e-14 * abs(costs[row])
            worst = max(worst, abs(miss) * moved)
            # A row that presses against its bound sits out until the others have settled.
            active[n_kept] = row
            n_kept += (moved | (abs(miss) <= slack)) & (costs[row] != 0)
    return n_kept, worst, pull


@kernel
def _descend(rows: Any, n_rows: int, width: int, costs: Any, normal: Any, work: Any, active: Any) -> bool:
    """Find the normal for rows with signed costs, and tell whether the descent converged."""
    coefficients, steps = work, pointer(work, n_rows + 1)
    problem = rows, width, costs, coefficients, steps
    stiffness = all_costs = 0.0
    for row in range(n_rows):
        steps[row] = _dot(pointer(rows, row * width), pointer(rows, row * width), width)
        stiffness += _STIFFNESS * steps[row] / n_rows
        all_costs += abs(costs[row])
    stiffness += _LEAST_PULL / all_costs
    for row in range(n_rows):
        coefficients[row], steps[row], active[row] = 0.0, 1 / (steps[row] / _OVERSHOOT + stiffness), row
    # A blank row fills the last four of a sweep.
    costs[n_rows] = coefficients[n_rows] = steps[n_rows] = 0.0
    for at in range(0, width, WIDTH):
        store(rows, n_rows * width + at, spread(np.float32(0)))
    intercept = pull = 0.0  # the pull is the stiffness times the sum of the coefficients
    n_active, slack, goal, draw = n_rows, 1.0, 0.1, 1
    # Few rows are cheap to solve, and too few to show whether the boundary is crowded.
    tolerance = _TOLERANCE * min(1.0, n_rows / 150) ** 2 + _FINE
    budget = recall = _PATIENCE * n_rows
    while budget > 0:
        budget -= n_active + 4
        for i in range(1, n_active):
            draw = (draw * 1664525 + 1013904223) & 0xFFFFFFFF
            other = (draw * (i + 1)) >> 32
            active[i], active[other] = active[other], active[i]
        active[n_active] = active[n_active + 1] = active[n_active + 2] = n_rows
        n_active, worst, pull = _sweep(problem, active, n_active, normal, (intercept, pull, stiffness, slack))
        level = intercept + pull
        intercept += pull / 2  # a whole step can swing for ever between classes of few rows
        slack = 0.3 * max(worst, abs(pull))
        if worst > goal and budget > recall - 5 * n_rows:
            continue
        # Measure every row, and call back those that would move.
        n_active, n_near, worst, recall = 0, 0, abs(pull), budget - n_rows
        for row in range(n_rows):
            miss = np.copysign(1.0, costs[row]) - level - _dot(pointer(rows, row * width), normal, width)
            n_near += abs(np.copysign(1.0, costs[row]) - miss) < 4 * goal
            moves = abs(_step(problem, row, miss)) > 1e-14 * abs(costs[row])
            worst = max(worst, abs(miss) * moves)
            active[n_active] = row
            n_active += moves | (abs(miss) <= slack)
        if worst <= _FINE or (worst <= tolerance and 100 * n_near <= n_rows):
            return True
        budget, goal = recall, max(0.7 * tolerance if worst > tolerance else 0.0, 0.2 * worst)
        # Refining is worth little time, and is left at the first good point after it.
        if worst <= _TOLERANCE and budget < (_PATIENCE - _REFINING) * n_rows:
            return True
    return False


@kernel
def _quantile(values: Any, costs: Any, n_rows: int, target: float, left: Any) -> float:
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
def _intercept(rows: Any, n_rows: int, width: int, costs: Any, normal: Any, work: Any, left: Any) -> float:
    """The intercept of least hinge loss. Where that is a range, its middle, as in libsvm."""
    positive = 0.0
    for row in range(n_rows):
        work[row] = np.copysign(1.0, costs[row]) - _dot(pointer(rows, row * width), normal, width)
        positive += max(costs[row], 0.0)
    low = _quantile(work, costs, n_rows, positive * (1 - 1e-10), left)
    return (low + _quantile(work, costs, n_rows, positive * (1 + 1e-10), left)) / 2


@kernel
def answer(fold: Any, masks: np.ndarray, vote: bool, scratch: Any, out: np.ndarray) -> None:
    """Fill ``out`` with each mask's class codes, or without ``vote`` its decision values."""
    n_rows, n_columns = fold.rows.shape
    n_train, n_classes, n_test = len(fold.costs), len(fold.present), out.shape[1]
    room, reals, whole, votes = scratch
    costs, work = pointer(reals, 0), pointer(reals, n_train + 1)
    active, columns = pointer(whole, 0), pointer(whole, n_train + 3)
    for mask in range(len(masks)):
        size = 0
        for column in range(n_columns):
            columns[size] = column
            size += masks[mask, column]
        width = -(-size // WIDTH) * WIDTH
        normal, centre, table = pointer(room, 0), pointer(room, width), pointer(room, 2 * width)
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
                    _add(centre, 1 / n_pair, pointer(table, active[i] * width), width)
                for i in range(n_pair):
                    for at in range(0, width, WIDTH):
                        store(pair, i * width + at, load(table, active[i] * width + at) - load(centre, at))
                solved = solved and _descend(pair, n_pair, width, costs, normal, work, active)
                intercept = _intercept(pair, n_pair, width, costs, normal, work, active)
                intercept -= _dot(centre, normal, width)
                for row in range(n_test):
                    decision = _dot(pointer(table, (n_train + row) * width), normal, width) + intercept
                    votes[row, second if decision > -4 * _FINE else first] += 1
                    out[mask, row] = decision
        for row in range(n_test):
            winner = 0
            for label in range(n_classes):
                if votes[row, label] > votes[row, winner]:
                    winner = label
            if vote or not solved:
                out[mask, row] = fold.present[winner] if solved else np.nan
