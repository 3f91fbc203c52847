"""Dask plugins that keep a value on every worker, including those that join or restart later.

``Client.scatter`` would not do: Dask drops replicas between batches, crowds the tasks onto the workers
that still have one, and cannot restore the value when those die.

Dask is optional, so import this module only once a cluster is in use.
"""

import pickle
import threading
from contextlib import suppress

import cloudpickle
from distributed import Client, Scheduler, SchedulerPlugin, WorkerPlugin, get_worker

_unpickling = threading.Lock()


class _ValuePlugin(WorkerPlugin):
    """Holds a value on a worker. The first task that needs it unpickles it."""

    def __init__(self, value: object) -> None:
        self._pickled: bytes | None = cloudpickle.dumps(value)
        self._value: object = None

    def load(self) -> object:
        with _unpickling:
            if self._pickled is not None:
                self._value, self._pickled = pickle.loads(self._pickled), None
        return self._value


class _CleanupPlugin(SchedulerPlugin):
    """Removes a value whose client disconnected without unregistering it, as a killed process does."""

    def __init__(self, name: str, client_id: str) -> None:
        self.name, self._client_id = name, client_id

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client_id:
            scheduler.loop.add_callback(_remove_plugins, scheduler, self.name)


async def _remove_plugins(dask_scheduler: Scheduler, name: str) -> None:
    if name in dask_scheduler.plugins:
        dask_scheduler.remove_plugin(name)
    if name in dask_scheduler.worker_plugins:
        await dask_scheduler.unregister_worker_plugin(None, name)


def register(client: Client, name: str, value: object) -> None:
    """Put ``value`` on every worker under ``name``."""
    client.register_plugin(_CleanupPlugin(name, client.id), name=name)
    client.register_plugin(_ValuePlugin(value), name=name)


def unregister(client: Client, name: str) -> None:
    """Ask the workers to drop a value, without waiting for them."""

    async def request() -> None:
        # If the client closes meanwhile, the cleanup plugin removes the value.
        with suppress(OSError, RuntimeError, AttributeError):
            await client.run_on_scheduler(_remove_plugins, name=name)

    # A finalizer can run on any thread. `Client.unregister_worker_plugin` would block that thread.
    if client.status == "running" and client.loop is not None:
        client.loop.add_callback(request)


def fetch(name: str) -> object:
    """The value that this worker holds under ``name``."""
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, _ValuePlugin)
    return plugin.load()


def on_worker() -> bool:
    """Tell whether this code is running in a Dask task."""
    try:
        get_worker()
    except ValueError:
        return False
    return True
