"""What a reader should know before trusting a figure."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fewer._assessment.leaks import perfect_predictors
from fewer._assessment.result import Assessment
from fewer._assessment.study import Study
from fewer._assessment.wording import Caution
from fewer._core.coded import CodedTable
from fewer._core.copies import find_copies
from fewer._core.fold_plan import keeps_whole
from fewer._core.identifiers import find_group_column
from fewer._core.labels import labels_of, names_of
from fewer._core.metrics import metric_named
from fewer._core.names import counted, listed
from fewer._core.outliers import clip_slips
from fewer._core.target import Target

# From this R² or balanced accuracy a score is suspect, if it rests on so few columns.
_NEARLY_PERFECT, _FEW_COLUMNS = 0.98, 5


def about_table(
    table: CodedTable, candidates: np.ndarray, labels: Sequence[Any] | np.ndarray, target: Target
) -> Iterator[Caution]:
    """Those that need no model, so that a command can give them before it searches."""
    if target.y.ndim > 1:
        return
    # Among enough copies, any column would seem to fix the target.
    rows = np.unique(find_copies(table.values, candidates, target))
    values = table.values if len(rows) == len(target.y) else table.values[rows]
    ordered = ~np.isin(np.arange(table.shape[1]), list(table.levels))
    perfect = perfect_predictors(values, target.codes[rows], ordered, regression=not target.n_classes)
    if len(perfect := np.intersect1d(perfect, candidates)):
        yield Caution(
            f"The target is predicted perfectly by {'each of ' if len(perfect) > 1 else ''}",
            tuple(labels[at] for at in perfect),
            " alone. If that is not known in advance, drop it.",
        )
    if target.classes is not None and len(single := target.classes[np.bincount(target.codes) == 1]):
        yield Caution(
            f"A class with one row cannot be learned, and may be a slip: {listed(list(single), 5)}."
        )


def about_folds(study: Study) -> Iterator[Caution]:
    """Where the folds do not respect what the table shows."""
    plan, structure = study.plan, study.plan.structure
    if structure.caution:
        yield Caution(structure.caution)
    if plan.time_ordered:
        return
    if structure.times is not None:
        yield Caution(
            "The rows seem to follow time, but the given folds do not, so the score may be too high."
        )
    elif (
        structure.groups is not None
        and not plan.is_inferred
        and not keeps_whole(plan.folds, structure.groups)
    ):
        yield Caution(
            "The given folds part copies of a row, or rows with one identifier, so the score may be too high."
        )
    elif (
        plan.groups is None
        and (at := find_group_column(study.typed, names_of(study.typed), None)) is not None
    ):
        yield Caution(
            "Rows with the same ",
            (labels_of(study.X)[at],),
            " lie in different folds, so the score is not for new ones. If they belong together, give "
            "it as groups.",
        )


def about_result(result: Assessment, study: Study, named: Sequence[Caution]) -> Iterator[Caution]:
    """``named`` are the cautions so far, whose columns need no second one."""
    say = result.wording
    suspects = _behind_perfection(result)
    if suspects and not any(set(suspects) & set(caution.columns) for caution in named):
        yield Caution(
            "The score is nearly perfect, and rests on ",
            suspects,
            f". Check that the target is not computed from {'them' if suspects[1:] else 'it'}, "
            "and that no such value is recorded after it.",
        )
    if result.last_value > result.score:
        yield Caution(
            f"Repeating the last value scores {say.value(result.last_value)}, and the model only "
            f"{say.value(result.score)}. If that value is known in time, add it as a column or predict "
            "the change."
        )
    if study.target.has_rare_class and not say.is_ranking:
        yield from _about_rare_classes(result)
    if study.target.task == "regression" and study.target.y.ndim == 1:
        yield from _about_slips(result, study)


def _behind_perfection(result: Assessment) -> tuple[Any, ...]:
    figures, kept = result.metrics["selected"], result.columns[result.columns["selected"]]
    if not figures.get("r2", figures.get("balanced_accuracy", 0)) >= _NEARLY_PERFECT:
        return ()
    # Needed are those without which at least a twentieth of the lead over a guess is clearly lost.
    needed = kept[kept["loss_low"] > (result.score - result.chance) / 20]
    suspects = (needed if len(needed) else kept).sort_values(
        "loss_if_dropped", ascending=False, kind="stable"
    )
    return tuple(suspects.index) if len(suspects) <= _FEW_COLUMNS else ()


def _about_rare_classes(result: Assessment) -> Iterator[Caution]:
    counts = result.confusion_matrix()
    rarest: Any = counts.sum(axis=1).idxmin()
    n_rows, n_found = counts.loc[rarest].sum(), counts.loc[rarest, rarest]
    # A model that cuts at even odds finds little of a rare class, however well its scores rank it.
    if result.found and 4 * n_found < n_rows:
        yield Caution(
            f"Of the {n_rows:,} held-out rows of class {rarest}, the model predicted {n_found:,} as such. "
            "To find more, lower the model's threshold or weigh its classes."
        )


def _about_slips(result: Assessment, study: Study) -> Iterator[Caution]:
    y, rows = study.target.y, study.plan.rows
    if (is_slip := (clip_slips(y) != y)[rows]).any() and (
        formula := metric_named("r2").formula(study.target)
    ):
        predicted = result.predictions["predicted"].to_numpy(dtype=np.float64)
        without = formula(study.target.of_folds([rows[~is_slip]]), predicted[None, ~is_slip])[0, 0]
        row = rows[is_slip][0]
        yield Caution(
            f"The target has {counted(len(set(rows[is_slip])), 'value')} far from all the others, such as "
            f"{y[row]:g} in row {row + 1:,}. Without such rows the held-out R² would be {without:z.3f}."
        )
