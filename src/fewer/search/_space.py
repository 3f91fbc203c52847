"""Which columns stand behind each bit of a search."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from fewer._core.labels import column_positions, labels_of
from fewer._core.table import Table, constant_columns
from fewer._run import Limits, Masks

_ALWAYS, _NEVER = -2, -1


class Space:
    """The subsets that a search may return.

    A feature group is one bit, and so is any other column, except that kept, constant and set-aside
    columns have none. So no search can break ``keep`` or ``feature_groups``.

    Attributes
    ----------
    bit_of : ndarray of shape (n_columns,)
        Each column's bit; negative for a column that has none.
    kept : ndarray of shape (n_columns,)
        Marks the columns that every subset holds.
    limits : Limits
    """

    def __init__(
        self,
        X: Table,
        *,
        min_features: int = 1,
        max_features: int | None = None,
        keep: Any = None,
        feature_groups: Any = None,
        set_aside: Collection[int] = (),
    ) -> None:
        unit_of = _units(X, feature_groups)
        candidates = ~np.isin(np.arange(X.shape[1]), list(set_aside))
        self.kept = np.isin(unit_of, unit_of[column_positions(X, keep, "keep")]) & candidates
        free = np.isin(unit_of, unit_of[candidates & ~constant_columns(X)]) & candidates & ~self.kept
        self.bit_of = np.where(self.kept, _ALWAYS, _NEVER)
        _, self.bit_of[free], weights = np.unique(unit_of[free], return_inverse=True, return_counts=True)
        self.limits = _limits(weights, int(self.kept.sum()), min_features, max_features, X.shape)

    @property
    def usable(self) -> Masks:
        """Marks the columns that some subset may hold."""
        return self.bit_of != _NEVER

    def columns(self, masks: Masks) -> Masks:
        """Turn bit masks into column masks."""
        padded = np.zeros((*masks.shape[:-1], masks.shape[-1] + 2), dtype=bool)
        padded[..., :-2] = masks
        padded[..., _ALWAYS] = True
        return padded.take(self.bit_of, axis=-1)

    def strongest(self, values: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """For each bit, the largest of the values whose source column it covers."""
        bits = self.bit_of[sources]
        result = np.full(self.limits.n_bits, -np.inf)
        np.maximum.at(result, bits[bits >= 0], values[bits >= 0])
        return result


def _units(X: Table, feature_groups: Any) -> np.ndarray:
    """Label each column by the first column of its group."""
    unit_of = np.arange(X.shape[1])
    if feature_groups is None:
        return unit_of
    grouped = np.zeros(X.shape[1], dtype=bool)
    for group in feature_groups.values() if isinstance(feature_groups, Mapping) else feature_groups:
        if isinstance(group, str) or not np.iterable(group):
            raise ValueError(
                f"feature_groups must hold lists of columns, such as [[0, 1], [2, 3]], not {group!r}."
            )
        members = column_positions(X, group, "feature_groups")
        if len(shared := members[grouped[members]]):
            raise ValueError(f"Column {labels_of(X)[shared[0]]!r} is in more than one of feature_groups.")
        grouped[members] = True
        unit_of[members] = members.min(initial=X.shape[1])
    return unit_of


def _limits(
    weights: np.ndarray, n_kept: int, smallest: int, largest: int | None, shape: tuple[int, int]
) -> Limits:
    check_scalar(smallest, "min_features", Integral, min_val=1)
    usable = n_kept + int(weights.sum())
    if not usable:
        raise ValueError(
            f"Every column of X is constant (n_samples={shape[0]}), so there is nothing to select."
        )
    if largest is not None:
        check_scalar(largest, "max_features", Integral, min_val=1)
        if smallest > largest:
            raise ValueError(f"min_features={smallest} is above max_features={largest}.")
        if n_kept > largest:
            raise ValueError(f"keep holds {n_kept} columns, which is above max_features={largest}.")
    if smallest > usable:
        which = " that are neither constant nor set aside" if usable < shape[1] else ""
        raise ValueError(f"min_features={smallest} is above the {usable} feature(s) of X{which}.")
    limits = Limits(weights, max(int(smallest), n_kept), min(int(largest or usable), usable), n_kept)
    if not limits.reachable():
        raise ValueError(
            f"No choice of whole feature_groups has between min_features={smallest} "
            f"and max_features={largest} columns."
        )
    return limits
