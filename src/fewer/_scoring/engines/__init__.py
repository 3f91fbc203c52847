"""Compiled stand-ins for models, one a file. ``base`` describes the interface."""

from importlib import import_module
from typing import Any

from fewer._core.models import traits_of
from fewer._scoring.engines.base import Engine, EngineUnsupported


def engine_for(model: Any) -> type[Engine]:
    """The engine that serves this type of model."""
    name = type(model).__name__
    if name == "Pipeline":
        raise EngineUnsupported(f"{type(model[0]).__name__} is not a column-wise step that gives an array")
    if path := traits_of(model).engine:
        module, _, attribute = path.partition(".")
        engine: type[Engine] = getattr(import_module(f"{__name__}.{module}"), attribute)
        if type(model) in engine.models:
            return engine
    raise EngineUnsupported(f"there is none for {name}")


def sparse_engine_for(model: Any) -> type[Engine]:
    """The engine that serves this model on a table that has to stay sparse. Its folds come sparse."""
    if engine_for(model).name != "knn":
        raise EngineUnsupported("the sparse table is too large to be made dense")
    from fewer._scoring.engines.sparse_knn import SparseNeighboursEngine

    return SparseNeighboursEngine
