"""The columns of a saved file, and how each becomes the numbers that its model takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fewer._core.preprocessing import TablePreprocessor
from fewer._io.saved.document import Document, ensure, numbers

_SCALING = ("fill", "low", "range")


def column_names(estimator: Any) -> list[Any]:
    """The names that a fitted estimator has seen; all None for an array."""
    names = getattr(estimator, "feature_names_in_", getattr(estimator, "_column_labels", None))
    return [None] * estimator.n_features_in_ if names is None else list(names)


def restore_names(estimator: Any, columns: list[Document]) -> None:
    names = [column["name"] for column in columns]
    estimator.n_features_in_ = len(names)
    estimator._column_labels = None if None in names else names
    if all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, dtype=object)


def describe_columns(
    names: list[Any], positions: Iterable[int], preparation: TablePreprocessor | None = None
) -> list[Document]:
    """``preparation`` counts only the columns at ``positions``."""
    columns: list[Document] = [{"name": names[position], "position": position} for position in positions]
    if preparation is None:
        return columns
    starts = np.searchsorted(preparation.sources_, np.arange(len(columns) + 1))
    for at, column in enumerate(columns):
        if at in preparation.levels_:
            column.update(type="labels", levels=preparation.levels_[at])
        else:
            column.update(type="date" if preparation.quantities_.get(at) == "date" else "number")
        if at in preparation.spelled_:
            column["from_text"] = True
        for name in _SCALING:
            column[name] = getattr(preparation, f"{name}_")[starts[at] : starts[at + 1]]
    return columns


def check_columns(document: Document) -> None:
    columns, count = document["columns"], document["n_columns"]
    ensure(isinstance(columns, list) and columns and type(count) is int, "it lists no columns")
    names, positions = [column["name"] for column in columns], [column["position"] for column in columns]
    ensure(
        set(names) == {None} or len(set(names) - {None}) == len(names), "a column's name is bad or repeated"
    )
    ensure(
        all(type(at) is int and 0 <= at < count for at in positions), "a column's position is out of range"
    )


def restore_preparation(columns: list[Document]) -> TablePreprocessor:
    preparation = TablePreprocessor(dense=True)
    preparation.n_features_in_, preparation.sparse_ = len(columns), False
    preparation.levels_ = {
        at: column["levels"] for at, column in enumerate(columns) if column["type"] == "labels"
    }
    preparation.spelled_ = {at for at, column in enumerate(columns) if column.get("from_text")}
    preparation.quantities_ = {at: "date" for at, column in enumerate(columns) if column["type"] == "date"}
    for levels in preparation.levels_.values():
        ensure(all(isinstance(level, str | None) for level in levels), "a level is not text")
        ensure(
            isinstance(levels, list) and len(set(levels)) == len(levels) > 0, "levels are empty or repeated"
        )
    widths = [len(preparation.levels_.get(at, [None])) for at in range(len(columns))]
    preparation.sources_ = np.repeat(np.arange(len(columns)), widths)
    for name in _SCALING:
        parts = [numbers(column, name, width) for column, width in zip(columns, widths, strict=True)]
        setattr(preparation, f"{name}_", np.concatenate(parts))
    ensure((preparation.range_ > 0).all(), "a column's range is not above 0")
    return preparation
