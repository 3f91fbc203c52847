"""Telling a table's data rows from the rest: titles, headers, units, empty rows and totals."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

import numpy as np
import pandas as pd

from fewer._core.names import TARGET_NAMES, counted
from fewer._core.numerals import GAPS, is_numeral
from fewer._io.read.raw import RawTable, ReadOptions

Row = Sequence[str]

HEAD_ROWS = 100
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}")
_TOTAL = re.compile(r"\s*(grand total|totals?|sum|summe|gesamt|totaal|totale|итого|合计|合計)\s*:?\s*", re.I)


@dataclass(frozen=True)
class Layout:
    """``start`` is the position of the first row of data; ``numeric`` lists the columns of numbers."""

    header: list[str] | None
    start: int
    numeric: list[int]
    notes: list[str]


def find_layout(head: Sequence[Row], options: ReadOptions) -> Layout:
    """Find the header and the first data row among a file's first rows, whose cells are stripped text."""
    places = [place for place, row in enumerate(head) if any(row)]
    if not places:
        raise ValueError("The file is empty.")
    rows = [head[place] for place in places]
    numeric = _numeric_columns(rows[len(rows) // 2 :])
    top = 0 if options.skip is not None else _first_table_row(rows, numeric)
    has_header = _is_header(rows[top], rows[top + 1 :], numeric) if options.header is None else options.header
    first = top + has_header
    notes = [f"Skipped {counted(top, 'line')} above the table (--skip overrides)."] if top else []
    if has_header and first < len(rows) - 1 and _is_units(rows[first], numeric):
        notes.append("Skipped the row below the header, which has words where the others have numbers.")
        first += 1
    if first == len(rows):
        raise ValueError("The file has a single line and no rows of data below it.")
    return Layout(list(rows[top]) if has_header else None, places[first], numeric, notes)


def _numeric_columns(rows: Sequence[Row]) -> list[int]:
    rows = rows[: max(3, 20_000 // len(rows[0]))]
    votes = [0] * max(map(len, rows))
    for row in rows:
        for column, cell in enumerate(row):
            if cell not in GAPS:
                votes[column] += 1 if is_numeral(cell) else -1
    return [column for column, vote in enumerate(votes) if vote > 0]


def _words_and_numbers(row: Row, numeric: Sequence[int]) -> tuple[set[str], int]:
    """A row's distinct words and its count of numbers, within the numeric columns."""
    cells = [row[column] for column in numeric if column < len(row) and row[column] not in GAPS]
    words = [cell for cell in cells if not is_numeral(cell)]
    return set(words), len(cells) - len(words)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _first_table_row(rows: Sequence[Row], numeric: Sequence[int]) -> int:
    """Skip titles, export details and rows of group names, but never a row of data."""
    lower = rows[len(rows) // 2 :]
    width, filled = median_high(map(len, lower)), median_high(map(_filled, lower))
    full = [
        place
        for place, row in enumerate(rows)
        if len(row) >= width - 1 and 2 * _filled(row) > filled and _filled(row) >= min(filled, 2)
    ]
    best, most_words = None, (0, 0)
    for place in full:
        words, n_numbers = _words_and_numbers(rows[place], numeric)
        if n_numbers > len(words) and _filled(rows[place]) >= min(filled, 3):
            break
        rank = (len(words), len(set(rows[place]) - {""}))
        if 2 * len(words) > len(numeric) and rank > most_words:
            best, most_words = place, rank
    top = best if best is not None else full[0] if full else 0
    for place, row in enumerate(rows[:top]):
        words, n_numbers = _words_and_numbers(row, numeric)
        if best is None and len(row) == width and n_numbers and not words:
            return place
    return top


def _is_header(row: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    words, n_numbers = _words_and_numbers(row, numeric)
    if not below or len(words) > min(n_numbers, 1):
        return True
    texts = set(range(len(row))).difference(numeric)
    cells = [[other[column] for other in below if column < len(other)] for column in range(len(row))]
    if any(row[column] not in GAPS and row[column] in cells[column] for column in texts):
        return False
    # Names may be numbers too, such as years, wavelengths or the 0, 1, 2 of an unnamed frame.
    counting = [cell for cell in row if cell.isdecimal()]
    if len(counting) >= max(3, len(row) - 2) and any(
        counting == [str(number) for number in range(first, first + len(counting))] for first in (0, 1)
    ):
        return not all(cell in column for cell, column in zip(row, cells, strict=True))
    if words or not numeric or any(row[column].casefold() in TARGET_NAMES for column in texts):
        return not any(_DATE.match(row[column]) for column in texts) or bool(words)
    names_a_category = any(row[column] and 2 * len(set(cells[column])) <= len(below) for column in texts)
    rising = all(earlier < later for earlier, later in pairwise(_plain_values(row)))
    return names_a_category and rising and n_numbers >= 3


def _plain_values(row: Row) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in row if re.fullmatch(r"-?\d+([.,]\d+)?", cell)]


def _is_units(row: Row, numeric: Sequence[int]) -> bool:
    words, n_numbers = _words_and_numbers(row, numeric)
    others = set(range(len(row))).difference(numeric)
    # With one numeric column and the other cells filled, this is more likely a data row with a typo.
    return bool(words) and not n_numbers and (len(numeric) > 1 or not any(row[column] for column in others))


def data_rows(table: RawTable, as_text: Collection[int]) -> pd.DataFrame:
    """Load the cells, without empty rows, repeated headers or a final total."""
    cells, notes = table.load(as_text), table.notes
    empty = np.ones(len(cells), dtype=bool)
    for position in range(cells.shape[1]):
        if not empty.any():
            break
        column = cells.iloc[:, position][empty]
        empty[empty] = column.isna() if column.dtype.kind in "iuf" else list(map(_is_empty, column.tolist()))
    if empty.any():
        cells = cells[~empty]
    if (headers := _repeats_header(cells, table.names)).any():
        notes.append(f"Skipped {counted(int(headers.sum()), 'repeat')} of the header.")
        cells = cells[~headers]
    if cells.empty:
        raise ValueError("The file has no rows of data.")
    if len(cells) > 2 and _ends_in_total(cells):
        notes.append("Dropped the last row, which is a total.")
        return cells.iloc[:-1]
    return cells


def _repeats_header(cells: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Mark the rows that repeat the header, as in files that were concatenated."""
    same = np.full(len(cells), len(names) > 1)
    for position in reversed(range(len(names))):
        if not same.any():
            break
        if position or names[0] != "column_1":
            same &= cells[position].isin([names[position]]).to_numpy()
    return same


def _is_empty(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else bool(pd.isna(cell))


def _ends_in_total(cells: pd.DataFrame) -> bool:
    opening = cells.iloc[:, :20]
    last = opening.iloc[-1].tolist()
    labelled = any(
        isinstance(cell, str) and _TOTAL.fullmatch(cell) and opening.iloc[:, position].eq(cell).sum() == 1
        for position, cell in enumerate(last)
    )
    if not labelled:
        return False
    numbers = opening.apply(pd.to_numeric, errors="coerce")
    sums = numbers.iloc[:-1].sum()
    return any(map(_is_empty, last)) or bool(
        (np.isclose(sums, numbers.iloc[-1], rtol=1e-3) & (sums != 0)).any()
    )
