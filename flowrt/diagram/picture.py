"""A diagram as an SVG picture.

It has no script, style sheet or id, so any number of them can share a page. Its colours are
presentation attributes, which every rule of that page's style sheet overrides.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from flowrt.diagram import shapes
from flowrt.diagram.description import LIGHT, Arrow, Element, Group, Node, Theme
from flowrt.diagram.layout import Anchor, Box, Wire, arrange
from flowrt.diagram.shapes import at, label, moved, tag, text, width

#: Beyond so many nodes or arrows, nothing could be read.
MOST_NODES, MOST_ARROWS = 300, 1000

_NAME_SIZE, _SMALL_SIZE, _PORT_PITCH = 13, 10, 15
_MARGIN, _HEADING, _NOTE, _METER = 12, 28, 13, 9
_DASHES = {"solid": "none", "dashed": "4 3", "dotted": "1.5 3"}


@dataclass
class _Figure:
    """A node, drawn from its own top left corner."""

    box: Box
    svg: str
    inputs: list[Anchor]
    outputs: list[Anchor]


def svg(group: Group, theme: Theme = LIGHT) -> str | None:
    """The picture, or None for a diagram that is empty or too large."""
    nodes = list(group.walk())
    arrows = sum(len(node.arrows) for node in (group, *nodes) if isinstance(node, Group))
    if not 0 < len(nodes) <= MOST_NODES or arrows > MOST_ARROWS:
        return None
    figure = _group(group, theme, nested=False)
    inside, right, bottom = figure.svg, figure.box.width, figure.box.height
    for line in group.note.splitlines():
        bottom += _PORT_PITCH if bottom > figure.box.height else _HEADING
        inside += text("caption", line, (10, bottom - 5), _SMALL_SIZE, "start", theme.faint)
        right = max(right, width(line, _SMALL_SIZE) + 20)
    size = {"width": math.ceil(right) + 2 * _MARGIN, "height": math.ceil(bottom) + 2 * _MARGIN}
    return tag(
        "svg",
        "diagram",
        tag("rect", "paper", **size, rx=6, fill=theme.paper) + moved(inside, _MARGIN, _MARGIN),
        xmlns="http://www.w3.org/2000/svg",
        **size,
        viewBox=f"0 0 {size['width']} {size['height']}",
        style="max-width:100%;height:auto",
        role="img",
        font_family="Menlo,Consolas,DejaVu Sans Mono,monospace",
    )


def _group(group: Group, theme: Theme, *, nested: bool) -> _Figure:
    figures = {
        node: _group(node, theme, nested=True) if isinstance(node, Group) else _node(node, theme)
        for node in group.nodes
    }
    first, last = _exposed(group.inputs, theme), _exposed(group.outputs, theme)
    senders = {node: figure.outputs for node, figure in figures.items()}
    receivers = {node: figure.inputs for node, figure in figures.items()}
    senders[group] = [figure.outputs[0] for figure in first]
    receivers[group] = [figure.inputs[0] for figure in last]
    wires = {
        a: Wire(senders[a.start.node][a.start.port], receivers[a.end.node][a.end.port])
        for a in group.arrows
    }
    right, bottom = arrange(
        [figure.box for figure in figures.values()],
        list(wires.values()),
        first=[figure.box for figure in first],
        last=[figure.box for figure in last],
    )
    critical_on_top = sorted(wires, key=lambda arrow: arrow.is_critical)
    inside = "".join(
        [
            *(moved(f.svg, f.box.x, f.box.y) for f in (*figures.values(), *first, *last)),
            *(_arrow(arrow, wires[arrow], theme) for arrow in critical_on_top),
            *(_stub(senders[node][port], theme) for node in figures for port in node.discarded),
        ]
    )

    name = label(group.name)
    top = _HEADING if nested or name else 0
    box = Box(max(right, width(name, _NAME_SIZE) + 20), top + bottom + nested * _MARGIN)
    frame = _rectangle("frame", box, fill=theme.line, stroke=theme.frame, fill_opacity=".07")
    heading = text("heading", name, (10, 13), _NAME_SIZE, "start", theme.faint)
    inputs, outputs = ([Anchor(box, top + f.inputs[0].y) for f in side] for side in (first, last))
    drawn = frame * nested + heading * bool(top) + moved(inside, 0, top)
    return _Figure(box, drawn, inputs, outputs)


def _node(node: Node, theme: Theme) -> _Figure:
    sides = [list(map(label, side)) for side in (node.inputs, node.outputs)]
    left, right = (
        max(width(port, _SMALL_SIZE) for port in side) + 4 if len(side) > 1 else 0 for side in sides
    )
    name, note = label(node.name), label(node.note)
    middle = max(width(name, _NAME_SIZE), width(note, _SMALL_SIZE)) + 20
    below = _NOTE * bool(note) + _METER * (node.meter is not None)
    box = Box(left + middle + right, max(30 + below, _PORT_PITCH * max(map(len, sides)) + 8))
    stroke, thickness = (theme.critical, 2) if node.is_critical else (theme.border, 1)
    drawn = _rectangle("box", box, fill=theme.box, stroke=stroke, stroke_width=thickness)
    x, y = left + middle / 2, (box.height - below) / 2
    drawn += text("name", name, (x, y), _NAME_SIZE, "middle", theme.ink)
    if note:
        drawn += text("note", note, (x, y + _NOTE + 1), _SMALL_SIZE, "middle", theme.faint)
    if node.meter is not None:
        bar = {"x": left + 10, "y": y + below + 2, "height": 4, "rx": 2}
        filled = (middle - 20) * min(max(node.meter, 0), 1)
        drawn += tag("rect", "track", **bar, width=middle - 20, fill=theme.frame)
        drawn += tag("rect", "meter", **bar, width=filled, fill=theme.meter)
    anchors = []
    for side, x, align in zip(sides, (5, box.width - 5), ("start", "end"), strict=True):
        top = (box.height - _PORT_PITCH * (len(side) - 1)) / 2
        anchors.append([Anchor(box, top + _PORT_PITCH * place) for place in range(len(side))])
        for port, anchor in zip(side, anchors[-1], strict=True):
            if len(side) > 1:
                drawn += text("port", port, (x, anchor.offset), _SMALL_SIZE, align, theme.faint)
    return _Figure(box, _wrapped("node", node, drawn), *anchors)


def _exposed(ports: Sequence[str], theme: Theme) -> list[_Figure]:
    """Labels of one width, so that each touches the frame."""
    widest = max((width(label(port), _SMALL_SIZE) for port in ports), default=0) + 12
    figures = []
    for port in ports:
        box = Box(widest, 16)
        drawn = _rectangle("exposed", box, fill=theme.paper, stroke=theme.line)
        drawn += text("port", label(port), (widest / 2, 8), _SMALL_SIZE, "middle", theme.faint)
        figures.append(_Figure(box, drawn, [Anchor(box, 8)], [Anchor(box, 8)]))
    return figures


def _arrow(arrow: Arrow, wire: Wire, theme: Theme) -> str:
    *points, (x, y) = wire.points
    points.append((x - 6, y))
    color = theme.of_arrow(arrow)
    drawn = tag(
        "path",
        "line",
        d=shapes.loop(points) if wire.goes_back else shapes.curve(points),
        fill="none",
        stroke=color,
        stroke_width=1.4 + 2 * arrow.weight,
        stroke_dasharray=_DASHES["dashed" if arrow.is_lossy else arrow.line],
    )
    half = 3.5 + arrow.weight
    drawn += tag("path", "head", d=f"M{at(x, y)}l{at(-7, -half)}v{2 * half:.1f}z", fill=color)
    if arrow.has_initial:
        (x0, y0), (x1, y1) = points[2:4] if wire.goes_back else points[1:3]
        drawn += tag("circle", "initial", cx=(x0 + x1) / 2, cy=(y0 + y1) / 2, r=4, fill=theme.ink)
    return _wrapped("arrow lossy" if arrow.is_lossy else "arrow", arrow, drawn)


def _stub(anchor: Anchor, theme: Theme) -> str:
    path = f"M{at(anchor.box.x + anchor.box.width, anchor.y)}h10m0 -4v8"
    return tag("path", "line", d=path, stroke=theme.line, stroke_width=1.4)


def _wrapped(kind: str, element: Element, drawn: str) -> str:
    classes = " ".join(filter(None, [kind, "critical" * element.is_critical, element.classes]))
    tip = tag("title", "", shapes.escaped(element.tip)) if element.tip else ""
    return tag("g", classes, tip + drawn, **element.attributes)


def _rectangle(classes: str, box: Box, **paint: str | float) -> str:
    return tag("rect", classes, width=box.width, height=box.height, rx=6, **paint)
