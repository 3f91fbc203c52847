"""The answers of `fewer select`, `compare` and `rules`, in plain words."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
from rich.cells import cell_len

from fewer._assessment import Assessment, Comparison
from fewer._core.names import counted, listed, printable
from fewer._fam_bso import Explanation, FAMBSOClassifier, Rule
from fewer._fam_bso.rules import percent
from fewer._selector import FeatureSelector
from fewer.report._evidence import NOT_CAUSE, ColumnEvidence, kept_columns, subject_of
from fewer.report._findings import search_metric
from fewer.report._text import plain_console, shortened, show_line

ENDINGS = {
    "max_evals": " before its budget ran out",
    "max_time": " before its time ran out",
    "interrupted": " before it was interrupted",
}
_MAX_COLUMNS, _NAME_WIDTH = 15, 30
_BLOCKS = "▁▂▃▄▅▆▇█"


def reliability(share_of_folds: float) -> str:
    return "reliable" if share_of_folds >= 0.8 else "likely" if share_of_folds >= 0.6 else "doubtful"


def show_selection(selector: FeatureSelector, names: Sequence[str]) -> None:
    say = search_metric(selector)
    show_line(f"Keep {len(names):,} of {counted(selector.n_features_in_, 'column')}:", "bold")
    plain_console().print("  " + ", ".join(map(printable, names)), soft_wrap=True)
    show_line(
        f"The model: {selector.estimator_name_}. "
        f"The search scored {counted(selector.n_evals_, 'subset')}{ENDINGS.get(selector.stop_reason_, '')}. "
        f"Its own {say.title}, {say.value(selector.search_score_)}, is optimistic: "
        "the columns were chosen by it.",
        "dim",
    )


def show_assessment(result: Assessment, model: str, target: str) -> None:
    """``model`` is the one that was selected for on all rows."""
    sentences = result.sentences()
    show_line()
    show_line(sentences["verdict"], "bold")
    for topic in ("score", "kept", "baseline"):
        if topic in sentences:
            show_line(sentences[topic])
    show_line()
    _show_table(result.readable_metrics())
    show_line()
    if result.is_sound:
        _show_evidence(result, target)
        if result.found:
            _show_reliability(result)
    for topic in ("related", *["stability"] * result.found):
        if topic in sentences:
            show_line(sentences[topic])
    if result.folds["model"].nunique() > 1 or result.folds["model"].iloc[0] != model:
        show_line(sentences["model"].replace("The model:", "The folds' model:"))
    show_line(sentences["method"], "dim")


def show_cautions(cautions: Sequence[str], told: Sequence[str]) -> None:
    for caution in cautions:
        if caution not in told:
            show_line(f"Caution: {caution}", "yellow")


def _show_evidence(result: Assessment, target: str) -> None:
    columns = kept_columns(result)
    shown, say = columns[:_MAX_COLUMNS], result.wording
    subjects = {subject_of(each.effect, target) for each in shown if each.effect}
    effects = [_effect_in_words(each, target, with_subject=len(subjects) > 1) for each in shown]
    table = pd.DataFrame(
        [(each.loss, each.interval, each.q_value) for each in shown],
        [shortened(each.name, _NAME_WIDTH) for each in shown],
        ["lost", "95% interval", "q-value"],
    )
    show_line(f"Held-out {say.title}{say.change_unit} lost without each column, and its effect:")
    _show_table(table, [subjects.pop() if len(subjects) == 1 else "effect", *effects])
    if len(columns) > len(shown):
        show_line(
            f"and {len(columns) - len(shown):,} that are missed less; --json lists all", "dim", indent=2
        )
    show_line(NOT_CAUSE, "dim")
    show_line()


def _effect_in_words(column: ColumnEvidence, target: str, *, with_subject: bool) -> str:
    if (effect := column.effect) is None:
        return ""
    heights, line = effect.predictions - effect.predictions.min(), ""
    # A console that lacks the blocks would print their codes.
    if effect.is_ordered and heights.any() and plain_console().encoding.startswith("utf"):
        steps = (heights / heights.max() * (len(_BLOCKS) - 1)).round().astype(int)
        line = "".join(
            _BLOCKS[step] for step, value in zip(steps, effect.values, strict=True) if value is not None
        )
    about = f"{subject_of(effect, target)}: " * with_subject
    return f"{effect.direction:<5} {line:<9} {about}{column.span}"


def _show_reliability(result: Assessment) -> None:
    n_folds = len(result.folds)
    # Those in keep were not chosen, but given.
    columns = result.columns[~result._is_kept].sort_values("frequency", ascending=False, kind="stable")
    counts = (columns["frequency"] * n_folds).round().astype(int)
    kept = counts[columns["selected"]]
    if n_folds == 1:
        again = (
            f"Selecting without the held-out rows gave {kept.sum():,} of these {len(kept):,} columns again"
        )
        missed = kept.index[kept == 0].tolist()
        show_line(f"{again}, but not {listed(missed)}." if missed else f"{again}.")
        return
    show_line(f"How many of {n_folds} folds chose each column:")
    grades = kept.map(lambda count: reliability(count / n_folds))
    for grade, members in kept.groupby(grades, sort=False):
        show_line(f"{grade}: {', '.join(_with_counts(members))}", indent=2)
    if len(others := counts[~columns["selected"] & (2 * counts > n_folds)]):
        show_line(f"not kept, but often chosen: {listed(_with_counts(others))}", indent=2)


def _with_counts(counts: pd.Series) -> list[str]:
    return [f"{name} ({count})" for name, count in counts.items()]


def show_comparison(result: Comparison) -> None:
    sentences = result.sentences()
    _show_table(result.readable())
    show_line()
    show_line(sentences["verdict"], "bold")
    show_line(f"{sentences['model']} {sentences['budget']}")
    show_line(
        f"{sentences['method']} The p-values allow for overlapping folds and for testing several methods.",
        "dim",
    )


def _show_table(table: pd.DataFrame, remarks: Sequence[str] = ()) -> None:
    """Never wrapped or cut, since a figure that is cut reads as another figure. ``remarks`` end the lines."""
    lines = [[printable(cell) for cell in line] for line in [("", *table.columns), *table.itertuples()]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for at, (label, *cells) in enumerate(lines):
        figures = "".join(cell.rjust(width + 2) for cell, width in zip(cells, widths[1:], strict=True))
        remark = remarks[at] if remarks else ""
        line = f"  {label}{' ' * (widths[0] - cell_len(label))}{figures}  {remark}".rstrip()
        plain_console().print(line, style=None if at else "dim", soft_wrap=True)


def show_rules(
    model: FAMBSOClassifier, target: str, top: int | None, explained: dict[int, Explanation]
) -> None:
    rules, names = model.rules(), model.get_feature_names_out()
    show_line(f"{len(rules):,} rules on {len(names):,} of {model.n_features_in_:,} columns:", "bold")
    show_line("  " + ", ".join(names))
    for rule in rules[:top]:
        show_line()
        _show_rule(rule, target)
    if top is not None and (hidden := rules[top:]):
        share = percent(sum(rule.decides for rule in hidden))
        show_line()
        show_line(f"Not shown: {len(hidden):,} of the rules, nearest to {share} of rows.")
    for row, explanation in explained.items():
        show_line()
        verdict = "is nearest to" if explanation.unmet else "meets"
        show_line(f"Row {row:,} {verdict} rule {explanation.rule.number}.", "bold")
        _show_rule(explanation.rule, target, explanation.unmet)
    show_line()
    show_line("A row follows the nearest rule, even if it meets none in full.", "dim")
    show_line("Each rule's figures are optimistic: they come from the rows that it was learned on.", "dim")


def show_held_out(held_out: Assessment) -> None:
    sentences = held_out.sentences()
    show_line()
    if not held_out.found or not held_out._leads_clearly:
        show_line(sentences["verdict"], "bold")
    show_line(sentences["score"], "bold")
    if held_out.baseline_failure is None:
        show_line(f"Plain Fuzzy ARTMAP, on all columns: {held_out.wording.value(held_out.baseline)}.")
    show_line(sentences["method"], "dim")


def rules_as_data(
    model: FAMBSOClassifier, top: int | None, explained: dict[int, Explanation], held_out: Assessment | None
) -> dict[str, Any]:
    rules = model.rules()
    return {
        "selected": model.get_feature_names_out().tolist(),
        "n_rules": len(rules),
        "rules": [_as_data(rule) for rule in rules[:top]],
        "explained": [
            {"row": row, "rule": _as_data(found.rule), "unmet": [each.column for each in found.unmet]}
            for row, found in explained.items()
        ],
        "held_out": held_out.to_dict() if held_out else None,
    }


def _as_data(rule: Rule) -> dict[str, Any]:
    return asdict(rule) | {"text": str(rule)}


def _show_rule(rule: Rule, target: str, unmet: tuple[Any, ...] = ()) -> None:
    show_line(f"Rule {rule.number}: {target} is {rule.label}", "bold")
    for at, condition in enumerate(rule.conditions):
        show_line(f"  {'and' if at else ' if'} {condition}{'  (not met)' if condition in unmet else ''}")
    show_line(
        f"  coverage {percent(rule.coverage)}, precision {percent(rule.precision)}; "
        f"nearest to {percent(rule.decides)} of rows, right on {percent(rule.accuracy)} of those",
        "dim",
    )
