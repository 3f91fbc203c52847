"""Showing text from a user's table safely: control characters escaped, and no markup interpreted."""

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from fewer._core.names import printable


def shortened(text: str, width: int) -> str:
    """Cut to ``width`` terminal cells in the middle, since related names often differ only at the end."""
    if cell_len(text) <= width:
        return text
    start, end = set_cell_size(text, width // 2), set_cell_size(text[::-1], width // 2 - 1)[::-1]
    return f"{start.rstrip()}…{end.lstrip()}"


def plain_console(*, stderr: bool = False) -> Console:
    """A console that interprets no markup or emoji codes, since a column's name may look like them."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show_line(line: str = "", style: str | None = None, indent: int = 0) -> None:
    console = plain_console()
    if console.is_terminal and indent:
        console.print(Padding.indent(Text(printable(line)), indent), style=style)
    else:  # lines are not wrapped in a pipe, so that grep finds them
        console.print(" " * indent + printable(line), style=style, soft_wrap=not console.is_terminal)
