"""Forked workers: unlike threads they share no GIL, and unlike new processes they import nothing.

A library cannot know whether its caller's process is safe to fork, so only the commands allow it.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from threadpoolctl import threadpool_limits

_is_allowed = ContextVar("forking_is_allowed", default=False)
# In a worker, what it has inherited.
_inherited: Callable[[Any], Any]


@contextmanager
def forking_allowed() -> Iterator[None]:
    # The system libraries of macOS do not survive a fork, and Windows has none.
    token = _is_allowed.set(sys.platform == "linux")
    try:
        yield
    finally:
        _is_allowed.reset(token)


def may_fork() -> bool:
    return _is_allowed.get()


@contextmanager
def forked(
    work: Callable[[Any], Any], n_workers: int
) -> Iterator[Callable[[Sequence[Any]], list[Future[Any]]]]:
    """Give a function that starts ``work`` on each item. What ``work`` refers to is inherited."""
    pool = ProcessPoolExecutor(n_workers, multiprocessing.get_context("fork"), _begin, (work,))
    try:
        yield lambda items: [pool.submit(_work_on, item) for item in items]
    except BaseException:
        pool.kill_workers()
        raise
    pool.shutdown()


def _begin(work: Callable[[Any], Any]) -> None:
    global _inherited
    _inherited = work
    # The parent answers Ctrl-C. OpenMP's threads do not come along, and waiting for them would never end.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)


def _work_on(item: Any) -> Any:
    return _inherited(item)
