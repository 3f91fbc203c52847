"""The default procedure's second stage: prune prototypes and open their intervals, one prototype at a time.

Distances are those of ``open_prototypes``. The kernels share these arguments, all reals being float32:

- ``columns`` (n_features, n_rows) and ``labels`` are the validation rows.
- ``boxes`` (2, n_features, n_prototypes) holds lower and upper corners. An open interval is [0, 1].
- ``owners`` and ``sizes`` hold each prototype's class and its sum of weights.
- ``nearest`` (2, n_rows) holds each row's least distance to its own class and to any other, and
  ``holders`` the prototypes at those distances. Both are updated in place.
"""

from dataclasses import replace

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._fam_bso.training import OpenModel, Training
from fewer._models.prototypes import Prototypes

# Rows to learn from, over all passes.
_MAX_ROWS = 20_000
# Validation uses jittered copies of the rows: at most this many copies, and this many rows in all.
_MAX_COPIES = 8
_MAX_VALIDATION_ROWS = 32_000
# Each pass's largest box, as a share of what the vigilance allows. Skewed columns need small boxes.
_BOX_SIZES = (1.0, 1.0, 0.5, 0.25)
# A jittered row moves by this share of its offset from one of its nearest neighbours.
_JITTER = 0.7
_NEIGHBOURS = 5
_MAX_REFERENCES = 4000
# The price of a prototype is phased in, so that the weakest leave first.
_PRICE_STEPS = np.array([0.25, 0.5, 1.0])

_F = np.float32


def learn_simple_model(training: Training, price: float, rng: np.random.Generator) -> OpenModel:
    """Pool the prototypes of several shuffled passes, then prune and open them. ``price`` is in rows."""
    training = training.sample(_MAX_ROWS, rng)
    n_rows = len(training.labels)
    models = [
        replace(training, vigilance=1 - size * (1 - training.vigilance))
        .of_rows(rng.permutation(n_rows))
        .learn()
        for size in _BOX_SIZES[: _MAX_ROWS // n_rows]
    ]
    pool = Prototypes(*map(np.concatenate, zip(*models, strict=True)))
    copies = min(_MAX_COPIES, _MAX_VALIDATION_ROWS // n_rows)
    rows, labels = _jittered(training.rows, copies, rng), np.tile(training.labels, copies)
    return prune_and_open(
        pool, rows, labels, training.sources, training.choice, _PRICE_STEPS * price * copies
    )


def _jittered(rows: np.ndarray, copies: int, rng: np.random.Generator) -> np.ndarray:
    """Stand-ins for unseen rows. Boxes drawn around the training rows would score too well on those."""
    neighbours = _neighbours(rows)
    picked = neighbours[np.arange(len(rows)), rng.integers(neighbours.shape[1], size=(copies, len(rows)))]
    moves = (rows[picked] - rows) * rng.choice([-_JITTER, _JITTER], (copies, *rows.shape))
    return np.vstack(rows + moves).clip(0, 1)


def _neighbours(rows: np.ndarray) -> np.ndarray:
    """Each row's nearest others among the first rows, which are a random sample."""
    references = rows[:_MAX_REFERENCES]
    count, lengths = min(_NEIGHBOURS, len(references) - 1), np.vecdot(references, references)
    found = []
    for start in range(0, len(rows), 256):
        distances = lengths - 2 * rows[start : start + 256] @ references.T
        np.fill_diagonal(distances[:, start:], np.inf)
        found.append(np.sort(distances.argpartition(count - 1)[:, :count]))
    return np.vstack(found)


def prune_and_open(
    pool: Prototypes,
    rows: np.ndarray,
    labels: np.ndarray,
    sources: np.ndarray,
    choice: float,
    prices: np.ndarray,
) -> OpenModel:
    """Review every prototype, newest first, once for each price. A class never loses its last one."""
    columns = np.ascontiguousarray(rows.T, dtype=np.float32)
    boxes = np.array([pool.lower.T, pool.upper.T], dtype=np.float32, order="C")
    starts = np.searchsorted(sources, np.arange(sources[-1] + 2))
    survivors, alpha = np.arange(len(pool.labels)), np.float32(choice)
    nearest, work = np.empty((2, len(rows)), dtype=np.float32), np.empty((4, len(rows)), dtype=np.float32)
    for price in prices:
        owners, alive = pool.labels[survivors], np.ones(len(survivors), dtype=np.bool_)
        model = columns, labels, boxes, owners, (1 - (boxes[1] - boxes[0])).sum(axis=0)
        holders, gaps = np.full((2, len(rows)), -1), np.empty(len(owners), dtype=np.float32)
        _withdraw(-1, *model, alive, alpha, nearest, holders, gaps)
        counts = np.bincount(owners)
        for j in reversed(range(len(owners))):
            alive[j] = False
            _withdraw(j, *model, alive, alpha, nearest, holders, gaps)
            asked = price if counts[owners[j]] > 1 else -np.inf
            alive[j] = _review(j, asked, *model, starts, alpha, nearest, holders, work)
            counts[owners[j]] -= not alive[j]
        survivors, boxes = survivors[alive], np.ascontiguousarray(boxes[:, :, alive])
    mask = np.logical_or.reduceat((boxes[0] > 0) | (boxes[1] < 1), starts[:-1]).T
    return OpenModel(Prototypes(pool.weights[survivors], pool.labels[survivors]), mask)


@inline
def _gap(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    below, above = low - value, value - high
    gap = below if below > above else above
    return gap if gap > _F(0) else _F(0)


@inline
def _credit(lead: np.float32, total: np.float32) -> float:
    """From -1/2 for a row that is clearly wrong to 1/2 for one that is clearly right."""
    share = lead / (total + 0.05)
    return 0.5 * share / np.sqrt(share * share + 0.01)


@kernel
def _withdraw(
    j: int,
    columns: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    owners: np.ndarray,
    sizes: np.ndarray,
    alive: np.ndarray,
    choice: np.float32,
    nearest: np.ndarray,
    holders: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Reassign the rows that prototype ``j`` holds to the nearest prototypes that are ``alive``."""
    for side in range(2):
        for s in range(len(labels)):
            if holders[side, s] != j:
                continue
            for q in range(len(owners)):
                gaps[q] = choice
            for i in range(len(columns)):
                value, lower, upper = columns[i, s], boxes[0, i], boxes[1, i]
                for q in range(len(owners)):
                    gaps[q] += _gap(value, lower[q], upper[q])
            for q in range(len(owners)):
                eligible = alive[q] & ((owners[q] != labels[s]) == side)
                gaps[q] = gaps[q] / (choice + sizes[q]) if eligible else _F(1)
            least, holder = _F(1), -1
            for q in range(len(owners)):
                if gaps[q] < least:
                    least, holder = gaps[q], q
            nearest[side, s], holders[side, s] = least, holder


@kernel
def _review(
    j: int,
    price: float,
    columns: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    owners: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    choice: np.float32,
    nearest: np.ndarray,
    holders: np.ndarray,
    work: np.ndarray,
) -> bool:
    """Readmit a withdrawn prototype if it gains at least ``price``, and open each column that hurts it.

    Column ``c`` covers the features from ``starts[c]`` up to ``starts[c + 1]``. ``work`` (4, n_rows)
    is scratch space.
    """
    gaps, trial, to_beat, opposed = work[0], work[1], work[2], work[3]
    n_rows, owner = len(labels), owners[j]
    for s in range(n_rows):
        own, rival = nearest[0, s], nearest[1, s]
        gaps[s] = choice
        to_beat[s], opposed[s] = (own, rival) if labels[s] == owner else (rival, own)
    size, best_gain = _F(0), -np.inf
    # The first turn adds up all the features. Each later one tries taking a column's away.
    for turn in range(len(starts)):
        first, last, sign = (
            (0, len(columns), _F(1)) if turn == 0 else (starts[turn - 1], starts[turn], _F(-1))
        )
        change = _F(0)
        for i in range(first, last):
            change += _F(1) - (boxes[1, i, j] - boxes[0, i, j])
        trial_size = size + sign * change
        if turn and (change == 0 or trial_size < 1e-3):
            continue
        for s in range(n_rows):
            trial[s] = gaps[s]
        for i in range(first, last):
            values, low, high = columns[i], boxes[0, i, j], boxes[1, i, j]
            for s in range(n_rows):
                trial[s] += sign * _gap(values[s], low, high)
        scale, gain = _F(1) / (choice + trial_size), 0.0
        for s in range(n_rows):
            distance = trial[s] * scale
            if distance < to_beat[s]:
                beaten, other = to_beat[s], opposed[s]
                moved = _credit(other - distance, other + distance) - _credit(other - beaten, other + beaten)
                gain += moved if labels[s] == owner else -moved
        if turn == 0 and gain < price:
            return False
        if gain > best_gain:
            size, best_gain = trial_size, gain
            for s in range(n_rows):
                gaps[s] = trial[s]
            for i in range(first, last if turn else 0):
                boxes[0, i, j], boxes[1, i, j] = 0, 1
    sizes[j] = size
    for s in range(n_rows):
        distance = gaps[s] / (choice + size)
        if distance < to_beat[s]:
            side = np.intp(labels[s] != owner)
            nearest[side, s], holders[side, s] = distance, j
    return True
