"""Words for the user: naming columns, finding the one that is meant, and warning."""

import difflib
import inspect
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral

TARGET_NAMES = ("class", "target", "label")

_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@])")


def tidy(text: str) -> str:
    """Text without the differences that nobody sees, or the apostrophe that guards a formula."""
    if text.isascii() and text.isprintable() and "'" not in text:
        return " ".join(text.split())
    text = _FORMULA_GUARD.sub("", text).replace("\0", "").replace("\u200b", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    return tidy(text).casefold().replace("\u2019", "'")


def numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(1, count + 1)]


def unique_names(header: Iterable[str]) -> tuple[list[str], list[str]]:
    """A name for every column, and the names that the header has more than once."""
    given = [tidy(name) or f"column_{number}" for number, name in enumerate(header, 1)]
    taken = set(given)
    seen: Counter[str] = Counter()
    names = []
    for name in given:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            name = f"{name} ({seen[name]})"
        names.append(name)
    return names, [name for name, count in seen.items() if count > 1]


def match_names(names: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Each wanted name's position: spelled exactly, or the only one alike but for case and underscores."""
    exact = {name: position for position, name in enumerate(names)}
    wanted = [name if name in exact else tidy(name) for name in wanted]
    alike: dict[str, int | None] = {}
    if any(name not in exact for name in wanted):
        for name in exact.keys() - set(wanted):
            alike[_loose(name)] = None if _loose(name) in alike else exact[name]
    return [exact[name] if name in exact else alike.pop(_loose(name), None) for name in wanted]


def _loose(name: str) -> str:
    return name.casefold().replace("_", " ")


def find_column(names: Sequence[str], column: str, option: str, *, noun: str = "column") -> int:
    """The position of a column given by name, by a number counted from 1, or as "first" or "last"."""
    if (position := match_names(names, [column])[0]) is not None:
        return position
    if column in ("first", "last"):
        return 0 if column == "first" else len(names) - 1
    if column.isdecimal():
        if 1 <= int(column) <= len(names):
            return int(column) - 1
        raise ValueError(f"{option} {column}: the file's {noun}s are numbered from 1 to {len(names):,}.")
    hint = suggestion(column, names) or f"Its {noun}s are {listed(names)}."
    raise ValueError(f"{option}: the file has no {noun} {column!r}. {hint}")


def suggestion(mistyped: str, names: Sequence[str]) -> str:
    folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(fold(mistyped), folded, n=1)
    return f"Did you mean {folded[close[0]]!r}?" if close else ""


def listed(items: Sequence[object], most: int = 8) -> str:
    """The first few items, each cut to a length that suits a message."""
    shown = ", ".join(text if len(text) <= 60 else f"{text[:57]}..." for text in map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's own code, however deep in the package this is called."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("fewer.", "sklearn.", "joblib.", "contextlib")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def printable(text: object) -> str:
    """Escape control characters, which a terminal would interpret."""
    return "".join(ascii(character)[1:-1] if _is_control(character) else character for character in str(text))


def _is_control(character: str) -> bool:
    reorders = unicodedata.bidirectional(character) in ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")
    return reorders or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")


def column_name(label: object) -> str:
    """A column without a name goes by its number."""
    return f"column {label}" if isinstance(label, Integral) else printable(label)
