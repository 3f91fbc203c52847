"""`fewer apply`."""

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
@click.argument("saved", type=click.Path(exists=True, dir_okay=False))
@click.argument("file", type=TABLE_FILE)
@table_out_option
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
    options: "ReadOptions",
) -> None:
    """Reduce FILE to the columns in SAVED, or predict its rows."""
    from fewer._io.apply import Applied
    from fewer._io.saved.store import load_selection
    from fewer._io.write import check_table_name

    check_outputs()
    check_table_name(out or "")
    applied = Applied(load_selection(saved), file, options, carry)
    table = applied.predictions(probabilities) if predict or probabilities else applied.reduced()
    tell(applied.notes())
    put_table(table, out, verbatim=verbatim, sep=applied.table.sep, decimal=applied.table.decimal or ".")
