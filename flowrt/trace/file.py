"""A trace's file, which keeps to a size by losing its oldest part.

Once it is half full, each record also goes to a hidden successor, which opens with a summary of the
records before. When the file is full, the successor takes its name. So nothing is ever copied or
overwritten: the name always leads to a sound trace, and a reader keeps the one that it has opened.
"""

import contextlib
import errno
import io
import math
import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from flowrt.trace import records
from flowrt.trace.carry_over import CarryOver
from flowrt.trace.encoding import FIRST_VALUE, SIGNATURE, encode

#: In bytes. An eighth of the least has room for the largest chunk.
DEFAULT_LIMIT, LEAST_LIMIT = 32_000_000, 1_000_000


def successor_of(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name}.next")


def begins_as_a_trace(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.startswith(file.read(len(SIGNATURE)))


class TraceFile:
    """For one thread at a time. After an OSError, only `abandon` may be called."""

    def __init__(self, file: BinaryIO, limit: float, now: Callable[[], int]) -> None:
        self._file, self._now = file, now
        self._successor: BinaryIO | None = None
        self._size = self._successor_size = 0
        self._carry_over = CarryOver()
        self.is_trimmed = False
        # What has gone into a pipe cannot be taken back.
        is_bounded = limit < math.inf and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self._limit = limit if is_bounded else math.inf
        if is_bounded:
            self._path = Path(os.path.realpath(file.name))  # Now, as an actor may change folders.
            self._successor_path = successor_of(self._path)
        self._write(FIRST_VALUE)

    @property
    def largest_record(self) -> float:
        return self._limit / 8

    def append(self, record: records.Record, data: bytes) -> None:
        if len(data) > self.largest_record and isinstance(record, records.Event):
            return
        if self._successor and self._size + len(data) > self._limit:
            self._hand_over(self._successor)
        self._write(data)
        self._carry_over.note(record)
        if not self._successor and self._size > self._limit / 2:
            self._begin_successor()

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        if self._limit < math.inf:
            self._check_name()
        self._file.close()
        self.abandon()

    def abandon(self) -> None:
        for file in filter(None, (self._file, self._successor)):
            with contextlib.suppress(OSError):
                file.close()
        if self._successor:
            with contextlib.suppress(OSError):
                self._successor_path.unlink()

    def disown(self) -> None:
        """After a fork: write nothing that is buffered, and keep no replaced file on the disk."""
        for file in (self._file, self._successor):
            if isinstance(file, io.BufferedWriter):
                file.raw.close()

    def _write(self, data: bytes) -> None:
        self._size += self._file.write(data)
        if self._successor:
            self._successor_size += self._successor.write(data)

    def _begin_successor(self) -> None:
        opening = FIRST_VALUE + b"".join(map(encode, self._carry_over.opening(self._now())))
        self._limit = max(self._limit, 4 * len(opening))  # Or a vast network would fill it alone.
        if self._size > self._limit / 2:
            self._successor_path.unlink(missing_ok=True)
            self._successor = self._successor_path.open("xb")
            with contextlib.suppress(OSError):
                shutil.copymode(self._path, self._successor_path)
            self._successor_size = self._successor.write(opening)

    def _check_name(self) -> None:
        """What has replaced the trace, such as the app's own output, must not be replaced."""
        self._file.flush()
        is_ours = True
        with contextlib.suppress(OSError):  # It may be gone, or unreadable while it is written.
            is_ours = os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
            is_ours = is_ours and begins_as_a_trace(self._path)
        if not is_ours:
            raise OSError(errno.EEXIST, f"another file has taken the name {self._path}")

    def _hand_over(self, successor: BinaryIO) -> None:
        self._check_name()
        successor.close()  # Some systems cannot rename a file that is open.
        self._file.close()
        self._successor_path.replace(self._path)
        self.is_trimmed = True
        self._file, self._successor, self._size = self._path.open("ab"), None, self._successor_size
