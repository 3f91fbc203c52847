"""The geometry of the page's small effect charts. The browser draws them, so they cost no time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from fewer._assessment.effects import Effect
from fewer.report._evidence import predictions_in_words, value_in_words


def charts(effects: Sequence[Effect]) -> list[dict[str, Any]]:
    """Places run from 0 to 100. Each chart has its own scale, on which a weak effect stays flatter."""
    widest = max((np.ptp(effect.predictions) for effect in effects), default=0)
    return [_chart(effect, widest) for effect in effects]


def _chart(effect: Effect, widest: float) -> dict[str, Any]:
    predictions, said = effect.predictions, predictions_in_words(effect)
    span = np.sqrt(np.ptp(predictions) * widest) or 1
    heights = (50 + 100 * (predictions - (predictions.min() + predictions.max()) / 2) / span).round(1)
    values = [value_in_words(value) for value in effect.values]
    if not effect.is_ordered:
        return {
            "levels": [(values[at], heights[at], said[at]) for at in np.argsort(-predictions, kind="stable")]
        }
    known = np.array([value is not None for value in effect.values])
    numbers = np.array([_as_number(value) for value in effect.values if value is not None])
    places = (100 * (numbers - numbers[0]) / (np.ptp(numbers) or 1)).round(1) if known.any() else numbers
    return {
        "points": list(zip(places.tolist(), (100 - heights[known]).round(1).tolist(), strict=True)),
        "first": values[0],
        "last": values[len(numbers) - 1],
        "when_missing": None if known.all() else said[-1],
    }


def _as_number(value: Any) -> float:
    return (
        value.timestamp()
        if isinstance(value, datetime)
        else value.total_seconds()
        if isinstance(value, pd.Timedelta)
        else float(value)
    )
