"""How strongly each numeric column follows the target and the other columns. Sparse input stays sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from fewer._core.table import Numbers, as_array
from fewer._core.target import Task
from fewer.search._problem import Problem

# Past this many columns, redundancy is estimated against an evenly spaced sample of them.
MAX_REFERENCES = 2000
_BLOCK_CELLS = 2**21
# At this many columns, a float32 matrix of all pairs takes 400 MB.
_MAX_PAIRWISE_COLUMNS = 10_000


class Standardised:
    """Columns seen as centred and of unit length, so that products of two are Pearson correlations."""

    def __init__(self, numbers: Numbers) -> None:
        self.n_rows, self.n_columns = numbers.shape
        mean = np.asarray(numbers.mean(axis=0)).ravel()
        self._columns: Any
        if sparse.issparse(numbers):
            self._columns, self._mean = sparse.csc_array(numbers), mean
            squares = self._columns.power(2).sum(axis=0) - self.n_rows * mean**2
        else:
            self._columns, self._mean = numbers - mean, np.zeros_like(mean)
            squares = np.einsum("ij,ij->j", self._columns, self._columns)
        varying = squares > 1e-20 * self.n_rows
        self._scale = np.zeros(self.n_columns)
        self._scale[varying] = squares[varying] ** -0.5

    def correlations(
        self, other: Standardised, mine: Any = slice(None), theirs: Any = slice(None)
    ) -> np.ndarray:
        """Correlations of ``mine`` with the ``theirs`` of ``other``: zero where one is constant."""
        products = self._columns[:, mine].T @ other._columns[:, theirs]
        products = as_array(products)
        products -= self.n_rows * np.outer(self._mean[mine], other._mean[theirs])
        return products * self._scale[mine, None] * other._scale[theirs]


def relevance(numbers: Numbers, y: np.ndarray, task: Task) -> np.ndarray:
    """From 0 to 1: absolute correlation with a measurement, or the correlation ratio with classes.

    The ratio equals the absolute correlation for two classes, and ignores how more are coded.
    Several outputs are averaged.
    """
    columns = Standardised(numbers)
    outputs = y.reshape(len(y), -1)
    if task == "regression":
        return np.abs(columns.correlations(Standardised(outputs))).mean(axis=1)
    ratios = []
    for labels in outputs.T:
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        members = Standardised(np.eye(len(sizes))[codes])
        ratios.append(np.sqrt(columns.correlations(members) ** 2 @ (1 - sizes / len(y))))
    return np.mean(ratios, axis=0)


def redundancy(numbers: Numbers) -> np.ndarray:
    """Each column's mean absolute correlation with the others, without a columns-by-columns matrix."""
    columns = Standardised(numbers)
    n_columns = columns.n_columns
    chosen = np.linspace(0, n_columns - 1, min(n_columns, MAX_REFERENCES)).round().astype(np.intp)
    references = Standardised(numbers[:, chosen])
    result = np.empty(n_columns)
    step = _BLOCK_CELLS // len(chosen)
    for start in range(0, n_columns, step):
        others = np.arange(start, min(start + step, n_columns))[:, None] != chosen
        strengths = np.abs(columns.correlations(references, slice(start, start + step)))
        result[start : start + step] = (strengths * others).sum(axis=1) / np.maximum(others.sum(axis=1), 1)
    return result


def similarities(numbers: Numbers, method: str) -> np.ndarray:
    """The absolute correlation of every pair of columns, as float32. Errors name ``method``."""
    check_width(numbers, _MAX_PAIRWISE_COLUMNS, method)
    columns = Standardised(numbers)
    result = np.empty((columns.n_columns, columns.n_columns), dtype=np.float32)
    step = _BLOCK_CELLS // columns.n_columns
    for start in range(0, columns.n_columns, step):
        block = slice(start, start + step)
        result[block] = np.abs(columns.correlations(columns, block))
    return result


def check_width(numbers: Numbers, max_columns: int, method: str) -> None:
    if numbers.shape[1] > max_columns:
        raise ValueError(
            f"{method} relates every pair of columns, so it takes at most {max_columns:,} of them, and "
            f"X has {numbers.shape[1]:,}. Use the search mrmr or auto, or screen the columns first."
        )


def bit_relevance(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """For each bit, the relevance of its most relevant prepared column, and that column's position."""
    numbers, sources = problem.prepared
    relevant, bits = relevance(numbers, problem.y, problem.task), problem.space.bit_of[sources]
    order = np.argsort(-relevant, kind="stable")
    order = order[bits[order] >= 0]
    representatives = order[np.unique(bits[order], return_index=True)[1]]
    return relevant[representatives], representatives
