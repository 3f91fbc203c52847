"""The columns that a search may choose from, and those that are set aside."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.cells import CellReader
from fewer._core.identifiers import find_identifiers
from fewer._core.schema import infer_types
from fewer._core.table import as_floats, as_frame, number_columns, take_columns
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
    positions = np.array([at for at in range(cells.shape[1]) if at not in excluded], dtype=np.intp)
    names = [table.names[at] for at in positions]
    as_labels = np.isin(positions, list(labelled))
    frame = _with_floats(take_columns(cells, positions).set_axis(names, axis=1), as_labels, reader)
    _, typed = infer_types(frame, reader, np.flatnonzero(as_labels).tolist())
    opens_file = len(positions) and positions[0] == 0 and names[0] == "column_1"
    first = ("no name" if table.has_header else "no header") if opens_file else None
    reasons = find_identifiers(typed, names, first) if names else {}
    reasons = {at: reason for at, reason in reasons.items() if positions[at] not in protected}

    X = as_frame(typed).drop(columns=[names[at] for at in reasons])
    X = (X.loc[rows] if len(rows) < len(X) else X).reset_index(drop=True)
    is_number, is_label = number_columns(X), (X.dtypes == "category").to_numpy()
    matrix = _as_matrix(X, is_number)
    if len(infinite := np.flatnonzero(np.isinf(matrix).any(axis=0))):
        raise ValueError(
            f"Column {X.columns[infinite[0]]!r} holds infinity. "
            "Mend it, or give --missing inf --missing -inf."
        )
    kinds = {"numbers": is_number, "labels": is_label, "dates": ~is_number & ~is_label}
    return Candidates(
        X,
        X.columns.tolist(),
        matrix,
        ordered=~is_label,
        kinds={kind: int(marks.sum()) for kind, marks in kinds.items()},
        n_missing=int(np.isnan(matrix).sum()),
        aside={names[at]: reason for at, reason in reasons.items()},
        crowded=[name for name in X.columns[is_label] if X[name].nunique() > _MANY_LABELS],
    )


def _with_floats(frame: pd.DataFrame, as_labels: np.ndarray, reader: CellReader) -> pd.DataFrame:
    """The columns that came as numbers, as one block of floats with the user's missing marks blanked."""
    plain = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool) & ~as_labels
    numbers = np.require(as_floats(frame, plain), requirements=["F", "W"])
    block = pd.DataFrame(reader.blank_missing(numbers), frame.index, frame.columns[plain], copy=False)
    if plain.all():
        return block
    others = take_columns(frame, ~plain)
    flags = others.columns[number_columns(others) & ~as_labels[~plain]]
    return pd.concat([block, others.astype(dict.fromkeys(flags, float))], axis=1)[frame.columns]


def _as_matrix(X: pd.DataFrame, is_number: np.ndarray) -> np.ndarray:
    if is_number.all():
        return X.to_numpy(dtype=np.float64)
    matrix = np.empty(X.shape, order="F")
    matrix[:, is_number] = as_floats(X, is_number)
    for at in np.flatnonzero(~is_number).tolist():
        values = X.iloc[:, at]
        matrix[:, at] = np.where(
            values.isna(), np.nan, pd.factorize(values, sort=values.dtype.kind == "M")[0]
        )
    return matrix


def sparse_candidates(
    table: RawTable, cells: SparseCells, rows: pd.Index, excluded: set[int], protected: set[int]
) -> Candidates:
    """A label column stays only if it has two levels, because the matrix would put more in an order."""
    reasons = {at: "labels in a sparse table" for at, levels in cells.levels.items() if len(levels) > 2}
    reasons |= find_identifiers(cells.matrix, table.names)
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
