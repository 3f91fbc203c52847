"""The parameters of ``FeatureSelector``, which documents them."""

import os
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any

from fewer._core.seeds import RandomState
from fewer._core.table import Table
from fewer._selector.trace import Status
from fewer.search._base import Method
from fewer.search._space import Space


@dataclass(eq=False, repr=False)
class Settings:
    estimator: Any = "auto"
    _: KW_ONLY
    search: str | Method = "auto"
    task: str | None = None
    scoring: Any = None
    cv: Any = None
    min_features: int = 1
    max_features: int | None = None
    max_loss: float | None = None
    keep: Any = None
    use: Any = None
    feature_groups: Any = None
    max_evals: int | None = None
    max_time: float | None = None
    callback: Callable[[Status], object] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    engine: str = "auto"
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: int = 0

    def _space(self, X: Table, set_aside: Collection[int] = ()) -> Space:
        return Space(
            X,
            min_features=self.min_features,
            max_features=self.max_features,
            keep=self.keep,
            feature_groups=self.feature_groups,
            set_aside=set_aside,
        )
