"""Writing files safely: atomically, never over an input, and never with text turned into a formula."""

import csv
import gzip
import io
import os
import re
import secrets
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from fewer._io.errors import import_optional

FilePath = str | os.PathLike[str]

_FORMULA = re.compile(r"\s*[=+\-@]")
# Signed numbers and bare signs, which a spreadsheet shows as they are.
_HARMLESS = re.compile(r"\s*(?:[+-]\W?[\d.,' \xa0\u202f]+(?:e[+-]?\d+)?\s*\W?|[+-]inf|[+-]+|[=@])\s*", re.I)
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767


def check_output(path: FilePath, *inputs: FilePath | int) -> None:
    """Refuse a path that cannot be written or is one of ``inputs``, which are paths or file descriptors."""
    target = Path(path)
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise ValueError(f"Cannot write {os.fspath(path)!r}: it is a folder. Give a file name.")
    if target.exists():
        if not target.is_file():
            raise ValueError(f"Cannot write {path}: it is not an ordinary file.")
        if any(
            os.path.exists(source) and os.path.samestat(target.stat(), os.stat(source)) for source in inputs
        ):
            raise ValueError(f"Will not write {path}: it is an input. Choose another name.")
        if not os.access(target, os.W_OK):
            raise ValueError(f"Cannot write {path}: it is read-only.")
    if not target.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    temporary = _temporary_beside(target.resolve())
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from error
    temporary.unlink()


def _temporary_beside(target: Path) -> Path:
    return target.with_name(f".fewer-{secrets.token_hex(8)}.tmp")


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces ``path`` atomically once it is complete."""
    check_output(path)
    target = Path(path).resolve()
    temporary = _temporary_beside(target)
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def check_table_name(path: FilePath) -> None:
    """Refuse a name that promises a format which :func:`write_table` does not write."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsm", ".xlsb", ".ods", ".arff", ".mat", ".json", ".zip", ".bz2", ".xz"):
        raise ValueError(
            f"Cannot write {suffix} tables. End the name in .csv, .tsv, .csv.gz, .xlsx or .parquet."
        )
    if suffix == ".parquet":
        import_optional("pyarrow", extra="parquet")


def write_table(
    table: pd.DataFrame, path: FilePath, *, sep: str = ",", decimal: str = ".", verbatim: bool = False
) -> None:
    """Write Excel, Parquet or delimited text, as the name says. See :func:`as_csv` for ``verbatim``."""
    check_table_name(path)
    name = Path(path).name.lower()
    with replacing(path) as file:
        if name.endswith(".xlsx"):
            _write_sheet(_with_numbers(table, decimal), file)
        elif name.endswith(".parquet"):
            table = _with_numbers(table, decimal)
            mixed = [column for column, cells in table.items() if "mixed" in pd.api.types.infer_dtype(cells)]
            table.astype(dict.fromkeys(mixed, "string")).to_parquet(file, index=False)
        else:
            sep = "\t" if name.endswith((".tsv", ".tsv.gz")) else sep
            text = as_csv(table, sep=sep, decimal=decimal, verbatim=verbatim)
            # Without a byte order mark, Excel reads UTF-8 as a Windows encoding.
            content = text.encode("utf-8" if text.isascii() else "utf-8-sig")
            file.write(gzip.compress(content, compresslevel=6) if name.endswith(".gz") else content)


def _with_numbers(table: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """Turn columns of text into numbers where that loses nothing: not 007, nor a 16-digit code."""
    numeral = re.compile(rf"-?(?:0|[1-9]\d{{0,14}})(?:[{decimal}]\d+)?(?:[eE][-+]?\d\d?)?|", re.ASCII)
    table = table.copy()
    for position, (_, cells) in enumerate(table.items()):
        if all(isinstance(cell, str) and numeral.fullmatch(cell) for cell in cells.tolist()):
            numbers = pd.Series([float(cell.replace(decimal, ".") or "nan") for cell in cells], cells.index)
            table.isetitem(position, numbers.convert_dtypes(convert_floating=False).array)
    return table


def _blank_if_missing(cells: pd.Series) -> list[Any]:
    return cells.astype(object).where(cells.notna(), "").tolist()


def _csv_cells(cells: pd.Series, decimal: str) -> list[Any]:
    return [
        repr(cell).removesuffix(".0").replace(".", decimal) if type(cell) is float else cell
        for cell in _blank_if_missing(cells)
    ]


def as_csv(table: pd.DataFrame, *, sep: str = ",", decimal: str = ".", verbatim: bool = False) -> str:
    """Delimited text. Unless ``verbatim``, an apostrophe goes before text that a spreadsheet would run."""
    columns = [[name, *_csv_cells(cells, decimal)] for name, cells in table.items()]
    if not verbatim:
        risky = {cell for column in columns for cell in column if type(cell) is str and _is_formula(cell)}
        if risky:
            columns = [[f"'{cell}" if cell in risky else cell for cell in column] for column in columns]
            warnings.warn(
                f"Text such as {min(risky)[:40]!r} was written after an apostrophe, so that a spreadsheet "
                "will not run it as a formula. An .xlsx file needs no such mark.",
                stacklevel=2,
            )
    # The writer quotes a cell with CR or LF only if its line terminator has both. The CR is removed again.
    text = _UnixLines()
    csv.writer(text, delimiter=sep, lineterminator="\r\n").writerows(zip(*columns, strict=True))
    return text.getvalue()


class _UnixLines(io.StringIO):
    def write(self, line: str) -> int:
        return super().write(line[:-2] + "\n")


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)


def _write_sheet(table: pd.DataFrame, file: BinaryIO) -> None:
    import xlsxwriter

    if len(table) >= MAX_SHEET_ROWS or table.shape[1] > MAX_SHEET_COLUMNS:
        raise ValueError(
            f"{len(table):,} rows by {table.shape[1]:,} columns do not fit a sheet. Write a .csv."
        )
    settings = {
        "in_memory": True,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, settings) as book:
        sheet = book.add_worksheet()
        for column, (name, cells) in enumerate(table.items()):
            for row, cell in enumerate([str(name), *_blank_if_missing(cells)]):
                if isinstance(cell, str) and len(cell) > MAX_SHEET_CELL_LENGTH:
                    raise ValueError(f"Column {name!r} has text too long for a sheet. Write a .csv.")
                # Unlike write, write_string never takes text for a formula or a link.
                write = sheet.write_string if cell and isinstance(cell, str) else sheet.write
                write(row, column, cell)
    file.write(content.getvalue())
