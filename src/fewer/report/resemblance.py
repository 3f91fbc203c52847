"""Which dropped columns carry nearly the same values as kept ones."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainccinv

from fewer._core.labels import fitted_labels, match_columns
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.schema import Schema
from fewer._core.splits import some_rows
from fewer._core.table import Table, take_rows
from fewer._selector import FeatureSelector
from fewer.report._findings import check_selector
from fewer.search._correlation import Standardised

__all__ = ["stand_ins"]

#: From this strength, a column explains about half of another's variance.
MIN_STRENGTH = 0.7
# Enough rows to give a strength of 0.7 to about 0.01.
MAX_ROWS = 10_000
_CELLS_A_BLOCK = 2**21
_FALSE_ALARMS = 0.01


def stand_ins(
    selector: FeatureSelector, X: Any, *, least: float = MIN_STRENGTH, most: int = 3
) -> pd.DataFrame:
    """Find, for each kept column, the dropped ones that follow it most closely.

    Parameters
    ----------
    selector : FeatureSelector
        A fitted one.
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        Rows with the columns seen in ``fit``.
    least : float, default=0.7
        The lowest strength to list. A strength must also pass what the best of as many unrelated
        columns could reach.
    most : int, default=3
        The most stand-ins to list for one column.

    Returns
    -------
    DataFrame
        ``kept``, ``stand_in`` and ``strength``, the closest first. A strength is the root of the share
        of the kept column's variance that the stand-in explains: between numbers, the absolute
        correlation.
    """
    check_selector(selector)
    pairs = closest_dropped(
        match_columns(selector, X), selector.support_, selector._schema, least=least, most=most
    )
    labels = fitted_labels(selector)
    return pairs.assign(kept=labels[pairs["kept"]], stand_in=labels[pairs["stand_in"]])


def closest_dropped(
    X: Table,
    support: np.ndarray,
    schema: Schema,
    *,
    least: float = MIN_STRENGTH,
    most: int = 3,
    asked: np.ndarray | None = None,
) -> pd.DataFrame:
    """:func:`stand_ins` by position, for the kept columns that are ``asked`` about."""
    if X.shape[0] > MAX_ROWS:
        X = take_rows(X, some_rows(X.shape[0], MAX_ROWS))
    asked = np.flatnonzero(support) if asked is None else asked
    explained = _Explained(X, schema)
    floor = np.where(support, np.inf, np.maximum(least**2, explained.by_chance((~support).sum())))
    floor[list(schema.set_aside)] = np.inf
    found = []
    step = max(1, _CELLS_A_BLOCK // len(explained.sources))
    for block in np.split(asked, np.arange(step, len(asked), step)):
        for kept, shares in zip(block, explained.shares(block), strict=True):
            close = np.flatnonzero(shares >= floor)
            for other in close[np.argsort(-shares[close], kind="stable")[:most]]:
                found.append((kept, other, min(1.0, shares[other] ** 0.5)))
    kinds = {"kept": np.intp, "stand_in": np.intp, "strength": float}
    return pd.DataFrame(found, columns=list(kinds)).astype(kinds)


class _Explained:
    """How much of one column's variance another explains, with text as a 0/1 column for each level.

    That is r² between numbers, the squared correlation ratio of a number on labels, and Goodman and
    Kruskal's tau between labels.
    """

    def __init__(self, X: Table, schema: Schema) -> None:
        preparation = TablePreprocessor(schema=schema)
        numbers = preparation.fit_transform(X)
        self.sources = preparation.sources_
        self._columns = Standardised(numbers)
        self._widths = np.bincount(self.sources)
        is_level = np.isin(self.sources, list(preparation.levels_))
        share = np.asarray(numbers.mean(axis=0)).ravel()
        self._of = self._by_source(np.where(is_level, share * (1 - share), 1.0))
        self._by = self._by_source(np.where(is_level & (self._widths[self.sources] > 1), 1 - share, 1.0))

    def _by_source(self, weights: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((weights, (self.sources, np.arange(len(self.sources)))))

    def shares(self, columns: np.ndarray) -> np.ndarray:
        """A row for each of ``columns``, with the share that each column of the table explains."""
        own = np.flatnonzero(np.isin(self.sources, columns))
        weights = self._of[columns][:, own]
        squares = weights @ self._columns.correlations(self._columns, own) ** 2
        return (self._by @ squares.T).T / np.maximum(weights.sum(axis=1), 1e-300)[:, None]

    def by_chance(self, n_tried: int) -> np.ndarray:
        """For each column, a share that unrelated normal values would seldom reach in ``n_tried`` tries."""
        widths, which = np.unique(self._widths, return_inverse=True)
        used = np.maximum(widths - 1, 1)
        spare = np.maximum(self._columns.n_rows - 1 - used, 1)
        return betainccinv(used / 2, spare / 2, _FALSE_ALARMS / max(n_tried, 1))[which]
