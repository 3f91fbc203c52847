"""How a model's prediction moves with each of its columns: Friedman's partial dependence."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._assessment.answers import confidences
from fewer._assessment.study import Study
from fewer._core.splits import some_rows
from fewer._core.table import Table, as_array, take_columns, take_rows

Direction = Literal["up", "down", "mixed"]

#: Of a longer selection, only so many columns get an effect and a loss.
MAX_EXPLAINED = 100
_N_POINTS, _N_BACKGROUND_ROWS, _MAX_SAMPLED_ROWS = 9, 50, 5_000
# A value, or a missing cell, gets a point of its own from this share of the rows.
_MIN_SHARE = 0.02
# The correlation of the prediction with the value's place that counts as one direction.
_STEADY = 0.75


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean prediction when one column is set to each of some values that it really takes.

    Attributes
    ----------
    values : list
        Rising numbers or dates, or the commonest labels. None stands for a missing cell.
    predictions : ndarray
        In the target's units, or for classes as ``measure`` says.
    measure : {"value", "probability", "score"}
        A score is a decision value, from a model that gives no probabilities.
    about
        The class that is predicted, or the position of the output; None for one measurement.
    is_ordered : bool
        False for labels.
    direction : {"up", "down", "mixed"}
        "mixed" also for labels, and for more than two classes, where there is no one way up.
    """

    values: list[Any]
    predictions: np.ndarray
    measure: Literal["value", "probability", "score"]
    about: Any
    is_ordered: bool
    direction: Direction


def effects_of(model: Any, table: Table, positions: np.ndarray, study: Study) -> dict[int, Effect]:
    """``table`` holds the study's columns at ``positions``, as the fitted ``model`` takes them."""
    target, rows = study.target, some_rows(table.shape[0], _MAX_SAMPLED_ROWS)
    if target.task == "classification" and not target.n_classes:
        return {}
    coded, explained = study.coded[rows], positions[:MAX_EXPLAINED].tolist()
    cells = {at: as_array(coded.values[:, [at]]).ravel().astype(np.float64) for at in explained}
    donors = [rows[_typical_rows(cells[at], at in coded.levels)] for at in explained]
    background = some_rows(table.shape[0], _N_BACKGROUND_ROWS)
    varied, effects = _varied(table, background, donors), {}
    outputs = confidences(model, varied, target) if target.n_classes else model.predict(varied)
    means = np.reshape(outputs, (sum(map(len, donors)), len(background), -1)).mean(axis=1)
    measure: Any = (
        "value" if not target.n_classes else "probability" if hasattr(model, "predict_proba") else "score"
    )
    typed = take_columns(study.typed, np.array(explained, dtype=np.intp))
    for place, (at, own) in enumerate(
        zip(explained, np.split(means, np.cumsum([len(each) for each in donors])), strict=False)
    ):
        # Of several classes or outputs, the one that the column moves most.
        output = int(np.ptp(own, axis=0).argmax()) if target.positive is None else target.positive
        values, is_ordered = _cells(typed, donors[place], place), at not in coded.levels
        about = (
            target.classes.tolist()[output]
            if target.classes is not None
            else output
            if own.shape[1] > 1
            else None
        )
        known = own[[value is not None for value in values], output]
        direction = _direction(known) if is_ordered and target.n_classes <= 2 else "mixed"
        effects[at] = Effect(values, own[:, output], measure, about, is_ordered, direction)
    return effects


def _typical_rows(cells: np.ndarray, is_label: bool) -> np.ndarray:
    """A row for each value to try."""
    values, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
    if is_label:
        return firsts[np.argsort(-counts, kind="stable")[:_N_POINTS]]
    n_known, shares = np.count_nonzero(~np.isnan(values)), np.linspace(0.05, 0.95, _N_POINTS)
    # A value that hardly occurs would set the direction, though the model knows least about it.
    places = np.flatnonzero(
        counts[:n_known] >= min([_MIN_SHARE * len(cells), *np.sort(counts[:n_known])[-2:]])
    )
    if n_known > _N_POINTS:
        places = np.unique(counts[:n_known].cumsum().searchsorted(shares * counts[:n_known].sum()))
        if len(places) < 3:  # one value fills most rows, and the rest would not show
            places = np.union1d(places, (shares * n_known).astype(np.intp))
    has_gaps = n_known < len(values) and counts[-1] >= _MIN_SHARE * len(cells)
    return firsts[np.append(places, -1) if has_gaps else places]


def _varied(table: Table, background: np.ndarray, donors: list[np.ndarray]) -> Table:
    """The background rows again and again, each time with one cell from a donor. Cells keep their types."""
    sources = np.tile(background, sum(map(len, donors)))
    owners = np.repeat(np.arange(len(donors)), [len(each) * len(background) for each in donors])
    given = np.repeat(np.concatenate(donors), len(background))
    if isinstance(table, pd.DataFrame):
        columns = [
            cells.array.take(np.where(owners == at, given, sources))
            for at, (_, cells) in enumerate(table.items())
        ]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(table.columns, axis=1)
    varied: Any = table[sources]
    places, cells = (np.arange(len(owners)), owners), np.ravel(as_array(table[given, owners]))
    if sparse.issparse(table):
        return (
            varied + type(varied)((cells - np.ravel(as_array(varied[places])), places), varied.shape)
        ).tocsr()
    varied[places] = cells
    return varied


def _cells(typed: Table, rows: np.ndarray, column: int) -> list[Any]:
    cells = take_columns(take_rows(typed, rows), np.array([column]))
    series = cells.iloc[:, 0] if isinstance(cells, pd.DataFrame) else pd.Series(as_array(cells).ravel())
    return [None if pd.isna(cell) else cell for cell in series.tolist()]


def _direction(predictions: np.ndarray) -> Direction:
    if len(predictions) < 2 or np.ptp(predictions) <= 1e-12 * np.abs(predictions).max():
        return "mixed"
    # A step or a curve that never turns back has a direction too, however far it is from a line.
    steps = np.diff(predictions)
    steadiness = max(
        np.corrcoef(predictions, np.arange(len(predictions)))[0, 1],
        steps.sum() / np.abs(steps).sum(),
        key=abs,
    )
    return "mixed" if abs(steadiness) < _STEADY else "up" if steadiness > 0 else "down"
