"""Passes over arrays that run as plain Python on a small trace, and compiled on a large one.

Importing Numba and loading a function from its cache takes most of a second, in which plain Python
is done with a small trace. The cache notices edits only in a pass's own file, so its helpers and
constants belong there too.
"""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")

#: A pass is compiled once the sizes of its calls, in firings, add up to this.
WORTH_COMPILING: float = 100_000

_ONCE = "Compiling a part of the profiler for large traces: about 10 s, the first time only."
_EVERY_TIME = (
    "Compiling a part of the profiler for large traces: about 10 s. To wait only once, set "
    "NUMBA_CACHE_DIR to a folder that can be written."
)

_new_helpers: list[Callable[..., Any]] = []


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Let passes call `function`."""
    _new_helpers.append(function)
    return function


class Pass(Generic[P, R]):
    def __init__(self, function: Callable[P, R]) -> None:
        self._plain = function
        self._compiled: Callable[P, R] | None = None
        self._sizes = 0

    def __call__(self, size: int, /, *args: P.args, **kwargs: P.kwargs) -> R:
        self._sizes += size
        if self._sizes < WORTH_COMPILING:
            return self._plain(*args, **kwargs)
        if self._compiled is None:
            self._compiled = jit(self._plain)
        return self._compiled(*args, **kwargs)


def jit(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    """At its first call it is loaded from the cache, or else compiled, which the user is told."""
    import numba
    from numba.core import event
    from numba.extending import register_jitable

    while _new_helpers:
        register_jitable(_new_helpers.pop())
    try:
        dispatcher, notice = numba.njit(cache=True, nogil=True, **options)(function), _ONCE
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        dispatcher, notice = numba.njit(nogil=True, **options)(function), _EVERY_TIME

    class Announcer(event.Listener):
        def on_start(self, event: Any) -> None:
            if event.data["dispatcher"] is dispatcher:
                _say_once(notice)

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
    return cast(Callable[P, R], dispatcher)


@functools.cache
def _say_once(text: str) -> None:
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)
