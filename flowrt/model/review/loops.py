"""Loops that cannot start, whatever their actors would send."""

from flowrt import digraph
from flowrt.model.graph import Edge, Graph, Vertex
from flowrt.model.review.findings import Review, some
from flowrt.text import plural


def check(graph: Graph, found: Review) -> set[Vertex]:
    """Returns the actors of such loops."""
    waits = _never_firing(graph)
    rank = {vertex: at for at, vertex in enumerate(graph.upstream_first())}
    idle: set[Vertex] = set()
    for loop in digraph.closed_components(waits, lambda v: (edge.sender for edge in waits[v])):
        loop.sort(key=rank.__getitem__)
        if waits[loop[0]]:
            idle.update(loop)
            edge = waits[loop[0]][0]
            missing = edge.take - len(edge.initial)
            found.fault(
                f"{some(vertex.name for vertex in loop)} can never fire: "
                "the loop has too few initial tokens.",
                f"Give {edge.name} {plural(missing, 'more token' if edge.initial else 'token')} "
                f"to start with:  net.connect(..., initial=[...])   ({edge.origin})",
            )
    return idle


def _never_firing(graph: Graph) -> dict[Vertex, list[Edge]]:
    """The actors that nothing can set off, each with the channels that it waits on."""
    lacking: dict[Vertex, list[set[Edge]]] = {}
    for vertex in graph.vertices:
        feeding = {edge.input: edge for edge in vertex.incoming}
        lacking[vertex] = [
            {
                edge
                for port, count in takes.items()
                # start() may send a loop its first tokens.
                if len((edge := feeding[port]).initial) < count
                and not edge.sender.actor._part.has_start
            }
            for takes in (action.takes for action in vertex.actions)
            if takes.keys() <= feeding.keys()
        ]
    needed_by: dict[Edge, list[set[Edge]]] = {edge: [] for edge in graph.edges}
    for actions in lacking.values():
        for edges in actions:
            for edge in edges:
                needed_by[edge].append(edges)
    ready = [vertex for vertex, actions in lacking.items() if not all(actions)]
    while ready:
        if lacking.pop(vertex := ready.pop(), None) is None:
            continue
        for edge in vertex.outgoing:
            for edges in needed_by[edge]:
                edges.discard(edge)
                if not edges:
                    ready.append(edge.receiver)
    return {
        vertex: [
            edge for edge in vertex.incoming if any(needed_by[edge]) and edge.sender in lacking
        ]
        for vertex in lacking
    }
