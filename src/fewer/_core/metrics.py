"""The metric: its formula, range and title, and what it needs of a model and a target."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names

from fewer._core import formulas
from fewer._core.formulas import Formula, Function, Response
from fewer._core.models import traits_of
from fewer._core.target import Target, Task

#: The name of every metric that is known only as a callable.
CUSTOM = "score"


@dataclass(frozen=True)
class Metric:
    """One way to score predictions. Higher is better.

    Attributes
    ----------
    name : str
        scikit-learn's name, however the metric was spelled, or ``CUSTOM``.
    custom : callable or None
        The scorer of a metric that has no name.
    worst, best : float
        Its range; NaN where that is not known.
    task : str or None
        What it is meant for, where that is known.
    function : callable or None
        Its batched formula, if there is one.
    responses : tuple of str
        The estimator's methods that can feed it, the preferred one first.
    """

    name: str
    title: str
    worst: float = 0.0
    best: float = 1.0
    task: Task | None = None
    function: Function | None = None
    responses: tuple[Response, ...] = ("predict",)
    custom: Callable[..., float] | None = None
    #: Shown as a percentage.
    is_percentage: bool = False
    #: An error in the target's own units, or the negative of one.
    is_loss: bool = False
    #: Depends only on the order of the model's scores.
    is_ranking: bool = False
    #: Undefined on a fold that lacks a class.
    needs_every_class: bool = False
    #: Every class counts alike, however rare, so the best prediction is not the likeliest class.
    is_balanced: bool = False
    #: Undefined for a prediction below zero.
    needs_positive: bool = False
    #: For a metric of two classes, the name to use with more.
    multiclass_name: str | None = None
    #: Is about the class that is labelled 1.
    needs_class_one: bool = False

    @property
    def scoring(self) -> str | Callable[..., float]:
        """The metric as scikit-learn's ``scoring`` takes it."""
        return self.custom or self.name

    @property
    def scorer(self) -> Callable[..., float]:
        return self.custom or get_scorer(self.name)

    @property
    def spans_one(self) -> bool:
        """Whether useful scores lie about one apart. R² and its kin are relative to a dummy already."""
        return self.best == 1 or self.function is formulas.brier

    def limits(self, seen: np.ndarray) -> tuple[float, float]:
        """The worst and best possible scores. A custom metric's are judged from the scores ``seen``."""
        if not math.isnan(self.best):
            return self.worst, self.best
        seen = seen[np.isfinite(seen)]
        if ((seen >= 0) & (seen <= 1)).all():
            return 0.0, 1.0
        return -math.inf, 0.0 if (seen <= 0).all() else 1.0 if (seen <= 1).all() else math.inf

    def formula(self, target: Target, estimator: Any = None) -> Formula | None:
        """The batched form for this target and estimator; None where only the scorer can tell."""
        offered = [name for name in self.responses if estimator is None or hasattr(estimator, name)]
        if self.function is None or not offered or target.y.ndim > 1 or self.task != target.task:
            return None
        labels = [] if target.classes is None else target.classes.tolist()
        if (self.multiclass_name or self.needs_class_one) and len(labels) != 2:
            return None
        if not self.needs_class_one:
            return Formula(self.function, offered[0])
        if self.is_ranking:
            return Formula(self.function, offered[0]) if labels[1] == 1 else None
        return Formula(partial(self.function, average=labels.index(1))) if 1 in labels else None

    def check_suits(self, target: Target, estimator: Any) -> None:
        """Refuse a metric that no subset could be scored by, and name one that would work."""
        if fault := self._fault(target, estimator):
            raise ValueError(f'scoring="{self.name}" {fault}.')

    def _fault(self, target: Target, estimator: Any) -> str | None:
        if target.task == "regression":
            unsuited = self.task == "classification"
            return "is for classes. For regression use r2 or neg_mean_absolute_error" if unsuited else None
        if self.responses == ("predict_proba",) and not hasattr(estimator, "predict_proba"):
            return "needs probabilities, which this model does not give. Try knn or logistic"
        if target.classes is None or not self.multiclass_name:
            return None
        labels = target.classes.tolist()
        if len(labels) > 2:
            return f"is for two classes, but there are {len(labels)}. Use {self.multiclass_name}"
        if self.needs_class_one and 1 not in labels:
            return (
                f"is about the class 1, but the classes are {labels[0]!r} and {labels[1]!r}. "
                f"Use {self.multiclass_name}, or code the class that you look for as 1 and the other as 0"
            )
        return None

    def value(self, score: float) -> str:
        """A score the way people expect to read it."""
        if math.isnan(score):
            return "n/a"
        if self.is_percentage:
            return f"{score:z.1%}"
        if self.best == 1 and score < -1000:
            return "under -1,000"
        if self.is_loss and score and abs(score) < 0.1:
            return f"{score:.3g}"
        return f"{score:z,.3f}" if abs(score) < 100 else f"{score:,.1f}"

    def change(self, difference: float) -> str:
        """Signed, and in points for a percentage."""
        if self.is_percentage and not math.isnan(difference):
            return f"{100 * difference:+z.1f}"
        text = self.value(difference)
        return f"+{text}" if text[0].isdigit() else text

    def shows_above(self, first: float, second: float) -> bool:
        """Whether the first is higher also once both are rounded for a reader."""
        return first > second and self.value(first) != self.value(second)

    @property
    def change_unit(self) -> str:
        return " points" if self.is_percentage else ""


def _of_classes(name: str, function: Function | None, title: str = "", **traits: Any) -> Metric:
    return Metric(name, title or name, task="classification", function=function, **traits)


def _of_values(name: str, function: Function | None, **traits: Any) -> Metric:
    return Metric(name, name, -math.inf, 0.0, "regression", function, is_loss=True, **traits)


_LOSS_OF_SHARES: dict[str, Any] = {
    "worst": -math.inf,
    "best": 0.0,
    "is_loss": True,
    "responses": ("predict_proba",),
}
_RANKING: dict[str, Any] = {
    "is_ranking": True,
    "responses": ("decision_function", "predict_proba"),
}

_METRICS = [
    _of_classes("accuracy", formulas.accuracy, is_percentage=True),
    _of_classes(
        "balanced_accuracy",
        formulas.balanced_accuracy,
        "balanced accuracy",
        is_percentage=True,
        is_balanced=True,
    ),
    _of_classes("matthews_corrcoef", formulas.matthews, worst=-1.0),
    _of_classes("neg_log_loss", formulas.log_loss, **_LOSS_OF_SHARES),
    _of_classes("neg_brier_score", formulas.brier, **_LOSS_OF_SHARES),
    _of_classes(
        "roc_auc",
        formulas.binary_auc,
        "ROC AUC",
        multiclass_name="roc_auc_ovr",
        needs_every_class=True,
        **_RANKING,
    ),
    _of_classes(
        "average_precision", formulas.average_precision, "average precision", needs_class_one=True, **_RANKING
    ),
    _of_classes("positive_likelihood_ratio", None, best=math.inf),
    *(
        _of_classes(
            rate,
            partial(formulas.class_rate, rate=rate),
            "F-measure" if rate == "f1" else "",
            multiclass_name=f"{rate}_macro",
            needs_class_one=True,
        )
        for rate in formulas.RATES
    ),
    *(
        _of_classes(
            f"{rate}_{average}",
            partial(formulas.class_rate, rate=rate, average=average),
        )
        for rate in formulas.RATES
        for average in ("macro", "micro", "weighted")
    ),
    *(_of_classes(f"{rate}_samples", None) for rate in formulas.RATES),
    *(
        _of_classes(
            f"roc_auc_{scheme}{suffix}",
            partial(formulas.class_auc, pairwise=scheme == "ovo", weighted=bool(suffix)),
            responses=("predict_proba",),
            is_ranking=True,
            needs_every_class=True,
        )
        for scheme in ("ovr", "ovo")
        for suffix in ("", "_weighted")
    ),
    Metric("r2", "R²", -math.inf, 1.0, "regression", formulas.r2),
    _of_values("neg_mean_squared_error", formulas.squared_error),
    _of_values("neg_root_mean_squared_error", formulas.root_squared_error),
    _of_values("neg_mean_absolute_error", formulas.absolute_error),
    *(
        _of_values(f"neg_{name}", None, needs_positive=True)
        for name in (
            "mean_poisson_deviance",
            "mean_gamma_deviance",
            "mean_squared_log_error",
            "root_mean_squared_log_error",
        )
    ),
    Metric("explained_variance", "explained_variance", -math.inf),
    Metric("mutual_info_score", "mutual_info_score", best=math.inf),
    *(Metric(name, name, -1.0) for name in ("adjusted_rand_score", "adjusted_mutual_info_score")),
    Metric(CUSTOM, CUSTOM, math.nan, math.nan),
    # Figures that an assessment shows beside its metric.
    Metric("f_measure", "F-measure"),
    *(Metric(name, name, is_percentage=True) for name in ("sensitivity", "specificity")),
    Metric("rmse", "root mean squared error", is_loss=True),
    Metric("mae", "mean absolute error", is_loss=True),
]
_BY_NAME = {metric.name: metric for metric in _METRICS}


def metric_named(name: str) -> Metric:
    """scikit-learn's other names follow its conventions: ``neg_`` for a loss, ``d2_`` for a share of one."""
    if name in _BY_NAME:
        return _BY_NAME[name]
    if name.startswith("neg_"):
        return Metric(name, name, -math.inf, 0.0, is_loss=True)
    return Metric(name, name, -math.inf if name.startswith("d2_") else 0.0)


def resolve_metric(scoring: Any, estimator: Any, target: Target, *, balance: bool = False) -> Metric:
    """The metric that ``scoring`` spells, checked against the estimator and the target.

    None is the estimator's own ``score``, if there is an estimator. With ``balance``, balanced accuracy
    then takes the place of accuracy if a class is rare.
    """
    if scoring is None:
        scoring = traits_of(estimator).own_scoring or ("r2" if target.task == "regression" else "accuracy")
        if balance and scoring == "accuracy" and target.has_rare_class:
            scoring = "balanced_accuracy"
    metric = as_metric(scoring)
    metric.check_suits(target, estimator)
    return metric


def as_metric(scoring: Any) -> Metric:
    """The metric of a name or a scorer. A scorer that equals a named one gets that name."""
    if isinstance(scoring, str):
        if scoring not in (names := get_scorer_names()):
            close = get_close_matches(scoring.lower(), names, cutoff=0.5) or ["accuracy", "f1_macro", "r2"]
            raise ValueError(
                f'scoring="{scoring}" is not one of sklearn.metrics.get_scorer_names(), '
                f"such as {', '.join(close)}."
            )
        return metric_named(scoring)
    if not callable(scoring):
        raise ValueError(
            f"scoring must be one name or one callable, not {scoring!r}: one score ranks the subsets."
        )
    check_scoring(scoring=scoring)  # refuses a bare metric function, such as accuracy_score
    if (recipe := _recipe_of(scoring)) is not None:
        for name, (named, responses) in _named_recipes().items():
            if recipe[0] == named and recipe[1] <= responses:
                return metric_named(name)
    return replace(_BY_NAME[CUSTOM], custom=scoring)


@cache
def _named_recipes() -> dict[str, tuple[Any, set[str]]]:
    return {name: recipe for name in get_scorer_names() if (recipe := _recipe_of(get_scorer(name)))}


def _recipe_of(scorer: Any) -> tuple[Any, set[str]] | None:
    """What ``make_scorer`` was given, with defaults left out, and the responses that the scorer accepts.

    scikit-learn has no public view of these. Should the fields go, scorers are merely not recognised.
    """
    try:
        function, sign, given, responses = (
            scorer._score_func,
            scorer._sign,
            scorer._kwargs,
            scorer._response_method,
        )
        defaults = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    except AttributeError, ValueError:
        return None
    settings = {
        name: repr(value) for name, value in given.items() if repr(value) != repr(defaults.get(name, ...))
    }
    if "average" in settings and defaults.get("average") == "binary":
        settings.pop("pos_label", None)  # it bears only on the binary average
    return (function, sign, settings), {responses} if isinstance(responses, str) else set(responses)
