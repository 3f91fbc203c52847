"""The findings of a rerun: tables and figures beside the published values, and a verdict on each claim."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import stats

from fewer.report._page import COLOURS, new_figure

N_RESAMPLES = 1000
#: The rows and columns of most tables.
DATASET_BY_METHOD = "dataset", "method"
_PLACE = ["row", "column"]
_FORMATS = {
    "sign": "{}",
    "mean": "{}",
    "sd": "± {}",
    "low": "[{},",
    "high": "{}]",
    "best": "(best {})",
    "median": "(median {})",
}

_MARKERS = "osD^vPX"

HOLDS, NOT_SHOWN, FAILS = "holds", "not shown", "does not hold"


class Cell(NamedTuple):
    ours: str
    published: str


@dataclass(frozen=True, eq=False)
class ResultTable:
    """A table of results, in long form.

    ``cells`` has a line for each cell: its row and column, our statistics, and the published ones.
    """

    #: Also the stem of its file.
    name: str
    title: str
    cells: pd.DataFrame
    #: What the rows and the columns are.
    axes: tuple[str, str]
    #: Each way in which the effort fell short of the paper's.
    reduced: Sequence[str]
    note: str = ""
    digits: int = 2

    @property
    def columns(self) -> list[str]:
        return self.cells["column"].unique().tolist()

    def grid(self, statistic: str = "mean") -> pd.DataFrame:
        """One statistic in wide form."""
        wide = self.cells.pivot(index="row", columns="column", values=statistic)
        return wide.reindex(index=self.cells["row"].unique(), columns=self.columns)

    def lines(self) -> Iterator[tuple[str, list[Cell]]]:
        """Each row's label and formatted cells, for the page."""
        for row, cells in self.cells.groupby("row", sort=False):
            found = {cell["column"]: cell for cell in cells.to_dict("records")}
            ordered = [found.get(column, {}) for column in self.columns]
            yield str(row), [Cell(self._text(cell, ""), self._text(cell, "published_")) for cell in ordered]

    def tidy(self) -> pd.DataFrame:
        """The content of its CSV file."""
        cells = self.cells.rename(columns=dict(zip(_PLACE, self.axes, strict=True)))
        return cells.round(6).assign(reduced="; ".join(self.reduced) or "nothing")

    def _text(self, cell: dict[Hashable, Any], prefix: str) -> str:
        text = " ".join(
            form.format(value if isinstance(value, str) else f"{value:.{self.digits}f}")
            for statistic, form in _FORMATS.items()
            if pd.notna(value := cell.get(prefix + statistic))
        )
        # A narrow cell may break after the mean, and nowhere else.
        return text.replace(" ", "\xa0").replace("\xa0", " ", 1)


def where(records: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The records with these values."""
    for column, value in values.items():
        records = records[records[column] == value]
    return records


def bootstrap_interval(values: ArrayLike) -> tuple[float, float]:
    """The 95% percentile interval of the mean. The resamples are the same for any values of one length."""
    values = np.asarray(values, dtype=float)
    means = np.random.default_rng(0).choice(values, (N_RESAMPLES, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def t_test(ours: pd.Series, theirs: pd.Series) -> dict[str, Any]:
    """The unpaired pooled test. The sign says whether ``ours`` is higher or lower, at a two-sided 0.05."""
    summaries = [(np.mean(values), np.std(values, ddof=1), len(values)) for values in (ours, theirs)]
    with np.errstate(divide="ignore", invalid="ignore"):
        t, p = stats.ttest_ind_from_stats(*summaries[0], *summaries[1])
    return {"sign": ("+" if t > 0 else "-") if p < 0.05 else "=", "t": float(t), "p": float(p)}


def summarise(
    records: pd.DataFrame, row: str, column: str, metric: str, *statistics: str, blocks: str | None = None
) -> pd.DataFrame:
    """The mean of each cell, and any of "sd", "best", "median" and "interval".

    With ``blocks``, the median and the interval are those of the blocks' means.
    """
    lines = []
    for (row_value, column_value), group in records.groupby([row, column], sort=False):
        values = group[metric]
        means = values if blocks is None else values.groupby(group[blocks]).mean()
        line = {"row": _label(row_value), "column": _label(column_value), "mean": values.mean()}
        known = {"sd": values.std(), "best": values.max(), "median": means.median()}
        line |= {name: known[name] for name in statistics if name != "interval"}
        if "interval" in statistics:
            line["low"], line["high"] = bootstrap_interval(means)
        lines.append(line | {"n": len(values)})
    return pd.DataFrame(lines)


def _label(value: Hashable) -> str:
    return value if isinstance(value, str) else f"{value:g}"


@cache
def _published_values(paper: str) -> pd.DataFrame:
    with files("fewer.papers").joinpath("published", f"{paper}.csv").open("rb") as file:
        return pd.read_csv(file, dtype=dict.fromkeys(["table", *_PLACE], str))


def beside_published(cells: pd.DataFrame, paper: str, number: str) -> pd.DataFrame:
    """Add the paper's statistics for the cells of its table ``number``, where it gives any."""
    known = _published_values(paper)
    theirs = known[known["table"] == number].drop(columns="table").set_index(_PLACE)
    return cells.join(theirs.dropna(axis=1, how="all").add_prefix("published_"), on=_PLACE)


def numbered_table(
    paper: str,
    number: str,
    title: str,
    cells: pd.DataFrame,
    axes: tuple[str, str],
    reduced: Sequence[str],
    note: str = "",
    digits: int = 2,
) -> ResultTable:
    """Our version of the paper's table ``number``, with the published values."""
    name = "table_" + number.replace(".", "").lower()
    return ResultTable(
        name, f"Table {number}. {title}", beside_published(cells, paper, number), axes, reduced, note, digits
    )


def shortfalls(*efforts: tuple[float, float, str]) -> list[str]:
    """Phrases such as "3 of 10 splits", for each (used, the paper's, noun) that falls short."""
    return [f"{used:,g} of {whole:,g} {noun}" for used, whole, noun in efforts if used < whole]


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


class Claim(NamedTuple):
    """A row of ``claims.csv``."""

    claim: str
    verdict: str
    ours: str
    published: str


class Findings(NamedTuple):
    """The content of a reproduction's page."""

    protocol: Sequence[str]
    claims: Sequence[Claim]
    sections: dict[str, Sequence[ResultTable | ResultFigure]]
    #: Parts of the paper that could not be run, and why.
    left_out: Sequence[str] = ()


def holds_if(condition: object) -> str:
    return HOLDS if condition else FAILS


class Difference(NamedTuple):
    """A mean difference, with its 95% bootstrap interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def between(
        cls, first: pd.DataFrame, second: pd.DataFrame, by: str, metric: str = "accuracy"
    ) -> Difference:
        """Pair two sets of records on the column ``by``, and resample its values."""
        gaps = first.groupby(by)[metric].mean() - second.groupby(by)[metric].mean()
        return cls(gaps.mean(), *bootstrap_interval(gaps))

    def __str__(self) -> str:
        return f"gap {self.mean:+.1f} [{self.low:+.1f}, {self.high:+.1f}]"

    @property
    def is_above(self) -> str:
        return HOLDS if self.low > 0 else FAILS if self.high < 0 else NOT_SHOWN

    @property
    def is_below(self) -> str:
        return Difference(-self.mean, -self.high, -self.low).is_above

    @property
    def is_not_below(self) -> str:
        return holds_if(self.high >= 0)
