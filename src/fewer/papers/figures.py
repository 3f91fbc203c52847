"""The two kinds of figure that the papers draw: curves and grouped bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fewer.papers.exhibits import Plot, Table, summarise
from fewer.report._page import COLOURS, new_figure

_MARKERS = "osD^vPX"


def _finish(figure: Figure, label: str) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.9")
        axes.set_axisbelow(True)
    figure.supylabel(label, fontsize="medium")
    handles, names = figure.axes[0].get_legend_handles_labels()
    if len(names) > 1:
        figure.legend(handles, names, loc="outside upper center", ncols=len(names), frameon=False)


def _drawn(
    name: str, title: str, cells: dict[str, pd.DataFrame], axes: tuple[str, str, str], **more: Any
) -> Table:
    lines = pd.concat(cells, names=[axes[0]]).reset_index(level=0)
    return Table(name, title, lines, axes[1:], **more)


def curves(
    name: str,
    title: str,
    records: pd.DataFrame,
    *,
    panel: str,
    x: str,
    metric: str,
    label: str,
    reduced: Sequence[str],
    note: str = "",
) -> Plot:
    """A panel for each value of ``panel``, with each method's mean against ``x``."""
    cells = {key: summarise(part, x, "method", metric) for key, part in records.groupby(panel, sort=False)}
    n_rows = 2 if len(cells) > 3 else 1
    figure = new_figure(11, 3 * n_rows)
    for place, (key, means) in enumerate(cells.items(), 1):
        axes = figure.add_subplot(n_rows, -(-len(cells) // n_rows), place)
        for index, (method, line) in enumerate(means.groupby("column", sort=False)):
            style: dict[str, Any] = {"color": COLOURS[index], "marker": _MARKERS[index], "markersize": 3.5}
            axes.plot(line["row"].astype(float), line["mean"], label=method, linewidth=1.2, **style)
        axes.set_title(key, fontsize="medium")
    figure.supxlabel(x, fontsize="medium")
    _finish(figure, label)
    return Plot(
        name, title, figure, _drawn(name, title, cells, (panel, x, "method"), reduced=reduced, note=note)
    )


def bars(name: str, title: str, records: pd.DataFrame, *, panel: str, x: str, reduced: Sequence[str]) -> Plot:
    """A panel for each value of ``panel``, with a bar of accuracy for each method at each ``x``."""
    cells = {
        key: summarise(part, x, "method", "accuracy") for key, part in records.groupby(panel, sort=False)
    }
    figure = new_figure(11, 2.8 * len(cells))
    # One scale for all panels, since they are there to be compared.
    floor = 10 * (min(means["mean"].min() for means in cells.values()) // 10 - 1)
    for axes, (key, means) in zip(
        figure.subplots(len(cells), squeeze=False)[:, 0], cells.items(), strict=True
    ):
        groups, width = means["row"].unique(), 0.84 / means["column"].nunique()
        for index, (method, line) in enumerate(means.groupby("column", sort=False)):
            places = np.arange(len(groups)) - 0.42 + (index + 0.5) * width
            drawn = axes.bar(places, line["mean"], width, label=method, color=COLOURS[index])
            if len(groups) <= 3:
                axes.bar_label(drawn, fmt="%.1f", fontsize="small")
        axes.set(xticks=range(len(groups)), xticklabels=groups, ylim=(max(0, floor), 100))
        axes.set_title(key, fontsize="medium", loc="left")
    _finish(figure, "Accuracy (%)")
    return Plot(name, title, figure, _drawn(name, title, cells, (panel, x, "method"), reduced=reduced))
