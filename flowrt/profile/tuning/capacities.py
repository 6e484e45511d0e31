"""Trading the channels' memory against time, by replays."""

import itertools
import math
import time
from dataclasses import dataclass

import numpy as np

from flowrt.profile.simulation.caches import CACHED_BYTES
from flowrt.profile.simulation.changeable import settable
from flowrt.profile.simulation.model import Model
from flowrt.profile.tuning.least import least, token_bytes, traced_capacities
from flowrt.trace.columns import Column
from flowrt.trace.history import History

#: The engine's for a channel whose capacity is not stated, and a test holds them to that.
DEFAULT_TOKENS, DEFAULT_BYTES = 1024, 32 << 20
#: Full speed is at most so much slower than ample room is. The curve is sought at the others too.
_FULL_SPEED = 1.01
_SLOWER = (1.05, 1.15, 1.3, 1.6)
#: A bisection ends when it is within this share of a capacity.
_COARSENESS = 8
#: The most that a channel is given beyond what its replay needs.
_HEADROOM_BYTES = 4 << 20


@dataclass(frozen=True)
class Point:
    capacities: Column
    bytes: int
    #: Of its replay.
    wall: float


class Channels:
    """Capacities are arrays over a trace's channels, of which only `own` may be changed."""

    def __init__(self, history: History, deadline: float) -> None:
        self.own = np.array(settable(history.header), np.int64)
        self.traced, self._size = traced_capacities(history), token_bytes(history)
        self._tokens = np.array([c.sent + c.info.initial for c in history.channels], np.int64)
        self.least = least(history, deadline)
        wanted = np.maximum(np.minimum(DEFAULT_TOKENS, DEFAULT_BYTES // self._size), 2)
        widest = np.maximum.reduce([self.traced, wanted, self.least.capacities])
        self.ample = self.traced.copy()
        self.ample[self.own] = widest[self.own]

    def cached(self, floor: Column) -> Column:
        """As ample as keeps each channel's tokens in a cache, with none below `floor`."""
        fitting: Column = np.maximum(floor, np.minimum(self.ample, CACHED_BYTES // self._size))
        return fitting

    def bytes_of(self, capacities: Column) -> Column:
        """What each of `own` can hold on this trace."""
        held: Column = (np.minimum(capacities, self._tokens) * self._size)[self.own]
        return held

    def applied(self, model: Model, capacities: Column) -> Model:
        changed = np.flatnonzero(capacities != self.traced)
        return model.with_channels(changed.tolist(), capacity=capacities[changed], may_grow=False)

    def doubled(self, capacities: Column) -> Column:
        """As far as that costs little memory, and there are the tokens to fill it."""
        wider = capacities + np.minimum(capacities, _HEADROOM_BYTES // self._size)
        return np.maximum(capacities, np.minimum(wider, self._tokens))

    def restored(self, capacities: Column, most_bytes: float) -> Column:
        """With as many of those that were cut back at their traced capacities as fit."""
        extra = self.bytes_of(self.traced) - self.bytes_of(capacities)
        cut = np.flatnonzero((capacities < self.traced)[self.own])
        cut = cut[extra[cut].argsort(kind="stable")]
        back = self.own[cut[extra[cut].cumsum() <= most_bytes - self.bytes_of(capacities).sum()]]
        return np.where(np.isin(np.arange(len(capacities)), back), self.traced, capacities)


class Sizing:
    """The capacities of one model. Past its deadline it trims no further."""

    def __init__(self, channels: Channels, model: Model, deadline: float) -> None:
        self._channels, self._model, self._deadline = channels, model, deadline
        self._tried: dict[bytes, Point] = {}

    def point(self, capacities: Column) -> Point:
        if (key := capacities.tobytes()) not in self._tried:
            wall = self._channels.applied(self._model, capacities).run().wall
            self._tried[key] = Point(
                capacities, int(self._channels.bytes_of(capacities).sum()), wall
            )
        return self._tried[key]

    def roomy(self, floor: Column) -> Point:
        """With ample room, unless large tokens lose more by waiting outside the cache."""
        both = self.point(self._channels.ample), self.point(self._channels.cached(floor))
        return min(both, key=lambda own: own.wall)

    def at_full_speed(self, floor: Column) -> Point:
        """The fewest bytes that are found, with no channel below `floor`."""
        roomy = self.roomy(floor)
        limit = _FULL_SPEED * roomy.wall
        for doublings in itertools.count():
            found = self.point(np.minimum(floor << doublings, roomy.capacities))
            if found.wall <= limit:
                break
            if time.monotonic() > self._deadline:
                return roomy
        return self._trimmed(found, floor, limit)

    def with_headroom(self, capacities: Column) -> Column:
        """Real firings vary more than those of one trace, so what only just suffices would not."""
        model, count = self._channels.applied(self._model, capacities), len(capacities)
        ends = model.parts[0].channels[:count]
        crosses = model.lane_of[ends["sender"]] != model.lane_of[ends["receiver"]]
        is_full = model.run().peak[:count] >= capacities
        is_tight = (capacities > self._channels.traced) | (crosses & is_full)
        wider = np.minimum(self._channels.doubled(capacities), self.roomy(capacities).capacities)
        return np.where(is_tight, wider, capacities)

    def curve(self) -> list[Point]:
        """From the smallest that cannot deadlock to the smallest at full speed."""
        floor = self._channels.least.capacities
        lean = found = self.at_full_speed(floor)
        for slower in _SLOWER:
            found = self._trimmed(found, floor, slower * self.roomy(floor).wall)
        points = [self.point(floor)]
        between = (own for own in self._tried.values() if own.bytes < lean.bytes)
        for own in sorted(between, key=lambda own: (own.bytes, own.wall)):
            if own.bytes > points[-1].bytes and own.wall * _FULL_SPEED < points[-1].wall:
                points.append(own)
        return points if lean is points[0] else [*points, lean]

    def _trimmed(self, found: Point, floor: Column, limit: float) -> Point:
        """Each channel in turn, the dearest first, made as small as keeps within `limit`."""
        channels = self._channels
        saving = channels.bytes_of(found.capacities) - channels.bytes_of(floor)
        for at in channels.own[np.argsort(-saving, kind="stable")].tolist():
            too_few, guess = floor[at] - 1, floor[at]
            while (now := found.capacities[at]) - too_few > max(1, now // _COARSENESS):
                if time.monotonic() > self._deadline:
                    return found
                trial = self.point(np.where(np.arange(len(floor)) == at, guess, found.capacities))
                if trial.wall <= limit < math.inf:
                    found = trial
                else:
                    too_few = guess
                guess = (too_few + found.capacities[at]) // 2
        return found
