"""Column labels as JSON. Text and numbers stand for themselves; any other label is ``{kind: value}``."""

import datetime
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def encode_label(label: Any) -> Any:
    """A label of no known kind is kept as its text, by which a frame's column is still found."""
    if isinstance(label, np.datetime64 | np.timedelta64):
        label = pd.Index([label])[0]
    label = label.item() if isinstance(label, np.generic) else label
    match label:
        case float() if not math.isfinite(label):
            return {"number": str(label)}
        case str() | int() | float():
            return label
        case None:
            return {"none": None}
        case tuple():
            return {"tuple": list(map(encode_label, label))}
        case datetime.datetime() if label is not pd.NaT:
            return {"timestamp": [label.isoformat(), getattr(label.tzinfo, "key", None)]}
        case datetime.date() if label is not pd.NaT:
            return {"date": label.isoformat()}
        case datetime.timedelta():
            return {"duration": pd.Timedelta(label).isoformat()}
        case pd.Period():
            return {"period": [label.start_time.isoformat(), label.freqstr]}
        case pd.Interval():
            return {"interval": [encode_label(label.left), encode_label(label.right), label.closed]}
    return str(label)


def decode_label(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    ((kind, value),) = saved.items()
    return _DECODERS[kind](value)


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "number": float,
    "none": lambda _: None,
    "tuple": lambda parts: tuple(map(decode_label, parts)),
    "timestamp": lambda parts: (
        pd.Timestamp(parts[0]).tz_convert(parts[1]) if parts[1] else pd.Timestamp(parts[0])
    ),
    "date": datetime.date.fromisoformat,
    "duration": pd.Timedelta,
    "period": lambda parts: pd.Period(*parts),
    "interval": lambda parts: pd.Interval(decode_label(parts[0]), decode_label(parts[1]), parts[2]),
}
