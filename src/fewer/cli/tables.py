"""Sending a table to a file, a pipe or a terminal."""

import sys
from typing import TYPE_CHECKING, Any

import click

from fewer.cli.reading import tell

if TYPE_CHECKING:
    import pandas as pd


def put_table(table: "pd.DataFrame", out: str | None, **style: Any) -> None:
    """``style`` is that of :func:`fewer.data.output.as_csv`."""
    from fewer._io.write import as_csv, write_table
    from fewer.report._text import printable

    if out is not None:
        write_table(table, out, **style)
        tell([f"Wrote {len(table):,} rows to {out}."])
    elif sys.stdout.isatty():
        for line in as_csv(table, **style).split("\n")[:-1]:
            click.echo("\t".join(map(printable, line.split("\t"))))
    else:
        click.echo(as_csv(table, **style).encode(), nl=False)
