"""The dependency graph of a run's firings, and the longest path through it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowrt.trace.columns import Column
from flowrt.trace.history import NOBODY, History

#: Below this many firings, plain Python is done before Numba has been imported.
_WORTH_COMPILING = 100_000


@dataclass(frozen=True)
class CausationGraph:
    """A node for each firing: those of the first actor, then those of the second, and so on."""

    #: Each actor's first node, and at the end the number of nodes.
    first_node: Column
    duration: Column
    #: Token edges, grouped by where they start: node n leads to heads[offsets[n]:offsets[n + 1]].
    offsets: Column
    heads: Column
    #: Whether a node comes after the one before it by its actor's own order, and whether it
    #: would even if that actor's firings ran side by side, as a pure actor's may.
    in_order: NDArray[np.bool_]
    needs_order: NDArray[np.bool_]

    def actor_of(self, nodes: Column) -> Column:
        return np.searchsorted(self.first_node, nodes, side="right") - 1


def build(history: History) -> CausationGraph:
    actors = history.actors
    first_node = np.cumsum([0, *(actor.fired for actor in actors)])
    tails, heads = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for channel in history.channels:
        producers, consumers = channel.producers(), channel.consumers()
        is_edge = consumers != NOBODY
        is_edge[1:] &= (producers[1:] != producers[:-1]) | (consumers[1:] != consumers[:-1])
        tails.append(producers[is_edge] + first_node[channel.info.sender])
        heads.append(consumers[is_edge] + first_node[channel.info.receiver])
    tail = np.concatenate(tails)

    in_order = np.ones(first_node[-1], bool)
    in_order[first_node[:-1][np.diff(first_node) > 0]] = False
    stateful = [
        np.array([not a.info.pure or x.resumes for x in a.info.actions], bool)[a.firings.action]
        for a in actors
    ]
    return CausationGraph(
        first_node=first_node,
        duration=np.concatenate([actor.firings.end - actor.firings.start for actor in actors]),
        offsets=np.concatenate(([0], np.cumsum(np.bincount(tail, minlength=first_node[-1])))),
        heads=np.concatenate(heads)[np.argsort(tail, kind="stable")],
        in_order=in_order,
        needs_order=in_order & np.concatenate(stateful),
    )


def longest_path(graph: CausationGraph, follows: NDArray[np.bool_]) -> Column:
    """The nodes of the longest path by time. `follows` is one of the graph's two orders."""
    if len(follows) == 0:
        return np.empty(0, np.int64)
    sweep = _compiled_sweep() if len(follows) > _WORTH_COMPILING else _sweep
    waiting = np.bincount(graph.heads, minlength=len(follows)) + follows
    return sweep(graph.duration, graph.offsets, graph.heads, follows, waiting)


def _sweep(
    duration: Column, offsets: Column, heads: Column, follows: NDArray[np.bool_], waiting: Column
) -> Column:
    """Visit each node after its `waiting` predecessors, noting the one that finished last."""
    count = len(duration)
    start = np.zeros(count, np.int64)
    cause = np.full(count, NOBODY, np.int64)
    ready = [int(node) for node in np.flatnonzero(waiting == 0)]
    last, latest = NOBODY, -1
    while ready:
        node = ready.pop()
        finish = start[node] + duration[node]
        if finish > latest:
            last, latest = node, finish
        stop = offsets[node + 1]
        has_follower = node + 1 < count and follows[node + 1]
        for edge in range(offsets[node], stop + 1 if has_follower else stop):
            head = heads[edge] if edge < stop else node + 1
            if finish >= start[head]:
                start[head], cause[head] = finish, node
            waiting[head] -= 1
            if waiting[head] == 0:
                ready.append(head)

    length = 0
    while last != NOBODY:
        start[length], last = last, cause[last]  # `start` has served, and is long enough.
        length += 1
    return start[:length][::-1].copy()


@functools.cache
def _compiled_sweep() -> Callable[..., Column]:
    import numba

    compiled: Callable[..., Column] = numba.njit(cache=True)(_sweep)
    return compiled
