"""The fits whose results are pinned in ``selections.json``.

``python -m tests.golden.cases`` records them again. Do that only for a change that is meant to alter a
search, and say so in the changelog.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_diabetes, load_wine

from fewer import FeatureSelector
from fewer.search import SEARCHES

RECORD = Path(__file__).with_name("selections.json")
SHORT_RUN = {"iterations": 12, "population": 12, "n_subsets": 100}


def wine():
    X, y = load_wine(return_X_y=True, as_frame=True)
    return X.iloc[:, :10], y, {}


def diabetes():
    X, y = load_diabetes(return_X_y=True)
    return X[:200], y[:200], {"estimator": "ridge", "task": "regression"}


def mixed():
    """Text, gaps, dates and a rare class, under size limits."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((160, 6)), columns=[*"abcdef"])
    X["colour"] = rng.choice(["red", "green", "blue"], 160)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 160), unit="D")
    X["flag"] = rng.random(160) < 0.4
    y = np.where(X.a + X.b + (X.colour == "red") + rng.normal(0, 0.5, 160) > 1.6, "yes", "no")
    X["b"] = X.b.mask(rng.random(160) < 0.1)
    return X, y, {"keep": ["f"], "feature_groups": [["c", "d"]], "max_features": 6}


def counts():
    rng = np.random.default_rng(1)
    X = rng.poisson(0.5, (120, 9)).astype(float)
    return sparse.csr_array(X), (X[:, 2] + X[:, 5] > X[:, 7]).astype(int), {"estimator": "tree", "cv": 3}


TABLES = {make.__name__: make for make in (wine, diabetes, mixed, counts)}
CASES = [
    (table, search) for table in TABLES for search in SEARCHES if (table, search) != ("diabetes", "gpmtfs")
]


def outcome(table, name):
    X, y, settings = TABLES[table]()
    search = SEARCHES[name]()
    search.set_params(**{key: value for key, value in SHORT_RUN.items() if key in search.get_params()})
    selector = FeatureSelector(search=search, random_state=0, **{"estimator": "knn"} | settings).fit(X, y)
    return {
        "columns": selector.get_support(indices=True).tolist(),
        "n_evals": selector.n_evals_,
        "score": round(selector.search_score_, 6),
    }


if __name__ == "__main__":
    lines = [f'"{table} {name}": {json.dumps(outcome(table, name))}' for table, name in CASES]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
