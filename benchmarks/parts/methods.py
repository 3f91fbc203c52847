"""Every method with its everyday defaults on musk1, against a limit of ten seconds."""

from time import process_time

from sklearn.base import clone

from benchmarks.common import load, show
from fewer import FAMBSOClassifier, FeatureSelector
from fewer.search import SEARCHES

LIMIT = 10


def main():
    X, y = load("musk1")
    models = {
        name: FeatureSelector("knn", search=name, random_state=0) for name in SEARCHES if name != "exhaustive"
    }
    models["elm-bso"] = FeatureSelector("elm", search="bso", random_state=0)
    models |= {f"fam-{name}": FAMBSOClassifier(name, random_state=0) for name in ("bso", "ga", "pso")}
    rows = []
    for name, model in models.items():
        clone(model).set_params(max_evals=300).fit(X, y)  # compiles
        started = process_time()
        model.fit(X, y)
        seconds = process_time() - started
        rows.append(
            {
                "method": name,
                "CPU seconds": f"{seconds:.2f}",
                "subsets scored": f"{model.n_evals_:,}",
                "columns kept": model.get_support().sum(),
                f"under {LIMIT} s": "yes" if seconds < LIMIT else "NO",
            }
        )
    show("A whole fit on musk1 (476 x 166), one thread, after compiling", rows)
