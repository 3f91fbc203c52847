"""Ways to choose a subset. Each is a settings object, and has a short name in ``SEARCHES``."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fewer.search._registry import import_class, search_entries, searches

if TYPE_CHECKING:
    from fewer.search._auto import Auto
    from fewer.search._base import Method, Search, UnsupervisedMethod
    from fewer.search._baselines import Exhaustive, RandomSearch
    from fewer.search._brainstorm import BSO, BinaryBSO, ObjectiveSpaceBSO
    from fewer.search._colonies import AntColony, BeeColony
    from fewer.search._filters import ANFS, MRMR, UFAM, UPFS, GPmtfs
    from fewer.search._forest import FSFOA, FSFOACD, FSLSFOA
    from fewer.search._genetic import GA
    from fewer.search._sequential import SBFS, SBS, SFFS, SFS
    from fewer.search._swarm import PSO, TwoStageBPSO

    SEARCHES: dict[str, Callable[[], Method]]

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


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `fewer methods` can read the catalogue without scikit-learn.
    if name == "SEARCHES":
        return searches()
    bases = "_base.Method", "_base.Search", "_base.UnsupervisedMethod"
    for path in (*bases, *(entry.path for entry in search_entries())):
        if path.endswith(f".{name}"):
            return import_class(path)
    raise AttributeError(f"module 'fewer.search' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
