"""Adjusting for columns: inputs that span what a smooth function of each, or its levels, could explain."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from fewer._core.coded import CodedTable
from fewer._core.table import as_array

#: A number counts as a level if a typical one has this many rows.
LEVEL_ROWS = 5
# Any other is adjusted for by straight pieces: so many at most, of at least so many rows each.
_MAX_PIECES, _PIECE_ROWS = 12, 15
_MAX_LEVELS = 300


def indicators(labels: np.ndarray) -> sparse.csr_array:
    codes, levels = pd.factorize(labels)
    return sparse.eye_array(len(levels), format="csr")[codes]


def shares_below(values: np.ndarray) -> np.ndarray:
    """Ranks from 0 to 1, with the middle for a missing value."""
    frame = pd.DataFrame(values, dtype=np.float64)
    return np.nan_to_num((frame.rank().to_numpy() - 0.5) / frame.count().to_numpy().clip(min=1), nan=0.5)


def pieces(values: np.ndarray) -> np.ndarray:
    """For one column of numbers. Those that repeat a lot may be codes, such as batches, and go by level."""
    ranks = shares_below(values[:, None])[:, 0]
    if len(np.unique(ranks)) <= np.clip(len(ranks) // LEVEL_ROWS, 2, _MAX_LEVELS):
        return np.column_stack([as_array(indicators(ranks)), np.isnan(values)])
    count = int(np.clip(len(ranks) // _PIECE_ROWS, 2, _MAX_PIECES))
    bends = (ranks[:, None] - np.arange(count) / count).clip(min=0)
    return np.column_stack([bends, ndtri(ranks), np.isnan(values)])


def adjustment_for(table: CodedTable, columns: np.ndarray) -> list[np.ndarray]:
    """A block of inputs for each column. Where those would use up half of the rows, just a line for each."""
    cells = [as_array(table.values[:, [at]]).ravel().astype(np.float64) for at in columns.tolist()]
    blocks = [
        as_array(indicators(own)) if at in table.levels else pieces(own)
        for at, own in zip(columns.tolist(), cells, strict=True)
    ]
    if 2 * sum(block.shape[1] for block in blocks) <= table.shape[0]:
        return blocks
    return [
        block if at in table.levels else ndtri(shares_below(own[:, None]))
        for at, own, block in zip(columns.tolist(), cells, blocks, strict=True)
    ]
