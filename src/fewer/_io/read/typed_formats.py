"""Weka's ARFF, dense and sparse.

The libsvm format: a label, then ``index:value`` for each cell that is not zero.

MATLAB files: one matrix, with the vectors that have a value for each of its rows as further columns.

Parquet.
"""

import io
import math
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.names import TARGET_NAMES, listed, numbered, unique_names
from fewer._core.table import as_array
from fewer._io.errors import MAX_BYTES, MAX_CELLS, check_shape, check_size, import_optional, parser_errors
from fewer._io.read.raw import RawTable, ReadOptions, SparseCells, table_of

_START = re.compile(r"(?:\s|%.*+)*+@relation\b", re.I)
_DATA = re.compile(r"^[ \t]*@data\b(?:\s|%.*+)*+", re.I | re.M)
_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute\s+('(?:\\.|[^'\n])*'|"[^"\n]*"|[^\s{]+)[ \t]*(.*)""", re.I | re.M
)
_RELATION = re.compile(r"^[ \t]*@relation\b.*", re.I | re.M)


def is_arff(text: str) -> bool:
    return bool(_START.match(text))


def read_arff(text: str, options: ReadOptions) -> RawTable:
    import arff

    if not (data := _DATA.search(text)) or data.end() == len(text):
        raise ValueError("This ARFF file has no rows after a @data line, so it may be cut short.")
    is_sparse = text.startswith("{", data.end())
    header, n_columns = _ATTRIBUTE.subn(_plain_attribute, _RELATION.sub("@relation r", text[: data.start()]))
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
        frame[position] = pd.Categorical.from_codes(
            frame[position].astype(float).fillna(-1).astype(int), values
        )
    return table_of(frame, names, "ARFF", decimal=options.decimal)


def _plain_attribute(line: re.Match[str]) -> str:
    """The parser has no dates, cuts the fraction off an INTEGER, and wants single spaces."""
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


_ROW = re.compile(r"[-+]?[\d.][\d.eE+-]*(?:[ \t]+(?:qid|\d+):[\d.eE+-]+)*")
_CLOCK = re.compile(r"[ \t](?:0\d:|\d+:0\d)")


def is_libsvm(text: str) -> bool:
    start = text[:100_000] if len(text) <= 100_000 else text[:100_000].rpartition(" ")[0]
    rows = [row for line in start.splitlines()[:50] if (row := line.partition("#")[0].strip())][:20]
    pairs = [row for row in rows if ":" in row]
    return (
        bool(pairs)
        and all(map(_ROW.fullmatch, rows[: max(1, len(rows) - 1)]))
        and not _CLOCK.search(pairs[0])
    )


def read_libsvm(text: str, options: ReadOptions) -> RawTable:
    from sklearn.datasets import load_svmlight_file

    with parser_errors("libsvm"):
        matrix, labels, queries = load_svmlight_file(
            io.BytesIO(text.encode()), zero_based=True, query_id=True
        )
    check_shape(*matrix.shape, sparse=True)
    # A column is named for its index in the file, so that files agree whichever columns they use.
    first = 0 if (matrix.indices == 0).any() else 1
    leading = {"label": labels, **({"qid": queries} if len(queries) == len(labels) else {})}
    names = [*leading, *(f"feature_{index}" for index in range(first, matrix.shape[1]))]
    blocks = [sparse.csr_matrix(np.column_stack(list(leading.values()))), matrix[:, first:]]
    return SparseCells(sparse.hstack(blocks, format="csr")).as_table(
        names, "libsvm", target=0, open_ended=True
    )


_MATRIX_NAMES = ("x", "fea", "data", "features")
_TARGET_NAMES = ("y", "gnd", "labels", "targets", *TARGET_NAMES)
_NOT_NUMBERS = ("char", "cell", "struct", "object", "function", "opaque", "unknown")


def read_matlab(content: bytes, options: ReadOptions) -> RawTable:
    from scipy.io import loadmat, whosmat

    if content.startswith(b"MATLAB 7.3"):
        raise ValueError("MATLAB 7.3 files are not read. Save it again with save(..., '-v7').")
    with parser_errors("MATLAB"):
        variables = {name: (shape, kind) for name, shape, kind in whosmat(io.BytesIO(content))}
    name = _matrix_name(variables)
    shape, kind = variables[name]
    check_shape(*shape, sparse=kind == "sparse")
    lengths = {
        other: math.prod(size)
        for other, (size, kind) in variables.items()
        if other != name and math.prod(size) == max(size, default=0) and kind not in _NOT_NUMBERS[2:]
    }
    targets = [other for other in lengths if other.lower() in _TARGET_NAMES and lengths[other] in shape]
    n_rows = lengths[targets[0]] if targets else shape[0]
    vectors = [other for other in lengths if lengths[other] == n_rows]
    with parser_errors("MATLAB"):
        loaded = loadmat(io.BytesIO(content), variable_names=[name, *vectors])
        matrix = loaded[name] if n_rows == shape[0] else loaded[name].T
        columns = [_as_column(loaded[other]) for other in vectors]
    if matrix.dtype.kind == "c":
        raise ValueError(f"The matrix {name} holds complex numbers.")
    names = numbered("feature", matrix.shape[1]) + vectors
    target = names.index(targets[0]) if len(targets) == 1 else None
    if not sparse.issparse(matrix):
        frame = pd.concat([pd.DataFrame(matrix), *columns], axis=1)
        return table_of(frame, names, "MATLAB", target=target)
    levels, blocks = {}, [matrix]
    for position, column in enumerate(columns, matrix.shape[1]):
        if column.dtype.kind == "O":
            column, found = pd.factorize(column)
            levels[position] = list(found)
        blocks.append(sparse.csr_matrix(np.asarray(column, dtype=float)[:, None]))
    cells = SparseCells(sparse.hstack(blocks, format="csr", dtype=np.float64), levels)
    return cells.as_table(names, "sparse MATLAB", target=target)


def _matrix_name(variables: dict[str, Any]) -> str:
    arrays = [
        name for name, (shape, kind) in variables.items() if len(shape) == 2 and kind not in _NOT_NUMBERS
    ]
    found = [name for name in arrays if name.lower() in _MATRIX_NAMES]
    found = found or [name for name in arrays if min(variables[name][0]) > 1]
    if len(found) != 1:
        raise ValueError(
            "A MATLAB file needs a matrix named X and a target named Y. "
            f"This one has {listed(list(variables)) or 'no variables'}."
        )
    return found[0]


def _as_column(vector: Any) -> pd.Series:
    values = as_array(vector).ravel()
    if values.dtype == object:
        return pd.Series([cell.item() if cell.size else None for cell in values])
    return pd.Series(values)


def read_parquet(content: bytes, options: ReadOptions) -> RawTable:
    parquet = import_optional("pyarrow.parquet", extra="parquet")
    with parser_errors("Parquet"):
        about = parquet.read_metadata(io.BytesIO(content))
        check_shape(about.num_rows, about.num_columns)
        groups = [about.row_group(number) for number in range(about.num_row_groups)]
        check_size(sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes once unpacked")
        in_lists = [number for number, column in enumerate(about.schema) if column.max_repetition_level]
        check_size(
            sum(group.column(at).num_values for group in groups for at in in_lists), MAX_CELLS, "cells"
        )
        # As dictionaries, a long text that fills a column is held only once.
        texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
        frame = parquet.ParquetFile(io.BytesIO(content), read_dictionary=texts).read().to_pandas()
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    header = list(map(str, frame.columns))
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(position, frame.iloc[:, position].astype(object))
        elif dtype.kind == "O":  # lists and records cannot be counted until they are text
            cells = frame.iloc[:, position]
            frame.isetitem(position, cells.map(lambda cell: cell if cell.__hash__ else str(cell)))
    return table_of(frame, header, "Parquet", decimal=options.decimal)
