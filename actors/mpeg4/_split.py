"""Cutting a stream of bytes into units, each a start code and what follows it."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors._loading import load
from flowrt.actors.mpeg4._bits import PADDING
from flowrt.actors.mpeg4._tokens import Bytes
from flowrt.actors.video._packets import Packets, Track
from flowrt.kernels import kernel, reads, scalar, simd, writes

MAX_UNIT_BYTES = 64 << 20
"""Several times the largest VOP that real footage gives at the greatest size."""

_GLIMPSE = 5
"""The bytes that tell what a unit is: a start code, and in a VOP the byte with its type."""

_LANES = 32
_FIRST_LAYER = re.compile(rb"\0\0(?:\x01[\x20-\x2f\xb6]|(?P<short>[\x80-\x83]))")
_FIRST_LAYER_WITHIN = 1 << 10


class Units(NamedTuple):
    """Whole units. A glimpse of the next follows them, if there is one, and then the padding."""

    data: Bytes
    bounds: NDArray[np.int64]  # where each begins, and the last ends
    stamps: NDArray[np.float64]  # the time of the packet that each begins in, or NaN
    has_short_headers: bool
    track: Track


@kernel(reads(np.uint8), scalar(np.int64), scalar(np.bool_), writes(np.int64))
def find_start_codes(data: Bytes, at: int, short: bool, found: NDArray[np.int64]) -> int:
    """List the start codes from `at` on that can be glimpsed, and return their number."""
    count, end = 0, len(data) - _GLIMPSE + 1
    while at < end:
        stop = min(at + _LANES, end)
        if stop == at + _LANES:
            pairs = simd.load(data, at, _LANES) | simd.load(data, at + 1, _LANES)
            if not simd.any_set(simd.where(pairs, 0, 0xFF)):
                at = stop
                continue
        for start in range(at, stop):
            third = data[start + 2]
            if (third >> 2 == 0b100000 if short else third == 1) and not (
                data[start] or data[start + 1]
            ):
                found[count] = start
                count += 1
        at = stop
    return count


class Split(fr.Actor):
    """Sends the units that each piece of the stream completes."""

    packet = fr.In[bytes | Packets]()
    out = fr.Out[Units]()

    def __init__(self) -> None:
        self._pool = fr.Pool()
        self._buffer: Bytes = np.empty(PADDING, np.uint8)
        self._size = self._searched = 0
        self._stamp: float | None = None  # of the unit that the buffer begins with, if any
        self._is_short: bool | None = None
        self._track = Track()
        self._found = np.empty(0, np.int64)

    def start(self) -> None:
        load(find_start_codes)

    @fr.action
    def cut(self, packet: bytes | Packets) -> None:
        packets = packet if isinstance(packet, Packets) else Packets(packet)
        if packets.breaks_off:  # The unit in the buffer would pass for a damaged one.
            self._size, self._searched, self._stamp = 0, 0, None
            return
        self._track, before = packets.track, self._size
        self._append(np.frombuffer(packets.data, np.uint8))
        if self._is_short is None and not self._recognise():
            return
        starts = self._search()
        if len(starts):
            within = np.searchsorted(packets.starts, starts - before, "right") - 1
            self._send(starts, np.take(packets.times, within, mode="clip"))
        else:
            self._shorten(0 if self._stamp is None else MAX_UNIT_BYTES)
        self._searched = max(self._size - _GLIMPSE + 1, 0)

    def finish(self) -> None:
        self._is_short = bool(self._is_short)
        self.cut(Packets(b"", track=self._track))
        self._send(np.array([self._size]), np.array([np.nan]))

    def _append(self, data: Bytes) -> None:
        size = self._size + len(data)
        if size + PADDING > len(self._buffer):
            held = self._buffer[: self._size]
            # Room to spare, so that a unit that comes in many pieces is seldom moved.
            self._buffer = self._pool.empty(size + size // 4 + PADDING, np.uint8)
            self._buffer[: self._size] = held
        self._buffer[self._size : size], self._size = data, size

    def _shorten(self, most: int) -> None:
        """Drop what is beyond `most` bytes, except the last few, which may begin a start code."""
        if self._size >= most + _GLIMPSE:
            last = self._buffer[self._size - _GLIMPSE + 1 : self._size].copy()
            self._size = most
            self._append(last)

    def _recognise(self) -> bool:
        """Find out whether the stream has short video headers, if enough of it has come."""
        head = self._buffer[: min(self._size, _FIRST_LAYER_WITHIN)].tobytes()
        if (first := _FIRST_LAYER.search(head)) or len(head) == _FIRST_LAYER_WITHIN:
            # In a stream whose beginning is cut off, a resync marker could pass for one.
            self._is_short = bool(first and first["short"] and head.startswith(b"\0\0"))
        return self._is_short is not None

    def _search(self) -> NDArray[np.int64]:
        most = (self._size - self._searched) // 3 + 1
        if len(self._found) < most:
            self._found = np.empty(2 * most, np.int64)
        data = self._buffer[: self._size]
        count = find_start_codes(data, self._searched, bool(self._is_short), self._found)
        return self._found[:count].copy()

    def _send(self, starts: NDArray[np.int64], stamps: NDArray[np.float64]) -> None:
        """Send what lies before the last of `starts`."""
        if self._stamp is not None:
            starts, stamps = np.concatenate([[0], starts]), np.concatenate([[self._stamp], stamps])
        last, self._stamp = int(starts[-1]), float(stamps[-1])
        data, end = self._buffer, min(last + _GLIMPSE, self._size)
        self._buffer, self._size = data[last : self._size].copy(), self._size - last
        if len(starts) > 1:
            data[end : end + PADDING] = 0
            units = data[: end + PADDING], starts, stamps[:-1], bool(self._is_short), self._track
            self.out.put(Units(*units))
