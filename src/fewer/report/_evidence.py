"""The evidence for each kept column in words, for the terminal and for the page."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from fewer._assessment import Assessment
from fewer._assessment.effects import Effect
from fewer._core.names import column_name, printable

NOT_CAUSE = "Effects show how the model's prediction moves, and not what causes the target."


@dataclass(frozen=True, eq=False)
class ColumnEvidence:
    """Text that is empty where a figure is not known."""

    name: str
    loss: str
    interval: str
    is_needed: bool
    q_value: str
    n_folds: int
    effect: Effect | None

    @property
    def ends(self) -> tuple[int, int]:
        """The two points that sum the effect up: the first and last of a trend, or the lowest and highest."""
        assert self.effect is not None
        predictions = self.effect.predictions
        if self.effect.direction == "mixed":
            first, second = int(predictions.argmin()), int(predictions.argmax())
            return (min(first, second), max(first, second)) if self.effect.is_ordered else (first, second)
        return 0, max(at for at, value in enumerate(self.effect.values) if value is not None)

    @property
    def span(self) -> str:
        """Such as "12% at 18; 40% at 65"."""
        if self.effect is None:
            return ""
        effect, (first, second) = self.effect, self.ends
        if effect.predictions[first] == effect.predictions[second]:
            return "no change by itself"
        said = predictions_in_words(effect)
        return "; ".join(f"{said[at]} at {value_in_words(effect.values[at])}" for at in (first, second))


def kept_columns(result: Assessment) -> list[ColumnEvidence]:
    """The selected columns, the most missed first."""
    say, kept = result.wording, result.columns[result.columns["selected"]]
    kept = kept.sort_values(["loss_if_dropped", "frequency"], ascending=False, kind="stable")
    return [
        ColumnEvidence(
            column_name(label),
            ""
            if math.isnan(row["loss_if_dropped"])
            else say.change(row["loss_if_dropped"]).removeprefix("+"),
            ""
            if math.isnan(row["loss_low"])
            else " to ".join(say.change(row[end]).removeprefix("+") for end in ("loss_low", "loss_high")),
            say.shows_above(row["loss_low"], 0),
            q_in_words(row["q_value"]),
            round(row["frequency"] * len(result.folds)),
            result.effects.get(label),
        )
        for label, row in zip(kept.index, kept.to_dict("records"), strict=True)
    ]


def q_in_words(q_value: float) -> str:
    return (
        ""
        if math.isnan(q_value)
        else "<0.001"
        if q_value < 0.001
        else f"{q_value:.3f}"
        if q_value < 0.1
        else f"{q_value:.2f}"
    )


def subject_of(effect: Effect, target: str) -> str:
    """What an effect's predictions are of."""
    if effect.measure == "value":
        return printable(
            f"predicted {target}" if effect.about is None else f"predicted output {effect.about}"
        )
    return printable(f"{'chance' if effect.measure == 'probability' else 'score'} of class {effect.about}")


def predictions_in_words(effect: Effect) -> list[str]:
    """With enough digits to tell them apart."""
    is_share = effect.measure == "probability"
    values = effect.predictions * (100 if is_share else 1)
    decimals = int(np.clip(1 - math.floor(math.log10(np.ptp(values) or 1)), 0, 2 if is_share else 12))
    return [f"{value:z,.{decimals}f}{'%' * is_share}" for value in values]


def value_in_words(value: Any) -> str:
    if value is None:
        return "missing"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return printable(value)
    # A year reads badly with a comma.
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}".replace("1e+04", "10,000")
