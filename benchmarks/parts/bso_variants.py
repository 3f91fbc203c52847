"""What BSO gains by sorting instead of clustering, and by flipping bits instead of moving points."""

from functools import partial
from time import process_time

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.common import load, show, side_by_side
from fewer import FAMBSOClassifier, FeatureSelector
from fewer._run import Limits, Run
from fewer.search import BSO, BinaryBSO, ObjectiveSpaceBSO

KINDS = {"bso": BSO, "bso-os": ObjectiveSpaceBSO, "binary-bso": BinaryBSO}
ITERATIONS = 50


def main():
    show("The search alone: ms for an iteration of 100 individuals", [overhead(10**n) for n in (3, 4, 5)])
    show(
        "Prototype masks, as published: means over 2 splits of german, pima and vehicle",
        whole_fits(
            lambda kind, seed: FAMBSOClassifier.as_published(kind.as_published(), random_state=seed),
            ("german", "pima", "vehicle"),
            n_splits=2,
        ),
    )
    show(
        "Column masks, everyday defaults: means over 5 splits of ionosphere, musk1, sonar, vehicle and wdbc",
        whole_fits(
            lambda kind, seed: FeatureSelector("knn", search=kind(), random_state=seed),
            ("ionosphere", "musk1", "sonar", "vehicle", "wdbc"),
            n_splits=5,
        ),
    )


def overhead(n_bits):
    def search(kind):
        run = Run(nearly_free_score, Limits.free(n_bits), np.random.default_rng(0), remember=False)
        kind.as_published(iterations=ITERATIONS, slope=ITERATIONS / 50).explore(run)

    seconds = side_by_side(*(partial(search, kind) for kind in KINDS.values()), rounds=3)
    cells = (f"{1000 * own / ITERATIONS:.2f} ({seconds[0] / own:.1f}x)" for own in seconds)
    return {"bits": f"{n_bits:,}", **dict(zip(KINDS, cells, strict=True))}


def nearly_free_score(masks):
    return masks[:, :100].mean(axis=1)


def whole_fits(make, names, n_splits):
    results = {label: [] for label in KINDS}
    for name in names:
        X, y = load(name)
        for seed in range(n_splits):
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, test_size=0.3, stratify=y, random_state=seed
            )
            for label, kind in KINDS.items():
                if not results[label]:
                    make(kind, seed).set_params(max_evals=300).fit(X_train, y_train)  # compiles
                started = process_time()
                model = make(kind, seed).fit(X_train, y_train)
                seconds = process_time() - started
                kept = (model.mask_ if hasattr(model, "mask_") else model.support_).mean()
                results[label].append((seconds, model.search_score_, model.score(X_test, y_test), kept))
    means = {label: np.mean(runs, axis=0) for label, runs in results.items()}
    return [
        {
            "search": label,
            "CPU seconds": f"{seconds:.2f} ({means['bso'][0] / seconds:.1f}x)",
            "own accuracy (optimistic)": f"{own:.1%}",
            "held-out accuracy": f"{held_out:.1%}",
            "bits kept": f"{kept:.0%}",
        }
        for label, (seconds, own, held_out, kept) in means.items()
    ]
