"""Boxes and arrows, as SVG or DOT. Private; for the model and the profiler alike."""

from flowrt.diagram.description import DARK, LIGHT, Arrow, End, Group, Node, Theme, channel_arrow
from flowrt.diagram.graphviz import dot
from flowrt.diagram.picture import MOST_NODES, svg
from flowrt.diagram.saving import ENDINGS, save

__all__ = [
    "DARK",
    "ENDINGS",
    "LIGHT",
    "MOST_NODES",
    "Arrow",
    "End",
    "Group",
    "Node",
    "Theme",
    "channel_arrow",
    "dot",
    "save",
    "svg",
]
