"""The decorators that compile kernels, in one of three modes.

- By default, kernels run at full speed and check no index.
- With ``NUMBA_BOUNDSCHECK=1``, they raise IndexError for any access outside an array.
- With ``NUMBA_DISABLE_JIT=1``, they run as Python, so that a debugger can step through them.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

CHECKED = bool(getattr(numba.config, "BOUNDSCHECK", False))
INTERPRETED = bool(getattr(numba.config, "DISABLE_JIT", False))

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


class _CompileNotice(event.Listener):
    """Explains the first pause for compiling. Numba sends no event for a kernel found in its cache."""

    printed = False
    can_cache = True

    def on_start(self, started: event.Event) -> None:
        if self.printed or not started.data["dispatcher"].__module__.startswith("fewer."):
            return
        self.printed = True
        advice = "Set NUMBA_CACHE_DIR to a writable folder to keep it."
        later = "Later runs skip this." if self.can_cache else advice
        if sys.stderr is not None:  # print would fall back on standard output
            print(f"fewer is compiling on first use, which takes a few seconds. {later}", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


_notice = _CompileNotice()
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
    calls only kernels of its own file and of this package.
    """
    if INTERPRETED:
        # Compiled code overflows and divides by zero without a warning, and kernels rely on that.
        return np.errstate(all="ignore")(function)
    if CHECKED:
        # Numba's cache key ignores bounds checking, but its files are named after the function.
        function.__qualname__ += "_checked"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no writable folder: compile again at each start
        _notice.can_cache = False
        return numba.njit(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper into each kernel that calls it."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)
