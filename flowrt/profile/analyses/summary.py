"""A run's profile: the figures that `flowrt profile` prints, under the keys of its JSON."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from flowrt.profile.analyses import gpu, regions, series, usage
from flowrt.profile.analyses.causes import Cause
from flowrt.profile.analyses.gpu import Gpu
from flowrt.profile.analyses.usage import Usage
from flowrt.profile.graph import causation, paths
from flowrt.profile.graph.paths import Path
from flowrt.trace.history import History
from flowrt.trace.records import State


@dataclass
class ActionProfile:
    firings: int = 0
    work_s: float = 0.0
    critical_s: float = 0.0
    path_s: float = 0.0


@dataclass(frozen=True)
class ActorProfile(Usage):
    #: Its firings' share of the span, and of the path that the run really took.
    critical_s: float
    path_s: float
    #: Where it fired last.
    lane: int
    #: On Ray, the machine of that lane. The caller's is 0.
    node: int
    #: How many of its firings were timed together with others, by their average.
    averaged_firings: int
    #: None where it was busy too briefly to tell.
    holds_gil: bool | None
    actions: dict[str, ActionProfile]


@dataclass(frozen=True)
class ChannelProfile:
    tokens: int
    bytes: int
    capacity: int
    peak: int
    dropped: int
    #: How often the span's path crosses it, and how long the real path waited at it.
    crossings: int
    path_s: float


@dataclass(frozen=True)
class Traffic:
    sender: str
    receiver: str
    tokens: int
    bytes: int


@dataclass(frozen=True)
class Profile:
    status: str
    #: If these are figures of only the newest part of the run: how far into the run that begins.
    window_start_s: float | None
    wall_s: float
    firings: int
    tokens: int
    work_s: float
    span_s: float
    dataflow_span_s: float
    #: None if nothing fired.
    bottleneck: str | None
    #: The time between the firings of the real path, by the kind of edge.
    path_waits_s: dict[str, float]
    causes: list[Cause]
    fixed_rate: list[list[str]]
    too_small: dict[str, float]
    actors: dict[str, ActorProfile]
    lanes: dict[str, Usage]
    channels: dict[str, ChannelProfile]
    traffic: list[Traffic]
    leftovers: dict[str, int]
    #: None if no actor ran on one.
    gpu: Gpu | None


def figures(history: History, span: Path, real: Path, causes: list[Cause]) -> Profile:
    wall_s = (history.extent[1] - history.extent[0]) / 1e9
    names = [actor.info.name for actor in history.actors]
    actors = {name: _actor(history, at, span, real, wall_s) for at, name in enumerate(names)}
    has_pure = any(actor.info.pure and actor.fired > 1 for actor in history.actors)
    waits: dict[str, float] = defaultdict(float)
    for link, (_, seconds) in real.waits.items():
        waits[link.kind] += seconds
    return Profile(
        status=history.status,
        window_start_s=None if history.cut_at is None else history.cut_at / 1e9,
        wall_s=wall_s,
        firings=sum(actor.fired for actor in history.actors),
        tokens=sum(channel.sent for channel in history.channels),
        work_s=sum(action.work_s for own in actors.values() for action in own.actions.values()),
        span_s=span.seconds,
        dataflow_span_s=paths.span_s(history, causation.DATAFLOW) if has_pure else span.seconds,
        bottleneck=_bottleneck(actors),
        path_waits_s=paths.largest_first(waits),
        causes=causes,
        fixed_rate=regions.fixed_rate(history),
        too_small=regions.too_small(history),
        actors=actors,
        lanes=_lanes(history, wall_s),
        channels=_channels(history, span, real),
        traffic=[
            Traffic(names[sender], names[receiver], *amounts)
            for (sender, receiver), amounts in series.matrix(history).items()
        ],
        leftovers=history.end.leftovers if history.end else {},
        gpu=gpu.figures(history),
    )


def _actor(history: History, index: int, span: Path, real: Path, wall_s: float) -> ActorProfile:
    actor = history.actors[index]
    rows, count = actor.rows, actor.rows.count
    fired, work = np.bincount(rows.action, count), np.bincount(rows.action, rows.end - rows.start)
    actions: dict[str, ActionProfile] = {}
    for at in fired.nonzero()[0].tolist():  # A generator's two actions have one name.
        action = actions.setdefault(actor.info.actions[at].name, ActionProfile())
        action.firings += int(fired[at])
        action.work_s += float(work[at]) / 1e9
        action.critical_s += span.by_action.get((index, at), 0.0)
        action.path_s += real.by_action.get((index, at), 0.0)
    seconds = usage.span_seconds(actor, history.extent)
    by_state = np.bincount(actor.spans.state, seconds, len(State)).astype(float)
    lane = int(rows.lane[-1]) if actor.fired else _idle_lane(history, index)
    return ActorProfile(
        **vars(usage.usage(actor.fired, by_state, wall_s)),
        critical_s=float(span.by_actor[index]),
        path_s=float(real.by_actor[index]),
        lane=lane,
        node=history.header.plan.node_of(lane),
        averaged_firings=int(count[count > 1].sum()),
        holds_gil=usage.holds_gil(actor),
        actions=actions,
    )


def _idle_lane(history: History, index: int) -> int:
    lanes = history.actors[index].span_lane
    return int(lanes[-1]) if len(lanes) else history.header.plan.placement[index]


def _lanes(history: History, wall_s: float) -> dict[str, Usage]:
    seconds, firings = np.zeros((history.lanes, len(State))), np.zeros(history.lanes, np.int64)
    for actor in history.actors:
        spent = usage.span_seconds(actor, history.extent)
        np.add.at(seconds.reshape(-1), actor.span_lane * len(State) + actor.spans.state, spent)
        np.add.at(firings, actor.rows.lane, actor.rows.count)
    return {
        str(lane): usage.usage(int(firings[lane]), seconds[lane], wall_s)
        for lane in range(history.lanes)
    }


def _channels(history: History, span: Path, real: Path) -> dict[str, ChannelProfile]:
    on_span, on_real = span.channels(history), real.channels(history)
    found = {}
    for channel in history.channels:
        name, peak = channel.info.name, series.peak(channel)
        capacity = channel.resizes[-1].capacity if channel.resizes else channel.info.capacity
        found[name] = ChannelProfile(
            tokens=channel.sent,
            bytes=channel.bytes,
            capacity=max(capacity, peak),
            peak=peak,
            dropped=len(channel.dropped()),
            crossings=on_span.get(name, (0, 0.0))[0],
            path_s=on_real.get(name, (0, 0.0))[1],
        )
    return found


def _bottleneck(actors: dict[str, ActorProfile]) -> str | None:
    """The actor that spent longest in its firings; of several near ties, the most critical."""
    spent = {name: a.busy_s + a.awaiting_s for name, a in actors.items() if a.firings}
    near_the_top = 0.9 * max(spent.values(), default=0)
    contenders = [name for name in spent if spent[name] >= near_the_top]
    return max(contenders, key=lambda name: actors[name].critical_s, default=None)
