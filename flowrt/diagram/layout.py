"""Placing boxes in columns, so that wires run from left to right and behind no box.

A wire that skips a column has a thin stand-in box there. One that goes back runs beneath the
columns that it spans.
"""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from flowrt import digraph

Point = tuple[float, float]

COLUMN_GAP, ROW_GAP, TRACK_GAP = 36, 14, 12


@dataclass(eq=False)
class Box:
    width: float
    height: float
    x: float = 0
    y: float = 0
    column: int = 0


@dataclass(frozen=True)
class Anchor:
    """A place on the left or right edge of a box."""

    box: Box
    offset: float

    @property
    def y(self) -> float:
        return self.box.y + self.offset


@dataclass(eq=False)
class Wire:
    start: Anchor
    end: Anchor
    #: Corners, from start to end. Only a wire that goes back has vertical stretches.
    points: list[Point] = field(default_factory=list)

    @property
    def goes_back(self) -> bool:
        return self.end.box.column <= self.start.box.column


def arrange(
    boxes: Sequence[Box], wires: Sequence[Wire], first: Sequence[Box], last: Sequence[Box]
) -> Point:
    """Place `boxes`, with `first` and `last` in columns of their own. Gives the size of all."""
    columns = _columns(boxes, wires, first, last)
    routes = {wire: _route(wire, columns) for wire in wires if not wire.goes_back}
    _stack(columns, [hop for route in routes.values() for hop in itertools.pairwise(route)])
    spans = _spread(columns)
    for wire, route in routes.items():
        wire.points = [(x, anchor.y) for anchor in route for x in spans[anchor.box.column]]
        wire.points[0] = (wire.start.box.x + wire.start.box.width, wire.start.y)
        wire.points[-1] = (wire.end.box.x, wire.end.y)
    floors = [max((box.y + box.height for box in column), default=0) for column in columns]
    backward = [wire for wire in wires if wire.goes_back]
    for wire in sorted(backward, key=lambda wire: wire.start.box.column - wire.end.box.column):
        _lead_back(wire, spans, floors)
    return spans[-1][1], max(floors)


def _columns(
    boxes: Sequence[Box], wires: Sequence[Wire], first: Sequence[Box], last: Sequence[Box]
) -> list[list[Box]]:
    after: dict[Box, list[Box]] = {box: [] for box in (*first, *boxes, *last)}
    for wire in wires:
        after[wire.start.box].append(wire.end.box)
    fed = {wire.end.box for wire in wires}
    loops = digraph.components(sorted(after, key=fed.__contains__), after.__getitem__)
    rank = {box: place for place, box in enumerate(itertools.chain(*loops))}
    onward = {box: [to for to in after[box] if rank[to] > rank[box]] for box in rank}

    for box in boxes:
        box.column = 1
    for box in rank:
        for to in onward[box]:
            to.column = max(to.column, box.column + 1)
    count = max((box.column for box in boxes), default=0) + 2
    for box in last:
        box.column = count - 1
    for box in boxes:
        if box not in fed and onward[box]:  # A source stands next to what it feeds.
            box.column = min(to.column for to in onward[box]) - 1
    columns: list[list[Box]] = [[] for _ in range(count)]
    for box in after:
        columns[box.column].append(box)
    return columns


def _route(wire: Wire, columns: list[list[Box]]) -> list[Anchor]:
    skipped = [Box(0, 0, column=at) for at in range(wire.start.box.column + 1, wire.end.box.column)]
    for box in skipped:
        columns[box.column].append(box)
    return [wire.start, *(Anchor(box, 0) for box in skipped), wire.end]


def _stack(columns: list[list[Box]], hops: list[tuple[Anchor, Anchor]]) -> None:
    """Sweep to and fro, and put each box level with its neighbours on the side just passed."""
    left, right = defaultdict(list), defaultdict(list)
    for start, end in hops:
        left[end.box].append((start, end.offset))
        right[start.box].append((end, start.offset))
    for column in columns:
        _settle(column, {box: -box.height / 2 for box in column})
    for sweep, neighbours in [(columns, left), (columns[::-1], right)] * 2 + [(columns, left)]:
        for column in sweep:
            wishes = {
                box: statistics.fmean([other.y - own for other, own in neighbours[box]] or [box.y])
                for box in column
            }
            _settle(column, wishes)
    top = min((box.y for column in columns for box in column), default=0)
    for box in itertools.chain(*columns):
        box.y -= top


def _settle(column: list[Box], wishes: dict[Box, float]) -> None:
    """Put each box as near its wish as the others allow: those that overlap move as one run."""
    column.sort(key=lambda box: wishes[box] + box.height / 2)
    depths = list(itertools.accumulate((box.height + ROW_GAP for box in column), initial=0.0))
    runs: list[tuple[float, float, int]] = []
    for box, depth in zip(column, depths, strict=False):
        top, weight, count = wishes[box] - depth, 1 if box.height else 1e-6, 1  # Wires give way.
        while runs and runs[-1][0] > top:
            above, heft, more = runs.pop()
            top = (top * weight + above * heft) / (weight + heft)
            weight, count = weight + heft, count + more
        runs.append((top, weight, count))
    tops = [top for top, _, count in runs for _ in range(count)]
    for box, top, depth in zip(column, tops, depths, strict=False):
        box.y = top + depth


def _spread(columns: list[list[Box]]) -> list[Point]:
    """Give each box its x, and each column its left and right edge."""
    spans, x = [], 0.0
    for column in columns:
        width = max((box.width for box in column), default=0)
        for box in column:
            box.x = x + (width - box.width) / 2
        spans.append((x, x + width))
        x += width + (COLUMN_GAP if column else COLUMN_GAP * 0.7)
    # The outer columns may be empty, and a wire that goes back needs less room than a gap.
    if not columns[-1]:
        spans[-1] = (spans[-2][1] + COLUMN_GAP * 0.7,) * 2
    return spans


def _lead_back(wire: Wire, spans: list[Point], floors: list[float]) -> None:
    start, end = wire.start, wire.end
    spanned = range(end.box.column, start.box.column + 1)
    track = max(floors[column] for column in spanned) + TRACK_GAP
    for column in spanned:
        floors[column] = track
    # A higher port turns further out, so that the loops of one box nest.
    right = spans[spanned[-1]][1] + 22 - 10 * start.offset / start.box.height
    left = spans[spanned[0]][0] - 23 + 10 * end.offset / end.box.height
    wire.points = [
        (start.box.x + start.box.width, start.y),
        (right, start.y),
        (right, track),
        (left, track),
        (left, end.y),
        (end.box.x, end.y),
    ]
