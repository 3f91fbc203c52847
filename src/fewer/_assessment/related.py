"""`q_values`: which columns are related to the target at all, without a search."""

from typing import Any

import numpy as np
import pandas as pd

from fewer._assessment.association import as_q_values, column_p_values
from fewer._assessment.procedure import as_procedure
from fewer._assessment.study import plan_study
from fewer._core.labels import column_positions, labels_of
from fewer._selector import FeatureSelector


def q_values(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    keep: Any = None,
    use: Any = None,
    task: str | None = None,
    cv: Any = None,
) -> pd.Series:
    """Test each column for being related to the target, and control the rate of false discoveries.

    These are the q-values of ``assess(...).columns``, except that the assessment also finds selected columns
    which act only together with others.

    Parameters
    ----------
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The table.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The target.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group are not separate evidence. By default groups and time order are read off the table.
    keep : list, default=None
        Columns to adjust for, by label or position. The others count only for what they add.
    use : list or True, default=None
        Columns to test although they look like identifiers.
    task : {"classification", "regression"}, default=None
        By default it is read off the target.
    cv : splitter, default=None
        A ``TimeSeriesSplit`` says that the rows run from old to new.

    Returns
    -------
    Series
        For each candidate column, the false discovery rate at which it would be taken as related.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> q_values(*load_diabetes(return_X_y=True, as_frame=True)).idxmax()
    'sex'
    """
    procedure = as_procedure(FeatureSelector(task=task, keep=keep, use=use), y, groups)
    study, (subject,) = plan_study([procedure], X, y, groups, None, cv, None, 0)
    candidates = subject.candidates(study.X.shape[1])
    p_values = column_p_values(study, np.unique(column_positions(study.X, keep, "keep")))
    labels = pd.Index(labels_of(study.X)[candidates].tolist(), tupleize_cols=False)
    return pd.Series(as_q_values(p_values[candidates]), labels, name="q_value")
