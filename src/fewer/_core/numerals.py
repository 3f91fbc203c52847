"""Numbers and dates as people and spreadsheets write them, and the marks for a missing one."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!"]
#: Missing in any column.
BLANKS = frozenset(["", "?", "n/a", "N/A", "N/a", "<NA>", "\\N", *_ERRORS])
_WORDS = ["NA", "NaN", "None", "null", "missing", "n.a.", "0000-00-00", "-", "--", ".", "\u2013", "\u2014"]
#: Missing among numbers and dates. Among text, those that are not blanks are labels.
GAPS = BLANKS | {form for word in _WORDS for form in (word, word.lower(), word.upper(), word.title())}

_CURRENCY = "[$€£¥₹]"
_NUMERAL = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<currency>{_CURRENCY}?) ?(?P<late_sign>-?)"
    r"(?P<digits>\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?"
    r"|\d+(?:[.,]\d{2,3})*[.,]\d{3}[.,]\d+|\d+[.,]?\d*|[.,]\d+)"
    r"(?P<exponent>[eE][-+]?\d+)?"
    rf" ?(?P<unit>%|{_CURRENCY}|°?[^\W\d_][\w/]{{0,7}}|°)?(?P<close>[-)]?)"
)
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?|\d*\.?\d*"),
    ",": re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?|\d*,?\d*"),
}
_PLAIN = re.compile(r"[-+]?\d+[.,]?\d*")
_SPACERS = str.maketrans("", "", " '\u2019")

_ISO = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:[ T].*)?|\d{4}-\d\d")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)((?:,? .*)?)")
_VERSION = re.compile(r"\d\.\d\d?\.\d\d")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WORDED = re.compile(rf"(?:\w+,? )?(?:\d\d?[-. ]+{_MONTH}|{_MONTH} \d\d?),?[- ]\d{{2,4}}(?:,? .*)?", re.I)


def split_numeral(text: str) -> re.Match[str] | None:
    if len(text) > 64:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2013", "-")
    parts = _NUMERAL.fullmatch(text.strip())
    return parts if parts and (parts["sign"] == "(") == (parts["close"] == ")") else None


def is_numeral(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or split_numeral(text))


def marks_allowed(parts: re.Match[str]) -> str:
    """The decimal marks under which these digits are a number."""
    digits = parts["digits"].translate(_SPACERS)
    if len(digits) < len(parts["digits"]) and not digits.isdecimal():
        return "," if "," in digits else "."
    return "".join(mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(digits))


def decimal_evidence(numerals: Iterable[re.Match[str] | None]) -> tuple[set[str], str | None]:
    """The decimal marks that some number shows, and a number such as 1,234 that reads both ways."""
    shown, ambiguous = set(), None
    for parts in numerals:
        if parts and ("," in parts["digits"] or "." in parts["digits"]):
            marks = marks_allowed(parts)
            if len(marks) == 1:
                shown.add(marks)
            elif marks:
                ambiguous = ambiguous or parts["digits"]
    return shown, ambiguous


def ambiguous_number(where: str, numeral: str) -> ValueError:
    return ValueError(
        f"{where} has the number {numeral}, whose mark may set off decimals or thousands. "
        "Name the decimal mark with --decimal point or --decimal comma."
    )


def value_of(parts: re.Match[str], decimal: str) -> float | None:
    if decimal not in marks_allowed(parts):
        return None
    digits = parts["digits"].translate(_SPACERS).replace("," if decimal == "." else ".", "")
    value = float(digits.replace(",", ".") + (parts["exponent"] or ""))
    negative = parts["sign"] in ("-", "(") or parts["late_sign"] or parts["close"]
    return (-value if negative else value) / (100 if parts["unit"] == "%" else 1)


def is_date(text: str) -> bool:
    written = _ISO.fullmatch(text) or _YEAR_LAST.fullmatch(text) or _WORDED.fullmatch(text)
    return bool(written) and not _VERSION.fullmatch(text)


class AmbiguousDatesError(ValueError):
    """Either of two numbers may be the month."""


def as_dates(
    texts: list[str | None], name: str, order: str | None
) -> tuple[pd.DatetimeIndex, str | None] | None:
    """Texts that look like dates as moments in UTC, and the order of day and month if only one fits.

    None if they cannot all be read.
    """
    readings = {
        tried: reading
        for tried in ([order] if order else ["day-first", "month-first"])
        if (reading := _read([text and _year_first(text, tried, bool(order)) for text in texts])) is not None
    }
    if len(readings) < 2:
        return next(((dates, tried) for tried, dates in readings.items()), None)
    one, other = readings.values()
    if not one.equals(other):
        example = texts[int(((one != other) & one.notna()).argmax())]
        raise AmbiguousDatesError(
            f"Column {name!r} has dates such as {example}, where either number may be the month."
        )
    return one, None


def is_impossible_date(text: str) -> bool:
    """Whether a text with the year first, such as 2024-02-31, names no day."""
    return bool(_ISO.fullmatch(text)) and _read([text]) is None


def _year_first(text: str, order: str, stated: bool) -> str:
    if not (parts := _YEAR_LAST.fullmatch(text)):
        return text
    first, mark, second, year, clock = parts.groups()
    # Dates with points put the day first wherever they are used.
    day, month = (first, second) if order == "day-first" or (mark == "." and not stated) else (second, first)
    century = "" if len(year) == 4 else "19" if int(year) >= 69 else "20"
    return f"{century}{year}-{month:0>2}-{day:0>2}{clock.lstrip(',')}"


def _read(texts: list[str | None]) -> pd.DatetimeIndex | None:
    if any(text and text[4:5] == "-" and text[5:7].isdecimal() and int(text[5:7]) > 12 for text in texts):
        return None  # pandas would swap the month and the day
    for style in ("ISO8601", "mixed"):
        try:
            return pd.to_datetime(pd.Index(texts, dtype=object), format=style, utc=True)
        except ValueError, OverflowError:
            continue
    return None
