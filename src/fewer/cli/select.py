"""`fewer select`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from fewer.cli.answers import json_option, print_json, save_if_asked, save_options
from fewer.cli.assessing import INTERRUPTED, assess_if_asked
from fewer.cli.options import no_assess_option
from fewer.cli.reading import reads_table
from fewer.cli.reporting import report_if_asked, report_option
from fewer.cli.selecting import selector_options

if TYPE_CHECKING:
    from fewer._io.dataset import Dataset


@click.command()
@reads_table
@click.option(
    "--search", metavar="NAME", default="auto", help="auto (default), fslsfoa, bso, sfs and others."
)
@selector_options
@no_assess_option
@report_option
@save_options
@json_option
def select(
    dataset: "Dataset",
    no_assess: bool,
    report: str | None,
    as_json: bool,
    save: str | None,
    columns_only: bool,
    **settings: Any,
) -> None:
    """Find the columns of FILE that predict its target, and test them on held-out rows."""
    from fewer._selector import FeatureSelector
    from fewer.report._terminal import show_assessment, show_selection

    selector = FeatureSelector(task=dataset.task, verbose=sys.stderr.isatty(), **settings)
    selector.fit(dataset.X, dataset.y, groups=dataset.groups)
    save_if_asked(dataset, selector, save, columns_only)
    names = [dataset.names[column] for column in selector.get_support(indices=True)]
    metric = settings["scoring"] or ("accuracy" if dataset.task == "classification" else "r2")
    if not as_json:
        show_selection(selector, names, metric)

    held_out, interrupted = assess_if_asked(dataset, selector, no_assess, settings["n_jobs"])
    if as_json:
        answer = {
            "selected": names,
            "search_metric": metric,
            "optimistic_search_score": selector.search_score_,
            "n_evals": selector.n_evals_,
            "stop_reason": selector.stop_reason_,
            "held_out": held_out and held_out.to_dict(),
        }
        print_json(dataset, answer)
    elif held_out:
        show_assessment(held_out, names)
    report_if_asked(dataset, selector, held_out, report)
    if interrupted:
        sys.exit(INTERRUPTED)
