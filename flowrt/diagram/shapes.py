"""Pieces of SVG. Text is escaped here and nowhere else."""

import html
import itertools
import math
import unicodedata

from flowrt.diagram.layout import Point
from flowrt.text import printable

_LONGEST_LABEL = 40
_NOT_IN_XML = {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}


def tag(name: str, classes: str, inside: str = "", /, **attributes: str | float) -> str:
    pairs = {"class": classes, **attributes} if classes else attributes
    written = "".join(
        f' {key.replace("_", "-")}="{escaped(value) if isinstance(value, str) else _number(value)}"'
        for key, value in pairs.items()
    )
    return f"<{name}{written}>{inside}</{name}>" if inside else f"<{name}{written}/>"


def text(classes: str, words: str, where: Point, size: int, align: str, color: str) -> str:
    x, y = where[0], where[1] + size * 0.35
    inside = escaped(words)
    return tag("text", classes, inside, x=x, y=y, font_size=size, text_anchor=align, fill=color)


def moved(svg: str, x: float, y: float) -> str:
    return f'<g transform="translate({at(x, y)})">{svg}</g>'


def curve(points: list[Point]) -> str:
    """Level through each column, and an S between two."""
    level = [(min(x, points[-1][0]), y) for x, y in points]  # It stops short of the arrow's head.
    return f"M{at(*level[0])}" + "".join(
        f"C{at((x0 + x1) / 2, y0)} {at((x0 + x1) / 2, y1)} {at(x1, y1)}"
        for (x0, y0), (x1, y1) in itertools.pairwise(level)
    )


def loop(points: list[Point]) -> str:
    """Straight stretches, with rounded corners."""

    def towards(corner: Point, other: Point) -> str:
        share = 5 / math.dist(corner, other)
        return at(*(own + (far - own) * share for own, far in zip(corner, other, strict=True)))

    corners = "".join(
        f"L{towards(corner, before)}Q{at(*corner)} {towards(corner, after)}"
        for before, corner, after in zip(points, points[1:], points[2:], strict=False)
    )
    return f"M{at(*points[0])}{corners}L{at(*points[-1])}"


def at(x: float, y: float) -> str:
    return f"{_number(x)} {_number(y)}"


def width(words: str, size: int) -> float:
    """In a monospaced font, where some scripts take two cells."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in words) * size * 0.61


def label(words: str) -> str:
    words = printable(words)
    return words if len(words) <= _LONGEST_LABEL else f"{words[: _LONGEST_LABEL - 1]}…"


def escaped(words: str) -> str:
    return html.escape(printable(words)).translate(_NOT_IN_XML)


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")
