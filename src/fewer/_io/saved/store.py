"""Saving a fitted selector or classifier, and loading it as something that selects and predicts."""

import warnings
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewer._core.labels import label_index
from fewer._fam_bso import FAMBSOClassifier
from fewer._io.dataset import Dataset
from fewer._io.saved.artmap import describe_artmap, describe_fam_bso, restore_artmap, restore_fam_bso
from fewer._io.saved.columns import (
    check_columns,
    column_names,
    describe_columns,
    restore_names,
    restore_preparation,
    saved_labels,
)
from fewer._io.saved.document import Document, read_document, reporting_damage_to, write_document
from fewer._io.saved.export import export_model
from fewer._io.saved.predictors import restore_predictor
from fewer._io.saved.selection import OnSelected, SavedSelection
from fewer._io.write import FilePath
from fewer._models.fuzzy_artmap import FuzzyARTMAP
from fewer._selector import FeatureSelector

_BOXES = "its boxes, each of which may be a single training row"
_ROWS_HELD = {
    "neighbours": "every training row's selected cells and target",
    "fuzzy_artmap": _BOXES,
    "fam_bso": _BOXES,
}


def save(fitted: Any, path: FilePath, *, model: bool | None = None) -> None:
    """Write a fitted FeatureSelector, FuzzyARTMAP or FAMBSOClassifier as JSON, for :func:`load`.

    A selector is saved with its model if that has a short name, and otherwise as its columns alone.
    **A "knn" model is its training rows, and a Fuzzy ARTMAP box may be one row.** Saving a selector
    with such a model gives a warning, unless ``model`` says what is wanted.

    Parameters
    ----------
    fitted : FeatureSelector, FuzzyARTMAP or FAMBSOClassifier
        What to save.
    path : str or path
        An existing file is replaced only once the new one is whole.
    model : bool, default=None
        False saves the selected columns alone. True insists on the model too.
    """
    document = _describe(fitted, model)
    write_document(document, path)
    if model is None and document["kind"] == "selection" and document["holds_training_rows"]:
        warnings.warn(f"{_rows_held(document, path)} model=False saves the columns alone.", stacklevel=2)


def save_for(dataset: Dataset, fitted: Any, path: FilePath, *, model: bool = True) -> str:
    """Save what a command fitted on a file, and say what the saved file holds."""
    document = _describe(fitted, model)
    document.update(target=dataset.y.name, source=asdict(dataset.source))
    for column in document["columns"]:
        column["name"] = dataset.names[column["position"]]
    write_document(document, path)
    name = document["model_name"]
    done = f"Saved the columns{f' and the model ({name})' if model else ''} to {path}, for fewer apply."
    if not document["holds_training_rows"]:
        return done
    return f"{done} {_rows_held(document, path)} --columns-only leaves the model out."


def _rows_held(document: Document, path: FilePath) -> str:
    return f"{path} holds training data: {_ROWS_HELD[document['model']['type']]}."


def _describe(fitted: Any, with_model: bool | None) -> Document:
    if not isinstance(fitted, FeatureSelector | FuzzyARTMAP | FAMBSOClassifier):
        raise TypeError(
            f"save takes a FeatureSelector, FuzzyARTMAP or FAMBSOClassifier, not {type(fitted).__name__}."
        )
    check_is_fitted(fitted)
    names, model = column_names(fitted), None
    if with_model is False:
        support = fitted.get_support(indices=True) if hasattr(fitted, "get_support") else range(len(names))
        kind, columns = "selection", describe_columns(names, support)
    elif isinstance(fitted, FuzzyARTMAP):
        kind, columns, model = (
            "fuzzy_artmap",
            describe_columns(names, range(len(names))),
            describe_artmap(fitted),
        )
    elif isinstance(fitted, FAMBSOClassifier):
        kind, (columns, model) = "fam_bso", describe_fam_bso(fitted)
    else:
        kind, (columns, model) = "selection", _describe_selector(fitted, names)
    if with_model and model is None:
        raise ValueError("Only a fitted model with a short name, such as 'forest', can be saved.")
    return {
        "kind": kind,
        "model_name": getattr(fitted, "estimator_name_", type(fitted).__name__),
        "holds_training_rows": model is not None and model["type"] in _ROWS_HELD,
        "target": None,
        "source": None,
        "n_columns": len(names),
        "columns": columns,
        "model": model,
    }


def _describe_selector(selector: FeatureSelector, names: list[Any]) -> tuple[list[Document], Document | None]:
    positions = selector.get_support(indices=True)
    if not selector._model.is_named or selector.estimator_ is None:
        return describe_columns(names, positions), None
    columns = describe_columns(names, positions, selector.estimator_[0])
    return columns, export_model(selector.estimator_name_, selector.estimator_)


def load(path: FilePath) -> Any:
    """Read a file that :func:`save` or ``--save`` wrote.

    Nothing in it is run as code.

    Parameters
    ----------
    path : str or path
        A file from this release or any earlier one.

    Returns
    -------
    SavedSelection, FuzzyARTMAP or FAMBSOClassifier
        A selector comes back as a :class:`SavedSelection`, and the two classifiers as themselves.
    """
    selection, classifier = _restore(path)
    return selection if classifier is None else classifier


def load_selection(path: FilePath) -> SavedSelection:
    """Any saved file, as the columns that it needs and the model that takes them."""
    return _restore(path)[0]


def _restore(path: FilePath) -> tuple[SavedSelection, Any]:
    document = read_document(path)
    with reporting_damage_to(path):
        check_columns(document)
        kinds = {"selection": _selection, "fuzzy_artmap": _fuzzy_artmap, "fam_bso": _fam_bso}
        return kinds[document["kind"]](document, document["columns"], document["model"])


def _selection(
    document: Document, columns: list[Document], model: Document | None
) -> tuple[SavedSelection, None]:
    if model is None:
        return SavedSelection(document, columns, None), None
    preparation = restore_preparation(columns)
    predictor = restore_predictor(model, len(preparation.sources_))
    return SavedSelection(document, columns, OnSelected(preparation.transform, predictor)), None


def _fuzzy_artmap(document: Document, columns: list[Document], model: Document) -> tuple[SavedSelection, Any]:
    classifier = restore_artmap(model, len(columns))
    restore_names(classifier, columns)

    def complete(selected: pd.DataFrame) -> Any:
        if (gaps := selected.isna().any()).any():
            raise ValueError(f"Column {gaps.idxmax()!r} has missing cells, which Fuzzy ARTMAP cannot take.")
        return _as_fitted(selected, columns)

    return SavedSelection(document, columns, OnSelected(complete, classifier)), classifier


def _fam_bso(document: Document, columns: list[Document], model: Document) -> tuple[SavedSelection, Any]:
    classifier = restore_fam_bso(columns, model)
    used = classifier.get_support(indices=True)

    def widen(selected: pd.DataFrame) -> Any:
        """The columns that no prototype keeps may stay empty."""
        return _as_fitted(selected.set_axis(used, axis=1).reindex(columns=np.arange(len(columns))), columns)

    return SavedSelection(document, [columns[at] for at in used], OnSelected(widen, classifier)), classifier


def _as_fitted(frame: pd.DataFrame, columns: list[Document]) -> pd.DataFrame:
    return frame.set_axis(label_index(saved_labels(columns) or range(len(columns))), axis=1)
