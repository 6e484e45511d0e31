"""The few changes worth making to a run, each with its prediction and the way to make it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from flowrt.profile.simulation.change import Change, seated
from flowrt.profile.simulation.changeable import settable
from flowrt.profile.simulation.clusters import MOST_NODES
from flowrt.profile.simulation.simulator import Prediction, Simulator
from flowrt.profile.simulation.stages import Stage, heaviest
from flowrt.text import few, plural

#: A gain of less than this is within the error of a prediction.
GAIN = 0.05
#: All the replays of the search for a placement may take this many events.
_SEARCH_STEPS = 1.5e6
_REPLICAS = (2, 3, 4, 6, 8, 12, 16, 24, 32)
_MORE_ROOM = (2, 4, 16, 64)
_MOST_LANES = _MOST_PRUNED = 16
_MOST_BYTES = 256 << 20


@dataclass(frozen=True)
class Advice:
    label: str
    before_s: float
    after_s: float
    #: What limits the run next, if that is something new.
    remark: str
    #: What to write or type. Empty where that is the user's own work.
    how: str
    gains: bool
    change: Change = field(repr=False)


_given: WeakKeyDictionary[Simulator, list[Advice]] = WeakKeyDictionary()


def advice(simulator: Simulator) -> list[Advice]:
    """Faster code first, then what gains most. Capacity is there even if it gains nothing."""
    if simulator not in _given:
        _given[simulator] = _best_changes(simulator)
    return _given[simulator]


def _best_changes(simulator: Simulator) -> list[Advice]:
    adviser = _Adviser(simulator)
    stages = heaviest(simulator, 3)
    faster = min(map(adviser.faster, stages), key=lambda own: own.after_s)
    others = [*adviser.replicas(stages[:2]), *adviser.process(stages), *adviser.lanes()]
    gaining = sorted((own for own in others if own.gains), key=lambda own: own.after_s)
    return [faster, *gaining[:3], *adviser.capacity()]


class _Adviser:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._header = simulator, simulator.header

    def faster(self, stage: Stage) -> Advice:
        return self._advice(f"{stage.name} twice as fast", Change(speedup={stage.name: 2}), "")

    def replicas(self, stages: list[Stage]) -> Iterator[Advice]:
        for stage in stages:
            if stage.is_worth_replicating:
                counts = [count for count in _REPLICAS if count > stage.replicas]
                tries = (self._replicated(stage, n) for n in counts or [2 * stage.replicas])
                yield _enough(tries)

    def process(self, stages: list[Stage]) -> Iterator[Advice]:
        """For plain Python that cannot be replicated, beside more of the same."""
        python = [stage for stage in stages if stage.holds_gil]
        if len(python) > 1 and (stage := next((s for s in python if s.may_leave), None)):
            change = Change(in_process=[stage.name], adds_lanes=True)
            yield self._advice(f"{stage.name} in a process", change, f"{stage.name}.in_process()")

    def lanes(self) -> Iterator[Advice]:
        """More lanes than cores must earn their keep, as they do if actors sleep."""
        if count := min(len(self._header.nodes), MOST_NODES):
            model, _ = self._simulator.replay(Change(nodes=count), _SEARCH_STEPS)
            change = seated(Change(nodes=count), model)
            yield self._advice("another placement", change, "flowrt tune TRACE")
            return
        cores, unchanged = self._simulator.model.cores, self._simulator.unchanged
        if self._simulator.model.lanes == 1 and unchanged.gil_busy[0] > (1 - GAIN) * unchanged.wall:
            return
        heavy = int(unchanged.is_heavy.sum())
        counts = sorted({cores, max(cores, min(heavy + 1, _MOST_LANES))})
        yield _enough(map(self._placed, counts))

    def capacity(self) -> Iterator[Advice]:
        """As little more as gains nearly all that more can, on as few channels."""
        if not self._header.channels:
            return
        blockings, every = self._simulator.unchanged.blockings, settable(self._header)
        tight = sorted((at for at in every if blockings[at]), key=lambda at: -blockings[at])
        # Behind a narrow channel, another may be just as narrow and yet never fill.
        stated = [at for at in every if self._header.channels[at].capacity_is_stated]
        chosen = sorted({*tight, *stated}) if tight else []
        best = self._wider(chosen, _MORE_ROOM[-1])
        nearly = (1 + GAIN / 2) * best.after_s
        if best.gains:

            def suffice(channels: list[int]) -> bool:
                return self._wider(channels, _MORE_ROOM[-1]).after_s < nearly

            chosen = next(filter(suffice, [*([at] for at in tight[:3]), tight]), chosen)
            for spared in list(chosen) if 1 < len(chosen) <= _MOST_PRUNED else []:
                if suffice(rest := [at for at in chosen if at != spared]):
                    chosen = rest
            tries = (self._wider(chosen, factor) for factor in _MORE_ROOM)
            best = next((own for own in tries if own.gains and own.after_s < nearly), best)
        yield best

    def _placed(self, lanes: int) -> Advice:
        model = self._simulator.model
        found = self._simulator.predict(Change(lanes=lanes, cores=model.cores), _SEARCH_STEPS)
        label = plural(found.lanes, "lane")
        if found.lanes == self._simulator.as_traced.lanes:
            label = "another placement"
        return self._advice(label, Change(placement=found.placement), _seating(found), found)

    def _replicated(self, stage: Stage, count: int) -> Advice:
        label, how = f"{stage.name} replicated x{count}", f"{stage.name}.replicated({count})"
        change = stage.replicated(count)
        if change.in_process:
            label, how = f"{label} in processes", f"{how}.in_process()"
        return self._advice(label, change, how)

    def _wider(self, tight: list[int], factor: int) -> Advice:
        channels, capacity = self._simulator.model.parts[-1].channels, {}
        for at in tight:
            now, size = int(channels["capacity"][at]), max(channels["token_bytes"][at], 1)
            affordable = max(now, int(_MOST_BYTES // size))
            capacity[self._header.channels[at].name] = min(factor * now, affordable)
        alike = defaultdict(list)
        for name, count in capacity.items():
            alike[count].append(name)
        how = "; ".join(f"capacity={count} on {few(names)}" for count, names in alike.items())
        return self._advice("more capacity", Change(capacity=capacity), how)

    def _advice(
        self, label: str, change: Change, how: str, found: Prediction | None = None
    ) -> Advice:
        found = found or self._simulator.predict(change)
        gains = found.wall_s < (1 - GAIN) * found.before_s
        is_new = gains and found.limit not in (None, self._simulator.as_traced.limit)
        if gains and change.adds_lanes and self._simulator.needs_more_lanes(change):
            how += f", without --lanes {self._header.plan.lane_limit}"
        remark = f"then {found.limit} limits it" if is_new else ""
        return Advice(label, found.before_s, found.wall_s, remark, how * gains, gains, change)


def _enough(tries: Iterable[Advice]) -> Advice:
    """The last of these growing efforts that was worth the step from the one before."""
    tries = iter(tries)
    best = next(tries)
    for bigger in tries:
        if bigger.after_s > (1 - GAIN) * best.after_s:
            break
        best = bigger
    return best


def _seating(found: Prediction) -> str:
    if found.lanes == 1:
        return "--lanes 1"
    by_lane = defaultdict(list)
    for name, lane in found.placement.items():
        by_lane[lane].append(name)
    fullest = max(sorted(by_lane), key=lambda lane: len(by_lane[lane]))
    seats = [f".on_lane({n}) for {few(by_lane[n])}" for n in sorted(by_lane) if n != fullest]
    return f"--lanes {found.lanes}, with {', '.join(seats)}, and .on_lane({fullest}) for the rest"
