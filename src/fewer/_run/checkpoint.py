"""The checkpoint file: a header with the search's fingerprint, then a line for each score.

The file is only ever appended to. Each write opens a new line and each line ends in a checksum,
so a torn line is skipped, and several writers need no lock. The fingerprint is part of the format:
a digest must be the same in every process, on every machine and in every release.
"""

import hashlib
import inspect
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from time import monotonic
from typing import Any, cast
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.names import warn_caller
from fewer._core.seeds import as_seed
from fewer._core.table import Sparse, as_levels, plain_numbers
from fewer._run.limits import Masks, Scores

_SIGNATURE = b"#fewer-checkpoint "
_FIRST_LINE = _SIGNATURE + b"1\n"
# A power cut loses at most this much work. A killed process loses nothing that it has written.
_SECONDS_BETWEEN_SYNCS = 5.0

# These change no score, so the fingerprint leaves them out.
_IGNORED_PARAMETERS = {"n_jobs", "nthread", "thread_count", "verbose", "verbosity", "memory", "cache_size"}
# Which set of default settings a header was written under. Those of 0.1.0 have no such field.
_DEFAULTS = 2
_BLOCK_CELLS = 2**20


class ScoreLog:
    """Scores by mask, kept in a file.

    Attributes
    ----------
    header : dict or None
        What :meth:`begin` was first given; None if no search has begun here.
    salt : bytes
        Goes into each mask's key. It separates the scores of different objectives in one file.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.salt = path, b""
        self._synced_at = monotonic()
        self._checked = self._writing_failed = False
        self._read()

    def begin(self, header: dict[str, Any]) -> None:
        """Start the file. If another process gets there first, its header is the one used."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(_FIRST_LINE[self._n_bytes :] + _with_checksums([json.dumps(header).encode()], 0))
        self._read()

    def count_known(self, masks: Masks) -> int:
        """How many masks, from the first on, need no scoring."""
        return sum(1 for _ in takewhile(self._scores.__contains__, self._keys(masks)))

    def complete(self, masks: Masks, objective: Callable[[Masks], Scores]) -> Scores:
        """The masks' scores: from the file where it has them, else from ``objective`` and into the file."""
        keys = list(self._keys(masks))
        scores = np.array([self._scores.get(key, np.nan) for key in keys])
        unknown = np.isnan(scores)
        if not self._checked and not unknown.all():
            first = int(unknown.argmin())
            self._check(masks[first : first + 1], scores[first], objective)
        if unknown.any():
            scores[unknown] = objective(masks[unknown])
            # Failures are not logged, so a resumed search retries them and can report their errors.
            rows = np.flatnonzero(unknown & ~np.isnan(scores))
            self._append(b"%s %r" % (keys[row], float(scores[row])) for row in rows)
        return scores

    def _keys(self, masks: Masks) -> Iterator[bytes]:
        hashes = (hashlib.blake2b(np.packbits(mask).data, digest_size=12, salt=self.salt) for mask in masks)
        return (each.hexdigest().encode() for each in hashes)

    def _check(self, mask: Masks, logged: float, objective: Callable[[Masks], Scores]) -> None:
        """Score one mask again, since no header can tell that a function was edited or a library changed."""
        self._checked = True
        fresh = objective(mask)[0]
        # A random objective differs from its own repeat too, and is not an error.
        if _scores_differ(fresh, logged) and not _scores_differ(fresh, objective(mask)[0]):
            raise ValueError(
                f"The checkpoint {self.path} has the score {logged:.7g} for a subset that now scores "
                f"{fresh:.7g}, so the estimator or the scoring has changed. Delete it, or name another file."
            )

    def _read(self) -> None:
        self.header: dict[str, Any] | None = None
        self._scores: dict[bytes, float] = {}
        self._n_bytes = self._header_crc = 0
        if not self.path.exists():
            return
        if not self.path.is_file():
            raise ValueError(f"checkpoint must name a file, which {self.path} is not.")
        with self.path.open("rb") as file:
            self._n_bytes = len(start := file.read(len(_FIRST_LINE)))
            if not _FIRST_LINE.startswith(start):
                what = "from a later version of fewer" if start.startswith(_SIGNATURE) else "not a checkpoint"
                raise ValueError(f"{self.path} is {what}, and was left as it is. Name another file.")
            for line in file:
                content, _, checksum = line.rstrip().rpartition(b" ")
                if checksum != b"%08x" % crc32(content, self._header_crc) or not content:
                    continue
                if self.header is None:
                    # Later checksums continue this one, which ties each score to its header.
                    self.header, self._header_crc = json.loads(content), crc32(content)
                else:
                    key, score = content.split()
                    self._scores.setdefault(key, float(score))

    def _append(self, contents: Iterable[bytes]) -> None:
        try:
            with open(self.path, "ab", opener=_without_creating) as file:
                file.write(_with_checksums(contents, self._header_crc))
                if monotonic() - self._synced_at > _SECONDS_BETWEEN_SYNCS:
                    file.flush()
                    os.fsync(file.fileno())
                    self._synced_at = monotonic()
        except OSError as error:  # a full disk must not end the search that the file is there to protect
            if not self._writing_failed:
                warnings.warn(
                    f"The search goes on, but its checkpoint is falling behind: {error}", stacklevel=2
                )
            self._writing_failed = True


def _with_checksums(contents: Iterable[bytes], initial_crc: int) -> bytes:
    return b"".join(b"\n%s %08x" % (content, crc32(content, initial_crc)) for content in contents)


def _scores_differ(first: float, second: float) -> bool:
    return not np.isclose(first, second, rtol=1e-6, atol=0, equal_nan=True)


def _without_creating(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)


def open_checkpoint(
    path: Any, parts: dict[str, Any], seed: int | None, *, inherited: bool, former_defaults: dict[str, Any]
) -> tuple[ScoreLog, int]:
    """The log of the search that ``parts`` describe, and its seed. Without ``seed``, the logged one is used.

    A path that was ``inherited`` by cloning is shared with fits on other rows or settings. Each of
    those has a file of its own, in a folder beside it. A file from 0.1.0 may have ``former_defaults`` in
    place of some ``parts``.
    """
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ValueError(f"checkpoint must be the path of a file, not {path!r}.")
    fingerprint = {name: digest(part) for name, part in parts.items()}
    log = ScoreLog(Path(path).expanduser().absolute())
    if inherited and (log.header is None or _mismatch(log.header, fingerprint, seed)):
        log = ScoreLog(Path(f"{log.path}.clones", digest([fingerprint, seed])))
    if log.header is None:
        log.begin({"defaults": _DEFAULTS, "seed": as_seed(seed), "fingerprint": fingerprint})
    assert log.header is not None
    former = fingerprint | {name: digest(part) for name, part in former_defaults.items()}
    if former_defaults and "defaults" not in log.header and not _mismatch(log.header, former, seed):
        settings = ", ".join(f"{name}={part!r}" for name, part in former_defaults.items())
        warn_caller(
            f"The scores in {log.path} are for {settings}, which was the default. Give that to use them."
        )
    elif mismatch := _mismatch(log.header, fingerprint, seed):
        raise ValueError(
            f"The checkpoint {log.path} is from a search with {mismatch}. "
            "Repeat that search to resume it, or else delete the file or name another."
        )
    return log, log.header["seed"]


def _mismatch(header: dict[str, Any], fingerprint: dict[str, str], seed: int | None) -> str | None:
    for name, value in fingerprint.items():
        if header["fingerprint"].get(name) != value:
            kind = "data" if name in ("X", "y", "groups", "sample_weight") else "settings"
            return f"other {kind} ({name})"
    return None if seed in (None, header["seed"]) else f"other settings (the seed {header['seed']})"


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
        step = max(1, _BLOCK_CELLS * len(cells) // max(cells.size, 1))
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
        # A splitter stores each argument under its name, and a scorer under that name with an underscore.
        kept = {name.lstrip("_"): value for name, value in getattr(thing, "__dict__", {}).items()}
        given = {name: kept[name] for name in parameters if name in kept}
    return {
        name: value
        for name, value in given.items()
        if name not in _IGNORED_PARAMETERS
        and (name not in parameters or digest(value) != digest(parameters[name].default))
    }
