import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numba.core.compiler_lock import global_compiler_lock
from sklearn.datasets import load_wine

import fewer
from fewer import FeatureSelector

KERNELS = """
from fewer._compiled.jit import kernel

@kernel
def one():
    return 1

@kernel
def two():
    return 2

@kernel
def read(values, index):
    return values[index]
"""

# The array ends before its buffer does, so the unchecked read is harmless.
OVERRUN = """
import numpy as np
from fewer.tiny import read

try:
    print(read(np.arange(9)[:3], 3))
except IndexError:
    print("caught")
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the compiling machinery, with a few tiny kernels."""
    source, copy = Path(fewer.__file__).parent, tmp_path / "fewer"
    shutil.copytree(source / "_compiled", copy / "_compiled", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "__init__.py").touch()
    (copy / "tiny.py").write_text(KERNELS)
    return copy


def run(install, script, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-c", script]
    return subprocess.run(
        command, cwd=install.parent, env=environment | variables, capture_output=True, text=True
    )


def start(install, **variables):
    done = run(install, "from fewer.tiny import one, two; print(one() + two())", **variables)
    assert done.stdout == "3\n"
    return done.stderr.splitlines()


def test_checked_and_unchecked_code_are_cached_apart(install):
    runs = [run(install, OVERRUN, NUMBA_BOUNDSCHECK=setting) for setting in "0101"]
    assert [done.stdout.strip() for done in runs] == ["3", "caught", "3", "caught"]
    assert ["compiling" in done.stderr for done in runs] == [True, True, False, False]


def test_only_the_first_start_says_that_it_compiles(install):
    (notice,) = start(install)
    assert "compiling on first use" in notice
    assert start(install) == []


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is found differently")
def test_an_install_works_with_nowhere_to_write(install):
    # A file in the place of each folder stops even the root user.
    (blocked := install / "__pycache__").touch()
    (notice,) = start(install, XDG_CACHE_HOME=str(blocked))
    assert "NUMBA_CACHE_DIR" in notice


def fit(seed):
    fitted = FeatureSelector(n_jobs=2, random_state=seed).fit(*load_wine(return_X_y=True))
    return fitted.history_.to_dict()


def test_fits_in_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(4))) == list(map(fit, range(4)))


def compile_then_fit(seed):
    with global_compiler_lock:
        return fit(seed)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_work_in_processes_forked_while_a_thread_compiles():
    expected, compiling = [fit(0), fit(1)], threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            compiling.set()
            time.sleep(0.3)

    threading.Thread(target=compile_slowly).start()
    compiling.wait()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(compile_then_fit, range(2)).get(60) == expected
