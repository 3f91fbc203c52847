"""Open prototypes as if-then rules, in their columns' own terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.preprocessing import TablePreprocessor
from fewer._models.prototypes import Prototypes

#: Complement coding moves a bound by a rounding error, which must not push its own row outside.
SLACK = 1e-12
_DIGITS = 6


@dataclass(frozen=True, repr=False)
class Condition:
    """What a rule asks of one column.

    Attributes
    ----------
    column : str
    low, high : float, Timestamp, Timedelta or None
        Inclusive bounds, rounded outwards to six digits or more. None where there is none.
    levels : tuple of str, or None
        For a text column, the values allowed. None among them stands for an empty cell.
    negated : bool
        The levels are the values ruled out.
    or_missing : bool
        The column had empty cells, and they fall within the bounds.
    """

    column: str
    low: Any = None
    high: Any = None
    levels: tuple[str | None, ...] | None = None
    negated: bool = False
    or_missing: bool = False

    def __repr__(self) -> str:
        if self.levels is not None:
            names = ["missing" if level is None else repr(level) for level in self.levels]
            listed = names[0] if len(names) == 1 else f"in ({', '.join(names)})"
            return f"{self.column} is {'not ' * self.negated}{listed}"
        low, high = _spelled(self.low), _spelled(self.high)
        if self.low is None or self.high is None:
            text = f"{self.column} <= {high}" if self.low is None else f"{self.column} >= {low}"
        else:
            text = f"{self.column} = {low}" if low == high else f"{low} <= {self.column} <= {high}"
        return f"({text} or missing)" if self.or_missing else text


def column_kinds(preparation: TablePreprocessor, rows: np.ndarray) -> np.ndarray:
    """For each column, what wording its conditions needs beyond what the preparation knows.

    A kind is "number", "flag" (two values only), "date" or "duration", with "?" added if cells were
    empty; or "text", with "+" added if some values were too rare to get a feature.
    """
    kinds = np.full(preparation.n_features_in_, "number", dtype="U9")
    missing = np.bincount(preparation.sources_, preparation.had_missing_) > 0
    filled = (preparation.fill_ - preparation.low_) / preparation.range_ * preparation.had_missing_
    kinds[preparation.sources_[((rows == 0) | (rows == 1) | (rows == filled)).all(axis=0)]] = "flag"
    for position, column in preparation.schema_.types.items():
        if column.kind in ("date", "duration"):
            kinds[position] = column.kind
    kinds[missing] += "?"
    for position in preparation.levels_:
        kinds[position] = "text" if rows[:, preparation.sources_ == position].any(axis=1).all() else "text+"
    return kinds


def read_condition(
    name: str, kind: str, preparation: TablePreprocessor, position: int, lower: np.ndarray, upper: np.ndarray
) -> Condition | None:
    """The condition that the box from ``lower`` to ``upper`` puts on a column, if it bounds it at all."""
    features = slice(*np.searchsorted(preparation.sources_, [position, position + 1]))
    lower, upper = lower[features], upper[features]
    low, span, fill = preparation.low_[features], preparation.range_[features], preparation.fill_[features]
    if kind.startswith("text"):
        return _on_levels(name, preparation.levels_[position], lower > SLACK, upper < 1 - SLACK, kind, fill)
    return _on_numbers(name, kind, *(float(values[0]) for values in (lower, upper, low, span, fill)))


def _on_levels(
    name: str,
    levels: list[str | None],
    required: np.ndarray,
    barred: np.ndarray,
    kind: str,
    shares: np.ndarray,
) -> Condition | None:
    # A level that no row or every row has is constant, and so is scaled to 0.
    barred = barred & (shares > 0) & (shares < 1)
    if not (required.any() or barred.any()):
        return None
    allowed = required if required.any() else ~barred
    negated = not required.any() and (kind == "text+" or barred.sum() < allowed.sum())
    listed = tuple(levels[at] for at in np.flatnonzero(barred if negated else allowed))
    return Condition(name, levels=listed, negated=bool(negated))


def _on_numbers(
    name: str, kind: str, lower: float, upper: float, low: float, span: float, fill: float
) -> Condition | None:
    has_floor, has_ceiling = lower > SLACK, upper < 1 - SLACK
    if not (has_floor or has_ceiling):
        return None
    if kind.endswith("?") and fill == low:  # a tick box: one value, or empty
        return Condition(name, levels=(None,), negated=has_floor)
    or_missing = kind.endswith("?") and lower - SLACK <= (fill - low) / span <= upper + SLACK
    if kind.startswith("flag"):
        if has_floor and has_ceiling and or_missing:
            return Condition(name, levels=(None,))
        if has_floor != has_ceiling:
            lower = upper = float(has_floor)
            has_floor = has_ceiling = True
    return Condition(
        name,
        _in_units(low + lower * span, span, kind, ROUND_FLOOR) if has_floor else None,
        _in_units(low + upper * span, span, kind, ROUND_CEILING) if has_ceiling else None,
        or_missing=or_missing,
    )


def _in_units(value: float, span: float, kind: str, rounding: str) -> Any:
    # Scaling and unscaling leave noise in the last digits, which must not be rounded outwards.
    value = round(value, 13 - math.floor(math.log10(span)))
    if kind.startswith(("date", "duration")):
        elapsed = pd.Timedelta(round(value * 1e6), "us")
        return pd.Timestamp(0).as_unit("us") + elapsed if kind.startswith("date") else elapsed
    leading = math.floor(math.log10(min(span, abs(value) or span)))
    step = Decimal(10) ** min(0, leading + 1 - _DIGITS)
    return float((Decimal(repr(value)) / step).to_integral_value(rounding) * step) + 0.0


def _spelled(bound: Any) -> str:
    return str(bound).removesuffix(".0").removesuffix(" 00:00:00")


@dataclass(frozen=True, repr=False)
class Rule:
    """One prototype in words. A row follows the nearest rule, even if it meets none in full.

    Attributes
    ----------
    number : int
        From 1, starting with the rule that decided the most training rows.
    prototype : int
        Its row of ``mask_``.
    conditions : tuple of Condition
    label
        The class that it gives.
    coverage, precision : float
        The share of rows that meet every condition, and the share of those that have its class.
    decides, accuracy : float
        The share of rows to which it is the nearest rule, and the share of those that have its class.
        A share of no rows is NaN.
    """

    number: int
    prototype: int
    conditions: tuple[Condition, ...]
    label: Any
    coverage: float
    precision: float
    decides: float
    accuracy: float

    def __repr__(self) -> str:
        premise = " and ".join(map(str, self.conditions)) or "anything"
        figures = f"coverage {percent(self.coverage)}, precision {percent(self.precision)}"
        return f"Rule {self.number}: if {premise} then {self.label} ({figures})"


@dataclass(frozen=True, repr=False)
class Explanation:
    """A prediction, the rule behind it, and the conditions of that rule which the row does not meet."""

    prediction: Any
    rule: Rule
    unmet: tuple[Condition, ...]

    def __repr__(self) -> str:
        if not self.unmet:
            return f"{self.prediction}, by {self.rule}"
        missed = ", ".join(map(str, self.unmet))
        return f"{self.prediction}, nearest to {self.rule}; not met: {missed}"


def percent(share: float) -> str:
    return "n/a" if np.isnan(share) else f"{share:.1%}"


def outside(rows: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    return (rows < lower - SLACK) | (rows > upper + SLACK)


def measure(boxes: Prototypes, rows: np.ndarray, labels: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Coverage, precision, share decided and accuracy: one row for each prototype."""
    counts = np.zeros((len(boxes.labels), 4))
    columns = np.ascontiguousarray(rows.T)
    for j, (lower, upper) in enumerate(zip(boxes.lower, boxes.upper, strict=True)):
        bounded = np.flatnonzero((lower > 0) | (upper < 1))
        # The narrowest interval goes first, which leaves few rows for the others to look at.
        first = np.argmin(upper - lower)
        near = np.flatnonzero(~outside(columns[first], lower[first], upper[first]))
        inside = near[~outside(rows[np.ix_(near, bounded)], lower[bounded], upper[bounded]).any(axis=1)]
        counts[j, :2] = len(inside), (labels[inside] == boxes.labels[j]).sum()
    counts[:, 2] = np.bincount(winners, minlength=len(counts))
    counts[:, 3] = np.bincount(winners, labels == boxes.labels[winners], minlength=len(counts))
    with np.errstate(invalid="ignore"):
        counts[:, 1::2] /= counts[:, ::2]
    counts[:, ::2] /= len(rows)
    return counts


def positions_among(classes: np.ndarray, y: Sequence[Any] | np.ndarray) -> np.ndarray:
    """Each label's position in ``classes``, or -1."""
    known = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([known.get(label, -1) for label in np.asarray(y).tolist()], dtype=np.intp)
