"""Reading a file with every check, beside the bare parser that reads a clean one."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

from benchmarks.common import show, side_by_side
from fewer._io.dataset import read_dataset


def write_csv(path, n_rows, n_columns):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        print(*(f"c{number}" for number in range(n_columns)), "class", sep=",", file=file)
        for row in range(n_rows):
            print(
                ",".join(map(str, rng.normal(size=n_columns).round(4).tolist())), row % 2, sep=",", file=file
            )


def write_excel(path, n_rows, n_columns):
    write_csv(path, n_rows, n_columns)
    pd.read_csv(path).to_excel(path, index=False)


def write_libsvm(path, n_rows, n_columns):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for row in range(n_rows):
            print(row % 2, *(f"{at}:1.5" for at in np.unique(rng.integers(1, n_columns + 1, 50))), file=file)


FORMATS = {
    "csv": (write_csv, pd.read_csv),
    "xlsx": (write_excel, lambda path: pd.read_excel(path, engine="calamine")),
    "libsvm": (write_libsvm, load_svmlight_file),
}
CASES = [
    ("csv", 200, 60),
    ("csv", 100_000, 100),
    ("csv", 200, 50_000),
    ("xlsx", 5_000, 100),
    ("libsvm", 20_000, 100_000),
]


def measure(folder, form, n_rows, n_columns):
    (write, parse), path = FORMATS[form], Path(folder) / f"table.{form}"
    write(path, n_rows, n_columns)
    ours, bare = side_by_side(lambda: read_dataset(str(path)), lambda: parse(str(path)), rounds=2)
    return {
        "file": f"{form}, {n_rows:,} x {n_columns:,}",
        "fewer (s)": f"{ours:.3f}",
        "bare parser (s)": f"{bare:.3f}",
    }


def main():
    with TemporaryDirectory() as folder:
        show("Reading", [measure(folder, *case) for case in CASES])
