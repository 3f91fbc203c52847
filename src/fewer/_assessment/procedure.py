"""Whatever is assessed, seen as steps: which of them select, and what is left without those."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from fewer._core.metrics import as_metric
from fewer._core.models import final_step, own_task, resolve_model, traits_of
from fewer._core.seeds import as_seed
from fewer._core.target import Task
from fewer._fam_bso import FAMBSOClassifier
from fewer._selector import FeatureSelector
from fewer._selector.searcher import Searcher


def steps_of(estimator: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """Each step of any pipelines, with the prefix of its parameters. A fitted tuner is its winner."""
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [] if estimator is None or isinstance(estimator, str) else [(prefix, estimator)]
    return [found for name, step in estimator.steps for found in steps_of(step, f"{prefix}{name}__")]


def searchers_of(estimator: Any) -> list[Any]:
    return [step for _, step in steps_of(estimator) if isinstance(step, Searcher)]


def selects(step: Any) -> bool:
    return hasattr(step, "get_support")


def check_groups_given(selector: Any, groups: Any) -> None:
    if groups is None and getattr(selector, "grouped_", False):
        raise ValueError(
            "This selector was fitted with groups, so pass the same groups here. "
            "Without them, rows of one group would vouch for each other and the score would be too high."
        )


def as_procedure(selector: Any, y: Any, groups: Any) -> Any:
    """An unfitted copy that predicts. A selector that only transforms is followed by its own model."""
    if isinstance(selector, type) or not hasattr(selector, "fit"):
        given = "a table" if hasattr(selector, "shape") else repr(selector)
        raise ValueError(f"Give a selector, a pipeline or a model to assess, not {given}.")
    if any(isinstance(getattr(step, "cv", None), Iterator) for _, step in steps_of(selector)):
        raise ValueError("The selector's cv is a generator, which can be used only once: pass a list.")
    for _, step in steps_of(selector):
        check_groups_given(step, groups)
        if getattr(step, "resized_", False):
            raise ValueError(
                "A resized selector cannot be assessed, because each fold would choose its own size. "
                "Assess one with min_features and max_features set to that size."
            )
    procedure = clone(selector)
    last = final_step(procedure)[1]
    for step in searchers_of(procedure):
        # A fold has fewer rows to tell the task by.
        if isinstance(step, FeatureSelector) and (
            model := resolve_model(step.estimator, step.task, y=y)
        ).task != own_task(step):
            step.task = model.task
    if hasattr(procedure, "predict"):
        return procedure
    if hasattr(getattr(last, "estimator", None), "predict"):
        return make_pipeline(procedure, clone(last.estimator))
    raise ValueError(
        f"{type(last).__name__} has no model to predict with. Assess a pipeline that ends in one, "
        "such as make_pipeline(selector, KNeighborsClassifier())."
    )


def task_of(procedure: Any) -> Task:
    if (task := own_task(procedure)) is None:
        raise ValueError(
            f"{type(final_step(procedure)[1]).__name__} is neither a classifier nor a regressor."
        )
    return task


def reads_cells(procedure: Any) -> bool:
    """Whether this is a searcher that reads text and dates itself, and so can take a typed table."""
    if isinstance(procedure, FeatureSelector):
        return resolve_model(procedure.estimator, procedure.task).is_named
    return isinstance(procedure, Searcher)


def setting_of(procedure: Any, name: str) -> Any:
    """The first value that a selecting step gives this parameter."""
    values = (getattr(step, name, None) for _, step in steps_of(procedure) if selects(step))
    return next((value for value in values if value is not None), None)


def without_selection(procedure: Any) -> Any:
    """The same preparation and model, unfitted, on all columns."""
    *earlier, last = (step for _, step in steps_of(procedure))
    if isinstance(last, FeatureSelector):
        last = resolve_model(last.estimator, last.task, seed_of(last)).estimator
    elif isinstance(last, FAMBSOClassifier):
        shared = ("vigilance", "choice", "learning_rate", "reject_below", "unknown_label")
        plain = resolve_model("fam", None, seed_of(last)).estimator
        last = plain.set_params(**{f"model__{name}": getattr(last, name) for name in shared})
    elif selects(last):
        last = last.estimator
    kept = [step for step in earlier if not selects(step)]
    return clone(make_pipeline(*kept, last) if kept else last)


def seed_of(step: Any) -> int:
    """The seed that a clone of this step would draw."""
    return as_seed(copy.deepcopy(step.random_state))


def columns_chosen(fitted: Any, labels: list[Any]) -> tuple[list[Any], list[Any]]:
    """The columns offered to the first selecting step, and those that the last lets through."""
    steps = [step for _, step in steps_of(fitted)]
    last = max((at for at, step in enumerate(steps) if selects(step)), default=-1)
    offered = None
    for step, following in zip(steps[: last + 1], [*steps[1:], None], strict=False):
        if selects(step):
            support = step.get_support()
            offered = labels if offered is None else offered
            labels = [labels[at] for at in np.flatnonzero(support)]
        else:
            labels = _labels_after(step, labels, getattr(following, "n_features_in_", len(labels)))
    return labels if offered is None else offered, labels


def columns_kept(fitted: Any, labels: list[Any]) -> np.ndarray:
    """The positions of the columns in a selector's ``keep``, if it sees the table's own columns."""
    selector = next((step for _, step in steps_of(fitted) if selects(step)), None)
    if not isinstance(selector, FeatureSelector) or columns_chosen(fitted, labels)[0] != labels:
        return np.arange(0)
    return np.flatnonzero(selector._trace.space.kept)


def _labels_after(step: Any, labels: list[Any], count: int) -> list[Any]:
    names = [label if isinstance(label, str) else f"x{label}" for label in labels]
    with suppress(AttributeError, ValueError):  # not every transformer names its outputs
        original = dict(zip(names, labels, strict=True))
        return [original.get(name, name) for name in step.get_feature_names_out(names)]
    return labels if count == len(labels) else list(range(count))


def model_name(fitted: Any) -> str:
    last = steps_of(fitted)[-1][1]
    return last.estimator_name_ if isinstance(last, FeatureSelector) else type(last).__name__


def _model_of(step: Any) -> Any:
    return without_selection(step) if isinstance(step, FeatureSelector) else step


def uses_neighbours(step: Any) -> bool:
    return traits_of(_model_of(step)).votes


def runs_compiled(procedure: Any) -> bool:
    """Whether most of a fit is spent in kernels that let other threads run."""

    def has_engine(selector: FeatureSelector) -> bool:
        named_metric = selector.scoring is None or as_metric(selector.scoring).custom is None
        model = selector._current_model()
        return selector.engine != "sklearn" and named_metric and bool(model.traits.engine or model.stand_in)

    searchers = searchers_of(procedure)
    return bool(searchers) and all(
        has_engine(step) for step in searchers if isinstance(step, FeatureSelector)
    )
