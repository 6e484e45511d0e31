"""A trace in memory: each actor's firings and spans, and the tokens between them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from flowrt.trace import records
from flowrt.trace.columns import Column, Repeats, Spans
from flowrt.trace.firings import FiringRows, Firings, Narrow
from flowrt.trace.records import ActorInfo, ChannelInfo, Header
from flowrt.trace.tally import NOBODY, Tally, offsets

__all__ = ["NOBODY", "ActorHistory", "ChannelHistory", "History"]


@dataclass(frozen=True)
class ActorHistory:
    info: ActorInfo
    rows: FiringRows
    #: For each output, the size in bytes of each token.
    sizes: list[Repeats]
    spans: Spans
    span_lane: Narrow
    gil_probes: int
    gil_free: int
    gil_held: int
    #: For each output, what a few of its tokens were made of.
    samples: list[list[dict[str, int]]]
    #: What went before a window: firings, and tokens at each port. All else counts from there,
    #: so add these to a number that is shown to the user.
    first_firing: int
    first_taken: list[int]
    first_given: list[int]

    @cached_property
    def fired(self) -> int:
        return int(self.rows.first[-1])

    @property
    def firings(self) -> Firings:
        return Firings(self.rows)

    @cached_property
    def given(self) -> list[Tally]:
        return [Tally.of(self.rows.first, port) for port in self.rows.gave]

    @cached_property
    def acted(self) -> Tally:
        """Runs of firings of one action, which stands in the place of the rate."""
        return Tally.of(self.rows.first, self.rows.action)

    @cached_property
    def taken(self) -> list[Tally]:
        takes = np.array([action.takes for action in self.info.actions], np.int64).T
        return [Tally.of(self.acted.firing, port[self.acted.rate[:-1]]) for port in takes]

    def ended_by(self, times: Column) -> Column:
        return self.rows.ended_by(times)


@dataclass
class ChannelHistory:
    """Tokens are numbered as their output sent them, from 0; initial ones come before that."""

    #: As in the header, but that in a window `initial` is what it held at the start of that.
    info: ChannelInfo
    sender: ActorHistory
    receiver: ActorHistory
    #: The number in the whole run of the token that is 0 here.
    first_token: int
    sent: int
    resizes: list[records.Resized]
    drops: list[records.Dropped]

    @property
    def given(self) -> Tally:
        return self.sender.given[self.info.output]

    @property
    def taken(self) -> Tally:
        """It counts what arrived: the initial tokens first, and none that was dropped."""
        return self.receiver.taken[self.info.input]

    @property
    def bytes(self) -> int:
        firsts = np.minimum(self._size_firsts, self.sent)
        return int(np.diff(firsts).astype(float) @ self.sender.sizes[self.info.output].values)

    def sizes_of(self, tokens: Column) -> Column:
        run = self._size_firsts.searchsorted(tokens, side="right") - 1
        return self.sender.sizes[self.info.output].values[run]

    def consumers(self) -> Column:
        return self.takers(np.arange(self.sent))

    def givers(self, tokens: Column) -> Column:
        """The sender's firing that gave each token, or NOBODY for an initial one."""
        return self.given.firing_of(tokens)

    def takers(self, tokens: Column) -> Column:
        """The receiver's firing that took each token, or NOBODY."""
        before = self._dropped.searchsorted(tokens)
        firings = self.taken.firing_of(tokens - before + self.info.initial)
        return np.where(self._dropped.searchsorted(tokens, side="right") > before, NOBODY, firings)

    def dropped(self) -> Column:
        """The numbers of the tokens that a lossy channel let go of, in order."""
        return self._dropped

    def dropped_by(self, times: Column) -> Column:
        return self._drop_times.searchsorted(times, side="right")

    def capacity_at(self, times: Column) -> Column:
        changed_at, capacities = self.capacities
        return capacities[changed_at.searchsorted(times, side="right")]

    @cached_property
    def capacities(self) -> tuple[Column, Column]:
        """When it changed, and what it was at first and after each change."""
        resizes = sorted(self.resizes, key=lambda resize: resize.time)
        return (
            np.array([resize.time for resize in resizes], np.int64),
            np.array([self.info.capacity, *(resize.capacity for resize in resizes)], np.int64),
        )

    @cached_property
    def _dropped(self) -> Column:
        numbers = [number for drop in self.drops for number in drop.tokens]
        return np.array(sorted(set(numbers)), np.int64)

    @cached_property
    def _drop_times(self) -> Column:
        return np.array(sorted(drop.time for drop in self.drops for _ in drop.tokens), np.int64)

    @cached_property
    def _size_firsts(self) -> Column:
        return offsets(self.sender.sizes[self.info.output].counts)


@dataclass(frozen=True)
class History:
    header: Header
    actors: list[ActorHistory]
    channels: list[ChannelHistory]
    events: list[records.Event]
    values: list[records.Values]
    #: None if the file was cut short, or is still being written.
    end: records.End | None
    #: By actor and action, under `--trace-state`. An action that is not here touches everything.
    touched: dict[tuple[int, int], records.Touched] = field(default_factory=dict)
    device_work: list[records.DeviceWork] = field(default_factory=list)
    #: If this is only the newest part of the run, when that begins. See `window.py`. Events,
    #: values and the end keep the run's own numbers for firings.
    cut_at: int | None = None

    @property
    def status(self) -> records.Status | Literal["truncated"]:
        return self.end.status if self.end else "truncated"

    @cached_property
    def lanes(self) -> int:
        """How many there were in the end. A run may add some to those that it began with."""
        used = (int(actor.span_lane.max(initial=0)) + 1 for actor in self.actors)
        fired_on = (int(actor.rows.lane.max(initial=0)) + 1 for actor in self.actors)
        return max(self.header.plan.lanes, *used, *fired_on)

    @cached_property
    def extent(self) -> tuple[int, int]:
        """From the start of the first firing to the end of the last."""
        fired = [actor.rows for actor in self.actors if actor.fired]
        return (
            min((int(rows.start[0]) for rows in fired), default=0),
            max((int(rows.end[-1]) for rows in fired), default=0),
        )
