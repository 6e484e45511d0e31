"""Where traces go: a named file, or the folder `.flowrt`, which keeps the newest few."""

import contextlib
import errno
import os
import warnings
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary

from flowrt.errors import InputError, OutputError
from flowrt.logs import Logger
from flowrt.trace.file import begins_as_a_trace, successor_of
from flowrt.trace.writer import Writer

log = Logger(__name__)

FOLDER = Path(".flowrt")
KEPT = 10
#: A new file in the folder, no trace, or a path.
TraceTarget = bool | str | os.PathLike[str]
# Only files that were named here are ever removed, not one that the user put in the folder.
_PATTERN = "[0-9]" * 8 + "T[0-9]*Z-[0-9]*.trace"

#: When this process last began a run, as the name of a trace would begin.
_last_run = ""
#: By file name, the writers of this process's traces in the folder.
_writers: WeakValueDictionary[str, Writer] = WeakValueDictionary()


def make() -> Path:
    FOLDER.mkdir(exist_ok=True)
    ignore = FOLDER / ".gitignore"
    if not (ignore.exists() and ignore.stat().st_size):  # A full disk leaves it empty.
        ignore.write_bytes(b"*\n")
    return FOLDER


def begin(trace: TraceTarget, writer: Writer, limit: float) -> Path | None:
    """Give `writer` the file for a new trace, as the `trace` argument of a run asks."""
    path, file = _create(trace)
    writer.open(file, limit)
    if path and trace is True:
        _writers[path.name] = writer
    return path


def _create(trace: TraceTarget) -> tuple[Path | None, BinaryIO | None]:
    global _last_run
    _last_run = stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    if trace is False:
        return None, None
    if trace is not True:
        file = _create_named(Path(trace))
        return (Path(trace) if file else None), file
    try:
        make()
        for old in _by_age()[: -(KEPT - 1)]:
            if not _is_being_written(old):
                with contextlib.suppress(OSError):
                    old.unlink()
                    successor_of(old).unlink()
        path = FOLDER / f"{stamp}-{os.getpid()}.trace"
        return path, path.open("wb")
    except OSError as error:
        log.warning(f"not tracing, as {FOLDER} cannot be written", reason=error.strerror)
        return None, None


def newest() -> Path:
    if traces := _by_age():
        if traces[-1].name < _last_run:
            warnings.warn(
                f"The last run left no trace in {FOLDER}. {traces[-1]} is an earlier run's.",
                stacklevel=3,
            )
        return traces[-1]
    raise InputError(f"There is no trace in {FOLDER}. Make one with `flowrt run APP`, or name one.")


def _by_age() -> list[Path]:
    return sorted(FOLDER.glob(_PATTERN))


def _is_being_written(trace: Path) -> bool:
    """Ten short runs must not cost a long one its trace. Windows removes no open file anyway."""
    pid = trace.stem.rpartition("-")[2]
    if pid == str(os.getpid()):
        return (writer := _writers.get(trace.name)) is not None and writer.is_open
    if os.name != "posix":
        return False
    try:
        os.kill(int(pid), 0)
    except (OSError, ValueError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def _create_named(path: Path) -> BinaryIO | None:
    try:
        if path.is_file():
            if not begins_as_a_trace(path):
                raise InputError(f"{path} exists and is not a trace. Trace to another file.")
            with contextlib.suppress(OSError):
                successor_of(path).unlink()  # A run that was killed may have left one.
        return path.open("wb")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            log.warning(f"not tracing, as {path} cannot be written", reason=error.strerror)
            return None
        raise OutputError(f"The trace cannot be written to {path}: {error.strerror}.") from None
