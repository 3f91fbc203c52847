"""The commands that turn one table into another: `apply` and `motion`."""

from typing import TYPE_CHECKING

import click

from fewer.cli._options import COUNT, OutputFile
from fewer.cli._output import put_table, tell
from fewer.cli._reading import TABLE_FILE, file_command

if TYPE_CHECKING:
    from fewer._io.read.raw import ReadOptions

_out_option = click.option(
    "--out", "-o", type=OutputFile(), help="A .csv, .tsv, .xlsx or .parquet file. Default: standard output."
)


@file_command
@click.argument("saved", type=click.Path(exists=True, dir_okay=False))
@click.argument("file", type=TABLE_FILE)
@_out_option
@click.option("--predict", is_flag=True, help="Write the saved model's predictions instead.")
@click.option("--probabilities", is_flag=True, help="Predict, and add each class's probability.")
@click.option("--with", "carry", metavar="COL", multiple=True, help="Also copy this column, such as an id.")
@click.option(
    "--verbatim", is_flag=True, help="In CSV, put no apostrophe before text that looks like a formula."
)
def apply(
    saved: str,
    file: str,
    out: str | None,
    predict: bool,
    probabilities: bool,
    carry: tuple[str, ...],
    verbatim: bool,
    options: ReadOptions,
) -> None:
    """Reduce FILE to the columns in SAVED, or predict its rows."""
    from fewer._io.apply import Applied
    from fewer._io.saved.store import load_selection
    from fewer._io.write import check_table_name

    check_table_name(out or "")
    applied = Applied(load_selection(saved), file, options, carry)
    table = applied.predictions(probabilities) if predict or probabilities else applied.reduced()
    tell(applied.notes())
    put_table(table, out, verbatim=verbatim, sep=applied.table.sep, decimal=applied.table.decimal or ".")


@file_command
@click.argument("file", type=TABLE_FILE)
@_out_option
@click.option("--window", metavar="N", type=click.IntRange(min=2), default=100, help="Samples. Default: 100.")
@click.option("--step", metavar="N", type=COUNT, help="Between starts. Default: no overlap.")
@click.option("--axis", "axes", metavar="COL", multiple=True, help="A signal. Repeat it. Default: x, y, z.")
@click.option("--subject", metavar="COL", help="Who was recorded. Default: found by name.")
@click.option("--activity", metavar="COL", help="What they did. Default: found by name.")
@click.option("--time", metavar="COL", help="When. Default: found by name.")
@click.option(
    "--max-gap",
    metavar="N",
    type=click.FloatRange(min=1),
    default=10,
    help="A pause of more sampling intervals than this ends a window. Default: 10.",
)
@click.option("--drop", metavar="COL", multiple=True, help="Ignore this column. May be repeated.")
def motion(
    file: str,
    out: str | None,
    window: int,
    step: int | None,
    axes: tuple[str, ...],
    max_gap: float,
    drop: tuple[str, ...],
    options: ReadOptions,
    **roles: str | None,
) -> None:
    """Turn accelerometer samples into windows of nine statistics an axis."""
    from fewer._io.motion import Recording
    from fewer._io.write import check_table_name

    check_table_name(out or "")
    recording = Recording(
        file, options, axes=axes, drop=drop, roles=roles, window=window, step=step, max_gap=max_gap
    )
    tell(recording.notes)
    put_table(recording.windows, out, sep=recording.table.sep, decimal=recording.table.decimal or ".")
