"""The numbers of each fitted built-in model.

scikit-learn has no public view of a neighbour model's rows or of boosted trees, so those two are read
from its private fields. Every export is therefore tried against the model before it is saved.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import is_classifier

from fewer._core.balanced import BalancedPipeline
from fewer._core.models import RECIPES
from fewer._core.table import as_array
from fewer._io.saved.artmap import describe_artmap
from fewer._io.saved.document import Document
from fewer._io.saved.predictors import restore_predictor


def export_model(name: str, pipeline: Any) -> Document:
    """Describe the last step of the named estimator."""
    model = pipeline[-1]
    if is_classifier(model) and isinstance(model.classes_, list):
        raise ValueError(
            "A model of several outputs of classes cannot be saved. Save the columns alone with model=False."
        )
    try:
        form, *link = RECIPES[name].saved_as.split()
        described = _EXPORTS[form](model, *link)
        if is_classifier(model):
            described["classes"] = model.classes_.tolist()
        _check_agreement(described, model)
        if isinstance(pipeline, BalancedPipeline):
            described["class_factors"] = pipeline.class_factors_
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"This {name} model cannot be saved with scikit-learn {sklearn.__version__} ({error}). "
            "Save the columns alone with model=False."
        ) from error
    return described


def _check_agreement(described: Document, model: Any) -> None:
    rows = np.random.default_rng(0).random((64, model.n_features_in_))
    if "missing_left" in described.get("trees", [{}])[0]:
        rows[::2][rows[1::2] < 0.3] = np.nan
    restored = restore_predictor(described, rows.shape[1])
    given = sparse.csr_matrix(rows) if described.get("sparse") else rows
    if described.get("link") in ("largest", "pairs"):
        agree = np.array_equal(restored.predict(rows), model.predict(given))
    elif is_classifier(model):
        agree = np.allclose(restored.predict_proba(rows), model.predict_proba(given))
    else:
        agree = np.allclose(restored.predict(rows).ravel(), model.predict(given).ravel())
    if not agree:
        raise ValueError("its numbers do not give its predictions")


def _link(model: Any, for_classes: str) -> str:
    return for_classes if is_classifier(model) else "value"


def _linear(model: Any, for_classes: str) -> Document:
    weights = np.atleast_2d(as_array(model.coef_))
    offsets = np.broadcast_to(model.intercept_, len(weights))
    if is_classifier(model) and len(model.classes_) == 2:
        # The one score is the second class's lead over the first.
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0.0, offsets)
        for_classes = "largest" if for_classes == "pairs" else for_classes
    return {"type": "linear", "link": _link(model, for_classes), "weights": weights, "offsets": offsets}


def _elm(model: Any) -> Document:
    scaling = {"low": model.data_min_, "high": model.data_max_}
    return {
        "type": "elm",
        "link": "largest",
        **scaling,
        "layer": model.layer_,
        "weights": model.output_weights_.T,
    }


def _neighbours(model: Any) -> Document:
    rows, targets = model._fit_X, model._y
    return {
        "type": "neighbours",
        "link": _link(model, "shares"),
        "k": model.n_neighbors,
        "sparse": sparse.issparse(rows),
        "rows": as_array(rows),
        "targets": targets if is_classifier(model) else targets.reshape(len(targets), -1),
    }


def _forest(model: Any) -> Document:
    trees = []
    for member in getattr(model, "estimators_", [model]):
        tree = member.tree_
        values = tree.value[:, 0, :] if is_classifier(model) else tree.value[:, :, 0]
        children = np.array([tree.children_left, tree.children_right])
        trees.append(_tree(tree.children_left < 0, tree.feature, tree.threshold, children, values, 0))
    settings = {"single_precision": True, "average": True, "offsets": np.zeros(values.shape[1])}
    return {"type": "trees", "link": _link(model, "shares"), **settings, "trees": trees}


def _boosting(model: Any) -> Document:
    """Several outputs have a booster each."""
    trees, offsets = [], [0.0] * (is_classifier(model) and len(model.classes_) == 2)
    for booster in getattr(model, "estimators_", [model]):
        for stage in booster._predictors:
            for score, nodes in enumerate((predictor.nodes for predictor in stage), len(offsets)):
                is_leaf, children = nodes["is_leaf"] > 0, np.array([nodes["left"], nodes["right"]])
                # A split between missing and present has no finite threshold.
                thresholds = np.minimum(nodes["num_threshold"], np.finfo(np.float64).max)
                tree = _tree(
                    is_leaf, nodes["feature_idx"], thresholds, children, nodes["value"][:, None], score
                )
                trees.append(tree | {"missing_left": nodes["missing_go_to_left"][~is_leaf]})
        offsets += np.ravel(booster._baseline_prediction).tolist()
    settings = {"single_precision": False, "average": False, "offsets": offsets}
    link = "log value" if booster.loss == "poisson" else _link(model, "softmax")
    return {"type": "trees", "link": link, **settings, "trees": trees}


def _tree(
    is_leaf: np.ndarray,
    inputs: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
    first_score: int,
) -> Document:
    numbering = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)
    left, right = numbering[children[:, ~is_leaf]]
    splits = {"inputs": inputs[~is_leaf], "thresholds": thresholds[~is_leaf], "left": left, "right": right}
    return {**splits, "first_score": first_score, "leaves": values[is_leaf]}


_EXPORTS: dict[str, Callable[..., Document]] = {
    "neighbours": _neighbours,
    "linear": _linear,
    "forest": _forest,
    "boosting": _boosting,
    "fuzzy_artmap": describe_artmap,
    "elm": _elm,
}
