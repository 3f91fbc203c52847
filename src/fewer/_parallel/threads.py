"""Serial kernels spread over threads. Numba's own parallel mode is unsafe under threads and fork."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from joblib import cpu_count


def thread_count(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as scikit-learn does: None is one, -1 is every core."""
    if n_jobs is None:
        return 1
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning: use 1 for one core or -1 for all.")
    return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(size, thread_name_prefix="fewer")


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """Apply ``work`` to each item, keeping their order. The calling thread takes its share."""
    if n_threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}

    def drain() -> None:
        try:
            while True:
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                results[position] = work(item)
        finally:
            waiting.clear()  # after an error or Ctrl-C, no further item is started

    pool = _pool(os.getpid(), n_threads - 1)
    others = [pool.submit(drain) for _ in range(min(n_threads, len(items)) - 1)]
    try:
        drain()
    finally:
        # A thread that has not started is not waited for, so nested calls cannot block each other.
        started = [other for other in others if not other.cancel()]
        wait(started)
    for other in started:
        other.result()
    return [results[position] for position in range(len(items))]
