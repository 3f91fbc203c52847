"""Decision trees by gini, entropy or squared error, grown for many masks at once.

Masks whose trees agree down to a node share that node: each of their columns is scanned once, and
they part only where their best columns differ. A node that no test row reaches is not grown.

A node is a block of the uint32 arena: its training rows, its test rows, then for each column still in
use the column's number, a length and that many rows by falling value. A child's block is its
parent's, filtered, so the kernels never sort.
"""

from math import ceil
from numbers import Integral
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import Pointer, pointer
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

# Masks grown together. A larger batch would share few more nodes, and give each more columns to skip.
_MASKS_PER_CALL = 256
# The ways to scan a column for its best split.
_BY_MEAN, _BY_WEIGHTED_MEAN = 0, 1  # squared error, and gini for two classes
_BY_TWO_COUNTS = 2  # entropy for two classes, without weights
_BY_COUNTS, _BY_WEIGHTS = 3, 4  # any other classification, without weights and with them
# As in scikit-learn, closer values are not split, and a node with less impurity is a leaf.
_MIN_GAP, _EPSILON = np.float32(1e-7), np.finfo(np.float64).eps

# A task is a node still to be made, for the masks ``members[first:last]``. Its parent is ``arena[block:end]``
# and has ``n_train`` and ``n_test`` rows. Those on one side of the split are written to ``arena[into:]``.
_TASK_INTEGERS = "block", "end", "n_train", "n_test", "depth", "column", "above", "first", "last", "into"
_TASK = np.dtype((np.record, [*((name, np.intp) for name in _TASK_INTEGERS), ("threshold", np.float64)]))

#: A node's number of training rows, their weight, their sum of weighted targets, and each class's weight.
_Node = tuple[int, float, float, Pointer]
#: What ``_prepare_scans`` computes for each row and each cut, then space for the classes' counts and weights.
_Work = tuple[Pointer, Pointer, Pointer, Pointer]


class _Rules(NamedTuple):
    scan: int
    entropy: bool
    n_classes: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_weight: float
    min_gain: float


class _Loaded(NamedTuple):
    values: np.ndarray  # float32, (n_columns, n_train + n_test + 1); last comes the least training value
    lists: np.ndarray  # for each column, the rows above that value, highest first, then that value's index
    starts: np.ndarray  # where each column's list starts
    labels: np.ndarray
    weights: np.ndarray
    amounts: np.ndarray  # the target times the weight
    terms: np.ndarray  # what a class of so many rows adds to a node's purity
    rules: _Rules


class TreeEngine(Engine):
    """Equal to scikit-learn apart from the choice among equally good splits."""

    name = "tree"
    models = (DecisionTreeClassifier, DecisionTreeRegressor)
    # Nearly every full-grown tree has such a tie, so scores differ as they would with another random_state.
    exact = False
    whole_batches = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        require(
            job.model,
            criterion=("gini", "entropy", "log_loss", "squared_error"),
            splitter=("best",),
            max_features=(None,),
            max_leaf_nodes=(None,),
            ccp_alpha=(0,),
            monotonic_cst=(None,),
            categorical_features=(None,),
        )
        check_settings(job.model)

    def load(self, fold: FoldData) -> _Loaded:
        weights = row_weights(self.job, fold)
        rules, kept = self._rules(weights), weights > 0
        train = fold.train[kept]
        with np.errstate(over="ignore"):
            values = np.vstack([train, fold.test, train.min(axis=0)]).T.astype(np.float32, order="C")
        if not np.isfinite(values).all():
            raise EngineUnsupported("the table has values too large for float32")
        y, weights = fold.y[kept], weights[kept].astype(np.float64)
        train = values[:, : len(y)]
        # Leaving out the rows at the least value makes sparse and 0/1 columns cheap.
        lengths = (train > values[:, -1:]).sum(axis=1) + 1
        lists = np.argsort(-train, axis=1).astype(np.uint32)[np.arange(len(y)) < lengths[:, None]]
        lists[np.cumsum(lengths) - 1] = values.shape[1] - 1
        labels = (y if rules.n_classes else np.zeros(len(y))).astype(np.uint32)
        counts = np.arange(len(y) + 1.0)
        terms = xlogy(counts, counts) if rules.entropy else counts**2
        starts = np.concatenate([[0], np.cumsum(lengths)])
        return _Loaded(values, lists, starts, labels, weights, weights * y, terms, rules)

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        shares = self.job.response == "predict_proba"
        n_test = loaded.values.shape[1] - len(loaded.labels) - 1
        out = np.empty((len(masks), n_test, self.job.n_classes if shares else 1))
        for start in range(0, len(masks), _MASKS_PER_CALL):
            part = slice(start, start + _MASKS_PER_CALL)
            _grow(loaded, masks[part], shares, out[part])
        return out if shares else out[..., 0]

    def _rules(self, weights: np.ndarray) -> _Rules:
        model, n_classes, n_rows = self.job.model, self.job.n_classes, len(weights)
        entropy = model.criterion in ("entropy", "log_loss")
        min_leaf, min_split = (
            int(size) if isinstance(size, Integral) else ceil(size * n_rows)
            for size in (model.min_samples_leaf, model.min_samples_split)
        )
        min_weight = float(model.min_weight_fraction_leaf * weights.sum())
        min_gain = float(model.min_impurity_decrease * weights.sum()) or -np.inf
        if unweighted := (weights == 1).all():
            min_leaf = max(min_leaf, ceil(min_weight))
        if n_classes <= 2 and not entropy:
            scan = _BY_MEAN if unweighted else _BY_WEIGHTED_MEAN
            min_gain /= 2 if n_classes else 1  # gini is twice the variance of a 0/1 target
        elif unweighted:
            scan = _BY_TWO_COUNTS if n_classes == 2 else _BY_COUNTS
        else:
            scan = _BY_WEIGHTS
        min_gain *= float(np.log(2)) if entropy else 1
        depth = int(min(model.max_depth or n_rows, n_rows))
        min_split = max(min_split, 2 * min_leaf)
        return _Rules(scan, entropy, n_classes, depth, min_split, min_leaf, min_weight, min_gain)


def _grow(fold: _Loaded, masks: Masks, shares: bool, out: np.ndarray) -> None:
    """Fill ``out``, of shape (n_masks, n_test, 1 or n_classes), with what each mask's tree answers."""
    block, chosen, starts = _root_block(fold, masks)
    n_columns, n_rows = fold.values.shape
    # A node's load is its masks times its rows. The heaviest child reuses its block, and any other child
    # has at most half its load, which bounds the depth of the stack.
    n_levels = (len(masks) * n_rows).bit_length()
    tasks = np.zeros(2 * (len(masks) + n_levels), _TASK)
    tasks[0] = (0, len(block), len(fold.labels), out.shape[1], 0, 0, 1, 0, len(masks), 0, -np.inf)
    arena = np.empty(3 * len(block), np.uint32)
    arena[: len(block)] = block
    n_tasks, members = 1, np.arange(len(masks))
    reals = np.empty((5, max(n_columns, n_rows, fold.rules.n_classes + 1)))
    integers = np.empty((5, max(n_columns, n_rows, 2 * fold.rules.n_classes, len(masks))), np.intp)
    while n_tasks := _run_tasks(
        fold, chosen, starts, members, tasks, n_tasks, arena, reals, integers, shares, out
    ):
        arena = np.concatenate([arena, arena])


@inline
def _term(weight: float, entropy: bool) -> float:
    return weight * np.log(max(weight, 1e-300)) if entropy else weight * weight


@inline
def _better(best: tuple[float, int], gain: float, cut: int, is_allowed: bool) -> tuple[float, int]:
    """Keep the better of two cuts, without a branch. Of equals, scikit-learn takes the lower threshold."""
    gain = gain if is_allowed else -np.inf
    return max(best[0], gain), cut if gain >= best[0] else best[1]


@inline
def _scan(
    fold: _Loaded, column: int, rows: Pointer, length: int, node: _Node, work: _Work
) -> tuple[float, int]:
    """A column's largest fall in weighted impurity, and how many of its ``rows`` that puts above the cut."""
    n_rows, weight, _, totals = node
    excesses, scales, counts, sums = work
    scan, entropy, n_classes, _, _, min_leaf, min_weight, _ = fold.rules
    values = pointer(fold.values, column * fold.values.shape[1])
    labels, terms, weights = pointer(fold.labels, 0), pointer(fold.terms, 0), pointer(fold.weights, 0)
    cuts, best = range(1, min(length, n_rows - min_leaf + 1)), (-np.inf, 0)
    above = purity = excess = upper = lower = 0.0
    least = max(min_weight, _EPSILON * weight)
    if scan == _BY_MEAN:
        for cut in cuts:
            excess += excesses[rows[cut - 1]]
            best = _better(best, excess * excess * scales[cut], cut, _can_split(values, rows, cut, min_leaf))
    elif scan == _BY_WEIGHTED_MEAN:
        for cut in cuts:
            excess += excesses[rows[cut - 1]]
            above += weights[rows[cut - 1]]
            is_allowed = _can_split(values, rows, cut, min_leaf) & (min(above, weight - above) >= least)
            best = _better(best, excess * excess / (above * (weight - above) * weight), cut, is_allowed)
    elif scan == _BY_TWO_COUNTS:
        ones, all_ones = 0, int(totals[1])
        purity = terms[all_ones] + terms[n_rows - all_ones] - terms[n_rows]
        for cut in cuts:
            ones += labels[rows[cut - 1]]
            upper = terms[ones] + terms[cut - ones]
            lower = terms[all_ones - ones] + terms[n_rows - all_ones - cut + ones]
            best = _better(best, upper + lower - scales[cut], cut, _can_split(values, rows, cut, min_leaf))
    else:
        for label in range(n_classes):
            counts[2 * label], counts[2 * label + 1] = 0, int(totals[label])
            sums[label] = 0.0
            lower += terms[int(totals[label])] if scan == _BY_COUNTS else _term(totals[label], entropy)
        purity = lower - scales[0] if entropy else lower / weight
    if scan == _BY_COUNTS:
        for cut in cuts:
            label = labels[rows[cut - 1]]
            taken, left = counts[2 * label], counts[2 * label + 1]
            counts[2 * label], counts[2 * label + 1] = taken + 1, left - 1
            upper += terms[taken + 1] - terms[taken]
            lower += terms[left - 1] - terms[left]
            above += 1
            if entropy:
                gain = upper + lower - scales[cut]
            else:
                gain = (upper * (weight - above) + lower * above) * scales[cut]
            best = _better(best, gain, cut, _can_split(values, rows, cut, min_leaf))
    elif scan == _BY_WEIGHTS:
        for cut in cuts:
            label, step = labels[rows[cut - 1]], weights[rows[cut - 1]]
            before, after = sums[label], sums[label] + step
            sums[label] = after
            upper += _term(after, entropy) - _term(before, entropy)
            lower += _term(totals[label] - after, entropy) - _term(totals[label] - before, entropy)
            above += step
            below = weight - above
            if entropy:
                gain = upper + lower - _term(above, True) - _term(below, True)
            else:
                gain = upper / above + lower / below
            is_allowed = _can_split(values, rows, cut, min_leaf) & (min(above, below) >= least)
            best = _better(best, gain, cut, is_allowed)
    return best[0] - purity, best[1]


@inline
def _can_split(values: Pointer, rows: Pointer, cut: int, min_leaf: int) -> bool:
    return (values[rows[cut - 1]] > values[rows[cut]] + _MIN_GAP) & (cut >= min_leaf)


@inline
def _prepare_scans(fold: _Loaded, rows: Pointer, node: _Node, work: _Work) -> None:
    """Work out once what the scans of all columns need: a number for each row and one for each cut."""
    n_rows, weight, amount, _ = node
    excesses, scales, _, _ = work
    divisor = weight if fold.rules.scan == _BY_MEAN else 1.0
    for i in range(n_rows):
        excesses[rows[i]] = fold.amounts[rows[i]] * weight - amount * fold.weights[rows[i]]
        if fold.rules.entropy:
            scales[i] = fold.terms[i] + fold.terms[n_rows - i]
        else:
            scales[i] = 1 / (divisor * i * (n_rows - i))
    scales[0] = _term(weight, True)


@inline
def _filter(source: Pointer, length: int, wanted: Pointer, target: Pointer) -> int:
    """Copy the wanted rows and count them. Having no branch, it may write one entry beyond that count."""
    count = 0
    for i in range(length):
        row = source[i]
        target[count] = row
        count += wanted[row]
    return count


@inline
def _summarise(fold: _Loaded, rows: Pointer, n_rows: int, totals: Pointer) -> tuple[float, float, bool]:
    """A node's weight, its sum of weighted targets, and whether it is pure. Fills ``totals`` by class."""
    n_classes, weight, amount, impurity = fold.rules.n_classes, 0.0, 0.0, 0.0
    for label in range(n_classes + 1):
        totals[label] = 0.0
    for i in range(n_rows):
        totals[fold.labels[rows[i]]] += fold.weights[rows[i]]
        weight += fold.weights[rows[i]]
        amount += fold.amounts[rows[i]]
    for label in range(n_classes):
        impurity += totals[label] > 0
    for i in range(0 if n_classes else n_rows):
        impurity += (
            fold.weights[rows[i]] * (fold.amounts[rows[i]] / fold.weights[rows[i]] - amount / weight) ** 2
        )
    return weight, amount, impurity <= (1.0 if n_classes else _EPSILON * weight)


@inline
def _predict_leaf(
    fold: _Loaded, node: _Node, tests: Pointer, n_test: int, shares: bool, out: Pointer
) -> None:
    """Give a leaf's response to its test rows, in one mask's part of the output."""
    _, weight, amount, totals = node
    n_classes, n_train, winner = fold.rules.n_classes, len(fold.labels), 0
    for label in range(n_classes):
        if totals[label] > totals[winner]:
            winner = label
    for i in range(n_test):
        if shares:
            for label in range(n_classes):
                out[(tests[i] - n_train) * n_classes + label] = totals[label] / weight
        else:
            out[tests[i] - n_train] = winner if n_classes else amount / weight


@inline
def _tie_rank(column: int, salt: int) -> int:
    """A hash of the column and the node that settles equal gains, so that no column always wins them."""
    mixed = (column + 1) * 0x2545F4914F6CDD1D + salt * 0x1B873593CC9E2D51
    return (mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D


@kernel
def _root_block(fold: _Loaded, masks: Masks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The block of all rows, and the masks as lists of columns with where each list starts."""
    n_columns, n_rows = len(fold.values), fold.values.shape[1] - 1
    used, size, n_chosen = np.zeros(n_columns, np.intp), n_rows, 0
    for mask in range(len(masks)):
        for column in range(n_columns):
            used[column] += masks[mask, column]
    for column in range(n_columns):
        n_chosen += used[column]
        size += 2 + fold.starts[column + 1] - fold.starts[column] if used[column] else 0
    chosen, starts, at = np.empty(n_chosen + 1, np.uint32), np.zeros(len(masks) + 1, np.intp), 0
    for mask in range(len(masks)):
        for column in range(n_columns):
            chosen[at] = column
            at += masks[mask, column]
        starts[mask + 1] = at
    block, at = np.empty(size, np.uint32), n_rows
    for row in range(n_rows):
        block[row] = row
    for column in range(n_columns):
        if used[column]:
            length = fold.starts[column + 1] - fold.starts[column]
            block[at], block[at + 1] = column, length
            source, target = pointer(fold.lists, fold.starts[column]), pointer(block, at + 2)
            for i in range(length):
                target[i] = source[i]
            at += 2 + length
    return block, chosen, starts


@kernel
def _run_tasks(
    fold: _Loaded,
    chosen: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    tasks: np.ndarray,
    n_tasks: int,
    arena: np.ndarray,
    reals: np.ndarray,
    integers: np.ndarray,
    shares: bool,
    out: np.ndarray,
) -> int:
    """Work off the stack of tasks. Returns how many are left, which is none unless the arena is full.

    Mask ``m`` has the columns ``chosen[starts[m]:starts[m + 1]]``. ``members`` lists the masks, and is
    reordered so that those of one node lie together. ``reals`` and ``integers`` are scratch space.
    """
    rules, width, span = fold.rules, reals.shape[1], integers.shape[1]
    gain_of, totals, list_of = pointer(reals, 0), pointer(reals, width), pointer(integers, 4 * span)
    wanted, n_above, choice = pointer(integers, 0), pointer(integers, span), pointer(integers, 2 * span)
    work = (
        pointer(reals, 2 * width),
        pointer(reals, 3 * width),
        pointer(integers, 3 * span),
        pointer(reals, 4 * width),
    )
    wanted[fold.values.shape[1] - 1] = 1  # the least value closes every list
    while n_tasks:
        task = tasks[n_tasks - 1]
        source, end, into, first, last = task.block, task.end, task.into, task.first, task.last
        if into + end - source >= len(arena):
            break
        n_tasks -= 1
        values = pointer(fold.values, task.column * fold.values.shape[1])
        n_parent = task.n_train + task.n_test
        parent, rows, depth = pointer(arena, source), pointer(arena, into), task.depth
        for i in range(n_parent):
            wanted[parent[i]] = (values[parent[i]] > task.threshold) == task.above
        n_train = _filter(parent, task.n_train, wanted, rows)
        tests = pointer(rows, n_train)
        n_test = _filter(pointer(parent, task.n_train), task.n_test, wanted, tests)
        if not n_test:
            continue
        weight, amount, pure = _summarise(fold, rows, n_train, totals)
        node = n_train, weight, amount, totals
        is_leaf = pure or depth >= rules.max_depth or n_train < rules.min_split

        # Filter and scan each column that one of the masks has. NaN marks the others.
        at, source = into + n_train + n_test, end if is_leaf else source + n_parent
        if not is_leaf:
            _prepare_scans(fold, rows, node, work)
        position = source
        while position < end:
            gain_of[arena[position]] = np.nan
            position += 2 + arena[position + 1]
        for member in range(first, first if is_leaf else last):
            for i in range(starts[members[member]], starts[members[member] + 1]):
                gain_of[chosen[np.uintp(i)]] = -np.inf
        while source < end:
            column, n_listed = np.intp(arena[source]), np.intp(arena[source + 1])
            source += 2 + n_listed
            if np.isnan(gain_of[column]):
                continue
            listed = pointer(arena, at + 2)
            length = _filter(pointer(arena, source - n_listed), n_listed, wanted, listed)
            if length > 1:
                arena[at], arena[at + 1] = column, length
                list_of[column] = at + 2
                at += 2 + length
                gain_of[column], n_above[column] = _scan(fold, column, listed, length, node, work)

        salt = np.intp(rows[0]) + (n_train << 24)
        for member in range(first, last):
            mask, best, winner = members[member], -np.inf, np.intp(-1)
            for i in range(starts[mask], starts[mask] if is_leaf else starts[mask + 1]):
                column = np.intp(chosen[np.uintp(i)])
                gain = gain_of[column]
                if gain > best or (gain == best and _tie_rank(column, salt) > _tie_rank(winner, salt)):
                    best, winner = gain, column
            choice[mask] = winner if best > -np.inf and best + _EPSILON * weight >= rules.min_gain else -1
            if choice[mask] < 0:
                _predict_leaf(
                    fold, node, tests, n_test, shares, pointer(out, mask * out.shape[1] * out.shape[2])
                )

        # Masks that chose the same column go on together.
        bottom, heaviest, most = n_tasks, n_tasks, 0
        while first < last:
            column, stop = choice[members[first]], first + 1
            for member in range(first + 1, last):
                if choice[members[member]] == column:
                    members[stop], members[member] = members[member], members[stop]
                    stop += 1
            for above in range(2 if column >= 0 else 0):
                values = pointer(fold.values, column * fold.values.shape[1])
                around = pointer(arena, list_of[column] + n_above[column] - 1)
                child = tasks[n_tasks]
                child.block, child.end, child.into, child.depth = into, at, at, depth + 1
                child.n_train, child.n_test, child.first, child.last = n_train, n_test, first, stop
                child.column, child.above = column, above
                child.threshold = np.float64(values[around[0]]) / 2 + np.float64(values[around[1]]) / 2
                load = (stop - first) * (n_above[column] if above else n_train - n_above[column])
                if load > most:
                    heaviest, most = n_tasks, load
                n_tasks += 1
            first = stop
        if most:  # the heaviest child goes to the bottom, so it runs last and may overwrite this block
            tasks[n_tasks] = tasks[heaviest]
            tasks[heaviest] = tasks[bottom]
            tasks[bottom] = tasks[n_tasks]
            tasks[bottom].into = into
    return n_tasks
