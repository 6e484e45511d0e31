"""Where each actor's and lane's time went, and how full each channel got."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowrt.trace.columns import Column
from flowrt.trace.history import ActorHistory, ChannelHistory
from flowrt.trace.records import State

#: Fewer looks at an actor than this say nothing about the GIL.
_ENOUGH_PROBES = 5
_MOSTLY_ASLEEP = 0.2


@dataclass(frozen=True)
class Usage:
    firings: int
    busy_s: float
    starved_s: float
    blocked_s: float
    queued_s: float
    awaiting_s: float
    utilization: float


@dataclass(frozen=True)
class ChannelUsage:
    tokens: int
    bytes: int
    capacity: int
    peak: int
    dropped: int


def span_seconds(actor: ActorHistory, window: tuple[int, int]) -> NDArray[np.float64]:
    """How much of each of the actor's spans lies in `window`."""
    inside: Column = actor.spans.end.clip(*window) - actor.spans.start.clip(*window)
    return inside / 1e9


def usage(firings: int, by_state: NDArray[np.float64], wall_s: float) -> Usage:
    seconds: list[float] = by_state.tolist()
    return Usage(
        firings=firings,
        busy_s=seconds[State.BUSY],
        starved_s=seconds[State.STARVED] + seconds[State.TIMER],
        blocked_s=seconds[State.BLOCKED],
        queued_s=seconds[State.QUEUED],
        awaiting_s=seconds[State.AWAITING],
        utilization=seconds[State.BUSY] / wall_s if wall_s else 0.0,
    )


def holds_gil(actor: ActorHistory) -> bool | None:
    if actor.gil_probes < _ENOUGH_PROBES:
        return None
    busy = (actor.spans.end - actor.spans.start)[actor.spans.state == State.BUSY].sum()
    if actor.spans.cpu.sum() < _MOSTLY_ASLEEP * busy:  # It was another that held it at the probes.
        return False
    return actor.gil_free < actor.gil_probes / 2


def fill(channel: ChannelHistory) -> tuple[Column, Column]:
    """When each token was sent, and how many had then been sent and not yet freed."""
    sent_at = channel.sender.firings.end[channel.producers()]
    # A firing frees its inputs before it sends, which matters on a loop onto the same actor.
    fired = np.searchsorted(channel.receiver.firings.end, sent_at, side="right")
    taken = np.concatenate(([0], np.cumsum(channel.receiver.took(channel.info.input))))[fired]
    drop_times = sorted(drop.time for drop in channel.drops for _ in drop.tokens)
    gone = taken + np.searchsorted(drop_times, sent_at, side="right")
    return sent_at, channel.info.initial + np.arange(1, channel.sent + 1) - gone


def channel_usage(channel: ChannelHistory) -> ChannelUsage:
    sent_at, held = fill(channel)
    capacities = np.array([channel.info.capacity, *(r.capacity for r in channel.resizes)])
    in_force = np.searchsorted([r.time for r in channel.resizes], sent_at, side="right")
    # What is beyond the capacity waits in the sender.
    peak = int(np.minimum(held, capacities[in_force]).max(initial=channel.info.initial))
    return ChannelUsage(
        tokens=channel.sent,
        bytes=int(channel.sizes.sum()),
        capacity=max(int(capacities[-1]), peak),
        peak=peak,
        dropped=len(channel.dropped()),
    )
