"""Mutual information between columns cut into three states, and the mRMR order built on it."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from scipy.stats import rankdata

from fewer._core.table import Numbers
from fewer._core.target import Task
from fewer._run import Masks, tied

_TARGET_BINS = 5


class DiscretisedTable:
    """Each cell as low, middle or high, cut half a standard deviation either side of its column's mean.

    The state that a zero falls in is not stored, so a sparse table stays sparse.
    """

    def __init__(self, numbers: Numbers) -> None:
        self.n_rows, self.n_columns = numbers.shape
        cells = sparse.coo_array(numbers)
        mean = cells.sum(axis=0) / self.n_rows
        margin = np.sqrt(np.maximum(cells.power(2).sum(axis=0) / self.n_rows - mean**2, 0)) / 2
        low, high = mean - margin, mean + margin
        of_zero = (low <= 0).astype(np.int8) + (high < 0)
        states = (cells.data >= low[cells.col]).astype(np.int8) + (cells.data > high[cells.col])
        states = (states - of_zero[cells.col]) % 3
        stored = states > 0
        places = 2 * cells.col[stored] + states[stored] - 1, cells.row[stored]
        shape = 2 * self.n_columns, self.n_rows
        self._marks = sparse.csr_array((np.ones(stored.sum(), dtype=np.float32), places), shape)
        self._counts = np.diff(self._marks.indptr).reshape(-1, 2)
        self._entropies = _entropy(np.column_stack([self._counts, self.n_rows - self._counts.sum(axis=1)]))

    def of_column(self, column: int) -> np.ndarray:
        return np.array([1, 2]) @ self._marks[2 * column : 2 * column + 2].toarray()

    def information(self, labels: np.ndarray) -> np.ndarray:
        """Each column's mutual information with some labels of the rows, in nats."""
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        stored = (self._marks @ np.eye(len(sizes), dtype=np.float32)[codes]).reshape(self.n_columns, 2, -1)
        joint = np.column_stack([stored[:, 0], stored[:, 1], sizes - stored.sum(axis=1)])
        return self._entropies + _entropy(sizes[None]) - _entropy(joint)

    def relevance(self, y: np.ndarray, task: Task) -> np.ndarray:
        """Information about the target. A measurement is cut at its quantiles; outputs are averaged."""
        outputs = y.reshape(len(y), -1).T
        if task == "regression":
            outputs = (rankdata(outputs, axis=1) - 0.5) * _TARGET_BINS // len(y)
        return np.mean([self.information(labels) for labels in outputs], axis=0)


def _entropy(counts: np.ndarray) -> np.ndarray:
    shares = counts / counts.sum(axis=1, keepdims=True)
    return -xlogy(shares, shares).sum(axis=1)


def mrmr_steps(
    states: DiscretisedTable, relevance: np.ndarray, held: Masks, quotient: bool
) -> Iterator[tuple[list[int], np.ndarray]]:
    """After each greedy step, the columns taken, and priorities: those in order, then the rest by merit.

    Merit is relevance less, or divided by, the mean information shared with the columns taken.
    """
    taken = np.flatnonzero(held).tolist()
    shared = sum((states.information(states.of_column(column)) for column in taken), np.zeros(len(held)))
    while len(taken) < len(held):
        redundancy = shared / max(len(taken), 1)
        merit = tied(relevance / np.maximum(redundancy, 1e-6) if quotient else relevance - redundancy)
        merit[taken] = -np.inf
        taken.append(int(merit.argmax()))
        merit[taken] = merit.max() + np.arange(len(taken), 0, -1)
        yield taken, merit
        shared += states.information(states.of_column(taken[-1]))
