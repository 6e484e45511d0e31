"""What users and reports ask of the simulator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from flowrt.errors import InputError
from flowrt.profile.simulation.change import Change
from flowrt.profile.simulation.simulator import Prediction, simulator
from flowrt.profile.simulation.stages import heaviest
from flowrt.profile.trace import Source, Trace, load

_FACTORS = (1, 1.25, 1.5, 2, 3, 5, 10)
_COUNTS = (1, 2, 3, 4, 6, 8, 16, 32)
_SEARCH_STEPS = 1e6


@dataclass(frozen=True)
class Curve:
    kind: Literal["speedup", "lanes", "replicas"]
    actor: str | None
    x: list[float]
    wall_s: list[float]
    cores: list[int]


def predict(
    trace: Source = None,
    *,
    speedup: Mapping[str, float] | None = None,
    replicate: Mapping[str, int] | None = None,
    in_process: Collection[str] = (),
    capacity: Mapping[str, int] | int | None = None,
    lanes: int | None = None,
    placement: Mapping[str, int] | None = None,
    cores: int | None = None,
    nodes: int | None = None,
    link: str | None = None,
) -> Prediction:
    """How long the traced run would take with these changes, all made together.

    Args:
        speedup: By what factor each of these actors' firings is quicker.
        replicate: How many replicas each of these actors has.
        in_process: Actors that each get a worker process, or one for each replica.
        capacity: By channel, where "*" is every one; or one number for all.
        lanes: At most so many, with the best placement that a search finds.
        placement: Instead of that search, a lane for each of these actors.
        cores: By default the traced machine's, or one for each of `lanes` if that is more.
        nodes: So many machines of `cores` each, the caller's included, with the best placement.
        link: Between the nodes: a bandwidth, a latency or both, such as "10Gbit,200us".
    """
    if placement and lanes is not None:
        raise InputError("`lanes` asks for a placement to be found. Leave it out, or `placement`.")
    change = Change(
        speedup or {},
        replicate or {},
        [in_process] if isinstance(in_process, str) else in_process,
        capacity if isinstance(capacity, Mapping) else {} if capacity is None else {"*": capacity},
        placement or {},
        lanes,
        cores,
        nodes=nodes,
        link=link,
    )
    return simulator(load(trace).history).predict(change)


def curves(trace: Trace) -> list[Curve]:
    """The time against the speed of the heaviest actors, against lanes, and against replicas."""
    try:
        own = simulator(trace.history)
    except InputError:
        return []

    def curve(
        kind: Literal["speedup", "lanes", "replicas"], actor: str | None, at: dict[float, Change]
    ) -> Curve:
        found = [own.predict(change, _SEARCH_STEPS) for change in at.values()]
        return Curve(kind, actor, list(at), [p.wall_s for p in found], [p.cores for p in found])

    stages = heaviest(own, 3)
    found = [
        curve("speedup", stage.name, {x: Change(speedup={stage.name: x}) for x in _FACTORS})
        for stage in stages
    ]
    counts = [count for count in _COUNTS if count < 2 * len(own.model.names)]
    if not own.model.cluster:  # There, lanes bring no cores with them.
        found.append(curve("lanes", None, {count: Change(lanes=count) for count in counts}))
    if stage := next((stage for stage in stages if stage.is_worth_replicating), None):
        found.append(curve("replicas", stage.name, {n: stage.replicated(n) for n in _COUNTS[:-1]}))
    return found
