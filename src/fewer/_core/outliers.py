"""Cells far from all the others: a few slips, or a code such as -999 for "missing".

They lie beyond an empty gap that is much wider than the values before it. So a long tail holds no outlier,
however long it is, and nor does a second cluster of many values.
"""

import numpy as np
from scipy import sparse

from fewer._core.table import Numbers, Sparse

# A gap is at least this many times as wide as the values inside it, counted from this quantile of them.
_MIN_GAP, _BASE_QUANTILE = 2.0, 0.2
# Among a few values, such as 0, 1 and 4, a gap must be wider: by this many steps between them.
_EXTRA_STEPS = 4
# Slips are at most this many, or in a column at most this share. A model could learn more of a target's.
_MAX_SLIPS, _MAX_SLIP_SHARE = 3, 0.01
_MIN_ROWS = 20
_BLOCK_CELLS, _MAX_SPARSE_CELLS = 2**21, 2**23


def inlier_range(numbers: Numbers, *, nearly: bool = False) -> np.ndarray:
    """Each column's lowest and highest inlier, in two rows; an infinity on a side that has no outlier.

    ``nearly`` also counts what could be an outlier once any one row is left out.
    """
    limits, n_rows = np.full((2, numbers.shape[1]), [[-np.inf], [np.inf]]), numbers.shape[0]
    if n_rows < _MIN_ROWS:
        return limits
    if sparse.issparse(numbers):
        columns = _most_peaked(numbers, _MAX_SPARSE_CELLS // n_rows)
        limits[:, columns] = inlier_range(numbers[:, columns].toarray(), nearly=nearly)
        return limits
    max_slips, step = int(max(_MAX_SLIPS, _MAX_SLIP_SHARE * n_rows)) + nearly, max(1, _BLOCK_CELLS // n_rows)
    for block in (slice(at, at + step) for at in range(0, numbers.shape[1], step)):
        for side, sign in enumerate((-1, 1)):
            values = np.multiply(numbers[:, block].T, sign, dtype=np.float64, order="C")
            values.sort(axis=1)
            min_gap = _MIN_GAP / (3 if nearly else 1)
            for at in _suspects(values, sign, max_slips, min_gap):
                limits[side, block.start + at] = sign * _last_inlier(values[at], sign, max_slips, min_gap)
    return limits


def clip_slips(target: np.ndarray) -> np.ndarray:
    """A target of one or several outputs, with up to three far values a side moved to the nearest inlier."""
    outputs = target.reshape(len(target), -1)
    low, high = inlier_range(outputs)
    few_below, few_above = (far.sum(axis=0) <= _MAX_SLIPS for far in (outputs < low, outputs > high))
    return outputs.clip(np.where(few_below, low, -np.inf), np.where(few_above, high, np.inf)).reshape(
        target.shape
    )


def _most_peaked(numbers: Sparse, most: int) -> np.ndarray:
    """The columns whose largest stored value stands out furthest from their mean one."""
    sizes = abs(numbers.tocsr())
    counts = np.bincount(sizes.indices, minlength=sizes.shape[1])
    peaks = np.zeros(sizes.shape[1])
    np.fmax.at(peaks, sizes.indices, sizes.data)
    sums = np.bincount(sizes.indices, np.nan_to_num(sizes.data), sizes.shape[1])
    ratios = peaks * counts / np.maximum(sums, 1e-300)
    ranked = np.argsort(-ratios, kind="stable")[:most]
    return ranked if len(ratios) <= most else ranked[ratios[ranked] > 1 + _MIN_GAP]


def _is_code(values: np.ndarray) -> np.ndarray:
    """Values of the kind that stand for "missing": negative ones, and 77, 888, 9999, 998 and the like."""
    with np.errstate(all="ignore"):
        leading = values // 10 ** (np.floor(np.log10(values)) - 1)
    return (values <= -9) | ((values >= 77) & np.isin(leading, (77, 88, 98, 99)))


def _suspects(values: np.ndarray, sign: int, max_slips: int, min_gap: float) -> list[int]:
    """A quick test that clears most columns. ``values`` has a row for each, rising, with NaN last."""
    each, last = np.arange(len(values))[:, None], np.count_nonzero(values == values, axis=1)[:, None] - 1
    top, base = (
        values[each, (last - np.arange(max_slips + 1)).clip(min=0)],
        values[each, (_BASE_QUANTILE * last).astype(np.intp)],
    )
    inner = top[:, 1:]
    has_gap = ((top[:, :-1] - inner > min_gap * (inner - base)) & (inner > values[:, :1])).any(axis=1)
    has_code = (top[:, 0] == top[:, 1]) & _is_code(sign * top[:, 0])
    return np.flatnonzero((has_gap | has_code) & (last[:, 0] + 1 >= _MIN_ROWS)).tolist()


def _last_inlier(column: np.ndarray, sign: int, max_slips: int, min_gap: float) -> float:
    """``column`` is times ``sign``, and rising."""
    column = column[~np.isnan(column)]
    values, n_below, counts = np.unique(column, return_index=True, return_counts=True)
    n_beyond = len(column) - n_below - counts
    uncoded = np.where(_is_code(sign * values) & (counts > 1), 0, counts)
    few = (uncoded.sum() - np.cumsum(uncoded) <= max_slips) & (2 * n_beyond < len(column))
    inside = values - column[(_BASE_QUANTILE * n_below).astype(np.intp)]
    steps = np.arange(1, len(values) - 1)
    is_gap = np.diff(values)[1:] > min_gap * (1 + _EXTRA_STEPS / steps) * inside[1:-1]
    return float(values[1:-1][is_gap & few[1:-1] & (n_below[1:-1] > max_slips)].min(initial=np.inf))
