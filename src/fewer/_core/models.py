"""The estimators that have a short name.

Fitting a copy of any estimator, the same way in a fold and on the whole table.
"""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fewer._core.preprocessing import TablePreprocessor
from fewer._core.seeds import seeded_clone, tie_order
from fewer._core.table import Table, take_rows
from fewer._core.target import Task


@dataclass(frozen=True)
class _Recipe:
    # By name, because importing every model would slow each start.
    module: str
    classifier: str
    regressor: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    takes_sparse: bool = True


_RECIPES = {
    "knn": _Recipe("sklearn.neighbors", "KNeighborsClassifier", "KNeighborsRegressor"),
    "svm": _Recipe("sklearn.svm", "SVC", "SVR", {"kernel": "linear"}),
    "tree": _Recipe("sklearn.tree", "DecisionTreeClassifier", "DecisionTreeRegressor"),
    "lda": _Recipe("sklearn.discriminant_analysis", "LinearDiscriminantAnalysis", takes_sparse=False),
    "ridge": _Recipe("sklearn.linear_model", "RidgeClassifier", "Ridge"),
    "logistic": _Recipe("sklearn.linear_model", "LogisticRegression", settings={"max_iter": 1000}),
    "forest": _Recipe("sklearn.ensemble", "RandomForestClassifier", "RandomForestRegressor"),
    "boosting": _Recipe(
        "sklearn.ensemble",
        "HistGradientBoostingClassifier",
        "HistGradientBoostingRegressor",
        takes_sparse=False,
    ),
    "fam": _Recipe("fewer._models.fuzzy_artmap", "FuzzyARTMAP", takes_sparse=False),
    "elm": _Recipe("fewer._models.elm", "ELM", takes_sparse=False),
}

ESTIMATOR_NAMES = tuple(_RECIPES)


def resolve_task(estimator: Any, task: str | None) -> Task:
    """An object's own kind; for a name, classification unless regression is asked for."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f'task must be "classification", "regression" or None, not {task!r}.')
    if not isinstance(estimator, str):
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ValueError(f"estimator must be a short name or an estimator object, not {estimator!r}.")
        own = (
            "regression"
            if is_regressor(estimator)
            else "classification"
            if is_classifier(estimator)
            else None
        )
        if task and own and task != own:
            raise ValueError(f'task="{task}" does not fit {type(estimator).__name__}, which does {own}.')
        task = task or own
    return "regression" if task == "regression" else "classification"


def resolve_estimator(estimator: Any, task: Task, seed: int) -> Any:
    """An unfitted, seeded estimator. A name brings its own preparation; an object gets none."""
    return seeded_clone(_build(estimator, task) if isinstance(estimator, str) else estimator, seed)


def _build(name: str, task: Task) -> Pipeline:
    if name not in _RECIPES:
        raise ValueError(f"There is no estimator named {name!r}. Choose from {', '.join(_RECIPES)}.")
    recipe = _RECIPES[name]
    kind = recipe.classifier if task == "classification" else recipe.regressor
    if kind is None:
        able = ", ".join(other for other in _RECIPES if _RECIPES[other].regressor)
        raise ValueError(f"The estimator {name!r} only classifies. For regression choose from {able}.")
    model = getattr(import_module(recipe.module), kind)(**recipe.settings)
    return Pipeline([("prepare", TablePreprocessor(dense=not recipe.takes_sparse)), ("model", model)])


def final_step(estimator: Any) -> tuple[str, Any]:
    """The model at the end of any pipelines, with the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def fit_clone(estimator: Any, X: Table, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Any:
    """Fit a clone. Weights reach the final model if it takes any."""
    prefix, model = final_step(estimator)
    if isinstance(model, KNeighborsClassifier | KNeighborsRegressor) and model.metric != "precomputed":
        # Row order settles distance ties, and files often come sorted by class.
        order = tie_order(len(y))
        X, y, sample_weight = take_rows(X, order), y[order], take_rows(sample_weight, order)
    if sample_weight is None or not has_fit_parameter(model, "sample_weight"):
        return clone(estimator).fit(X, y)
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **{f"{prefix}sample_weight": sample_weight})
