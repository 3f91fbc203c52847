"""Tables of the kind that people model at work, and selections judged on them by the models that they ship.

A split trains on 70% of the rows, 3,000 at most, and tests on the rest. A point is 0.01 of ROC AUC (one class
against the rest) or of R².
"""

import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from time import process_time

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from benchmarks.common import DATA
from fewer import FeatureSelector, read_table

# The method was developed on these, with split seeds from 100 on.
TWELVE = [
    *("ames", "communities", "cpu_act", "loan_rates", "hotel_rates", "caravan"),
    *("cells", "hypothyroid", "sylva", "credit_default", "ctg", "happiness"),
]
# Nothing was tuned on these.
UNSEEN = [
    *("chicago", "riboflavin", "winequality-red.csv", "alzheimer", "support2", "spambase"),
    *("credit-g.arff", "heart_scale", "mice_protein", "leaves", "digits"),
]
REGRESSIONS = {*TWELVE[:5], *UNSEEN[:3]}


@cache
def load(name):
    """A frame with text as categories, and its target."""
    if name == "digits":
        X, y = load_digits(return_X_y=True, as_frame=True)
    elif (path := DATA / "raw" / name).exists():
        with warnings.catch_warnings(action="ignore"):
            X, y = read_table(path, "quality" if name in REGRESSIONS else None)
    else:
        path = DATA / "uci" / f"{name}.csv"
        path = path if path.exists() else DATA / "mixed" / f"{name}.csv.gz"
        X = pd.read_csv(path, keep_default_na=False, na_values=[""])
        y = X.pop(X.columns[-1])
    if name == "support2":  # survival, taken as whether the patient died
        X = X.drop(columns="time")
    X = X.astype({column: "category" for column in X if X[column].dtype.kind not in "ifb"})
    y = y.to_numpy(float) if name in REGRESSIONS else np.unique(y, return_inverse=True)[1]
    return X.set_axis([f"c{at}" for at in range(X.shape[1])], axis=1), np.log1p(y) if name == "ames" else y


def timed(work):
    started = process_time()
    return work(), process_time() - started


@dataclass
class Split:
    name: str
    seed: int

    def __post_init__(self):
        X, y = load(self.name)
        self.is_regression = self.name in REGRESSIONS
        self.task = "regression" if self.is_regression else "classification"
        self.scoring = "r2" if self.is_regression else "roc_auc" if y.max() == 1 else "roc_auc_ovr"
        # Each mouse has 15 rows, which stay together.
        units = np.arange(len(y)) // (15 if self.name == "mice_protein" else 1)
        firsts = np.unique(units, return_index=True)[1]
        size, strata = min(3000, int(0.7 * len(firsts))), None if self.is_regression else y[firsts]
        chosen, _ = train_test_split(units[firsts], train_size=size, stratify=strata, random_state=self.seed)
        train = (
            np.concatenate([np.flatnonzero(units == unit) for unit in chosen])
            if len(firsts) < len(y)
            else chosen
        )
        test = np.setdiff1d(np.arange(len(y)), train)
        self.X, self.y, self.X_test, self.y_test = X.iloc[train], y[train], X.iloc[test], y[test]
        self.groups = units[train] if len(firsts) < len(y) else None

    def lightgbm(self):
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMRegressor if self.is_regression else LGBMClassifier)(num_leaves=15, n_jobs=1, verbose=-1)

    def linear(self):
        clip = FunctionTransformer(lambda numbers: numbers.clip(-5, 5))
        prepare = make_column_transformer(
            (
                make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), clip),
                make_column_selector(dtype_include="number"),
            ),
            (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        )
        return make_pipeline(
            prepare, Ridge(10) if self.is_regression else LogisticRegression(alpha=10, max_iter=1000)
        )

    def points(self, fitted, columns=slice(None)):
        return 100 * get_scorer(self.scoring)(fitted, self.X_test.iloc[:, columns], self.y_test)

    def judged(self, model, columns=slice(None)):
        """The points of ``model``, fitted on some of the columns."""
        return self.points(model.fit(self.X.iloc[:, columns], self.y), columns)

    @cached_property
    def baseline(self):
        """LightGBM's points on all columns, and the seconds of that fit."""
        fitted, seconds = timed(lambda: self.lightgbm().fit(self.X, self.y))
        return self.points(fitted), seconds

    def change(self, columns):
        """What LightGBM gains by keeping only these columns."""
        return self.judged(self.lightgbm(), columns) - self.baseline[0]

    def select(self, estimator="auto", **settings):
        """A fitted selector, and its seconds."""
        selector = FeatureSelector(estimator, task=self.task, random_state=self.seed, **settings)
        with warnings.catch_warnings(action="ignore"):
            return timed(lambda: selector.fit(self.X, self.y, self.groups))


def by_table(measure, tables, seeds):
    """The means of what ``measure`` gives for each split: for each table, and over the tables."""
    Split("heart_scale", 0).select()  # compiles
    rows = pd.DataFrame([{"table": name, **measure(Split(name, seed))} for name in tables for seed in seeds])
    means = rows.groupby("table", sort=False).mean()
    return pd.concat([means, means.mean().to_frame("mean").T])


def as_rows(means):
    """Rows to show. A column of seconds becomes fits of LightGBM on all columns."""
    if "one fit" in means:
        means = means.rename(columns=lambda name: name.replace("seconds", "fits"))
        times = [name for name in means if name.endswith("fits")]
        means[times] = means[times].div(means["one fit"], axis=0)
    shown = means.drop(columns="one fit", errors="ignore")
    return shown.round(2).rename_axis("table").reset_index().to_dict("records")
