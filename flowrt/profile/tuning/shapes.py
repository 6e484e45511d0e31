"""Choosing how many replicas each heavy actor has, and whether they are processes."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from flowrt.profile.naming import members
from flowrt.profile.simulation.change import Change
from flowrt.profile.simulation.simulator import Simulator
from flowrt.profile.simulation.stages import heaviest

_MOST_STAGES = 8
#: A stage with less than this share of the largest load is left as it is.
_LIGHT = 0.05
_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
#: A replay is too kind to these, so each must gain such a share of the time.
_DEALER, _REPLICA, _PROCESS = 0.01, 0.003, 0.005


class Form(NamedTuple):
    replicas: int
    is_apart: bool


#: A form for each stage.
Shape = tuple[Form, ...]


class Shapes:
    def __init__(self, simulator: Simulator, lanes: int | None, free: Collection[str]) -> None:
        """Those in `free` are in processes only because a plan said so, and may come back."""
        model, own_time = simulator.model, simulator.unchanged.own_time
        stages = heaviest(simulator, len(model.names) if free else _MOST_STAGES)
        actors = {stage.name: members(model.names, stage.name) for stage in stages}
        load = {name: float(own_time[own].sum()) for name, own in actors.items()}
        heavy = [name for name in load if load[name] > _LIGHT * max(load.values())][:_MOST_STAGES]
        self._stages = [stage for stage in stages if stage.name in heavy or stage.name in free]
        self._loads = [load[stage.name] for stage in self._stages]
        self._lanes, self._free = lanes or _COUNTS[-1], free
        self._is_async = [simulator.header.actors[actors[s.name][0]].is_async for s in self._stages]
        self.traced: Shape = tuple(
            Form(stage.replicas, model.lane_of[actors[stage.name][0]] in model.workers)
            for stage in self._stages
        )

    def change(self, shape: Shape) -> Change:
        forms = [*zip((stage.name for stage in self._stages), self.traced, shape, strict=True)]
        return Change(
            replicate={
                name: new.replicas for name, old, new in forms if new.replicas != old.replicas
            },
            in_process=[name for name, old, new in forms if new.is_apart > old.is_apart],
            in_thread=[name for name, old, new in forms if new.is_apart < old.is_apart],
        )

    def best(self, wall_of: Callable[[Change], float], deadline: float) -> Shape:
        """First all stages grow together, as one alone gains nothing beside its equal."""
        scores: dict[Shape, float] = {}

        def score(shape: Shape) -> float:
            if shape not in scores:
                if (scores and time.monotonic() > deadline) or not self._is_within_bounds(shape):
                    return math.inf
                scores[shape] = wall_of(self.change(shape)) * (1 + _burden(shape))
            return scores[shape]

        best = self.traced
        if not any(len(self._forms(at)) > 1 for at in range(len(best))):
            return best
        score(best)
        for is_apart in (False, True):
            last = math.inf
            for shape in dict.fromkeys(self._in_proportion(n, is_apart) for n in _COUNTS):
                best = min(best, shape, key=score)
                if score(shape) > last and max(form.replicas for form in shape) > 3:
                    break
                last = score(shape)
        while (better := min((best, *self._neighbours(best)), key=score)) != best:
            best = better
        return best

    def _forms(self, at: int) -> list[Form]:
        stage, traced = self._stages[at], self.traced[at]
        counts, places = {traced.replicas}, {traced.is_apart}
        if stage.is_pure and (stage.may_replicate or traced.replicas > 1):
            counts |= {n for n in _COUNTS if n <= self._lanes or self._is_async[at]}
        if stage.name in self._free or (stage.holds_gil and stage.may_leave and self._lanes > 1):
            places = {False, True}
        return [Form(count, place) for count in sorted(counts) for place in sorted(places)]

    def _in_proportion(self, most: int, is_apart: bool) -> Shape:
        def nearest(at: int) -> Form:
            wanted = most * self._loads[at] / max(self._loads)
            return min(
                self._forms(at),
                key=lambda form: (
                    form.is_apart != is_apart,
                    form.replicas < 0.9 * wanted,
                    abs(form.replicas - wanted),
                ),
            )

        return tuple(map(nearest, range(len(self._stages))))

    def _neighbours(self, shape: Shape) -> Iterator[Shape]:
        for at, form in enumerate(shape):
            forms = self._forms(at)
            counts = sorted({own.replicas for own in forms})
            step = counts.index(form.replicas)
            near = {counts[0], *counts[max(step - 1, 0) : step + 2]}
            for own in forms:
                if own != form and own.replicas in near:
                    yield (*shape[:at], own, *shape[at + 1 :])

    def _is_within_bounds(self, shape: Shape) -> bool:
        return _processes(shape) <= max(self._lanes, _processes(self.traced))


def _processes(shape: Shape) -> int:
    return sum(form.replicas for form in shape if form.is_apart)


def _burden(shape: Shape) -> float:
    replicated = [form.replicas for form in shape if form.replicas > 1]
    return _DEALER * len(replicated) + _REPLICA * sum(replicated) + _PROCESS * _processes(shape)
