"""`fewer motion`."""

from typing import TYPE_CHECKING

import click

from fewer.cli.options import table_out_option
from fewer.cli.reading import TABLE_FILE, format_options, tell
from fewer.cli.tables import put_table
from fewer.cli.writing import check_outputs

if TYPE_CHECKING:
    from fewer._io.read.raw import ReadOptions


@click.command()
@format_options
@click.argument("file", type=TABLE_FILE)
@table_out_option
@click.option("--window", metavar="N", type=click.IntRange(min=2), default=100, help="Samples. Default: 100.")
@click.option("--step", metavar="N", type=click.IntRange(min=1), help="Between starts. Default: no overlap.")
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
    options: "ReadOptions",
    **roles: str | None,
) -> None:
    """Turn accelerometer samples into windows of nine statistics an axis."""
    from fewer._io.motion import Recording
    from fewer._io.write import check_table_name

    check_outputs()
    check_table_name(out or "")
    recording = Recording(
        file, options, axes=axes, drop=drop, roles=roles, window=window, step=step, max_gap=max_gap
    )
    tell(recording.notes)
    put_table(recording.windows, out, sep=recording.table.sep, decimal=recording.table.decimal or ".")
