"""The checkpoint file: a heading that says which search it belongs to, then a line for each score.

The file is only ever appended to. Each write opens a new line and each line ends in a checksum,
so a torn line is passed over, and several writers need no lock.
"""

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from time import monotonic
from typing import Any
from zlib import crc32

import numpy as np

from fewer._core.seeds import as_seed
from fewer._run.fingerprint import digest
from fewer._run.limits import Masks, Scores

_SIGNATURE = b"#fewer-checkpoint "
_FIRST_LINE = _SIGNATURE + b"1\n"
# What a power cut may cost. A killed process loses nothing that it has written.
_SECONDS_BETWEEN_SYNCS = 5.0


class ScoreLog:
    """Scores by mask, kept in a file.

    Attributes
    ----------
    heading : dict or None
        What :meth:`begin` was first given; None if no search has begun here.
    salt : bytes
        Goes into each mask's key. It keeps apart scores that mean different things under one heading.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.salt = path, b""
        self._synced_at = monotonic()
        self._checked = self._writing_failed = False
        self._read()

    def begin(self, heading: dict[str, Any]) -> None:
        """Start the file. Should another process get there first, its heading stands."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(_FIRST_LINE[self._n_bytes :] + _sealed([json.dumps(heading).encode()], 0))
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
            # A failure is tried again on resuming: it may pass, and if not its error is wanted.
            rows = np.flatnonzero(unknown & ~np.isnan(scores))
            self._append(b"%s %r" % (keys[row], float(scores[row])) for row in rows)
        return scores

    def _keys(self, masks: Masks) -> Iterator[bytes]:
        hashes = (hashlib.blake2b(np.packbits(mask).data, digest_size=12, salt=self.salt) for mask in masks)
        return (each.hexdigest().encode() for each in hashes)

    def _check(self, mask: Masks, logged: float, objective: Callable[[Masks], Scores]) -> None:
        """Score one mask again, since no heading can tell that a function was edited or a library changed."""
        self._checked = True
        fresh = objective(mask)[0]
        # An objective that does not even agree with itself cannot be held to the file.
        if _differ(fresh, logged) and not _differ(fresh, objective(mask)[0]):
            raise ValueError(
                f"The checkpoint {self.path} has the score {logged:.7g} for a subset that now scores "
                f"{fresh:.7g}, so the estimator or the scoring has changed. Delete it, or name another file."
            )

    def _read(self) -> None:
        self.heading: dict[str, Any] | None = None
        self._scores: dict[bytes, float] = {}
        self._n_bytes = self._seal = 0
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
                if checksum != b"%08x" % crc32(content, self._seal) or not content:
                    continue
                if self.heading is None:
                    # Later checksums continue this one, which ties each score to its heading.
                    self.heading, self._seal = json.loads(content), crc32(content)
                else:
                    key, score = content.split()
                    self._scores.setdefault(key, float(score))

    def _append(self, contents: Iterable[bytes]) -> None:
        try:
            with open(self.path, "ab", opener=_without_creating) as file:
                file.write(_sealed(contents, self._seal))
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


def _sealed(contents: Iterable[bytes], seal: int) -> bytes:
    return b"".join(b"\n%s %08x" % (content, crc32(content, seal)) for content in contents)


def _differ(first: float, second: float) -> bool:
    return not np.isclose(first, second, rtol=1e-6, atol=0, equal_nan=True)


def _without_creating(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)


def open_checkpoint(
    path: Any, parts: dict[str, Any], seed: int | None, *, inherited: bool
) -> tuple[ScoreLog, int]:
    """The log of the search that ``parts`` describe, and its seed. Without ``seed``, the log's own serves.

    A path that was ``inherited`` by cloning is shared with fits on other rows or settings. Each of
    those has a file of its own, in a folder beside it.
    """
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ValueError(f"checkpoint must be the path of a file, not {path!r}.")
    fingerprint = {name: digest(part) for name, part in parts.items()}
    log = ScoreLog(Path(path).expanduser().absolute())
    if inherited and (log.heading is None or _difference(log.heading, fingerprint, seed)):
        log = ScoreLog(Path(f"{log.path}.clones", digest([fingerprint, seed])))
    if log.heading is None:
        log.begin({"seed": as_seed(seed), "fingerprint": fingerprint})
    assert log.heading is not None
    if difference := _difference(log.heading, fingerprint, seed):
        raise ValueError(
            f"The checkpoint {log.path} is from a search with {difference}. "
            "Repeat that search to resume it, or else delete the file or name another."
        )
    return log, log.heading["seed"]


def _difference(heading: dict[str, Any], fingerprint: dict[str, str], seed: int | None) -> str | None:
    for name, value in fingerprint.items():
        if heading["fingerprint"].get(name) != value:
            kind = "data" if name in ("X", "y", "groups", "sample_weight") else "settings"
            return f"other {kind} ({name})"
    return None if seed in (None, heading["seed"]) else f"other settings (the seed {heading['seed']})"
