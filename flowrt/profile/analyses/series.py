"""Figures over time. `edges` are the borders of consecutive buckets, in nanoseconds."""

import numpy as np

from flowrt.trace.columns import Column
from flowrt.trace.firings import Floats
from flowrt.trace.history import ActorHistory, ChannelHistory, History
from flowrt.trace.records import State
from flowrt.trace.tally import covered, distinct

_WINDOW = 1 << 16


def buckets(history: History, count: int, window: tuple[int, int] | None = None) -> Column:
    """The edges of `count` equal buckets, by default over the whole run. None is empty."""
    start, end = window or history.extent
    return start + np.linspace(0, max(end - start, count), count + 1).round().astype(np.int64)


def states(actor: ActorHistory, edges: Column) -> Floats:
    """For each State, the share of each bucket that the actor spent in it."""
    spans = actor.spans
    chosen = (spans.state == state for state in State)
    return np.array([_share(spans.start[own], spans.end[own], edges) for own in chosen])


def actions(actor: ActorHistory, edges: Column) -> Floats:
    """For each action, the share of each bucket that its firings took."""
    rows = actor.rows
    chosen = (rows.action == action for action in range(len(actor.info.actions)))
    return np.array([_share(rows.start[own], rows.end[own], edges) for own in chosen])


def lanes(history: History, edges: Column) -> Floats:
    """For each lane, the share of each bucket in which one of its actors was busy."""
    busy = np.zeros((history.lanes, len(edges) - 1))
    for actor in history.actors:
        spans = actor.spans
        for lane in set(actor.span_lane.tolist()):
            own = (spans.state == State.BUSY) & (actor.span_lane == lane)
            busy[lane] += _share(spans.start[own], spans.end[own], edges)
    return busy


def fill(channel: ChannelHistory, edges: Column) -> tuple[Column, Column]:
    """The fewest and the most tokens that the channel held in each bucket."""
    ends = (channel.sender.rows.end, channel.receiver.rows.end)
    times = distinct(edges, *ends, *_streak_starts(channel))
    times = times[times.searchsorted(edges[0]) : times.searchsorted(edges[-1]) + 1]
    level, at = held(channel, times), times.searchsorted(edges[:-1])
    return np.minimum.reduceat(level, at), np.maximum.reduceat(level, at)


def peak(channel: ChannelHistory) -> int:
    """The most tokens that the channel ever held."""
    times = np.concatenate((channel.sender.rows.end, *_streak_starts(channel)))
    capacity = max([channel.info.capacity, *(resize.capacity for resize in channel.resizes)])
    most = channel.info.initial
    for at in range(0, len(times), _WINDOW):
        if most < capacity:
            most = max(most, int(held(channel, times[at : at + _WINDOW]).max()))
    return most


def held(channel: ChannelHistory, times: Column) -> Column:
    """Tokens that were sent and not yet freed. What is beyond the capacity waits in the sender."""
    level = np.minimum(channel.given.before(channel.sender.ended_by(times)), channel.sent)
    level += channel.info.initial - channel.taken.before(channel.receiver.ended_by(times))
    level -= channel.dropped_by(times)
    return np.minimum(np.maximum(level, 0), channel.capacity_at(times))


def matrix(history: History) -> dict[tuple[int, int], tuple[int, int]]:
    """The tokens and the bytes that went from each actor to each other."""
    traffic: dict[tuple[int, int], tuple[int, int]] = {}
    for channel in history.channels:
        pair = channel.info.sender, channel.info.receiver
        tokens, size = traffic.get(pair, (0, 0))
        traffic[pair] = tokens + channel.sent, size + channel.bytes
    return traffic


def _streak_starts(channel: ChannelHistory) -> list[Column]:
    """Within a row the level moves evenly, so it can turn only where a row starts or ends."""
    sender, receiver = channel.sender.rows, channel.receiver.rows
    is_streak = receiver.count > 1
    return [sender.start[sender.count > 1], receiver.start[is_streak], receiver.end[is_streak]]


def _share(start: Column, end: Column, edges: Column) -> Floats:
    """How much of each bucket these sorted, separate intervals cover."""
    return np.diff(covered(start, end, edges)) / np.maximum(np.diff(edges), 1)
