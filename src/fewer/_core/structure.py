"""The structure of the rows: which belong together, and whether they follow time.

It is read off the table where the caller has not said, since shuffled folds would let a model recognise a
patient, a copy or a date, and score well on noise.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fewer._core.coded import CodedTable
from fewer._core.copies import find_copies
from fewer._core.identifiers import FORMS_GROUPS, acts_as_identifier, can_form_groups, share_explained
from fewer._core.labels import names_of
from fewer._core.names import counted
from fewer._core.schema import infer_types
from fewer._core.seeds import tie_order
from fewer._core.splits import folds_in_time
from fewer._core.table import Table, as_array, as_frame, take_rows
from fewer._core.target import Target, as_outputs

_TIME_NAME = re.compile(
    r"(?i)(?:unix[\W_]?)?(?:t|time|timestamp|datetime|date|epoch|year|quarter|month|week|day|hour|period)"
    r"(?:[\W_]?(?:index|idx|id|no|number|step|stamp))?"
    r"|.*[\W_](?:date|datetime|timestamp)|date[\W_].*"
)
_BIRTH_NAME = re.compile(r"(?i)birth|born|dob")
# Five periods to test need about as many again to learn from.
_MIN_TIMES = 10
# A series is told from its steps over this many rows, in so many of the rows and columns.
_LAG, _MIN_SERIES_ROWS, _MAX_SERIES_ROWS, _MAX_SERIES_COLUMNS = 8, 50, 5_000, 100


@dataclass(frozen=True, eq=False)
class Structure:
    """What folds have to respect.

    Attributes
    ----------
    groups : ndarray or None
        Rows with the same number stay in one fold. Beside ``times`` they only tell the series apart.
    times : ndarray or None
        Each row's place in time. Rows may share one.
    note : str
        What was decided and why, as a sentence.
    caution : str
        What was seen, but cannot be respected.
    """

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    note: str = ""
    caution: str = ""

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, groups=take_rows(self.groups, rows), times=take_rows(self.times, rows))


def find_structure(typed: Table, set_aside: Mapping[int, str], target: Target) -> Structure:
    """Read the structure off a typed table's columns, its index, and its repeated rows."""
    table = CodedTable.inferred(typed)
    candidates = np.setdiff1d(np.arange(typed.shape[1]), list(set_aside))
    originals = find_copies(table.values, candidates, target)
    grouping = _by_identifier(typed, set_aside, target)
    is_original = originals == np.arange(len(originals))
    timing = _in_time(typed, table, candidates, target, grouping.groups, is_original)
    if timing.times is not None and not _says_most(grouping.groups, target):
        # A copy takes the time of the earliest, so that none is tested after another was learned.
        times = pd.Series(timing.times).groupby(originals).transform("min").to_numpy()
        series = _series(typed, timing.times) if grouping.groups is None else grouping.groups
        if _can_be_followed(times, target):
            return replace(timing, times=times, groups=series)
    if not is_original.all():
        note = f"Copies of a row stay in one fold ({counted(int((~is_original).sum()), 'repeated row')})."
        groups = originals if grouping.groups is None else _joined(grouping.groups, originals)
        grouping = Structure(groups, note=f"{grouping.note} {note}".lstrip())
    return replace(grouping, caution=timing.caution)


def _index_levels(typed: Table) -> Iterator[tuple[str | None, pd.Series]]:
    if isinstance(typed, pd.DataFrame):
        for at, name in enumerate(typed.index.names):
            level = typed.index.get_level_values(at)
            level = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
            cells = pd.Series(level)
            yield None if name is None else str(name), as_frame(infer_types(cells.to_frame())[1]).iloc[:, 0]


def _is_time(name: str | None, dtype: Any) -> bool:
    return dtype.kind == "M" or (dtype.kind in "iufm" and bool(_TIME_NAME.fullmatch(name or "")))


def _by_identifier(typed: Table, set_aside: Mapping[int, str], target: Target) -> Structure:
    """By the column that the schema marks, or else by an index that repeats."""
    marked = [at for at, reason in set_aside.items() if reason == FORMS_GROUPS]
    found = [(names_of(typed)[at], as_frame(typed).iloc[:, at]) for at in marked] or [
        (name or "index", cells)
        for name, cells in _index_levels(typed)
        if not _is_time(name, cells.dtype)
        and (
            acts_as_identifier(cells, as_frame(typed), target)
            if name is None
            else can_form_groups(cells, name)
        )
    ]
    if not found:
        return Structure()
    name, cells = found[0]
    codes, levels = pd.factorize(cells)
    # A row without an identifier is a group of its own.
    groups = np.where(codes < 0, len(levels) + np.arange(len(codes)), codes)
    return Structure(groups, note=f"Rows with the same {name!r} stay in one fold ({len(levels):,} groups).")


def _series(typed: Table, times: np.ndarray) -> np.ndarray | None:
    """Where rows share their times, the labels or codes that tell them apart, such as a shop or a country."""
    if not isinstance(typed, pd.DataFrame) or 2 * (times.max() + 1) > len(times):
        return None
    columns = (typed.iloc[:, at] for at in range(min(typed.shape[1], _MAX_SERIES_COLUMNS)))
    for cells in chain((cells for _, cells in _index_levels(typed)), columns):
        codes, levels = pd.factorize(cells, use_na_sentinel=False)
        if (
            len(levels) * (_MIN_TIMES // 2) <= len(codes)
            and pd.Index(codes * (times.max() + 1) + times).is_unique
        ):
            return codes
    return None


def _joined(groups: np.ndarray, originals: np.ndarray) -> np.ndarray:
    size = groups.max() + 1
    links = sparse.coo_array((np.ones(len(groups), bool), (groups, groups[originals])), (size, size))
    return connected_components(links, directed=False)[1][groups]


def _says_most(groups: np.ndarray | None, target: Target) -> bool:
    """Folds cannot follow time and keep groups whole. The groups go first if they give the target away."""
    return groups is not None and share_explained(groups, as_outputs(target.y, target.task)).mean() > 0.5


def time_columns(typed: Table) -> list[int]:
    """The columns of dates, and those of numbers that are named for time."""
    dtypes = typed.dtypes if isinstance(typed, pd.DataFrame) else ()
    return [at for at, pair in enumerate(zip(names_of(typed), dtypes, strict=False)) if _is_time(*pair)]


def _in_time(
    typed: Table,
    table: CodedTable,
    candidates: np.ndarray,
    target: Target,
    groups: np.ndarray | None,
    is_original: np.ndarray,
) -> Structure:
    """By dates that order the rows. Failing those, by any order along which the table moves as a series."""
    clocks = [(name, cells) for name, cells in _index_levels(typed) if _is_time(name, cells.dtype)]
    clocks += [(names_of(typed)[at], as_frame(typed).iloc[:, at]) for at in time_columns(typed)]
    orders = {
        "the index" if name is None else repr(name): times
        for name, cells in clocks
        if (times := _as_times(cells)) is not None
    }
    for source, times in orders.items():
        if _orders_rows(times, None) or (groups is not None and _orders_rows(times, groups)):
            if _can_be_followed(times, target):
                return Structure(
                    times=times,
                    note=f"Folds follow time, since {source} orders the rows. A mere trend earns nothing.",
                )
            return Structure(
                caution=f"The classes change with {source}, so that folds cannot follow time. "
                "Whatever else drifted over time will look related to the target."
            )
    numbers = candidates[~np.isin(candidates, list(table.levels))][:_MAX_SERIES_COLUMNS]
    for source, times in (
        {} if groups is not None else orders | {"the rows": np.arange(len(target.y))}
    ).items():
        rows = np.argsort(times, kind="stable")
        rows = rows[is_original[rows]][:_MAX_SERIES_ROWS]
        # Dates need only show that time matters. The bare order of the rows has to look like a series.
        moves = _wanders if source == "the rows" else _persists
        if (
            len(rows) >= _MIN_SERIES_ROWS
            and not _BIRTH_NAME.search(source)
            and _persists(as_outputs(target.y[rows], target.task), 0.5 if moves is _persists else 0.2).any()
            and not (moves is _wanders and target.is_sorted and not target.n_classes)
            and moves(as_array(table.values[rows][:, numbers]).astype(np.float64)).any()
            and _can_be_followed(times, target)
        ):
            note = f"Folds follow time, since the target and other columns move along {source} as a series."
            return Structure(times=times, note=note)
    return Structure()


def _as_times(cells: pd.Series) -> np.ndarray | None:
    """Ranks. A row without a time takes that of its neighbour."""
    if cells.isna().mean() > 0.1:
        return None
    times, levels = pd.factorize(cells.ffill().bfill(), sort=True)
    return times if len(levels) >= _MIN_TIMES else None


def _orders_rows(times: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether time runs one way down the rows, or down those of each group. A few may be out of place."""
    steps = np.diff(times) if groups is None else pd.Series(times).groupby(groups).diff().dropna().to_numpy()
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(ups + downs >= _MIN_TIMES - 1 and min(ups, downs) <= 0.05 * (ups + downs))


def _can_be_followed(times: np.ndarray, target: Target) -> bool:
    """Whether there are periods to test, with classes to tell apart that earlier rows have taught."""
    classes = target.codes if target.n_classes else None
    folds = folds_in_time(times, classes, 5, len(times) // 2)
    if classes is None or not folds:
        return bool(folds)
    taught = np.concatenate([np.isin(classes[test], classes[train]) for train, test in folds])
    return len({code for _, test in folds for code in np.unique(classes[test])}) > 1 and bool(
        taught.mean() > 0.8
    )


def _squared_steps(values: np.ndarray, lag: int) -> np.ndarray:
    return np.nan_to_num(values[lag:] - values[:-lag]) ** 2


def _persists(values: np.ndarray, most: float = 0.5) -> np.ndarray:
    """Mark the columns whose neighbouring rows differ by at ``most`` a share of what any two do."""
    at_random = _squared_steps(values[tie_order(len(values))], 1).mean(axis=0)
    return _squared_steps(values, 1).mean(axis=0) < most * at_random


def _wanders(values: np.ndarray) -> np.ndarray:
    """Mark the columns that move in small steps which add up, both ways and all the time.

    One that the rows are sorted by goes one way, and one that differs between blocks of rows moves in a few
    jumps.
    """
    steps, far = np.diff(values, axis=0), np.sort(_squared_steps(values, _LAG), axis=0)
    both_ways = np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) > 0.2
    adds_up = far.mean(axis=0) > 2.5 * _squared_steps(values, 1).mean(axis=0)
    # Of normal steps, the smaller four fifths make up 35% of the squares.
    is_steady = far[: len(far) * 4 // 5].sum(axis=0) > 0.2 * far.sum(axis=0)
    return _persists(values, 0.2) & both_ways & adds_up & is_steady
