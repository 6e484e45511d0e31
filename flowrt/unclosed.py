"""Files that a program leaves open, whose buffers an exit other than Python's own would lose."""

import contextlib
import io
import sys
from collections.abc import Iterable
from typing import Any

from flowrt import heap
from flowrt.errors import OutputError


def find() -> list[io.IOBase]:
    """Those that are open for writing, outermost layers first."""
    in_memory = io.BytesIO, io.StringIO  # They have nothing to lose, and other threads use them.
    files = (file for file in heap.files() if type(file) not in in_memory)
    return sorted(filter(_is_open_for_writing, files), key=_depth)


def flush(files: Iterable[io.IOBase], *, close: bool = False) -> None:
    """Try all, and then raise OutputError if any failed."""
    problem = None
    for file in files:
        try:
            file.close() if close else file.flush()
        except (BrokenPipeError, ValueError):  # Its reader has left, or it is closed by now.
            pass
        except OSError as error:
            name = getattr(file, "name", "A file that was left open")
            problem = problem or f"{name} cannot be written: {error.strerror or error}."
    if problem:
        raise OutputError(problem)


def is_standard(file: object) -> bool:
    for stream in sys.stdin, sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__:
        buffer = getattr(stream, "buffer", None)
        if any(file is layer for layer in (stream, buffer, getattr(buffer, "raw", None))):
            return True
    return False


def _is_open_for_writing(file: Any) -> bool:
    with contextlib.suppress(Exception):  # It may be detached, or half made.
        return not file.closed and file.writable() and not is_standard(file)
    return False


def _depth(file: io.IOBase) -> int:
    """Text, then a compressor or the like, then its buffer, then the descriptor."""
    if isinstance(file, io.TextIOBase):
        return 0
    return {io.BufferedWriter: 2, io.BufferedRandom: 2, io.FileIO: 3}.get(type(file), 1)
