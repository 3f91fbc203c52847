"""`fewer compare`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from fewer.cli.answers import json_option, print_json
from fewer.cli.reading import reads_table
from fewer.cli.selecting import selector_options

if TYPE_CHECKING:
    from fewer._io.dataset import Dataset

_SEARCHES = ("auto", "sfs", "fslsfoa", "bso")


@click.command()
@reads_table
@click.option(
    "--search",
    "searches",
    metavar="NAME",
    multiple=True,
    default=_SEARCHES,
    help=f"Repeat it, or give names with commas between. Default: {','.join(_SEARCHES)}.",
)
@selector_options
@json_option
def compare(dataset: "Dataset", searches: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Try several searches on held-out rows of FILE, beside all columns and random search.

    All get the same folds and the same --max-evals, which is 2,000 unless given.
    """
    from fewer import _assessment as assessment
    from fewer._selector import FeatureSelector
    from fewer.report._terminal import show_comparison

    names = [name.strip().lower() for name in ",".join(searches).split(",")]
    # Random search has a row in any case.
    names = [name for name in names if name != "random"] or names
    methods = {name: FeatureSelector(search=name, task=dataset.task, **settings) for name in names}
    result = assessment.compare(
        methods, dataset.X, dataset.y, dataset.groups, n_jobs=settings["n_jobs"], verbose=sys.stderr.isatty()
    )
    if as_json:
        print_json(dataset, result.to_dict())
    else:
        show_comparison(result)
