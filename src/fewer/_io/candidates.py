"""The columns that a search may choose from, and those that are set aside."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.cells import CellReader
from fewer._core.coded import CodedTable
from fewer._core.identifiers import FORMS_GROUPS, find_group_column, find_identifiers
from fewer._core.schema import infer_types
from fewer._core.structure import time_columns
from fewer._core.table import as_array, as_floats, as_frame, number_columns, take_columns
from fewer._core.target import Target
from fewer._io.read.raw import RawTable, SparseCells

_MANY_LABELS = 40


@dataclass(frozen=True, eq=False)
class Candidates:
    X: Any
    names: list[str]
    coded: CodedTable
    kinds: dict[str, int]
    n_missing: int
    aside: dict[str, str]
    crowded: list[str] = field(default_factory=list)
    #: Of a sparse table, which has no index to carry them.
    groups: pd.Series | None = None


def dense_candidates(
    table: RawTable,
    cells: pd.DataFrame,
    rows: pd.Index,
    target: Target,
    excluded: set[int],
    protected: set[int],
    labelled: set[int],
    reader: CellReader,
) -> Candidates:
    positions = np.array([at for at in range(cells.shape[1]) if at not in excluded], dtype=np.intp)
    names = [table.names[at] for at in positions]
    as_labels = np.isin(positions, list(labelled))
    frame = _with_floats(take_columns(cells, positions).set_axis(names, axis=1), as_labels, reader)
    schema, typed = infer_types(frame, reader, np.flatnonzero(as_labels).tolist())
    opens_file = len(positions) and positions[0] == 0 and names[0] == "column_1"
    first = ("no name" if table.has_header else "no header") if opens_file else None
    reasons = find_identifiers(typed, names, target, first) if names else {}
    reasons = {at: reason for at, reason in reasons.items() if positions[at] not in protected}

    whole = (as_frame(typed).loc[rows] if len(rows) < len(cells) else as_frame(typed)).reset_index(drop=True)
    at_groups = find_group_column(whole, names, target) if len(names) - len(reasons) > 1 else None
    if at_groups is not None and positions[at_groups] not in protected:
        reasons = dict(sorted((reasons | {at_groups: FORMS_GROUPS}).items()))
    X = whole.drop(columns=[names[at] for at in reasons])
    # Those that still say something about the rows become the index, where the folds find them.
    if telling := [
        at
        for at in reasons
        if reasons[at] == FORMS_GROUPS or (at in time_columns(whole) and reasons[at] != "empty")
    ]:
        X.index = whole.iloc[:, telling].set_index([names[at] for at in telling]).index

    is_number, is_label = number_columns(X), (X.dtypes == "category").to_numpy()
    coded = CodedTable.of(X, schema.of_columns(~np.isin(np.arange(len(names)), list(reasons))))
    matrix = as_array(coded.values)
    if len(infinite := np.flatnonzero(np.isinf(matrix).any(axis=0))):
        raise ValueError(
            f"Column {X.columns[infinite[0]]!r} holds infinity. "
            "Mend it, or give --missing inf --missing -inf."
        )
    kinds = {"numbers": is_number, "labels": is_label, "dates": ~is_number & ~is_label}
    return Candidates(
        X,
        X.columns.tolist(),
        coded,
        kinds={kind: int(marks.sum()) for kind, marks in kinds.items()},
        n_missing=int(np.isnan(matrix).sum() + (matrix[:, is_label] == 0).sum()),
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


def sparse_candidates(
    table: RawTable,
    cells: SparseCells,
    rows: pd.Index,
    target: Target,
    excluded: set[int],
    protected: set[int],
) -> Candidates:
    """A label column stays only if it has two levels, because the matrix would put more in an order."""
    reasons = {at: "labels in a sparse table" for at, levels in cells.levels.items() if len(levels) > 2}
    reasons |= find_identifiers(cells.matrix, table.names, target)
    left_alone = excluded | protected
    names = ["?" if at in left_alone else name for at, name in enumerate(table.names)]
    groups = None
    if (at_groups := find_group_column(cells.matrix, names, None)) is not None:
        reasons[at_groups] = FORMS_GROUPS
        groups = pd.Series(as_array(cells.matrix[rows.to_numpy(), at_groups]).ravel(), name=names[at_groups])
    reasons = {at: reason for at, reason in reasons.items() if at not in left_alone}
    kept = np.setdiff1d(np.arange(len(table.names)), [*excluded, *reasons], assume_unique=True)
    matrix = cells.matrix[rows.to_numpy()][:, kept]
    matrix.sort_indices()
    return Candidates(
        matrix,
        [table.names[at] for at in kept.tolist()],
        CodedTable(matrix),
        kinds={"numbers": len(kept)},
        n_missing=int(np.isnan(matrix.data).sum()),
        aside={table.names[at]: reason for at, reason in reasons.items()},
        groups=groups,
    )
