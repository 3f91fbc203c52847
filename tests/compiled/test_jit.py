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
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the compiling machinery, with two tiny kernels."""
    source, copy = Path(fewer.__file__).parent, tmp_path / "fewer"
    shutil.copytree(source / "compiled", copy / "compiled", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "__init__.py").touch()
    (copy / "tiny.py").write_text(KERNELS)
    return copy


def start(install, **variables):
    script = "from fewer.tiny import one, two; print(one() + two())"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=install.parent, env=environment, capture_output=True, text=True
    )
    assert done.stdout == "3\n"
    return done.stderr.splitlines()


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
