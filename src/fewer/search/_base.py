"""Checks on a search's settings, with errors that name the setting.

What every search and method has in common.
"""

from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from fewer._core.memory import check_memory
from fewer._core.table import Table
from fewer._run import Budget, Masks, Run
from fewer.search._problem import Problem
from fewer.search._space import Space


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


class Search(BaseEstimator):
    """Settings of one way to choose a subset. The constructor only stores them.

    A search that needs nothing but scores overrides :meth:`explore`, and then serves both
    ``FeatureSelector`` and ``FAMBSOClassifier``. A method that looks at the table overrides
    :meth:`select`.
    """

    #: Folds used when the selector is given no ``cv``.
    default_folds: ClassVar[int] = 5
    #: False for a method that also implements :meth:`select_unlabelled`.
    needs_target: ClassVar[bool] = True
    #: Whether the default folds of a tall table are cut from a sample of its rows, whatever the model.
    samples_rows: ClassVar[bool] = False

    def check_memory_for(self, run: Run) -> None:
        """Refuse a search that cannot fit in memory. An individual takes at least eight bytes a bit."""
        for name in ("population", "area_limit"):
            if isinstance(count := getattr(self, name, None), Integral):
                job = f"{type(self).__name__} with {name}={count} on masks of {run.n_bits:,} bits"
                check_memory(8 * int(count) * run.n_bits, job, f"Lower {name}, or use fewer columns.")

    def select(self, problem: "Problem") -> None:
        """Choose among the columns of ``problem``, leaving the winner in ``problem.run``."""
        self.explore(problem.run)

    def select_unlabelled(self, X: Table, space: Space, rng: np.random.Generator, budget: Budget) -> Masks:
        """Choose the bits of ``space`` from the columns alone."""
        raise NotImplementedError

    def explore(self, run: Run) -> None:
        """Pass batches of masks to ``run.score``. The fittest wins unless ``run.nominate`` names another."""
        raise ValueError(
            f"{type(self).__name__} needs a table of columns, so only FeatureSelector can use it. "
            "Choose a search that needs nothing but scores, such as bso, ga or pso."
        )
