"""Accelerometer recordings as windows with nine statistics for each axis (Pourpanah et al. 2019)."""

import re
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from fewer._core.cells import CellReader, as_seconds
from fewer._core.names import listed

STATISTICS = ("mean", "rms", "sd", "skewness", "kurtosis", "crest", "latitude", "shape", "impulse")

_ROLE_PATTERNS = {
    "subject": r"(subject|subj|user|participant|person|patient|volunteer)s?\W?_?(id|no|number)?",
    "activity": r"(activity|label|class|action|motion|target)\W?_?(id|name|label|code)?",
    "time": r"(time|t|timestamp|datetime|seconds)([\W_].*)?",
    "axes": r"(.*[\W_]|[agm]|acc\w*|gyro?)?[xyz]([\W_].*)?",
}
# Windows are copied in blocks of this many cells, since overlapping ones could fill memory.
_BLOCK_CELLS = 2**16


def window_statistics(windows: np.ndarray) -> np.ndarray:
    """The nine statistics of samples that run along the last axis. A ratio to zero is 0."""
    count = windows.shape[-1]
    size = np.abs(windows)
    peak, level, root = size.max(axis=-1), size.mean(axis=-1), np.sqrt(size).mean(axis=-1)
    rms = np.sqrt(np.vecdot(windows, windows) / count)
    # Subtract the first sample before the mean, so that a constant signal has deviations of exactly 0.
    deviations = windows - windows[..., :1]
    deviations -= deviations.mean(axis=-1, keepdims=True)
    squares = deviations * deviations
    m2, m3, m4 = squares.mean(axis=-1), np.vecdot(squares, deviations), np.vecdot(squares, squares)
    numerators = np.stack([m3 / count, m4 / count, peak, peak, rms, peak], axis=-1)
    denominators = np.stack([m2**1.5, m2**2, rms, root**2, level, level], axis=-1)
    ratios = np.divide(numerators, denominators, out=np.zeros_like(numerators), where=denominators > 0)
    plain = np.stack([windows.mean(axis=-1), rms, np.sqrt(m2 * count / (count - 1))], axis=-1)
    return np.concatenate([plain, ratios], axis=-1)


def columns_named_like(names: Sequence[Hashable], role: str) -> list[Any]:
    """The columns whose names suggest a role: subject, activity, time or axes."""
    return [name for name in names if re.fullmatch(_ROLE_PATTERNS[role], str(name).strip(), re.IGNORECASE)]


class MotionFeatures(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Cut recordings into windows, and describe each axis of a window by nine statistics.

    A table has a row for each sample, and becomes a frame with a row for each window. An array of shape
    (n_windows, n_samples, n_axes) is taken as already cut, and keeps its rows, as a pipeline requires.

    A window lies within one unbroken stretch. A stretch ends where the subject, the activity or another
    label changes, where time jumps, and at a sample with a missing value.

    Parameters
    ----------
    window : int, default=100
        Samples in a window. What is left at the end of a stretch is not used.
    step : int, default=None
        Samples from one window's start to the next. By default windows do not overlap.
    axes : list of column labels, default=None
        The signals. By default, the columns named like x, y and z, or else all numeric columns that
        have no other role.
    subject : column label, default=None
        Who was recorded. By default, a column named like "subject" or "user", if there is one.
    activity : column label, default=None
        What they did. By default, a column named like "activity" or "label", if there is one.
    time : column label, default=None
        When each sample was taken, as numbers or dates. By default, a column named like "time" or
        "timestamp", if there is one.
    max_gap : float, default=10.0
        Time jumps where it goes back, or forward by more than this many median sampling intervals.

    Attributes
    ----------
    axes_ : list
        The labels of the signal columns.
    subject_ : column label or None
        The subject column, as given or found.
    activity_ : column label or None
        The activity column, as given or found.
    time_ : column label or None
        The time column, as given or found.
    labels_ : list
        The columns that bound the windows and are copied to them: the subject, the activity, and any
        other that holds its value from sample to sample, such as a trial number.

    Examples
    --------
    >>> import pandas as pd
    >>> from fewer import MotionFeatures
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
        """Find the role of each column. Nothing is learned from the signal.

        Parameters
        ----------
        X : DataFrame of shape (n_samples, n_columns) or array of shape (n_windows, n_samples, n_axes)
            Samples in the order in which they were taken, or windows that are already cut.
        y : None, default=None
            Ignored.

        Returns
        -------
        MotionFeatures
            The fitted transformer.
        """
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
        _check_columns(table, taken)
        if len(set(taken)) < len(taken):
            raise ValueError("A column can be only one of an axis, the subject, the activity and the time.")
        free = [name for name in table if name not in taken]
        self.subject_, self.activity_, self.time_ = found = [
            next(iter(columns_named_like(free, role)), None) if name is None else name
            for role, name in roles.items()
        ]
        free = [name for name in free if name not in found]
        named = stated or columns_named_like(free, "axes")
        ordered = self._by_subject(table)
        steady = [name for name in free if name not in named and _changes(ordered[name]).mean() < 0.25]
        numbers = table[free].select_dtypes("number")
        self.axes_ = named or [name for name in numbers if name not in steady]
        if not self.axes_:
            raise ValueError(f"Found no signal among the columns {listed(list(table))}. Name the axes.")
        self.labels_ = [name for name in (self.subject_, *steady, self.activity_) if name is not None]
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Cut the samples into windows, and compute each window's statistics.

        Parameters
        ----------
        X : DataFrame of shape (n_samples, n_columns) or array of shape (n_windows, n_samples, n_axes)
            Samples in the order in which they were taken, or windows that are already cut.

        Returns
        -------
        DataFrame of shape (n_windows, n_labels + 9 * n_axes)
            A row for each window: the columns of ``labels_``, then ``<axis>_<statistic>``.
        """
        check_is_fitted(self, "axes_")
        if np.ndim(X) == 3:
            windows = check_array(X, allow_nd=True, dtype=np.float64, input_name="X")
            if self.labels_ or windows.shape[1] < 2 or windows.shape[2] != len(self.axes_):
                raise ValueError(
                    f"Cut windows need the shape (any, 2 or more, {len(self.axes_)}), and a fit on such."
                )
            return self._statistics_frame(window_statistics(np.ascontiguousarray(windows.transpose(0, 2, 1))))
        table = _as_frame(X)
        _check_columns(table, [*self.axes_, *self.labels_, *([] if self.time_ is None else [self.time_])])
        table = self._by_subject(table)
        signal = np.stack([_as_numbers(table[name]) for name in self.axes_])
        starts = self._starts(table, np.isfinite(signal).all(axis=0))
        views = np.lib.stride_tricks.sliding_window_view(signal, self.window, axis=1).transpose(1, 0, 2)
        size = max(1, _BLOCK_CELLS // views[0].size)
        parts = [window_statistics(views[starts[at : at + size]]) for at in range(0, len(starts), size)]
        labels = table[self.labels_].iloc[starts].reset_index(drop=True)
        return pd.concat([labels, self._statistics_frame(np.concatenate(parts))], axis=1)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Give the names of the columns that :meth:`transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored.

        Returns
        -------
        ndarray of shape (n_labels + 9 * n_axes,)
            The columns of ``labels_``, then ``<axis>_<statistic>``.
        """
        check_is_fitted(self, "axes_")
        return np.array([*self.labels_, *self._statistic_names()], dtype=object)

    def _statistic_names(self) -> list[str]:
        return [f"{axis}_{statistic}" for axis in self.axes_ for statistic in STATISTICS]

    def _statistics_frame(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values.reshape(len(values), -1), columns=self._statistic_names())

    def _by_subject(self, table: pd.DataFrame) -> pd.DataFrame:
        """Bring each subject's samples together, in their order, for logs that interleave them."""
        if self.subject_ is None:
            return table
        return table.iloc[np.argsort(_codes(table[self.subject_]), kind="stable")]

    def _starts(self, table: pd.DataFrame, complete: np.ndarray) -> np.ndarray:
        """The first row of each window. ``complete`` marks the samples without a missing value."""
        breaks = {f"{name!r} changes": _changes(table[name]) for name in self.labels_}
        breaks["a value is missing"] = ~(complete[1:] & complete[:-1])
        if self.time_ is not None:
            intervals = np.diff(_as_times(table[self.time_]))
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
        """Accept scikit-learn's output setting, and ignore it.

        The output is always a pandas frame. Its rows are windows, so it cannot take the index of ``X``.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            Ignored.

        Returns
        -------
        MotionFeatures
            The transformer, unchanged.
        """
        return self


def _as_frame(X: Any) -> pd.DataFrame:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=getattr(X, "columns", None))
    if len(table) < 2:
        raise ValueError(f"A recording needs at least two samples, not {len(table)}.")
    if table.columns.has_duplicates:
        raise ValueError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    return table


def _check_columns(table: pd.DataFrame, names: Sequence[Hashable]) -> None:
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"There is no column {absent[0]!r}. The columns are {listed(list(table))}.")


def _codes(cells: pd.Series) -> np.ndarray:
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _changes(cells: pd.Series) -> np.ndarray:
    return np.diff(_codes(cells)) != 0


def _as_numbers(cells: pd.Series) -> np.ndarray:
    try:
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {cells.name!r} must hold numbers: {error}") from error


def _as_times(cells: pd.Series) -> np.ndarray:
    """Only the steps between samples matter, so either order of day and month will do where both fit."""
    for order in (None, "day-first"):
        column, values = CellReader(date_order=order, strict=False).infer(cells, str(cells.name))
        if column.kind != "labels":
            return as_seconds(values) if column.kind == "date" else values.to_numpy()
    raise ValueError(f"Column {cells.name!r} must hold numbers or times, not {cells.dropna().iloc[0]!r}.")
