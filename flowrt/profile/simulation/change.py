"""A change that a user could make to a run, and the model of the run with it."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from flowrt.errors import InputError
from flowrt.profile.naming import helpers, is_replicated, members, original, unknown
from flowrt.profile.simulation import clusters, gathering, processes, replicas
from flowrt.profile.simulation.changeable import least_capacity, settable, why_not_replicable
from flowrt.profile.simulation.model import Model
from flowrt.profile.simulation.offloading import offloaded
from flowrt.profile.simulation.tables import UNBOUNDED
from flowrt.trace.records import Header

MOST_LANES, MOST_REPLICAS = 1 << 16, 1024
EVERY_CHANNEL = "*"


@dataclass(frozen=True)
class Change:
    """Actors go by name. That of a replicated actor or of a network stands for all in it."""

    speedup: Mapping[str, float] = field(default_factory=dict)
    replicate: Mapping[str, int] = field(default_factory=dict)
    in_process: Collection[str] = ()
    capacity: Mapping[str, int] = field(default_factory=dict)
    #: A lane for each actor; or at most so many, with a placement to be found; or as traced.
    placement: Mapping[str, int] = field(default_factory=dict)
    lanes: int | None = None
    #: By default the traced machine's, or one for each of `lanes` if that is more.
    cores: int | None = None
    in_thread: Collection[str] = ()
    #: Whether new replicas and processes get lanes even beyond the traced run's `--lanes`.
    adds_lanes: bool = False
    #: Actors that go to the GPU: the seconds that all their firings take on their lane, and on it.
    on_gpu: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    #: So many machines, each of `cores`, and the network between them, as a user writes it.
    nodes: int | None = None
    link: str | None = None
    #: With `nodes` and `placement`, the lanes that are workers, and their nodes; or to be found.
    workers: Mapping[int, int] | None = None


def changed(model: Model, change: Change, header: Header) -> Model:
    """With all of `change` but its `lanes`, which take a search, as spreading over nodes does."""
    for what, number in (("lanes", change.lanes), ("cores", change.cores)):
        _check_count(f"A number of {what}", 1 if number is None else number, MOST_LANES)
    if change.nodes is not None:
        _check_count("A number of nodes", change.nodes, clusters.MOST_NODES)
        model = clusters.with_nodes(model, int(change.nodes))
    if change.link is not None:
        if change.nodes is None and len(header.nodes) < 2:
            raise InputError("This run was on one machine, so a link needs a number of nodes too.")
        model = clusters.with_link(model, change.link)
    for name, factor in change.speedup.items():
        if not 1e-6 <= factor <= math.inf:
            raise InputError(f"A speed-up is a factor above 0, such as {name}=2, not {factor}.")
        chosen = members(model.names, name)
        model = model.with_actors(chosen, scale=model.parts[0].actors["scale"][chosen] / factor)
    for name in sorted(change.capacity, key=lambda name: name != EVERY_CHANNEL):
        capacity = change.capacity[name]
        _check_count("A capacity", capacity, UNBOUNDED - 1)
        chosen = _channels(header, name, capacity)
        model = model.with_channels(chosen, capacity=capacity, may_grow=False)
    for name, (calling_s, device_s) in change.on_gpu.items():
        model = offloaded(model, members(model.names, name)[0], calling_s, device_s)
    for name in change.in_thread:
        model = processes.in_threads(model, members(model.names, name))
    for name, count in change.replicate.items():
        _check_count("A count of replicas", count, MOST_REPLICAS)
        model = _replicated(model, name, count, header)
        if model.cluster and count > 1 and not change.nodes:
            serving = list(map(model.names.index, helpers(name)))
            model = clusters.with_replicas_apart(model, members(model.names, name), serving)
    for name in change.in_process:
        lane_of = model.lane_of
        near = [
            actor for actor in members(model.names, name) if lane_of[actor] not in model.workers
        ]
        if not change.nodes:  # There, every lane is a process.
            model = processes.in_processes(model, near)
    if change.placement:
        model = _placed(model, change.placement)
    if change.workers is not None:
        model = clusters.with_workers(model, change.workers)
    if change.cores:
        return clusters.with_cores(model, int(change.cores))
    if model.cluster:
        return model
    return dataclasses.replace(model, cores=int(max(model.cores, change.lanes or 1)))


def seated(change: Change, model: Model) -> Change:
    """With the placement that a search has given `model`. A forked worker needs none."""
    forked = () if model.cluster else model.workers
    seats = zip(model.names, model.lane_of.tolist(), strict=True)
    return dataclasses.replace(
        change,
        placement={name: lane for name, lane in seats if name and lane not in forked},
        workers=model.node_of_worker if model.cluster else None,
    )


def _replicated(model: Model, name: str, count: int, header: Header) -> Model:
    names, chosen = model.names, members(model.names, name)
    is_async, was_far = header.actors[chosen[0]].is_async, False
    if name in names:
        if original(name, names) != name:
            raise InputError(f"{name} is a replica. Give the count for {original(name, names)}.")
        if reason := why_not_replicable(header, chosen[0]):
            raise InputError(f"{name} cannot be replicated: {reason}.")
    elif is_replicated(name, names):
        was_far = model.lane_of[chosen[0]] in model.workers
        dealer, merger = map(names.index, helpers(name))
        model = gathering.unreplicated(model, dealer, chosen, merger)
    else:
        raise InputError(
            f"{name} is a network. Name one of its actors, such as {names[chosen[0]]}."
        )
    if count > 1:
        model = replicas.replicated(model, model.names.index(name), count, is_async=is_async)
    if was_far and not (model.cluster and count > 1):
        model = processes.in_processes(model, members(model.names, name), has_crossed=True)
    return model


def _channels(header: Header, name: str, capacity: int) -> list[int]:
    """For every channel, those are left out that cannot be so small or that a user cannot set."""
    names = [channel.name for channel in header.channels]
    if name == EVERY_CHANNEL:
        return [at for at in settable(header) if least_capacity(header, at) <= capacity]
    if name not in names:
        raise unknown("channel", name, names)
    index = names.index(name)
    if header.channels[index].drop:
        raise InputError(f"{name} drops tokens, and a trace cannot tell what others would cost.")
    if capacity < (least := least_capacity(header, index)):
        raise InputError(f"{name} needs a capacity of at least {least}, not {capacity}.")
    return [index]


def _placed(model: Model, placement: Mapping[str, int]) -> Model:
    """Actors in worker processes stay there, and those that are not named keep their lanes."""
    traced, index_of = model.lane_of, {name: at for at, name in enumerate(model.names)}
    lane_of = traced.copy()
    for name, lane in placement.items():
        _check_count("A lane", lane, MOST_LANES, least=0)
        lane_of[index_of[name] if name in index_of else members(model.names, name)] = lane
    for group in filter(None, model.together[:-1]):
        lane_of[group] = lane_of[group[0]]
    is_far = np.isin(traced, list(model.workers))
    lane_of = np.where(is_far, lane_of.max() + 1 + traced, lane_of)
    return model.placed(lane_of, frozenset(lane_of[is_far].tolist()))


def _check_count(what: str, value: int, most: int, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        limit = f"to {most:,}" if most < UNBOUNDED - 1 else "up"
        raise InputError(f"{what} is a whole number from {least} {limit}, not {value!r}.")
