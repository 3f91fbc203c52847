"""The Python that repeats a selection and its assessment."""

import inspect
import math
import sys
from collections.abc import Mapping
from copy import copy
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fewer._assessment import Assessment, assess
from fewer._core.metrics import CUSTOM
from fewer._selector import FeatureSelector

# These change no result, or only by stopping the search, which max_evals repeats.
_INCIDENTAL = ("n_jobs", "verbose", "callback", "checkpoint")
MAX_ITEMS = 200


def budget_that_repeats(selector: FeatureSelector) -> int | None:
    """The ``max_evals`` to use for a search that the clock, a callback or Ctrl-C stopped."""
    stopped = selector.stop_reason_ in ("max_time", "callback", "interrupted")
    return selector.n_evals_ if stopped and selector.n_evals_ else None


def rerun_cautions(selector: FeatureSelector, assessment: Assessment | None) -> list[str]:
    lines = []
    if budget_that_repeats(selector):
        lines.append(
            "The search was stopped early. A limit on the subsets scored stops it at the same place."
        )
    if assessment and (selector.max_time or selector.callback) and assessment.folds["cut_short"].any():
        lines.append(
            "Searches in the folds were stopped early, so the held-out figures may differ in a rerun."
        )
    return lines


def _used(rows: dict[str, Any], assessment: Assessment | None) -> list[str]:
    """Which of ``rows`` the run had. An assessment knows, also if the caller did not pass them again."""
    used = {name: value is not None for name, value in rows.items()}
    if assessment is not None:
        used["groups"] = assessment.settings["n_groups"] is not None
        used["sample_weight"] = assessment.settings["weighted"]
    return [name for name in used if used[name]]


def _settings(selector: FeatureSelector) -> dict[str, Any]:
    settings = {name: value for name, value in _changed(selector).items() if name not in _INCIDENTAL}
    settings["random_state"] = selector.seed_
    if "scoring" in settings:
        settings["scoring"] = selector.scoring_
    if budget := budget_that_repeats(selector):
        settings.pop("max_time", None)
        settings["max_evals"] = budget
    return settings


def as_python(
    selector: FeatureSelector,
    assessment: Assessment | None,
    rows: dict[str, Any],
) -> str:
    """``rows`` are ``y``, ``groups`` and ``sample_weight``. What cannot be written is left as a variable."""
    source, settings = _Source(), _settings(selector)
    given = ["X", *_used(rows, assessment)]
    data = ", ".join(name if name in ("X", "y") else f"{name}={name}" for name in given)
    source.variables += given
    arguments = "".join(f"    {name}={source.of(value, name)},\n" for name, value in settings.items())
    opening = "(\n" if arguments else "("
    lines = [f"selector = {source.name_of(type(selector))}{opening}{arguments}).fit({data})"]
    if assessment is not None:
        assessed, options = _assessed(settings, assessment, source), _assess_options(assessment, source)
        lines.append(f"held_out = {source.name_of(assess)}({assessed}, {data}, {options})")
    if selector.resized_:
        lines.append(f"selector = selector.resized(n_features={selector.support_.sum()})")
    heading = f"# As in the first run: {', '.join(source.variables)}"
    return "\n".join([*source.import_lines(), "", heading, *lines])


def _assessed(settings: dict[str, Any], assessment: Assessment, source: _Source) -> str:
    """The selector as it was assessed, which may be without the seed or the budget that repeats its fit."""
    changes = [
        f"{name}={value!r}"
        for name, value in assessment._search_settings.items()
        if value != settings.get(name)
    ]
    if assessment._was_fitted and not changes:
        return "selector"
    # A copy keeps its selection, and a clone has the assessment make one.
    twin = f"{source.name_of(copy if assessment._was_fitted else clone)}(selector)"
    return f"{twin}.set_params({', '.join(changes)})" if changes else twin


def _assess_options(assessment: Assessment, source: _Source) -> str:
    options, plan = [], assessment.plan
    if plan.cv is not None:
        options.append(f"cv={source.of(plan.cv, 'outer_cv')}")
    if assessment.metric != CUSTOM:
        options.append(f"scoring={assessment.metric!r}")
    elif assessment._scoring_given:
        options.append(f"scoring={source.variable('outer_scoring')}")
    return ", ".join([*options, f"random_state={plan.seed}"])


def _changed(thing: Any) -> dict[str, Any]:
    """The constructor's arguments that differ from their defaults."""
    parameters = inspect.signature(type(thing)).parameters
    # Repeated splitters keep some of theirs in cvargs.
    held = {**vars(thing), **getattr(thing, "cvargs", {})}
    if hasattr(thing, "get_params"):
        held = thing.get_params(deep=False)
    elif not held.keys() >= parameters.keys():
        raise _Unwritable
    else:
        held = {name: held[name] for name in parameters}
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    order = [name for name in {**parameters, **held} if name in held]
    return {name: held[name] for name in order if not _is_default(held[name], defaults.get(name))}


def _is_default(value: Any, default: Any) -> bool:
    plain = type(value) is type(default) and isinstance(value, str | int | float)
    return value is default or (plain and value == default)


class _Unwritable(Exception):
    """A value that no short expression rebuilds."""


class _Source:
    """Writes values as expressions, and gathers the imports and variables that these need."""

    def __init__(self) -> None:
        self.imports: set[tuple[str, str]] = set()
        self.variables: list[str] = []

    def of(self, value: Any, name: str) -> str:
        imports = set(self.imports)
        try:
            return self._expression(value)
        except _Unwritable:
            self.imports = imports
            return self.variable(name)

    def import_lines(self) -> list[str]:
        homes = groupby(sorted(self.imports), key=lambda entry: entry[0])
        return [f"from {home} import {', '.join(name for _, name in entries)}" for home, entries in homes]

    def variable(self, name: str) -> str:
        self.variables.append(name)
        return name

    def name_of(self, thing: Any) -> str:
        """Import a class or function from the shortest path that offers it."""
        name, parts = getattr(thing, "__name__", ""), (getattr(thing, "__module__", None) or "").split(".")
        for end in range(1, len(parts) + 1):
            home = ".".join(parts[:end])
            if home != "__main__" and getattr(sys.modules.get(home), name, None) is thing:
                self.imports.add((home, name))
                return name
        raise _Unwritable

    def _expression(self, value: Any) -> str:
        if isinstance(value, np.generic | pd.Index) or (isinstance(value, np.ndarray) and value.ndim == 1):
            value = value.tolist()
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, pd.Timestamp):
            return f"{self.name_of(pd.Timestamp)}({value.isoformat()!r})"
        if value is None or isinstance(value, str | int | float | range):
            return repr(value)
        if isinstance(value, list | tuple | Mapping):
            return self._collection(value)
        if isinstance(value, type) or inspect.isroutine(value):
            return self.name_of(value)
        # A frozen estimator is its own clone, and its fit is not among its settings.
        rebuilt = hasattr(value, "get_params") or hasattr(value, "get_n_splits")
        if not rebuilt or type(value).__name__ == "FrozenEstimator":
            raise _Unwritable
        arguments = ", ".join(f"{name}={self._expression(item)}" for name, item in _changed(value).items())
        return f"{self.name_of(type(value))}({arguments})"

    def _collection(self, items: Any) -> str:
        if len(items) > MAX_ITEMS:
            raise _Unwritable
        if isinstance(items, Mapping):
            pairs = (f"{self._expression(key)}: {self._expression(item)}" for key, item in items.items())
            return f"{{{', '.join(pairs)}}}"
        inside = ", ".join(map(self._expression, items))
        return f"[{inside}]" if isinstance(items, list) else f"({inside}{',' * (len(items) == 1)})"
