"""The two sides of the loop round which a frontier goes."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors._loading import kernels_of, load
from flowrt.actors._rodinia.bfs._levels import settle, walk
from flowrt.actors._rodinia.bfs.graph import Graph

Nodes = NDArray[np.int32]
Bits = NDArray[np.uint32]

_MOST_ROUNDS = 256
_NARROWEST = 256


def wide_frontier(graph: Graph) -> int:
    """The fewest nodes that are worth a round, each of which handles a bit for every node."""
    return max(_NARROWEST, len(graph) // _MOST_ROUNDS)


def words_for(graph: Graph) -> int:
    """How many 64-bit words hold a bit for each node."""
    return -(-len(graph) // 64)


class Search:
    """How far one search has come."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.costs = np.full(len(graph), -1, np.int32)
        self._seen = np.zeros(words_for(graph), np.uint64)
        self._queue = np.empty(len(graph), np.int32)
        self._queue[0], self.costs[graph.source] = graph.source, 0
        self._seen[graph.source // 64] = 1 << graph.source % 64
        self._tail = 1
        self._walk_from(0)

    def enter(self, reached: Bits) -> None:
        """Go on from the nodes to which the frontier led."""
        head = self._tail
        self._tail = settle(reached.view(np.uint64), self._seen, self.costs, self._queue, head)
        self._walk_from(head)

    def summary(self) -> str:
        graph, farthest = self._graph, self._queue[self._tail - 1]
        return (
            f"Nodes reached from node {graph.source}: {self._tail:,} of {len(graph):,}. The "
            f"greatest cost is {self.costs[farthest]:,}"
        )

    def _walk_from(self, head: int) -> None:
        graph, state = self._graph, (self._seen, self.costs, self._queue)
        head, self._tail = walk(
            graph.spans, graph.targets, *state, head, self._tail, wide_frontier(graph)
        )
        self.frontier = self._queue[head : self._tail]


class Visit(fr.Actor):
    """Shares out each wide frontier, and makes the next of what comes back. Walks narrow ones."""

    costs = fr.Out[NDArray[np.int32]]()

    def __init__(self, graph: Graph, parts: int, searches: int) -> None:
        self.reached = [fr.In[Bits]() for _ in range(parts)]
        self.frontiers = [fr.Out[Nodes]() for _ in range(parts)]
        self._graph, self._searches_left = graph, searches
        self._search: Search | None = None

    def start(self) -> None:
        load(settle, walk)

    @fr.action(guard=lambda self: self._search is None)
    def begin(self) -> None:
        self._search = Search(self._graph)
        self._send(self._search)

    @fr.action
    def enter(self, reached: Sequence[Bits]) -> None:
        assert self._search is not None
        self._search.enter(functools.reduce(np.bitwise_or, reached))
        self._send(self._search)

    def _send(self, search: Search) -> None:
        if len(search.frontier):
            shares = np.array_split(search.frontier, len(self.frontiers))
            for port, share in zip(self.frontiers, shares, strict=True):
                port.put(share)
            return
        self._search = None
        self._searches_left -= 1
        if not self._searches_left:
            self.costs.put(search.costs)
            fr.add_summary(search.summary())
            self.stop()


class Expand(fr.Actor, devices=("cpu", "cuda")):
    """Sends a bit for each node, which is set if an edge leads there from the frontier."""

    frontier = fr.In[Nodes]()
    reached = fr.Out[Bits]()

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def start(self) -> None:
        device, graph = fr.device(), self._graph
        self._kernels = kernels_of(__package__)
        self._graph = dataclasses.replace(
            graph, spans=device.asarray(graph.spans), targets=device.asarray(graph.targets)
        )

    @fr.action
    def expand(self, frontier: Nodes) -> None:
        reached = fr.device().zeros(2 * words_for(self._graph), np.uint32)
        self._kernels.expand(self._graph, frontier, reached)
        self.reached.put(reached)
