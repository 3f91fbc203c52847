"""Work in units that seed themselves, and the log that lets a killed run resume."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from time import thread_time
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from fewer._parallel import cluster

Record = dict[str, Any]


def seed_of(*identity: Any) -> int:
    """A seed that depends on these plain values alone: not on the process, nor on the order of work."""
    return int.from_bytes(hashlib.sha256(json.dumps(identity).encode()).digest()[:4])


@dataclass(frozen=True, eq=False)
class Unit:
    """One call of ``work(data, **settings)``, which gives records. The settings are plain values."""

    work: Callable[..., list[Record]]
    settings: dict[str, Any]

    @cached_property
    def key(self) -> str:
        return json.dumps([self.work.__name__, self.settings], sort_keys=True)


class Outcome(NamedTuple):
    key: str
    #: Of CPU time.
    seconds: float
    records: list[Record]


class Log:
    """Finished units, a line of JSON each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.outcomes: dict[str, Outcome] = {}
        content = path.read_bytes() if path.exists() else b""
        for line in content.splitlines():
            with suppress(ValueError, TypeError):  # a line that a kill cut short; its unit runs again
                outcome = Outcome(**json.loads(line))
                self.outcomes[outcome.key] = outcome
        self._torn = bool(content) and not content.endswith(b"\n")

    def add(self, outcome: Outcome) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" * self._torn + json.dumps(outcome._asdict()) + "\n")
        self._torn = False
        self.outcomes[outcome.key] = outcome

    def pending(self, units: Iterable[Unit]) -> list[Unit]:
        return [unit for unit in units if unit.key not in self.outcomes]

    def seconds(self, units: Iterable[Unit]) -> float:
        return sum(self.outcomes[unit.key].seconds for unit in units)

    def frame(self, units: Iterable[Unit]) -> pd.DataFrame:
        """A row for each record, beside its unit's settings, in the order of ``units``."""
        return pd.DataFrame(
            {"study": unit.work.__name__, **unit.settings, **record}
            for unit in units
            for record in self.outcomes[unit.key].records
        )


def carry_out(unit: Unit, data: Any) -> Outcome:
    started = thread_time()
    records = unit.work(data, **unit.settings)
    return Outcome(unit.key, thread_time() - started, records)


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than many a unit does."""
    return ThreadpoolController()


def _on_one_thread(unit: Unit, data: Any) -> Outcome:
    # A threaded BLAS sums in another order, so results would depend on n_jobs.
    with _thread_pools().limit(limits=1):
        return carry_out(unit, data)


def run_units(
    units: Sequence[Unit], tables: dict[str, Any], log: Log, n_jobs: int | None
) -> Iterator[Outcome]:
    """Carry out and log the units, on joblib's active back end. A cluster gets each table once."""
    with _thread_pools().limit(limits=1), cluster.distributing(n_jobs) as send:
        sent = {name: send(tables[name]) for name in {unit.settings["dataset"] for unit in units}}
        jobs = (
            delayed(cluster.run_task)(_on_one_thread, unit, sent[unit.settings["dataset"]]) for unit in units
        )
        for outcome in Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(jobs):
            log.add(outcome)
            yield outcome
