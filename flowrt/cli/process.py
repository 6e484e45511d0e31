"""Sparing the command line's process the garbage collector's work on modules and classes.

Importing NumPy, Trio and Numba makes 150,000 objects that last as long as the process. Searching
them while they are made, and taking them apart at the exit, would be a third of a short run.
Nothing here acts until `own` is called, so a program that calls `main` keeps its collector as is.
"""

import atexit
import contextlib
import gc
import io
import sys
import types
from collections.abc import Iterator

from flowrt import heap, unclosed
from flowrt.errors import OutputError

#: More objects than imports make, yet a bound on the garbage of an app that works as it loads.
_RARELY = 500_000
#: Their finalisers only free memory.
_COMPILERS = ("llvmlite.", "numba.")

_is_owned = False
_modules: list[object] = []
#: Among garbage, a file's layers are closed in any order, which loses what is buffered.
_files: list[io.IOBase] = []


def own() -> None:
    """Say that this process is the command's. Call it first, so that its handler runs last."""
    global _is_owned
    _is_owned = True
    atexit.register(_shorten_exit)


def is_owned() -> bool:
    return _is_owned


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """The collector hardly runs in this block, and afterwards passes over all that is there."""
    young = gc.get_threshold()[0]
    if not _is_owned or not young:
        yield
        return
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        heap.freeze()
        if gc.get_threshold()[0] == _RARELY:  # Otherwise the app has made its own choice.
            gc.set_threshold(young)


def flush_files() -> None:
    """Those that the app has left open. Raises OutputError, where Python's exit would be silent."""
    if _is_owned:
        _files[:] = unclosed.find()
        unclosed.flush(_files)


def _shorten_exit() -> None:
    """Hide everything from the exit's collections, unless something waits to be finalised.

    The exit is Python's own either way. It empties the modules that are still held, which releases
    what an app's globals hold of an extension's objects, whose finalisers cannot be seen.
    """
    with contextlib.suppress(OutputError):
        flush_files()
    gc.collect()
    _files.clear()
    gc.unfreeze()
    objects = gc.get_objects()
    with contextlib.suppress(Exception):  # An object too odd to be asked gets the whole exit.
        kinds = set(filter(_has_finaliser, set(map(type, objects))))
        if all(_is_settled(item) for item in objects if type(item) in kinds):
            _modules.extend(sys.modules.values())
            gc.freeze()
            return
    del objects
    gc.collect()  # Which orders each file before its buffer, as the collections that we spared do.


def _has_finaliser(kind: type) -> bool:
    return hasattr(kind, "__del__") and not kind.__module__.startswith(_COMPILERS)


def _is_settled(item: object) -> bool:
    """Whether its finaliser has nothing to do. Python flushes the standard streams in any case."""
    if isinstance(item, types.GeneratorType):
        frame = item.gi_frame
        return not frame or frame.f_globals["__name__"].startswith((*_COMPILERS, "numpy."))
    return isinstance(item, io.IOBase) and (unclosed.is_standard(item) or item.closed)
