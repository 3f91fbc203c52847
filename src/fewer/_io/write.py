"""Writing files safely: never over an input, never half, and never with text turned into a formula."""

import csv
import gzip
import io
import os
import re
import secrets
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from fewer._io.errors import import_optional

FilePath = str | os.PathLike[str]

_FORMULA = re.compile(r"\s*[=+\-@]")
# Signed numbers and bare signs, which a spreadsheet shows as they are.
_HARMLESS = re.compile(r"\s*(?:[+-]\W?[\d.,' \xa0\u202f]+(?:e[+-]?\d+)?\s*\W?|[+-]inf|[+-]+|[=@])\s*", re.I)
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767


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
    draft = _draft_beside(target.resolve())
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from error
    draft.unlink()


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".fewer-{secrets.token_hex(8)}.tmp")


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once it is whole."""
    check_output(path)
    target = Path(path).resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
            # Without the mark, Excel reads UTF-8 as a Windows encoding.
            content = text.encode("utf-8" if text.isascii() else "utf-8-sig")
            file.write(gzip.compress(content, compresslevel=6) if name.endswith(".gz") else content)


def _with_numbers(table: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """Turn columns of text into numbers where that loses nothing: not 007, nor a 16-digit code."""
    numeral = re.compile(rf"-?(?:0|[1-9]\d{{0,14}})(?:[{decimal}]\d+)?(?:[eE][-+]?\d\d?)?|", re.ASCII)
    table = table.copy()
    for position, (_, cells) in enumerate(table.items()):
        if all(isinstance(cell, str) and numeral.fullmatch(cell) for cell in cells.tolist()):
            numbers = pd.Series([float(cell.replace(decimal, ".") or "nan") for cell in cells], cells.index)
            table.isetitem(position, numbers.convert_dtypes(convert_floating=False))
    return table


def _written(cells: pd.Series, decimal: str) -> list[Any]:
    return [
        repr(cell).removesuffix(".0").replace(".", decimal) if type(cell) is float else cell
        for cell in cells.astype(object).where(cells.notna(), "").tolist()
    ]


def as_csv(table: pd.DataFrame, *, sep: str = ",", decimal: str = ".", verbatim: bool = False) -> str:
    """Delimited text. Unless ``verbatim``, an apostrophe goes before text that a spreadsheet would run."""
    columns = [[name, *_written(cells, decimal)] for name, cells in table.items()]
    if not verbatim:
        risky = {cell for column in columns for cell in column if type(cell) is str and _is_formula(cell)}
        if risky:
            columns = [[f"'{cell}" if cell in risky else cell for cell in column] for column in columns]
            warnings.warn(
                f"Text such as {min(risky)[:40]!r} was written after an apostrophe, so that a spreadsheet "
                "will not run it as a formula. An .xlsx file needs no such mark.",
                stacklevel=2,
            )
    # Only with both marks as its line end does the writer quote a cell that holds either.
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

    if len(table) >= _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        raise ValueError(
            f"{len(table):,} rows by {table.shape[1]:,} columns do not fit a sheet. Write a .csv."
        )
    settings = {"in_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, settings | {"nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        for column, (name, cells) in enumerate(table.items()):
            for row, cell in enumerate([str(name), *cells.astype(object).where(cells.notna(), "")]):
                if isinstance(cell, str) and len(cell) > _SHEET_CELL_LENGTH:
                    raise ValueError(f"Column {name!r} has text too long for a sheet. Write a .csv.")
                write: Callable[..., Any] = (
                    sheet.write_string if cell and isinstance(cell, str) else sheet.write
                )
                write(row, column, cell)
    file.write(content.getvalue())
