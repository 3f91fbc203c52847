"""Which columns do I need, and what do I lose without the rest?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewer._assessment import assess, compare, q_values
    from fewer._fam_bso import FAMBSOClassifier
    from fewer._io.read_table import read_table
    from fewer._io.saved.store import load, save
    from fewer._models.elm import ELM
    from fewer._models.fuzzy_artmap import FuzzyARTMAP
    from fewer._models.gpmtfs import GPmtfsClassifier
    from fewer._motion import MotionFeatures
    from fewer._scoring import SubsetScorer
    from fewer._selector import FeatureSelector
    from fewer.report._report import Report

__all__ = [
    "ELM",
    "FAMBSOClassifier",
    "FeatureSelector",
    "FuzzyARTMAP",
    "GPmtfsClassifier",
    "MotionFeatures",
    "Report",
    "SubsetScorer",
    "assess",
    "compare",
    "load",
    "q_values",
    "read_table",
    "save",
]

# Imported on first use, so that `fewer --help` does not wait for scikit-learn.
_HOMES = {
    "ELM": "fewer._models.elm",
    "FAMBSOClassifier": "fewer._fam_bso",
    "FeatureSelector": "fewer._selector",
    "FuzzyARTMAP": "fewer._models.fuzzy_artmap",
    "GPmtfsClassifier": "fewer._models.gpmtfs",
    "MotionFeatures": "fewer._motion",
    "Report": "fewer.report._report",
    "SubsetScorer": "fewer._scoring",
    "assess": "fewer._assessment",
    "compare": "fewer._assessment",
    "load": "fewer._io.saved.store",
    "q_values": "fewer._assessment",
    "read_table": "fewer._io.read_table",
    "save": "fewer._io.saved.store",
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("fewer.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'fewer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
