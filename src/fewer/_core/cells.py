"""Reading a column of cells as numbers, dates, durations or labels."""

import math
import re
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import time, timedelta
from numbers import Number
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from fewer._core.names import fold, listed, tidy
from fewer._core.numerals import (
    BLANKS,
    GAPS,
    AmbiguousDatesError,
    ambiguous_number,
    as_dates,
    decimal_evidence,
    is_date,
    is_impossible_date,
    split_numeral,
    value_of,
)
from fewer._core.table import as_levels

Kind = Literal["number", "date", "duration", "labels"]

#: A model tells this many labels of a column apart.
MAX_LEVELS = 32
# Up to this share of words among numbers or dates are typing errors, and do not make a column of labels.
MAX_TYPO_SHARE = 0.2
# However often they occur, this many different words among many different values mark missing ones.
MAX_GAP_MARKS = 3
# A column that opens with this many different words is not searched for numbers.
_FREE_TEXT = 200
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")

_KIND_OF_DTYPE: dict[str, Kind] = {**dict.fromkeys("biuf", "number"), "M": "date", "m": "duration"}
_KIND_OF_CELLS: dict[str, Kind] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "boolean", "decimal"), "number"),
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "date"),
    **dict.fromkeys(("time", "timedelta", "timedelta64"), "duration"),
}
# What each note says, and the option of the commands that bears on it.
_NOTES = {
    "merged": ("Merged labels that differ only in case or spaces", "--match-case keeps case apart"),
    "kept apart": ("Kept apart labels that differ only in case", "--ignore-case merges them"),
    "mixed": ("Read as labels, because of words among the numbers", "see --missing"),
    "blanked": ("Read as missing the words among numbers or dates", "--categorical reads labels"),
    "ambiguous": ("Read as labels the dates in which either number may be the month", ""),
    "unknown": ("Labels that are new to the model, or were rare, count as none of those it knows", ""),
}


@dataclass(frozen=True)
class ColumnType:
    """What a column holds. If that was worked out from text, it also says how the text is written."""

    kind: Kind
    from_text: bool = False
    decimal: str | None = None
    unit: str | None = None
    date_order: str | None = None


NUMBER, DATE, TEXT = ColumnType("number"), ColumnType("date"), ColumnType("labels", from_text=True)


class _Parsed(NamedTuple):
    type: ColumnType
    values: pd.Series
    #: The cells that are neither values nor missing.
    words: pd.Series


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it: 2, not 2.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell)


def as_seconds(dates: pd.Series) -> np.ndarray:
    """Dates in UTC as seconds since 1970."""
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


@dataclass
class CellReader:
    """Reads the columns of one table. It works on a column's different values, not on every cell.

    Numbers and durations come back as floats, dates in UTC, and labels as text.

    Attributes
    ----------
    missing, decimal, date_order, ignore_case
        What the user has stated.
    likely_decimal : str or None
        The decimal mark for a column that does not show its own.
    strict : bool
        For files: a doubtful cell is an error that names the option which settles it. Frames have no
        such options, so there it gets the likeliest reading and a note.
    """

    missing: tuple[str, ...] = ()
    decimal: str | None = None
    likely_decimal: str | None = None
    date_order: str | None = None
    ignore_case: bool | None = None
    strict: bool = True
    _noted: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def infer(self, cells: pd.Series, name: str, *, is_target: bool = False) -> tuple[ColumnType, pd.Series]:
        """The column's type, and its values."""
        if isinstance(cells.dtype, pd.CategoricalDtype):
            labels = self.labels(cells, name, is_target=is_target) if self.strict else cells
            return ColumnType("labels"), labels
        if typed := self._typed(cells):
            return typed.type, typed.values
        cells = _hashable(cells)
        numbers = self._numbers(cells, name)
        n_numbers = numbers.values.count()
        if n_numbers and numbers.words.empty:
            return numbers.type, numbers.values
        for parsed in (self._dates_if_clear(cells, name), numbers):
            if parsed and parsed.values.count() and self._outweighs_words(parsed, name, is_target):
                return parsed.type, parsed.values
        if not is_target and n_numbers > len(numbers.words):
            self._noted["mixed"].append(f"{name} ({numbers.words.iloc[0]!r})")
        return TEXT, self.labels(cells, name, is_target=is_target)

    def read(self, cells: pd.Series, name: str, known: ColumnType) -> pd.Series:
        """The values of a column whose type is known."""
        if known.kind == "labels":
            return self.labels(cells, name) if known.from_text else cells
        parsed = self._typed(cells)
        if parsed is None and known.kind == "date":
            parsed = self._dates(cells, name, known)
        elif parsed is None:
            parsed = self._numbers(_with_truths_as_digits(_hashable(cells)), name, known)
        if parsed is None or (parsed.type.kind == "date") != (known.kind == "date"):
            if any(self.texts(cells, GAPS)[1]):
                wanted = "dates, such as 2024-01-31" if known.kind == "date" else "numbers"
                raise ValueError(f"Column {name!r} should hold {wanted}, but holds other values.")
            return pd.Series(np.nan, cells.index, "datetime64[us, UTC]" if known.kind == "date" else float)
        if len(parsed.words) and (self.strict or not known.from_text):
            raise self._wrong_cell(parsed, name, "mend the cell")
        return parsed.values

    def labels(self, cells: pd.Series, name: str, *, is_target: bool = False) -> pd.Series:
        """Text in which spellings that differ only in spaces or case are one label."""
        codes, texts = self.texts(cells, BLANKS)
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes[codes >= 0], minlength=len(texts)), strict=True):
            if text is not None:
                counts[text] += int(count)
        spellings = defaultdict(list)
        for text, _ in counts.most_common():
            spellings[fold(text)].append(text)
        usual = {}
        for forms in spellings.values():
            if len(forms) > 1 and self._same_label(forms, counts, name, is_target):
                usual.update(dict.fromkeys(forms, forms[0]))
        if is_target and len(counts) < sum(text is not None for text in texts):
            self._noted["merged"].append(f"{name} (stray spaces)")
        return _spread(
            [np.nan if text is None else usual.get(text, text) for text in texts], codes, cells, object
        )

    def known_labels(self, cells: pd.Series, name: str, levels: list[str | None]) -> pd.Series:
        """Labels respelled as the levels that a model knows, where exactly one is meant."""
        alike = defaultdict(list)
        for level in filter(None, levels):
            alike[_label_key(level)].append(level)
        codes, texts = self.texts(cells, BLANKS.difference(levels))
        labels = [
            alike[_label_key(text)][0] if text and len(alike[_label_key(text)]) == 1 else text
            for text in texts
        ]
        if new := [label for label in labels if label is not None and label not in levels]:
            self._noted["unknown"].append(f"{name} ({listed(new, 3)})")
        return _spread(labels, codes, cells, object)

    def texts(self, cells: pd.Series, missing: frozenset[str]) -> tuple[np.ndarray, list[str | None]]:
        """Each cell's position among the different values, and those as tidy text or None."""
        codes, values = pd.factorize(_hashable(cells))
        missing = missing.union(self.missing)
        texts = (tidy(as_text(value)) for value in values.tolist())
        return codes, [None if text in missing else text for text in texts]

    def blank_missing(self, numbers: np.ndarray) -> np.ndarray:
        """Blank the numbers, such as -999, that the user has named as missing."""
        codes = [
            value_of(parts, self.likely_decimal or ".") for parts in map(split_numeral, self.missing) if parts
        ]
        codes += [float(text) for text in self.missing if text in ("inf", "-inf")]
        for code in codes:
            numbers[numbers == code] = np.nan
        return numbers

    def notes(self) -> list[str]:
        """A line for each kind of decision that the user may want to overrule."""
        return [
            f"{line}{f' ({option})' if option and self.strict else ''}: {listed(self._noted[topic], 4)}."
            for topic, (line, option) in _NOTES.items()
            if self._noted[topic] and (self.strict or topic != "kept apart")
        ]

    def _outweighs_words(self, parsed: _Parsed, name: str, is_target: bool) -> bool:
        """Whether the column holds values despite the words in it, which then count as missing."""
        values, words = parsed.values, parsed.words
        if words.empty:
            return True
        measured = parsed.type.kind == "date" or values.nunique() > 10 or bool((values % 1 > 0).any())
        typos = measured and len(words) <= max(1, MAX_TYPO_SHARE * (values.count() + len(words)))
        if typos and self.strict:
            remedy = "--categorical to read the column as labels, or --drop"
            raise self._wrong_cell(parsed, name, remedy)
        gap_marks = not is_target and words.nunique() <= MAX_GAP_MARKS and values.nunique() > MAX_LEVELS
        if typos or gap_marks:
            self._noted["blanked"].append(f"{name} ({listed([repr(word) for word in words.unique()], 3)})")
        return typos or gap_marks

    def _wrong_cell(self, parsed: _Parsed, name: str, remedy: str) -> ValueError:
        word = as_text(parsed.words.iloc[0])[:60]
        where = f"row {parsed.words.index[0] + 1:,} of the data"
        advice = f" Give --missing with that text if it means no value, or {remedy}." if self.strict else ""
        return ValueError(
            f"Column {name!r} should hold {parsed.type.kind}s, but {where} has {word!r}.{advice}"
        )

    def _same_label(self, forms: list[str], counts: Counter[str], name: str, is_target: bool) -> bool:
        same = self.ignore_case
        if same is None:
            # In short codes case may be the meaning, as in the genotypes AA and Aa.
            same = len(forms[0]) > 2 or forms[0].casefold() == "no" or 5 * counts[forms[1]] < counts[forms[0]]
            if is_target and not same:
                raise ValueError(
                    f"The target has the labels {listed(forms)}, which differ only in case. "
                    "Give --ignore-case if they are one class, or --match-case if they are not."
                )
        if same or self.ignore_case is None:
            self._noted["merged" if same else "kept apart"].append(f"{name} ({'/'.join(forms[:3])})")
        return same

    def _typed(self, cells: pd.Series) -> _Parsed | None:
        """The values of a column whose dtype or cells have a type of their own, other than text."""
        sample = cells.dropna()[:1].astype(object) if isinstance(cells.dtype, pd.ArrowDtype) else cells
        of_cells = infer_dtype(sample)
        kind = _KIND_OF_DTYPE.get(cells.dtype.kind) or _KIND_OF_CELLS.get(of_cells)
        if kind is None:
            return None
        with suppress(ValueError, OverflowError):  # beyond the dates and durations that pandas can hold
            if kind == "date":
                starts = (
                    pd.PeriodIndex(cells).start_time.to_series(cells.index) if of_cells == "period" else cells
                )
                return _Parsed(DATE, pd.to_datetime(starts, utc=True), cells.iloc[:0])
            if kind == "duration":
                spans = cells.astype(object).map(str, na_action="ignore") if of_cells == "time" else cells
                cells = pd.to_timedelta(spans).dt.total_seconds()
            numbers = self.blank_missing(cells.to_numpy(dtype=np.float64, na_value=np.nan, copy=True))
            return _Parsed(ColumnType(kind), pd.Series(numbers, cells.index), cells.iloc[:0])
        return None

    def _numbers(self, cells: pd.Series, name: str, known: ColumnType = NUMBER) -> _Parsed:
        codes, distinct = pd.factorize(cells)
        values, likely = distinct.tolist(), self.likely_decimal or known.decimal
        if (numbers := self._parse_plain(values, likely)) is not None:
            is_word, decimal, unit = np.zeros(len(values), dtype=bool), likely or ".", ""
        else:
            numbers, is_word, numerals = self._split(values)
            unit = _usual_unit(list(numerals.values()), name, known.unit)
            mostly_numerals = len(numerals) >= is_word.sum()
            decimal = self._decimal(list(numerals.values()), name, likely) if mostly_numerals else "."
            for position, parts in numerals.items():
                # Only the column's usual unit is dropped: 5 lb among kilograms is a word.
                value = value_of(parts, decimal) if _unit(parts) in (unit, "") else None
                numbers[position], is_word[position] = value, value is None
        if not self.strict:
            numbers[np.isinf(numbers)] = np.nan
        return _Parsed(
            ColumnType("number", from_text=True, decimal=decimal, unit=unit),
            _spread(self.blank_missing(numbers), codes, cells, np.float64),
            cells[np.append(is_word, False)[codes]],
        )

    def _split(self, values: list[Any]) -> tuple[np.ndarray, np.ndarray, dict[int, re.Match[str]]]:
        """The values that read one way only, a mark on each word, and the numerals that are left to read."""
        numbers, is_word = np.full(len(values), np.nan), np.zeros(len(values), dtype=bool)
        numerals = {}
        for position, value in enumerate(values):
            if position == _FREE_TEXT and is_word[:position].all():
                return numbers, np.ones(len(values), dtype=bool), {}
            if not isinstance(value, str):
                numbers[position] = _quantity(value)
                is_word[position] = math.isnan(numbers[position])
            elif (text := value.strip()) in GAPS or text in self.missing:
                continue
            elif parts := split_numeral(text):
                numerals[position] = parts
            elif clock := _CLOCK.fullmatch(text):
                numbers[position] = 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3] or 0)
            elif text.lower().lstrip("+-") in ("inf", "infinity"):
                numbers[position] = np.inf
            else:
                is_word[position] = True
        return numbers, is_word, numerals

    @staticmethod
    def _parse_plain(values: list[Any], decimal: str | None) -> np.ndarray | None:
        """The quick way, for a column of bare numbers."""
        try:
            texts = ["nan" if value in GAPS else value for value in values]
            written = "".join(texts)
            if "_" in written or (decimal == "," and "." in written):
                return None
            return np.array([float(text.replace(",", ".") if decimal == "," else text) for text in texts])
        except TypeError, ValueError:
            return None

    def _decimal(self, numerals: list[re.Match[str]], name: str, likely: str | None) -> str:
        if self.decimal:
            return self.decimal
        shown, ambiguous = decimal_evidence(numerals)
        if len(shown) == 1:
            return shown.pop()
        if self.strict and not likely and ambiguous and "," in ambiguous:
            raise ambiguous_number(f"Column {name!r}", ambiguous)
        return likely or "."

    def _dates_if_clear(self, cells: pd.Series, name: str) -> _Parsed | None:
        # A look at the first values spares free text a pass over all of them.
        first = [text for text in self.texts(cells.dropna().drop_duplicates()[:20], GAPS)[1] if text]
        if 2 * sum(map(is_date, first)) <= len(first):
            return None
        try:
            return self._dates(cells, name)
        except AmbiguousDatesError:
            if self.strict:
                raise
            self._noted["ambiguous"].append(name)
            return None

    def _dates(self, cells: pd.Series, name: str, known: ColumnType = DATE) -> _Parsed | None:
        codes, texts = self.texts(cells, GAPS)
        dated = [text if text and is_date(text) else None for text in texts]
        order = self.date_order or known.date_order
        try:
            with warnings.catch_warnings(action="ignore"):
                if (reading := as_dates(dated, name, order)) is None and known.from_text:
                    dated = [None if text and is_impossible_date(text) else text for text in dated]
                    reading = as_dates(dated, name, order)
        except AmbiguousDatesError as error:
            advice = (
                "Give --dates day-first or --dates month-first." if self.strict else "Convert them first."
            )
            raise AmbiguousDatesError(f"{error} {advice}") from None
        if reading is None:
            return None
        is_word = [text is not None and date is None for text, date in zip(texts, dated, strict=True)]
        return _Parsed(
            ColumnType("date", from_text=True, date_order=reading[1]),
            pd.Series(reading[0].array.take(codes, allow_fill=True), index=cells.index),
            cells[np.append(np.array(is_word, dtype=bool), False)[codes]],
        )


def _unit(numeral: re.Match[str]) -> str:
    return numeral["currency"] + (numeral["unit"] or "")


def _usual_unit(numerals: list[re.Match[str]], name: str, known: str | None) -> str:
    units = Counter(map(_unit, numerals))
    unit = max(units, key=units.__getitem__, default="")
    if known and unit not in ("", known):
        raise ValueError(f"Column {name!r} is in {unit}, but the model learned it in {known}.")
    is_code = unit.isalpha() and units[""] and len(numerals) <= 10  # such as the stages 3 and 3A
    return known or ("" if is_code else unit)


def _with_truths_as_digits(cells: pd.Series) -> pd.Series:
    """One file's column of True and False has the type bool, and the next one's is text."""
    digits = {"true": "1", "false": "0"}
    truths = {cell: digit for cell in cells.unique() if (digit := digits.get(str(cell).strip().lower()))}
    return cells.astype(object).map(lambda cell: truths.get(cell, cell)) if truths else cells


def _hashable(cells: pd.Series) -> pd.Series:
    """Cells such as lists can be counted only as text."""
    try:
        if cells.dtype.kind == "O" and infer_dtype(cells) != "string":
            pd.factorize(cells)
    except TypeError, NotImplementedError:
        return as_levels(cells)
    return cells


def _label_key(text: str) -> str:
    """One file may write a code as 2 and the next as 2.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", fold(text))


def _quantity(value: Any) -> float:
    """A cell that a format has typed, as a number: seconds for a time, and NaN for a date."""
    if isinstance(value, time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if isinstance(value, timedelta):
        return value.total_seconds()
    return float(value) if isinstance(value, Number | np.bool_) and hasattr(value, "__float__") else math.nan


def _spread(values: Any, codes: np.ndarray, cells: pd.Series, dtype: Any) -> pd.Series:
    return pd.Series(np.array([*values, np.nan], dtype=dtype)[codes], index=cells.index, dtype=dtype)
