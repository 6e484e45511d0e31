"""Following each wait back to its root: the actor that was at work while the others stood.

A starved actor waits for its channel's sender, a blocked one for the receiver, and a queued one for
whoever has its lane. Each of those may be waiting in turn. The chains are followed at moments all
over the run, so the cost does not depend on how often they change.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from flowrt.trace.columns import Column
from flowrt.trace.history import History
from flowrt.trace.records import State

Doing = Literal["busy", "awaiting", "timer", "queued", "waking"]

#: With so many moments a share of the run is right to about 1%. A large network gets fewer.
_MOMENTS, _FEWEST_MOMENTS, _MOST_LOOKS = 4096, 200, 2_000_000
_MOST_NAMED = 10
_GOLDEN = (5**0.5 - 1) / 2
_ABSENT = len(State)
_DOING: dict[int, Doing] = {
    State.BUSY: "busy",
    State.AWAITING: "awaiting",
    State.TIMER: "timer",
    State.QUEUED: "queued",
}
_WAITS = (State.STARVED, State.BLOCKED, State.QUEUED)


@dataclass(frozen=True)
class Cause:
    actor: str
    #: "queued" is ready on a lane where nobody is busy, and "waking" is not yet told that it is.
    doing: Doing
    #: The waiting that it caused, summed over the actors that waited.
    waiting_s: float
    #: The share of the run in which somebody waited for it.
    share: float
    #: Those that waited longest, and for how long.
    held_up_s: dict[str, float]


def root_causes(history: History) -> list[Cause]:
    """The largest few, largest first."""
    start, end = history.extent
    if start == end:
        return []
    names = [actor.info.name for actor in history.actors]
    count = min(max(_MOST_LOOKS // len(names), _FEWEST_MOMENTS), _MOMENTS)
    steps = np.arange(count)  # Uneven within their buckets, or they could beat with the run.
    moments = start + ((steps + steps * _GOLDEN % 1) * (end - start) / count).astype(np.int64)
    state, until, awaited = _snapshots(history, moments)
    root = _roots(awaited, until)

    waiter, moment = np.nonzero(np.isin(state, _WAITS) & (root != np.arange(len(names))[:, None]))
    culprit = root[waiter, moment]
    doing = state[culprit, moment]
    cause = culprit * (_ABSENT + 1) + np.where(np.isin(doing, list(_DOING)), doing, _ABSENT)
    totals, each_s = np.bincount(cause), (end - start) / count / 1e9
    causes = []
    for key in _largest(totals):
        own = cause == key
        waited = np.bincount(waiter[own])
        causes.append(
            Cause(
                actor=names[key // (_ABSENT + 1)],
                doing=_DOING.get(key % (_ABSENT + 1), "waking"),
                waiting_s=int(totals[key]) * each_s,
                share=int(np.count_nonzero(np.bincount(moment[own]))) / count,
                held_up_s={names[at]: int(waited[at]) * each_s for at in _largest(waited)},
            )
        )
    return causes


def _snapshots(history: History, moments: Column) -> tuple[Column, Column, Column]:
    """By actor and moment: its state, until when, and whom it waits for, or else itself."""
    shape = len(history.actors), len(moments)
    state, channel = np.full(shape, _ABSENT), np.full(shape, -1)
    until, lane = np.zeros((2, *shape), np.int64)
    for index, actor in enumerate(history.actors):
        spans = actor.spans
        if len(spans.start):
            at = spans.start.searchsorted(moments, side="right") - 1
            until[index] = spans.end[at]
            state[index] = np.where((at >= 0) & (moments < until[index]), spans.state[at], _ABSENT)
            channel[index], lane[index] = spans.channel[at], actor.span_lane[at]

    awaited = np.arange(shape[0]).repeat(shape[1]).reshape(shape)
    ends = np.array([(c.info.sender, c.info.receiver) for c in history.channels]).reshape(-1, 2)
    for waiting, far_end in ((State.STARVED, ends[:, 0]), (State.BLOCKED, ends[:, 1])):
        own = (state == waiting) & (channel >= 0)
        awaited[own] = far_end[channel[own]]
    holder = np.full((history.lanes, shape[1]), -1, np.int32)
    busy, moment = np.nonzero(state == State.BUSY)
    holder[lane[busy, moment], moment] = busy
    queued, moment = np.nonzero(state == State.QUEUED)
    ahead = holder[lane[queued, moment], moment]
    awaited[queued, moment] = np.where(ahead >= 0, ahead, queued)
    return state, until, awaited


def _roots(awaited: Column, until: Column) -> Column:
    """Where each chain ends. Of a circle, that is the actor whose wait ends first."""
    actors, moments = awaited.shape
    # One moment after another in a flat array, so that a chain stays within the cache.
    onward, ends = (awaited + actors * np.arange(moments)).T.ravel(), until.T.ravel()
    soonest = np.arange(len(onward))  # Of those on the way to `onward`, which doubles.
    for _ in range(actors.bit_length()):
        further = onward[onward]
        if np.array_equal(further, onward):
            break
        rival = soonest[onward]
        soonest = np.where(ends[rival] < ends[soonest], rival, soonest)
        onward = further
    roots: Column = (soonest[onward] % actors).reshape(moments, actors).T
    return roots


def _largest(counts: Column) -> list[int]:
    return [int(at) for at in np.argsort(-counts, kind="stable")[:_MOST_NAMED] if counts[at]]
