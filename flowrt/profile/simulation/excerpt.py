"""The stretches of a trace that are replayed, with all actors' rows and spans side by side."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowrt.trace.columns import Column
from flowrt.trace.firings import Floats
from flowrt.trace.history import History
from flowrt.trace.tally import joined

Flags = NDArray[np.bool_]

#: A trace with more rows and spans than this is sampled, once in each of so many equal parts.
MOST_RECORDS, PARTS = 240_000, 4
#: Each part costs some time for each actor, so a network with more than this is sampled once.
_MANY_ACTORS = 1000


@dataclass(frozen=True)
class Window:
    start: int
    end: int
    stands_for_ns: float


@dataclass(frozen=True)
class Intervals:
    """Sorted by actor and then by time, which counts from the window's start and ends with it."""

    actor: Column
    start: Floats
    end: Floats
    lane: Column

    @property
    def length(self) -> Floats:
        return self.end - self.start


@dataclass(frozen=True)
class Excerpt:
    window: Window
    #: For each actor, which of its rows these are.
    chosen: list[slice]
    rows: Intervals
    firings: Column
    action: Column
    spans: Intervals
    state: Column
    channel: Column
    cpu: Floats

    @property
    def length(self) -> int:
        return self.window.end - self.window.start

    def in_line(self, actor: Column, time: Floats) -> Floats:
        """Times on one axis, where each actor's come after those of the one before."""
        return actor * (self.length + 2.0) + time


def windows(history: History) -> list[Window]:
    first, last = history.extent
    columns = [ends for actor in history.actors for ends in (actor.rows.end, actor.spans.end)]
    stride = 1 + sum(map(len, columns)) // MOST_RECORDS
    if stride == 1 or last - first < PARTS:
        return [Window(first, last, last - first)]
    sample = np.sort(joined([ends[at % stride :: stride] for at, ends in enumerate(columns)]))
    parts = PARTS if len(history.actors) <= _MANY_ACTORS else 1
    reach = MOST_RECORDS // parts // stride // 2 + 1
    borders = np.linspace(first, last, parts + 1).astype(np.int64).tolist()
    found = []
    for start, end in itertools.pairwise(borders):
        middle = (start + end) // 2
        at = int(sample.searchsorted(middle))
        since = max(start, int(sample[at - reach])) if at >= reach else start
        until = min(end, int(sample[at + reach])) if at + reach < len(sample) else end
        found.append(Window(since, until, end - start))
    return found


def excerpt(history: History, window: Window) -> Excerpt:
    actors = history.actors
    is_whole = (window.start, window.end) == history.extent

    def overlapping(start: Column, end: Column) -> slice:
        if is_whole:
            return slice(0, len(start))
        first = int(end.searchsorted(window.start, side="right"))
        return slice(first, max(first, int(start.searchsorted(window.end))))

    chosen = [overlapping(actor.rows.start, actor.rows.end) for actor in actors]
    spanned = [overlapping(actor.spans.start, actor.spans.end) for actor in actors]

    def gather(columns: Iterable[NDArray[np.integer]], slices: list[slice]) -> Column:
        pieces = [column[own] for column, own in zip(columns, slices, strict=True)]
        return np.concatenate(pieces, dtype=np.int64)

    def intervals(start: Column, end: Column, lane: Column, slices: list[slice]) -> Intervals:
        owner = np.repeat(np.arange(len(actors)), [own.stop - own.start for own in slices])
        since, until = (
            times.clip(window.start, window.end) - window.start for times in (start, end)
        )
        return Intervals(owner, since.astype(float), until.astype(float), lane)

    span_start = gather((actor.spans.start for actor in actors), spanned)
    span_end = gather((actor.spans.end for actor in actors), spanned)
    spans = intervals(span_start, span_end, gather((a.span_lane for a in actors), spanned), spanned)
    density = gather((a.spans.cpu for a in actors), spanned) / np.maximum(span_end - span_start, 1)
    return Excerpt(
        window,
        chosen,
        rows=intervals(
            gather((actor.rows.start for actor in actors), chosen),
            gather((actor.rows.end for actor in actors), chosen),
            gather((actor.rows.lane for actor in actors), chosen),
            chosen,
        ),
        firings=gather((actor.rows.first[1:] for actor in actors), chosen)
        - gather((actor.rows.first for actor in actors), chosen),
        action=gather((actor.rows.action for actor in actors), chosen),
        spans=spans,
        state=gather((actor.spans.state for actor in actors), spanned),
        channel=gather((actor.spans.channel for actor in actors), spanned),
        cpu=np.minimum(density, 1) * spans.length,
    )
