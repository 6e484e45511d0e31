"""What all writers do: files appear whole when the input ends well, and otherwise not at all."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary

import flowrt as fr
from flowrt.actors._input import PathName
from flowrt.actors._single import Single
from flowrt.actors._staging import Staging

STANDARD_INPUT, STANDARD_OUTPUT = 0, 1
NUMBER_FIELD = re.compile(r"%(0\d)?d")

#: Of two that write one path, only the later one's output would be left.
_writing: WeakValueDictionary[str, "Writer"] = WeakValueDictionary()


class Writer(Single):
    """The base of actors that write to `path`, and never to the file that `protect` names."""

    def __init__(self, path: PathName, protect: PathName | None = None) -> None:
        self._path = Path(path)
        self._protect = protect
        self._staging: Staging | None = None

    def finish(self) -> None:
        if self._staging:
            with self._reporting_errors():
                self._staging.commit()

    def close(self) -> None:
        if self._staging:
            self._staging.discard()
        if _writing.get(target := os.path.realpath(self._path)) is self:
            del _writing[target]

    def _stage(self, folder: Path) -> Staging:
        if _writing.setdefault(os.path.realpath(self._path), self) is not self:
            raise fr.InputError(f"Two actors write {str(self._path)!r}: choose another name.")
        self._staging = Staging(folder)
        return self._staging

    def _refuse_input(self, target: Path) -> None:
        protected = None if self._protect is None else _identity(self._protect, STANDARD_INPUT)
        if protected and protected == _identity(target, STANDARD_OUTPUT):
            raise fr.InputError(f"The output {str(target)!r} is the input: choose another name.")

    @contextlib.contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise fr.OutputError(
                f"{str(self._path)!r} cannot be written: {error.strerror or error}."
            ) from None


class StreamWriter(Writer):
    """Writes one file, a named pipe or, for `-`, standard output."""

    _file: BinaryIO

    def start(self) -> None:
        self._refuse_input(self._path)
        with self._reporting_errors():
            self._file = self._open()

    def finish(self) -> None:
        with self._reporting_errors():
            self._file.close()
        super().finish()

    def close(self) -> None:
        if hasattr(self, "_file"):
            with contextlib.suppress(OSError):  # The write that failed has been reported.
                self._file.close()
        super().close()

    def _open(self) -> BinaryIO:
        if str(self._path) == "-":
            return open(STANDARD_OUTPUT, "wb", closefd=False)
        if self._path.exists() and not self._path.is_file():  # A named pipe, or a device.
            return self._path.open("wb")
        target = Path(os.path.realpath(self._path))
        return self._stage(target.parent).create(target.name)

    def _send(self, pieces: Iterable[bytes]) -> None:
        with self._reporting_errors():
            self._file.writelines(pieces)
            if not self._staging:  # Somebody may be reading as it comes.
                self._file.flush()


class NumberedWriter(Writer):
    """Writes files numbered from 1: `a.png` gives `a-0001.png`, unless it has a field as `%03d`."""

    _count = 0

    def start(self) -> None:
        with self._reporting_errors():
            self._stage(self._path.parent)

    @contextlib.contextmanager
    def _next_file(self) -> Iterator[BinaryIO]:
        assert self._staging is not None
        self._count += 1
        name, fields = NUMBER_FIELD.subn(lambda field: field[0] % self._count, self._path.name)
        if not fields:
            name = f"{self._path.stem}-{self._count:04}{self._path.suffix}"
        self._refuse_input(self._path.with_name(name))
        with self._reporting_errors(), self._staging.create(name) as file:
            yield file


def _identity(path: PathName, standard: int) -> tuple[int, int] | None:
    """What all the names of one regular file have in common. `-` is the descriptor `standard`."""
    try:
        status = os.fstat(standard) if str(path) == "-" else Path(path).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
