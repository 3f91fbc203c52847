"""Subsets scored a second, over the rate of `cross_val_score` on the same folds."""

from functools import partial
from hashlib import sha256

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import load, show, side_by_side
from fewer import SubsetScorer
from fewer._parallel.threads import in_threads

# Each is measured as it is, on columns scaled beforehand. One with a short name is also measured
# under that name on the raw columns, against a pipeline that scales in each fold.
MODELS = [
    ("5-NN", "knn", KNeighborsClassifier()),
    ("15-NN by distance", None, KNeighborsClassifier(15, weights="distance")),
    ("5-NN regression", None, KNeighborsRegressor()),
    ("tree", "tree", DecisionTreeClassifier()),
    ("entropy tree, 2 rows a leaf", None, DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)),
    ("linear SVM", "svm", SVC(kernel="linear")),
    ("LDA", "lda", LinearDiscriminantAnalysis()),
    ("ridge", "ridge", RidgeClassifier()),
    ("ridge regression", None, Ridge()),
    ("naive Bayes (no engine)", None, GaussianNB()),
]

METRICS = ["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef", "roc_auc", "neg_log_loss"]


def tables():
    """The three tables that the engines were chiefly tuned on, then three others."""
    for name in ("sonar", "musk1", "spambase", "vehicle", "colon"):
        yield name, *load(name)
    yield "10,000 x 20", *make_classification(10_000, 20, n_informative=8, n_classes=5, random_state=0)


def batch_for(scorer, n_columns, seconds):
    """Random half-size masks, as many as take about so long, and at least a small population."""
    rng = np.random.default_rng(0)
    masks = rng.permuted(np.tile(np.arange(n_columns) < n_columns // 2, (4000, 1)), axis=1)
    (each,) = side_by_side(partial(scorer.score, masks[:2]), rounds=1) / 2
    return masks[: max(16, int(seconds / each) // 2 * 2)]


def ratio(estimator, peer, X, y, **settings):
    folds = list(StratifiedKFold(5).split(X, y))
    scorer = SubsetScorer(estimator, X, y, cv=folds, **settings)
    masks = batch_for(scorer, X.shape[1], 0.02)
    ours, theirs = side_by_side(
        partial(scorer.score, masks),
        lambda: [cross_val_score(clone(peer), X[:, mask], y, cv=folds, **settings) for mask in masks[:2]],
        rounds=5,
    )
    times = theirs / 2 / (ours / len(masks))
    return f"{times:.{int(times < 20)}f}x"


def two_threads(model, X, y):
    one, two = (SubsetScorer(model, X, y, n_jobs=n_jobs) for n_jobs in (1, 2))
    masks = batch_for(one, X.shape[1], 0.1)
    serial, parallel = side_by_side(partial(one.score, masks), partial(two.score, masks))
    return f"{serial / parallel:.2f}x"


def machine_gain():
    """What two threads give on work that shares nothing. Well under 2 means that the machine is busy."""
    blocks = [bytes(10**8)] * 2
    serial, parallel = side_by_side(*(partial(in_threads, sha256, blocks, n) for n in (1, 2)), rounds=3)
    return serial / parallel


def main():
    raw = {name: (X, y) for name, X, y in tables()}
    scaled = {name: (minmax_scale(X), y) for name, (X, y) in raw.items()}

    def row(label, measure, data):
        return {"model": label, **{name: measure(*table) for name, table in data.items()}}

    rates, threads = [], []
    for label, name, model in MODELS:
        rates.append(row(label, partial(ratio, model, model), scaled))
        if name:
            rates.append(row(f'"{name}"', partial(ratio, name, make_pipeline(MinMaxScaler(), model)), raw))
            threads.append(row(f'"{name}"', partial(two_threads, name), raw))
    # Its rates on one thread are in the part fam_speed. 10,000 noisy rows would take minutes.
    threads.append(
        {
            **dict.fromkeys(threads[0], ""),
            **row('"fam"', partial(two_threads, "fam"), dict(list(raw.items())[:5])),
        }
    )
    show("Subsets a second over cross_val_score's: one thread, 5 folds, random half-size masks", rates)
    show(f"Two threads over one (plain hashing gains {machine_gain():.2f}x here)", threads)
    model = KNeighborsClassifier()
    by_metric = {scoring: ratio(model, model, *scaled["sonar"], scoring=scoring) for scoring in METRICS}
    show("5-NN on sonar, by metric", [by_metric])
