"""Judging a selection on the untouched 30% of stratified splits."""

from time import process_time

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.common import load
from fewer import FeatureSelector
from fewer._core.models import fit_clone, resolve_model
from fewer._core.preprocessing import TablePreprocessor

# The defaults were fixed on these tables, with split seeds from 100 on. The figures use seeds from 0.
TABLES = [
    *("arrhythmia", "dermatology", "german", "glass", "hepatitis", "ionosphere", "musk1"),
    *("parkinsons", "pima", "sonar", "vehicle", "wdbc", "wine", "zoo"),
]


def all_columns(X, y, seed):
    return np.ones(X.shape[1], dtype=bool)


def auto(model="knn", **settings):
    return lambda X, y, seed: FeatureSelector(model, random_state=seed, **settings).fit(X, y).get_support()


def judge(select, table, n_splits, model="knn", *, scaled=False):
    """A row for each split. ``table`` is a name or (X, y); ``scaled`` prepares it for a peer that cannot."""
    X, y = load(table) if isinstance(table, str) else table
    rows = []
    for seed in range(n_splits):
        train, test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
        if scaled:
            preparation = TablePreprocessor().fit(train)
            train, test = preparation.transform(train), preparation.transform(test)
        started = process_time()
        mask = select(train, y_train, seed)
        seconds = process_time() - started
        kept, test = (part.loc[:, mask] if hasattr(part, "loc") else part[:, mask] for part in (train, test))
        fitted = fit_clone(resolve_model(model, None, seed).estimator, kept, y_train)
        rows.append([100 * fitted.score(test, y_test), 100 * mask.mean(), mask.sum(), seconds])
    return pd.DataFrame(rows, columns=["accuracy", "share", "columns", "seconds"])


def summary(results, baseline):
    gain = results.accuracy.to_numpy() - baseline.accuracy.to_numpy()
    return {
        "accuracy": f"{results.accuracy.mean():.2f}",
        "over all columns": f"{gain.mean():+.2f} ± {gain.std(ddof=1) / len(gain) ** 0.5:.2f}",
        "kept": f"{results.share.mean():.1f}%",
        "most columns": int(results["columns"].max()),
        "CPU s": f"{results.seconds.mean():.2f}",
    }


def over_tables(select, n_splits, model="knn", **options):
    return pd.concat([judge(select, table, n_splits, model, **options) for table in TABLES])
