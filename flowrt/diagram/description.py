"""What a diagram shows, and in which colours. Any text in it may be a stranger's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flowrt.text import plural


@dataclass(eq=False, kw_only=True)
class Element:
    #: Shown under the pointer.
    tip: str = ""
    is_critical: bool = False
    #: For a page's own style sheet and script.
    classes: str = ""
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Node(Element):
    name: str
    #: Ports are named only on a side that has several.
    inputs: Sequence[str] = ("",)
    outputs: Sequence[str] = ("",)
    #: A second line of text, and a bar that is filled from 0 to 1.
    note: str = ""
    meter: float | None = None
    #: The outputs that lead nowhere on purpose.
    discarded: list[int] = field(default_factory=list)


class End(NamedTuple):
    node: Node
    port: int = 0


@dataclass(eq=False)
class Arrow(Element):
    """From an output to an input. Inside a group, its own inputs send and its outputs receive."""

    start: End
    end: End
    line: Literal["solid", "dashed", "dotted"] = "solid"
    #: From 0 to 1, for a line from ordinary to thick.
    weight: float = 0
    is_lossy: bool = False
    has_initial: bool = False


def channel_arrow(
    start: End, end: End, name: str, *, capacity: int | None, initial: int, drop: str | None
) -> Arrow:
    facts = [
        name,
        capacity and f"capacity {capacity:,}",
        initial and plural(initial, "initial token"),
        drop and f"drops its {drop}",
    ]
    tip = ", ".join(map(str, filter(None, facts)))
    return Arrow(start, end, is_lossy=bool(drop), has_initial=initial > 0, tip=tip)


@dataclass(eq=False)
class Group(Node):
    """A whole diagram, whose note is its caption, or a frame within one."""

    name: str = ""
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    nodes: list[Node] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            if isinstance(node, Group):
                yield from node.walk()


@dataclass(frozen=True)
class Theme:
    paper: str
    ink: str
    faint: str
    line: str
    box: str
    border: str
    frame: str
    meter: str
    critical: str
    lossy: str

    def of_arrow(self, arrow: Arrow) -> str:
        return self.critical if arrow.is_critical else self.lossy if arrow.is_lossy else self.line


LIGHT = Theme(
    paper="#ffffff",
    ink="#1f2933",
    faint="#52606d",
    line="#7b8794",
    box="#e8f1fb",
    border="#5b8cc0",
    frame="#cbd2d9",
    meter="#2f6fb3",
    critical="#cf2250",
    lossy="#c2570c",
)
DARK = Theme(
    paper="#14181d",
    ink="#e4e7eb",
    faint="#a5b0bc",
    line="#8793a0",
    box="#1d2d40",
    border="#5b8cc0",
    frame="#3e4c59",
    meter="#6fb1f5",
    critical="#ff6b8b",
    lossy="#f0a050",
)
