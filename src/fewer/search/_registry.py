"""The searches that have a short name."""

from collections.abc import Callable
from functools import partial

from sklearn.base import clone

from fewer.search._auto import Auto
from fewer.search._base import Method
from fewer.search._baselines import Exhaustive, RandomSearch
from fewer.search._brainstorm import BSO, BinaryBSO, ObjectiveSpaceBSO
from fewer.search._colonies import AntColony, BeeColony
from fewer.search._filters import ANFS, MRMR, UFAM, UPFS, GPmtfs
from fewer.search._forest import FSFOA, FSFOACD, FSLSFOA
from fewer.search._genetic import GA
from fewer.search._sequential import SBFS, SBS, SFFS, SFS
from fewer.search._swarm import PSO, TwoStageBPSO

SEARCHES: dict[str, Callable[[], Method]] = {
    "auto": Auto,
    "fslsfoa": FSLSFOA,
    "bso": BSO,
    "sfs": SFS,
    "sbs": SBS,
    "sffs": SFFS,
    "sbfs": SBFS,
    "random": RandomSearch,
    "mrmr": MRMR,
    "upfs": UPFS,
    "anfs": ANFS,
    "ufam": UFAM,
    "fsfoa": FSFOA,
    "fsfoacd": FSFOACD,
    "ga": GA,
    "pso": PSO,
    "pso-3-1": partial(PSO, start="large"),
    "pso-4-1": partial(PSO, start="mixed"),
    "pso-4-2": partial(PSO, start="mixed", rule="tie"),
    "bpso-2stage": TwoStageBPSO,
    "abc": BeeColony,
    "aco": AntColony,
    "exhaustive": Exhaustive,
    "bso-os": ObjectiveSpaceBSO,
    "binary-bso": BinaryBSO,
    "gpmtfs": GPmtfs,
}


def resolve_search(search: str | Method) -> Method:
    """A private settings object for a short name or for the caller's object."""
    if isinstance(search, Method):
        return clone(search)
    if isinstance(search, str) and search.lower() in SEARCHES:
        return SEARCHES[search.lower()]()
    raise ValueError(f"There is no search {search!r}. The names are {', '.join(SEARCHES)}.")
