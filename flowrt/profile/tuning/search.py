"""Searching in the simulator for a few plans that differ, and that are worth a real run."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from rich.filesize import decimal

from flowrt.errors import InputError
from flowrt.profile.simulation import backend, placement, spreading
from flowrt.profile.simulation.caches import CACHED_BYTES
from flowrt.profile.simulation.change import Change, changed, seated
from flowrt.profile.simulation.clusters import MOST_NODES
from flowrt.profile.simulation.model import Model
from flowrt.profile.simulation.simulator import Simulator
from flowrt.profile.tuning import proposals
from flowrt.profile.tuning.capacities import Channels, Point, Sizing
from flowrt.profile.tuning.proposals import Proposal
from flowrt.profile.tuning.shapes import Shapes
from flowrt.trace.columns import Column
from flowrt.trace.history import History

_MOST_PROPOSALS, _MOST_LANES = 3, 64
#: Replays in a search for a placement: to judge a shape by, and for a plan.
_QUICK_TRIES, _TRIES = 8, 1000
#: Crossings only break ties here, as real runs will tell what they cost.
_CAUTION = 0.1
#: A plan that is predicted to be this much slower than the best may still prove the faster.
_DOUBT = 1.15
#: So may one that is predicted to be this much slower, if it keeps its tokens in a cache.
_LONG_SHOT = 2.2
#: What it takes to earn a place in a plan: more lanes than cores, or more capacity.
_WORTH_IT = 0.99
#: Channels that held less than this fit in the caches with ease, and gain nothing by shrinking.
_SNUG_BYTES = CACHED_BYTES // 2


@dataclass(frozen=True)
class Bounds:
    lanes: int | None = None
    #: The bytes that the channels may hold.
    memory: float = math.inf
    #: The nodes, cores and link to plan for, where they are not the trace's.
    machine: Change = field(default_factory=Change)


@dataclass(frozen=True)
class Room:
    """A point on the curve of time against memory."""

    bytes: int
    predicted_s: float
    capacity: dict[str, int]


@dataclass(frozen=True)
class Found:
    #: The most promising first.
    proposals: list[Proposal]
    #: The traced run, with its capacities cut if they exceed the bound.
    unchanged: Proposal
    #: From the smallest capacities that cannot deadlock to the smallest at full speed.
    curve: list[Room]
    is_smallest: bool


def search(history: History, simulator: Simulator, bounds: Bounds, seconds: float) -> Found:
    backend.expect(_TRIES * simulator.unchanged.steps)
    simulator.model.run()  # Any compiling is over before the search's time begins.
    return _Search(history, simulator, bounds, seconds).run()


class _Search:
    def __init__(
        self, history: History, simulator: Simulator, bounds: Bounds, seconds: float
    ) -> None:
        self._simulator, self._header, self._bounds = simulator, history.header, bounds
        nodes = bounds.machine.nodes or min(len(history.header.nodes), MOST_NODES) or None
        self._machine = dataclasses.replace(bounds.machine, nodes=nodes)
        self._deadline = time.monotonic() + seconds
        self._channels = channels = Channels(history, self._by(0.2))
        peaks = np.minimum(simulator.unchanged.peak, channels.traced)
        self._held = int(channels.bytes_of(peaks).sum())
        if (least := int(channels.bytes_of(channels.least.capacities).sum())) > bounds.memory:
            raise InputError(
                f"The channels need {decimal(least)}, or this run would deadlock. "
                f"Give a --memory of at least {least:d}."
            )

    def run(self) -> Found:
        channels = self._channels
        free = [name for name, own in proposals.followed(self._header).process.items() if own]
        shapes = Shapes(self._simulator, self._bounds.lanes, free)
        shape = shapes.change(shapes.best(self._quickest, self._by(0.35)))
        layouts = list(self._layouts(shape, channels.ample, self._by(0.4)))
        is_narrow = self._is_narrow(Sizing(channels, self._model(Change()), self._deadline))
        if shape != shapes.change(shapes.traced) or is_narrow:
            layouts += self._layouts(Change(), channels.traced, self._by(0.25))

        curve = Sizing(channels, self._model(layouts[0]), self._by(0.6)).curve()
        changes = [
            self._sized(layout, curve, self._by(1 / (len(layouts) + 1 - at)))
            for at, layout in enumerate(layouts)
        ]
        changes = self._shortlist(changes)
        if changes and self._held > _SNUG_BYTES:
            changes += [own for own in self._lean(changes[0], curve) if own not in changes]
        unchanged = self._with(Change(), self._fitted(channels.traced, curve))
        return Found(
            proposals.told_apart(map(self._proposal, changes)),
            self._proposal(unchanged),
            list(map(self._room, curve)),
            channels.least.is_smallest,
        )

    def _by(self, share: float) -> float:
        """The deadline of a step that may take such a share of the time that is left."""
        return time.monotonic() + share * (self._deadline - time.monotonic())

    def _model(self, change: Change, capacities: Column | None = None) -> Model:
        model = changed(self._simulator.model, change, self._header)
        return model if capacities is None else self._channels.applied(model, capacities)

    def _is_narrow(self, sizing: Sizing) -> bool:
        traced = self._channels.traced
        return sizing.roomy(traced).wall < _WORTH_IT * sizing.point(traced).wall

    def _lane_counts(self, model: Model) -> list[int]:
        """As many as cores; one more, for the light actors; and one for each that is not light."""
        heavy = int(model.run().is_heavy.sum())
        most = min(self._bounds.lanes or _MOST_LANES, max(heavy + 1, model.cores))
        return sorted({min(count, most) for count in (model.cores, model.cores + 1, most)})

    def _on_machine(self, shape: Change) -> Change:
        """On a cluster, it is the placement that decides who is in a process."""
        if self._machine.nodes:
            return dataclasses.replace(self._machine, replicate=shape.replicate)
        return dataclasses.replace(shape, cores=self._machine.cores, link=self._machine.link)

    def _searches(self, model: Model) -> list[Callable[[], placement.Search]]:
        """From the fewest lanes to the most."""
        if model.cluster:
            return spreading.searches(model, self._header, self._bounds.lanes)
        counts = self._lane_counts(model)
        if self._bounds.lanes == 1:  # The engine then starts no process.
            model = model.on_one_lane()
        return [functools.partial(placement.Search, model, count) for count in counts]

    def _seat(self, search: placement.Search, tries: int, deadline: float) -> placement.Search:
        search.run(lambda: len(search.tried) >= tries or time.monotonic() > deadline, _CAUTION)
        return search

    def _quickest(self, shape: Change) -> float:
        widest = self._searches(self._model(self._on_machine(shape), self._channels.ample))[-1]
        return self._seat(widest(), _QUICK_TRIES, math.inf).fastest().outcome.wall

    def _layouts(self, shape: Change, capacities: Column, deadline: float) -> Iterator[Change]:
        """The fastest placement; and on the fewest lanes, the fastest and the safest."""
        shape = self._on_machine(shape)
        ways, searches = self._searches(self._model(shape, capacities)), []
        for at, way in enumerate(ways):
            until = time.monotonic() + (deadline - time.monotonic()) / (len(ways) - at)
            searches.append(self._seat(way(), _TRIES, until))
        fewest = best = searches[0]
        for own in searches:
            if own.fastest().outcome.wall < _WORTH_IT * best.fastest().outcome.wall:
                best = own
        chosen = [(best, best.fastest()), (fewest, fewest.fastest()), (fewest, fewest.safest())]
        for search, attempt in {id(pair[1]): pair for pair in chosen}.values():
            yield seated(shape, search.placed(attempt.seats))

    def _sized(self, layout: Change, curve: list[Point], deadline: float) -> Change:
        """Channels are only widened, unless memory is short: less room may deadlock elsewhere."""
        channels = self._channels
        sizing, capacities = Sizing(channels, self._model(layout), deadline), channels.traced
        if self._is_narrow(sizing):
            capacities = sizing.with_headroom(sizing.at_full_speed(capacities).capacities)
        return self._with(layout, self._fitted(capacities, curve))

    def _fitted(self, capacities: Column, curve: list[Point]) -> Column:
        most = self._bounds.memory
        if self._channels.bytes_of(capacities).sum() <= most:
            return capacities
        fastest = [point for point in curve if point.bytes <= most][-1]
        return self._channels.restored(fastest.capacities, most)

    def _with(self, layout: Change, capacities: Column) -> Change:
        changed_at = np.flatnonzero(capacities != self._channels.traced).tolist()
        stated = {self._header.channels[at].name: int(capacities[at]) for at in changed_at}
        return dataclasses.replace(layout, capacity=stated)

    def _proposal(self, change: Change) -> Proposal:
        header = self._header
        plan = proposals.as_plan(change, header, self._bounds.lanes)
        predicted = self._simulator.predict(change).wall_s
        return Proposal(proposals.label(change, header), plan, change, predicted)

    def _shortlist(self, changes: list[Change]) -> list[Change]:
        """The first leads unless another is clearly faster."""
        distinct = [own for at, own in enumerate(changes) if own not in changes[:at]]
        made = [(self._simulator.predict(own).wall_s, own) for own in distinct]
        best = min(wall for wall, _ in made)
        ranked = sorted(made, key=lambda pair: max(best, placement.TIE * pair[0]))
        kept = [own for wall, own in ranked if wall <= _DOUBT * best < math.inf]
        # Processes may fail to run at all, as with tokens that cannot be pickled.
        modest = [own for wall, own in ranked if not own.in_process and wall < math.inf][:1]
        kept = kept[:_MOST_PROPOSALS]
        return kept + [own for own in modest if own not in kept]

    def _lean(self, best: Change, curve: list[Point]) -> Iterator[Change]:
        """Large tokens may gain more from staying in a cache than a replay can know."""
        channels = self._channels
        best = dataclasses.replace(best, capacity={})
        alone = Change(placement=dict.fromkeys(self._simulator.model.names, 0))
        has_workers = self._simulator.model.workers or self._machine.nodes
        for layout in (best, alone)[: 1 if has_workers else 2]:
            sizing = Sizing(channels, self._model(layout), self._by(0.5))
            lean = sizing.at_full_speed(channels.least.capacities)
            if 2 * lean.bytes < self._held and lean.wall < _LONG_SHOT * curve[-1].wall:
                capacities = channels.restored(lean.capacities, lean.bytes + _SNUG_BYTES / 8)
                yield self._with(layout, self._fitted(capacities, curve))

    def _room(self, point: Point) -> Room:
        channels, wired = self._header.channels, proposals.channel_names(self._header)
        capacity = {
            wired[channels[at].name]: int(point.capacities[at]) for at in self._channels.own
        }
        return Room(point.bytes, self._simulator.seconds(point.wall), capacity)
