"""The busy spans of an excerpt, and what other lanes did during each."""

from dataclasses import dataclass

import numpy as np

from flowrt.profile.simulation.excerpt import Excerpt, Flags, Intervals
from flowrt.trace.columns import Column
from flowrt.trace.firings import Floats
from flowrt.trace.records import Header, State


@dataclass(frozen=True)
class Bursts(Intervals):
    cpu: Floats
    #: When its actor could have begun it.
    ready: Floats
    #: Whether its lane has its GIL in common with the others.
    shares_gil: Column
    #: For how long the Python between a region's slices held its GIL.
    behind_regions: Floats
    #: For each actor, its CPU time in that Python.
    chores: Floats
    actors: int

    def by_actor(self, values: Floats) -> Floats:
        return np.bincount(self.actor, values, self.actors).astype(float)

    def meanwhile(self, amounts: Floats) -> Floats:
        """For each burst: how much of the others' amounts, spread over their time, falls in it."""
        within = _falling_in(self.start, self.end, self, amounts)
        others: Floats = np.maximum(within - amounts, 0)
        return others

    def rivalry(self, holding: Floats) -> Floats:
        """For how long others held each burst's GIL, given how long each burst holds its own."""
        return self.meanwhile(holding * self.shares_gil) * self.shares_gil


def _falling_in(start: Floats, end: Floats, sources: Intervals, amounts: Floats) -> Floats:
    """How much of the sources' amounts, each spread over its time, is between `start` and `end`."""
    lasting = np.flatnonzero((amounts > 0) & (sources.end > sources.start))
    if not len(lasting):
        return np.zeros(len(start))
    rate = amounts[lasting] / sources.length[lasting]
    times = np.concatenate((sources.start[lasting], sources.end[lasting]))
    order = times.argsort()
    times, level = times[order], np.concatenate((rate, -rate))[order].cumsum()
    total = np.concatenate(([0], (level[:-1] * np.diff(times)).cumsum()))
    within: Floats = np.interp(end, times, total) - np.interp(start, times, total)
    return within


def _has_firings(excerpt: Excerpt) -> Flags:
    """For each span."""
    rows, spans = excerpt.rows, excerpt.spans
    middles = excerpt.in_line(rows.actor, rows.end - rows.length / 2)
    first = middles.searchsorted(excerpt.in_line(spans.actor, spans.start))
    found: Flags = first < middles.searchsorted(excerpt.in_line(spans.actor, spans.end), "right")
    return found


def bursts(excerpt: Excerpt, header: Header, is_native: Flags) -> Bursts:
    """The Python between a region's slices is no burst, but a chore of the member that ran it."""
    spans, state = excerpt.spans, excerpt.state
    is_chore = (state == State.BUSY) & is_native[spans.actor] & ~_has_firings(excerpt)
    at = np.flatnonzero((state == State.BUSY) & (spans.end > spans.start) & ~is_chore)
    actor, lane = spans.actor[at], spans.lane[at]
    shares_gil = ~np.isin(spans.lane, header.plan.workers) & header.machine.has_gil
    holding = excerpt.cpu * (is_chore & shares_gil)
    # Within a region nobody is woken, so a wait for another member is a wait for the lane.
    is_inner = [is_native[own.sender] and is_native[own.receiver] for own in header.channels]
    could_fire = (state == State.QUEUED) | np.array([*is_inner, False])[excerpt.channel]
    could_fire |= is_chore
    is_break = ~np.roll(could_fire, 1) | (np.diff(spans.actor, prepend=-1) != 0)
    ready_from = np.maximum.accumulate(np.arange(len(state)) * is_break)
    return Bursts(
        actor,
        spans.start[at],
        spans.end[at],
        lane,
        cpu=excerpt.cpu[at],
        ready=spans.start[ready_from[at]],
        shares_gil=shares_gil[at].astype(np.int64),
        behind_regions=_falling_in(spans.start[at], spans.end[at], spans, holding) * shares_gil[at],
        chores=np.bincount(spans.actor, excerpt.cpu * is_chore, len(header.actors)).astype(float),
        actors=len(header.actors),
    )
