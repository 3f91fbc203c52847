"""The `fewer` command. Commands import the library only when they run, so that help is instant."""

import io
import sys
import warnings
from typing import Any

import click

from fewer.cli._fit import compare, rules, select
from fewer.cli._output import one_line
from fewer.cli._reference import methods, reproduce
from fewer.cli._transform import apply, motion


class _PlainErrorGroup(click.Group):
    """Prints each warning, and each error that bad input causes, as one line without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # the console's encoding may not cover a column's name
            sys.stdout.reconfigure(errors="backslashreplace")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Warning: {one_line(message)}", err=True
            )
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly
            except MemoryError as error:
                raise click.ClickException(one_line(f"Out of memory. {error}")) from error
            except (ValueError, OSError) as error:
                raise click.ClickException(one_line(error)) from error


@click.group(
    cls=_PlainErrorGroup,
    commands=[select, compare, apply, rules, methods, motion, reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fewer")
def main() -> None:
    """Which columns do I need, and what do I lose without the rest?"""
