"""A whole FSLSFOA fit, in calls of cross_val_score."""

from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

from benchmarks.common import load, show, side_by_side
from fewer import FeatureSelector


def measure(name):
    X, y = load(name)
    scaled, selector = minmax_scale(X), FeatureSelector("knn", search="fslsfoa", random_state=0)
    fit, call = side_by_side(
        lambda: selector.fit(X, y), lambda: cross_val_score(KNeighborsClassifier(), scaled, y, cv=5)
    )
    return {
        "table": name,
        "subsets": selector.n_evals_,
        "ms": f"{fit * 1e3:.0f}",
        "calls": f"{fit / call:.1f}",
    }


def main():
    rows = [measure(name) for name in ("sonar", "vehicle", "musk1")]
    show("FSLSFOA, 100 iterations on 10 folds, against one 5-fold call of a bare 5-NN", rows)
