"""What the runtime itself cost in the traced run: for a firing, a turn, and waking a lane."""

from dataclasses import dataclass

import numpy as np

from flowrt.profile.simulation.bursts import Bursts
from flowrt.profile.simulation.excerpt import Excerpt, Flags
from flowrt.trace.columns import Column
from flowrt.trace.firings import Floats

#: For a trace that shows too few: a turn, and waking a thread. docs/what-if.md has their source.
TURN_NS, WAKING_NS = 15_000.0, 30_000.0
#: Beside other lanes, a gap that is so many times the usual one had a wait for the GIL in it.
_OUTLIER = 8
_ENOUGH_SAMPLES = 5
#: A burst of brief firings takes this many rows to reach its pace, none of them longer than this.
_OPENING_ROWS, _OPENING_NS = 3, 30_000


@dataclass(frozen=True)
class Overheads:
    #: For each actor.
    firing: Floats
    turn: Floats
    #: For each row, the part of its time that is counted in its burst's turn.
    warming_up: Floats
    #: None if there were too few wake-ups of an idle lane.
    waking: float | None


def overheads(
    excerpt: Excerpt, busy: Bursts, burst: Column, own: Floats, is_native: Flags
) -> Overheads:
    """`burst` is each row's, and `own` its time there."""
    rows, actors, size = excerpt.rows, len(is_native), len(busy.cpu) + 1
    has_rivals = len(np.unique(busy.lane)) > 1

    def means(actor: Column, samples: Floats, default: float) -> Floats:
        return _means(actor, samples, is_native, default, has_rivals)

    is_first = (np.diff(burst, prepend=-1) != 0) | (np.diff(rows.actor, prepend=-1) != 0)
    is_first |= burst == len(busy.start)
    is_opening, warming_up = _openings(excerpt, own, is_first, is_native)
    follows = np.flatnonzero(~is_first & ~is_opening)
    gaps = np.maximum(rows.start[follows] - rows.end[follows - 1], 0)
    gap = np.where(is_opening, 0, means(rows.actor[follows], gaps, 0)[rows.actor])
    fired = np.maximum(np.bincount(rows.actor, excerpt.firings, actors), 1)

    accounted = own - warming_up + gap
    accounted[follows] += gaps - gap[follows]
    margins = np.maximum(busy.length - np.bincount(burst, accounted, size)[:-1], 0)
    payer, switches, woken = _between_bursts(busy, is_native)
    switch = means(payer, switches, TURN_NS)
    return Overheads(
        # A replay has no slices, so a region's chores are spread over its firings.
        firing=(np.bincount(rows.actor, gap, actors) + busy.chores) / fired,
        turn=switch + means(busy.actor, margins, 0),
        warming_up=warming_up,
        waking=_waking((busy.start - busy.ready - switch[busy.actor])[woken]),
    )


def _between_bursts(busy: Bursts, is_native: Flags) -> tuple[Column, Floats, Column]:
    """Whose and how long the gaps are in which a lane had work; and the bursts that woke one."""
    order = np.lexsort((busy.start, busy.lane))
    at = np.flatnonzero(np.diff(busy.lane[order]) == 0)
    earlier, later = order[at], order[at + 1]
    idle_since, gap = busy.end[earlier], np.maximum(busy.start[later] - busy.end[earlier], 0)
    is_plain = ~(is_native[busy.actor[earlier]] | is_native[busy.actor[later]])  # Or it has chores.
    had_work = busy.ready[later] <= idle_since
    woken = later[is_plain & ~had_work & (busy.ready[later] < busy.start[later])]
    return busy.actor[later[is_plain & had_work]], gap[is_plain & had_work], woken


def _openings(
    excerpt: Excerpt, own: Floats, is_first: Flags, is_native: Flags
) -> tuple[Flags, Floats]:
    """The rows that open a burst of brief firings, and by how much they are slower than its pace.

    They wake the neighbours and start a streak, once a burst however long that is.
    """
    actor, firings = excerpt.rows.actor, excerpt.firings
    number = np.arange(len(own))
    is_early = number - np.maximum.accumulate(number * is_first) < _OPENING_ROWS
    is_streak = firings > 1

    def by_actor(values: Floats | Column | Flags) -> Floats:
        return np.bincount(actor, values, len(is_native)).astype(float)

    is_brief = (2 * by_actor(firings * is_streak) > by_actor(firings)) & ~is_native
    is_opening = is_brief[actor] & is_early & (is_streak | (own < _OPENING_NS))
    # A streak's first firing carries its bookkeeping, as the quickest of the lone ones show.
    lone = own[is_opening & ~is_streak]
    rest = np.maximum(own - (np.quantile(lone, 0.25) if len(lone) else 0), own / 4)
    pace = by_actor(rest * is_streak) / np.maximum(by_actor(firings - 1), 1)
    steady = np.where(is_streak, rest / np.maximum(firings - 1, 1), pace[actor]) * firings
    return is_opening, np.maximum(own - steady, 0) * is_opening


def _means(
    actor: Column, samples: Floats, is_native: Flags, default: float, has_rivals: bool
) -> Floats:
    """Each actor's mean, or where it has few samples everybody's."""
    is_python = ~is_native[actor]
    if is_python.sum() >= _ENOUGH_SAMPLES:
        if has_rivals:
            most = _OUTLIER * max(float(np.median(samples[is_python])), TURN_NS)
            samples = np.where(is_python, np.minimum(samples, most), samples)
        default = float(samples[is_python].mean())
    counts = np.bincount(actor, minlength=len(is_native))
    own = np.bincount(actor, samples, len(is_native)) / np.maximum(counts, 1)
    return np.where((counts >= _ENOUGH_SAMPLES) | is_native, own, default)


def _waking(delays: Floats) -> float | None:
    """Many wake-ups also wait for the GIL, so the quick ones count."""
    if len(delays) < 4 * _ENOUGH_SAMPLES:
        return None
    return float(np.quantile(delays, 0.25).clip(0, 5 * WAKING_NS))
