"""Where each actor begins. `balancer` moves those that may move, once it has seen them fire."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from flowrt.errors import NetworkError
from flowrt.host import cores
from flowrt.model.graph import Graph, Vertex
from flowrt.model.origin import mistake
from flowrt.model.replicas import Dealer, Merger
from flowrt.plans import Plan

#: How many lanes a run may give itself, and how many of them before it has measured anything.
MOST_LANES, MOST_FIRST_LANES = 64, 33


@dataclass(frozen=True)
class Placement:
    lane_of: dict[Vertex, int]
    lanes: int
    #: How many lanes there may be in this process.
    limit: int
    #: The lanes that are worker processes.
    workers: list[int]
    #: The actors that stay where they begin.
    fixed: set[Vertex]
    together: list[list[Vertex]]
    plan: Plan

    def lane_with(self, vertices: list[Vertex]) -> int | None:
        return next(
            (self.lane_of[v] for v in vertices if self.lane_of[v] not in self.workers), None
        )


def is_async(vertex: Vertex) -> bool:
    return any(action.is_async for action in vertex.actions)


def stays(vertex: Vertex) -> bool:
    """Whether a run on Ray keeps it with the caller, whose files and objects it is likely to use.

    Dealers and mergers stay so that they outlive a replica.
    """
    part, wishes = vertex.actor._part, vertex.wishes
    if part.faces_program or isinstance(vertex.actor, Dealer | Merger):
        return True
    if wishes.process is not None:
        return False
    last = vertex if vertex.replica is None else vertex.outgoing[0].receiver
    is_source = all(edge.input._control for edge in vertex.incoming) and not part.native
    is_sink = all(edge.input._control or edge.output._is_optional for edge in last.outgoing)
    return is_source or is_sink or wishes.thread in ("pinned", "main")


def lane_limit(lanes: int | None, plan: Plan) -> int | None:
    lanes = plan.lanes if lanes is None else lanes
    if lanes is not None and (not isinstance(lanes, int) or lanes < 1):
        raise NetworkError(f"lanes is a whole number from 1 up, not {lanes!r}.")
    return lanes


def place(
    graph: Graph,
    lanes: int | None,
    together: list[list[Vertex]],
    plan: Plan,
    far: Mapping[Vertex, int | str] | None = None,
) -> Placement:
    """`together` must share a lane for good. `far` gives workers, in the place of their wishes."""
    lanes, order = lane_limit(lanes, plan), graph.upstream_first()
    if far is None:
        far = {v: v.wishes.process for v in order if v.wishes.process is not None and lanes != 1}
    for vertex in far:
        if vertex.actor._part.faces_program:
            advice = "Leave it, and any network that holds it, out of in_process()."
            raise mistake(f"{vertex.name} must stay in this process. {advice}", vertex.origin)
    near = [vertex for vertex in order if vertex not in far]
    wishes = {v: v.wishes.lane for v in near if v.wishes.lane is not None}

    if wishes:
        # A program is written for any machine, and a plan for this one.
        count = lanes or 1 + max([min(max(wishes.values()), cores() - 1), *plan.placement.values()])
        seats = {vertex: lane % count for vertex, lane in wishes.items()}
    else:
        seats = cut(near, lanes) if lanes else {}
    if lanes is None:
        seats |= _seat_apart(near, seats)
    seats = follow_neighbours(near, seats)
    on_main = [vertex for vertex in near if vertex.wishes.thread == "main"]
    for group in (*together, on_main):
        if group and group[0] not in far:
            lane = seats[next((vertex for vertex in group if vertex in wishes), group[0])]
            seats |= dict.fromkeys(group, lane)

    threads = {lane: number for number, lane in enumerate(sorted(set(seats.values())))}
    workers = {name: at for at, name in enumerate(dict.fromkeys(far.values()), len(threads))}
    return Placement(
        lane_of={v: workers[far[v]] if v in far else threads[seats[v]] for v in graph.vertices},
        lanes=len(threads) + len(workers),
        limit=lanes or MOST_LANES,
        workers=list(workers.values()),
        fixed={*far, *wishes, *itertools.chain(*together), *(v for v in near if not v.is_movable)},
        together=together,
        plan=plan,
    )


def cut(order: list[Vertex], lanes: int) -> dict[Vertex, int]:
    """Into equal parts."""
    return {vertex: at * min(lanes, len(order)) // len(order) for at, vertex in enumerate(order)}


def _seat_apart(order: list[Vertex], seats: dict[Vertex, int]) -> dict[Vertex, int]:
    """Give lanes to replicas, and to actors that could not be parted if they turned out to block.

    Async actors never should, and nor should those that queue work for the GPU. They share one.
    """

    def may_block(vertex: Vertex) -> bool:
        tolerance = vertex.actor._part.tolerance
        sleeps = tolerance is not None and tolerance.wait > 0  # It would hold up a caller's loop.
        return vertex.replica is not None or not vertex.is_movable or sleeps

    apart = [vertex for vertex in order if may_block(vertex) and vertex not in seats]
    first = max(seats.values(), default=-1) + 1
    sharing = {v: first for v in apart if is_async(v) or v.device == "cuda"}
    own = itertools.cycle(range(first + 1, first + MOST_FIRST_LANES))
    return sharing | {vertex: next(own) for vertex in apart if vertex not in sharing}


def follow_neighbours(order: list[Vertex], seats: dict[Vertex, int]) -> dict[Vertex, int]:
    lanes, members = dict(seats), set(order)
    for vertex in order:
        for edge in vertex.outgoing if vertex in lanes else ():
            if edge.receiver in members:
                lanes.setdefault(edge.receiver, lanes[vertex])
    for vertex in reversed(order):
        for edge in vertex.incoming if vertex in lanes else ():
            if edge.sender in members:
                lanes.setdefault(edge.sender, lanes[vertex])
    default = min(lanes.values(), default=0)
    return {vertex: lanes.get(vertex, default) for vertex in order}
