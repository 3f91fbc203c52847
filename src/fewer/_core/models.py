"""The model: the estimators that have a short name, and what is known about any estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import Any, Literal

import numpy as np
from sklearn import config_context
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier, is_regressor
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fewer._core.balanced import BalancedPipeline
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.schema import Schema
from fewer._core.seeds import seeded_clone, tie_order
from fewer._core.table import Table, as_array, take_rows
from fewer._core.target import Target, Task, holds_measurements

Family = Literal["linear", "trees", "neighbours", "other"]
StandInName = Literal["booster", "linear"]
AUTO, BOOSTED_TREES, LINEAR_MODEL = "auto", "boosted trees", "linear model"
TUNERS = (GridSearchCV, RandomizedSearchCV)
_FOR_EACH_OUTPUT = (MultiOutputClassifier, MultiOutputRegressor)


@dataclass(frozen=True)
class Recipe:
    """How to build a named estimator. Its classes are named as text, so that none is imported in vain."""

    module: str
    classifier: str
    regressor: str | None
    #: The form that it is saved in, and for a linear one how its scores become classes.
    saved_as: str
    settings: dict[str, Any] = field(default_factory=dict)
    takes_sparse: bool = True
    #: Settings of its ``TablePreprocessor``.
    preparation: dict[str, Any] = field(default_factory=lambda: {"clip": True})
    #: The light model that imitates it in a search, and tunes it afterwards.
    stand_in: StandInName | None = None
    #: How it is made to find a rare class: by scaling its probabilities, or by weighing the classes.
    balanced_by: Literal["shares", "weights"] | None = "shares"


RECIPES = {
    BOOSTED_TREES: Recipe(
        "sklearn.ensemble",
        "HistGradientBoostingClassifier",
        "HistGradientBoostingRegressor",
        "boosting",
        {
            "max_leaf_nodes": 10,
            "min_samples_leaf": 10,
            "l2_regularization": 3.0,
            "max_features": 0.5,
            "early_stopping": False,
        },
        takes_sparse=False,
        preparation={"max_levels": 8, "fill": False},
        stand_in="booster",
    ),
    LINEAR_MODEL: Recipe(
        "sklearn.linear_model",
        "LogisticRegression",
        "Ridge",
        "linear softmax",
        {"max_iter": 1000},
        preparation={"clip": True, "standardise": True},
        stand_in="linear",
    ),
    "knn": Recipe("sklearn.neighbors", "KNeighborsClassifier", "KNeighborsRegressor", "neighbours"),
    "svm": Recipe("sklearn.svm", "SVC", "SVR", "linear pairs", {"kernel": "linear"}, balanced_by="weights"),
    "tree": Recipe(
        "sklearn.tree", "DecisionTreeClassifier", "DecisionTreeRegressor", "forest", balanced_by=None
    ),
    "lda": Recipe(
        "sklearn.discriminant_analysis",
        "LinearDiscriminantAnalysis",
        None,
        "linear softmax",
        takes_sparse=False,
    ),
    "ridge": Recipe(
        "sklearn.linear_model", "RidgeClassifier", "Ridge", "linear largest", balanced_by="weights"
    ),
    "logistic": Recipe(
        "sklearn.linear_model", "LogisticRegression", None, "linear softmax", {"max_iter": 1000}
    ),
    "forest": Recipe("sklearn.ensemble", "RandomForestClassifier", "RandomForestRegressor", "forest"),
    "boosting": Recipe(
        "sklearn.ensemble",
        "HistGradientBoostingClassifier",
        "HistGradientBoostingRegressor",
        "boosting",
        takes_sparse=False,
    ),
    "fam": Recipe(
        "fewer._models.fuzzy_artmap",
        "FuzzyARTMAP",
        None,
        "fuzzy_artmap",
        takes_sparse=False,
        balanced_by=None,
    ),
    "elm": Recipe("fewer._models.elm", "ELM", None, "elm", takes_sparse=False, balanced_by=None),
}


@dataclass(frozen=True)
class Traits:
    """What is known about the model at the end of an estimator.

    Attributes
    ----------
    family : str
        Tells which ranking of the columns suits it.
    is_quick : bool
        Whether a search can afford to fit it hundreds of times.
    is_quadratic : bool
        Whether its cost grows with the square of the rows.
    is_ensemble : bool
        Whether it is a sum of many trees, for which the light booster can stand in.
    votes : bool
        Whether it predicts by a vote of the k nearest training rows.
    engine : str or None
        The compiled engine that may stand in for it, as "module.Class" within the engines' package.
    own_scoring : str, callable or None
        What its ``score`` method computes. None stands for accuracy or R².
    """

    family: Family = "other"
    is_quick: bool = False
    is_quadratic: bool = False
    is_ensemble: bool = False
    votes: bool = False
    engine: str | None = None
    own_scoring: str | Callable[..., float] | None = None


# By the package that a model's class, or one of its base classes, comes from.
_BY_PACKAGE = {
    "sklearn.linear_model": Traits("linear", is_quick=True),
    "sklearn.discriminant_analysis": Traits("linear", is_quick=True),
    "sklearn.neighbors": Traits("neighbours", is_quick=True),
    "sklearn.tree": Traits("trees", is_quick=True),
    **dict.fromkeys(("xgboost", "lightgbm", "catboost"), Traits("trees", is_ensemble=True)),
    **dict.fromkeys(("sklearn.naive_bayes", "sklearn.svm", "fewer._models"), Traits(is_quick=True)),
}
# By the name of the class or of a base class. An engine serves only the class itself.
_BY_CLASS: dict[str, dict[str, Any]] = {
    **{
        name: {"engine": "knn.NeighboursEngine", "is_quadratic": True, "votes": True}
        for name in ("KNeighborsClassifier", "KNeighborsRegressor")
    },
    **{name: {"engine": "tree.TreeEngine"} for name in ("DecisionTreeClassifier", "DecisionTreeRegressor")},
    **{name: {"engine": "linear.RidgeEngine"} for name in ("Ridge", "RidgeClassifier")},
    **{name: {"is_quadratic": True} for name in ("NuSVC", "NuSVR", "SVR")},
    **{
        f"{kind}{role}": {"family": "trees", "is_ensemble": True, "engine": engine}
        for kind, engine in (
            ("RandomForest", "ensembles.ForestEngine"),
            ("ExtraTrees", "ensembles.ForestEngine"),
            ("HistGradientBoosting", "ensembles.BoostingEngine"),
            ("GradientBoosting", None),
        )
        for role in ("Classifier", "Regressor")
    },
    "LogisticRegression": {"engine": "logistic.LogisticEngine"},
    "SVC": {"engine": "svm.SVMEngine", "is_quadratic": True},
    "LinearDiscriminantAnalysis": {"engine": "linear.LDAEngine"},
    "FuzzyARTMAP": {"engine": "fam.FuzzyARTMAPEngine", "is_quadratic": True},
    "ELM": {"engine": "elm.ELMEngine"},
}
_USUAL_SCORES = (None, ClassifierMixin.score, RegressorMixin.score, KNeighborsClassifier.score)
# Their own score methods give accuracy or R² too.
_PACKAGES_WITH_USUAL_SCORES = ("catboost", "sklearn.dummy")


@dataclass(frozen=True, eq=False)
class Model:
    """The estimator of one fit.

    Attributes
    ----------
    estimator : estimator
        Unfitted and seeded. That of a short name is a pipeline which starts with a preprocessor.
    is_named : bool
        Whether it was given by a short name. An object gets the cells as they came.
    """

    estimator: Any
    task: Task
    name: str
    is_named: bool

    @property
    def traits(self) -> Traits:
        estimator = final_step(self.estimator)[1]
        return traits_of(
            estimator.estimator if self.stand_in and isinstance(estimator, _FOR_EACH_OUTPUT) else estimator
        )

    @property
    def is_undecided(self) -> bool:
        """Whether this is "auto". Until one of its two models is chosen, the record describes the trees."""
        return self.is_named and self.name == AUTO

    @property
    def _recipe(self) -> Recipe | None:
        return RECIPES[BOOSTED_TREES if self.is_undecided else self.name] if self.is_named else None

    @property
    def stand_in(self) -> StandInName | None:
        """That of one of the two models of "auto"."""
        return self._recipe.stand_in if self._recipe else None

    def reading(self, schema: Schema) -> Any:
        """The estimator, set to read later cells as ``schema`` says."""
        return clone(self.estimator).set_params(prepare__schema=schema) if self.is_named else self.estimator

    def balances(self, target: Target) -> bool:
        """Whether it would predict for balanced accuracy. The caller's own object is left as it is."""
        can = self._recipe is not None and self._recipe.balanced_by is not None and target.n_classes > 0
        return can and (self.stand_in is not None or target.has_rare_class)

    def aimed_at(self, target: Target, *, balanced: bool, positive: bool) -> Model:
        """Set to give the predictions that a metric wants."""
        if balanced and self._recipe and self.balances(target):
            if self._recipe.balanced_by == "shares":
                return replace(self, estimator=BalancedPipeline(self.estimator.steps))
            return replace(self, estimator=clone(self.estimator).set_params(model__class_weight="balanced"))
        if self.stand_in == "booster" and positive and target.y.ndim == 1 and target.y.min() >= 0:
            return replace(self, estimator=clone(self.estimator).set_params(model__loss="poisson"))
        return self


def resolve_model(estimator: Any, task: str | None, seed: int = 0, y: Any = None) -> Model:
    """The record for a short name or for an object. Without ``task``, a name takes that of ``y``."""
    resolved = _resolve_task(estimator, task)
    if not isinstance(estimator, str):
        return Model(
            seeded_clone(estimator, seed), resolved, type(final_step(estimator)[1]).__name__, is_named=False
        )
    if (recipe := RECIPES.get(BOOSTED_TREES if estimator == AUTO else estimator)) is None:
        raise ValueError(
            f"There is no estimator named {estimator!r}. Choose from {', '.join([AUTO, *RECIPES])}."
        )
    if task is None and recipe.regressor and holds_measurements(y):
        resolved = "regression"
    several = len(shape := as_array(y).shape) == 2 and shape[1] > 1
    return Model(
        seeded_clone(_build(estimator, recipe, resolved, several), seed), resolved, estimator, is_named=True
    )


def own_task(estimator: Any) -> Task | None:
    return "regression" if is_regressor(estimator) else "classification" if is_classifier(estimator) else None


def _resolve_task(estimator: Any, task: str | None) -> Task:
    """An object's own kind; for a name, classification unless regression is asked for."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f'task must be "classification", "regression" or None, not {task!r}.')
    if not isinstance(estimator, str):
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ValueError(f"estimator must be a short name or an estimator object, not {estimator!r}.")
        own = own_task(estimator)
        if task and own and task != own:
            raise ValueError(f'task="{task}" does not fit {type(estimator).__name__}, which does {own}.')
        task = task or own
    return "regression" if task == "regression" else "classification"


def _build(name: str, recipe: Recipe, task: Task, several_outputs: bool) -> Pipeline:
    kind = recipe.classifier if task == "classification" else recipe.regressor
    if kind is None:
        able = ", ".join(other for other in RECIPES if RECIPES[other].regressor)
        raise ValueError(f"The estimator {name!r} only classifies. For regression choose from {able}.")
    model = getattr(import_module(recipe.module), kind)(**recipe.settings)
    if several_outputs and recipe.stand_in and not get_tags(model).target_tags.multi_output:
        model = MultiOutputClassifier(model) if task == "classification" else MultiOutputRegressor(model)
    preprocessor = TablePreprocessor(dense=not recipe.takes_sparse, task=task, **recipe.preparation)
    return Pipeline([("prepare", preprocessor), ("model", model)])


def final_step(estimator: Any) -> tuple[str, Any]:
    """The model at the end of any pipelines, with the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def traits_of(estimator: Any) -> Traits:
    model = final_step(estimator)[1]
    traits = _traits_of_class(type(model))  # type: ignore[arg-type]
    if isinstance(model, TUNERS) and not isinstance(model.scoring, list | tuple | set | dict):
        return replace(traits, own_scoring=model.scoring or traits_of(model.estimator).own_scoring)
    if isinstance(model, RFE):
        return replace(
            traits, own_scoring=getattr(model, "scoring", None) or traits_of(model.estimator).own_scoring
        )
    is_linear = isinstance(kernel := getattr(model, "kernel", None), str) and kernel == "linear"
    return replace(traits, family="linear") if is_linear else traits


@cache
def _traits_of_class(kind: type) -> Traits:
    bases = [base for base in kind.__mro__ if hasattr(base, "fit")]
    packages = (
        known for base in bases for home, known in _BY_PACKAGE.items() if base.__module__.startswith(home)
    )
    details = next((_BY_CLASS[base.__name__] for base in bases if base.__name__ in _BY_CLASS), {})
    traits = replace(next(packages, Traits()), **details)
    usual = getattr(kind, "score", None) in _USUAL_SCORES or kind.__module__.startswith(
        _PACKAGES_WITH_USUAL_SCORES
    )
    return replace(
        traits,
        engine=traits.engine if kind.__name__ in _BY_CLASS else None,
        own_scoring=None if usual else own_score,
    )


def own_score(estimator: Any, X: Any, y: Any, **weights: Any) -> float:
    """The scorer of an estimator whose ``score`` method is neither accuracy nor R²."""
    return float(estimator.score(X, y, **weights))


def takes_weights(estimator: Any) -> bool:
    return has_fit_parameter(final_step(estimator)[1], "sample_weight")


def is_plain(estimator: Any) -> bool:
    """Whether this is scikit-learn's own code throughout, with no parameter that could name a column."""
    return type(estimator).__module__.startswith("sklearn.") and all(
        value is None or np.isscalar(value) for value in vars(estimator).values()
    )


def fit_clone(estimator: Any, X: Table, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Any:
    """Fit a clone, the same way in a fold and on the whole table. Weights reach a model that takes any."""
    prefix, model = final_step(estimator)
    if traits_of(model).votes and model.metric != "precomputed":
        # Row order settles distance ties, and files often come sorted by class.
        order = tie_order(len(y))
        X, y, sample_weight = take_rows(X, order), y[order], take_rows(sample_weight, order)
    if sample_weight is None:
        return clone(estimator).fit(X, y)
    takers = [prefix] * takes_weights(model)
    if isinstance(estimator, Pipeline) and isinstance(estimator[0], TablePreprocessor):
        takers.append(f"{estimator.steps[0][0]}__")
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **{f"{taker}sample_weight": sample_weight for taker in takers})
