"""Options that name a file to write."""

import os
import sys
from contextlib import suppress

import click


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
