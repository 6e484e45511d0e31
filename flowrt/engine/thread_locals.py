"""Keeps a forked child from freeing what its parent's other threads hold in a `threading.local`.

Python does that inside `fork`, before any hook of the child. It may close a connection that the
parent still uses. With a converter of PyAV's, it waits for ever for threads that the child lacks.
"""

import ctypes
import functools
import gc
import os
import sys
import threading
from collections.abc import Iterable

_forking = threading.local()


def of_all_threads() -> list[object]:
    """Every thread's values live for as long as this list does."""
    return _contents(_locals_among(gc.get_objects()))


@functools.cache
def guard_pyav() -> None:
    """From now on in every fork, such as an actor's own: our video actors leave converters too."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold, after_in_parent=_let_go, after_in_child=_hold_for_good)


def _hold() -> None:
    frames = getattr(sys.modules.get("av.video.frame"), "__dict__", {})
    converters = _locals_among(list(frames.values()))
    for local in converters:
        vars(local).clear()  # This thread's own would be there to use, without its threads.
    _forking.held = _contents(converters)


def _let_go() -> None:
    _forking.held = None


def _hold_for_good() -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_forking.held))  # Even past an orderly exit.


def _locals_among(objects: Iterable[object]) -> list[object]:
    return [one for one in objects if issubclass(type(one), threading.local)]


def _contents(locals_: list[object]) -> list[object]:
    """A `threading.local` refers to a table, and that to a dictionary for each thread."""
    return gc.get_referents(*gc.get_referents(*locals_))
