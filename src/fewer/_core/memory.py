"""Refusing work that cannot fit in memory, before it starts and with what to change."""

import math
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse

from fewer._core.table import Numbers

_ALWAYS_FITS = 2**26  # bytes
# Fixed, so that which subsets of a sparse table can be scored does not depend on the machine.
MAX_DENSE_CELLS = 250_000_000
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class InsufficientMemoryError(MemoryError, ValueError):
    """A job is too large. Nothing has been allocated for it, and other settings may make it fit."""


def check_memory(n_bytes: float, job: str, advice: str) -> None:
    """``n_bytes`` should be what the job is sure to need, so that none is refused that would have run."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (left := _available_memory()):
        raise InsufficientMemoryError(
            f"{job} needs at least {_in_words(n_bytes)}, but {_in_words(left)} is left. {advice}"
        )


def as_dense(X: Numbers) -> np.ndarray:
    """An array as it is, or a sparse table as a new array of floats."""
    if not sparse.issparse(X):
        return X
    n_cells = math.prod(X.shape)
    job = "A dense copy of the sparse table of {:,} x {:,}".format(*X.shape)
    advice = (
        "Use a model that takes sparse tables (knn, svm, tree, ridge, logistic, forest), "
        "or give this one fewer columns: select them first, or set max_features."
    )
    if n_cells > MAX_DENSE_CELLS:
        raise InsufficientMemoryError(f"{job} would take {_in_words(8 * n_cells)}, so none is made. {advice}")
    check_memory(8 * n_cells, job, advice)
    return X.astype(np.float64, copy=False).toarray()


def _available_memory() -> float:
    """What this process could still get if it had the machine to itself."""
    import psutil

    process = psutil.Process()
    used, limits = process.memory_info(), [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or no limit
            limits.append(int(Path(path).read_text()))
    left = min(limits) - used.rss
    if hasattr(process, "rlimit") and (addresses := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        left = min(left, addresses - used.vms)
    return max(left, 0)


def _in_words(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"


def release_unused() -> None:
    """Arrow keeps the memory of a table that it has read, long after that table is gone."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
