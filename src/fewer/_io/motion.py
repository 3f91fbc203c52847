"""Raw accelerometer recordings as windows of nine statistics an axis (Pourpanah et al. 2019).

A file of sensor samples, read for :class:`MotionFeatures`.
"""

import re
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from fewer._core.names import counted, find_column, listed
from fewer._io.read import open_table
from fewer._io.read.layout import data_rows
from fewer._io.read.raw import ReadOptions

STATISTICS = ("mean", "rms", "sd", "skewness", "kurtosis", "crest", "latitude", "shape", "impulse")

_USUAL_NAMES = {
    "subject": r"(subject|subj|user|participant|person|patient|volunteer)s?\W?_?(id|no|number)?",
    "activity": r"(activity|label|class|action|motion|target)\W?_?(id|name|label|code)?",
    "time": r"(time|t|timestamp|datetime|seconds)([\W_].*)?",
    "axes": r"(.*[\W_]|[agm]|acc\w*|gyro?)?[xyz]([\W_].*)?",
}
# Overlapping windows are gathered this many cells at a time.
_CELLS_AT_ONCE = 2**16


def window_statistics(windows: np.ndarray) -> np.ndarray:
    """The nine statistics of samples that run along the last axis. A ratio to zero is 0."""
    count = windows.shape[-1]
    size = np.abs(windows)
    peak, level, root = size.max(axis=-1), size.mean(axis=-1), np.sqrt(size).mean(axis=-1)
    rms = np.sqrt(np.vecdot(windows, windows) / count)
    # Measured from the first sample, a still sensor deviates by exactly 0 and not by rounding noise.
    deviations = windows - windows[..., :1]
    deviations -= deviations.mean(axis=-1, keepdims=True)
    squares = deviations * deviations
    m2, m3, m4 = squares.mean(axis=-1), np.vecdot(squares, deviations), np.vecdot(squares, squares)
    above = np.stack([m3 / count, m4 / count, peak, peak, rms, peak], axis=-1)
    below = np.stack([m2**1.5, m2**2, rms, root**2, level, level], axis=-1)
    ratios = np.divide(above, below, out=np.zeros_like(above), where=below > 0)
    plain = np.stack([windows.mean(axis=-1), rms, np.sqrt(m2 * count / (count - 1))], axis=-1)
    return np.concatenate([plain, ratios], axis=-1)


def usual_columns(names: Sequence[Hashable], role: str) -> list[Any]:
    """The columns whose names suggest a role: subject, activity, time or axes."""
    return [name for name in names if re.fullmatch(_USUAL_NAMES[role], str(name).strip(), re.IGNORECASE)]


class MotionFeatures(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Cut recordings into windows, and describe each axis of a window by nine statistics.

    A table has a row for each sample, and becomes a frame with a row for each window. An array of shape
    (n_windows, n_samples, n_axes) is taken as already cut, and keeps its rows, as a pipeline requires.

    A window lies within one unbroken stretch. A stretch ends where the subject, the activity or another
    label changes, where time jumps, and at a sample with a missing value.

    Parameters
    ----------
    window : int
        Samples in a window. What is left at the end of a stretch is not used.
    step : int, optional
        Samples from one window's start to the next. By default windows do not overlap.
    axes : list of columns, optional
        By default those named like x, y and z, or else all numbers that have no other role.
    subject, activity, time : column, optional
        By default the column with such a name, if there is one.
    max_gap : float
        Time jumps where it goes back, or on by more than this many usual sampling intervals.

    Attributes
    ----------
    axes_ : list
    subject_, activity_, time_ : column or None
    labels_ : list
        The columns that bound the windows and are copied to them: the subject, the activity, and any
        other that holds its value from sample to sample, such as a trial number.

    Examples
    --------
    >>> samples = pd.DataFrame({"activity": ["walk"] * 5 + ["run"] * 4, "x": [1, -1] * 4 + [1]})
    >>> MotionFeatures(window=4).fit_transform(samples).iloc[:, :3]
      activity  x_mean  x_rms
    0     walk     0.0    1.0
    1      run     0.0    1.0
    """

    def __init__(
        self,
        window: int = 100,
        *,
        step: int | None = None,
        axes: Sequence[Hashable] | None = None,
        subject: Hashable = None,
        activity: Hashable = None,
        time: Hashable = None,
        max_gap: float = 10.0,
    ) -> None:
        self.window = window
        self.step = step
        self.axes = axes
        self.subject = subject
        self.activity = activity
        self.time = time
        self.max_gap = max_gap

    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle the role of each column. Nothing is learned from the signal."""
        check_scalar(self.window, "window", Integral, min_val=2)
        check_scalar(1 if self.step is None else self.step, "step", Integral, min_val=1)
        check_scalar(self.max_gap, "max_gap", Real, min_val=1)
        self.subject_ = self.activity_ = self.time_ = None
        self.labels_: list[Any] = []
        if np.ndim(X) == 3:
            count = np.shape(X)[2]
            self.axes_: list[Any] = list(self.axes or ("xyz" if count == 3 else range(count)))
            return self
        table = _as_frame(X)
        stated = [self.axes] if isinstance(self.axes, str) else list(() if self.axes is None else self.axes)
        roles = {"subject": self.subject, "activity": self.activity, "time": self.time}
        taken = [*stated, *(name for name in roles.values() if name is not None)]
        _require(table, taken)
        if len(set(taken)) < len(taken):
            raise ValueError("A column can be only one of an axis, the subject, the activity and the time.")
        free = [name for name in table if name not in taken]
        self.subject_, self.activity_, self.time_ = found = [
            next(iter(usual_columns(free, role)), None) if name is None else name
            for role, name in roles.items()
        ]
        free = [name for name in free if name not in found]
        named = stated or usual_columns(free, "axes")
        ordered = self._by_subject(table)
        steady = [name for name in free if name not in named and _changes(ordered[name]).mean() < 0.25]
        numbers = table[free].select_dtypes("number")
        self.axes_ = named or [name for name in numbers if name not in steady]
        if not self.axes_:
            raise ValueError(f"Found no signal among the columns {listed(list(table))}. Name the axes.")
        self.labels_ = [name for name in (self.subject_, *steady, self.activity_) if name is not None]
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """A row for each window: its labels, then the statistics."""
        check_is_fitted(self, "axes_")
        if np.ndim(X) == 3:
            windows = check_array(X, allow_nd=True, dtype=np.float64, input_name="X")
            if self.labels_ or windows.shape[1] < 2 or windows.shape[2] != len(self.axes_):
                raise ValueError(
                    f"Cut windows need the shape (any, 2 or more, {len(self.axes_)}), and a fit on such."
                )
            values = window_statistics(np.ascontiguousarray(windows.transpose(0, 2, 1)))
            return pd.DataFrame(values.reshape(len(windows), -1), columns=self._statistic_names())
        table = _as_frame(X)
        _require(table, [*self.axes_, *self.labels_, *([] if self.time_ is None else [self.time_])])
        table = self._by_subject(table)
        signal = np.stack([_as_numbers(table[name]) for name in self.axes_])
        starts = self._starts(table, np.isfinite(signal).all(axis=0))
        views = np.lib.stride_tricks.sliding_window_view(signal, self.window, axis=1).transpose(1, 0, 2)
        size = max(1, _CELLS_AT_ONCE // views[0].size)
        parts = [window_statistics(views[starts[at : at + size]]) for at in range(0, len(starts), size)]
        values = pd.DataFrame(np.concatenate(parts).reshape(len(starts), -1), columns=self._statistic_names())
        return pd.concat([table[self.labels_].iloc[starts].reset_index(drop=True), values], axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "axes_")
        return np.array([*self.labels_, *self._statistic_names()], dtype=object)

    def _statistic_names(self) -> list[str]:
        return [f"{axis}_{statistic}" for axis in self.axes_ for statistic in STATISTICS]

    def _by_subject(self, table: pd.DataFrame) -> pd.DataFrame:
        """Bring each subject's samples together, in their order, for logs that interleave them."""
        if self.subject_ is None:
            return table
        return table.iloc[np.argsort(_codes(table[self.subject_]), kind="stable")]

    def _starts(self, table: pd.DataFrame, whole: np.ndarray) -> np.ndarray:
        breaks = {f"{name!r} changes": _changes(table[name]) for name in self.labels_}
        breaks["a value is missing"] = ~(whole[1:] & whole[:-1])
        if self.time_ is not None:
            intervals = np.diff(_as_numbers(table[self.time_], dates=True))
            usual = np.median(intervals[intervals > 0]) if (intervals > 0).any() else 0.0
            breaks[f"{self.time_!r} jumps"] = (intervals < 0) | (intervals > self.max_gap * usual)
        edges = np.flatnonzero(np.r_[True, np.any(list(breaks.values()), axis=0), True])
        lengths = np.diff(edges)
        if lengths.max() < self.window:
            cause = max(breaks, key=lambda name: int(breaks[name].sum()))
            why = f" Most often {cause}." if len(lengths) > 1 else ""
            raise ValueError(
                f"No window of {self.window:,} samples fits: the longest stretch has {lengths.max():,}.{why}"
            )
        places = np.arange(len(table)) - np.repeat(edges[:-1], lengths)
        fits = places + self.window <= np.repeat(lengths, lengths)
        return np.flatnonzero(fits & (places % (self.step or self.window) == 0))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def set_output(self, *, transform: str | None = None) -> Self:
        """The output is always a pandas frame, with rows of its own."""
        return self


def _as_frame(X: Any) -> pd.DataFrame:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=getattr(X, "columns", None))
    if len(table) < 2:
        raise ValueError(f"A recording needs at least two samples, not {len(table)}.")
    if table.columns.has_duplicates:
        raise ValueError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    return table


def _require(table: pd.DataFrame, names: Sequence[Hashable]) -> None:
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"There is no column {absent[0]!r}. The columns are {listed(list(table))}.")


def _codes(cells: pd.Series) -> np.ndarray:
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _changes(cells: pd.Series) -> np.ndarray:
    return np.diff(_codes(cells)) != 0


def _as_numbers(cells: pd.Series, dates: bool = False) -> np.ndarray:
    try:
        if dates and not pd.api.types.is_numeric_dtype(cells):
            if cells.dtype.kind != "m":
                cells = pd.to_datetime(cells, format="mixed", utc=True) - pd.Timestamp(0, tz="UTC")
            cells = cells.dt.total_seconds()
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        kind = "numbers or times" if dates else "numbers"
        raise ValueError(f"Column {cells.name!r} must hold {kind}: {error}") from error


class Recording:
    """A file's windows, and an account of how they were cut. Columns are given by name or by number."""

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
            for name in ([stated[role]] if role in stated else usual_columns(names, role)[:1])
        ]
        numeric = signals or [name for name in usual_columns(names, "axes") if name not in stated.values()]
        cells = data_rows(table, [names.index(name) for name in labels])
        columns = {}
        for at, name in enumerate(names):
            if name not in dropped:
                read = (
                    reader.numbers if name in numeric else reader.labels if name in labels else reader.infer
                )
                columns[name] = read(cells[at], name)
        cutter = MotionFeatures(axes=signals or None, **stated, **settings)
        windows = cutter.fit_transform(pd.DataFrame(columns))
        # The activity goes last, where `fewer select` looks for a target.
        last = [] if cutter.activity_ is None else [cutter.activity_]
        self.windows = windows[[*windows.columns.drop(last), *last]]
        used = [*cutter.axes_, *cutter.labels_, cutter.time_]
        self.notes = [
            f"Read {counted(len(cells), 'sample')} ({', '.join(table.form)}) of {listed(cutter.axes_)}.",
            *table.notes,
            *reader.notes(),
            *_account(cutter, len(windows), [name for name in columns if name not in used]),
        ]


def _account(cutter: MotionFeatures, n_windows: int, unused: list[str]) -> list[str]:
    bounds = [f"a change of {name}" for name in cutter.labels_]
    bounds += [] if cutter.time_ is None else [f"a jump in {cutter.time_}"]
    lines = [
        f"Cut {counted(n_windows, 'window')} of {cutter.window:,} samples. "
        f"None spans {' or '.join([*bounds, 'a missing value'])}."
    ]
    if unused:
        lines.append(f"Not used: {listed(unused)}.")
    if cutter.subject_ is None:
        lines.append("Found no subject column. If the file has one, name it with --subject.")
    else:
        lines.append(f"One subject's windows are alike: select with --groups {cutter.subject_}.")
    return lines
