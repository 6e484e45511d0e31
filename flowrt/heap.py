"""Finding the process's files and thread-locals, of which Python keeps no list."""

import gc
import io
import os
import threading
import weakref
from itertools import chain, compress, repeat
from typing import Any

#: The base of every file, without the abstract class, which would run Python code when asked.
_FILE: Any = io.IOBase.__base__

_frozen: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
if hasattr(os, "register_at_fork"):  # They are the parent's to close.
    os.register_at_fork(after_in_child=_frozen.clear)


def freeze() -> None:
    """As `gc.freeze`, which would hide those that there are."""
    _frozen.update({id(one): one for one in _scan(_FILE, threading.local)})
    gc.freeze()


def files() -> list[io.IOBase]:
    return _all(_FILE)


def thread_locals() -> list[threading.local]:
    return _all(threading.local)


def _all(base: type) -> list[Any]:
    frozen = (reference() for reference in _frozen.valuerefs())
    return [*_scan(base), *(one for one in frozen if issubclass(type(one), base))]


def _scan(*bases: type) -> list[object]:
    """Fetch every object, pick, and let go of the rest, all in one call that runs no bytecode.

    So no other thread runs meanwhile. One that is building a tuple would get a SystemError, as a
    tuple cannot grow while a second reference to it exists.
    """
    objects: list[object] = []
    fetch = map(objects.extend, map(gc.get_objects, [None]))
    pick = compress(objects, map(issubclass, map(type, objects), repeat(bases)))
    let_go = map(list.clear, [objects])
    return list(chain(fetch, pick, let_go))[1:-1]
