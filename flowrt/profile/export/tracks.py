"""Perfetto's track events. The numbers are those of its `perfetto_trace.proto`."""

import functools
from collections.abc import Iterable, Mapping
from typing import IO

from flowrt.profile.export.protobuf import fixed64, integer, message, string

_PACKET = 1
# TracePacket
_TIMESTAMP, _SEQUENCE, _EVENT, _DESCRIPTOR = 8, 10, 11, 60
# TrackDescriptor, and its CounterDescriptor
_UUID, _TRACK_NAME, _PARENT, _COUNTER, _CHILD_ORDERING, _RANK = 1, 2, 5, 8, 11, 12
_EXPLICIT_ORDER, _UNIT_NAME = 3, 6
# TrackEvent
_ANNOTATION, _TYPE, _TRACK, _NAME, _VALUE, _FLOW, _FLOW_END = 4, 9, 11, 23, 30, 47, 48
_BEGIN, _END, _INSTANT, _COUNT = (integer(_TYPE, kind) for kind in (1, 2, 3, 4))
# DebugAnnotation
_INTEGER, _STRING, _KEY = 4, 6, 10

_ONE_SEQUENCE = integer(_SEQUENCE, 1)

Details = Mapping[str, int | str]


class Tracks:
    """A file of tracks. They may be filled in any order, but each from its start to its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0
        self._string = functools.lru_cache(1024)(string)

    def add(self, name: str, parent: int = 0, *, counts: str = "") -> int:
        """A track below its earlier siblings. One that `counts` something shows a curve."""
        self._count += 1
        described = integer(_UUID, self._count) + string(_TRACK_NAME, name)
        described += integer(_CHILD_ORDERING, _EXPLICIT_ORDER) + integer(_RANK, self._count)
        if parent:
            described += integer(_PARENT, parent)
        if counts:
            described += message(_COUNTER, string(_UNIT_NAME, counts))
        self._file.write(message(_PACKET, _ONE_SEQUENCE + message(_DESCRIPTOR, described)))
        return self._count

    def slice(
        self,
        track: int,
        start: int,
        end: int,
        name: str,
        details: Details,
        flows_from: Iterable[int] = (),
        flows_to: Iterable[int] = (),
    ) -> None:
        """An arrow leads from the slice that has its number in `flows_from` to the other."""
        content = _BEGIN + self._described(name, details)
        for flow in flows_from:
            content += fixed64(_FLOW, flow)
        for flow in flows_to:
            content += fixed64(_FLOW_END, flow)
        self._event(track, start, content)
        self._event(track, end, _END)

    def instant(self, track: int, time: int, name: str, details: Details) -> None:
        self._event(track, time, _INSTANT + self._described(name, details))

    def count(self, track: int, time: int, value: int) -> None:
        self._event(track, time, _COUNT + integer(_VALUE, value))

    def _described(self, name: str, details: Details) -> bytes:
        content = self._string(_NAME, name)
        for key, value in details.items():
            field = string(_STRING, value) if isinstance(value, str) else integer(_INTEGER, value)
            content += message(_ANNOTATION, self._string(_KEY, key) + field)
        return content

    def _event(self, track: int, time: int, content: bytes) -> None:
        event = message(_EVENT, integer(_TRACK, track) + content)
        self._file.write(message(_PACKET, integer(_TIMESTAMP, time) + _ONE_SEQUENCE + event))
