"""The commands that learn from a table: `select`, `compare` and `rules`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from fewer.cli._options import (
    COUNT,
    OutputFile,
    jobs_option,
    json_option,
    max_evals_option,
    max_features_option,
    max_time_option,
    no_assess_option,
    save_options,
    seed_option,
    selector_options,
)
from fewer.cli._output import one_line, print_json, tell
from fewer.cli._reading import dataset_command
from fewer.cli._report import write_report

if TYPE_CHECKING:
    from fewer._assessment import Assessment
    from fewer._fam_bso import FAMBSOClassifier
    from fewer._io.dataset import Dataset
    from fewer._selector import FeatureSelector

#: The exit status after Ctrl-C.
INTERRUPTED = 130
COMPARED_SEARCHES = ("auto", "sfs", "fslsfoa", "bso")
#: The largest sparse table that `rules` makes dense. Each fold holds several copies, at eight bytes a cell.
MAX_DENSE_CELLS = 50_000_000


@dataset_command
@click.option(
    "--search", metavar="NAME", default="auto", help="auto (default), fslsfoa, bso, sfs and others."
)
@selector_options
@no_assess_option
@click.option("--report", type=OutputFile(), help="Write the answer as one HTML page, with plots.")
@save_options
@json_option
def select(
    dataset: Dataset,
    no_assess: bool,
    report: str | None,
    as_json: bool,
    save: str | None,
    columns_only: bool,
    **settings: Any,
) -> None:
    """Find the columns of FILE that predict its target, and test them on held-out rows."""
    from fewer._assessment.result import as_data
    from fewer._selector import FeatureSelector
    from fewer.report._terminal import show_assessment, show_cautions, show_selection

    selector = FeatureSelector(task=dataset.task, use=True, verbose=sys.stderr.isatty(), **settings)
    selector.fit(dataset.X, dataset.y, groups=dataset.groups)
    _tell_folds(selector)
    _save_if_asked(dataset, selector, save, columns_only)
    names = [dataset.names[column] for column in selector.get_support(indices=True)]
    if not as_json:
        show_selection(selector, names)

    held_out, interrupted = _assess_if_asked(dataset, selector, no_assess, settings["n_jobs"])
    if as_json:
        answer = {
            "selected": names,
            "model": selector.estimator_name_,
            "search_metric": selector.scoring_,
            "optimistic_search_score": selector.search_score_,
            "curve": None if selector.curve_ is None else as_data(selector.curve_.to_dict("records")),
            "n_evals": selector.n_evals_,
            "stop_reason": selector.stop_reason_,
            "folds": selector.folds_note_ or None,
            "cautions": held_out.cautions if held_out else dataset.cautions,
            "held_out": held_out and held_out.to_dict(),
        }
        print_json(dataset, answer)
    elif held_out:
        show_assessment(held_out, selector.estimator_name_, str(dataset.y.name))
        show_cautions(held_out.cautions, told=dataset.cautions)
    if report is not None:
        write_report(dataset, selector, held_out, report)
    if interrupted:
        sys.exit(INTERRUPTED)


@dataset_command
@click.option(
    "--search",
    "searches",
    metavar="NAME",
    multiple=True,
    default=COMPARED_SEARCHES,
    help=f"Repeat it, or give names with commas between. Default: {','.join(COMPARED_SEARCHES)}.",
)
@selector_options
@json_option
def compare(dataset: Dataset, searches: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Try several searches on held-out rows of FILE, beside all columns and random search.

    All get the same folds and the same --max-evals, which is 2,000 unless given, or 1,000
    on a tall table.
    """
    from fewer import _assessment as assessment
    from fewer._parallel.forked import forking_allowed
    from fewer._selector import FeatureSelector
    from fewer.report._terminal import show_cautions, show_comparison

    names = [name.strip().lower() for name in ",".join(searches).split(",")]
    # Random search has a row in any case.
    names = [name for name in names if name != "random"] or names
    methods = {name: FeatureSelector(search=name, task=dataset.task, use=True, **settings) for name in names}
    with forking_allowed():
        result = assessment.compare(
            methods,
            dataset.X,
            dataset.y,
            dataset.groups,
            n_jobs=settings["n_jobs"],
            verbose=sys.stderr.isatty(),
        )
    result = replace(
        result,
        assessments={name: each.with_names(dataset.names) for name, each in result.assessments.items()},
    )
    if as_json:
        print_json(dataset, result.to_dict())
    else:
        show_comparison(result)
        show_cautions(result.cautions, told=dataset.cautions)


@dataset_command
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
    dataset: Dataset,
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
    from fewer.report._terminal import rules_as_data, show_cautions, show_held_out, show_rules

    n_rows, target = len(dataset.y), str(dataset.y.name)
    if dataset.task != "classification":
        raise ValueError(f"Rules predict classes, but the target {target!r} is a measurement.")
    if explain and max(explain) > n_rows:
        raise ValueError(f"--explain {max(explain)} is beyond the last of the {n_rows} rows.")
    if published and settings["max_features"]:
        raise ValueError("--published lets each rule choose its own columns, so it takes no --max-features.")
    dataset = _dense(dataset)
    build = FAMBSOClassifier.as_published if published else FAMBSOClassifier
    model = build(use=True, verbose=sys.stderr.isatty(), **settings).fit(
        dataset.X, dataset.y, groups=dataset.groups
    )
    _tell_folds(model)
    _save_if_asked(dataset, model, save, columns_only)
    explained = {row: model.explain(dataset.X.iloc[[row - 1]])[0] for row in explain}
    if not as_json:
        show_rules(model, target, top, explained)
    held_out, interrupted = _assess_if_asked(dataset, model, no_assess, n_jobs)
    if as_json:
        cautions = held_out.cautions if held_out else dataset.cautions
        print_json(dataset, rules_as_data(model, top, explained, held_out) | {"cautions": cautions})
    elif held_out:
        show_held_out(held_out)
        show_cautions(held_out.cautions, told=dataset.cautions)
    if interrupted:
        sys.exit(INTERRUPTED)


def _dense(dataset: Dataset) -> Dataset:
    """The dataset as a frame: Fuzzy ARTMAP needs dense input, and the rules need column names."""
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


def _tell_folds(fitted: FeatureSelector | FAMBSOClassifier) -> None:
    if fitted.folds_note_:
        tell([f"{fitted.folds_note_} --groups or --shuffle overrides."])


def _save_if_asked(
    dataset: Dataset, fitted: FeatureSelector | FAMBSOClassifier, save: str | None, columns_only: bool
) -> None:
    if save is not None:
        from fewer._io.saved.store import save_for

        tell([save_for(dataset, fitted, save, model=not columns_only)])


def _assess_if_asked(
    dataset: Dataset, fitted: FeatureSelector | FAMBSOClassifier, no_assess: bool, n_jobs: int
) -> tuple[Assessment | None, bool]:
    """The assessment if there is one, and whether Ctrl-C ended it."""
    # An assessment repeats the search in every fold, so Ctrl-C during the search skips it.
    if no_assess or fitted.stop_reason_ == "interrupted":
        return None, False
    from fewer._assessment import assess
    from fewer._parallel.forked import forking_allowed

    try:
        with forking_allowed():
            result = assess(
                fitted, dataset.X, dataset.y, dataset.groups, n_jobs=n_jobs, verbose=fitted.verbose
            )
    except KeyboardInterrupt:
        tell(["Interrupted: the selection stands, but it has no held-out score."])
        return None, True
    except ValueError as error:  # there may be enough rows to select on, but too few to hold some out
        tell([f"Warning: there is no held-out score, because a fold failed: {one_line(error)}"])
        return None, False
    return result.with_names(dataset.names), False
