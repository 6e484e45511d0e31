"""A run's profile: the figures that `flowrt profile` prints, under the keys of its JSON."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from flowrt.profile import causation, usage
from flowrt.profile.usage import ChannelUsage, Usage
from flowrt.trace.history import History
from flowrt.trace.records import State


@dataclass(frozen=True)
class ActorProfile(Usage):
    #: Its firings' share of the span.
    critical_s: float
    #: Where it fired last.
    lane: int
    #: How many of its firings were timed together with others, by their average.
    averaged: int
    #: None where it was busy too briefly to tell.
    holds_gil: bool | None


@dataclass(frozen=True)
class Profile:
    status: str
    wall_s: float
    firings: int
    tokens: int
    work_s: float
    span_s: float
    dataflow_span_s: float
    #: None if nothing fired.
    bottleneck: str | None
    actors: dict[str, ActorProfile]
    lanes: dict[str, Usage]
    channels: dict[str, ChannelUsage]
    leftovers: dict[str, int]


def profile(history: History) -> Profile:
    window = history.window
    wall_s = (window[1] - window[0]) / 1e9
    graph = causation.build(history)
    path = causation.longest_path(graph, graph.in_order)
    dataflow_path = path
    if (graph.in_order != graph.needs_order).any():
        dataflow_path = causation.longest_path(graph, graph.needs_order)
    critical = np.bincount(graph.actor_of(path), graph.duration[path] / 1e9, len(history.actors))

    plan, lanes = history.header.plan, history.lanes
    lane_seconds, lane_firings = np.zeros((lanes, len(State))), np.zeros(lanes, np.int64)
    actors = {}
    for index, actor in enumerate(history.actors):
        seconds = usage.span_seconds(actor, window)
        np.add.at(lane_seconds, (actor.span_lane, actor.spans.state), seconds)
        np.add.at(lane_firings, actor.rows.lane, actor.rows.count)
        by_state = np.bincount(actor.spans.state, seconds, len(State)).astype(float)
        actors[actor.info.name] = ActorProfile(
            **dataclasses.asdict(usage.usage(actor.fired, by_state, wall_s)),
            critical_s=float(critical[index]),
            lane=int(actor.rows.lane[-1]) if actor.fired else plan.placement[index],
            averaged=int(actor.firings.is_average.sum()),
            holds_gil=usage.holds_gil(actor),
        )

    return Profile(
        status=history.status,
        wall_s=wall_s,
        firings=len(graph.duration),
        tokens=sum(channel.sent for channel in history.channels),
        work_s=int(graph.duration.sum()) / 1e9,
        span_s=int(graph.duration[path].sum()) / 1e9,
        dataflow_span_s=int(graph.duration[dataflow_path].sum()) / 1e9,
        bottleneck=_bottleneck(actors),
        actors=actors,
        lanes={
            str(lane): usage.usage(int(lane_firings[lane]), lane_seconds[lane], wall_s)
            for lane in range(lanes)
        },
        channels={channel.info.name: usage.channel_usage(channel) for channel in history.channels},
        leftovers=history.end.leftovers if history.end else {},
    )


def _bottleneck(actors: dict[str, ActorProfile]) -> str | None:
    """The actor that spent longest in its firings; of several near ties, the most critical."""
    spent = {name: a.busy_s + a.awaiting_s for name, a in actors.items() if a.firings}
    near_the_top = 0.9 * max(spent.values(), default=0)
    contenders = [name for name in spent if spent[name] >= near_the_top]
    return max(contenders, key=lambda name: actors[name].critical_s, default=None)
