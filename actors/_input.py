"""What all readers do: open a file or standard input, and refuse it in the user's terms."""

import abc
import contextlib
import io
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, Generic, TypeAlias

import flowrt as fr
from flowrt.actors._tokens import T

PathName: TypeAlias = str | os.PathLike[str]

_NO_MORE: Any = object()


def label_of(path: PathName) -> str:
    """How a sentence about this input begins."""
    return "Standard input" if str(path) == "-" else repr(str(path))


def open_input(path: PathName) -> io.FileIO:
    # Unbuffered, as Python aborts at exit if a thread is still waiting in a buffered read.
    return io.FileIO(0, closefd=False) if str(path) == "-" else io.FileIO(Path(path))


@contextlib.contextmanager
def refusing_errors(label: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise fr.InputError(f"{label} cannot be read: {error.strerror or error}.") from None


class Reader(fr.Actor, Generic[T]):
    """Sends what `_tokens` finds in `path`. The file is opened before anything fires."""

    out: fr.Out[T] = fr.Out()

    def __init__(self, path: PathName) -> None:
        self._path, self._label = path, label_of(path)
        self._opened = contextlib.ExitStack()

    def start(self) -> None:
        with refusing_errors(self._label):
            self._iterator = self._guarded(self._opened.enter_context(open_input(self._path)))
        self._opened.callback(self._iterator.close)

    @fr.action
    def read(self) -> None:
        token = next(self._iterator, _NO_MORE)
        if token is _NO_MORE:
            self.stop()
        else:
            self.out.put(token)

    def close(self) -> None:
        self._opened.close()

    def _guarded(self, file: io.FileIO) -> Generator[T, None, None]:
        with refusing_errors(self._label):
            yield from self._tokens(file)

    @abc.abstractmethod
    def _tokens(self, file: io.FileIO) -> Iterator[T]: ...
