"""Actors as their author sees them, with replicas taken together, and what can be done to each."""

from collections import defaultdict
from dataclasses import dataclass

from flowrt.profile.naming import helpers, original
from flowrt.profile.simulation.change import Change
from flowrt.profile.simulation.changeable import why_not_replicable
from flowrt.profile.simulation.simulator import Simulator

#: Dealing out a briefer firing costs as much as doing it.
_WORTH_DEALING_NS = 20_000


@dataclass(frozen=True)
class Stage:
    name: str
    replicas: int
    #: Whether its shape allows replicas, and whether it has promised to keep no state.
    may_replicate: bool
    is_pure: bool
    #: Whether most of its time is under a GIL that it shares with other lanes.
    holds_gil: bool
    #: Whether it can run in a process. A source or a sink may face the program that runs it.
    may_leave: bool

    @property
    def is_worth_replicating(self) -> bool:
        return self.may_replicate and (self.is_pure or self.replicas > 1)

    def replicated(self, count: int) -> Change:
        in_process = [self.name] if self.holds_gil and self.may_leave and count > 1 else []
        return Change(replicate={self.name: count}, in_process=in_process, adds_lanes=True)


def heaviest(simulator: Simulator, most: int) -> list[Stage]:
    """By the time of each one's busiest replica. The engine's own actors are left out."""
    names, own_time = simulator.model.names, simulator.unchanged.own_time
    known, groups = set(names), defaultdict(list)
    for index, name in enumerate(names):
        groups[original(name, known)].append(index)
    for name in [name for name, group in groups.items() if names[group[0]] != name]:
        for helper in helpers(name):
            del groups[helper]
    for name in [name for name in groups if name.endswith(".arrival")]:
        if (download := name.removesuffix("arrival") + "download") in groups:
            del groups[name], groups[download]
    ranked = sorted(groups, key=lambda name: -max(own_time[at] for at in groups[name]))
    return [_stage(simulator, name, groups[name]) for name in ranked[:most]]


def _stage(simulator: Simulator, name: str, members: list[int]) -> Stage:
    header, model = simulator.header, simulator.model
    actor = max(members, key=simulator.unchanged.own_time.__getitem__)
    info = header.actors[actor]
    firings = holding = total = 0.0
    for part in model.parts:
        own = part.actors[actor]
        rows = part.rows[own["row"] : own["stop_row"]]
        firings += rows["firings"].sum()
        holding += rows["firings"] @ rows["computing"] * own["gil_share"]
        total += rows["firings"] @ (rows["computing"] + rows["asleep"] + rows["awaiting"])
    is_near = model.lane_of[actor] not in model.workers
    is_on_cpu = info.device == "cpu"
    is_worth_dealing = is_on_cpu and total > _WORTH_DEALING_NS * firings
    can_fork = is_near and is_on_cpu and not header.machine.system.startswith("Windows")
    is_inner = bool(info.inputs and info.outputs) or info.pure
    return Stage(
        name,
        replicas=len(members),
        may_replicate=is_worth_dealing and not why_not_replicable(header, actor),
        is_pure=info.pure,
        holds_gil=bool(model.has_gil and is_near and 2 * holding > total),
        may_leave=can_fork and is_inner and not model.parts[0].actors["region"][actor],
    )
