"""A run as a diagram: its network, or some of its firings and the dependencies between them."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from flowrt.diagram import Arrow, End, Group, Node
from flowrt.errors import InputError
from flowrt.profile.analyses.outputs import named_firing
from flowrt.profile.drawing import network_diagram
from flowrt.profile.export.window import NARROW_IT, Window
from flowrt.profile.graph import causation, paths
from flowrt.profile.trace import Trace
from flowrt.text import plural, seconds
from flowrt.trace.columns import NO_CHANNEL, Column
from flowrt.trace.history import History
from flowrt.trace.records import ActorInfo
from flowrt.trace.tally import joined

#: The size of a firing's neighbourhood.
NEIGHBOURS = 24
#: An actor with a smaller share of the critical path is not marked, though the path crosses it.
_NOTABLE = 0.02
_ORDERS = {"actor", "port", "room", "lane"}


def network(trace: Trace) -> Group:
    history, summary, path = trace.history, trace.summary, trace.span_path
    critical = {at for at, own in enumerate(path.by_actor) if own > _NOTABLE * path.seconds}
    group = network_diagram(
        history.header,
        utilization=[actor.utilization for actor in summary.actors.values()],
        critical_actors=critical,
        critical_channels={link.channel for link in path.waits},
        traffic=[channel.bytes for channel in history.channels],
    )
    for node, actor in zip(group.nodes, summary.actors.values(), strict=True):
        node.tip += f", {plural(actor.firings, 'firing')}, busy for {seconds(actor.busy_s)}"
    for arrow, channel in zip(group.arrows, history.channels, strict=True):
        arrow.tip += f", {plural(channel.sent, 'token')}, {plural(channel.bytes, 'byte')}"
    ending = "" if history.status == "finished" else f" ({history.status})"
    ending += "" if history.cut_at is None else ", a window on a longer run"
    group.note = (
        f"{plural(summary.firings, 'firing')} in {seconds(summary.wall_s)}{ending}. "
        "Red: the longest path. Thicker: more bytes."
    )
    return group


def in_window(history: History, graph: causation.Graph, window: Window, most: int) -> Column:
    chosen = [window.firings(actor) for actor in history.actors]
    if (count := sum(map(len, chosen))) > most:
        raise InputError(
            f"That is {count:,} firings, and no more than {most:,} can be drawn legibly. "
            f"{NARROW_IT} Or name one, as in --around ACTOR:NUMBER."
        )
    firsts = graph.first_node[:-1]
    return joined([np.array(own, np.int64) + at for own, at in zip(chosen, firsts, strict=True)])


def around(history: History, graph: causation.Graph, firing: tuple[str, int] | None) -> Column:
    """The nodes that are the fewest edges from a firing; by default, from the run's first."""
    found = frontier = _centre(history, graph, firing)
    while len(frontier) and len(found) < NEIGHBOURS:
        near = joined([graph.edges_into(frontier).tail, graph.edges_from(frontier).head])
        frontier = np.setdiff1d(near, found)[: NEIGHBOURS - len(found)]
        found = np.union1d(found, frontier)
    return found


def _centre(history: History, graph: causation.Graph, firing: tuple[str, int] | None) -> Column:
    if firing is None:
        starts = [(a.rows.start[0], at) for at, a in enumerate(history.actors) if a.fired]
        return np.array([graph.first_node[at] for _, at in sorted(starts)[:1]], np.int64)
    index, number = named_firing(history, *firing)
    return np.array([graph.first_node[index] + number], np.int64)


def firings(trace: Trace, graph: causation.Graph, nodes: Column) -> Group:
    history, zero = trace.history, trace.history.extent[0]
    path = paths.longest(history, graph)
    boxes: dict[int, Node] = {}
    #: Where each firing that is on the critical path comes in it.
    step: dict[int, int] = {}
    lengths = path.stop - path.first
    for node, index in zip(nodes.tolist(), graph.actor_of(nodes).tolist(), strict=True):
        actor, number = history.actors[index], node - int(graph.first_node[index])
        firing = actor.firings[number : number + 1]
        action = actor.info.actions[firing.action[0]].name
        name = f"{actor.info.name} {actor.first_firing + number}"
        took = "≈" * bool(firing.is_average[0]) + seconds(firing.duration[0] / 1e9)
        began = f"{(firing.start[0] - zero) / 1e9:.6f} s"
        for at in np.flatnonzero(
            (path.actor == index) & (path.first <= number) & (number < path.stop)
        ):
            step[node] = int(lengths[:at].sum() + number - path.first[at])
        boxes[node] = Node(
            name,
            note=took if _is_obvious(action, actor.info) else f"{took} {action}",
            tip=f"{name}: {action}, at {began} on lane {firing.lane[0]}",
            is_critical=node in step,
        )

    edges = graph.edges_into(nodes)
    inside = np.isin(edges.tail, nodes)
    links: dict[tuple[int, int], list[causation.Link]] = {}
    for tail, head, link in zip(
        edges.tail[inside], edges.head[inside], edges.link[inside], strict=True
    ):
        links.setdefault((tail, head), []).append(graph.links[link])
    arrows = [
        Arrow(
            End(boxes[tail]),
            End(boxes[head]),
            line=_line(link.kind for link in own),
            tip="; ".join(_described(link, history) for link in own),
            is_critical=tail in step and step[tail] + 1 == step.get(head),
        )
        for (tail, head), own in links.items()
    ]
    return Group(
        nodes=list(boxes.values()),
        arrows=arrows,
        note=f"{len(boxes):,} of {plural(int(graph.first_node[-1]), 'firing')}. "
        "Solid: a token. Dashed: state. Dotted: order or room. Red: the longest path.",
    )


def _is_obvious(action: str, actor: ActorInfo) -> bool:
    """Whether it is the actor's only action, but for `start` and `finish`."""
    return {own.name for own in actor.actions if not own.resumes} == {action}


def _line(kinds: Iterable[str]) -> Literal["solid", "dashed", "dotted"]:
    own = set(kinds)
    return "solid" if "token" in own else "dotted" if own <= _ORDERS else "dashed"


def _described(link: causation.Link, history: History) -> str:
    if link.channel == NO_CHANNEL:
        return link.kind
    return f"{link.kind} on {history.channels[link.channel].info.name}"
