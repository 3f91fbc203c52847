"""What the commands write: messages on standard error, and results as JSON or as a table."""

import json
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from fewer._io.dataset import Dataset

_PARAMETER = re.compile(r'\b(task|scoring|min_features|max_features|max_evals|max_time)="?([\w.]+)"?')


def tell(lines: Iterable[str]) -> None:
    """Print messages on standard error."""
    from fewer._core.names import printable

    for line in lines:
        click.echo(printable(line), err=True)


def one_line(message: object) -> str:
    """A message of the library on one line, with its Python parameters rewritten as options."""
    from fewer._core.names import printable

    text = _PARAMETER.sub(lambda found: f"--{found[1].replace('_', '-')} {found[2]}", str(message))
    return printable(" ".join(text.replace("model=False", "--columns-only").split()))


def print_json(dataset: Dataset, answer: dict[str, Any]) -> None:
    from fewer._assessment.result import as_data

    n_rows, n_features = dataset.X.shape
    table = {"n_rows": n_rows, "n_features": n_features, "target": dataset.y.name, "task": dataset.task}
    click.echo(json.dumps(as_data(table | answer), indent=2))


def put_table(table: pd.DataFrame, out: str | None, **style: Any) -> None:
    """Write to the file ``out``, or else to standard output. ``style`` goes to ``as_csv``."""
    from fewer._core.names import printable
    from fewer._io.write import as_csv, write_table

    if out is not None:
        write_table(table, out, **style)
        tell([f"Wrote {len(table):,} rows to {out}."])
    elif sys.stdout.isatty():
        for line in as_csv(table, **style).split("\n")[:-1]:
            click.echo("\t".join(map(printable, line.split("\t"))))
    else:
        click.echo(as_csv(table, **style).encode(), nl=False)
