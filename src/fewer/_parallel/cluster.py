"""Working under joblib's Dask back end. Nothing here imports Dask unless that back end is active.

By itself the back end sends the data with every call, and takes even the smallest inner loop of an
estimator to the cluster. Here data travels once, and only whole subsets or folds are dealt out.

Putting a value on every Dask worker, also on those that join or restart later.

A scattered value would not do: Dask thins out its copies between batches, crowds the tasks onto the
workers that still have one, and cannot replace it when those die.
"""

import pickle
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import Client, SchedulerPlugin, WorkerPlugin, get_worker
from joblib import parallel_config
from joblib.parallel import get_active_backend

_set_aside: ContextVar[Any] = ContextVar("set_aside", default=None)


@dataclass(frozen=True, eq=False)
class Parcel:
    """Stands for a value that every worker holds. They drop it when the sender drops this."""

    name: str


@dataclass(frozen=True)
class Cluster:
    backend: Any

    @property
    def size(self) -> int:
        return self.backend.effective_n_jobs(-1)

    def active(self) -> Any:
        """A context in which joblib's calls go to this cluster."""
        return parallel_config(backend=self.backend)

    def send(self, value: Any) -> Parcel:

        return deliver(self.backend.client, value)


def find_cluster(n_jobs: int | None) -> Cluster | None:
    """The cluster that the caller chose, unless ``n_jobs`` is 1 or this is already one of its workers."""
    backend = _dask_backend() or _set_aside.get()
    if backend is None or n_jobs == 1:
        return None

    return None if on_worker() else Cluster(backend)


@contextmanager
def kept_local() -> Iterator[None]:
    """Keep joblib's calls off the cluster, which :func:`find_cluster` still finds."""
    if (backend := _dask_backend()) is None:
        yield
        return
    token = _set_aside.set(backend)
    try:
        with parallel_config(backend="threading", n_jobs=1):
            yield
    finally:
        _set_aside.reset(token)


@contextmanager
def dealing_out(n_jobs: int | None) -> Iterator[Callable[[Any], Any]]:
    """Surrounds a ``Parallel`` of :func:`carry_out` tasks. Pass large arguments through what it gives."""
    cluster = find_cluster(n_jobs)
    with kept_local() if cluster is None else cluster.active():
        yield (lambda value: value) if cluster is None else cluster.send


def carry_out(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call ``function`` where this task landed, with each parcel replaced by its value."""
    with kept_local():
        return function(*map(_opened, arguments))


def _opened(argument: Any) -> Any:
    if not isinstance(argument, Parcel):
        return argument

    return collect(argument)


def _dask_backend() -> Any:
    backend = get_active_backend()[0]
    return backend if type(backend).__name__ == "DaskDistributedBackend" else None


_unpacking = threading.Lock()


class _Shelf(WorkerPlugin):
    def __init__(self, value: Any) -> None:
        self.packed: bytes | None = cloudpickle.dumps(value)
        self.value: Any = None


class _Caretaker(SchedulerPlugin):
    """Clears a shelf whose sender has gone without doing so, as a killed process does."""

    def __init__(self, name: str, sender: str) -> None:
        self.name, self._sender = name, sender

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._sender:
            scheduler.loop.add_callback(_clear, scheduler, self.name)


async def _clear(dask_scheduler: Any, name: str) -> None:
    if name in dask_scheduler.plugins:
        dask_scheduler.remove_plugin(name)
    if name in dask_scheduler.worker_plugins:
        await dask_scheduler.unregister_worker_plugin(None, name)


def deliver(client: Client, value: Any) -> Parcel:
    parcel = Parcel(f"fewer-{uuid4().hex}")
    client.register_plugin(_Caretaker(parcel.name, client.id), name=parcel.name)
    weakref.finalize(parcel, _withdraw, client, parcel.name).atexit = False
    client.register_plugin(_Shelf(value), name=parcel.name)
    return parcel


def _withdraw(client: Client, name: str) -> None:
    async def ask() -> None:
        with suppress(OSError, RuntimeError, AttributeError):  # closing meanwhile leaves it to the caretaker
            await client.run_on_scheduler(_clear, name=name)

    # Garbage is collected on any thread, the client's own included, so this must not wait.
    if client.status == "running" and client.loop is not None:
        client.loop.add_callback(ask)


def collect(parcel: Parcel) -> Any:
    shelf: Any = get_worker().plugins[parcel.name]
    with _unpacking:
        if shelf.packed is not None:
            shelf.value, shelf.packed = pickle.loads(shelf.packed), None
    return shelf.value


def on_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True
