"""Reading a file of sensor samples and cutting it into windows, for `fewer motion`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fewer._core.cells import NUMBER, TEXT
from fewer._core.names import counted, find_column, listed
from fewer._io.read import open_table
from fewer._io.read.layout import data_rows
from fewer._io.read.raw import ReadOptions
from fewer._motion import MotionFeatures, columns_named_like


class Recording:
    """A file's windows, and notes on how they were cut. Columns are given by name or by number."""

    def __init__(
        self,
        path: str,
        options: ReadOptions,
        *,
        axes: Sequence[str],
        drop: Sequence[str],
        roles: dict[str, str | None],
        **settings: Any,
    ) -> None:
        table = self.table = open_table(path, options)
        names, reader = table.names, options.cell_reader(table.decimal)

        def named(column: str, option: str) -> str:
            return names[find_column(names, column, f"--{option}")]

        signals, dropped = [named(axis, "axis") for axis in axes], [named(each, "drop") for each in drop]
        stated: dict[str, Any] = {
            role: named(column, role) for role, column in roles.items() if column is not None
        }
        if not table.has_header and not signals:
            raise ValueError("The file has no header, so name each signal by its number, as in --axis 4.")
        # Subject 007 is not subject 7, so labels stay text.
        labels = [
            name
            for role in ("subject", "activity")
            for name in ([stated[role]] if role in stated else columns_named_like(names, role)[:1])
        ]
        numeric = signals or [
            name for name in columns_named_like(names, "axes") if name not in stated.values()
        ]
        cells = data_rows(table, [names.index(name) for name in labels])
        columns = {}
        for at, name in enumerate(names):
            if name in dropped:
                continue
            if name in numeric or name in labels:
                columns[name] = reader.read(cells[at], name, NUMBER if name in numeric else TEXT)
            else:
                columns[name] = reader.infer(cells[at], name)[1]
        features = MotionFeatures(axes=signals or None, **stated, **settings)
        windows = features.fit_transform(pd.DataFrame(columns))
        # The activity goes last, where `fewer select` looks for a target.
        last = [] if features.activity_ is None else [features.activity_]
        self.windows = windows[[*windows.columns.drop(last), *last]]
        used = [*features.axes_, *features.labels_, features.time_]
        self.notes = [
            f"Read {counted(len(cells), 'sample')} ({', '.join(table.form)}) of {listed(features.axes_)}.",
            *table.notes,
            *reader.notes(),
            *_describe_windows(features, len(windows), [name for name in columns if name not in used]),
        ]


def _describe_windows(features: MotionFeatures, n_windows: int, unused: list[str]) -> list[str]:
    bounds = [f"a change of {name}" for name in features.labels_]
    bounds += [] if features.time_ is None else [f"a jump in {features.time_}"]
    lines = [
        f"Cut {counted(n_windows, 'window')} of {features.window:,} samples. "
        f"None spans {' or '.join([*bounds, 'a missing value'])}."
    ]
    if unused:
        lines.append(f"Not used: {listed(unused)}.")
    if features.subject_ is None:
        lines.append("Found no subject column. If the file has one, name it with --subject.")
    else:
        lines.append(f"One subject's windows are alike: select with --groups {features.subject_}.")
    return lines
