"""The page that `--report` writes, with a command line that repeats the run."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fewer.cli._options import OutputFile
from fewer.cli._output import tell

if TYPE_CHECKING:
    from fewer._assessment import Assessment
    from fewer._io.dataset import Dataset
    from fewer._selector import FeatureSelector

# Left out of the rerun command because they change no result. So are output files, which it would overwrite.
_INCIDENTAL = ("n_jobs", "as_json", "columns_only", "checkpoint", "scheduler")


def write_report(dataset: Dataset, selector: FeatureSelector, held_out: Assessment | None, path: str) -> None:
    from fewer.report._report import Report
    from fewer.report._rerun import budget_that_repeats

    stated = {"random_state": selector.random_state, "target": dataset.y.name}
    if budget := budget_that_repeats(selector):
        stated |= {"max_evals": budget, "max_time": None}
    Report(
        selector,
        dataset.X,
        dataset.y,
        assessment=held_out,
        names=dataset.names,
        notes=dataset.describe(),
        command=_command_line(click.get_current_context(), stated),
    ).save(path)
    tell([f"Wrote the report to {path}."])


def _command_line(context: click.Context, stated: dict[str, Any]) -> str:
    """The running command, with ``stated`` values spelled out and without local directory names."""
    name = Path(context.params["file"]).name
    words = [
        "fewer",
        context.command.name or "",
        f"./{name}" if name.startswith("-") and name != "-" else name,
    ]
    for option in context.command.params:
        key = option.name or ""
        if not isinstance(option, click.Option) or isinstance(option.type, OutputFile) or key in _INCIDENTAL:
            continue
        if key in stated or context.get_parameter_source(key) is ParameterSource.COMMANDLINE:
            words += _words(option, stated.get(key, context.params[key]))
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _words(option: click.Option, value: Any) -> list[str]:
    if value is None:
        return []
    if option.is_flag:
        return (option.opts if value else option.secondary_opts)[:1]
    if option.name == "sep" and value == "\t":  # a tab does not survive copying
        value = "tab"
    return [word for each in (value if option.multiple else [value]) for word in (option.opts[0], str(each))]
