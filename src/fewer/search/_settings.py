"""Checks on a method's settings, with errors that name the setting."""

from numbers import Integral, Real

from sklearn.utils import check_scalar


def check_counts(search: object, *names: str, at_least: int = 1) -> None:
    for name in names:
        check_scalar(getattr(search, name), name, Integral, min_val=at_least)


def check_shares(search: object, *names: str) -> None:
    for name in names:
        check_between(search, name, 0, 1)


def check_sizes(search: object, *names: str) -> None:
    """Each must be a count of at least 1, or a share given as a float."""
    for name in names:
        value = getattr(search, name)
        if not (
            int(value) >= 1 if isinstance(value, Integral) else isinstance(value, float) and 0 < value <= 1
        ):
            raise ValueError(f"{name} must be a count from 1 or a share in (0, 1], not {value!r}.")


def as_count(size: float, total: int) -> int:
    """Read a setting that :func:`check_sizes` accepts as a count from 1 to ``total``."""
    return min(total, int(size) if isinstance(size, Integral) else max(1, round(size * total)))


def check_between(search: object, name: str, low: float, high: float) -> None:
    value = getattr(search, name)
    check_scalar(value, name, Real)
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value!r}.")


def check_choice(search: object, name: str, *choices: str) -> None:
    if (value := getattr(search, name)) not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
