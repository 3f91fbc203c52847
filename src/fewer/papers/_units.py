"""Units of work: running them, logging them so that a killed run resumes, and estimating their time."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from time import thread_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from fewer import datasets
from fewer._core.splits import Fold, list_folds
from fewer._parallel import cluster

Record = dict[str, Any]
#: Gives a probe, which is a small version of a unit, and how many times more the unit itself costs.
ProbeMaker = Callable[["Unit", "Rows"], tuple["Unit", float]]


class Rows(NamedTuple):
    """The arrays of one data set, or of a part of it."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> Rows:
        return Rows(self.X[rows], self.y[rows])

    def columns(self, support: np.ndarray) -> Rows:
        return self._replace(X=self.X[:, support])

    def joined(self, other: Rows) -> Rows:
        return Rows(np.concatenate([self.X, other.X]), np.concatenate([self.y, other.y]))

    def folds(self, count: int, seed: int) -> Sequence[Fold]:
        """Shuffled, stratified folds. They ignore ``groups``."""
        return list_folds(None, self.X, self.y, None, "classification", seed=seed, default=count)


def load_rows(names: Iterable[str]) -> dict[str, Rows]:
    """The named data sets of :mod:`fewer.datasets`."""
    tables = {}
    for name in names:
        X, y = datasets.load(name)
        tables[name] = Rows(np.ascontiguousarray(X, dtype=float), np.array(y.tolist()))
    return tables


def seed_of(*identity: Any) -> int:
    """A seed that depends on these plain values alone: not on the process, nor on the order of work."""
    return int.from_bytes(hashlib.sha256(json.dumps(identity).encode()).digest()[:4])


@dataclass(frozen=True, eq=False)
class Unit:
    """One call of ``work(rows, **settings)``, which returns records. The settings are JSON values.

    The function's name and the settings form the key in the log. Renaming either breaks resuming.
    """

    work: Callable[..., list[Record]]
    settings: dict[str, Any]

    @cached_property
    def key(self) -> str:
        return json.dumps([self.work.__name__, self.settings], sort_keys=True)


class UnitResult(NamedTuple):
    """A finished unit: its key, its CPU time and its records."""

    key: str
    seconds: float
    records: list[Record]


class UnitLog:
    """Finished units, a line of JSON each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.results: dict[str, UnitResult] = {}
        content = path.read_bytes() if path.exists() else b""
        for line in content.splitlines():
            with suppress(ValueError, TypeError):  # truncated by a kill, so its unit runs again
                result = UnitResult(**json.loads(line))
                self.results[result.key] = result
        self._ends_mid_line = bool(content) and not content.endswith(b"\n")

    def add(self, result: UnitResult) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" * self._ends_mid_line + json.dumps(result._asdict()) + "\n")
        self._ends_mid_line = False
        self.results[result.key] = result

    def pending(self, units: Iterable[Unit]) -> list[Unit]:
        return [unit for unit in units if unit.key not in self.results]

    def seconds(self, units: Iterable[Unit]) -> float:
        return sum(self.results[unit.key].seconds for unit in units)

    def frame(self, units: Iterable[Unit]) -> pd.DataFrame:
        """A row for each record, beside its unit's settings, in the order of ``units``."""
        return pd.DataFrame(
            {"study": unit.work.__name__, **unit.settings, **record}
            for unit in units
            for record in self.results[unit.key].records
        )


def run_unit(unit: Unit, data: Rows) -> UnitResult:
    started = thread_time()
    records = unit.work(data, **unit.settings)
    return UnitResult(unit.key, thread_time() - started, records)


@cache
def _thread_pools() -> ThreadpoolController:
    """Cached, because finding the thread pools takes longer than many units do."""
    return ThreadpoolController()


def _on_one_thread(unit: Unit, data: Rows) -> UnitResult:
    # A threaded BLAS sums in another order, so results would depend on n_jobs.
    with _thread_pools().limit(limits=1):
        return run_unit(unit, data)


def run_units(
    units: Sequence[Unit], tables: dict[str, Rows], log: UnitLog, n_jobs: int | None
) -> Iterator[UnitResult]:
    """Run and log the units on joblib's active back end. A cluster gets each table once."""
    with _thread_pools().limit(limits=1), cluster.distributing(n_jobs) as send:
        sent = {name: send(tables[name]) for name in {unit.settings["dataset"] for unit in units}}
        jobs = (
            delayed(cluster.run_task)(_on_one_thread, unit, sent[unit.settings["dataset"]]) for unit in units
        )
        for result in Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(jobs):
            log.add(result)
            yield result


def estimate_cpu_seconds(units: Sequence[Unit], tables: dict[str, Rows], probe_for: ProbeMaker) -> float:
    """Time each distinct probe once, and scale it up to the units that it stands for."""
    probes: dict[str, Unit] = {}
    weights: dict[str, float] = defaultdict(float)
    for unit in units:
        probe, factor = probe_for(unit, tables[unit.settings["dataset"]])
        probes.setdefault(probe.key, probe)
        weights[probe.key] += factor
    total, compiled = 0.0, set()
    for key, probe in probes.items():
        data = tables[probe.settings["dataset"]]
        if (kind := (probe.work, probe.settings.get("classifier"))) not in compiled:
            # Warm up under another seed, which compiles the kernels but caches none of the probe's scores.
            run_unit(Unit(probe.work, probe.settings | {"seed": probe.settings["seed"] + 1}), data)
            compiled.add(kind)
        total += weights[key] * run_unit(probe, data).seconds
    return total
