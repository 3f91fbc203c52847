"""Reading a file from Python, exactly as the commands do."""

import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from fewer._core.names import warn_caller
from fewer._core.schema import USE_ATTRIBUTE
from fewer._core.target import Task
from fewer._io.dataset import read_dataset
from fewer._io.read.raw import ReadOptions, as_decimal_mark, as_separator
from fewer._io.write import FilePath

Column = str | int


def read_table(
    path: FilePath,
    target: Column | None = None,
    *,
    groups: Column | None = None,
    task: Task | None = None,
    drop: Column | Iterable[Column] = (),
    use: Column | Iterable[Column] = (),
    categorical: Column | Iterable[Column] = (),
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: str | int | None = None,
    dates: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    ignore_case: bool | None = None,
) -> tuple[Any, ...]:
    """Read a table file as the commands do, with their options as keywords.

    Whatever was set aside or changed is told in a warning. A column is given by its name, or by its
    number in the file, counted from 1.

    Parameters
    ----------
    path : str or path
        A CSV, Excel, Parquet, ARFF, MATLAB or libsvm file, which may be compressed.
    target : str or int, default=None
        The column to predict. By default the one that the format declares, or the only one named
        class, target or label.
    groups : str or int, default=None
        A column whose rows belong together. It is returned as a third value.
    task : {"classification", "regression"}, default=None
        Whether the target is read as labels or as numbers. By default its cells tell.
    drop : str, int or list, default=()
        Columns to leave out.
    use : str, int or list, default=()
        Columns to keep in ``X`` although they look like identifiers. Selectors then use them too.
    categorical : str, int or list, default=()
        Columns whose numbers are labels.
    sep : str, default=None
        The separator: one character, or its name, such as "tab".
    decimal : {"point", "comma", ".", ","}, default=None
        The decimal mark.
    encoding : str, default=None
        The text encoding, such as "cp1252".
    header : bool, default=None
        Whether the first row names the columns.
    skip : int, default=None
        The number of lines above the table.
    sheet : str or int, default=None
        The Excel sheet: a name, or a number counted from 1.
    dates : {"day-first", "month-first"}, default=None
        How to read 01/02/2024.
    missing : str, float or list, default=()
        Further marks for no value, such as -999.
    ignore_case : bool, default=None
        Whether "AA" and "Aa" are one label.

    Returns
    -------
    X : DataFrame of shape (n_samples, n_features)
        The candidate columns as floats, dates in UTC and categories. An identifier that repeats, and
        dates that only order the rows, become the index, by which selectors then make their folds. A large
        table in a sparse format comes as a CSR matrix.
    y : Series of shape (n_samples,)
        The target. Rows without one are dropped.
    groups : Series of shape (n_samples,)
        Only if ``groups`` was given.
    """
    for name, value, choices in (
        ("task", task, ("classification", "regression")),
        ("dates", dates, ("day-first", "month-first")),
    ):
        if value not in (None, *choices):
            raise ValueError(f"{name} must be {choices[0]!r}, {choices[1]!r} or None, not {value!r}.")
    if skip is not None and skip < 0:
        raise ValueError(f"skip must be 0 or more, not {skip!r}.")
    options = ReadOptions(
        encoding,
        as_separator(sep),
        as_decimal_mark(decimal),
        header,
        skip,
        _text(sheet),
        dates,
        _texts(missing),
        ignore_case,
    )
    try:
        dataset = read_dataset(
            os.fspath(path),
            target=_text(target),
            groups=_text(groups),
            task=task,
            drop=_texts(drop),
            use=_texts(use),
            categorical=_texts(categorical),
            options=options,
        )
    except ValueError as error:
        if "--" in str(error):
            error.add_note('In Python, each option is a keyword: --dates day-first is dates="day-first".')
        raise
    for note in dataset.notes:
        warn_caller(note)
    if isinstance(dataset.X, pd.DataFrame) and dataset.protected:
        dataset.X.attrs[USE_ATTRIBUTE] = dataset.protected
    return (dataset.X, dataset.y) if groups is None else (dataset.X, dataset.y, dataset.groups)


def _text(value: Column | None) -> str | None:
    return None if value is None else str(value)


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(
        map(str, values if isinstance(values, Iterable) and not isinstance(values, str) else [values])
    )
