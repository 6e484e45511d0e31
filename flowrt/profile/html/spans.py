"""Stretches of time as the timeline draws them: exact where there is room, and else in bins."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowrt.profile.html.packing import Json, gaps_and_durations
from flowrt.profile.html.windows import Window
from flowrt.trace.columns import NO_CHANNEL, Column
from flowrt.trace.records import State
from flowrt.trace.tally import joined, ranges

_MOST_BINS, _FEWEST_BINS = 8192, 8


class Stretches(NamedTuple):
    """Of one actor."""

    start: Column
    end: Column
    lane: Column
    state: Column
    channel: Column

    def only(self, chosen: slice | Column | NDArray[np.bool_]) -> "Stretches":
        return Stretches(*(column[chosen] for column in self))


def bin_length(stretches: int, actors: int, extent: Window, room: int) -> int:
    """What makes `stretches` fit into `room`, or 0 if they fit as they are."""
    if stretches <= room:
        return 0
    bins = int(np.clip(room // (3 * actors), _FEWEST_BINS, _MOST_BINS))
    return -((extent[0] - extent[1]) // bins)


def table(
    by_actor: Iterable[tuple[int, Stretches]],
    extent: Window,
    windows: Sequence[Window],
    bin_ns: int,
) -> Json:
    """With a `bin_ns`, what lies outside the windows becomes each state's share of each bin."""
    borders = np.array(windows, np.int64).ravel()
    grid = np.arange(*extent, bin_ns) if bin_ns else borders
    edges = np.union1d(np.append(borders, extent), grid[borders.searchsorted(grid) % 2 == 0])
    is_binned = (borders.searchsorted(edges, side="right") % 2 == 0) & bool(bin_ns)

    parts: list[tuple[Column, ...]] = []
    for actor, stretches in by_actor:
        pieces, cell = _cut(stretches, edges)
        binned = is_binned[cell]
        exact = pieces.only(~binned)
        parts.append(_labelled(exact, actor, share=100, is_bin=False))
        if binned.any():
            bins, share = _shares(pieces.only(binned), cell[binned], edges)
            parts.append(_labelled(bins, actor, share, is_bin=True))
    names = (*Stretches._fields, "actor", "share", "isBin")
    columns = {name: joined([part[place] for part in parts]) for place, name in enumerate(names)}
    start, end = columns.pop("start") - extent[0], columns.pop("end") - extent[0]
    return columns | gaps_and_durations(start, end)


def _labelled(rows: Stretches, actor: int, share: Column | int, is_bin: bool) -> tuple[Column, ...]:
    return (*rows, *(np.full(len(rows.start), label) for label in (actor, share, is_bin)))


def _cut(stretches: Stretches, edges: Column) -> tuple[Stretches, Column]:
    """The pieces between each two edges, and the first of those edges. What is outside is lost."""
    start, end = stretches.start.clip(edges[0], edges[-1]), stretches.end.clip(edges[0], edges[-1])
    first = edges.searchsorted(start, side="right") - 1
    count = np.where(start < end, edges.searchsorted(end) - first, 0)
    cell, pieces = ranges(first, count), stretches.only(np.arange(len(count)).repeat(count))
    start, end = np.maximum(pieces.start, edges[cell]), np.minimum(pieces.end, edges[cell + 1])
    return pieces._replace(start=start, end=end), cell


def _shares(pieces: Stretches, cell: Column, edges: Column) -> tuple[Stretches, Column]:
    """A row for each lane, state and bin that has any time, and its share in percent."""
    shape = (int(pieces.lane.max()) + 1, len(State), len(edges))
    keys = np.ravel_multi_index((pieces.lane, pieces.state, cell), shape)
    distinct, place = np.unique(keys, return_inverse=True)
    lane, state, cell = np.unravel_index(distinct, shape)
    start, end = edges[cell], edges[cell + 1]
    share = np.bincount(place, pieces.end - pieces.start) / (end - start)
    bins = Stretches(start, end, lane, state, np.full(len(cell), NO_CHANNEL))
    return bins, np.rint(100 * share).astype(np.int64)
