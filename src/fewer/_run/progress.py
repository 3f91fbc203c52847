"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic


@contextmanager
def progress_bar(title: str, read: Callable[[], tuple[float, str]], *, shown: bool = True) -> Iterator[None]:
    """Show work in progress. ``read`` gives the share done and a remark; the bar polls it by itself."""
    if not shown:
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    started = monotonic()

    def draw() -> Table:
        share, remark = read()
        line = Table.grid(padding=(0, 1))
        line.add_row(
            title,
            ProgressBar(total=1, completed=share, width=24),
            f"{share:4.0%}",
            f"{monotonic() - started:.0f} s",
            remark,
        )
        return line

    console = Console(stderr=True, markup=False)
    with Live(get_renderable=draw, console=console, transient=True, redirect_stdout=False):
        yield
