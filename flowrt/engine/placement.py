"""Which actor runs on which lane."""

import os

from flowrt.errors import NetworkError
from flowrt.model.graph import Graph, Vertex
from flowrt.trace.records import Plan


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def place(graph: Graph, lanes: int | None) -> Plan:
    """Follow the actors' wishes where they have any; otherwise cut the flow into equal parts."""
    if lanes is not None and (not isinstance(lanes, int) or lanes < 1):
        raise NetworkError(f"A run needs at least one lane, not {lanes!r}.")
    order = graph.upstream_first()
    wishes = {v: v.wishes.lane for v in order if v.wishes.lane is not None}
    if wishes:
        count = lanes or min(max(wishes.values()) + 1, cores())
        wishes = _spread_to_neighbours(order, wishes)
        lane_of = {vertex: wishes.get(vertex, 0) % count for vertex in order}
    else:
        count = min(lanes or 1, len(order))
        lane_of = {vertex: at * count // len(order) for at, vertex in enumerate(order)}
    in_use = {lane: number for number, lane in enumerate(sorted(set(lane_of.values())))}
    return Plan(len(in_use), [in_use[lane_of[vertex]] for vertex in graph.vertices])


def _spread_to_neighbours(order: list[Vertex], wishes: dict[Vertex, int]) -> dict[Vertex, int]:
    lanes = dict(wishes)
    for vertex in order:
        for edge in vertex.outgoing if vertex in lanes else ():
            lanes.setdefault(edge.receiver, lanes[vertex])
    for vertex in reversed(order):
        for edge in vertex.incoming if vertex in lanes else ():
            lanes.setdefault(edge.sender, lanes[vertex])
    return lanes
