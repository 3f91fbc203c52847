"""The test on held-out rows that follows a command's fit."""

from typing import TYPE_CHECKING, Any

from fewer.cli.errors import one_line
from fewer.cli.reading import tell

if TYPE_CHECKING:
    from fewer._assessment import Assessment
    from fewer._io.dataset import Dataset

#: The exit status after Ctrl-C.
INTERRUPTED = 130


def assess_if_asked(
    dataset: "Dataset", fitted: Any, no_assess: bool, n_jobs: int
) -> tuple["Assessment | None", bool]:
    """The assessment if there is one, and whether Ctrl-C ended it."""
    # After Ctrl-C, nobody wants ten more searches.
    if no_assess or fitted.stop_reason_ == "interrupted":
        return None, False
    from fewer._assessment import assess

    try:
        result = assess(fitted, dataset.X, dataset.y, dataset.groups, n_jobs=n_jobs, verbose=fitted.verbose)
    except KeyboardInterrupt:
        tell(["Interrupted: the selection stands, but it has no held-out score."])
        return None, True
    except ValueError as error:  # a table can have rows enough to select on, and none to spare
        tell([f"Warning: there is no held-out score, because a fold failed: {one_line(error)}"])
        return None, False
    return result.with_names(dataset.names), False
