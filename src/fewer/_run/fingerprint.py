"""Digests of data and settings that are the same in every process and on every machine."""

import hashlib
import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.table import Sparse, as_levels, plain_numbers

_NO_BEARING_ON_SCORES = {"n_jobs", "nthread", "thread_count", "verbose", "verbosity", "memory", "cache_size"}
_CELLS_A_BLOCK = 2**20


def digest(value: Any) -> str:
    """Digest a table, an estimator or a plain setting. A function counts by its name alone."""
    summary = hashlib.sha256()
    for piece in _pieces(value):
        summary.update(b"%d:" % len(piece))
        summary.update(piece)
    return summary.hexdigest()[:24]


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | int | float | range | slice):
        yield repr(value).encode()
    elif isinstance(value, pd.DataFrame):
        yield from _cells(np.asarray(value.columns, dtype=object))
        numbers = plain_numbers(value)
        for part in (column for _, column in value.items()) if numbers is None else [numbers]:
            yield from _cells(part)
    elif isinstance(value, np.ndarray | pd.Series | pd.Index):
        yield from _cells(value)
    elif sparse.issparse(value):
        rows = sparse.csr_array(cast(Sparse, value)).sorted_indices()
        yield from _pieces(
            [rows.shape, rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data]
        )
    elif isinstance(value, Mapping):
        yield from _pieces(set(map(digest, value.items())))
    elif isinstance(value, set | frozenset):
        yield from _pieces(sorted(map(digest, value)))
    elif isinstance(value, Sequence):
        yield b"[%d" % len(value)
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, np.random.RandomState):
        yield from _pieces(value.get_state())
    elif hasattr(value, "__qualname__"):
        yield value.__qualname__.encode()
    else:
        yield from _pieces([type(value).__qualname__, _settings(value)])


def _cells(cells: Any) -> Iterator[bytes]:
    yield repr(cells.shape).encode()
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biufmM":
        cells = np.atleast_1d(cells)
        yield cells.dtype.str.encode()
        step = max(1, _CELLS_A_BLOCK * len(cells) // max(cells.size, 1))
        yield from (cells[start : start + step].tobytes() for start in range(0, len(cells), step))
    else:
        levels = as_levels(pd.Series(np.asarray(cells, dtype=object).ravel(), dtype=object))
        yield json.dumps([None if pd.isna(level) else level for level in levels]).encode()


def _settings(thing: Any) -> dict[str, Any]:
    """The arguments that made an object. Defaults are left out, so that a library may gain parameters."""
    try:
        parameters = inspect.signature(type(thing)).parameters
    except ValueError:  # a built-in type
        parameters = {}  # type: ignore[assignment]
    if hasattr(thing, "get_params"):
        given = thing.get_params(deep=False)
    else:
        # Splitters keep their arguments by name, and scorers behind an underscore.
        kept = {name.lstrip("_"): value for name, value in getattr(thing, "__dict__", {}).items()}
        given = {name: kept[name] for name in parameters if name in kept}
    return {
        name: value
        for name, value in given.items()
        if name not in _NO_BEARING_ON_SCORES
        and (name not in parameters or digest(value) != digest(parameters[name].default))
    }
