"""Giving a column of cells its meaning: numbers, dates or labels."""

import math
import re
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import time, timedelta
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.names import fold, listed, tidy
from fewer._core.numerals import (
    BLANKS,
    GAPS,
    ambiguous_number,
    as_dates,
    decimal_evidence,
    is_date,
    split_numeral,
    value_of,
)

_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
# Words in a column up to this share are taken for slips among numbers, not for categories.
_SLIP_SHARE = 0.2
# A column that opens with this many different words is not searched for numbers.
_FREE_TEXT = 200


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it: 2, not 2.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell)


@dataclass
class CellReader:
    """Reads the columns of one file. Each works on a column's different values, not on every cell."""

    missing: tuple[str, ...] = ()
    decimal: str | None = None
    likely_decimal: str | None = None
    date_order: str | None = None
    ignore_case: bool | None = None
    merged: list[str] = field(default_factory=list)
    kept_apart: list[str] = field(default_factory=list)
    mixed: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    def infer(self, cells: pd.Series, name: str, *, is_target: bool = False) -> pd.Series:
        """Floats, dates, or labels with NaN for the missing ones."""
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return self.labels(cells, name, is_target=is_target)
        numbers, words = self._numbers(cells, name)
        n_numbers = int(numbers.notna().sum())
        if cells.dtype.kind not in "Mm" and words.empty and (n_numbers or cells.dtype.kind in "iuf"):
            return numbers
        if (dates := self._dates(cells, name)) is not None:
            return dates
        if not n_numbers:
            self._refuse_slips_among_dates(words, name)
        else:
            measured = numbers.nunique() > 10 or bool((numbers % 1 > 0).any())
            if measured and len(words) <= max(1, _SLIP_SHARE * (n_numbers + len(words))):
                raise _wrong_cell(
                    name, "numbers", words, "--categorical to read the column as labels, or --drop"
                )
            if not is_target and n_numbers > len(words):
                self.mixed.append(f"{name} ({words.iloc[0]!r})")
        return self.labels(cells, name, is_target=is_target)

    def numbers(self, cells: pd.Series, name: str) -> pd.Series:
        """Floats, from a column that must hold nothing else."""
        numbers, words = self._numbers(cells, name)
        truths = words.astype(str).str.strip().str.lower().map({"true": 1.0, "false": 0.0})
        numbers, words = numbers.fillna(truths), words[truths.isna()]
        if not words.empty:
            raise _wrong_cell(name, "numbers", words, "mend the cell")
        return numbers

    def dates(self, cells: pd.Series, name: str) -> pd.Series:
        """Dates, from a column that must hold nothing else."""
        if not any(self.texts(cells.head(1000), GAPS)[1]) and not any(self.texts(cells, GAPS)[1]):
            return pd.Series(np.nan, index=cells.index)
        if (dates := self._dates(cells, name)) is None:
            raise ValueError(
                f"Column {name!r} should hold dates, such as 2024-01-31, but holds other values."
            )
        return dates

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
            self.merged.append(f"{name} (stray spaces)")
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
            self.unknown.append(f"{name} ({listed(new, 3)})")
        return _spread(labels, codes, cells, object)

    def texts(self, cells: pd.Series, missing: frozenset[str]) -> tuple[np.ndarray, list[str | None]]:
        """Each cell's position among the different values, and those as tidy text or None."""
        codes, values = pd.factorize(cells)
        missing = missing.union(self.missing)
        texts = (tidy(as_text(value)) for value in values.tolist())
        return codes, [None if text in missing else text for text in texts]

    def notes(self) -> list[str]:
        lines = {
            "Merged labels that differ only in case or spaces (--match-case keeps case apart)": self.merged,
            "Kept apart labels that differ only in case (--ignore-case merges them)": self.kept_apart,
            "Read as labels, because of words among the numbers (see --missing)": self.mixed,
            "Labels that are new to the model, or were rare, count as none of those it knows": self.unknown,
        }
        return [f"{line}: {listed(names, 4)}." for line, names in lines.items() if names]

    def _refuse_slips_among_dates(self, cells: pd.Series, name: str) -> None:
        if sum(is_date(tidy(str(cell))) for cell in cells.head(20)) > 10:
            slips = cells[[not is_date(tidy(str(cell))) for cell in cells]]
            if 0 < len(slips) <= _SLIP_SHARE * len(cells):
                raise _wrong_cell(name, "dates", slips, "--drop to leave the column out")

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
            (self.merged if same else self.kept_apart).append(f"{name} ({'/'.join(forms[:3])})")
        return same

    def _numbers(self, cells: pd.Series, name: str) -> tuple[pd.Series, pd.Series]:
        """The column as floats, and the cells that are neither numbers nor missing."""
        if cells.dtype.kind in "biuf":
            numbers = cells.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
            return pd.Series(self.blank_missing(numbers), index=cells.index), cells.iloc[:0]
        if cells.dtype.kind == "M":
            return pd.Series(np.nan, index=cells.index), cells.dropna()
        codes, values = pd.factorize(cells)
        numbers, is_word = self._parse(values.tolist(), name)
        words = cells[np.append(is_word, False)[codes]]
        return _spread(self.blank_missing(numbers), codes, cells, np.float64), words

    def blank_missing(self, numbers: np.ndarray) -> np.ndarray:
        """Blank the numbers, such as -999, that the user has named as missing."""
        codes = [
            value_of(parts, self.likely_decimal or ".") for parts in map(split_numeral, self.missing) if parts
        ]
        codes += [float(text) for text in self.missing if text in ("inf", "-inf")]
        for code in codes:
            numbers[numbers == code] = np.nan
        return numbers

    def _parse(self, values: list[Any], name: str) -> tuple[np.ndarray, np.ndarray]:
        is_word = np.zeros(len(values), dtype=bool)
        if (plain := self._parse_plain(values)) is not None:
            return plain, is_word
        numbers = np.full(len(values), np.nan)
        numerals = {}
        for position, value in enumerate(values):
            if position == _FREE_TEXT and is_word[:position].all():
                return numbers, np.ones(len(values), dtype=bool)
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
        # Only the column's usual unit is dropped: 5 lb among kilograms is a word.
        units = Counter(parts["currency"] + (parts["unit"] or "") for parts in numerals.values())
        unit = max(units, key=units.__getitem__, default="")
        if unit.isalpha() and units[""] and len(numerals) <= 10:
            unit = ""  # codes, such as the stages 3 and 3A
        decimal = self._decimal(list(numerals.values()), name) if len(numerals) >= is_word.sum() else "."
        for position, parts in numerals.items():
            value = (
                value_of(parts, decimal) if parts["currency"] + (parts["unit"] or "") in (unit, "") else None
            )
            numbers[position], is_word[position] = value, value is None
        return numbers, is_word

    def _parse_plain(self, values: list[Any]) -> np.ndarray | None:
        """The quick way, for a column of bare numbers."""
        try:
            texts = ["nan" if value in GAPS else value for value in values]
            written = "".join(texts)
            if "_" in written or (self.likely_decimal == "," and "." in written):
                return None
            return np.array(
                [float(text.replace(",", ".") if self.likely_decimal == "," else text) for text in texts]
            )
        except (TypeError, ValueError):
            return None

    def _decimal(self, numerals: list[re.Match[str]], name: str) -> str:
        if self.decimal:
            return self.decimal
        proven, ambiguous = decimal_evidence(numerals)
        if len(proven) == 1:
            return proven.pop()
        if not self.likely_decimal and ambiguous and "," in ambiguous:
            raise ambiguous_number(f"Column {name!r}", ambiguous)
        return self.likely_decimal or "."

    def _dates(self, cells: pd.Series, name: str) -> pd.Series | None:
        if cells.dtype.kind == "M":
            return pd.to_datetime(cells, utc=True)
        codes, texts = self.texts(cells, GAPS)
        with warnings.catch_warnings(action="ignore"):
            dates = as_dates(texts, name, self.date_order)
        return (
            None if dates is None else pd.Series(dates.array.take(codes, allow_fill=True), index=cells.index)
        )


def _label_key(text: str) -> str:
    """One file may write a code as 2 and the next as 2.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", fold(text))


def _quantity(value: Any) -> float:
    """A cell that a format has typed, as a number: seconds for a time, and NaN for a date."""
    if isinstance(value, time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if isinstance(value, timedelta):
        return value.total_seconds()
    return float(value) if hasattr(value, "__float__") else math.nan


def _spread(values: Any, codes: np.ndarray, cells: pd.Series, dtype: Any) -> pd.Series:
    return pd.Series(np.array([*values, np.nan], dtype=dtype)[codes], index=cells.index, dtype=dtype)


def _wrong_cell(name: str, kind: str, words: pd.Series, remedy: str) -> ValueError:
    return ValueError(
        f"Column {name!r} should hold {kind}, but row {words.index[0] + 1:,} of the data has "
        f"{as_text(words.iloc[0])[:60]!r}. Give --missing with that text if it means no value, or {remedy}."
    )
