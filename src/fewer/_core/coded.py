"""A typed table as one array of floats, which is quick to cut into folds; and target statistics of labels."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.cells import as_seconds
from fewer._core.schema import Schema, infer_types
from fewer._core.seeds import tie_order
from fewer._core.table import Numbers, Table, as_floats, as_frame, as_levels, number_columns, plain_numbers

# A training row's statistic comes from the other parts of the rows, so never from its own target.
_N_PARTS = 10


@dataclass(frozen=True, eq=False)
class CodedTable:
    """Numbers as they are, dates in seconds, and labels as positions in their column's ``levels``.

    Levels are sorted text. The first is always None, for a missing cell.
    """

    values: Numbers
    levels: dict[int, list[str | None]] = field(default_factory=dict)

    @classmethod
    def of(cls, typed: Table, schema: Schema) -> Self:
        labelled = [at for at, column in schema.types.items() if column.kind == "labels"]
        if sparse.issparse(typed):
            if not labelled:
                return cls(typed.tocsr())
            typed = typed.toarray()
        if not labelled and (numbers := plain_numbers(typed)) is not None:
            return cls(numbers)
        frame, levels = as_frame(typed), {}
        values, plain = np.empty(frame.shape), number_columns(frame)
        plain[labelled] = False
        values[:, plain] = as_floats(frame, plain)
        for at in np.flatnonzero(~plain).tolist():
            if at in labelled:
                values[:, at], levels[at] = _codes(frame.iloc[:, at])
            else:
                values[:, at] = as_seconds(frame.iloc[:, at])
        return cls(values, levels)

    @classmethod
    def inferred(cls, X: Table) -> Self:
        """Of a table whose types are read off its own cells."""
        schema, typed = infer_types(X)
        return cls.of(typed, schema)

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[rows], self.levels)

    def codes(self, column: int) -> np.ndarray:
        return np.asarray(self.values)[:, column].astype(np.intp)

    def with_more_levels(self, most: int) -> set[int]:
        """The columns whose rows hold more than ``most`` levels."""
        return {at for at in self.levels if len(np.unique(self.codes(at))) > most}


def _codes(column: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        first, texts = column.array.codes, as_levels(column.dtype.categories.to_series())
    else:
        first, texts = np.arange(len(column)), as_levels(column)
    second, levels = pd.factorize(texts.to_numpy(), sort=True)
    return np.append(second + 1, 0)[first], [None, *levels.tolist()]


def target_statistics(
    codes: np.ndarray, n_levels: int, targets: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """How far each level's mean target lies from the overall mean, and the same for each row, without it.

    ``targets`` has a column for each output. A level's mean is shrunk by as many rows of no effect as the
    spread within and between levels calls for.
    """
    weights = (
        np.ones(len(codes)) if weights is None or not weights.any() else weights / weights[weights > 0].mean()
    )
    part, deviations = (
        tie_order(len(codes)) % _N_PARTS,
        targets - np.average(targets, axis=0, weights=weights),
    )
    cells, shape, n_rows = codes * _N_PARTS + part, (n_levels, _N_PARTS), weights.sum()
    counts = np.bincount(cells, weights, n_levels * _N_PARTS).reshape(*shape, 1)
    sums = np.stack(
        [np.bincount(cells, each * weights, counts.size).reshape(shape) for each in deviations.T], axis=2
    )
    sizes, totals = counts.sum(axis=1), sums.sum(axis=1)
    explained, n_seen = (totals**2 / np.maximum(sizes, 1e-12)).sum(), np.count_nonzero(sizes)
    within = ((weights @ deviations**2).sum() - explained) / max(n_rows - n_seen, 1)
    between = (explained - (n_seen - 1) * within) / max(n_rows - (sizes**2).sum() / n_rows, 1)
    prior = np.clip(within / max(between, 1e-12), 0.1, 100)
    others = (totals[codes] - sums[codes, part]) / (sizes[codes] - counts[codes, part] + prior)
    return totals / (sizes + prior), others
