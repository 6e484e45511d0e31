"""Keeps a forked child from freeing what its parent's other threads hold in a `threading.local`.

Python does that inside `fork`, before any hook of the child. It may close a connection that the
parent still uses. With a converter of PyAV's, it waits for ever for threads that the child lacks.
"""

import contextlib
import ctypes
import functools
import gc
import os
import sys
import threading
from collections.abc import Iterator

from flowrt import heap
from flowrt.store.lock import compiling

_forking = threading.local()


@contextlib.contextmanager
def held() -> Iterator[None]:
    """For children that never leave the block."""
    _values = _contents(heap.thread_locals())
    yield


@functools.cache
def guard_pyav() -> None:
    """From now on in every fork, such as an actor's own: our video actors leave converters too."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold, after_in_parent=_let_go, after_in_child=_hold_for_good)


def _hold() -> None:
    compiling.acquire()  # The fork would wait for it later, while threads make new converters.
    frames = getattr(sys.modules.get("av.video.frame"), "__dict__", {})
    converters = [one for one in list(frames.values()) if isinstance(one, threading.local)]
    for local in converters:
        vars(local).clear()  # This thread's own would be there to use, without its threads.
    _forking.values = _contents(converters)


def _let_go() -> None:
    compiling.release()
    _forking.values = None


def _hold_for_good() -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_forking.values))  # Even past an orderly exit.
    _let_go()


def _contents(locals_: list[threading.local]) -> list[object]:
    """A `threading.local` refers to a table, and that to a dictionary for each thread."""
    return gc.get_referents(*gc.get_referents(*locals_))
