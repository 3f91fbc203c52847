"""Which column is the target, and what kind of task it sets."""

import re

import numpy as np
import pandas as pd

from fewer._core.cells import NUMBER, CellReader, as_text
from fewer._core.names import TARGET_NAMES, listed
from fewer._core.target import Task, is_measurement
from fewer._io.read.raw import RawTable

_TARGET_NAME = re.compile(rf"(?:{'|'.join(TARGET_NAMES)})(?: \(\d+\))?", re.I)
_LIKELY_NAME = re.compile(
    r"(?i)class|target|label|outcome|status|diagnos|result|quality|species|surviv|churn"
)
_CODE = re.compile(r"\s*(?:0\d+|\d+ ?[^\W\d]+)\s*")


def declared_target(table: RawTable) -> int:
    """The column that the format or its own name marks as the target. Nothing else is assumed."""
    if table.target is not None:
        return table.target
    named = [position for position, name in enumerate(table.names) if _TARGET_NAME.fullmatch(name)]
    if len(named) == 1:
        return named[0]
    last = len(table.names) - 1
    suspects = named or sorted({*range(min(last, 100)), *range(max(0, last - 100), last + 1)})
    cells = table.load(()) if table.sparse is None else table.sparse.frame(suspects)
    counts = {position: cells[position].nunique() for position in suspects}

    def promise(position: int) -> float:
        place = {last: 2.5, 0: 2, 1: 0.5}.get(position, 0)
        few = 2 <= counts[position] <= min(20, len(cells) / 2)
        is_text = cells[position].dtype.kind == "O"
        return 5 * bool(_LIKELY_NAME.search(table.names[position])) + place + few * (3 + 0.4 * is_text)

    likely = sorted(suspects, key=promise, reverse=True)[:4]
    shown = [f"{table.names[at][:30]} (number {at + 1}, {counts[at]:,} values)" for at in likely]
    cause = "More than one column is" if named else "No column is"
    raise ValueError(
        f"{cause} named class, target or label. Say which to predict with --target NAME or --target NUMBER. "
        f"Likely: {', '.join(shown)}."
    )


def read_target(cells: pd.Series, name: str, task: Task | None, reader: CellReader) -> tuple[pd.Series, Task]:
    """The rows that have a target, and the task."""
    if task == "regression":
        y = reader.read(cells, name, NUMBER).dropna()
    elif cells.dtype.kind == "b" or _has_none_among_codes(cells):
        y = reader.labels(cells, name, is_target=True).dropna()
    else:
        y = reader.infer(cells, name, is_target=True)[1].dropna()
    if y.dtype.kind == "M":
        raise ValueError(f"The target {name!r} holds dates. It must hold labels or numbers.")
    if y.nunique() < 2:
        held = f"only the value {as_text(y.iloc[0])[:60]!r}" if len(y) else "no values"
        raise ValueError(f"The target {name!r} has {held}, so there is nothing to predict.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError(f"The target {name!r} holds infinity. --missing inf drops those rows.")
    measured = is_measurement(y.to_numpy())
    if task == "regression" or (task is None and measured):
        return y.rename(name), "regression"
    if y.nunique() > max(20, len(y) / 2):
        raise ValueError(
            f"The target {name!r} has {y.nunique():,} different values in {len(y):,} rows, "
            "too many to be classes."
        )
    if y.dtype.kind == "f" and _has_written_codes(cells):
        y = reader.labels(cells[y.index], name)
    elif y.dtype.kind == "f":
        y = y.map(as_text).astype(object) if measured or y.abs().max() > 2**53 else y.astype(np.int64)
    return y.rename(name), "classification"


def _has_written_codes(cells: pd.Series) -> bool:
    """Codes such as 007 or 3A, which a prediction has to give back as they are."""
    return any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in cells.unique()[:1000])


def _has_none_among_codes(cells: pd.Series) -> bool:
    """Beside a few codes, as in the doses None, 1 and 2, None is a class."""
    written = {str(cell).strip().lower() for cell in cells.unique()[:12]}
    return "none" in written and len(written) < 12 and not any("." in cell for cell in written)


def check_last_label(y: pd.Series, n_rows: int) -> None:
    """For a file that ends in its target, without a line end: a cut there would make a new class."""
    last = y.iloc[-1]
    if y.index[-1] == n_rows - 1 and isinstance(last, str) and y.eq(last).sum() == 1:
        whole = [label for label in y.unique() if label != last and label.startswith(last)]
        if whole:
            raise ValueError(
                f"The file seems cut short: it ends in {last!r}, where other rows have {whole[0]!r}."
            )


def describe_target(y: pd.Series, task: Task) -> str:
    if task == "regression":
        return f"Target: {y.name}, for regression (from {y.min():g} to {y.max():g}). --task overrides."
    counts = y.value_counts()
    classes = listed([f"{label}: {count:,}" for label, count in counts.items()], 6)
    other = " --task regression overrides." if y.dtype.kind == "i" and len(counts) > 2 else ""
    return f"Target: {y.name}, for classification into {len(counts):,} classes ({classes}).{other}"
