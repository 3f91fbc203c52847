"""Time and peak memory on tall, wide and sparse tables, how both grow, and the cost of starting."""

import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter, process_time

import numpy as np
from scipy import sparse

from benchmarks.common import show
from benchmarks.planted import shifted

METHODS = ("auto", "FSLSFOA", "BSO", "Fuzzy ARTMAP", "FAM-BSO")
BASE = (1000, 50)


def model_of(method):
    from fewer import FAMBSOClassifier, FeatureSelector, FuzzyARTMAP

    if method == "Fuzzy ARTMAP":
        return FuzzyARTMAP()
    if method == "FAM-BSO":
        return FAMBSOClassifier(random_state=0)
    return FeatureSelector("auto" if method == "auto" else "knn", search=method.lower(), random_state=0)


def word_counts(n_rows, n_columns, n_real, seed):
    """About 100 words a row. Each real one is in 40% of one class's rows and 5% of the other's."""
    rng = np.random.default_rng(seed)
    y, real = rng.integers(2, size=n_rows), rng.choice(n_columns, n_real, replace=False)
    rows, which = np.nonzero(rng.random((n_rows, n_real)) < np.where(y, 0.4, 0.05)[:, None])
    rows = np.r_[rows, np.repeat(np.arange(n_rows), 100)]
    columns = np.r_[real[which], rng.integers(n_columns, size=100 * n_rows)]
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_rows, n_columns)), y, real


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def fit_once(method, make, shape):
    model_of(method).fit(*shifted(60, 8, 4, 0)[:2])  # loads the kernels
    X, y, real = make(*shape, 4, 0)
    before, started, cpu = peak_megabytes(), perf_counter(), process_time()
    model = model_of(method).fit(X, y)
    result = {"wall": perf_counter() - started, "cpu": process_time() - cpu, "peak": peak_megabytes()}
    kept = model.get_support(indices=True) if hasattr(model, "get_support") else []
    return result | {"added": result["peak"] - before, "kept": len(kept), "found": np.isin(real, kept).sum()}


def measure(method, make, shape):
    """Each fit has a new process, so that the peak is its own."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(fit_once, method, make, shape).result()


def large_tables():
    rows = []
    for make, shape in (
        (shifted, (100_000, 100)),
        (shifted, (200, 50_000)),
        (word_counts, (20_000, 100_000)),
    ):
        fit = measure("auto", make, shape)
        rows.append(
            {
                "table": "{:,} x {:,}".format(*shape) + (", sparse" if make is word_counts else ""),
                "seconds": f"{fit['wall']:.1f}",
                "CPU seconds": f"{fit['cpu']:.1f}",
                "peak MB": f"{fit['peak']:.0f}",
                "kept": fit["kept"],
                "planted found": f"{fit['found']} of 4",
            }
        )
    show("FeatureSelector().fit on one thread. The peak is the whole process's.", rows)


def growth():
    rows = []
    for method in METHODS:
        row = {"method": method}
        for shape in (BASE, (10 * BASE[0], BASE[1]), (BASE[0], 10 * BASE[1])):
            fit = measure(method, shifted, shape)
            row["{:,} x {:,}".format(*shape)] = f"{fit['cpu']:.2f} s, {fit['added']:.0f} MB"
        rows.append(row)
    show("Ten times the rows, and ten times the columns: CPU time, and what the fit adds to the peak.", rows)


def cpu_seconds(arguments, cache):
    """The CPU time of a new Python process, which other load disturbs less than the wall clock."""
    before = sum(os.times()[2:4])
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def start_up():
    libraries = "import pandas, sklearn.datasets, sklearn.feature_selection, sklearn.neighbors"
    rows = []
    for model in ("FeatureSelector", "FAMBSOClassifier"):
        fit = f"{libraries}, fewer; fewer.{model}().fit(*sklearn.datasets.load_iris(return_X_y=True))"
        with tempfile.TemporaryDirectory() as cache:
            first = cpu_seconds(["-c", fit], cache)
            rounds = [[cpu_seconds(["-c", code], cache) for code in (libraries, fit)] for _ in range(4)]
        plain, later = np.min(rounds, axis=0)
        rows.append(
            {"fit on iris": model, "first use": f"{first - plain:.1f}", "later": f"{later - plain:.2f}"}
        )
    show(
        f"CPU seconds that a new process adds to the {plain:.2f} of importing scikit-learn and pandas.", rows
    )
    helped = min(cpu_seconds(["-m", "fewer", "--help"], "") for _ in range(5))
    print(f"\nfewer --help: {helped:.2f} CPU seconds")


def main():
    large_tables()
    growth()
    start_up()
