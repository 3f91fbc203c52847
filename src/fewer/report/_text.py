"""Users' text, made safe to show in a terminal."""

import unicodedata
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text


def printable(text: Any) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(ascii(character)[1:-1] if _is_control(character) else character for character in str(text))


def _is_control(character: str) -> bool:
    reorders = unicodedata.bidirectional(character) in ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")
    return reorders or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes into a column's name."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show_line(line: str = "", style: str | None = None, indent: int = 0) -> None:
    console = plain_console()
    if console.is_terminal and indent:
        console.print(Padding.indent(Text(printable(line)), indent), style=style)
    else:  # a pipe gets whole lines, which can be searched
        console.print(" " * indent + printable(line), style=style, soft_wrap=not console.is_terminal)
