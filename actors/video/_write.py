"""Writing pictures to files or to standard output."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

import flowrt as fr
from flowrt.actors.video._formats import Y4m, Yuv, png
from flowrt.actors.video._picture import Picture
from flowrt.actors.video._staging import Staging

PathName: TypeAlias = str | os.PathLike[str]

_STANDARD_INPUT, _STANDARD_OUTPUT = 0, 1
_NUMBER_FIELD = re.compile(r"%(0\d)?d")


def write_pictures(path: PathName, *, protect: PathName | None = None) -> fr.Actor:
    """An actor that writes each `Picture` it is sent. Files appear only if the run ends well.

    Args:
        path: A .yuv or .y4m file, or `-` for Y4M on standard output. A .png name is numbered from
            1: `a.png` gives `a-0001.png`, unless it holds a field such as `%03d`.
        protect: A file never to write over, under whatever name: the input. `-` is standard input.
    """
    suffix = ".y4m" if str(path) == "-" else Path(path).suffix.lower()
    if suffix == ".png":
        return _WriteImages(Path(path), protect).named("write")
    if suffix in (".yuv", ".y4m"):
        return _WriteStream(Path(path), protect, Yuv() if suffix == ".yuv" else Y4m()).named(
            "write"
        )
    raise fr.InputError(f"The output must end in .yuv, .y4m or .png, or be -, not {str(path)!r}.")


def _identity(path: PathName, standard: int) -> tuple[int, int] | None:
    """What all the names of one regular file have in common. `-` is the descriptor `standard`."""
    try:
        status = os.fstat(standard) if str(path) == "-" else Path(path).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


class _Write(fr.Actor):
    """What both kinds of writer do to keep existing files safe."""

    picture = fr.In[Picture]()

    def __init__(self, path: Path, protect: PathName | None) -> None:
        self._path = path
        self._protect = protect
        self._staging: Staging | None = None

    def finish(self) -> None:
        if self._staging:
            with self._reporting_errors():
                self._staging.commit()

    def close(self) -> None:
        if self._staging:
            self._staging.discard()

    def _refuse_input(self, target: Path) -> None:
        protected = None if self._protect is None else _identity(self._protect, _STANDARD_INPUT)
        if protected and protected == _identity(target, _STANDARD_OUTPUT):
            raise fr.InputError(f"The output {str(target)!r} is the input: choose another name.")

    @contextlib.contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            label = "Standard output" if str(self._path) == "-" else repr(str(self._path))
            raise fr.OutputError(f"{label} cannot be written: {error.strerror}.") from None


class _WriteStream(_Write):
    def __init__(self, path: Path, protect: PathName | None, encoder: Yuv | Y4m) -> None:
        super().__init__(path, protect)
        self._encoder = encoder
        self._file: BinaryIO | None = None

    def start(self) -> None:
        self._refuse_input(self._path)
        with self._reporting_errors():
            self._file = self._open()

    @fr.action
    def write(self, picture: Picture) -> None:
        self._send(self._encoder.encode(picture))

    def finish(self) -> None:
        self._send(self._encoder.flush())
        super().finish()

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # The write that failed has been reported.
                self._file.close()
        super().close()

    def _open(self) -> BinaryIO:
        if str(self._path) == "-":
            if os.isatty(_STANDARD_OUTPUT):
                raise fr.InputError("The output is a terminal: pipe it to a player, as in | mpv -")
            return open(_STANDARD_OUTPUT, "wb", closefd=False)
        if self._path.exists() and not self._path.is_file():  # A named pipe, or a device.
            return self._path.open("wb")
        target = Path(os.path.realpath(self._path))
        self._staging = Staging(target.parent)
        return self._staging.create(target.name)

    def _send(self, pieces: list[bytes]) -> None:
        assert self._file is not None
        with self._reporting_errors():
            self._file.writelines(pieces)
            self._file.flush()


class _WriteImages(_Write):
    def __init__(self, path: Path, protect: PathName | None) -> None:
        super().__init__(path, protect)
        self._count = 0

    def start(self) -> None:
        with self._reporting_errors():
            self._staging = Staging(self._path.parent)

    @fr.action
    def write(self, picture: Picture) -> None:
        assert self._staging is not None
        self._count += 1
        name, fields = _NUMBER_FIELD.subn(lambda field: field[0] % self._count, self._path.name)
        if not fields:
            name = f"{self._path.stem}-{self._count:04}{self._path.suffix}"
        self._refuse_input(self._path.with_name(name))
        with self._reporting_errors(), self._staging.create(name) as file:
            file.write(png(picture))
