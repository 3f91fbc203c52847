"""Which units each level of effort runs."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from fewer._io.motion import MotionFeatures
from fewer.datasets import local_file
from fewer.papers.fam_bso import trials
from fewer.papers.rows import Rows
from fewer.papers.units import Unit

DATASETS = ("musk1", "sonar", "wine", "german", "wdbc", "vehicle", "ionosphere", "pima", "zoo", "hill_valley")
THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
VIGILANCES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
NOISES = (0.0, 0.1)
VARIANTS = ("design", "main", "short", "pca", "pca count", "by subject")
MOTION_FILE = "motion", "wisdm_phone_accel.csv"
# Eight seconds at 20 Hz, which gives 378 windows against the paper's 390 recordings.
WINDOW = 160
_ACTIVITIES = ["walking", "jogging", "stairs"]


@dataclass(frozen=True)
class Effort:
    """The defaults are the paper's."""

    splits: int = 10
    runs: int = 30
    iterations: int = 1000
    #: Of FAM-BSO in Tables 6 and 7, and the share of their own that its comparators get.
    headline_iterations: int = 1000
    comparator_share: float = 1.0
    figure_splits: int = 10
    vigilances: tuple[float, ...] = VIGILANCES
    motion_repeats: int = 10
    motion_folds: int = trials.MOTION_FOLDS
    motion_iterations: int = 1000
    elm_iterations: int = 1000


EFFORTS = {
    "quick": Effort(3, 1, 30, 30, 0.2, 2, (0.2, 0.5, 0.7, 0.9), 1, 3, 30, 3),
    "default": Effort(10, 1, 200, 1000, 1.0, 5, VIGILANCES, 1, 10, 1000, 40),
    "full": Effort(),
}


def load_tables() -> dict[str, Rows]:
    """The motion recordings are among them only where ``FEWER_DATA`` has them."""
    tables = {name: Rows.named(name) for name in DATASETS}
    if path := local_file(*MOTION_FILE):
        tables["motion"] = _windows(pd.read_csv(path))
    return tables


def _windows(samples: pd.DataFrame) -> Rows:
    cutter = MotionFeatures(WINDOW, axes=["x", "y", "z"], subject="subject", activity="activity")
    table = cutter.fit_transform(samples)
    table = table[table["activity"].isin(_ACTIVITIES)]
    if table["subject"].nunique() < trials.MOTION_FOLDS or table["activity"].nunique() < len(_ACTIVITIES):
        raise ValueError(
            f"{'/'.join(MOTION_FILE)} needs {trials.MOTION_FOLDS} subjects or more, "
            f"and the activities {', '.join(_ACTIVITIES)}."
        )
    X = np.ascontiguousarray(table.drop(columns=cutter.labels_))
    return Rows(X, np.array(table["activity"].tolist()), pd.factorize(table["subject"])[0])


def plan(effort: Effort, tables: dict[str, Rows], seed: int) -> list[Unit]:
    units = []
    for run, split, dataset in product(range(effort.runs), range(effort.splits), DATASETS):
        same = {"dataset": dataset, "split": split, "run": run, "seed": seed}
        searches = [(threshold, effort.iterations) for threshold in THRESHOLDS]
        for threshold, iterations in dict.fromkeys([(None, 0), *searches, (0.5, effort.headline_iterations)]):
            units.append(Unit(trials.thresholds, same | {"threshold": threshold, "iterations": iterations}))
        units.append(Unit(trials.comparators, same | {"share": effort.comparator_share}))
        for vigilance in effort.vigilances if split < effort.figure_splits else [0.7]:
            settings = {"vigilance": vigilance, "iterations": effort.iterations}
            units.append(Unit(trials.vigilances, same | settings))
    if "motion" in tables:
        same = {"dataset": "motion", "seed": seed}
        same |= {"iterations": effort.motion_iterations, "elm_iterations": effort.elm_iterations}
        folds = product(range(effort.motion_repeats), range(effort.motion_folds), NOISES, VARIANTS)
        for repeat, fold, noise, variant in folds:
            place = {"repeat": repeat, "fold": fold, "noise": noise, "variant": variant}
            units.append(Unit(trials.motion, same | place))
    return units


def shrink(unit: Unit, data: Rows) -> tuple[Unit, float]:
    """The first split at a middling setting, with a share of the iterations."""
    settings = dict(unit.settings)
    factor = 1 if settings.get("iterations") == 0 else 10 if unit.work is trials.comparators else 40
    typical = {"split": 0, "run": 0, "repeat": 0, "fold": 0, "vigilance": 0.7, "threshold": 0.5}
    settings |= {name: value for name, value in typical.items() if settings.get(name) is not None}
    for name in settings.keys() & {"iterations", "elm_iterations"}:
        settings[name] = math.ceil(settings[name] / factor)
    if "share" in settings:
        settings["share"] /= factor
    return Unit(unit.work, settings), factor
