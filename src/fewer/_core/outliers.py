"""Cells far from all the others, such as a typing slip or -999 for "missing".

A long tail is no outlier, however long. Only a value beyond an empty gap is: one that is much wider than
the range of the values before it.
"""

import numpy as np

#: A gap is at least this many times as wide as the values inside it.
MIN_GAP = 2.0
# At most this share of a column's cells lies beyond a gap, not counting a common value at the other end.
_MAX_SHARE = 0.2
# Among a few codes, such as 0, 1 and 4, a gap must be wider: by this many steps between codes.
_EXTRA_STEPS = 4
_MIN_ROWS = 20
_BLOCK_CELLS = 2**21


def inlier_range(numbers: np.ndarray, min_gap: float = MIN_GAP) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest inlier; an infinity on a side that has no outlier."""
    low, high = np.full(numbers.shape[1], -np.inf), np.full(numbers.shape[1], np.inf)
    if len(numbers) >= _MIN_ROWS:
        step = max(1, _BLOCK_CELLS // len(numbers))
        for block in (slice(at, at + step) for at in range(0, numbers.shape[1], step)):
            columns = np.array(numbers[:, block].T, dtype=np.float64, order="C")
            columns.sort(axis=1)
            high[block] = _highest_inlier(columns, min_gap)
            low[block] = -_highest_inlier(np.sort(-columns, axis=1), min_gap)
    return low, high


def clip_outliers(values: np.ndarray) -> np.ndarray:
    """One or several columns, with each outlier moved to the nearest inlier."""
    columns = values.reshape(len(values), -1)
    return columns.clip(*inlier_range(columns)).reshape(values.shape)


def _highest_inlier(columns: np.ndarray, min_gap: float) -> np.ndarray:
    """``columns`` has a row for each, in rising order with NaN last."""
    each, last = np.arange(len(columns)), np.maximum(np.count_nonzero(columns == columns, axis=1) - 1, 0)
    base = columns[each, (_MAX_SHARE * last).astype(np.intp)][:, None]
    n_above = np.count_nonzero(columns > base, axis=1)
    first = np.maximum(last - np.maximum(_MAX_SHARE * n_above, 1).astype(np.intp), 0)
    with np.errstate(all="ignore"):
        spans = columns[each, last] - base[:, 0], columns[each, first] - base[:, 0]
        suspects = np.flatnonzero((spans[0] > (1 + min_gap) * spans[1]) & (last + 1 >= _MIN_ROWS))
        values = columns[suspects]
        gaps, inside = np.diff(values, axis=1), values[:, :-1] - base[suspects]
        is_step = (gaps > 0) & (inside >= 0)
        widening = 1 + _EXTRA_STEPS / (np.cumsum(is_step, axis=1) - is_step)
        is_gap = (inside > 0) & (gaps > min_gap * widening * inside)
    is_gap &= np.arange(gaps.shape[1]) >= first[suspects, None]
    highest = np.full(len(columns), np.inf)
    highest[suspects] = np.where(is_gap, values[:, :-1], np.inf).min(axis=1, initial=np.inf)
    return highest
