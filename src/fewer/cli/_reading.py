"""Decorators that make a command which reads a table, with the options that say how to read it."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from fewer.cli._options import Callback, check_outputs, stack
from fewer.cli._output import tell

TABLE_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


def _separator(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    from fewer._io.read.raw import as_separator

    return _checked(as_separator, value)


def _decimal_mark(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    from fewer._io.read.raw import as_decimal_mark

    return _checked(as_decimal_mark, value)


def _checked(convert: Callable[[str | None], str | None], value: str | None) -> str | None:
    try:
        return convert(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_FORMAT_OPTIONS = [
    click.Option(
        ["--sep"], metavar="CHAR", callback=_separator, help="Separator: comma, tab, space or any one."
    ),
    click.Option(["--decimal"], metavar="MARK", callback=_decimal_mark, help="Decimal mark: point or comma."),
    click.Option(["--encoding"], metavar="NAME", help="Text encoding, such as cp1252 or shift_jis."),
    click.Option(["--header/--no-header"], default=None, help="Whether the first row names the columns."),
    click.Option(["--skip"], metavar="N", type=click.IntRange(min=0), help="Lines above the table."),
    click.Option(["--sheet"], metavar="NAME", help="The Excel sheet: a name, or a number counted from 1."),
    click.Option(
        ["--dates"], type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024."
    ),
    click.Option(["--missing"], metavar="TEXT", multiple=True, help="Also means no value. May be repeated."),
    click.Option(["--ignore-case/--match-case"], default=None, help="Whether Yes and yes are one label."),
]
_table_parameters = stack(
    click.argument("file", type=TABLE_FILE),
    click.option(
        "--target", metavar="COL", help="The column to predict: a name, or a number counted from 1."
    ),
    click.option(
        "--groups",
        metavar="COL",
        help="Rows that share a value of this column stay in one fold. Default: an identifier that repeats.",
    ),
    click.option(
        "--shuffle",
        is_flag=True,
        help="Take the rows as independent, whatever dates, identifiers or copies say.",
    ),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="Default: read off the target."
    ),
    click.option("--drop", metavar="COL", multiple=True, help="Leave this column out. May be repeated."),
    click.option(
        "--use", metavar="COL", multiple=True, help="Do not set this column aside as an identifier."
    ),
    click.option("--categorical", metavar="COL", multiple=True, help="Read this column's numbers as labels."),
)


def file_command(callback: Callback) -> click.Command:
    """Make a command that checks its output paths first and takes the file-format options.

    The callback receives those options as one ``ReadOptions``, named ``options``.
    """

    @click.command()
    @wraps(callback)
    def command(**given: Any) -> None:
        from fewer._io.read.raw import ReadOptions

        options = ReadOptions(**{field.name: given.pop(field.name) for field in fields(ReadOptions)})
        check_outputs()
        callback(options=options, **given)

    command.params.extend(_FORMAT_OPTIONS)  # last in the help, after the command's own
    return command


def dataset_command(callback: Callback) -> click.Command:
    """Make a :func:`file_command` that reads FILE and passes the ``Dataset`` as the first argument.

    If the command has ``--keep``, the callback receives it as column positions in ``X``. It receives
    ``--time-ordered`` and ``--gap`` as a ``cv``.
    """

    @file_command
    @_table_parameters
    @wraps(callback)
    def command(file: str, shuffle: bool, **given: Any) -> None:
        from fewer._core.memory import release_unused
        from fewer._io.dataset import read_dataset

        gap = given.pop("gap", None)
        in_time = given.pop("time_ordered", False) or gap is not None
        ways = {"--time-ordered": in_time, "--groups": given["groups"] is not None, "--shuffle": shuffle}
        if len(asked := [option for option, is_given in ways.items() if is_given]) > 1:
            raise click.UsageError(
                f"Give {' or '.join(asked[:2])}, not both: folds cannot do the two at once. "
                "To follow time and leave the groups' column out, --drop it."
            )
        reading = ("target", "groups", "task", "drop", "use", "categorical", "options")
        dataset = read_dataset(
            file, keep=given.get("keep", ()), **{name: given.pop(name) for name in reading}
        )
        release_unused()
        tell(dataset.describe())
        if "keep" in given:
            given["keep"] = dataset.positions(given["keep"])
        if in_time:
            from sklearn.model_selection import TimeSeriesSplit

            dataset, given["cv"] = dataset.oldest_first(), TimeSeriesSplit(gap=gap or 0)
        callback(dataset.independent() if shuffle else dataset, **given)

    return command
