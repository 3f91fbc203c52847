"""The reader of delimited text: CSV, TSV and space-aligned columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from statistics import median_high

import numpy as np
import pandas as pd

from fewer._core.names import counted
from fewer._core.numerals import GAPS, ambiguous_number, decimal_evidence, split_numeral
from fewer._io.errors import MAX_COLUMNS, check_shape, check_size
from fewer._io.read.layout import HEAD_ROWS, Layout, find_layout
from fewer._io.read.raw import SEPARATORS, RawTable, ReadOptions

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_QUOTED_CELL = re.compile(r"""(?<![^,;\t|\n])"(?:[^"]|"")*+"(?![^,;\t|\n])""")
_LONG_RUN = re.compile(r"""([^,;\t|"' ]{40})[^,;\t|"' ]+""")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\r?\n', re.I)
_FENCED = re.compile(r"\s*```.*\n((?s:.*)\n)```\s*")
_NOT_A_TABLE = re.compile(
    r"\s*(?:(?P<JSON>\[\s*[{\[]|\{\s*\")|(?P<HTML_or_XML><[!?]|<html|<table)|(?P<PDF>%PDF))"
)


@dataclass(frozen=True)
class _Text:
    """Delimited text, of which the first ``skipped`` lines have been cut off."""

    text: str
    sep: str
    quote: str
    skipped: int
    escape: str | None = None

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """For each record, the number of its last line and its stripped cells."""
        lines: Iterator[str] = (line[0] for line in _LINE.finditer(self.text))
        if self.sep == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(
            lines, delimiter=self.sep, quotechar=self.quote, escapechar=self.escape, skipinitialspace=True
        )
        try:
            for cells in reader:
                yield reader.line_num, [cell.strip() for cell in cells]
        except csv.Error as error:
            raise ValueError(
                f"Line {self.skipped + reader.line_num:,} is not part of a table: {error}"
            ) from None

    def after(self, n_lines: int) -> _Text:
        cut = sum(len(line[0]) for line in islice(_LINE.finditer(self.text), n_lines))
        return replace(self, text=self.text[cut:], skipped=self.skipped + n_lines)


def read_delimited(text: str, options: ReadOptions) -> RawTable:
    if other := _NOT_A_TABLE.match(text):
        raise ValueError(f"The file holds {str(other.lastgroup).replace('_', ' ')}. Save the table as CSV.")
    if fenced := _FENCED.fullmatch(text):
        text = "\n" + fenced[1]
    source = _with_dialect(_without_empty_end(text), options)
    n_lines = source.text.count("\n")
    longest = max(
        (line[0].count(source.sep) for line in islice(_LINE.finditer(source.text), HEAD_ROWS)), default=0
    )
    if source.sep != " ":
        check_size(longest, MAX_COLUMNS, "columns")
    ends, head = _head(source)
    layout = find_layout(head, options)
    rows = [row for row in head[layout.start :] if any(row)]
    header, width = _header_and_width(layout, rows)
    check_shape(n_lines, width)
    body = source.after(ends[layout.start - 1] if layout.start else 0)
    decimal = options.decimal or _decimal_mark(rows, source.sep)
    n_slots = max(width, *map(len, head[layout.start :]))
    texts = {column for column in set(range(width)).difference(layout.numeric) if _has_text(rows, column)}

    def load(as_text: Collection[int]) -> pd.DataFrame:
        return _load(body, width, n_slots, texts.union(as_text), decimal, options)

    name = next((name for name, mark in SEPARATORS.items() if mark == source.sep), repr(source.sep))
    form = [f"{name}-separated", *(["decimal comma"] if decimal == "," else [])]
    sep = "," if source.sep == " " else source.sep
    table = RawTable([], load, form, layout.notes, decimal=decimal, sep=sep, ends_mid_line=text[-1] != "\n")
    return table.name_columns(header, width)


def _without_empty_end(text: str) -> str:
    """Cut trailing rows of bare separators, of which a spreadsheet may save a million."""
    filler = ",;\t \r\n"
    if len(text[-100:].rstrip(filler)) > 50:  # the usual case, which needs no copy of the text
        return text
    end = text.find("\n", len(text.rstrip(filler)))
    return text if end < 0 else text[: end + 1]


def _with_dialect(text: str, options: ReadOptions) -> _Text:
    declared = _SEP_LINE.match(text)
    rest = _Text(text, ",", '"', 0).after(max(options.skip or 0, bool(declared)))
    if sep := options.sep or (declared and declared[1]):
        return replace(rest, sep=sep)
    if not (sample := _sample(rest.text)):
        raise ValueError("The file is empty.")
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=SEPARATORS.values())
    if dialect is None:
        raise ValueError(
            "Cannot tell what separates the columns of this file. Give --sep, such as --sep comma."
        )
    quote, escape = "'" if dialect.quotechar == "'" else '"', "\\" if dialect.escapechar == "\\" else None
    return replace(rest, sep=dialect.delimiter or ",", quote=quote, escape=escape)


def _sample(text: str) -> str:
    """The first lines, for dialect detection. Padding and long cells slow it down, so they are cut."""
    lines: list[str] = []
    length = 0
    for line in _LINE.finditer(text, 0, 3_000_000):
        if line[0].strip():
            lines.append(_LONG_RUN.sub(r"\1", re.sub(" +", " ", line[0].strip(" \r\n"))))
            length += min(len(lines[-1]), 7_000)
        if len(lines) == 60 or length > 20_000:
            break
    # Remove apostrophes inside quoted cells, or the detector may take them for the quote character.
    return _QUOTED_CELL.sub(lambda cell: cell[0].replace("'", ""), "\n".join(lines))


def _head(source: _Text) -> tuple[list[int], list[list[str]]]:
    ends, rows, n_cells, n_filled = [], [], 0, 0
    for end, cells in source.records():
        ends.append(end)
        rows.append(cells)
        n_cells, n_filled = n_cells + len(cells), n_filled + any(cells)
        if n_filled == HEAD_ROWS or (n_filled >= 12 and n_cells > 100_000):
            break
    return ends, rows


def _span(row: list[str]) -> int:
    """A row's length without the empty cells at its end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _header_and_width(layout: Layout, rows: list[list[str]]) -> tuple[list[str] | None, int]:
    usual = median_high(map(len, rows))
    spanned = max(_span(row) for row in rows if len(row) == usual)
    if layout.header is None:
        return None, spanned
    firsts = {row[0] for row in rows}
    # R gives the column of row names no cell in the header.
    if spanned == len(layout.header) + 1 and len(firsts) == len(rows) > 2:
        return ["", *layout.header], spanned
    return layout.header, max(_span(layout.header), min(spanned, len(layout.header)))


def _has_text(rows: list[list[str]], column: int) -> bool:
    return any(column < len(row) and row[column] not in GAPS for row in rows)


def _decimal_mark(rows: list[list[str]], sep: str) -> str | None:
    marks, ambiguous = decimal_evidence(map(split_numeral, islice(chain.from_iterable(rows), 5_000)))
    if not marks and ambiguous and sep == ";":
        raise ambiguous_number("The file", ambiguous)
    return marks.pop() if len(marks) == 1 else None


def _load(
    body: _Text, width: int, n_slots: int, as_text: set[int], decimal: str | None, options: ReadOptions
) -> pd.DataFrame:
    frame = _parse(body, width, n_slots, as_text, decimal, options)
    # In a text column "NA" is a label. Columns that turn out to hold text are parsed again, verbatim.
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
    if late := set(np.flatnonzero(np.logical_not(numeric)).tolist()) - as_text:
        frame = _parse(body, width, n_slots, as_text | late, decimal, options)
    last = frame[width - 1]
    # pandas silently pads short rows, so a gap in the last column may be one.
    if (last.isna() | last.eq("")).any() or frame.iloc[:, width:].notna().any(axis=None):
        _check_rows(body, width)
    return frame.iloc[:, :width] if frame.shape[1] > width else frame


def _parse(
    body: _Text, width: int, n_slots: int, as_text: set[int], decimal: str | None, options: ReadOptions
) -> pd.DataFrame:
    if decimal == body.sep:  # every fraction is in quotes
        as_text = set(range(width))
    spaced_quotes = body.quote in body.text and re.search(f"{re.escape(body.sep)} +{body.quote}", body.text)
    try:
        frame = pd.read_csv(
            io.BytesIO(body.text.encode()),
            sep=r"\s+" if body.sep == " " else body.sep,
            quotechar=body.quote,
            escapechar=body.escape,
            skipinitialspace=bool(spaced_quotes),
            header=None,
            names=range(n_slots),
            decimal="," if decimal == "," and body.sep != "," else ".",
            # Prefix a space, removed below, so that a label such as "NA" does not match na_values.
            converters=dict.fromkeys(as_text, " ".__add__),
            keep_default_na=False,
            na_values=[*GAPS, *options.missing],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if "EOF inside string" in str(error):
            raise ValueError("A quote is opened and never closed, so the file may be cut short.") from None
        longest = _check_rows(body, width)
        if longest <= n_slots:
            raise ValueError(f"The file is not a regular table: {error}") from None
        check_shape(body.text.count("\n"), longest)
        return _parse(body, width, longest, as_text, decimal, options)
    for column in as_text:
        frame[column] = pd.Series([cell[1:] for cell in frame[column].tolist()], dtype=object)
    return frame


def _check_rows(body: _Text, width: int) -> int:
    """Refuse a ragged table, and give the length of its longest row, empty cells included."""
    longest = 0
    for line, cells in body.records():
        longest = max(longest, len(cells))
        if (len(cells) < width and any(cells)) or any(cells[width:]):
            is_last = not body.after(line).text.strip()
            cause = (
                "The file may be cut short, or end in a footnote."
                if is_last and len(cells) < width
                else "Mend that line, or give --sep or --skip if the table was misread."
            )
            found = counted(len(cells), "cell")
            raise ValueError(
                f"Line {body.skipped + line:,} has {found}, but the table has {width:,}. {cause}"
            )
    return longest
