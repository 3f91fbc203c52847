"""The two kinds of figure that the papers draw: curves and grouped bars."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fewer.papers._tables import ResultTable, summarise
from fewer.report._page import COLOURS, new_figure

_MARKERS = "osD^vPX"


@dataclass(frozen=True, eq=False)
class ResultFigure:
    """A figure, and the table of the values that it draws."""

    figure: Figure
    table: ResultTable

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def title(self) -> str:
        return self.table.title


def curves(
    number: int,
    title: str,
    records: pd.DataFrame,
    *,
    panel: str,
    x: str,
    metric: str,
    label: str,
    reduced: Sequence[str],
    note: str = "",
) -> ResultFigure:
    """A panel for each value of ``panel``, with each method's mean against ``x``."""
    table = _drawn_values(number, title, records, panel, x, metric, reduced, note)
    panels = table.cells.groupby(panel, sort=False)
    n_rows = 2 if len(panels) > 3 else 1
    figure = new_figure(11, 3 * n_rows)
    for place, (key, means) in enumerate(panels, 1):
        axes = figure.add_subplot(n_rows, math.ceil(len(panels) / n_rows), place)
        for index, (method, line) in enumerate(means.groupby("column", sort=False)):
            places, colour, marker = line["row"].astype(float), COLOURS[index], _MARKERS[index]
            axes.plot(places, line["mean"], label=method, color=colour, marker=marker, ms=3.5, lw=1.2)
        axes.set_title(str(key), fontsize="medium")
    figure.supxlabel(x, fontsize="medium")
    _style(figure, label)
    return ResultFigure(figure, table)


def bars(
    number: int, title: str, records: pd.DataFrame, *, panel: str, x: str, reduced: Sequence[str]
) -> ResultFigure:
    """A panel for each value of ``panel``, with a bar of accuracy for each method at each ``x``."""
    table = _drawn_values(number, title, records, panel, x, "accuracy", reduced)
    panels = table.cells.groupby(panel, sort=False)
    figure = new_figure(11, 2.8 * len(panels))
    # The panels share one scale, so that they can be compared.
    floor = 10 * (table.cells["mean"].min() // 10 - 1)
    for place, (key, means) in enumerate(panels, 1):
        axes = figure.add_subplot(len(panels), 1, place)
        groups, width = means["row"].unique(), 0.84 / means["column"].nunique()
        for index, (method, line) in enumerate(means.groupby("column", sort=False)):
            places = np.arange(len(groups)) - 0.42 + (index + 0.5) * width
            drawn = axes.bar(places, line["mean"], width, label=method, color=COLOURS[index])
            if len(groups) <= 3:
                axes.bar_label(drawn, fmt="%.1f", fontsize="small")
        axes.set(xticks=range(len(groups)), xticklabels=groups, ylim=(max(0, floor), 100))
        axes.set_title(str(key), fontsize="medium", loc="left")
    _style(figure, "Accuracy (%)")
    return ResultFigure(figure, table)


def _drawn_values(
    number: int,
    title: str,
    records: pd.DataFrame,
    panel: str,
    x: str,
    metric: str,
    reduced: Sequence[str],
    note: str = "",
) -> ResultTable:
    means = {key: summarise(part, x, "method", metric) for key, part in records.groupby(panel, sort=False)}
    cells = pd.concat(means, names=[panel]).reset_index(level=0)
    return ResultTable(f"figure_{number}", f"Figure {number}. {title}", cells, (x, "method"), reduced, note)


def _style(figure: Figure, label: str) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.9")
        axes.set_axisbelow(True)
    figure.supylabel(label, fontsize="medium")
    handles, names = figure.axes[0].get_legend_handles_labels()
    if len(names) > 1:
        figure.legend(handles, names, loc="outside upper center", ncols=len(names), frameon=False)
