"""The report's plots. Each draws on ``ax``, or on a new pyplot figure, and returns the axes."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
from sklearn.utils.validation import check_is_fitted

from fewer._assessment import Assessment
from fewer._core.metrics import Metric
from fewer._core.names import column_name, listed, printable
from fewer._core.seeds import tie_order
from fewer._selector import FeatureSelector
from fewer.report._evidence import subject_of, value_in_words
from fewer.report._findings import check_selector, choices, search_metric, search_scores
from fewer.report._page import COLOURS
from fewer.report._text import shortened
from fewer.report.resemblance import stand_ins

__all__ = [
    "plot_confusion",
    "plot_curve",
    "plot_effect",
    "plot_frequencies",
    "plot_held_out",
    "plot_predictions",
    "plot_progress",
    "plot_sizes",
    "plot_stand_ins",
]

_BLUE, _ORANGE, _GREY, _PALE = COLOURS[0], COLOURS[1], COLOURS[-1], "#b4bcc4"
MAX_DOTS = 2000
# With more classes than this, the counts do not fit the cells of a confusion matrix.
MAX_ANNOTATED_CLASSES = 15


def plot_held_out(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot the held-out scores of the selection, of all columns and of guessing.

    The first two are drawn with their 95% intervals.

    Parameters
    ----------
    assessment : Assessment
        The result of :func:`fewer.assess`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector, assess
    >>> from fewer.report.plots import plot_held_out
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = assess(FeatureSelector(search="sfs", random_state=0), X, y, cv=3)
    >>> plot_held_out(result).get_xlabel()
    'Held-out accuracy, with 95% interval'
    """
    ax, metric = _axes(ax, height=2.6), assessment.wording
    rows = [
        ("Selected", assessment.score, assessment.interval, _BLUE),
        ("All columns", assessment.baseline, assessment.baseline_interval, _GREY),
        ("Kept alone", assessment.kept_alone, (math.nan, math.nan), _PALE),
        ("Last value", assessment.last_value, (math.nan, math.nan), _PALE),
        ("Guessing", assessment.chance, (math.nan, math.nan), _PALE),
    ]
    rows = [row for row in rows if not math.isnan(row[1])]
    for at, (_, score, interval, colour) in enumerate(rows):
        ax.plot(interval, [at, at], color=colour, linewidth=3, alpha=0.45, solid_capstyle="butt")
        ax.plot(score, at, "o", color=colour, markersize=8)
        ax.annotate(metric.value(score), (score, at), (0, 8), textcoords="offset points", ha="center")
    ax.set_yticks(range(len(rows)), [row[0] for row in rows])
    ax.set_ylim(len(rows) - 0.5, -0.75)
    ax.margins(x=0.11)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    _format_scores(ax.xaxis, metric, textwrap.fill(f"Held-out {metric.title}, with 95% interval", 46))
    return ax


def plot_effect(assessment: Assessment, column: Any, *, ax: Axes | None = None) -> Axes:
    """Plot how the model's mean prediction moves with one selected column, in that column's own units.

    Parameters
    ----------
    assessment : Assessment
        The result of :func:`fewer.assess`.
    column : label
        One of its ``effects``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from fewer import FeatureSelector, assess
    >>> from fewer.report.plots import plot_effect
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = assess(FeatureSelector("ridge", search="sfs", random_state=0), X, y, cv=3)
    >>> plot_effect(result, "bmi").get_xlabel()
    'bmi'
    """
    if column not in assessment.effects:
        raise ValueError(f"{column!r} has no effect to plot. These have: {listed(list(assessment.effects))}.")
    ax, effect = _axes(ax, width=4.5, height=3), assessment.effects[column]
    if effect.is_ordered:
        known = [at for at, value in enumerate(effect.values) if value is not None]
        ax.plot([effect.values[at] for at in known], effect.predictions[known], "o-", color=_BLUE)
        if len(known) < len(effect.values):
            ax.axhline(effect.predictions[-1], color=_PALE, linestyle="--", label="missing")
            _legend(ax)
    else:
        ax.plot(effect.predictions, "o", color=_BLUE)
        _name_ticks(
            ax.xaxis,
            [shortened(value_in_words(value), 20) for value in effect.values],
            rotation=45,
            ha="right",
        )
    for axis, text in ((ax.xaxis, column_name(column)), (ax.yaxis, subject_of(effect, "value"))):
        axis.set_label_text(shortened(text, 40), **_literally(text))
    return ax


def plot_curve(selector: FeatureSelector, *, ax: Axes | None = None) -> Axes:
    """Plot the cross-fitted score against size, with its 95% band, and mark the size that was kept.

    Parameters
    ----------
    selector : FeatureSelector
        A selector that was fitted with ``search="auto"``, which gives it a ``curve_``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector
    >>> from fewer.report.plots import plot_curve
    >>> plot_curve(FeatureSelector(random_state=0).fit(*load_iris(return_X_y=True))).get_xlabel()
    'Columns in the subset'
    """
    check_selector(selector)
    check_is_fitted(selector)
    if (curve := selector.curve_) is None or curve.empty:
        raise ValueError('This selector has no curve_. It comes from a search="auto" that ran to its end.')
    ax, size, sizes = _axes(ax), int(selector.support_.sum()), curve["n_features"]
    ax.fill_between(sizes, curve["low"], curve["high"], color=_BLUE, alpha=0.15, linewidth=0)
    ax.plot(sizes, curve["score"], ".-", color=_BLUE, label="on held-out folds")
    _ring_kept(ax, size, float(np.interp(size, sizes, curve["score"])))
    _format_sizes(ax, sizes.min(), sizes.max())
    metric = search_metric(selector)
    _format_scores(ax.yaxis, metric, textwrap.fill(f"Cross-fitted {metric.title}", 24))
    _legend(ax)
    return ax


def plot_sizes(selector: FeatureSelector, *, ax: Axes | None = None) -> Axes:
    """Plot the search's best score at each subset size, and mark the subset that was kept.

    The scores are optimistic, because the search chose by them.

    Parameters
    ----------
    selector : FeatureSelector
        A selector that was fitted with a target.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector
    >>> from fewer.report.plots import plot_sizes
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = FeatureSelector(search="sfs", random_state=0).fit(X, y)
    >>> plot_sizes(selector).get_xlabel()
    'Columns in the subset'
    """
    front = search_scores(selector).groupby("n_features")["score"].max().dropna()
    ax, size = _axes(ax), int(selector.support_.sum())
    ax.plot(front.index, front, ".-" if len(front) <= 100 else "-", color=_BLUE, label="best of each size")
    _ring_kept(ax, size, selector.search_score_)
    _format_sizes(ax, front.index.min(), front.index.max())
    _format_search_scores(ax, selector)
    return ax


def plot_progress(selector: FeatureSelector, *, ax: Axes | None = None) -> Axes:
    """Plot each subset's score in the order of the search, and the best so far.

    The scores are optimistic, because the search chose by them. A long search shows a fixed sample
    of 2,000 subsets.

    Parameters
    ----------
    selector : FeatureSelector
        A selector that was fitted with a target.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector
    >>> from fewer.report.plots import plot_progress
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = FeatureSelector(search="sfs", random_state=0).fit(X, y)
    >>> plot_progress(selector).get_xlabel()
    'Subsets scored'
    """
    scores = search_scores(selector)["score"].to_numpy()
    ax, counts, best = _axes(ax), np.arange(1, len(scores) + 1), np.fmax.accumulate(scores)
    shown = _dot_sample(len(scores))
    ax.plot(counts[shown], scores[shown], ".", color=_PALE, markersize=5, label="a subset", rasterized=True)
    steps = np.flatnonzero((np.diff(best, prepend=np.nan) != 0) | (counts == len(scores)))
    ax.step(counts[steps], best[steps], where="post", color=_BLUE, label="best so far")
    ax.axhline(selector.search_score_, color=_ORANGE, linestyle=":", label="kept")
    # R² and negated errors have no lower bound, so clip the axis if outliers would flatten the plot.
    low, high = np.nanpercentile(scores, 10), best[-1]
    if np.nanmin(scores) < low - 2 * (high - low) < low:
        ax.set_ylim(min(low - (high - low) / 2, selector.search_score_), high + (high - low) / 10)
    _format_counts(ax.xaxis)
    ax.set_xlabel("Subsets scored")
    _format_search_scores(ax, selector)
    return ax


def plot_frequencies(
    assessment: Assessment, selector: FeatureSelector | None = None, *, most: int = 25, ax: Axes | None = None
) -> Axes:
    """Plot how many of the assessment's folds chose each column.

    Parameters
    ----------
    assessment : Assessment
        The result of :func:`fewer.assess`.
    selector : FeatureSelector, default=None
        A selector fitted on the same table. Its columns come first and are highlighted.
    most : int, default=25
        The largest number of columns to show.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector, assess
    >>> from fewer.report.plots import plot_frequencies
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = assess(FeatureSelector(search="sfs", random_state=0), X, y, cv=3)
    >>> plot_frequencies(result).get_xlabel()
    'Folds that chose the column'
    """
    every = choices(assessment, selector)
    table = every.head(most)
    ax = _bar_axes(ax, [shortened(column_name(label), 32) for label in table["label"]])
    for kept, colour, label in ((True, _BLUE, "kept"), (False, _PALE if selector else _BLUE, "not kept")):
        if len(at := np.flatnonzero(table["kept"] == kept)):
            ax.barh(at, table["folds"].iloc[at], height=0.7, color=colour, label=label)
    if table["kept"].nunique() > 1:
        _legend(ax)
    _format_counts(ax.xaxis)
    ax.set_xlim(0, len(assessment.folds))
    ax.set_xlabel(f"Folds that chose the column{_truncation_note(len(table), len(every))}")
    return ax


def plot_stand_ins(selector: FeatureSelector, X: Any, *, most: int = 15, ax: Axes | None = None) -> Axes:
    """Plot each kept column with the dropped column that is most correlated with it.

    The pairs and their strengths are those of :func:`fewer.report.resemblance.stand_ins`.

    Parameters
    ----------
    selector : FeatureSelector
        A fitted selector.
    X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
        A table with the columns that the selector was fitted on.
    most : int, default=15
        The largest number of pairs to show, strongest first.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector
    >>> from fewer.report.plots import plot_stand_ins
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = FeatureSelector(search="sfs", random_state=0).fit(X, y)
    >>> plot_stand_ins(selector, X).get_xlabel()
    'Likeness of kept ≈ dropped'
    """
    every = stand_ins(selector, X, most=1).sort_values("strength", ascending=False, kind="stable")
    pairs = every.head(most)
    names = [
        f"{shortened(column_name(kept), 32)}\n≈ {shortened(column_name(other), 30)}"
        for kept, other in zip(pairs["kept"], pairs["stand_in"], strict=True)
    ]
    ax = _bar_axes(ax, names, spacing=0.45)
    bars = ax.barh(range(len(pairs)), pairs["strength"], height=0.6, color=_BLUE)
    ax.bar_label(bars, fmt="%.2f", padding=-28, color="white")
    if pairs.empty:
        ax.text(0.5, 0.5, "No dropped column follows a kept one", ha="center", transform=ax.transAxes)
    ax.set_xlim(0, 1)
    ax.set_xlabel(f"Likeness of kept ≈ dropped{_truncation_note(len(pairs), len(every))}")
    return ax


def plot_confusion(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot the confusion matrix of the held-out predictions.

    A cell is shaded by its share of the actual class. With up to 15 classes it also shows its count.

    Parameters
    ----------
    assessment : Assessment
        The result of :func:`fewer.assess`, for a classification target.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector, assess
    >>> from fewer.report.plots import plot_confusion
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = assess(FeatureSelector(search="sfs", random_state=0), X, y, cv=3)
    >>> plot_confusion(result).get_xlabel()
    'Predicted'
    """
    counts = assessment.confusion_matrix()
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    side = min(2.6 + 0.3 * len(counts), 14)
    ax = _axes(ax, width=side + 0.8, height=side)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if len(counts) <= MAX_ANNOTATED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    down, across = ([shortened(printable(label), 20) for label in labels] for labels in counts.axes)
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    _name_ticks(ax.yaxis, down)
    _name_ticks(ax.xaxis, across, **slanted if max(map(len, across)) * len(across) > 8 * side else {})
    ax.spines[:].set_visible(False)
    ax.set(xlabel="Predicted", ylabel="Actual")
    return ax


def plot_predictions(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot the held-out predictions of a regression against the actual values.

    A large table shows a fixed sample of 2,000 rows.

    Parameters
    ----------
    assessment : Assessment
        The result of :func:`fewer.assess`, for a single regression target.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from fewer import FeatureSelector, assess
    >>> from fewer.report.plots import plot_predictions
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = assess(FeatureSelector("ridge", search="sfs", random_state=0), X, y, cv=3)
    >>> plot_predictions(result).get_xlabel()
    'Actual'
    """
    actual, predicted = assessment.predictions["actual"], assessment.predictions["predicted"]
    if assessment.settings["task"] != "regression" or np.ndim(actual.iloc[0]):
        raise ValueError("This plot needs one measured target. For classes use plot_confusion.")
    ax, shown = _axes(ax, height=3.6), _dot_sample(len(actual))
    dots = actual.iloc[shown], predicted.iloc[shown]
    ax.plot(*dots, ".", color=_BLUE, alpha=0.5, markeredgewidth=0, label="a held-out row", rasterized=True)
    ax.axline((actual.median(), actual.median()), slope=1, color=_GREY, linewidth=1, label="exact")
    limits = (*ax.get_xlim(), *ax.get_ylim())
    ax.set(
        xlabel="Actual", ylabel="Predicted", xlim=(min(limits), max(limits)), ylim=(min(limits), max(limits))
    )
    ax.locator_params(nbins=5)
    _legend(ax)
    return ax


def _axes(ax: Axes | None, width: float = 6, height: float = 3.6) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # slow to import, and the HTML report does not need it

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _bar_axes(ax: Axes | None, names: list[str], spacing: float = 0.25) -> Axes:
    """Axes for horizontal bars, with the first name at the top."""
    ax = _axes(ax, width=6.5, height=1.2 + spacing * len(names))
    _name_ticks(ax.yaxis, names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax


def _truncation_note(n_shown: int, n_all: int) -> str:
    return f" (first {n_shown:,} of {n_all:,})" if n_shown < n_all else ""


def _dot_sample(count: int) -> np.ndarray:
    return np.sort(tie_order(count)[:MAX_DOTS])


def _legend(ax: Axes) -> None:
    """Put the legend above the axes, where it hides no data."""
    spacing = {"borderaxespad": 0, "columnspacing": 1.0, "handlelength": 1.4, "handletextpad": 0.5}
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, **spacing)


def _format_counts(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def _format_scores(axis: Axis, metric: Metric, label: str) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if metric.change_unit:
        low, high = axis.get_view_interval()
        axis.set_major_formatter(PercentFormatter(1, decimals=0 if high - low > 0.06 else None))
    axis.set_label_text(label)
    axis.grid(visible=True, color=_PALE, alpha=0.35)


def _ring_kept(ax: Axes, size: int, score: float) -> None:
    ring: dict[str, Any] = {"markersize": 11, "fillstyle": "none", "markeredgewidth": 2}
    ax.plot(size, score, "o", color=_ORANGE, label=f"kept: {size:,}", **ring)


def _format_sizes(ax: Axes, smallest: int, largest: int) -> None:
    if largest >= 40 * max(smallest, 1):
        ax.set_xscale("log")
        wide = largest > 300 * smallest
        ax.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter("{x:,.0f}")
    else:
        _format_counts(ax.xaxis)
    ax.set_xlabel("Columns in the subset")


def _format_search_scores(ax: Axes, selector: FeatureSelector) -> None:
    metric = search_metric(selector)
    title = metric.title if len(metric.title) <= 18 else "score"  # a longer one would run off the figure
    _format_scores(ax.yaxis, metric, f"Search's {title}\n(optimistic)")
    _legend(ax)


def _name_ticks(axis: Axis, names: Sequence[str], **style: Any) -> None:
    """Put ``names`` at 0, 1, 2 and so on, as literal text and in fonts that have their characters."""
    axis.set_ticks(range(len(names)), names, **_literally("".join(names)), **style)


def _literally(text: str) -> dict[str, Any]:
    return {
        "parse_math": False,
        "usetex": False,
        "family": [*rcParams["font.family"], *_fallback_fonts(text)],
    }


def _fallback_fonts(text: str) -> list[str]:
    """Installed fonts with the characters that the default lacks. Matplotlib does not look for them."""
    lacking = set(map(ord, text)) - _code_points(font_manager.findfont(font_manager.FontProperties()))
    families = []
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)
    ):
        if not lacking:
            break
        upright = font.style == "normal" and font.weight in (400, "normal")
        if upright and "Last Resort" not in font.name and (supplied := lacking & _code_points(font.fname)):
            families.append(font.name)
            lacking -= supplied
    return families


@cache
def _code_points(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except OSError, RuntimeError:  # the font was uninstalled, or is a bitmap font
        return frozenset()
