"""With NUMBA_DISABLE_JIT=1, every module imports and the kernels run as plain Python."""

import os
import subprocess
import sys
from pathlib import Path

from fewer._compiled.lanes import MANY_REGISTERS

ROOT = Path(__file__).parents[2]

IMPORT_EVERYTHING = """
import importlib, pkgutil, fewer

for module in pkgutil.walk_packages(fewer.__path__, "fewer."):
    if module.name != "fewer.__main__":
        importlib.import_module(module.name)
"""

FIT = """
import numpy as np
from fewer import FeatureSelector, SubsetScorer

X = np.random.default_rng(0).normal(size=(34, 3))
y = X[:, 1] > 0
for name in ["knn", "tree", "svm", "lda", "ridge", "fam"]:
    scorer = SubsetScorer(name, X, y, cv=2)
    print(scorer.engine, scorer.score([[True, True, False], [True, True, True]]).round(6), scorer.first_error)
print(FeatureSelector(estimator="knn", cv=2, random_state=0).fit(X, y).get_support())
"""


def python(*arguments, **variables):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_module_imports_and_a_small_fit_equals_the_compiled_one(capsys):
    exec(FIT, {})
    strictly = "-W", "error::RuntimeWarning"
    assert python(*strictly, "-c", IMPORT_EVERYTHING + FIT, NUMBA_DISABLE_JIT="1") == capsys.readouterr().out


def test_lanes_and_the_other_layout_of_the_knn_kernel_pass_their_oracle_tests():
    # The kernel's block size depends on the processor, so the compiled tests see only one of the two.
    cpu_features = "" if MANY_REGISTERS else "+avx512f"
    files = "tests/compiled/test_lanes.py", "tests/scoring/test_knn.py"
    chosen = "test_lanes or (ragged and (1-1-1-1 or 6-17-15-17 or 5-31-33-1))"
    python("-m", "pytest", *files, "-k", chosen, NUMBA_DISABLE_JIT="1", NUMBA_CPU_FEATURES=cpu_features)
