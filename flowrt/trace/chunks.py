"""Joining an actor's chunks, and refusing a trace that would not fit in memory."""

from pathlib import Path

import numpy as np

from flowrt.errors import InputError
from flowrt.trace import columns
from flowrt.trace.columns import Column, Repeats, Rows, Spans
from flowrt.trace.firings import FiringRows, Narrow
from flowrt.trace.records import ActorInfo, Chunk, Header, State
from flowrt.trace.tally import joined, offsets

#: docs/profile.md says how much memory these take.
MOST_FIRINGS = 250_000_000
MOST_ROWS = 50_000_000
#: Tokens a firing. With that of the firings, this bound keeps every count within 64 bits.
MOST_RATE = 2**31 - 1


class Joiner:
    def __init__(self, header: Header, path: Path) -> None:
        self._channels, self._path = len(header.channels), path
        self._firings = self._rows = 0.0

    def join(
        self, info: ActorInfo, chunks: list[Chunk]
    ) -> tuple[FiringRows, list[Repeats], Spans, Narrow]:
        """Its rows, its tokens' sizes, its spans and their lanes. Raises ValueError at damage."""
        rows: list[Rows] = []
        sizes: list[list[Repeats]] = []
        spans: list[Spans] = []
        fired = 0
        for chunk in chunks:
            if chunk.first_firing != fired:
                raise ValueError(f"firings of {info.name!r} are missing")
            new_rows, new_sizes, new_spans = columns.unpack(chunk.columns)
            self._check(info, new_rows, new_sizes, new_spans)
            fired += int(new_rows.count.sum())
            rows.append(new_rows)
            sizes.append(new_sizes)
            spans.append(new_spans)

        ports, lanes = range(len(info.outputs)), np.array([c.lane for c in chunks], np.int32)
        return (
            FiringRows(
                offsets(joined([part.count for part in rows])),
                *_times(rows),
                action=_narrow([part.action for part in rows]),
                lane=lanes.repeat([len(part.count) for part in rows]),
                gave=[_narrow([part.gave[port] for part in rows]) for port in ports],
            ),
            [
                Repeats(
                    joined([part[port].values for part in sizes]),
                    joined([part[port].counts for part in sizes]),
                )
                for port in ports
            ],
            Spans(
                *_times(spans),
                state=joined([part.state for part in spans]),
                channel=joined([part.channel for part in spans]),
                cpu=joined([part.cpu for part in spans]),
            ),
            lanes.repeat([len(part.start) for part in spans]),
        )

    def _check(self, info: ActorInfo, rows: Rows, sizes: list[Repeats], spans: Spans) -> None:
        if (
            len(rows.gave) != len(info.outputs)
            or rows.action.max(initial=-1) >= len(info.actions)
            or any(port.max(initial=0) > MOST_RATE for port in rows.gave)
            or spans.state.max(initial=0) >= len(State)
            or spans.channel.max(initial=-1) >= self._channels
        ):
            raise ValueError(f"a chunk does not fit {info.name!r}")
        self._firings += rows.count.sum(dtype=float)
        self._rows += max(len(rows.count), len(spans.start), *(len(p.counts) for p in sizes))
        for count, most, what in (
            (self._firings, MOST_FIRINGS, "firings"),
            (self._rows, MOST_ROWS, "firings and waits that were timed one by one"),
        ):
            if count > most:
                raise InputError(
                    f"{self._path} has more than {most:,} {what}, which is the most that can be "
                    "read. Trace a shorter run."
                )


def _times(parts: list[Rows] | list[Spans]) -> tuple[Column, Column]:
    """Starts and ends, in order even where a stamp at the seam of two chunks was rounded down."""
    start, end = joined([part.start for part in parts]), joined([part.end for part in parts])
    np.maximum.accumulate(end, out=end)
    np.maximum(start[1:], end[:-1], out=start[1:])
    return start, end


def _narrow(parts: list[Column]) -> Narrow:
    return np.concatenate([np.empty(0, np.int32), *parts], dtype=np.int32)
