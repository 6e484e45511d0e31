"""Searching for a placement on a cluster. The search seats the actors, and `packing` the lanes."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from flowrt.plans import MOST_LANES, names_for
from flowrt.profile.naming import served_by
from flowrt.profile.simulation import placement
from flowrt.profile.simulation.excerpt import Flags
from flowrt.profile.simulation.model import Model, Outcome
from flowrt.profile.simulation.packing import Packer
from flowrt.profile.simulation.placement import Search
from flowrt.profile.simulation.tables import NONE
from flowrt.trace.columns import Column
from flowrt.trace.records import Header

#: More lanes, or more nodes, must be this much faster.
_WORTH_IT = 0.98


def best(model: Model, header: Header, lanes: int | None, steps: float) -> tuple[Model, Outcome]:
    ways = searches(model, header, lanes)
    chosen, *others = (placement.searched(way(), steps / len(ways)) for way in ways)
    for own in others:
        if own[1].wall < _WORTH_IT * chosen[1].wall:
            chosen = own
    return chosen


def packed(model: Model, header: Header) -> Model:
    """With its lanes as they are."""
    assert model.cluster
    alone = model.on_one_lane().run()
    return Packer(model, model.cluster, alone, _homes(model, header)).packed(model)


def searches(model: Model, header: Header, lanes: int | None) -> list[Callable[[], Search]]:
    """Among the caller's threads; on a lane for each core; and on one for each heavy actor."""
    model = model.on_one_lane()
    assert model.cluster
    alone, home, most = model.run(), _homes(model, header), lanes or MOST_LANES
    ways: list[Callable[[], Search]] = [functools.partial(Search, model, min(model.cores, most))]

    fixed = _fixed_lanes(model, home, alone.is_heavy, most // 2)
    if (left := most - int(fixed.max())) and (home == NONE).any():
        packer = Packer(model, model.cluster, alone, home)
        # To a search, the lanes that it must leave alone are workers, and all cores are in one.
        seated = model.placed(fixed, frozenset(fixed.tolist()) - {0})
        seated = dataclasses.replace(seated, cores=sum(model.node_cores))
        heavy = max(int((alone.is_heavy & (home == NONE)).sum()), 1)
        counts = sorted({min(count, heavy, left) for count in (seated.cores, heavy)})
        ways += [functools.partial(_Spreading, seated, count, packer) for count in counts]
    return ways


class _Spreading(Search):
    def __init__(self, model: Model, lanes: int, packer: Packer) -> None:
        self._packer = packer
        super().__init__(model, lanes)

    def placed(self, seats: Column) -> Model:
        return self._packer.packed(super().placed(seats))


def _homes(model: Model, header: Header) -> Column:
    """For each actor, the node that it cannot leave, or NONE. A GPU's work stays where it was."""
    traced: dict[str, int] = {}
    for actor, lane in zip(header.actors, header.plan.placement, strict=True):
        node = header.plan.node_of(lane) % len(model.node_cores)
        home = 0 if actor.stays else node if actor.device == "cuda" else NONE
        traced[actor.name] = traced[actor.name.removesuffix("[0]")] = home

    def home_of(name: str) -> int:
        if not name or served_by(name, known):
            return 0
        return next(traced[own] for own in names_for(name) if own in traced)

    known = set(model.names)
    homes = np.array(list(map(home_of, model.names)))
    for region in filter(None, model.together[:-1]):
        homes[region] = homes[region].max()
    return homes


def _fixed_lanes(model: Model, home: Column, is_heavy: Flags, most: int) -> Column:
    """From 1, a lane for each heavy actor that has a home, and one for each home's light ones."""
    own = np.where(is_heavy & (home == 0), np.arange(len(home)), NONE)
    for group in filter(None, model.together):
        own[group] = own[group].max()
    has_home = home != NONE
    if len(np.unique(own[has_home])) > most:
        own[:] = NONE
    lanes = np.zeros(len(home), np.int64)
    kinds = (home * (len(home) + 1) + own)[has_home]
    lanes[has_home] = 1 + np.unique(kinds, return_inverse=True)[1]
    return lanes
