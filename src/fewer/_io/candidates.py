"""The columns that a search may choose from, and those that are set aside."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.cells import CellReader
from fewer._io.leaks import numeric_identifiers, other_identifier
from fewer._io.read.raw import RawTable, SparseCells

_MANY_LABELS = 40


@dataclass(frozen=True, eq=False)
class Candidates:
    """``matrix`` is ``X`` as floats, with codes for labels; ``ordered`` marks its other columns."""

    X: Any
    names: list[str]
    matrix: Any
    ordered: np.ndarray
    kinds: dict[str, int]
    n_missing: int
    aside: dict[str, str]
    crowded: list[str] = field(default_factory=list)


def dense_candidates(
    table: RawTable,
    cells: pd.DataFrame,
    rows: pd.Index,
    excluded: set[int],
    protected: set[int],
    labelled: set[int],
    reader: CellReader,
) -> Candidates:
    """Columns of numbers are handled as one array, because a frame is slow column by column."""
    positions = np.array([at for at in range(cells.shape[1]) if at not in excluded], dtype=np.intp)
    names = [table.names[at] for at in positions]
    matrix, others = _read_columns(cells, positions, names, labelled, reader)
    opens_file = len(positions) and positions[0] == 0 and names[0] == "column_1"
    first = ("no name" if table.has_header else "no header") if opens_file else None
    reasons = numeric_identifiers(matrix, names, first)
    empty = np.isnan(matrix).all(axis=0)
    for column, values in others.items():
        empty[column] = values.isna().all()
        if reason := other_identifier(values):
            reasons[column] = reason
        matrix[:, column] = _as_floats(values)
    reasons |= dict.fromkeys(np.flatnonzero(empty).tolist(), "empty")
    reasons = {column: reasons[column] for column in sorted(reasons) if positions[column] not in protected}
    kept = np.setdiff1d(np.arange(len(names)), list(reasons))
    taken = cells.index.get_indexer(rows)
    if reasons or len(taken) < len(cells):
        matrix = matrix[np.ix_(taken, kept)]
    aside = {names[column]: reason for column, reason in reasons.items()}
    others = {
        int(np.searchsorted(kept, column)): values.iloc[taken].reset_index(drop=True)
        for column, values in others.items()
        if column not in reasons
    }
    names = [names[column] for column in kept]
    if len(infinite := np.flatnonzero(np.isinf(matrix).any(axis=0))):
        raise ValueError(
            f"Column {names[infinite[0]]!r} holds infinity. Mend it, or give --missing inf --missing -inf."
        )
    labels = [column for column, values in others.items() if values.dtype.kind != "M"]
    return Candidates(
        _frame(matrix, others, names),
        names,
        matrix,
        ordered=~np.isin(np.arange(len(names)), labels),
        kinds={
            "numbers": len(names) - len(others),
            "labels": len(labels),
            "dates": len(others) - len(labels),
        },
        n_missing=int(np.isnan(matrix).sum()),
        aside=aside,
        crowded=[names[column] for column in labels if others[column].nunique() > _MANY_LABELS],
    )


def _read_columns(
    cells: pd.DataFrame, positions: np.ndarray, names: list[str], labelled: set[int], reader: CellReader
) -> tuple[np.ndarray, dict[int, pd.Series]]:
    """The numbers, and the columns of labels or dates, whose place among the numbers is left empty."""
    is_plain = np.array([dtype.kind in "iuf" for dtype in cells.dtypes])
    is_plain[list(labelled)] = False
    plain = is_plain[positions]
    matrix = cells.take(positions[plain], axis=1).to_numpy(dtype=np.float64, na_value=np.nan)
    matrix = np.require(matrix, requirements=["F", "W"])
    if not plain.all():
        numbers, matrix = matrix, np.full((len(cells), len(positions)), np.nan, order="F")
        matrix[:, plain] = numbers
    reader.blank_missing(matrix)
    others = {}
    for column in np.flatnonzero(~plain).tolist():
        read = reader.labels if positions[column] in labelled else reader.infer
        values = read(cells[positions[column]], names[column])
        if values.dtype.kind == "f":
            matrix[:, column] = values
        else:
            others[column] = values
    return matrix, others


def _as_floats(values: pd.Series) -> np.ndarray:
    return np.where(values.isna(), np.nan, pd.factorize(values, sort=values.dtype.kind == "M")[0])


def _frame(matrix: np.ndarray, others: dict[int, pd.Series], names: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(matrix, copy=False)
    if others:
        # As categories, labels that look like numbers stay labels.
        typed = {
            at: cells if cells.dtype.kind == "M" else cells.astype("category") for at, cells in others.items()
        }
        parts = [frame.drop(columns=list(others)), pd.DataFrame(typed)]
        frame = pd.concat(parts, axis=1).sort_index(axis=1)
    frame.columns = pd.Index(names)
    return frame


def sparse_candidates(
    table: RawTable, cells: SparseCells, rows: pd.Index, excluded: set[int], protected: set[int]
) -> Candidates:
    """A label column stays only if it has two levels, because the matrix would put more in an order."""
    reasons = {at: "labels in a sparse table" for at, levels in cells.levels.items() if len(levels) > 2}
    n_rows = cells.matrix.shape[0]
    full = np.flatnonzero(cells.matrix.getnnz(axis=0) >= n_rows - 1)[: 20_000_000 // n_rows]
    found = numeric_identifiers(cells.matrix[:, full].toarray(), [table.names[at] for at in full], None)
    reasons |= {int(full[column]): reason for column, reason in found.items()}
    reasons = {at: reason for at, reason in reasons.items() if at not in excluded and at not in protected}
    kept = np.setdiff1d(np.arange(len(table.names)), [*excluded, *reasons], assume_unique=True)
    matrix = cells.matrix[rows.to_numpy()][:, kept]
    matrix.sort_indices()
    return Candidates(
        matrix,
        [table.names[at] for at in kept.tolist()],
        matrix,
        ordered=np.ones(len(kept), dtype=bool),
        kinds={"numbers": len(kept)},
        n_missing=int(np.isnan(matrix.data).sum()),
        aside={table.names[at]: reason for at, reason in reasons.items()},
    )
