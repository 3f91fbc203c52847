"""Fuzzy ARTMAP and FAM-BSO, which load as the classifiers that they were."""

from typing import Any

import numpy as np

from fewer._fam_bso import FAMBSOClassifier
from fewer._io.saved.columns import column_names, describe_columns, restore_names, restore_preparation
from fewer._io.saved.document import Document, ensure, indices, numbers, read_classes
from fewer._models.fuzzy_artmap import FuzzyARTMAP, check_settings, unknown_label

_SETTINGS = ("vigilance", "choice", "learning_rate", "reject_below", "unknown_label")


def _describe_boxes(model: Any) -> Document:
    return {
        **{name: getattr(model, name) for name in _SETTINGS},
        "classes": model.classes_.tolist(),
        "owners": model.prototype_classes_,
        "boxes": model.weights_,
    }


def _restore_boxes(kind: Any, model: Document, n_inputs: int) -> Any:
    restored = kind(**{name: model[name] for name in _SETTINGS})
    check_settings(restored)
    restored.classes_ = read_classes(model)
    restored.unknown_label_ = unknown_label(restored.classes_, restored.unknown_label)
    restored.weights_ = numbers(model, "boxes", None, 2 * n_inputs)
    restored.n_prototypes_ = len(restored.weights_)
    restored.prototype_classes_ = indices(model, "owners", restored.n_prototypes_, len(restored.classes_))
    return restored


def describe_artmap(model: FuzzyARTMAP) -> Document:
    scaling = {"low": model.data_min_, "high": model.data_max_, "fixed_bounds": model.bounds is not None}
    return {"type": "fuzzy_artmap", **scaling, **_describe_boxes(model)}


def restore_artmap(model: Document, n_inputs: int) -> FuzzyARTMAP:
    restored = _restore_boxes(FuzzyARTMAP, model, n_inputs)
    restored.n_features_in_ = n_inputs
    restored.data_min_, restored.data_max_ = numbers(model, "low", n_inputs), numbers(model, "high", n_inputs)
    if model["fixed_bounds"]:
        restored.bounds = restored.data_min_.copy(), restored.data_max_.copy()
    return restored


def describe_fam_bso(model: FAMBSOClassifier) -> tuple[list[Document], Document]:
    """The columns, and the model."""
    preparation, kinds = model.preparation_, model.column_kinds_.tolist()
    columns = describe_columns(column_names(model), range(len(kinds)), preparation)
    for column, kind in zip(columns, kinds, strict=True):
        column["traits"] = [trait for trait, mark in _TRAITS.items() if mark in kind]
    return columns, {
        "type": "fam_bso",
        "procedure": model.procedure,
        **_describe_boxes(model),
        "keeps": [np.flatnonzero(kept) for kept in model.mask_],
        "constant_inputs": np.flatnonzero(~model.varying_),
        "rule_figures": np.where(np.isnan(model.rule_figures_), -1, model.rule_figures_),
    }


# What the wording of rules needs to know about a column, and how the classifier marks it.
_TRAITS = {"two_values": "flag", "duration": "duration", "had_missing": "?", "had_rare_labels": "+"}


def _kind(column: Document) -> str:
    marks = [_TRAITS[trait] for trait in column["traits"]]
    plain = {"number": "number", "date": "date", "labels": "text"}[column["type"]]
    return next(filter(str.isalpha, marks), plain) + "".join(mark for mark in marks if not mark.isalpha())


def restore_fam_bso(columns: list[Document], model: Document) -> FAMBSOClassifier:
    preparation = restore_preparation(columns)
    n_inputs = len(preparation.sources_)
    restored = _restore_boxes(FAMBSOClassifier, model, n_inputs)
    restore_names(restored, columns)
    restored.procedure, restored.preparation_ = model["procedure"], preparation
    restored.column_kinds_ = np.array([_kind(column) for column in columns])
    restored.varying_ = ~np.isin(np.arange(n_inputs), indices(model, "constant_inputs", None, n_inputs))
    figures = numbers(model, "rule_figures", restored.n_prototypes_, 4)
    restored.rule_figures_ = np.where(figures < 0, np.nan, figures)
    restored.mask_ = np.zeros((restored.n_prototypes_, len(columns)), dtype=np.bool_)
    for row, kept in zip(restored.mask_, model["keeps"], strict=True):
        row[indices({"keeps": kept}, "keeps", None, len(columns))] = True
    ensure(restored.mask_.any(), "no prototype keeps a column")
    return restored
