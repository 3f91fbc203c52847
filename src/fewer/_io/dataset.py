"""A file read as candidate columns and a target."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fewer._assessment.cautions import about_table
from fewer._core.cells import CellReader
from fewer._core.names import counted, find_column, listed
from fewer._core.schema import describe_set_aside
from fewer._core.structure import find_structure
from fewer._core.table import take_rows
from fewer._core.target import Target, Task
from fewer._io.candidates import Candidates, dense_candidates, sparse_candidates
from fewer._io.read import open_table
from fewer._io.read.layout import data_rows
from fewer._io.read.raw import RawTable, ReadOptions
from fewer._io.target import check_last_label, declared_target, describe_target, read_target

# A sparse file up to this size is made dense, which the compiled engines score faster.
_DENSE_CELLS = 5_000_000


@dataclass(frozen=True)
class Source:
    """What applying a selection needs to know of the file that it was made on."""

    missing: Sequence[str]
    has_header: bool
    n_columns: int
    target_position: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a command learns from.

    Attributes
    ----------
    X : DataFrame or CSR matrix
        The candidate columns. Only a large table from a sparse format is a matrix. A frame's index holds
        any identifier that repeats, and any dates that only order the rows.
    names : list of str
        The names of the columns of ``X``.
    file_names : list of str
        The names of all the file's columns, the target and those set aside among them.
    notes, cautions : list of str
        What reading changed, and what looks wrong with the table.
    protected : list of str
        The columns that the user asked for, however much they look like identifiers.
    """

    X: Any
    names: list[str]
    y: pd.Series
    groups: pd.Series | None
    task: Task
    file_names: list[str]
    source: Source
    summary: list[str]
    notes: list[str]
    cautions: list[str]
    protected: list[str]

    def describe(self) -> list[str]:
        """Two lines on what was read, then a line for each thing that was changed or looks wrong."""
        return self.summary + self.notes + [f"Caution: {each}" for each in self.cautions]

    def oldest_first(self) -> Self:
        """With the rows in the order of their dates, if they have any that order them."""
        times = find_structure(self.X, {}, Target(self.y.to_numpy(), None, self.task)).times
        if times is None:
            return self
        order = np.argsort(times, kind="stable")
        return replace(
            self, X=take_rows(self.X, order), y=self.y.iloc[order], groups=take_rows(self.groups, order)
        )

    def independent(self) -> Self:
        """With each row a group of its own."""
        return replace(self, groups=pd.Series(np.arange(len(self.y)), self.y.index))

    def positions(self, columns: Iterable[str], option: str = "--keep") -> list[int]:
        """Where columns lie in ``X``. They are given as for the target: by name or by number in the file."""
        found = [self.file_names[find_column(self.file_names, column, option)] for column in columns]
        if absent := [name for name in found if name not in self.names]:
            raise ValueError(
                f"{option}: {absent[0]!r} is the target, the groups or dropped, so it cannot be chosen."
            )
        return [self.names.index(name) for name in found]


def read_dataset(
    path: str,
    *,
    target: str | None = None,
    groups: str | None = None,
    task: Task | None = None,
    drop: Sequence[str] = (),
    use: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    options: ReadOptions | None = None,
) -> Dataset:
    """Read a file, or standard input for "-". Columns in ``use`` or ``keep`` are never set aside."""
    options = options or ReadOptions()
    table = open_table(path, options)
    if len(table.names) < 2:
        raise ValueError(
            "The file has only one column. If it should have more, give its separator with --sep."
        )

    def find(columns: Sequence[str], option: str) -> set[int]:
        return {find_column(table.names, column, option) for column in columns}

    at_target = declared_target(table) if target is None else find_column(table.names, target, "--target")
    at_groups = None if groups is None else find_column(table.names, groups, "--groups")
    if at_groups == at_target:
        raise ValueError("--groups names the target. The groups must be another column.")
    roles = [at_target] if at_groups is None else [at_target, at_groups]
    labelled = find(categorical, "--categorical")
    excluded, protected = (
        find(drop, "--drop").union(roles),
        find(use, "--use") | find(keep, "--keep") | labelled,
    )
    reader, notes = options.cell_reader(table.decimal), table.notes

    sparse = table.sparse if table.sparse and np.prod(table.sparse.matrix.shape) > _DENSE_CELLS else None
    cells = sparse.frame(roles) if sparse else data_rows(table, {*roles, *labelled})
    y_cells = cells[at_target].astype("category") if at_target in labelled else cells[at_target]
    y, task = read_target(y_cells, table.names[at_target], task, reader)
    if table.ends_mid_line and at_target == len(table.names) - 1:
        check_last_label(y, cells.index[-1] + 1)
    if len(y) < len(cells):
        notes.append(f"Dropped {counted(len(cells) - len(y), 'row')} without a target.")
    group_labels = None
    if at_groups is not None:
        group_labels = _groups(cells[at_groups][y.index], table.names[at_groups], reader)
        notes.append(
            f"Set aside {group_labels.name}: its {group_labels.nunique():,} groups each stay in one fold."
        )
    known = Target(y.to_numpy(), None, task)
    if sparse:
        if labelled - excluded:
            raise ValueError("--categorical does not work on a sparse table of this size.")
        candidates = sparse_candidates(table, sparse, y.index, known, excluded, protected)
    else:
        candidates = dense_candidates(table, cells, y.index, known, excluded, protected, labelled, reader)
    notes += _set_aside(candidates) + reader.notes()
    if not candidates.names:
        raise ValueError(" ".join(["No column is left to choose from.", *_set_aside(candidates)]))
    if candidates.crowded:
        notes.append(f"Only the commonest labels are told apart in {listed(candidates.crowded, 5)}.")
    index = candidates.X.index if isinstance(candidates.X, pd.DataFrame) else pd.RangeIndex(len(y))
    return Dataset(
        candidates.X,
        candidates.names,
        y.set_axis(index),
        candidates.groups if group_labels is None else group_labels.set_axis(index),
        task,
        table.names,
        Source(options.missing, table.has_header, len(table.names), at_target),
        [_describe_table(path, table, candidates), describe_target(y, task)],
        notes,
        [
            str(each)
            for each in about_table(
                candidates.coded, np.arange(len(candidates.names)), candidates.names, known
            )
        ],
        [table.names[at] for at in sorted(protected - excluded)],
    )


def _groups(cells: pd.Series, name: str, reader: CellReader) -> pd.Series:
    labels = reader.labels(cells, name).rename(name)
    if labels.isna().any():
        raise ValueError(
            f"--groups: {name!r} is empty in row {labels.index[labels.isna()][0] + 1:,} of the data."
        )
    return labels


def _describe_table(path: str, table: RawTable, candidates: Candidates) -> str:
    n_rows, n_columns = candidates.X.shape
    details = [f"{count:,} of {kind}" for kind, count in candidates.kinds.items() if count]
    details = details if len(details) > 1 or not candidates.kinds["numbers"] else []
    if candidates.n_missing:
        details.append(counted(candidates.n_missing, "missing cell"))
    source = "standard input" if path == "-" else Path(path).name
    size = f"{counted(n_rows, 'row')}, {counted(n_columns, 'column')} to choose from"
    return f"Read {source} ({', '.join(table.form)}): {size}" + (
        f" ({', '.join(details)})." if details else "."
    )


def _set_aside(candidates: Candidates) -> list[str]:
    return [f"{describe_set_aside(candidates.aside)} --use brings a column back."] if candidates.aside else []
