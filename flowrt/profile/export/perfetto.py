"""A run as a timeline for Perfetto.

A slice is one row of the trace: a firing, or a streak of brief ones that were timed together.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import numpy as np

from flowrt.errors import InputError
from flowrt.profile.analyses import series
from flowrt.profile.export.tracks import Tracks
from flowrt.profile.export.window import NARROW_IT, Window
from flowrt.profile.nodes import lane_title
from flowrt.text import glimpse, plural
from flowrt.trace import device_work
from flowrt.trace.columns import NO_CHANNEL, Column
from flowrt.trace.history import ActorHistory, ChannelHistory, History
from flowrt.trace.records import State
from flowrt.trace.tally import Integers, joined

#: Slices and arrows. Perfetto holds them all in the memory of one browser tab.
MOST_ITEMS = 5_000_000
_BUCKETS = 2000
_BLOCK = 1 << 14

#: For each actor, arrays of rows, each with the number of the arrow that the first row has.
_Ends = dict[int, list[tuple[Column, int]]]


def write(history: History, window: Window, file: IO[bytes]) -> str:
    rows = [window.overlapping(actor.rows.start, actor.rows.end) for actor in history.actors]
    spans = [window.overlapping(actor.spans.start, actor.spans.end) for actor in history.actors]
    jobs = device_work.jobs(history)
    on_gpu = jobs.between(window.start, window.end)
    slices = sum(part.stop - part.start for part in (*rows, *spans)) + len(on_gpu)
    tails: _Ends = defaultdict(list)
    heads: _Ends = defaultdict(list)
    arrows = 0
    _check_size(slices)
    for channel in history.channels:
        sender, receiver = channel.info.sender, channel.info.receiver
        givers, takers = _flows(channel, rows[sender], rows[receiver])
        tails[sender].append((givers, arrows + 1))
        heads[receiver].append((takers, arrows + 1))
        _check_size(slices + (arrows := arrows + len(givers)))

    tracks = Tracks(file)
    root = tracks.add("flowrt")
    _lanes(tracks, tracks.add("Lanes", root), history, spans)
    if len(on_gpu):
        machine = history.header.machine
        card = "simulated: these times are no card's" if machine.gpu_is_simulated else machine.gpu
        _gpu(tracks, tracks.add(f"GPU ({card})", root), jobs, on_gpu)
    parent = tracks.add("Actors", root)
    for index, actor in enumerate(history.actors):
        track = tracks.add(actor.info.name, parent)
        _firings(tracks, track, actor, rows[index], tails[index], heads[index])
        _waits(tracks, tracks.add(f"{actor.info.name} waits", parent), history, actor, spans[index])
    _fill(tracks, tracks.add("Channels", root), history, window)
    _log(tracks, tracks.add("Log", root), history, window)
    firings = sum(
        int(actor.rows.first[part.stop] - actor.rows.first[part.start])
        for actor, part in zip(history.actors, rows, strict=True)
    )
    return f"{plural(firings, 'firing')} and {plural(arrows, 'arrow')}, for ui.perfetto.dev"


def _check_size(items: int) -> None:
    if items > MOST_ITEMS:
        raise InputError(
            f"That is more than {MOST_ITEMS:,} slices and arrows, too many for Perfetto to be of "
            f"use. {NARROW_IT}"
        )


def _flows(channel: ChannelHistory, giving: slice, taking: slice) -> tuple[Column, Column]:
    """The pairs of a sender's and a receiver's row that have a token in common."""
    sender, receiver = channel.sender.rows, channel.receiver.rows
    sent = channel.given.before(sender.first[giving.start : giving.stop + 1]).clip(max=channel.sent)
    arrived = sent - channel.dropped().searchsorted(sent) + channel.info.initial
    taken = channel.taken.before(receiver.first[taking.start : taking.stop + 1])
    cuts = np.union1d(arrived, taken)
    cuts = cuts[(cuts >= max(arrived[0], taken[0])) & (cuts < min(arrived[-1], taken[-1]))]
    givers = arrived.searchsorted(cuts, side="right") - 1 + giving.start
    takers = taken.searchsorted(cuts, side="right") - 1 + taking.start
    # Streaks on two lanes overlap, and Perfetto has no arrow to a slice that began earlier.
    is_onward = sender.start[givers] < receiver.start[takers]
    return givers[is_onward], takers[is_onward]


def _firings(
    tracks: Tracks,
    track: int,
    actor: ActorHistory,
    chosen: slice,
    tails: list[tuple[Column, int]],
    heads: list[tuple[Column, int]],
) -> None:
    rows, names = actor.rows, [action.name for action in actor.info.actions]
    columns = rows.first, rows.first[1:], rows.start, rows.end, rows.action, rows.lane
    for (first, stop, start, end, action, lane), leaving, entering in zip(
        _each(chosen, *columns), _by_row(tails, chosen), _by_row(heads, chosen), strict=True
    ):
        name, details = names[action], {"firing": actor.first_firing + first, "lane": lane}
        if stop - first > 1:
            name, details["firings"] = f"{name} (streak)", stop - first
        tracks.slice(track, start, end, name, details, leaving, entering)


def _by_row(ends: list[tuple[Column, int]], chosen: slice) -> Iterator[list[int]]:
    rows = joined([own for own, _ in ends])
    numbers = joined([np.arange(first, first + len(own)) for own, first in ends])
    order = rows.argsort(kind="stable")
    numbers = numbers[order]
    bounds = rows[order].searchsorted(np.arange(chosen.start, chosen.stop + 1))
    for first, stop in _each(slice(0, len(bounds) - 1), bounds, bounds[1:]):
        yield numbers[first:stop].tolist()


def _waits(
    tracks: Tracks, track: int, history: History, actor: ActorHistory, chosen: slice
) -> None:
    spans, names = actor.spans, [state.name.lower() for state in State]
    for start, end, state, channel in _each(
        chosen, spans.start, spans.end, spans.state, spans.channel
    ):
        if state != State.BUSY:
            known = (
                {} if channel == NO_CHANNEL else {"channel": history.channels[channel].info.name}
            )
            tracks.slice(track, start, end, names[state], known)


def _lanes(tracks: Tracks, parent: int, history: History, chosen: list[slice]) -> None:
    """Each burst, under its actor's name."""
    parts: list[list[Column]] = []
    for index, (actor, own) in enumerate(zip(history.actors, chosen, strict=True)):
        spans = actor.spans
        busy = np.flatnonzero(spans.state[own] == State.BUSY) + own.start
        columns = actor.span_lane, spans.start, spans.end, spans.cpu
        parts.append([np.full(len(busy), index), *(column[busy] for column in columns)])
    actors, lanes, starts, ends, cpus = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((starts, lanes))
    track, current, free_at = 0, -1, 0
    for lane, index, start, end, cpu in _each(
        slice(0, len(order)), *(column[order] for column in (lanes, actors, starts, ends, cpus))
    ):
        if lane != current:
            track, current, free_at = tracks.add(lane_title(history.header, lane), parent), lane, 0
        start = max(start, free_at)  # Slices that overlap on one track would be nested.
        free_at = max(start, end)
        tracks.slice(track, start, free_at, history.actors[index].info.name, {"cpu_ns": cpu})


def _gpu(tracks: Tracks, parent: int, jobs: device_work.Jobs, chosen: Column) -> None:
    for place, kind in enumerate(device_work.KINDS):
        track, free_at = tracks.add(f"{kind}s", parent), 0
        for job in jobs.each(chosen[jobs.kind[chosen] == place]):
            start = max(job.start, free_at)
            free_at = max(start, job.start + job.duration)
            details = {"bytes": job.size, "waited_ns": max(job.start - job.queued, 0)}
            tracks.slice(track, start, free_at, f"{job.actor}: {job.name}", details)


def _fill(tracks: Tracks, parent: int, history: History, window: Window) -> None:
    first, last = history.extent
    edges = series.buckets(history, _BUCKETS, (max(first, window.start), min(last, window.end)))
    for channel in history.channels:
        track = tracks.add(channel.info.name, parent, counts="tokens")
        _, fullest = series.fill(channel, edges)
        for bucket in np.flatnonzero(np.diff(fullest, prepend=-1)):
            tracks.count(track, int(edges[bucket]), int(fullest[bucket]))


def _log(tracks: Tracks, track: int, history: History, window: Window) -> None:
    for event in sorted(history.events, key=lambda event: event.time):
        if window.start <= event.time < window.end:
            facts = {"level": event.level, "actor": event.actor, "firing": event.firing}
            details = {
                key: value if isinstance(value, str) else glimpse(value)
                for key, value in (event.fields | facts).items()
                if value is not None
            }
            tracks.instant(track, event.time, event.event, details)


def _each(chosen: slice, *columns: Integers) -> Iterator[tuple[int, ...]]:
    """Python's own integers, a block at a time."""
    for first in range(chosen.start, chosen.stop, _BLOCK):
        block = slice(first, min(first + _BLOCK, chosen.stop))
        yield from zip(*(column[block].tolist() for column in columns), strict=True)
