"""Opening a table file. Its format, compression and encoding are detected from its content."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

import chardet

from fewer._io.errors import MAX_BYTES, MAX_ROWS, check_size, parser_errors
from fewer._io.read.delimited import read_delimited
from fewer._io.read.excel import read_excel
from fewer._io.read.raw import RawTable, ReadOptions
from fewer._io.read.typed_formats import is_arff, is_libsvm, read_arff, read_libsvm, read_matlab, read_parquet

# Both are keyed by a file's first bytes.
_DECOMPRESSORS: dict[bytes, ModuleType] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_BINARY_READERS = {
    b"PK\x03\x04": read_excel,
    b"\xd0\xcf\x11\xe0": read_excel,
    b"PAR1\x15": read_parquet,
    b"MATLAB 5.0": read_matlab,
    b"MATLAB 7.3": read_matlab,
}
# Only common encodings are tried: a table of numbers has so few letters that a rare one could fit by chance.
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1250",
    "cp1251",
]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_CHUNK_BYTES = 1 << 24
# A file that unpacks to more than this many bytes and this many times its size is a decompression bomb.
_BOMB_BYTES, _BOMB_RATIO = 250_000_000, 200


def open_table(path: str, options: ReadOptions) -> RawTable:
    """Open a file, or standard input for "-"."""
    if path != "-":
        check_size(os.path.getsize(path), MAX_BYTES, "bytes")
    with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
        content = _read_limited(file, MAX_BYTES, "bytes")
    for magic, codec in _DECOMPRESSORS.items():
        if content.startswith(magic):
            limit = min(MAX_BYTES, max(_BOMB_BYTES, _BOMB_RATIO * len(content)))
            with parser_errors("compressed"), codec.open(io.BytesIO(content)) as file:
                content = _read_limited(file, limit, "bytes once unpacked")
    for magic, read in _BINARY_READERS.items():
        if content.startswith(magic):
            return read(content, options)
    text, encoding = _decode(content, options.encoding)
    del content
    check_size(text.count("\n"), MAX_ROWS, "lines")
    read_text = read_arff if is_arff(text) else read_libsvm if is_libsvm(text) else read_delimited
    table = read_text(text, options)
    if not encoding.lower().startswith(("utf", "ascii")) and not options.encoding:
        table.notes.append(f"Read the text as {encoding}. If letters look wrong, give --encoding.")
    return table


def _read_limited(file: BinaryIO, limit: int, what: str) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        check_size(content.tell() + len(chunk), limit, what)
        content.write(chunk)
    return content.getvalue()


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the encoding that was given or detected."""
    if not encoding:
        guess = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        encoding = guess["encoding"]
    binary = ValueError("The file is binary, not a table in any format that fewer reads.")
    if encoding is None:
        raise binary
    try:
        text = content.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding: there is no text encoding named {encoding!r}.") from None
    except UnicodeError as error:
        raise ValueError(
            f"The file is cut short or is not {encoding} text. Give --encoding. ({error})"
        ) from None
    if len(_CONTROL.findall(text, 0, 10_000)) > 5 + min(len(text), 10_000) // 25:
        raise binary
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        text = re.sub("\r(?!\n)", "\n", text)
    return text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", ""), encoding
