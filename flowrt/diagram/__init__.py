"""Boxes and arrows, as SVG or DOT. Private; for the model and the profiler alike."""

from flowrt.diagram.description import DARK, LIGHT, Arrow, End, Group, Node, Theme, channel_arrow
from flowrt.diagram.graphviz import dot
from flowrt.diagram.picture import MOST_NODES, svg

__all__ = [
    "DARK",
    "LIGHT",
    "MOST_NODES",
    "Arrow",
    "End",
    "Group",
    "Node",
    "Theme",
    "channel_arrow",
    "dot",
    "svg",
]
