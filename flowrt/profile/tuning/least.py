"""The capacities with the fewest bytes under which a trace's firings cannot deadlock.

More room elsewhere cannot free a jam, so any capacities that run widen one of its full channels.
Trying those, fewest bytes first, finds the smallest that run.
"""

import heapq
import itertools
import time
from dataclasses import dataclass

import numpy as np

from flowrt.profile.simulation.changeable import least_capacity, settable
from flowrt.profile.tuning.rehearsal import Rehearsal
from flowrt.trace.columns import Column
from flowrt.trace.history import History

#: Compiled, they take about two seconds.
_MOST_TURNS = 200_000_000


@dataclass(frozen=True)
class Least:
    capacities: Column
    #: If not, time ran out: they run, and smaller ones may too.
    is_smallest: bool


def token_bytes(history: History) -> Column:
    """Each channel's largest token."""
    sizes = (own.sender.sizes[own.info.output].values for own in history.channels)
    return np.array([own.max(initial=1) for own in sizes], np.int64)


def traced_capacities(history: History) -> Column:
    """Where an unstated one was resized, the last."""
    return np.array([own.capacities[1][-1] for own in history.channels], np.int64)


def least(history: History, deadline: float) -> Least:
    """Channels that a user cannot set keep their capacities."""
    rehearsal, weight, own = Rehearsal(history), token_bytes(history), settable(history.header)
    traced, is_own = traced_capacities(history), np.isin(np.arange(len(weight)), own)
    start = traced.copy()
    start[own] = [max(least_capacity(history.header, at), 1) for at in own]
    order, seen = itertools.count(0, -1), set[bytes]()
    trials, is_hurried = [(0, next(order), start, rehearsal.beginning())], False
    while True:
        _, _, capacities, position = heapq.heappop(trials)
        jam = rehearsal.play(position, capacities, _MOST_TURNS - rehearsal.turns)
        if jam is None:
            return Least(np.where(is_own, capacities, traced), not is_hurried)
        if not jam:
            return Least(traced, is_smallest=False)
        # Replicas that jam as they were dealt would have been dealt otherwise.
        fixes = {at: need for at, need in jam.items() if is_own[at]} or jam
        if time.monotonic() > deadline:
            at = min(fixes, key=lambda at: (fixes[at] - capacities[at]) * weight[at])
            fixes, trials, seen = {at: max(fixes[at], capacities[at] * 5 // 4)}, [], set()
            is_hurried = True
        for at, need in fixes.items():
            wider = capacities.copy()
            wider[at] = need
            if wider.tobytes() not in seen:
                seen.add(wider.tobytes())
                cost = int(wider.astype(float) @ weight)
                heapq.heappush(trials, (cost, next(order), wider, position.copy()))
