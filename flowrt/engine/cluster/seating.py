"""Which actors go to which Ray worker, and which node each of those is asked to be on."""

from collections import Counter
from dataclasses import dataclass

from flowrt.engine.lanes import placement
from flowrt.engine.lanes.placement import Placement
from flowrt.model.graph import Graph, Vertex
from flowrt.model.replicas import Dealer, Merger
from flowrt.plans import Plan

#: A worker before it has a lane: the number that its actors asked for, or a name.
Worker = int | str
_GPU = "the GPU's"


@dataclass(frozen=True)
class Machine:
    """A node of the cluster."""

    id: str
    cores: int
    gpus: int


@dataclass(frozen=True)
class Seating:
    placement: Placement
    #: For each worker's lane, its node. Ray chooses for the one that needs a GPU.
    nodes: dict[int, int | None]
    gpu_lane: int | None


def seat(
    graph: Graph,
    lanes: int | None,
    together: list[list[Vertex]],
    plan: Plan,
    machines: list[Machine],
) -> Seating:
    count = placement.lane_limit(lanes, plan) or sum(machine.cores for machine in machines) or 1
    far = _workers(graph, count, together, plan)
    if lanes == 1:
        far = dict.fromkeys(far, _GPU if _GPU in far.values() else 0)
    parts = [
        [vertex for vertex in group if far.get(vertex) == worker]
        for group in together
        for worker in dict.fromkeys(map(far.get, group))
    ]
    placed = placement.place(graph, lanes, parts, plan, far)
    lane_of = {worker: placed.lane_of[vertex] for vertex, worker in far.items()}
    named = {lane_of[w]: node for w, node in (plan.nodes or {}).items() if w in lane_of}
    gpu_lane = lane_of.get(_GPU)
    return Seating(placed, _spread(placed.workers, named, gpu_lane, machines), gpu_lane)


def _workers(
    graph: Graph, count: int, together: list[list[Vertex]], plan: Plan
) -> dict[Vertex, Worker]:
    order = graph.upstream_first()
    far: dict[Vertex, Worker] = {vertex: _GPU for vertex in order if _needs_gpu(vertex)}
    leaving = [vertex for vertex in order if vertex not in far and not placement.stays(vertex)]
    for vertex in leaving:
        lane, group = vertex.wishes.lane, vertex.wishes.process
        if lane is not None and plan.nodes is None:
            far[vertex] = lane % count
        elif lane is not None and lane in (plan.nodes or ()):
            far[vertex] = lane
        elif group is not None:
            far[vertex] = f"the group {group}"
        elif vertex.replica is not None and plan.nodes is None and not placement.is_async(vertex):
            far[vertex] = vertex.name
    if plan.nodes is None:
        numbered = {vertex: lane for vertex, lane in far.items() if isinstance(lane, int)}
        rest = [vertex for vertex in leaving if vertex in numbered or vertex not in far]
        seats = placement.follow_neighbours(rest, numbered or placement.cut(rest, count))
        for region in together:
            if members := [vertex for vertex in region if vertex in seats]:
                seats |= dict.fromkeys(members, seats[members[0]])
        far |= seats
    return {vertex: far[vertex] for vertex in order if vertex in far}


def _needs_gpu(vertex: Vertex) -> bool:
    """Arrays on a card cannot cross, so whoever handles them shares one worker."""
    if isinstance(vertex.actor, Dealer):
        return vertex.outgoing[0].receiver.device == "cuda"
    senders = [edge.sender for edge in vertex.incoming]
    if isinstance(vertex.actor, Merger):
        return senders[0].device == "cuda"
    return vertex.device == "cuda" or any(one.downloads for one in (vertex, *senders))


def _spread(
    workers: list[int], named: dict[int, int], gpu_lane: int | None, machines: list[Machine]
) -> dict[int, int | None]:
    """Each goes where it has the largest share of the cores.

    The caller's node wins a tie, and the last lane chooses first, as its results go there.
    """
    nodes = {lane: node % len(machines) for lane, node in named.items()}
    load = Counter(nodes.values())
    usable = [node for node, machine in enumerate(machines) if machine.cores] or [0]
    for lane in reversed(workers):
        if lane not in nodes and lane != gpu_lane:
            nodes[lane] = max(usable, key=lambda node: machines[node].cores / (load[node] + 1))
            load[nodes[lane]] += 1
    return {lane: nodes.get(lane) for lane in workers}
