"""A diagram in Graphviz's language, DOT. Nodes go by number, so a name is only ever a label."""

from collections.abc import Iterator, Sequence

from flowrt.diagram.description import LIGHT, Arrow, End, Group, Node, Theme
from flowrt.diagram.shapes import label
from flowrt.text import printable

#: Graphviz reads no string of more than 16,384 bytes.
_LONGEST_LINE = 1000
_ESCAPES = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\ufffe": "\ufffd", "\uffff": "\ufffd"}
)


def dot(group: Group, theme: Theme = LIGHT) -> str:
    ids = {node: f"n{number}" for number, node in enumerate([group, *group.walk()])}
    font = {"fontname": "monospace", "fontsize": 10, "fontcolor": theme.faint}
    caption = "\n".join(filter(None, [group.name, group.note]))
    box = font | {"fontsize": 12, "fontcolor": theme.ink, "color": theme.border}
    lines = [
        _statement("graph", rankdir="LR", bgcolor=theme.paper, label=caption, **font),
        _statement("node", shape="box", style="rounded,filled", fillcolor=theme.box, **box),
        _statement("edge", color=theme.line, arrowsize=0.7, **font),
        *_members(group, ids, theme),
    ]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _members(group: Group, ids: dict[Node, str], theme: Theme) -> Iterator[str]:
    for side, ports in (("in", group.inputs), ("out", group.outputs)):
        for place, port in enumerate(ports):
            small = {"fontsize": 10, "height": 0.2, "width": 0.2, "fillcolor": theme.paper}
            yield _statement(f"{ids[group]}{side}{place}", label=label(port), **small)
    for node in group.nodes:
        if isinstance(node, Group):
            yield f"subgraph cluster_{ids[node]} {{"
            frame = _statement("graph", label=label(node.name), style="rounded", color=theme.frame)
            yield from (f"  {line}" for line in (frame, *_members(node, ids, theme)))
            yield "}"
        else:
            border = {"color": theme.critical, "penwidth": 2} if node.is_critical else {}
            words = f"{label(node.name)}\n{label(node.note)}"
            yield _statement(ids[node], label=words, tooltip=node.tip, **border)
    for arrow in group.arrows:
        yield _edge(arrow, group, ids, theme)


def _edge(arrow: Arrow, group: Group, ids: dict[Node, str], theme: Theme) -> str:
    def name(end: End, outside: str, inside: str) -> str:
        if not isinstance(end.node, Group):
            return ids[end.node]
        return f"{ids[end.node]}{inside if end.node is group else outside}{end.port}"

    def port(end: End, side: Sequence[str]) -> str:
        return "" if isinstance(end.node, Group) or len(side) < 2 else label(side[end.port])

    start, end = arrow.start, arrow.end
    ports = port(start, start.node.outputs), port(end, end.node.inputs)
    return _statement(
        f"{name(start, 'out', 'in')} -> {name(end, 'in', 'out')}",
        label=" → ".join(ports).strip() if any(ports) else "",
        tooltip=arrow.tip,
        color=theme.of_arrow(arrow),
        style="dashed" if arrow.is_lossy else arrow.line,
        penwidth=round(1 + 2 * arrow.weight, 1),
        **({"dir": "both", "arrowtail": "dot"} if arrow.has_initial else {}),
    )


def _statement(subject: str, /, **attributes: object) -> str:
    pairs = (f"{key}={_quoted(str(value))}" for key, value in attributes.items() if value != "")
    return f"{subject} [{' '.join(pairs)}]"


def _quoted(text: str) -> str:
    lines = (printable(line)[:_LONGEST_LINE].translate(_ESCAPES) for line in text.splitlines())
    return '"' + "\\n".join(lines) + '"'
