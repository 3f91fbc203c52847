"""Ways to choose a subset. Each is a settings object, and has a short name in ``SEARCHES``."""

from fewer.search._auto import Auto
from fewer.search._base import Method, Search, UnsupervisedMethod
from fewer.search._baselines import Exhaustive, RandomSearch
from fewer.search._brainstorm import BSO, BinaryBSO, ObjectiveSpaceBSO
from fewer.search._colonies import AntColony, BeeColony
from fewer.search._filters import ANFS, MRMR, UFAM, UPFS, GPmtfs
from fewer.search._forest import FSFOA, FSFOACD, FSLSFOA
from fewer.search._genetic import GA
from fewer.search._registry import SEARCHES
from fewer.search._sequential import SBFS, SBS, SFFS, SFS
from fewer.search._swarm import PSO, TwoStageBPSO

__all__ = [
    "ANFS",
    "BSO",
    "FSFOA",
    "FSFOACD",
    "FSLSFOA",
    "GA",
    "MRMR",
    "PSO",
    "SBFS",
    "SBS",
    "SEARCHES",
    "SFFS",
    "SFS",
    "UFAM",
    "UPFS",
    "AntColony",
    "Auto",
    "BeeColony",
    "BinaryBSO",
    "Exhaustive",
    "GPmtfs",
    "Method",
    "ObjectiveSpaceBSO",
    "RandomSearch",
    "Search",
    "TwoStageBPSO",
    "UnsupervisedMethod",
]
