"""What the commands that learn from a table do with their answer: save it, or print it as JSON."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from fewer.cli.reading import tell
from fewer.cli.writing import OutputFile

if TYPE_CHECKING:
    from fewer._io.dataset import Dataset

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")


def print_json(dataset: "Dataset", answer: dict[str, Any]) -> None:
    from fewer._assessment.result import as_data

    n_rows, n_features = dataset.X.shape
    table = {"n_rows": n_rows, "n_features": n_features, "target": dataset.y.name, "task": dataset.task}
    click.echo(json.dumps(as_data(table | answer), indent=2))


def save_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add ``save`` and ``columns_only``, which the command passes on to :func:`save_if_asked`."""
    alone = click.option("--columns-only", is_flag=True, help="Save no model, and so no training data.")
    save = click.option("--save", type=OutputFile(), help="Write the columns and the model, for fewer apply.")
    return save(alone(command))


def save_if_asked(dataset: "Dataset", fitted: Any, save: str | None, columns_only: bool) -> None:
    if save is not None:
        from fewer._io.saved.store import save_for

        tell([save_for(dataset, fitted, save, model=not columns_only)])
