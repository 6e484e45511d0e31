"""A network as an SVG picture, as it is wired so far. A nested network is a frame around its own.

The picture has no script, style sheet or id, so any number of them can share a page.
"""

import html
import itertools
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from flowrt.model.actor import Actor
from flowrt.model.graph import _unique_names
from flowrt.model.layout import Anchor, Box, Point, Wire, arrange
from flowrt.model.network import Connection, Network
from flowrt.model.part import Part
from flowrt.model.ports import Port
from flowrt.text import plural, printable

#: Beyond this many actors and networks, nothing could be read.
MOST_PARTS = 300

_INK, _FAINT, _LINE, _LOSSY = "#1f2933", "#52606d", "#7b8794", "#c2570c"
_NAME_SIZE, _PORT_SIZE, _PORT_PITCH, _LONGEST_NAME = 13, 10, 15, 40
_MARGIN, _HEADING = 12, 28


@dataclass
class _Figure:
    """A part, drawn from its own top left corner."""

    box: Box
    svg: str
    anchors: dict[Port, Anchor]


def draw(network: Network) -> str | None:
    """The picture, or None for a network that is empty or too large."""
    parts: list[Part] = [network]
    for part in parts:  # It grows, and a network that holds itself makes it too long.
        if len(parts) > MOST_PARTS:
            return None
        if isinstance(part, Network):
            parts += [member for member, _ in part._members.values()]
    if len(parts) == 1:
        return None
    figure = _network(network, network._part.name if network._part.is_named else "", nested=False)
    width, height = (
        math.ceil(side) + 2 * _MARGIN for side in (figure.box.width, figure.box.height)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" style="max-width:100%;height:auto" role="img" '
        'font-family="Menlo,Consolas,DejaVu Sans Mono,monospace">'
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>'
        f"{_moved(figure.svg, _MARGIN, _MARGIN)}</svg>"
    )


def _network(network: Network, name: str, *, nested: bool) -> _Figure:
    members = [part for part, _ in network._members.values()]
    figures = [
        _network(part, own, nested=True)
        if isinstance(part, Network)
        else _actor(cast(Actor, part), own)
        for part, own in zip(members, _unique_names(members), strict=True)
    ]
    inputs, outputs = network._part.inputs, network._part.outputs
    edges = _exposed(inputs) | _exposed(outputs)
    anchors = {p: a for figure in (*figures, *edges.values()) for p, a in figure.anchors.items()}

    links: list[tuple[Any, Any, Connection | None]] = [
        *((port, port._inner, None) for port in inputs),
        *((c.sender, c.receiver, c) for c in network._connections),
        *((port._inner, port, None) for port in outputs),
    ]
    wires = [(Wire(anchors[start], anchors[end]), channel) for start, end, channel in links]
    width, height = arrange(
        [figure.box for figure in figures],
        [wire for wire, _ in wires],
        first=[edges[port].box for port in inputs],
        last=[edges[port].box for port in outputs],
    )
    inside = "".join(
        [
            *(_moved(f.svg, f.box.x, f.box.y) for f in (*figures, *edges.values())),
            *(_wire(wire, channel) for wire, channel in wires),
            *(_discarded(anchors[port]) for port in network._discarded),
        ]
    )

    top = _HEADING if nested or name else 0
    box = Box(max(width, _width(name, _NAME_SIZE) + 20), top + height + nested * _MARGIN)
    frame = _rectangle(box, fill="#7b8794", stroke="#cbd2d9", extra='fill-opacity=".07"')
    svg = frame * nested + _text(name, 10, 13, _NAME_SIZE, "start", _FAINT) * bool(top)
    outer = {port: Anchor(box, top + anchors[port].y) for port in edges}
    return _Figure(box, svg + _moved(inside, 0, top), outer)


def _actor(actor: Actor, name: str) -> _Figure:
    """A box with its name. Ports are named only on a side that has several."""
    sides: list[list[Any]] = [actor._part.inputs, actor._part.outputs]
    left, right = (
        max(_width(port._name, _PORT_SIZE) for port in side) + 4 if len(side) > 1 else 0
        for side in sides
    )
    replicas = actor._part.replicas
    title = name if replicas == 1 else f"{name} \N{MULTIPLICATION SIGN}{replicas}"
    middle = _width(title, _NAME_SIZE) + 20
    box = Box(left + middle + right, max(30, _PORT_PITCH * max(map(len, sides)) + 8))
    svg = _rectangle(box, fill="#e8f1fb", stroke="#5b8cc0")
    svg += _text(title, left + middle / 2, box.height / 2, _NAME_SIZE, "middle", _INK)
    anchors = {}
    for side, x, align in zip(sides, (5, box.width - 5), ("start", "end"), strict=True):
        for place, port in enumerate(side):
            y = box.height / 2 + _PORT_PITCH * (place - (len(side) - 1) / 2)
            anchors[port] = Anchor(box, y)
            svg += _text(port._name, x, y, _PORT_SIZE, align, _FAINT) * (len(side) > 1)
    return _Figure(box, svg, anchors)


def _exposed(ports: Sequence[Port]) -> dict[Port, _Figure]:
    """Labels of one width, so that each touches the frame."""
    width = max((_width(port._name, _PORT_SIZE) for port in ports), default=0) + 12
    figures = {}
    for port in ports:
        box = Box(width, 16)
        svg = _rectangle(box, fill="#fff", stroke=_LINE)
        svg += _text(port._name, width / 2, 8, _PORT_SIZE, "middle", _FAINT)
        figures[port] = _Figure(box, svg, {port: Anchor(box, 8)})
    return figures


def _wire(wire: Wire, channel: Connection | None) -> str:
    """Dashed if it is lossy, and with a dot if it has initial tokens."""
    *points, (x, y) = wire.points
    points.append((x - 6, y))
    color, dashes = (_LOSSY, "4 3") if channel and channel.drop else (_LINE, "none")
    svg = (
        f'<path d="{_loop(points) if wire.goes_back else _curve(points)}" fill="none" '
        f'stroke="{color}" stroke-width="1.4" stroke-dasharray="{dashes}"/>'
        f'<path d="M{x:.1f} {y:.1f}l-7 -3.5v7z" fill="{color}"/>'
    )
    if channel is None:
        return svg
    if channel.initial:
        (x0, y0), (x1, y1) = points[2:4] if wire.goes_back else points[1:3]
        svg += f'<circle cx="{(x0 + x1) / 2:.1f}" cy="{(y0 + y1) / 2:.1f}" r="4" fill="{_INK}"/>'
    facts = [
        f"{channel.sender!r}->{channel.receiver!r}",
        channel.capacity and f"capacity {channel.capacity:,}",
        len(channel.initial) and plural(len(channel.initial), "initial token"),
        channel.drop and f"drops its {channel.drop}",
    ]
    return f"<g><title>{_escaped(', '.join(map(str, filter(None, facts))))}</title>{svg}</g>"


def _curve(points: list[Point]) -> str:
    """Level through each column, and an S between two."""
    level = [(min(x, points[-1][0]), y) for x, y in points]  # It stops short of the arrow's head.
    return f"M{_at(*level[0])}" + "".join(
        f"C{_at((x0 + x1) / 2, y0)} {_at((x0 + x1) / 2, y1)} {_at(x1, y1)}"
        for (x0, y0), (x1, y1) in itertools.pairwise(level)
    )


def _loop(points: list[Point]) -> str:
    """Straight stretches, with rounded corners."""

    def towards(corner: Point, other: Point) -> str:
        share = 5 / math.dist(corner, other)
        return _at(*(own + (far - own) * share for own, far in zip(corner, other, strict=True)))

    corners = "".join(
        f"L{towards(corner, before)}Q{_at(*corner)} {towards(corner, after)}"
        for before, corner, after in zip(points, points[1:], points[2:], strict=False)
    )
    return f"M{_at(*points[0])}{corners}L{_at(*points[-1])}"


def _discarded(anchor: Anchor) -> str:
    start = _at(anchor.box.x + anchor.box.width, anchor.y)
    return f'<path d="M{start}h10m0 -4v8" stroke="{_LINE}" stroke-width="1.4"/>'


def _rectangle(box: Box, *, fill: str, stroke: str, extra: str = "") -> str:
    size = f'width="{box.width:.1f}" height="{box.height:.1f}"'
    return f'<rect {size} rx="6" fill="{fill}" stroke="{stroke}" {extra}/>'


def _text(text: str, x: float, middle: float, size: int, align: str, color: str) -> str:
    return (
        f'<text x="{x:.1f}" y="{middle + size * 0.35:.1f}" font-size="{size}" '
        f'text-anchor="{align}" fill="{color}">{_escaped(_shortened(text))}</text>'
    )


def _moved(svg: str, x: float, y: float) -> str:
    return f'<g transform="translate({_at(x, y)})">{svg}</g>'


def _at(x: float, y: float) -> str:
    return f"{x:.1f} {y:.1f}"


def _width(text: str, size: int) -> float:
    cells = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in _shortened(text))
    return cells * size * 0.61


def _shortened(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"


def _escaped(text: str) -> str:
    not_in_xml = {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}
    return html.escape(printable(text)).translate(not_in_xml)
