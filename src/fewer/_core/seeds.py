"""Randomness that comes from one seed and never touches NumPy's global state."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

RandomState = int | np.random.Generator | np.random.RandomState | None

_SEED_LIMIT = 2**31 - 1


def as_seed(random_state: RandomState) -> int:
    """Reduce any ``random_state`` to the integer that repeats the run."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_SEED_LIMIT))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(_SEED_LIMIT))
    if isinstance(random_state, Integral) and 0 <= random_state < 2**32:
        return int(random_state)
    raise ValueError(
        f"random_state must be None, a generator or a whole number from 0 to 2**32 - 1, not {random_state!r}."
    )


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Clone an estimator, giving ``seed`` to each of its parts that has none."""
    copy = clone(estimator)
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(unseeded, seed))


def tie_order(n_rows: int) -> np.ndarray:
    """The one fixed shuffle that breaks ties between rows. File order would favour the first class."""
    return np.random.default_rng(n_rows).permutation(n_rows)
