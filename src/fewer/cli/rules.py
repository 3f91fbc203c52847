"""`fewer rules`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from fewer.cli.answers import json_option, print_json, save_if_asked, save_options
from fewer.cli.assessing import INTERRUPTED, assess_if_asked
from fewer.cli.options import (
    COUNT,
    jobs_option,
    max_evals_option,
    max_features_option,
    max_time_option,
    no_assess_option,
    seed_option,
)
from fewer.cli.reading import reads_table

if TYPE_CHECKING:
    from fewer._io.dataset import Dataset


# Each fold holds several copies of the table, at eight bytes a cell.
MAX_DENSE_CELLS = 50_000_000


@click.command()
@reads_table
@click.option("--top", metavar="N", type=click.IntRange(min=0), help="Show the N most used rules only.")
@click.option(
    "--explain",
    metavar="ROW",
    type=COUNT,
    multiple=True,
    help="Show the rule behind this row, counted from 1 among the rows read. May be repeated.",
)
@max_features_option
@click.option(
    "--rule-price",
    metavar="ROWS",
    type=click.FloatRange(min=0),
    default=0.2,
    help="Rows that a rule must put right to stay; higher gives fewer rules. Default: 0.2.",
)
@click.option(
    "--vigilance",
    metavar="V",
    type=click.FloatRange(0, 1),
    default=0.8,
    help="From 0 to 1; lower gives wider rules. Default: 0.8.",
)
@click.option("--search", metavar="NAME", default="bso", help="bso (default), ga, pso and others.")
@click.option("--published", is_flag=True, help="Follow the paper's procedure: longer, weaker rules.")
@max_evals_option
@max_time_option
@jobs_option
@seed_option
@no_assess_option
@save_options
@json_option
def rules(
    dataset: "Dataset",
    top: int | None,
    explain: tuple[int, ...],
    published: bool,
    n_jobs: int,
    no_assess: bool,
    save: str | None,
    columns_only: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn if-then rules that predict the class in FILE."""
    from fewer._fam_bso import FAMBSOClassifier
    from fewer.report._terminal import rules_as_data, show_held_out, show_rules

    n_rows, target = len(dataset.y), str(dataset.y.name)
    if dataset.task != "classification":
        raise ValueError(f"Rules predict classes, but the target {target!r} is a measurement.")
    if explain and max(explain) > n_rows:
        raise ValueError(f"--explain {max(explain)} is beyond the last of the {n_rows} rows.")
    if published and settings["max_features"]:
        raise ValueError("--published lets each rule choose its own columns, so it takes no --max-features.")
    dataset = _dense(dataset)
    build = FAMBSOClassifier.as_published if published else FAMBSOClassifier
    model = build(verbose=sys.stderr.isatty(), **settings).fit(dataset.X, dataset.y, groups=dataset.groups)
    save_if_asked(dataset, model, save, columns_only)
    explained = {row: model.explain(dataset.X.iloc[[row - 1]])[0] for row in explain}
    if not as_json:
        show_rules(model, target, top, explained)
    held_out, interrupted = assess_if_asked(dataset, model, no_assess, n_jobs)
    if as_json:
        print_json(dataset, rules_as_data(model, top, explained, held_out))
    elif held_out:
        show_held_out(held_out)
    if interrupted:
        sys.exit(INTERRUPTED)


def _dense(dataset: "Dataset") -> "Dataset":
    """Fuzzy ARTMAP fills in a sparse table anyway, and a frame gives the rules their columns' names."""
    import pandas as pd

    if isinstance(dataset.X, pd.DataFrame):
        return dataset
    n_rows, n_columns = dataset.X.shape
    if n_rows * n_columns > MAX_DENSE_CELLS:
        raise ValueError(
            f"Rules need a dense table, and this sparse one of {n_rows:,} x {n_columns:,} has more than "
            f"{MAX_DENSE_CELLS:,} cells. Reduce it first, with fewer select --save and fewer apply."
        )
    return replace(dataset, X=pd.DataFrame(dataset.X.toarray(), columns=dataset.names, copy=False))
