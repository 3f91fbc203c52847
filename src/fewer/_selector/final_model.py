"""Fitting the model on the selected columns, now or after ``resized``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewer._core.models import fit_clone
from fewer._core.table import Table, take_columns
from fewer._run import Masks


@dataclass(eq=False)
class TrainingColumns:
    """A private copy of some columns. It lives in memory only: a pickle of it is None."""

    held: Masks
    cells: Table
    y: np.ndarray
    sample_weight: np.ndarray | None

    @classmethod
    def copy_from(
        cls, X: Table, held: Masks, y: np.ndarray, sample_weight: np.ndarray | None
    ) -> "TrainingColumns":
        return cls(
            held,
            take_columns(X, held).copy(),
            y.copy(),
            None if sample_weight is None else sample_weight.copy(),
        )

    def fit(self, estimator: Any, support: Masks) -> Any:
        """Fit a clone on ``support``; None if some of its columns are not held."""
        if (support & ~self.held).any():
            return None
        return fit_clone(estimator, take_columns(self.cells, support[self.held]), self.y, self.sample_weight)

    def __reduce__(self) -> tuple[Any, ...]:
        return _nothing, ()


def _nothing() -> None:
    return None
