import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewer import ELM, FAMBSOClassifier, FeatureSelector, FuzzyARTMAP, GPmtfsClassifier
from fewer._core import memory as room
from fewer._core.memory import InsufficientMemoryError
from fewer.search import BSO, FSLSFOA

RNG = np.random.default_rng(0)
WORDS = sparse.csr_array(
    (np.ones(100_000), (RNG.integers(20_000, size=100_000), np.arange(100_000))), (20_000, 100_000)
)
X, y = RNG.normal(size=(100, 2000)), np.arange(100) % 2


@pytest.mark.parametrize(
    "model",
    [FuzzyARTMAP(), ELM(), GPmtfsClassifier(), FAMBSOClassifier(), FeatureSelector("lda", search="bso")],
)
def test_a_large_sparse_table_is_refused_rather_than_made_dense(model):
    tracemalloc.start()
    with pytest.raises(InsufficientMemoryError, match=r"sparse table of .* none is made.*max_features"):
        model.fit(WORDS, np.arange(20_000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8


def test_the_advice_works():
    selector = FeatureSelector("elm", search="bso", max_features=50, max_evals=1, cv=2, random_state=0)
    labels = np.arange(20_000) % 2
    assert FuzzyARTMAP().fit(selector.fit_transform(WORDS, labels), labels).n_features_in_ == 50


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (FeatureSelector(search=BSO(population=10**10)), "Lower population"),
        (FeatureSelector(search=FSLSFOA(area_limit=10**10)), "Lower area_limit"),
        (FAMBSOClassifier(search=BSO(population=10**10), procedure="published"), "Lower population"),
    ],
)
def test_a_population_that_no_machine_holds_is_refused(model, advice):
    with pytest.raises(MemoryError, match=f"needs at least .* GB.*{advice}"):
        model.fit(X, y)


def test_a_history_that_cannot_fit_is_refused_unless_a_budget_cuts_it(monkeypatch):
    monkeypatch.setattr(room, "_available_memory", lambda: 1e8)
    with pytest.raises(InsufficientMemoryError, match=r"2,000,999 subsets.*max_evals"):
        FeatureSelector(search="sbfs").fit(X, y)
    assert FeatureSelector(search="sbfs", max_evals=2).fit(X, y).n_evals_ == 2


@pytest.mark.parametrize("estimator", ["knn", "logistic"])
def test_folds_that_cannot_fit_are_refused_before_any_is_made(estimator, monkeypatch):
    monkeypatch.setattr(room, "_available_memory", lambda: 7e7)
    with pytest.raises(InsufficientMemoryError, match=r"1,000 x 2,000 cells on 10 folds.*fewer folds"):
        FeatureSelector(estimator, cv=10).fit(np.tile(X, (10, 1)), np.tile(y, 10))


def test_text_that_encodes_too_widely_is_refused(monkeypatch):
    monkeypatch.setattr(room, "_available_memory", lambda: 7e7)
    frame = pd.DataFrame(RNG.integers(32, size=(30_000, 10))).astype("category")
    with pytest.raises(InsufficientMemoryError, match="30,000 rows as 320 columns"):
        FAMBSOClassifier().fit(frame, np.arange(30_000) % 2)


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_a_limit_on_the_process_counts():
    script = (
        "import psutil, resource; from fewer._core.memory import check_memory;"
        "resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2 * 10**8,) * 2);"
        "check_memory(1e8, 'The first', ''); check_memory(3e8, 'The second', '')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "The second needs at least 300 MB" in done.stderr
