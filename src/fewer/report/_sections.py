"""The content of each part of the report, as plain values for its template.

Whatever holds a user's text is a table and not a picture: a browser wraps long names and knows every script.
"""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import style

from fewer._assessment import Assessment
from fewer._assessment.wording import DISCOVERY_RATE
from fewer._core.names import column_name, counted, printable
from fewer._core.table import Table
from fewer._selector import FeatureSelector
from fewer.report import plots
from fewer.report._charts import charts
from fewer.report._evidence import NOT_CAUSE, kept_columns, q_in_words, subject_of
from fewer.report._findings import choices, n_candidates, search_metric
from fewer.report._page import new_figure
from fewer.report._terminal import ENDINGS, reliability
from fewer.report.resemblance import MIN_STRENGTH, closest_dropped

Section = dict[str, Any]

MAX_KEPT_ROWS, MAX_OTHER_ROWS = 30, 10
MAX_RELATED = 200
MAX_SMALLER, MAX_NAMED = 8, 12
MAX_CLASSES, MAX_MISTAKES = 12, 15


def picture(plot: Callable[..., Any], subject: Any, height: float = 2.9) -> str:
    """A plot as the ``src`` of an image: sharp in print, and narrow enough to read on a phone."""
    content = io.BytesIO()
    with style.context(["default", {"svg.hashsalt": "fewer", "font.size": 10.5}]):
        figure = new_figure(4.7, height)
        plot(subject, ax=figure.add_subplot())
        figure.savefig(content, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()


def opening(selector: FeatureSelector, assessment: Assessment | None) -> Section:
    """The answer in a sentence, and what must be read with it."""
    size, width = int(selector.support_.sum()), n_candidates(selector)
    keep = f"Keep {size:,} of {counted(width, 'column')}"
    if assessment is None:
        caution = "These columns were not tested on held-out rows, so how well they predict is not known."
        return {"answer": f"{keep}.", "verdict": "", "cautions": [caution], "sound": True}
    say, verdict = assessment.wording, assessment.sentences()["verdict"]
    if not assessment.is_sound:
        return {"answer": verdict, "verdict": "", "cautions": [], "sound": False}
    if selector.resized_:
        caution = (
            "The held-out scores below are for the size that the search chooses, and not for this one. "
            f"To test this size, assess a selector with max_features={size} and min_features={size}."
        )
        return {"answer": f"{keep}.", "verdict": "", "cautions": [caution], "sound": True}
    answer = f"{keep}: held-out {say.title} is {say.value(assessment.score)}"
    if assessment.baseline_failure is None and size < width:
        answer += f", against {say.value(assessment.baseline)} with all of them"
    return {
        "answer": f"{answer}.",
        "verdict": verdict,
        "cost": _cost(selector, assessment),
        "cautions": [],
        "sound": True,
    }


def _cost(selector: FeatureSelector, assessment: Assessment) -> str:
    """What dropping the other columns may cost, and which model says so."""
    say, (low, high) = assessment.wording, assessment.difference_interval
    model = f"The model behind these figures: {selector.estimator_name_}."
    if np.isnan(low) or selector.support_.sum() == n_candidates(selector):
        return model
    return (
        f"Dropping the rest changes {say.title} by {say.change(assessment.difference)}{say.change_unit} "
        f"(95% interval {say.change(low)} to {say.change(high)}). {model}"
    )


def effects(assessment: Assessment, selector: FeatureSelector, target: str) -> Section | None:
    """None if the assessment explains other columns than the selector holds, or ones that predict nothing."""
    explained = np.delete(selector.support_, list(selector._schema.set_aside))
    if not assessment.is_sound or not np.array_equal(explained, assessment.columns["selected"]):
        return None
    columns, say = kept_columns(assessment), assessment.wording
    shown = {each: each.effect for each in columns if each.effect is not None}
    return {
        "cards": [
            {"column": each, "subject": subject_of(effect, target), "chart": chart}
            for (each, effect), chart in zip(shown.items(), charts(list(shown.values())), strict=True)
        ],
        "n_without": len(columns) - len(shown),
        "unit": f"{say.title}{say.change_unit}",
        "not_cause": NOT_CAUSE,
    }


def related(assessment: Assessment) -> Section | None:
    """The dropped columns that are clearly related to the target."""
    if "related" not in (sentences := assessment.sentences()):
        return None
    q_values = assessment.columns.loc[~assessment.columns["selected"], "q_value"].sort_values(kind="stable")
    clear = q_values[q_values <= DISCOVERY_RATE]
    return {
        "sentence": sentences["related"],
        "rows": [
            (column_name(label), q_in_words(q_value)) for label, q_value in clear.head(MAX_RELATED).items()
        ],
        "n_dropped": len(clear),
    }


def held_out(assessment: Assessment) -> Section:
    return {
        "sentences": assessment.sentences(),
        "metrics": assessment.readable_metrics(),
        "picture": picture(plots.plot_held_out, assessment, height=2.2),
    }


def search(selector: FeatureSelector, names: Sequence[str]) -> Section:
    say, trace, size = search_metric(selector), selector._trace, int(selector.support_.sum())
    sizes = [each for each in trace.best_rows if each < size]
    spread = np.unique(np.linspace(0, len(sizes) - 1, min(len(sizes), MAX_SMALLER)).round().astype(int))
    has_curve = selector.curve_ is not None and not selector.curve_.empty
    smaller: list[Section] = []
    for row in (trace.best_rows[sizes[at]] for at in spread):
        columns = [names[at] for at in np.flatnonzero(trace.support(row)).tolist()]
        smaller.append(
            {"size": len(columns), "score": say.value(trace.scores[row]), "named": columns[:MAX_NAMED]}
        )
    return {
        "metric": say.title,
        "score": say.value(selector.search_score_),
        "effort": counted(selector.n_evals_, "subset") + ENDINGS.get(selector.stop_reason_, ""),
        "scored_rows": selector.effort_["scored_rows"],
        "smaller": smaller,
        "smaller_fits": sum(len(name) for subset in smaller for name in subset["named"]) <= 400,
        "below_best": selector.search_score_ < np.nanmax(trace.scores) - 1e-9,
        "has_curve": has_curve,
        "sizes_picture": picture(plots.plot_curve if has_curve else plots.plot_sizes, selector),
        "progress_picture": picture(plots.plot_progress, selector),
    }


def frequencies(assessment: Assessment, selector: FeatureSelector, names: Sequence[str]) -> Section:
    table, n_folds = choices(assessment, selector), len(assessment.folds)
    groups = []
    for kept, most in ((True, MAX_KEPT_ROWS), (False, MAX_OTHER_ROWS)):
        counts = table["folds"][table["kept"] == kept]
        rows = [
            {
                "name": names[at],
                "count": count,
                "grade": reliability(count / n_folds),
            }
            for at, count in zip(counts.index[:most], counts, strict=False)
        ]
        groups.append({"kept": kept, "rows": rows, "left_out": len(counts) - len(rows)})
    # A grade means nothing after one fold, or for columns that predict nothing.
    return {"groups": groups, "n_folds": n_folds, "graded": n_folds > 1 and assessment.found}


def stand_ins(X: Table, selector: FeatureSelector, order: np.ndarray, names: Sequence[str]) -> Section:
    """``order`` lists the kept columns, the most telling first."""
    asked = order[:MAX_KEPT_ROWS]
    pairs = closest_dropped(X, selector.support_, selector._schema, asked=asked)
    rows = [
        (
            names[own["kept"].iloc[0]],
            [(names[at], strength) for at, strength in zip(own["stand_in"], own["strength"], strict=True)],
        )
        for _, own in pairs.groupby("kept", sort=False)
    ]
    alone = [names[at] for at in asked if at not in pairs["kept"].to_numpy()]
    return {"rows": rows, "alone": alone, "n_asked": len(asked), "least": MIN_STRENGTH}


def mistakes(assessment: Assessment) -> Section | None:
    """The confusion matrix, its largest errors if it is too wide to read, or a measurement's scatter."""
    if np.ndim(assessment.predictions["actual"].iloc[0]):
        return None
    if assessment.settings["task"] == "regression":
        return {"picture": picture(plots.plot_predictions, assessment, height=3.6)}
    counts = assessment.confusion_matrix()
    cells, classes = counts.to_numpy(), [printable(label) for label in counts.columns]
    totals = cells.sum(axis=1).tolist()
    section = {"n_right": int(np.trace(cells)), "n_rows": sum(totals), "classes": classes}
    if len(classes) <= MAX_CLASSES:
        return section | {"matrix": list(zip(classes, cells.tolist(), totals, strict=False))}
    wrong = np.where(np.eye(len(cells), len(classes), dtype=bool), 0, cells)
    worst = np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:MAX_MISTAKES], wrong.shape)
    return section | {
        "commonest": [
            (classes[actual], classes[predicted], int(wrong[actual, predicted]), totals[actual])
            for actual, predicted in zip(*worst, strict=True)
            if wrong[actual, predicted]
        ]
    }
