"""A chunk's firings and spans as arrays, and their packed form.

A column is stored in as few bytes a value as its largest needs, with the bytes of equal weight
side by side, which is what lets zlib shrink the many high bytes that are zero. No length is stored
anywhere, so a file cannot make a reader allocate more than its own bytes unpack to.
"""

import zlib
from dataclasses import dataclass

import msgpack
import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.int64]

NO_CHANNEL = -1


@dataclass(frozen=True)
class Firings:
    start: Column
    end: Column
    action: Column
    #: For each output: the tokens that each firing gave, and the size in bytes of each token.
    gave: list[Column]
    sizes: list[Column]


@dataclass(frozen=True)
class Spans:
    """Stretches of time in one State."""

    start: Column
    end: Column
    state: Column
    #: The channel waited for, or NO_CHANNEL.
    channel: Column
    #: The thread's CPU time while busy.
    cpu: Column


def pack(firings: Firings, spans: Spans) -> bytes:
    columns = {
        "times": _pack_times(firings.start, firings.end),
        "action": _pack(firings.action),
        "gave": [_pack(column) for column in firings.gave],
        "sizes": [_pack(column) for column in firings.sizes],
        "span_times": _pack_times(spans.start, spans.end),
        "state": _pack(spans.state),
        "channel": _pack(spans.channel - NO_CHANNEL),
        "cpu": _pack(spans.cpu),
    }
    return zlib.compress(msgpack.packb(columns), level=1)


def unpack(data: bytes) -> tuple[Firings, Spans]:
    """The inverse of `pack`. Raises ValueError for anything that `pack` did not make."""
    try:
        columns = msgpack.unpackb(zlib.decompress(data))
        firings = Firings(
            *_unpack_times(columns["times"]),
            action=_unpack(columns["action"]),
            gave=[_unpack(column) for column in columns["gave"]],
            sizes=[_unpack(column) for column in columns["sizes"]],
        )
        spans = Spans(
            *_unpack_times(columns["span_times"]),
            state=_unpack(columns["state"]),
            channel=_unpack(columns["channel"]) + NO_CHANNEL,
            cpu=_unpack(columns["cpu"]),
        )
    except (zlib.error, LookupError, TypeError) as error:
        raise ValueError("a chunk does not unpack") from error
    if (
        any(len(column) != len(firings.start) for column in (firings.action, *firings.gave))
        or any(
            len(column) != len(spans.start) for column in (spans.state, spans.channel, spans.cpu)
        )
        or [len(sizes) for sizes in firings.sizes] != [g.sum(dtype=float) for g in firings.gave]
    ):
        raise ValueError("a chunk's columns differ in length")
    return firings, spans


def _pack_times(start: Column, end: Column) -> list[int | bytes]:
    """The first start, then each interval's gap after the one before it, and its duration."""
    gap = np.zeros_like(start)
    gap[1:] = start[1:] - end[:-1]
    return [int(start[0]) if len(start) else 0, _pack(gap), _pack(end - start)]


def _unpack_times(packed: tuple[int, bytes, bytes]) -> tuple[Column, Column]:
    first, gap, duration = packed[0], _unpack(packed[1]), _unpack(packed[2])
    if len(gap) != len(duration) or not 0 <= first + (gap + duration).sum(dtype=float) < 2**62:
        raise ValueError("a chunk's times are impossible")
    end = int(first) + np.cumsum(gap + duration)
    return end - duration, end


def _pack(column: Column) -> bytes:
    width = max(1, (int(column.max(initial=0)).bit_length() + 7) // 8)
    planes = column.astype("<i8", order="C", copy=False).view(np.uint8).reshape(-1, 8).T
    return bytes([width]) + planes[:width].tobytes()


def _unpack(data: bytes) -> Column:
    width = data[0]
    if not 1 <= width <= 7:
        raise ValueError("a chunk has a column of impossible width")
    planes = np.frombuffer(data, np.uint8, offset=1).reshape(width, (len(data) - 1) // width)
    values = np.zeros((planes.shape[1], 8), np.uint8)
    values[:, :width] = planes.T
    return values.view("<i8").ravel().astype(np.int64, copy=False)
