"""Rows that are copies of one case, as opposed to rows that are equal by coincidence.

In a table of a few coded columns equal rows are normal: new rows will equal old ones too, and holding them
out together would make XOR look like noise. So rows count as copies only if their cells are unlikely to meet.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.splits import some_rows
from fewer._core.table import Numbers
from fewer._core.target import Target, as_outputs

# With fewer different rows than this, the table lists combinations and not cases.
_MIN_DISTINCT = 20
# How many of the different rows would equal a given one, were the columns independent. Below the first
# number it is a copy, and below the second only if the copies agree on the target as well.
_IMPOSSIBLE, _UNLIKELY = 1e-3, 0.5
# To share a value as common as this is no coincidence. It keeps the zeros of indicator columns from counting.
_USUAL_SHARE = 0.6
_SAMPLED_ROWS, _BLOCK_CELLS = 2_000, 2**20


def find_copies(values: Numbers, columns: np.ndarray, target: Target) -> np.ndarray:
    """For each row, the first row of which it is a copy in these ``columns``, or else itself."""
    own = np.arange(values.shape[0])
    values = values[:, columns].tocsr() if sparse.issparse(values) else values
    codes = pd.factorize(_sparse_keys(values) if sparse.issparse(values) else _dense_keys(values, columns))[0]
    distinct = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    if not _MIN_DISTINCT <= len(distinct) < len(own):
        return own
    first, repeated = distinct[codes], distinct[np.bincount(codes) > 1]
    matches = np.full(len(own), np.inf)
    matches[repeated] = len(distinct) * _chances(values, columns, repeated, distinct)
    outputs, later = as_outputs(target.y, target.task), (first != own) & (matches[first] < _UNLIKELY)
    # Two rows at random differ by twice the variance.
    agree = ((outputs[later] - outputs[first[later]]) ** 2).sum() < later.sum() * outputs.var(axis=0).sum()
    return np.where(matches[first] < (_UNLIKELY if agree else _IMPOSSIBLE), first, own)


def _hashed(cells: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A random 64-bit number for each value in each column."""
    bits = np.where(np.isnan(cells), np.nan, cells.astype(np.float64) + 0.0).view(np.uint64)
    return pd.util.hash_array((bits + pd.util.hash_array(columns + 1)).ravel()).reshape(cells.shape)


def _dense_keys(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A number that equal rows share. A row is read only until it differs from all others."""
    keys, rows = np.zeros(len(values), np.uint64), np.arange(len(values))
    while len(rows) and len(columns):
        block, columns = np.split(columns, [max(2, _BLOCK_CELLS // len(rows))])
        keys[rows] += _hashed(values[np.ix_(rows, block)], block).sum(axis=1)
        rows = rows[pd.Index(keys[rows]).duplicated(keep=False)]
    return keys


def _sparse_keys(values: Numbers) -> np.ndarray:
    assert sparse.issparse(values)
    hashes = _hashed(values.data, values.indices.astype(np.int64)) * (values.data != 0)
    return np.diff(np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])[values.indptr])


def _chances(values: Numbers, columns: np.ndarray, rows: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """For each of ``rows``, the product of the shares that its values have among the ``distinct``."""
    sample = distinct[some_rows(len(distinct), _SAMPLED_ROWS)]
    if sparse.issparse(values):
        return _sparse_chances(sparse.csr_array(values[rows]), sparse.csr_array(values[sample]))
    chances, unsettled = np.ones(len(rows)), np.arange(len(rows))
    for column in columns.tolist():
        seen, cells = np.sort(values[sample, column]), values[rows[unsettled], column]
        chances[unsettled] *= _share(seen.searchsorted(cells, "right") - seen.searchsorted(cells), len(seen))
        if not len(unsettled := unsettled[len(distinct) * chances[unsettled] >= _IMPOSSIBLE]):
            break
    return chances


def _sparse_chances(rows: sparse.csr_array, sample: sparse.csr_array) -> np.ndarray:
    seen, cells = (_hashed(part.data, part.indices.astype(np.int64)) for part in (sample, rows))
    seen.sort()
    shares = _share(seen.searchsorted(cells, "right") - seen.searchsorted(cells), sample.shape[0])
    return np.exp(np.diff(np.append(0, np.log(shares).cumsum())[rows.indptr]))


def _share(counts: np.ndarray, n_rows: int) -> np.ndarray:
    return np.where(counts > _USUAL_SHARE * n_rows, 1.0, np.maximum(counts, 1) / n_rows)
