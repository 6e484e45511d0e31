"""Branches that are paired by position, though one of them drops tokens."""

import itertools
from collections.abc import Iterator

from flowrt import digraph
from flowrt.model.graph import Edge, Graph, Vertex
from flowrt.model.review.findings import Review


def check(graph: Graph, found: Review) -> None:
    lossy = [edge for edge in graph.edges if edge.drop]
    if not lossy:
        return
    # Sets are the bits of integers, as each actor has two and each may hold most of the graph.
    bit_of = {edge: 1 << at for at, edge in enumerate(lossy)}
    ancestors: dict[Vertex, int] = {}
    losses: dict[Vertex, int] = {}

    def losses_on(edge: Edge) -> int:
        return losses.get(edge.sender, 0) | bit_of.get(edge, 0)

    loops = digraph.components(graph.vertices, lambda v: (e.receiver for e in _data(v.outgoing)))
    for at, loop in enumerate(loops):
        above, lost = 1 << at, 0
        for edge in _data([edge for vertex in loop for edge in vertex.incoming]):
            above |= ancestors.get(edge.sender, 0)
            lost |= losses_on(edge)
        for vertex in loop:
            ancestors[vertex], losses[vertex] = above, lost

    for vertex in graph.vertices:
        for one, other in _read_together(vertex):
            unequal = losses_on(one) ^ losses_on(other)
            if unequal and ancestors[one.sender] & ancestors[other.sender]:
                culprit = lossy[unequal.bit_length() - 1]
                found.warnings.append(
                    f"{vertex.name} pairs {one.input._name} with {other.input._name} by position, "
                    f"but {culprit.name} drops tokens on the way to only one of them.\n  After a "
                    "drop they are out of step. Join them by a key (flowrt.actors.join), or drop "
                    f"before they branch.   ({culprit.origin})"
                )
                break


def _data(edges: list[Edge]) -> list[Edge]:
    return [edge for edge in edges if not edge.input._control]


def _read_together(vertex: Vertex) -> Iterator[tuple[Edge, Edge]]:
    feeding = {edge.input: edge for edge in _data(vertex.incoming)}
    for action in vertex.actions:
        yield from itertools.combinations([feeding[p] for p in action.takes if p in feeding], 2)
