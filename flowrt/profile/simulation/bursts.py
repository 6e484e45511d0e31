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
    actors: int

    def by_actor(self, values: Floats) -> Floats:
        return np.bincount(self.actor, values, self.actors).astype(float)

    def meanwhile(self, amounts: Floats) -> Floats:
        """For each burst: how much of the others' amounts, spread over their time, falls in it."""
        lasting = np.flatnonzero((amounts > 0) & (self.end > self.start))
        if not len(lasting):
            return np.zeros(len(amounts))
        rate = amounts[lasting] / self.length[lasting]
        times = np.concatenate((self.start[lasting], self.end[lasting]))
        order = times.argsort()
        times, level = times[order], np.concatenate((rate, -rate))[order].cumsum()
        total = np.concatenate(([0], (level[:-1] * np.diff(times)).cumsum()))
        within = np.interp(self.end, times, total) - np.interp(self.start, times, total)
        others: Floats = np.maximum(within - amounts, 0)
        return others

    def rivalry(self, holding: Floats) -> Floats:
        """For how long others held each burst's GIL, given how long each burst holds its own."""
        return self.meanwhile(holding * self.shares_gil) * self.shares_gil


def bursts(excerpt: Excerpt, header: Header, is_native: Flags) -> Bursts:
    spans, state = excerpt.spans, excerpt.state
    at = np.flatnonzero((state == State.BUSY) & (spans.end > spans.start))
    actor, lane = spans.actor[at], spans.lane[at]
    # Within a region nobody is woken, so a wait for another member is a wait for the lane.
    is_inner = [is_native[own.sender] and is_native[own.receiver] for own in header.channels]
    could_fire = (state == State.QUEUED) | np.array([*is_inner, False])[excerpt.channel]
    could_fire |= (state == State.BUSY) & (spans.end == spans.start) & is_native[spans.actor]
    is_break = ~np.roll(could_fire, 1) | (np.diff(spans.actor, prepend=-1) != 0)
    ready_from = np.maximum.accumulate(np.arange(len(state)) * is_break)
    return Bursts(
        actor,
        spans.start[at],
        spans.end[at],
        lane,
        cpu=excerpt.cpu[at],
        ready=spans.start[ready_from[at]],
        shares_gil=(~np.isin(lane, header.plan.workers) & header.machine.has_gil).astype(np.int64),
        actors=len(header.actors),
    )
