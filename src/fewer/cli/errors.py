"""Bad input and warnings as one plain line each."""

import io
import re
import sys
import warnings
from typing import Any

import click

# The library names Python parameters; someone at the command line needs the options.
_PARAMETER = re.compile(r'\b(task|scoring|min_features|max_features|max_evals|max_time)="?([\w.]+)"?')


def one_line(message: Any) -> str:
    from fewer.report._text import printable

    text = _PARAMETER.sub(lambda found: f"--{found[1].replace('_', '-')} {found[2]}", str(message))
    return printable(" ".join(text.replace("model=False", "--columns-only").split()))


class PlainErrors(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a column's name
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
