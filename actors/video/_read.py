"""Reading MPEG-4 video from a file or a pipe, whatever it is wrapped in."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator

import flowrt as fr
from flowrt.actors._input import PathName, label_of, open_input, refusing_errors
from flowrt.actors.video import _sniff
from flowrt.actors.video._packets import Packets
from flowrt.actors.video._source import Source

_CHUNK_BYTES = 1 << 19


class read_mpeg4(fr.Actor):
    """Sends the MPEG-4 Part 2 stream in `path`, a piece at a time. `-` is standard input.

    The file is a raw stream or a container. Its content says which, never its name.
    """

    out = fr.Out[bytes | Packets]()

    def __init__(self, path: PathName) -> None:
        self._path, self._label = path, label_of(path)
        self._opened = contextlib.ExitStack()
        self._has_read_all = False

    def start(self) -> None:
        # The first piece is read here, so that a refusal comes before any compiling.
        with refusing_errors(self._label):
            self._source = self._open()
            self._pieces = self._unwrap()
            self._first: bytes | Packets | None = next(self._pieces)

    @fr.action
    async def read(self) -> None:
        if self._is_raw and self._first is None:
            await self._source.wait_readable()
        with refusing_errors(self._label):
            piece = next(self._pieces, None) if self._first is None else self._first
        self._first = None
        if piece is None:
            self._has_read_all = True
            self.stop()
        else:
            self.out.put(piece)
            fr.progress("reading", self._source.consumed, self._source.size)

    def finish(self) -> None:
        if self._is_raw and not self._has_read_all:
            self.out.put(Packets(b"", breaks_off=True))

    def close(self) -> None:
        self._opened.close()

    def _open(self) -> Source:
        file = self._opened.enter_context(open_input(self._path))
        if file.isatty():
            raise fr.InputError(f"{self._label} is a terminal: pipe a video in, or name a file.")
        return Source(file)

    def _unwrap(self) -> Iterator[bytes | Packets]:
        head = self._source.peek(_sniff.FIRST_BYTES)
        if not head:
            raise fr.InputError(f"{self._label} is empty.")
        if not _sniff.is_raw_mpeg4(head):
            head = self._source.peek(_sniff.HEAD_BYTES)
        self._is_raw = _sniff.is_raw_mpeg4(head) or _sniff.is_cut_mpeg4(head)
        if self._is_raw:
            return iter(functools.partial(self._source.read, _CHUNK_BYTES), b"")
        if codec := _sniff.other_raw_codec(head):
            raise _sniff.other_codec(self._label, codec)

        from flowrt.actors.video._container import mpeg4_packets  # Loads PyAV.

        if _sniff.is_iso_media(head) and not self._source.seekable():  # Its index may come last.
            self._source = self._source.spool(self._opened.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        size = _CHUNK_BYTES if self._source.seekable() else 0  # A pipe may be live.
        packets = mpeg4_packets(self._source, self._label, size)
        return self._opened.enter_context(contextlib.closing(packets))
