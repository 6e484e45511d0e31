"""Passes over arrays that run as plain Python on a small trace, and compiled on a large one.

Importing Numba and loading a function from its cache takes most of a second, in which plain Python
is done with a small trace. The cache notices edits only in a pass's own file, so its helpers and
constants belong there too.
"""

from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

#: A pass is compiled once the sizes of its calls, in firings, add up to this.
WORTH_COMPILING: float = 100_000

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
            self._compiled = _compile(self._plain)
        return self._compiled(*args, **kwargs)


def _compile(function: Callable[P, R]) -> Callable[P, R]:
    import numba
    from numba.extending import register_jitable

    while _new_helpers:
        register_jitable(_new_helpers.pop())
    compiled: Callable[P, R]
    try:
        compiled = numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        compiled = numba.njit(nogil=True)(function)
    return compiled
