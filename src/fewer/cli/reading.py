"""The argument and options of every command that reads a table."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click

from fewer.cli.writing import check_outputs

Command = Callable[..., None]

TABLE_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


def _separator(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    from fewer._io.read.delimited import SEPARATORS

    sep = {**SEPARATORS, "\\t": "\t"}.get(value, value)
    if len(sep.encode()) != 1 or sep in '"\r\n':
        raise click.BadParameter(f"give one character, or one of {', '.join(SEPARATORS)}.")
    return sep


def _decimal_mark(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    marks = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}
    if value not in marks:
        raise click.BadParameter("give point or comma.")
    return marks[value]


_FORMAT_OPTIONS = [
    click.option(
        "--sep", metavar="CHAR", callback=_separator, help="Separator: comma, tab, space or any one."
    ),
    click.option("--decimal", metavar="MARK", callback=_decimal_mark, help="Decimal mark: point or comma."),
    click.option("--encoding", metavar="NAME", help="Text encoding, such as cp1252 or shift_jis."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--skip", metavar="N", type=click.IntRange(min=0), help="Lines above the table."),
    click.option("--sheet", metavar="NAME", help="The Excel sheet: a name, or a number counted from 1."),
    click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024."),
    click.option("--missing", metavar="TEXT", multiple=True, help="Also means no value. May be repeated."),
    click.option("--ignore-case/--match-case", default=None, help="Whether Yes and yes are one label."),
]
_COLUMN_OPTIONS = [
    click.option(
        "--target", metavar="COL", help="The column to predict: a name, or a number counted from 1."
    ),
    # Eager, so that --time-ordered can see it.
    click.option(
        "--groups",
        metavar="COL",
        is_eager=True,
        help="Rows that share a value of this column stay in one fold.",
    ),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="Default: read off the target."
    ),
    click.option("--drop", metavar="COL", multiple=True, help="Leave this column out. May be repeated."),
    click.option(
        "--use", metavar="COL", multiple=True, help="Do not set this column aside as an identifier."
    ),
    click.option("--categorical", metavar="COL", multiple=True, help="Read this column's numbers as labels."),
]


def _with_options(command: Command, options: Iterable[Callable[[Command], Command]]) -> Any:
    # Click lists the options last added first; these belong after the command's own.
    own = command.__dict__.pop("__click_params__", [])
    for option in reversed(list(options)):
        command = option(command)
    command.__dict__["__click_params__"] += own
    return command


def format_options(command: Command) -> Command:
    """Add the options that say how a file is written. They arrive as one ``ReadOptions``, ``options``."""

    @wraps(command)
    def gather_then_run(**given: Any) -> None:
        from dataclasses import fields

        from fewer._io.read.raw import ReadOptions

        options = ReadOptions(**{field.name: given.pop(field.name) for field in fields(ReadOptions)})
        command(options=options, **given)

    return _with_options(gather_then_run, _FORMAT_OPTIONS)


def tell(lines: Iterable[str]) -> None:
    from fewer.report._text import printable

    for line in lines:
        click.echo(printable(line), err=True)


def reads_table(command: Command) -> Command:
    """Give a command FILE and its options. It receives the ``Dataset`` as its first argument.

    Its output paths are checked first, and its ``--keep``, if it has one, arrives as positions in ``X``.
    """

    @wraps(command)
    def read_then_run(file: str, **given: Any) -> None:
        from fewer._io.dataset import read_dataset

        check_outputs()
        reading = ("target", "groups", "task", "drop", "use", "categorical", "options")
        dataset = read_dataset(
            file, keep=given.get("keep", ()), **{name: given.pop(name) for name in reading}
        )
        tell(dataset.describe())
        if "keep" in given:
            given["keep"] = dataset.positions(given["keep"])
        command(dataset, **given)

    for option in reversed([click.argument("file", type=TABLE_FILE), *_COLUMN_OPTIONS]):
        option(read_then_run)
    return format_options(read_then_run)
