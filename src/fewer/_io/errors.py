"""Plain errors for a file that is too large, is corrupt, or needs a library that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

# The largest input that is read. Each reader checks these before it builds a table.
MAX_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 250_000_000
MAX_SPARSE_COLUMNS = 5_000_000
MAX_SHEET_CELLS = 50_000_000


class FileTooLargeError(ValueError):
    """The file exceeds a limit. :func:`parser_errors` lets it pass, since the file is not corrupt."""


def check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise FileTooLargeError(
            f"The file is too large: it holds {count:,} {what} or more, and the limit is {limit:,}."
        )


def check_shape(n_rows: int, n_columns: int, *, sparse: bool = False) -> None:
    check_size(n_rows, MAX_ROWS, "rows")
    check_size(n_columns, MAX_SPARSE_COLUMNS if sparse else MAX_COLUMNS, "columns")
    if not sparse:
        check_size(n_rows * n_columns, MAX_CELLS, "cells")


@contextmanager
def parser_errors(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a corrupt file of this ``kind`` into one ``ValueError``."""
    try:
        yield
    except FileTooLargeError, MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"This {kind} file is damaged or cut short: {str(error)[:200]}") from error


def import_optional(module: str, *, extra: str) -> ModuleType:
    """Import a library that only the package's ``extra`` installs."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ValueError(
            f"This format needs {package}, which fewer's '{extra}' extra brings: pip install {package}"
        ) from error
