"""A change in the simulator's terms, as a plan in the program's."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from flowrt import plans
from flowrt.plans import Plan
from flowrt.profile.naming import original, served_by
from flowrt.profile.simulation.change import Change
from flowrt.text import few, plural
from flowrt.trace.records import Header


@dataclass(frozen=True, eq=False)
class Proposal:
    label: str
    plan: Plan
    #: What it is to the simulator, if it is anything, and the time that is expected.
    change: Change | None = None
    predicted_s: float | None = None


def followed(header: Header) -> Plan:
    """The traced run's plan, with its devices, on which its actors' names depend."""
    plan = plans.parse(header.plan.followed or "", "The trace's plan")
    names = {actor.name for actor in header.actors}
    devices = {
        original(actor.name, names): actor.device
        for actor in header.actors
        if len(actor.devices) > 1 and "cuda" in (actor.device, actor.devices[0])
    }
    return dataclasses.replace(plan, device={**plan.device, **devices})


def as_plan(change: Change, header: Header, lanes: int | None) -> Plan:
    """On top of the traced run's own."""
    before, wired = followed(header), channel_names(header)
    process = dict.fromkeys(change.in_process, True) | dict.fromkeys(change.in_thread, False)
    if change.workers is not None:  # A process of its own would take an actor from its lane.
        near = {name for name, lane in change.placement.items() if lane not in change.workers}
        process = dict.fromkeys(_in_processes(header, before, near), False)
    return Plan(
        lanes=lanes,
        replicas={**before.replicas, **change.replicate},
        process={**before.process, **process},
        device=before.device,
        placement=_by_network(change.placement) or before.placement,
        capacity={**before.capacity, **{wired[name]: n for name, n in change.capacity.items()}},
        nodes=before.nodes if change.workers is None else change.workers,
    )


def _in_processes(header: Header, before: Plan, among: set[str]) -> list[str]:
    """Those that a plan or the program had put there. On Ray, a trace shows only the former."""
    names, workers = [actor.name for actor in header.actors], header.plan.workers
    forked = [
        original(name, names)
        for name, lane in zip(names, header.plan.placement, strict=True)
        if lane in workers and not header.nodes and name.rpartition(".")[0] + "[0]" not in names
    ]
    stems = {own for name in among for own in plans.names_for(name)}
    return [*before.process, *(name for name in forked if name in stems)]


def channel_names(header: Header) -> dict[str, str]:
    """For each of the trace's, the name that it has where no actor is replicated."""
    names = {actor.name for actor in header.actors}

    def wired(name: str) -> str:
        return served_by(name, names) or name

    return {
        own.name: f"{wired(sender.name)}.{sender.outputs[own.output]}"
        f"->{wired(receiver.name)}.{receiver.inputs[own.input]}"
        for own in header.channels
        for sender, receiver in [(header.actors[own.sender], header.actors[own.receiver])]
    }


def label(change: Change, header: Header) -> str:
    lanes = len(set(change.placement.values()))
    words = [plural(lanes, "lane")] if lanes else []
    if change.workers:
        words[0] += f" on {plural(len({0, *change.workers.values()}), 'node')}"
    for name in dict.fromkeys([*change.replicate, *change.in_process, *change.in_thread]):
        count = change.replicate.get(name)
        place = " in processes" if (count or 1) > 1 else " in a process"
        place = place * (name in change.in_process) + " in a thread" * (name in change.in_thread)
        words.append(f"{name}{f' x{count}' if count else ''}{place}")
    traced = {own.name: own.capacity for own in header.channels}
    if change.capacity:
        is_more = all(count > traced[name] for name, count in change.capacity.items())
        words.append("more capacity" if is_more else "less capacity")
    return few(words, most=3)


def told_apart(made: Iterable[Proposal]) -> list[Proposal]:
    """Those that differ only in their placement are numbered."""
    told, seen = [], Counter[str]()
    for own in made:
        seen[own.label] += 1
        number = f" ({seen[own.label]})" * (seen[own.label] > 1)
        told.append(dataclasses.replace(own, label=own.label + number))
    return told


def _by_network(placement: Mapping[str, int]) -> dict[str, int]:
    """With one name for each network, or replicated actor, that is all on one lane."""
    lanes_of = defaultdict(set)
    for actor, lane in placement.items():
        for name in plans.names_for(actor):
            lanes_of[name].add(lane)
    return {
        next((n for n in plans.names_for(actor)[::-1] if len(lanes_of[n]) == 1), actor): lane
        for actor, lane in placement.items()
    }
