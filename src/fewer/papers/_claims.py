"""What a paper claims, and the rules that decide whether a rerun supports it."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from fewer.papers._figures import ResultFigure
from fewer.papers._tables import ResultTable, bootstrap_interval

HOLDS, NOT_SHOWN, FAILS = "holds", "not shown", "does not hold"


class Claim(NamedTuple):
    """A row of ``claims.csv``."""

    claim: str
    verdict: str
    ours: str
    published: str


class Findings(NamedTuple):
    """The content of a reproduction's page."""

    protocol: Sequence[str]
    claims: Sequence[Claim]
    sections: dict[str, Sequence[ResultTable | ResultFigure]]
    #: Parts of the paper that could not be run, and why.
    left_out: Sequence[str] = ()


def holds_if(condition: object) -> str:
    return HOLDS if condition else FAILS


class Gap(NamedTuple):
    """A mean difference, with its 95% bootstrap interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def between(cls, first: pd.DataFrame, second: pd.DataFrame, by: str, metric: str = "accuracy") -> "Gap":
        """Pair two sets of records on the column ``by``, and resample its values."""
        gaps = first.groupby(by)[metric].mean() - second.groupby(by)[metric].mean()
        return cls(gaps.mean(), *bootstrap_interval(gaps))

    def __str__(self) -> str:
        return f"gap {self.mean:+.1f} [{self.low:+.1f}, {self.high:+.1f}]"

    @property
    def is_above(self) -> str:
        return HOLDS if self.low > 0 else FAILS if self.high < 0 else NOT_SHOWN

    @property
    def is_below(self) -> str:
        return Gap(-self.mean, -self.high, -self.low).is_above

    @property
    def is_not_below(self) -> str:
        return holds_if(self.high >= 0)
