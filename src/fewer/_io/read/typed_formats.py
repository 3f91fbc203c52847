"""Readers of the formats that declare their own layout and types: ARFF, libsvm, MATLAB and Parquet."""

import io
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.names import TARGET_NAMES, listed, numbered, unique_names
from fewer._core.table import as_array
from fewer._io.errors import MAX_BYTES, MAX_CELLS, check_shape, check_size, import_optional, parser_errors
from fewer._io.read.raw import RawTable, ReadOptions, SparseCells, from_codes, table_of

_ARFF_START = re.compile(r"(?:\s|%.*+)*+@relation\b", re.I)
_ARFF_DATA = re.compile(r"^[ \t]*@data\b(?:\s|%.*+)*+", re.I | re.M)
_ARFF_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute\s+('(?:\\.|[^'\n])*'|"[^"\n]*"|[^\s{]+)[ \t]*(.*)""", re.I | re.M
)
_ARFF_RELATION = re.compile(r"^[ \t]*@relation\b.*", re.I | re.M)
_LIBSVM_ROW = re.compile(r"[-+]?[\d.][\d.eE+-]*(?:[ \t]+(?:qid|\d+):[\d.eE+-]+)*")
_TIME_OF_DAY = re.compile(r"[ \t](?:0\d:|\d+:0\d)")
_MATLAB_MATRIX_NAMES = ("x", "fea", "data", "features")
_MATLAB_TARGET_NAMES = ("y", "gnd", "labels", "targets", *TARGET_NAMES)
_MATLAB_TEXT = ("char", "cell")
_MATLAB_UNREADABLE = ("struct", "object", "function", "opaque", "unknown")


def is_arff(text: str) -> bool:
    return bool(_ARFF_START.match(text))


def read_arff(text: str, options: ReadOptions) -> RawTable:
    """Weka's ARFF, dense or sparse."""
    import arff

    if not (data := _ARFF_DATA.search(text)) or data.end() == len(text):
        raise ValueError("This ARFF file has no rows after a @data line, so it may be cut short.")
    is_sparse = text.startswith("{", data.end())
    header, n_columns = _ARFF_ATTRIBUTE.subn(
        _plain_attribute, _ARFF_RELATION.sub("@relation r", text[: data.start()])
    )
    check_shape(text.count("\n", data.end()), n_columns, sparse=is_sparse)
    with parser_errors("ARFF"):
        content = arff.loads(
            header + text[data.start() :],
            encode_nominal=True,
            return_type=arff.LOD if is_sparse else arff.DENSE,
        )
    names, kinds = zip(*content["attributes"], strict=True)
    levels = {position: kind for position, kind in enumerate(kinds) if isinstance(kind, list)}
    if is_sparse:
        texts = [position for position, kind in enumerate(kinds) if kind == "STRING"]
        cells = _sparse_cells(content["data"], len(names), levels, texts)
        return cells.as_table(unique_names(names)[0], "sparse ARFF")
    frame = pd.DataFrame(content["data"])
    for position, values in levels.items():
        frame[position] = from_codes(frame[position], values)
    return table_of(frame, names, "ARFF", decimal=options.decimal)


def _plain_attribute(line: re.Match[str]) -> str:
    """Rewrite an attribute for the parser, which lacks dates, truncates INTEGER and needs single spaces."""
    kind = re.sub(r"(?i)^(real|numeric|integer)\b.*", "real", re.sub(r"(?i)^date\b.*", "string", line[2]))
    return f"@attribute {line[1]} {kind}"


def _sparse_cells(
    rows: list[dict[int, Any]], n_columns: int, levels: dict[int, list[str]], texts: list[int]
) -> SparseCells:
    for position in texts:
        codes = {"": 0}
        for row in rows:
            if row.get(position) is not None:
                row[position] = codes.setdefault(row[position], len(codes))
        levels[position] = list(codes)
    values = np.array([value for row in rows for value in row.values()], dtype=np.float64)
    columns = np.array([position for row in rows for position in row], dtype=np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return SparseCells(sparse.csr_matrix((values, columns, starts), shape=(len(rows), n_columns)), levels)


def is_libsvm(text: str) -> bool:
    start = text[:100_000] if len(text) <= 100_000 else text[:100_000].rpartition(" ")[0]
    rows = [row for line in start.splitlines()[:50] if (row := line.partition("#")[0].strip())][:20]
    pairs = [row for row in rows if ":" in row]
    return (
        bool(pairs)
        and all(map(_LIBSVM_ROW.fullmatch, rows[: max(1, len(rows) - 1)]))
        and not _TIME_OF_DAY.search(pairs[0])
    )


def read_libsvm(text: str, options: ReadOptions) -> RawTable:
    """A row is a label, then ``index:value`` for each cell that is not zero."""
    from sklearn.datasets import load_svmlight_file

    with parser_errors("libsvm"):
        matrix, labels, queries = load_svmlight_file(
            io.BytesIO(text.encode()), zero_based=True, query_id=True
        )
    check_shape(*matrix.shape, sparse=True)
    # Name a column by its index in the file, so that the same feature has the same name in every file.
    first = 0 if (matrix.indices == 0).any() else 1
    leading = {"label": labels, **({"qid": queries} if len(queries) == len(labels) else {})}
    names = [*leading, *(f"feature_{index}" for index in range(first, matrix.shape[1]))]
    blocks = [sparse.csr_matrix(np.column_stack(list(leading.values()))), matrix[:, first:]]
    return SparseCells(sparse.hstack(blocks, format="csr")).as_table(
        names, "libsvm", target=0, open_ended=True
    )


def read_matlab(content: bytes, options: ReadOptions) -> RawTable:
    """One matrix, plus a column for each vector that has a value for every row."""
    from scipy.io import loadmat, whosmat

    if content.startswith(b"MATLAB 7.3"):
        raise ValueError("MATLAB 7.3 files are not read. Save it again with save(..., '-v7').")
    file: Any = io.BytesIO(content)  # scipy reads file objects, but its stubs allow only paths
    with parser_errors("MATLAB"):
        variables = {name: (shape, kind) for name, shape, kind in whosmat(file)}
    name = _matrix_name(variables)
    shape, kind = variables[name]
    check_shape(*shape, sparse=kind == "sparse")
    lengths = {
        other: math.prod(size)
        for other, (size, kind) in variables.items()
        if other != name and math.prod(size) == max(size, default=0) and kind not in _MATLAB_UNREADABLE
    }
    targets = [
        other for other in lengths if other.lower() in _MATLAB_TARGET_NAMES and lengths[other] in shape
    ]
    n_rows = lengths[targets[0]] if targets else shape[0]
    vectors = [other for other in lengths if lengths[other] == n_rows]
    with parser_errors("MATLAB"):
        loaded = loadmat(file, variable_names=[name, *vectors], spmatrix=False)
        matrix = loaded[name] if n_rows == shape[0] else loaded[name].T
        columns = [_as_column(loaded[other]) for other in vectors]
    if matrix.dtype.kind == "c":
        raise ValueError(f"The matrix {name} holds complex numbers.")
    names = numbered("feature", matrix.shape[1]) + vectors
    target = names.index(targets[0]) if len(targets) == 1 else None
    if isinstance(matrix, np.ndarray):
        frame = pd.concat([pd.DataFrame(matrix), *columns], axis=1)
        return table_of(frame, names, "MATLAB", target=target)
    levels, blocks = {}, [sparse.csr_matrix(matrix)]
    for position, column in enumerate(columns, matrix.shape[1]):
        values = column.to_numpy()
        if column.dtype.kind == "O":
            values, found = pd.factorize(column)
            levels[position] = list(found)
        blocks.append(sparse.csr_matrix(values.astype(float)[:, None]))
    cells = SparseCells(sparse.hstack(blocks, format="csr", dtype=np.float64), levels)
    return cells.as_table(names, "sparse MATLAB", target=target)


def _matrix_name(variables: Mapping[str, tuple[tuple[int, ...], str]]) -> str:
    arrays = [
        name
        for name, (shape, kind) in variables.items()
        if len(shape) == 2 and kind not in _MATLAB_TEXT + _MATLAB_UNREADABLE
    ]
    found = [name for name in arrays if name.lower() in _MATLAB_MATRIX_NAMES]
    found = found or [name for name in arrays if min(variables[name][0]) > 1]
    if len(found) != 1:
        raise ValueError(
            "A MATLAB file needs a matrix named X and a target named Y. "
            f"This one has {listed(list(variables)) or 'no variables'}."
        )
    return found[0]


def _as_column(vector: np.ndarray | sparse.csc_matrix) -> pd.Series:
    values = as_array(vector).ravel()
    if values.dtype == object:
        return pd.Series([cell.item() if cell.size else None for cell in values])
    return pd.Series(values)


def read_parquet(content: bytes, options: ReadOptions) -> RawTable:
    parquet, arrow = (import_optional(name, extra="parquet") for name in ("pyarrow.parquet", "pyarrow"))
    with parser_errors("Parquet"):
        metadata = parquet.read_metadata(io.BytesIO(content))
        check_shape(metadata.num_rows, metadata.num_columns)
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        check_size(sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes once unpacked")
        in_lists = [number for number, column in enumerate(metadata.schema) if column.max_repetition_level]
        check_size(
            sum(group.column(at).num_values for group in groups for at in in_lists), MAX_CELLS, "cells"
        )
        # Read text as dictionaries, so that a long value repeated down a column is stored once.
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        frame = (
            parquet.ParquetFile(arrow.BufferReader(content), read_dictionary=texts)
            .read()
            .to_pandas(split_blocks=True, self_destruct=True)
        )
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    header = list(map(str, frame.columns))
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(position, frame.iloc[:, position].astype(object))
        elif dtype.kind == "O":  # lists and records are unhashable, so they become text
            cells = frame.iloc[:, position]
            frame.isetitem(position, cells.map(lambda cell: cell if cell.__hash__ else str(cell)))
    return table_of(frame, header, "Parquet", decimal=options.decimal)
