"""What the rest of a trace needs of the records that it loses from its front."""

import dataclasses
from collections import defaultdict

from flowrt.trace import columns
from flowrt.trace.records import (
    Chunk,
    Closed,
    DeviceWork,
    Dropped,
    Event,
    Header,
    Record,
    Resized,
    Standing,
    Still,
    Touched,
    Trimmed,
)


class CarryOver:
    """Its size depends on the network, and not on how many records it has noted."""

    def __init__(self) -> None:
        self._header: list[Header] = []
        self._until = 0
        self._dropped: list[int] = []
        self._chunks: dict[int, Chunk] = {}
        self._samples: dict[int, defaultdict[int, list[dict[str, int]]]] = {}
        #: Of these, a record replaces the one before it.
        self._latest: dict[tuple[object, ...], Record] = {}

    def note(self, record: Record) -> None:
        self._until = max(self._until, _until(record))
        match record:
            case Chunk():
                self._chunks[record.actor] = dataclasses.replace(record, columns=b"")
                for port, samples in enumerate(record.samples):
                    self._samples.setdefault(record.actor, defaultdict(list))[port] += samples
            case Dropped():
                self._dropped[record.channel] += len(record.tokens)
            case Resized() | Closed():
                self._latest[type(record), record.channel] = record
            case Touched():
                self._latest[record.actor, record.action] = record
            case Trimmed():
                self._dropped = list(record.dropped)
            case Header():
                self._header, self._dropped = [record], [0] * len(record.channels)

    def opening(self, now: int = 0) -> list[Record]:
        """Records to stand for all that were noted. The rest begins after them, or at `now`."""
        trimmed = Trimmed(max(now, self._until), list(self._dropped))
        chunks = map(self._emptied, self._chunks.values())
        return [*self._header, trimmed, *chunks, *self._latest.values()]

    def _emptied(self, last: Chunk) -> Chunk:
        """A chunk of no firings that follows `last`."""
        if last.after is None:
            raise ValueError("a chunk does not say where it ends")
        outputs, samples = len(last.after.given), self._samples.get(last.actor)
        return Chunk(
            actor=last.actor,
            lane=last.lane,
            first_firing=last.after.firings,
            first_taken=last.after.taken,
            first_given=last.after.given,
            gil_probes=0,
            gil_free=0,
            columns=columns.pack_nothing(outputs),
            samples=[list(samples[port]) for port in range(outputs)] if samples else [],
            after=last.after,
        )


def _until(record: Record) -> int:
    """The earliest time at which a window can begin without this record."""
    match record:
        case Chunk(after=Standing(time=time)) | Trimmed(time) | Still(time):
            return time
        case Dropped(time) | Resized(time):
            return time
        case Event(time):
            return time + 1  # One at a window's very start is in it.
        case DeviceWork():
            return max(map(sum, zip(record.start, record.duration, strict=True)), default=0)
    return 0
