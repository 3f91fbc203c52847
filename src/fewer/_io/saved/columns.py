"""The columns of a saved file, and how each becomes the numbers that its model takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fewer._core.cells import NUMBER, ColumnType
from fewer._core.labels import frame_labels, restore_columns
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.schema import Schema
from fewer._io.saved.document import Document, ensure, numbers
from fewer._io.saved.names import decode_label, encode_label

# How a column that was read from text is written.
_NOTATION = {"decimal": (".", ","), "date_order": ("day-first", "month-first"), "unit": None}
# With the value that a field has where it is left out.
_SCALING = {"fill": np.nan, "min": -np.inf, "max": np.inf, "low": None, "range": None}


def column_names(estimator: Any) -> list[Any]:
    """The labels that a fitted estimator has seen, as they are saved; all None for an array."""
    labels = frame_labels(estimator)
    return [None] * estimator.n_features_in_ if labels is None else list(map(encode_label, labels))


def saved_labels(columns: list[Document]) -> list[Any] | None:
    """None for an array's columns."""
    return None if columns[0]["name"] is None else [decode_label(column["name"]) for column in columns]


def restore_names(estimator: Any, columns: list[Document]) -> None:
    restore_columns(estimator, saved_labels(columns), len(columns))


def describe_columns(
    names: list[Any], positions: Iterable[int], preparation: TablePreprocessor | None = None
) -> list[Document]:
    """``preparation`` counts only the columns at ``positions``."""
    columns: list[Document] = [{"name": names[position], "position": position} for position in positions]
    if preparation is None:
        return columns
    starts = np.searchsorted(preparation.sources_, np.arange(len(columns) + 1))
    for at, column in enumerate(columns):
        kind = preparation.schema_.type_of(at)
        column["type"] = "number" if kind.kind == "duration" else kind.kind
        if at in preparation.levels_:
            column["levels"] = preparation.levels_[at]
        column.update({name: value for name in ("from_text", *_NOTATION) if (value := getattr(kind, name))})
        if at in preparation.statistics_:
            column["statistics"] = preparation.statistics_[at]
        for name, absent in _SCALING.items():
            values = getattr(preparation, f"{name}_")[starts[at] : starts[at + 1]]
            if absent is None or np.isfinite(values).all():
                column[name] = values
    return columns


def column_type(column: Document) -> ColumnType:
    notation = {name: column.get(name) for name in _NOTATION}
    for name, value in notation.items():
        ensure(
            value is None or (isinstance(value, str) and value in (_NOTATION[name] or [value])),
            f"{name!r} is bad",
        )
    ensure(column.get("type") in (None, "number", "date", "labels"), "a column's type is unknown")
    return ColumnType(column.get("type", "number"), bool(column.get("from_text")), **notation)


def check_columns(document: Document) -> None:
    columns, count = document["columns"], document["n_columns"]
    ensure(isinstance(columns, list) and columns and type(count) is int, "it lists no columns")
    names, positions = [column["name"] for column in columns], [column["position"] for column in columns]
    unique = None not in names and len(set(map(decode_label, names))) == len(names)
    ensure(unique or names.count(None) == len(names), "a column's name is bad or repeated")
    ensure(
        all(type(at) is int and 0 <= at < count for at in positions), "a column's position is out of range"
    )


def restore_preparation(columns: list[Document]) -> TablePreprocessor:
    preparation = TablePreprocessor(dense=True)
    preparation.n_features_in_, preparation.sparse_ = len(columns), False
    preparation.levels_ = {
        at: column["levels"] for at, column in enumerate(columns) if column["type"] == "labels"
    }
    types = dict(enumerate(map(column_type, columns)))
    preparation.schema_ = Schema({at: kind for at, kind in types.items() if kind != NUMBER})
    for levels in preparation.levels_.values():
        ensure(all(isinstance(level, str | None) for level in levels), "a level is not text")
        ensure(
            isinstance(levels, list) and len(set(levels)) == len(levels) > 0, "levels are empty or repeated"
        )
    preparation.statistics_ = {
        at: numbers(columns[at], "statistics", len(levels), None)
        for at, levels in preparation.levels_.items()
        if "statistics" in columns[at]
    }
    preparation.lay_out()
    for name, absent in _SCALING.items():
        parts = [
            numbers(column, name, width) if absent is None or name in column else np.full(width, absent)
            for column, width in zip(columns, np.bincount(preparation.sources_).tolist(), strict=True)
        ]
        setattr(preparation, f"{name}_", np.concatenate(parts))
    ensure((preparation.range_ > 0).all(), "a column's range is not above 0")
    return preparation
