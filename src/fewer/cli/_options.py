"""Options that several commands share, so that each means the same in all of them."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import click

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

COUNT = click.IntRange(min=1)


class OutputFile(click.ParamType):
    """The type of an option whose path :func:`check_outputs` tests."""

    name = "path"


def check_outputs() -> None:
    """Test every output path of the running command against its input files, before any work is done."""
    from fewer._io.write import check_output

    context = click.get_current_context()
    given = [(option.type, context.params.get(option.name or "")) for option in context.command.params]
    inputs = [path for kind, path in given if isinstance(kind, click.Path) and path]
    outputs = [path for kind, path in given if isinstance(kind, OutputFile) and path is not None]
    if "-" in inputs:
        with suppress(OSError):  # the shell may have opened an output file as standard input
            inputs.append(sys.stdin.fileno())
    for path in outputs:
        check_output(path, *inputs)
    if len({os.path.realpath(path) for path in outputs}) < len(outputs):
        raise ValueError("Two outputs have the same path. Give each its own name.")


def stack(*decorators: Decorator) -> Decorator:
    """One decorator that acts as if these were written above a function in this order."""

    def decorate(command: Callback) -> Callback:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def scheduler_option(command: Callback) -> Callback:
    """Add ``--scheduler``, which runs the whole command under joblib's Dask back end."""

    @click.option(
        "--scheduler", metavar="ADDRESS", help="Work on the Dask cluster whose scheduler is at this address."
    )
    @wraps(command)
    def on_cluster(*arguments: Any, scheduler: str | None, **options: Any) -> None:
        if scheduler is None:
            return command(*arguments, **options)
        if not scheduler.strip():  # Dask would start a cluster of its own
            raise click.BadParameter("The address is empty.", param_hint="--scheduler")
        from joblib import parallel_config

        try:
            from distributed import Client
        except ImportError:
            raise click.ClickException("--scheduler needs Dask: pip install 'dask[distributed]'") from None
        try:
            client = Client(scheduler)
        except (OSError, ValueError) as error:
            raise OSError(f"No Dask scheduler answers at {scheduler}: {error}") from error
        with client, parallel_config(backend="dask", client=client):
            return command(*arguments, **options)

    return on_cluster


def _check_jobs(context: click.Context, option: click.Parameter, count: int) -> int:
    if not count:
        raise click.BadParameter("give 1 for one core, or -1 for all.")
    return count


max_features_option = click.option("--max-features", metavar="K", type=COUNT, help="Keep at most K columns.")
max_evals_option = click.option("--max-evals", metavar="N", type=COUNT, help="Stop a search after N subsets.")
max_time_option = click.option(
    "--max-time",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    help="Stop a search after this long.",
)
jobs_option = click.option(
    "--jobs",
    "n_jobs",
    metavar="N",
    type=int,
    default=-1,
    callback=_check_jobs,
    help="Cores to use. Default: all.",
)
seed_option = click.option(
    "--seed", "random_state", metavar="N", type=click.IntRange(0, 2**32 - 1), default=0, help="Default: 0."
)
no_assess_option = click.option("--no-assess", is_flag=True, help="Skip the test on held-out rows.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
save_options = stack(
    click.option("--save", type=OutputFile(), help="Write the columns and the model, for fewer apply."),
    click.option("--columns-only", is_flag=True, help="Save no model, and so no training data."),
)
# Apart from --scheduler, --time-ordered and --gap, these arrive under the names of FeatureSelector's
# parameters.
selector_options = stack(
    click.option(
        "--model",
        "estimator",
        metavar="NAME",
        default="auto",
        help="auto (default: boosted trees or a linear model, whichever predicts better), "
        "knn, svm, tree, lda, ridge, logistic, forest, boosting, fam or elm.",
    ),
    click.option("--scoring", metavar="NAME", help="A scikit-learn metric, such as roc_auc or f1_macro."),
    click.option(
        "--time-ordered",
        is_flag=True,
        help="Learn from earlier rows and test on later ones. Default: if dates order the rows.",
    ),
    click.option(
        "--gap",
        metavar="ROWS",
        type=click.IntRange(min=0),
        help="Follow time, and skip so many rows before each test.",
    ),
    click.option("--min-features", metavar="K", type=COUNT, default=1, help="Keep at least K columns."),
    max_features_option,
    click.option(
        "--max-loss",
        metavar="LOSS",
        type=click.FloatRange(min=0),
        help="Keep the fewest columns that score within this much of the best, such as 0.002.",
    ),
    click.option("--keep", metavar="COL", multiple=True, help="Always keep this column. May be repeated."),
    max_evals_option,
    max_time_option,
    click.option(
        "--checkpoint",
        metavar="FILE",
        type=click.Path(dir_okay=False),
        help="Record progress here. The same command then resumes after any kind of stop.",
    ),
    jobs_option,
    seed_option,
    scheduler_option,
)
