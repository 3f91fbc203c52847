"""The interface of the format readers: the options that go in, and the raw table that comes out."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from scipy.sparse import csr_matrix

from fewer._core.cells import CellReader
from fewer._core.names import listed, numbered, unique_names
from fewer._io.errors import check_shape

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


def as_separator(given: str | None) -> str | None:
    if given is None:
        return None
    sep = {**SEPARATORS, "\\t": "\t"}.get(given, given)
    if len(sep.encode()) != 1 or sep in '"\r\n':
        raise ValueError(f"As the separator give one character, or one of {', '.join(SEPARATORS)}.")
    return sep


def as_decimal_mark(given: str | None) -> str | None:
    marks = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}
    if given not in marks:
        raise ValueError("As the decimal mark give point or comma.")
    return marks[given]


@dataclass(frozen=True)
class ReadOptions:
    """What a user states about a file in place of detection. Each field is an option of the commands."""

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
    """A file's column names and a way to load its cells, before any column has a type or a role.

    Attributes
    ----------
    load : callable
        Given the columns whose text must stay as written, returns a frame labelled by position.
        Its index counts the rows of data from 0.
    form : list of str
        Phrases that tell the user how the file was read, such as "tab-separated".
    target : int or None
        The column that the format declares to be the target.
    decimal : str or None
        The decimal mark, if the file shows it.
    sparse : SparseCells or None
        The cells, if the format is sparse.
    open_ended : bool
        Whether trailing columns of zeros may be absent, as in a libsvm file.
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
    sparse: SparseCells | None = None
    open_ended: bool = False

    def name_columns(self, header: Sequence[str] | None, width: int) -> RawTable:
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
            matrix = self.sparse.matrix
            shape = matrix.shape[0], len(self.names)
            widened = csr_matrix((matrix.data, matrix.indices, matrix.indptr), shape=shape)
            self.sparse = SparseCells(widened, self.sparse.levels)


@dataclass(frozen=True, eq=False)
class SparseCells:
    """The cells of a sparse format. A column that has ``levels`` holds category codes."""

    matrix: csr_matrix
    levels: dict[int, list[str]] = field(default_factory=dict)

    def frame(self, positions: Sequence[int]) -> pd.DataFrame:
        check_shape(self.matrix.shape[0], len(positions))
        frame = pd.DataFrame(self.matrix[:, list(positions)].toarray(), columns=list(positions))
        for position in self.levels.keys() & set(positions):
            frame[position] = from_codes(frame[position], self.levels[position])
        return frame

    def as_table(self, names: list[str], form: str, **details: Any) -> RawTable:
        return RawTable(names, lambda _: self.frame(range(len(names))), [form], sparse=self, **details)


def from_codes(codes: pd.Series, levels: list[str]) -> pd.Categorical[str]:
    """The categories that these positions in ``levels`` stand for. A missing code stays missing."""
    return pd.Categorical.from_codes(codes.astype(float).fillna(-1).astype(int), pd.Index(levels))


def table_of(frame: pd.DataFrame, header: Sequence[str] | None, form: str, **details: Any) -> RawTable:
    """The table of a format that is loaded all at once."""
    frame.columns = pd.RangeIndex(frame.shape[1])
    return RawTable([], lambda _: frame, [form], **details).name_columns(header, frame.shape[1])
