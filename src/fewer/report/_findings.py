"""What the report and its plots read from a fitted selector and from its assessment."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewer._assessment import Assessment
from fewer._core.metrics import Metric, as_metric
from fewer._selector import FeatureSelector


def check_selector(selector: Any) -> None:
    if not isinstance(selector, FeatureSelector):
        raise ValueError(
            f"This takes a FeatureSelector, not {type(selector).__name__}. Of a pipeline, pass that step."
        )


def search_metric(selector: FeatureSelector) -> Metric:
    return as_metric(selector.scoring_)


def n_candidates(selector: FeatureSelector) -> int:
    return selector.n_features_in_ - len(selector.set_aside_)


def search_scores(selector: FeatureSelector) -> pd.DataFrame:
    """``history_`` without its column names, which are slow to list for a long search of a wide table."""
    check_selector(selector)
    check_is_fitted(selector)
    if not selector.n_evals_:
        raise ValueError("A fit without y scores no subsets, so there is nothing to plot.")
    return pd.DataFrame({"n_features": selector._trace.sizes, "score": selector._trace.scores})


def check_same_columns(selector: FeatureSelector, assessment: Assessment) -> None:
    if len(assessment.frequencies) != selector.n_features_in_:
        raise ValueError(
            f"The assessment is of {len(assessment.frequencies):,} columns, but the selector was fitted on "
            f"{selector.n_features_in_:,}. Assess it on the same table."
        )


def choices(assessment: Assessment, selector: FeatureSelector | None = None) -> pd.DataFrame:
    """Each column that was ever chosen, by position: ``label``, ``folds`` and whether it was ``kept``.

    The kept ones come first, and the most often chosen first among them.
    """
    frequencies = assessment.frequencies
    kept = np.zeros(len(frequencies), dtype=bool)
    if selector is not None:
        kept = selector.get_support()
        check_same_columns(selector, assessment)
    folds = (frequencies.to_numpy() * len(assessment.folds)).round().astype(int)
    table = pd.DataFrame(
        {"label": np.fromiter(frequencies.index, dtype=object), "folds": folds, "kept": kept}
    )
    return table[kept | (folds > 0)].sort_values(["kept", "folds"], ascending=False, kind="stable")
