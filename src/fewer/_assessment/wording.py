"""An assessment in plain words. No sentence may say more than the figures beside it."""

import math
from dataclasses import dataclass
from typing import Any

from fewer._core.names import column_name, counted, listed, printable

#: The false discovery rate at which columns are counted as related to the target.
DISCOVERY_RATE = 0.05
# The customary reading of a stability index, from the top.
_AGREEMENT = (
    (0.75, "The folds agree well on the columns"),
    (0.4, "The folds agree on some columns and differ on others"),
    (-math.inf, "The folds agree little, so other rows would give other columns"),
)


@dataclass(frozen=True)
class Caution:
    """A sentence that may name columns, which can be renamed until it is shown."""

    opening: str
    columns: tuple[Any, ...] = ()
    ending: str = ""

    def __str__(self) -> str:
        names = listed([column_name(label) for label in self.columns], 5)
        return printable(f"{self.opening}{names}{self.ending}")


def sentences(result: Any) -> dict[str, str]:
    """``result`` is an ``Assessment``."""
    parts = {
        "verdict": _verdict(result),
        "score": _score(result),
        "kept": _kept(result),
        "baseline": _baseline(result),
        "related": _related(result),
        "stability": _stability(result),
        "model": _model(result),
        "method": method(result),
        "folds": result.plan.note,
    }
    return {topic: sentence for topic, sentence in parts.items() if sentence}


def _verdict(result: Any) -> str:
    low, high = result.difference_interval
    is_better, is_worse = result.wording.shows_above(low, 0), result.wording.shows_above(0, high)
    all_better = " All columns together do clearly better." * (is_worse and result.baseline > result.chance)
    if not math.isnan(result.kept_alone):
        if not result.found and result._leads_clearly:
            return (
                "Nothing was found beyond the kept columns: the others help this model only by standing "
                "in for them."
            )
        if not result.found:
            return (
                "Nothing was found beyond the kept columns: on held-out rows no other adds to them."
                + all_better
            )
        if result._leads_clearly:
            return "The selection predicts better than the kept columns alone." + all_better
        return (
            "The other columns say something about the target that the kept ones do not, "
            f"but they do not clearly raise the {result.wording.title}.{all_better}"
        )
    if not result.found and not math.isnan(result.chance_p_value):
        return (
            "Nothing was found: on held-out rows the selection cannot be told from chance, "
            f"so do not rely on these columns.{all_better}"
        )
    if not result._leads_clearly and not math.isnan(result.chance):
        how = "no better than a guess" if result.score <= result.chance else "not clearly above a guess"
        return (
            f"The columns say something about the target, but this model's {result.wording.title} is "
            f"{how}.{all_better}"
        )
    if not result.settings["selects"]:
        return "The model predicts better than chance. It has no selecting step to leave out."
    if math.isnan(low):
        return "The selection predicts better than chance."
    if _kept_everything(result):
        return "The selection predicts better than chance, and it kept every column."
    if is_better or is_worse:
        return f"The selection predicts {'better' if is_better else 'worse'} than all columns do."
    return "The selection predicts better than chance, and not clearly better or worse than all columns."


def _kept_everything(result: Any) -> bool:
    return bool((result.frequencies == 1).sum() == result.n_candidates)


def _score(result: Any) -> str:
    say, settings = result.wording, result.settings
    text = f"Held-out {say.title}{' within periods' * settings['by_period']}: {say.value(result.score)}"
    if not math.isnan(result.interval[0]):
        text += f" (95% interval {say.value(result.interval[0])} to {say.value(result.interval[1])})"
    guess = "mean" if settings["task"] == "regression" else "commonest class"
    guess = (
        "at random"
        if result._guesses_at_random
        else f"each period's {guess}"
        if settings["by_period"]
        else f"the {guess}"
    )
    references = {f"Guessing {guess}": result.chance, "Repeating the last value": result.last_value}
    return " ".join(
        [
            f"{text}.",
            *(f"{how}: {say.value(score)}." for how, score in references.items() if not math.isnan(score)),
        ]
    )


def _change(result: Any, difference: float, interval: tuple[float, float]) -> str:
    say = result.wording
    return (
        f"{say.change(difference)}{say.change_unit} (95% interval {say.change(interval[0])} to "
        f"{say.change(interval[1])})"
    )


def _kept(result: Any) -> str:
    if math.isnan(result.kept_alone):
        return ""
    return (
        f"With the kept columns alone: {result.wording.value(result.kept_alone)}. "
        "The others change that by "
        f"{_change(result, result.score - result.kept_alone, result.added_interval)}."
    )


def _baseline(result: Any) -> str:
    if result.baseline_failure is not None:
        return f"The model fails on all columns: {result.baseline_failure}"
    if _kept_everything(result) and not result.difference:
        return ""
    return (
        f"With all {result.n_candidates:,} columns: {result.wording.value(result.baseline)}. "
        f"Selecting changes that by {_change(result, result.difference, result.difference_interval)}."
    )


def _related(result: Any) -> str:
    q_values = result.columns.loc[~result._is_kept, "q_value"].dropna()
    if q_values.empty:
        return ""
    count = int((q_values <= DISCOVERY_RATE).sum())
    among = (
        f"the other {counted(len(q_values), 'column')}" if result._kept else counted(len(q_values), "column")
    )
    return (
        f"Of {among}, {f'{count:,}' if count else 'none'} {'are' if count > 1 else 'is'} clearly "
        "related to the target"
        f"{' beyond the kept ones' * bool(result._kept)}, at a false discovery rate of {DISCOVERY_RATE:.0%}."
    )


def _stability(result: Any) -> str:
    if math.isnan(result.stability) or _kept_everything(result):
        return ""
    agreement = next(text for least, text in _AGREEMENT if result.stability >= least)
    least, most = result.sizes.min(), result.sizes.max()
    sizes = f"{least:,} each" if least == most else f"between {least:,} and {most:,}"
    return f"{agreement} (stability {result.stability:z.2f}). They kept {sizes}."


def _model(result: Any) -> str:
    counts = result.folds["model"].value_counts()
    if len(counts) == 1:
        return f"The model: {counts.index[0]}."
    parts = [f"{name} in {counted(count, 'fold')}" for name, count in counts.items()]
    return f"Each fold chose its model: {', '.join(parts)}."


def method(result: Any) -> str:
    settings = result.settings
    if settings["n_folds"] == 1:
        text = f"The selection was repeated without {len(result.predictions):,} rows, and tested on those"
    else:
        text = f"The selection was repeated in {settings['n_folds']} folds, and tested on rows it never saw"
    if settings["time_ordered"]:
        return f"{text}, which always came later."
    return (
        f"{text}."
        if settings["n_groups"] in (None, settings["n_rows"])
        else f"{text}, with each group kept whole."
    )
