"""Running tasks under joblib's Dask back end. Dask is imported only when that back end is active.

By itself the back end sends the data with every call, and sends even an estimator's inner loops to the
cluster. Here the data is broadcast once, and only whole subsets or folds become tasks.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from joblib import effective_n_jobs, parallel_config
from joblib.parallel import ParallelBackendBase, get_active_backend

# The Dask back end that `local_backend` has replaced.
_suspended_backend: ContextVar[ParallelBackendBase | None] = ContextVar("suspended_backend", default=None)


@dataclass(frozen=True, eq=False)
class BroadcastHandle:
    """Refers to a value that every worker holds until the sender's handle is garbage collected."""

    name: str


@dataclass(frozen=True)
class Cluster:
    """The Dask cluster behind a joblib back end."""

    backend: ParallelBackendBase

    @property
    def size(self) -> int:
        """The number of worker threads."""
        with self.active():
            return effective_n_jobs(-1)

    def active(self) -> AbstractContextManager[object]:
        """A context in which joblib's calls go to this cluster."""
        return parallel_config(backend=self.backend)

    def broadcast(self, value: object) -> BroadcastHandle:
        """Put ``value`` on every worker."""
        from fewer._parallel import dask_plugins

        handle, client = BroadcastHandle(f"fewer-{uuid4().hex}"), self.backend.client
        weakref.finalize(handle, dask_plugins.unregister, client, handle.name).atexit = False
        dask_plugins.register(client, handle.name, value)
        return handle


def find_cluster(n_jobs: int | None) -> Cluster | None:
    """The cluster that the caller chose, unless ``n_jobs`` is 1 or this is already one of its workers."""
    backend = _dask_backend() or _suspended_backend.get()
    if backend is None or n_jobs == 1:
        return None
    from fewer._parallel import dask_plugins

    return None if dask_plugins.on_worker() else Cluster(backend)


@contextmanager
def local_backend() -> Iterator[None]:
    """Keep joblib's calls off the cluster, which :func:`find_cluster` still finds."""
    if (backend := _dask_backend()) is None:
        yield
        return
    token = _suspended_backend.set(backend)
    try:
        with parallel_config(backend="threading", n_jobs=1):
            yield
    finally:
        _suspended_backend.reset(token)


@contextmanager
def distributing(n_jobs: int | None) -> Iterator[Callable[[Any], Any]]:
    """A context for a ``Parallel`` of :func:`run_task` calls.

    It yields a function to apply to large arguments, which broadcasts them if there is a cluster.
    """
    cluster = find_cluster(n_jobs)
    with local_backend() if cluster is None else cluster.active():
        yield (lambda value: value) if cluster is None else cluster.broadcast


def run_task[Result](function: Callable[..., Result], *arguments: object) -> Result:
    """Call ``function`` with each broadcast handle replaced by its value. Nested joblib calls stay local."""
    with local_backend():
        return function(*map(_resolve, arguments))


def _resolve(argument: object) -> object:
    if not isinstance(argument, BroadcastHandle):
        return argument
    from fewer._parallel import dask_plugins

    return dask_plugins.fetch(argument.name)


def _dask_backend() -> ParallelBackendBase | None:
    # joblib exports neither a way to ask for the active back end nor the class of its Dask one.
    backend = get_active_backend()[0]
    return backend if type(backend).__name__ == "DaskDistributedBackend" else None
