"""The JSON file itself: its version, its checksum, and checks on the numbers in it."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fewer._io.errors import MAX_BYTES, check_size
from fewer._io.write import FilePath, write_text

VERSION = 2

Document = dict[str, Any]


def write_document(content: Document, path: FilePath) -> None:
    """One line for each field, so that the top of the file can be read by eye."""
    content = {"format": "fewer", "version": VERSION, **content}
    fields = {name: _compact(value) for name, value in content.items()}
    fields["checksum"] = _compact(_checksum(fields))
    write_text(path, "{\n" + ",\n".join(f'"{name}": {text}' for name, text in fields.items()) + "\n}\n")


def read_document(path: FilePath) -> Document:
    check_size(os.path.getsize(path), MAX_BYTES, "bytes")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or was not saved by fewer: it is not JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != "fewer":
        raise ValueError(f"{path} was not saved by fewer. Make such a file with --save or fewer.save.")
    with reporting_damage_to(path):
        version = document["version"]
        ensure(type(version) is int and version >= 1, "its version is not a whole number from 1")
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, from a newer release of fewer. "
            f"This one reads up to version {VERSION}: upgrade it."
        )
    if "checksum" in document:
        with reporting_damage_to(path):
            stated = document.pop("checksum")
            found = _checksum({name: _compact(value) for name, value in document.items()})
            ensure(stated == found, "its content does not match its checksum")
    return document


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise ValueError(f"Cannot save {value!r}: labels must be text or numbers.")


def _checksum(fields: dict[str, str]) -> str:
    return hashlib.sha256("".join(fields[name] for name in sorted(fields)).encode()).hexdigest()


@contextmanager
def reporting_damage_to(path: FilePath) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: {error} is missing or unknown.") from error
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')}.") from error


def ensure(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def numbers(part: Document, name: str, *shape: int | None) -> np.ndarray:
    """A field as finite floats of the given shape, where None stands for any length."""
    values = np.array(part[name], dtype=np.float64)
    fits = values.ndim == len(shape) and all(
        n in (None, found) for n, found in zip(shape, values.shape, strict=True)
    )
    ensure(fits and np.isfinite(values).all(), f"{name!r} has the wrong shape or lacks numbers")
    return values


def indices(part: Document, name: str, length: int | None, stop: int, start: int = 0) -> np.ndarray:
    values = numbers(part, name, length)
    ensure(((start <= values) & (values < stop) & (values % 1 == 0)).all(), f"{name!r} is out of range")
    return values.astype(np.intp)


def read_classes(model: Document) -> np.ndarray:
    labels = model["classes"]
    kinds = {type(label) for label in labels}
    ensure(
        isinstance(labels, list) and labels and (kinds == {str} or kinds <= {int, float, bool}), "bad classes"
    )
    return np.array(labels, dtype=object if kinds == {str} else None)
