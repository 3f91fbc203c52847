"""What auto keeps and how that scores on unseen rows: real tables, wide ones and planted columns."""

from time import process_time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from benchmarks import peers
from benchmarks.common import DATA, show
from benchmarks.held_out import all_columns, auto, judge, over_tables, summary
from benchmarks.planted import friedman, shifted, xor
from fewer import FeatureSelector
from fewer._io.dataset import read_dataset

PLANTED = {
    "5 shifted among 7,000, 300 rows": (lambda seed: shifted(300, 7000, 5, seed), "classification"),
    "XOR of 2 among 50, 500 rows": (lambda seed: xor(500, 50, seed), "classification"),
    "3 of 40, a 3% class": (lambda seed: shifted(2000, 40, 3, seed, shift=1.5, rare=0.03), "classification"),
    "Friedman 1, 5 of 50": (lambda seed: friedman(500, 50, seed), "regression"),
}


def other_tables():
    """Tables on which no constant was tuned."""
    yield from ((name, name) for name in ("spambase", "hill_valley", "lymphoma"))
    yield "digits", load_digits(return_X_y=True)
    for file, target in [("credit-g.arff", None), ("heart_scale", None), ("winequality-red.csv", "quality")]:
        dataset = read_dataset(str(DATA / "raw" / file), target=target, task="classification")
        yield file, (dataset.X, dataset.y.to_numpy())


def one_table(name, table):
    return {"table": name, **summary(judge(auto(), table, 10), judge(all_columns, table, 10))}


def planted(name, make, task, select, n_tables):
    rows = []
    for seed in range(n_tables):
        X, y, real = make(seed)
        strata = y if task == "classification" else None
        X, _, y, _ = train_test_split(X, y, test_size=0.3, stratify=strata, random_state=seed)
        started = process_time()
        mask = select(X, y, seed)
        rows.append([mask[real].all(), mask.sum(), process_time() - started])
    found, kept, seconds = np.array(rows).T
    return {
        "table": name,
        "all found": f"{found.sum():.0f} of {n_tables}",
        "kept": f"{kept.min():.0f} to {kept.max():.0f}",
        "CPU s": f"{seconds.mean():.2f}",
    }


def main():
    FeatureSelector("knn").fit(*xor(100, 5, 0)[:2])  # compiles
    results, baseline = over_tables(auto(), 40), over_tables(all_columns, 40)
    rows = [
        {"table": "the 14 sets, 40 splits", **summary(results, baseline)},
    ]
    rows += [one_table(name, name) for name in ("madelon", "colon", "leukemia", "warpAR10P")]
    show("auto, judged by 5-NN on 10 splits of each table", rows)
    show("Other tables", [one_table(*named) for named in other_tables()])
    rows = [
        planted(f"{name}, {model}", make, task, auto(model, task=task), 10)
        for name, (make, task) in PLANTED.items()
        for model in ("auto", "knn")
    ]
    rows.append(planted("the first, by Boruta", *next(iter(PLANTED.values())), peers.boruta, 2))
    show("Planted columns, selected on 70% of the rows", rows)
