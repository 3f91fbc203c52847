"""Summarising records into tables, with the published values beside ours."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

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
def _published(paper: str) -> pd.DataFrame:
    with files("fewer.papers").joinpath("published", f"{paper}.csv").open("rb") as file:
        return pd.read_csv(file, dtype=dict.fromkeys(["table", *_PLACE], str))


def beside_published(cells: pd.DataFrame, paper: str, number: str) -> pd.DataFrame:
    """Add the paper's statistics for the cells of its table ``number``, where it gives any."""
    known = _published(paper)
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
