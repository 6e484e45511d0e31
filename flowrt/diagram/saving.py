"""A diagram as a file."""

from pathlib import Path

from flowrt.diagram.description import DARK, LIGHT, Group
from flowrt.diagram.graphviz import dot
from flowrt.diagram.picture import MOST_ARROWS, MOST_NODES, svg
from flowrt.errors import InputError
from flowrt.files import PathName, replacing

ENDINGS = (".svg", ".dot")


def save(group: Group, path: PathName, *, dark: bool = False) -> None:
    ending = Path(path).suffix.lower()
    if ending not in ENDINGS:
        raise InputError(f"{path} names no format. The endings are .svg and .dot.")
    if not group.nodes:
        raise InputError("There is nothing to draw.")
    drawn = (svg if ending == ".svg" else dot)(group, DARK if dark else LIGHT)
    if drawn is None:
        raise InputError(
            f"An SVG picture has at most {MOST_NODES:,} boxes and {MOST_ARROWS:,} arrows. "
            "Write a .dot file, for Graphviz to lay out."
        )
    with replacing(path, text=True) as file:
        file.write(drawn)
