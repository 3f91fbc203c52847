"""Which columns hold quantities, whatever type they come in, and those quantities as floats."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

Quantity = Literal["number", "date", "duration"]

_BY_KIND: dict[str, Quantity] = {"M": "date", "m": "duration"}
_BY_CELLS: dict[str, Quantity] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "boolean", "decimal"), "number"),
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "date"),
    **dict.fromkeys(("time", "timedelta", "timedelta64"), "duration"),
}
# A column of numbers may mark its gaps with this many words, such as "?" and "n.d.".
MAX_MARKS = 3


def quantity_in(column: pd.Series) -> Quantity | None:
    """What the cells are by their type; None for text and categories."""
    return _BY_KIND.get(column.dtype.kind) or _BY_CELLS.get(_cell_type(column))


def quantity_spelled(texts: pd.Series) -> Quantity | None:
    """What the distinct texts of a column spell, if all but a few are numbers or ISO dates."""
    # A short trial first, so that free text costs little.
    for quantity in ("number", "date"):
        if all(
            np.isnan(read_text(some, quantity)).sum() <= min(MAX_MARKS, len(some) // 4)
            for some in (texts[:16], texts)
        ):
            return quantity
    return None


def read_text(column: pd.Series, quantity: Quantity) -> np.ndarray:
    """Text as floats. What does not spell the quantity is missing."""
    if quantity == "date":
        return _seconds(pd.to_datetime(column.astype(str), format="ISO8601", errors="coerce", utc=True))
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def read_quantity(column: pd.Series, quantity: Quantity) -> np.ndarray:
    """Cells as floats: dates in seconds since 1970, durations and times of day in seconds."""
    found, cells = quantity_in(column), _cell_type(column)
    with suppress(TypeError, ValueError):
        if quantity == "date" and found != "number":
            column = pd.Series(pd.PeriodIndex(column).start_time) if cells == "period" else column
            return _seconds(pd.to_datetime(column, format="ISO8601", utc=True))
        if found == "duration" and quantity != "date":
            column = column.astype(object).map(str, na_action="ignore") if cells == "time" else column
            return pd.to_timedelta(column).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
        if found != "date" and quantity != "date":
            return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.isna().all():
        return np.full(len(column), np.nan)
    raise ValueError(
        f"Column {column.name!r} held {quantity}s when the model was fitted, "
        f"but its cells of type {column.dtype} cannot all be read so."
    )


def _cell_type(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.dropna()[:1].astype(object)
    return types.infer_dtype(column)


def _seconds(dates: pd.Series) -> np.ndarray:
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
