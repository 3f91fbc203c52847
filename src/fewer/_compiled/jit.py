"""The one way kernels are compiled."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock


class _Notice(event.Listener):
    """Explains the pause, once. Numba sends the event only for a kernel that is not in its cache."""

    given = False
    cached = True

    def on_start(self, started: Any) -> None:
        if self.given or not started.data["dispatcher"].__module__.startswith("fewer."):
            return
        self.given = True
        later = (
            "Later runs skip this." if self.cached else "Set NUMBA_CACHE_DIR to a writable folder to keep it."
        )
        if sys.stderr is not None:  # print would fall back on standard output
            print(f"fewer is compiling on first use, which takes a few seconds. {later}", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)

if hasattr(os, "register_at_fork"):
    # A child that is forked while another thread compiles would wait for that thread forever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first use: serial, free of the GIL, and cached on disk where possible.

    Numba's cache does not notice when a callee in another file changes, so a kernel
    calls only kernels of its own file and the operations of ``lanes``.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # nowhere writable: compile again at each start
        _notice.cached = False
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper into each kernel that calls it."""
    return numba.njit(nogil=True, error_model="numpy", forceinline=True)(function)
