"""The reader of Excel workbooks."""

import io
import re
import zipfile
from string import ascii_uppercase, digits
from typing import Any

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from fewer._core.cells import as_text
from fewer._core.names import find_column, listed
from fewer._core.numerals import decimal_evidence, split_numeral
from fewer._io.errors import MAX_BYTES, MAX_SHEET_CELLS, check_size, parser_errors
from fewer._io.read.layout import HEAD_ROWS, find_layout
from fewer._io.read.raw import RawTable, ReadOptions, table_of

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]+\d+)["'][^>/]*>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_SHARED_USE = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")


def read_excel(content: bytes, options: ReadOptions) -> RawTable:
    if content.startswith(b"PK"):
        with parser_errors("Excel"), zipfile.ZipFile(io.BytesIO(content)) as archive:
            is_workbook = "xl/workbook.xml" in archive.namelist()
            if is_workbook:
                _check_expansion(archive)
        if not is_workbook:
            raise ValueError(
                "The file is a zip archive but no .xlsx workbook. Unpack it, or save it as .xlsx."
            )
    with parser_errors("Excel"):
        sheets = _open_sheets(content, with_hidden=options.sheet is not None)
    if sheets is None:
        raise ValueError("The workbook has a password. Save a copy without one.")
    names = list(sheets)
    if not names:
        raise ValueError("The workbook is empty.")
    if options.sheet is None:
        name = max(names, key=lambda name: sheets[name].height * sheets[name].width)
    else:
        name = names[find_column(names, options.sheet, "--sheet", noun="sheet")]
    with parser_errors("Excel"):
        rows = _rows(sheets[name], options.skip or 0)
    table = _as_table(rows, name, options)
    if options.sheet is None and len(names) > 1:
        names.remove(name)
        table.notes.append(f"Read the largest sheet. --sheet picks another: {listed(names)}.")
    return table


def _open_sheets(content: bytes, with_hidden: bool) -> dict[str, CalamineSheet] | None:
    """The sheets that have cells, or None if the workbook is encrypted."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except PasswordError:
        return None
    sheets = {
        sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=True)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and (with_hidden or sheet.visible == SheetVisibleEnum.Visible)
    }
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def _rows(sheet: CalamineSheet, skip: int) -> list[list[Any]]:
    """The cells below the first ``skip`` rows. A vertically merged cell fills every row that it covers."""
    rows = sheet.to_python(skip_empty_area=True)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows[max(0, skip - top) :]


def _check_expansion(archive: zipfile.ZipFile) -> None:
    """Refuse a small workbook that would take too much memory once loaded.

    Calamine allocates the whole rectangle around a sheet's cells, and copies a shared string into every
    cell that uses it.
    """
    check_size(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes once unpacked")
    parts = [name for name in archive.namelist() if name.lower().endswith(".xml")]
    shared = b"".join(archive.read(name) for name in parts if "sharedstrings" in name.lower())
    lengths = [len(text) for text in _SHARED_TEXT.split(shared)[1:]]
    n_cells = n_bytes = 0
    for name in parts:
        xml = archive.read(name)
        if places := b" ".join(_FILLED_CELL.findall(xml)).upper():
            last_row = max(map(int, set(places.translate(None, ascii_uppercase.encode()).split())))
            last_column = max(map(_column_number, set(places.translate(None, digits.encode()).split())))
            n_cells += last_row * last_column
        check_size(n_cells, MAX_SHEET_CELLS, "cells, counting the empty ones between")
        n_bytes += sum(lengths[int(use)] for use in _SHARED_USE.findall(xml))
        check_size(n_bytes, MAX_BYTES, "bytes of text")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _as_table(rows: list[list[Any]], name: str, options: ReadOptions) -> RawTable:
    rows = [row for row in rows if row.count("") < len(row)]
    layout = find_layout([[as_text(cell).strip() for cell in row] for row in rows[:HEAD_ROWS]], options)
    body = rows[layout.start :]
    texts = (cell for row in body[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    marks, _ = decimal_evidence(map(split_numeral, texts))
    frame = pd.DataFrame(body, dtype=object)
    frame = frame.where(frame.to_numpy() != "").infer_objects()
    decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
    return table_of(frame, layout.header, f"Excel sheet {name!r}", notes=layout.notes, decimal=decimal)
