"""Whole commands on every core, after first use: seconds on the clock, and the main process's peak memory."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.common import DATA, show


def run(*arguments, **environment):
    started, quiet = perf_counter(), subprocess.DEVNULL
    command = [sys.executable, "-m", "fewer", *map(str, arguments)]
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, env=os.environ | environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def tall_file(folder, n_rows):
    """Written by a process of its own, whose memory the commands do not inherit."""
    path = folder / f"{n_rows}.parquet"
    subprocess.run([sys.executable, "-m", __name__, str(n_rows), path], check=True)
    return path


def write_tall_file(n_rows, path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 100))
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + 0.5 * rng.normal(size=n_rows) > 0.8
    pd.DataFrame(X).add_prefix("x").assign(target=y.astype(int)).to_parquet(path)


def main():
    with TemporaryDirectory() as name:
        folder, sonar = Path(name), DATA / "uci" / "sonar.csv"
        run("select", sonar)
        figures = {
            "select on sonar": run("select", sonar),
            "the same on first use": run("select", sonar, NUMBA_CACHE_DIR=name),
        }
        mixed = {
            path.name.split(".")[0]: run(
                "select", path, "--target", "last", "--report", folder / "report.html"
            )[0]
            for path in sorted((DATA / "mixed").glob("*.csv.gz"))
        }
        figures["select on 1,000,000 x 100"] = run("select", tall_file(folder, 1_000_000))
        figures["compare on 100,000 x 100"] = run("compare", tall_file(folder, 100_000))
    show(
        "Commands",
        [
            {"command": key, "seconds": f"{seconds:.1f}", "GB": f"{peak:.1f}"}
            for key, (seconds, peak) in figures.items()
        ],
    )
    mixed["median"] = median(mixed.values())
    show("select --report", [{"table": key, "seconds": f"{seconds:.1f}"} for key, seconds in mixed.items()])


if __name__ == "__main__":
    write_tall_file(int(sys.argv[1]), sys.argv[2])
