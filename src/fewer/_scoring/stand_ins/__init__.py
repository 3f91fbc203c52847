"""Light models that imitate boosted trees and linear models, at a small part of their cost.

Unlike an engine, a stand-in does not give the real model's answers. It gives scores that rise and fall
with them, which is what ranking columns and tuning need.
"""

import numpy as np

from fewer._core.coded import CodedTable
from fewer._core.models import StandInName
from fewer._core.target import Target
from fewer._scoring.stand_ins.base import StandIn
from fewer._scoring.stand_ins.booster import Booster
from fewer._scoring.stand_ins.linear import LinearModel


def make_stand_in(
    name: StandInName, table: CodedTable, target: Target, seen: np.ndarray | None = None
) -> StandIn:
    return Booster(table, target, seen) if name == "booster" else LinearModel(table, target, seen)
