"""What a user may state about a file, in place of having it worked out.

What a file holds, whatever its format, before any column is given a meaning.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.cells import CellReader
from fewer._core.names import listed, numbered, unique_names
from fewer._io.errors import check_shape


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name."""

    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] = ()
    ignore_case: bool | None = None

    def cell_reader(self, likely_decimal: str | None) -> CellReader:
        """``likely_decimal`` is the decimal mark that the file shows, if it shows one."""
        return CellReader(self.missing, self.decimal, likely_decimal, self.dates, self.ignore_case)


@dataclass(eq=False)
class RawTable:
    """Named columns, and a way to load their cells.

    Attributes
    ----------
    load : callable
        Given the columns whose text must stay as written, returns a frame labelled by position.
        Its index counts the rows of data from 0.
    form : list of str
        How the file was read, for people.
    target : int or None
        The column that the format declares to be the target.
    decimal : str or None
        The decimal mark, if the file shows it.
    sparse : SparseCells or None
        The cells of a format that leaves out zeros.
    """

    names: list[str]
    load: Callable[[Collection[int]], pd.DataFrame]
    form: list[str]
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    target: int | None = None
    decimal: str | None = None
    sep: str = ","
    ends_mid_line: bool = False
    sparse: "SparseCells | None" = None
    #: A libsvm file ends at its last column that is not all zeros, so later ones are not missing.
    open_ended: bool = False

    def name_columns(self, header: Sequence[str] | None, width: int) -> "RawTable":
        if header is None:
            self.names, self.has_header = numbered("column", width), False
            self.form.append("no header")
            return self
        self.names, repeated = unique_names([*header, *[""] * (width - len(header))][:width])
        if repeated:
            self.notes.append(f"Numbered the columns that share a name: {listed(repeated)}.")
        return self

    def add_zero_columns(self, names: Iterable[str]) -> None:
        """Supply the features that an open-ended file leaves out because they are all zeros."""
        if self.open_ended and self.sparse:
            known = set(self.names)
            self.names += [name for name in names if name not in known and re.fullmatch(r"feature_\d+", name)]
            self.sparse.matrix.resize(self.sparse.matrix.shape[0], len(self.names))


@dataclass(frozen=True, eq=False)
class SparseCells:
    """A CSR matrix. The numbers in a column that has ``levels`` are positions among them."""

    matrix: Any
    levels: dict[int, list[str]] = field(default_factory=dict)

    def frame(self, positions: Sequence[int]) -> pd.DataFrame:
        check_shape(self.matrix.shape[0], len(positions))
        frame = pd.DataFrame(self.matrix[:, list(positions)].toarray(), columns=list(positions))
        for position in self.levels.keys() & set(positions):
            codes = np.nan_to_num(frame[position], nan=-1).astype(int)
            frame[position] = pd.Categorical.from_codes(codes, self.levels[position])
        return frame

    def as_table(self, names: list[str], form: str, **details: Any) -> RawTable:
        return RawTable(names, lambda _: self.frame(range(len(names))), [form], sparse=self, **details)


def table_of(frame: pd.DataFrame, header: Sequence[str] | None, form: str, **details: Any) -> RawTable:
    """The table of a format that is loaded all at once."""
    frame.columns = pd.RangeIndex(frame.shape[1])
    return RawTable([], lambda _: frame, [form], **details).name_columns(header, frame.shape[1])
