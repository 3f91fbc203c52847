"""The schema: each column's type and role, decided once where a table enters.

A *typed* table holds only numbers, dates in UTC and categories.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.cells import MAX_LEVELS, NUMBER, TEXT, CellReader, ColumnType
from fewer._core.identifiers import FORMS_GROUPS, find_group_column, find_identifiers, is_identifier_name
from fewer._core.labels import column_positions, label_index, labels_of, names_of
from fewer._core.names import listed, warn_caller
from fewer._core.numerals import decimal_evidence, split_numeral
from fewer._core.table import Table, number_columns, plain_numbers, with_columns
from fewer._core.target import Target

#: The key in a frame's ``attrs`` under which ``read_table`` lists the columns that its caller asked to use.
USE_ATTRIBUTE = "fewer_use"
# The rows that are searched for a table's decimal mark.
_DECIMAL_ROWS = 100


@dataclass(frozen=True, eq=False)
class Schema:
    """Types and roles, by position.

    Attributes
    ----------
    types : dict
        The type of each column that did not come as numbers.
    set_aside : dict
        For each column that is no candidate, the reason.
    notes : tuple of str
        What reading the cells changed.
    """

    types: Mapping[int, ColumnType] = field(default_factory=dict)
    set_aside: Mapping[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def type_of(self, position: int) -> ColumnType:
        return self.types.get(position, NUMBER)

    def of_columns(self, mask: np.ndarray) -> Self:
        """The types of the marked columns, as a table of their own."""
        places = np.cumsum(mask) - 1
        return type(self)({int(places[at]): kind for at, kind in self.types.items() if mask[at]})

    def read(self, X: Table, levels: Mapping[int, list[str | None]] | None = None) -> Table:
        """Other rows of the same columns, typed. Labels are respelled as a model's ``levels``, if given."""
        if sparse.issparse(X) or (not self.types and plain_numbers(X) is not None):
            return X
        frame, reader, values = pd.DataFrame(X), CellReader(strict=False), {}
        for at in sorted({*self.types, *np.flatnonzero(~number_columns(frame)).tolist()}):
            cells, name, known = *_column(frame, at), self.type_of(at)
            if levels and at in levels and known.from_text:
                values[at] = reader.known_labels(cells, name, levels[at])
            else:
                values[at] = reader.read(cells, name, known)
        return with_columns(frame, values)

    def reasons(self, labels: np.ndarray) -> dict[Any, str]:
        """``set_aside`` by label."""
        return {labels[at]: reason for at, reason in self.set_aside.items()}

    def announce(self, labels: np.ndarray) -> None:
        """Warn of all that was changed or left out."""
        if self.set_aside:
            warn_caller(
                f"{describe_set_aside(self.reasons(labels))} Name a column in use or keep to bring it back."
            )
        for note in self.notes:
            warn_caller(note)


def describe_set_aside(reasons: Mapping[Any, str]) -> str:
    by_reason: dict[str, list[Any]] = {}
    for label, reason in reasons.items():
        by_reason.setdefault(reason, []).append(label)
    return f"Set aside {'; '.join(f'{listed(labels, 5)} ({why})' for why, labels in by_reason.items())}."


def infer_types(
    X: Table, reader: CellReader | None = None, labelled: Collection[int] = ()
) -> tuple[Schema, Table]:
    """A schema without roles, and the typed table. A file brings a ``reader`` with the user's options."""
    if sparse.issparse(X) or (not labelled and plain_numbers(X) is not None):
        return Schema(), X
    frame = pd.DataFrame(X)
    columns = {
        at: _column(frame, at) for at in sorted({*labelled, *np.flatnonzero(~number_columns(frame)).tolist()})
    }
    if reader is None:
        reader = CellReader(likely_decimal=_decimal_mark(columns.values()), strict=False)
        # A parser turns bare whole numbers into numbers, so beside typed columns they are text on purpose.
        if not all(map(pd.api.types.is_string_dtype, set(frame.dtypes))):
            labelled = [at for at, (cells, _) in columns.items() if _holds_codes(cells)]
    types, values = {}, {}
    for at, (cells, name) in columns.items():
        if at in labelled:
            types[at], read = TEXT, reader.labels(cells, name)
        else:
            types[at], read = reader.infer(cells, name)
        # As categories, labels that look like numbers stay labels.
        values[at] = read.astype("category") if types[at].kind == "labels" else read
    return Schema(types, notes=tuple(reader.notes())), with_columns(frame, values)


def infer_schema(
    X: Table, target: Target | None, *, use: Any, keep: Any = None, reads_cells: bool = True
) -> tuple[Schema, Table]:
    """The schema of a table given in Python, and the typed table.

    ``use`` and ``keep`` name columns that are never set aside; ``use=True`` names all. Without
    ``reads_cells`` the model takes the cells as they are, and may well learn from free text or dates.
    """
    schema, typed = infer_types(X)
    if not reads_cells:
        schema = replace(schema, notes=())
    if use is True:
        return schema, typed
    labels = labels_of(X)
    asked = X.attrs.get(USE_ATTRIBUTE, []) if isinstance(X, pd.DataFrame) else []
    protected = {
        *column_positions(X, use, "use"),
        *column_positions(X, keep, "keep"),
        *label_index(labels).get_indexer(label_index(asked)),
    }
    names = names_of(X)
    set_aside = {
        at: reason
        for at, reason in find_identifiers(typed, names, target, None if names[0] else "no name").items()
        if at not in protected
        and (reads_cells or schema.type_of(at).kind == "number" or is_identifier_name(names[at]))
    }
    if (at := find_group_column(typed, names, target)) is not None and at not in protected:
        set_aside = dict(sorted((set_aside | {at: FORMS_GROUPS}).items()))
    if len(set_aside) == len(labels):  # nothing else is offered, so these must be what is meant
        return schema, typed
    return replace(schema, set_aside=set_aside), typed


def _column(frame: pd.DataFrame, at: int) -> tuple[pd.Series, str]:
    """The cells and the column's name. An error names a row by its index, if that is a number."""
    cells = frame.iloc[:, at]
    numbered = cells.index.dtype.kind == "i" and cells.index.is_unique
    return cells if numbered else cells.reset_index(drop=True), str(frame.columns[at])


def _decimal_mark(columns: Collection[tuple[pd.Series, str]]) -> str:
    texts = (cells.iloc[:_DECIMAL_ROWS] for cells, _ in columns if cells.dtype != "category")
    shown, _ = decimal_evidence(
        split_numeral(cell) for cells in texts for cell in cells.tolist() if isinstance(cell, str)
    )
    return "," if shown == {","} else "."


def _holds_codes(cells: pd.Series) -> bool:
    if cells.dtype == "category" or pd.api.types.infer_dtype(cells) != "string":
        return False
    values = cells.dropna().unique()
    return len(values) <= MAX_LEVELS and all(value.isdecimal() for value in values)
