"""The training cells that a selector keeps, so that ``resized`` can fit a smaller subset."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fewer._core.fold_plan import Rows
from fewer._core.table import take_columns
from fewer._run import Masks


@dataclass(eq=False)
class TrainingColumns:
    """A private copy of some columns. It lives in memory only: a pickle of it is None."""

    held: Masks
    rows: Rows

    @classmethod
    def copy_from(cls, rows: Rows, held: Masks) -> Self:
        return cls(held, deepcopy(replace(rows, X=take_columns(rows.X, held))))

    def of(self, support: Masks) -> Rows | None:
        """None if some of these columns are not held."""
        if np.any(support & ~self.held):
            return None
        return replace(self.rows, X=take_columns(self.rows.X, support[self.held]))

    def __reduce__(self) -> tuple[Any, ...]:
        return _nothing, ()


def _nothing() -> None:
    return None
