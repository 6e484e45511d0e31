"""What each firing, turn and wake-up would cost by itself, read from a run in which they competed.

A burst's time is its CPU time and the rest. The rest is waiting as far as other lanes can account
for it, by holding the GIL or filling the cores, and that is left out: a replay has waits of its
own. What they cannot account for is sleep.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowrt.profile.simulation import gil
from flowrt.profile.simulation.bursts import Bursts, bursts
from flowrt.profile.simulation.excerpt import Excerpt, Floats
from flowrt.trace.columns import Column
from flowrt.trace.history import History
from flowrt.trace.records import State

#: For a trace that shows none: a turn, and waking a thread. docs/what-if.md has their source.
TURN_NS, WAKING_NS = 8_000.0, 50_000.0
#: A thread cannot leave its core and be back in less time than this.
_SHORTEST_SLEEP_NS = 30_000
#: Less sleep than this, against its CPU time, is the machine's other work, and counts as computing.
_NOISE = 0.3
#: A burst that computes for less than this seldom has the GIL taken from it.
_BRIEF_BURST_NS = 500_000
#: A gap that is so many times the usual one had a wait or a flush of the trace in it.
_OUTLIER = 8
_ENOUGH_SAMPLES = 5


@dataclass(frozen=True)
class Costs:
    #: For one firing of each row.
    computing: Floats
    asleep: Floats
    awaiting: Floats
    not_before: Floats
    #: For each actor.
    gil_share: Floats
    turn: Floats
    overhead: Floats
    is_native: NDArray[np.bool_]
    #: None if the excerpt has too few wake-ups of an idle lane.
    waking: float | None


def costs(history: History, excerpt: Excerpt) -> Costs:
    header, rows, firings = history.header, excerpt.rows, excerpt.firings
    count = len(header.actors)
    is_native = np.zeros(count, bool)
    is_native[[member for region in header.plan.regions for member in region]] = True
    busy = bursts(excerpt, header, is_native)
    share = gil.shares(history, busy, is_native.astype(float))

    def by_actor(values: Floats) -> Floats:
        return np.bincount(rows.actor, values, count).astype(float)

    awaiting = _time_in(excerpt, State.AWAITING, rows.start, rows.end)
    own = np.maximum(rows.length - awaiting, 0)
    ends = excerpt.in_line(busy.actor, busy.end)
    burst = ends.searchsorted(excerpt.in_line(rows.actor, rows.end - own / 2))
    off_core = _off_core(busy, burst, own, firings)
    cpu = own - off_core

    waiting = busy.rivalry(busy.cpu * share[busy.actor])
    waiting += np.maximum(busy.meanwhile(busy.cpu) - (header.machine.cores - 1) * busy.length, 0)
    all_cpu, all_off = by_actor(cpu), by_actor(off_core)
    unexplained = np.maximum(all_off - busy.by_actor(np.minimum(waiting, busy.length)), 0)
    is_plain_python = (share == 1) & (4 * all_cpu > all_off) & _is_seen_holding(history)
    is_brief = all_cpu < _BRIEF_BURST_NS * np.bincount(busy.actor, minlength=count)
    sleeps = (unexplained > _NOISE * all_cpu) & ~is_plain_python
    sleeps |= is_brief & (all_off > 4 * all_cpu)
    noise = np.where(sleeps, 0, unexplained / np.maximum(all_off, 1))

    overhead, turn = _runtime_costs(excerpt, busy, burst, own, is_native)
    # The probes saw the runtime's work too, all of which holds the GIL.
    runtime = np.maximum(busy.by_actor(busy.cpu) - all_cpu, 0)
    share = np.where(share < 1, share - (1 - share) * runtime / np.maximum(all_cpu, 1), 1)
    timed, not_before = _timers(history, excerpt)
    return Costs(
        computing=(cpu + off_core * noise[rows.actor]) / firings,
        asleep=off_core * sleeps[rows.actor] / firings,
        awaiting=(awaiting + timed) * (firings == 1),
        not_before=not_before,
        gil_share=share.clip(0, 1),
        turn=turn,
        overhead=overhead,
        is_native=is_native,
        waking=_waking(busy, turn),
    )


def _is_seen_holding(history: History) -> NDArray[np.bool_]:
    return np.array([2 * actor.gil_free < actor.gil_probes for actor in history.actors])


def _time_in(excerpt: Excerpt, state: State, since: Floats, until: Floats) -> Floats:
    """For each row, how much of a stretch of time its actor spent in `state`."""
    spans, at = excerpt.spans, np.flatnonzero(excerpt.state == state)
    if not len(at):
        return np.zeros(len(since))
    borders = excerpt.in_line(spans.actor[at], np.array([spans.start[at], spans.end[at]]))
    total = spans.length[at].cumsum()
    before, after = (
        np.interp(
            excerpt.in_line(excerpt.rows.actor, times),
            borders.T.ravel(),
            np.array([total - spans.length[at], total]).T.ravel(),
        )
        for times in (since, until)
    )
    return np.where(after - before >= 1, after - before, 0)


def _off_core(busy: Bursts, burst: Column, own: Floats, firings: Column) -> Floats:
    """Lay each burst's time off its core to those of its rows that are long enough to hold it."""
    size = len(busy.cpu) + 1  # The last is for rows whose burst was cut off the trace.
    room = np.maximum(own - _SHORTEST_SLEEP_NS * firings, 0)
    length = np.append(busy.length, 0)
    between = np.maximum(length - np.bincount(burst, own, size) - _SHORTEST_SLEEP_NS, 0)
    all_room = np.maximum(np.bincount(burst, room, size) + between, 1)
    off: Floats = (length - np.append(busy.cpu, 0)) / all_room
    return room * np.minimum(off, 1)[burst]


def _runtime_costs(
    excerpt: Excerpt, busy: Bursts, burst: Column, own: Floats, is_native: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """For each actor, the runtime's time for a firing and for a turn."""
    rows, count = excerpt.rows, len(is_native)
    follows = 1 + np.flatnonzero((np.diff(burst) == 0) & (np.diff(rows.actor) == 0))
    gaps = np.maximum(rows.start[follows] - rows.end[follows - 1], 0)
    gap = _means(rows.actor[follows], gaps, is_native, 0)
    fired = np.bincount(rows.actor, excerpt.firings, count)
    overhead = gap * np.bincount(rows.actor, minlength=count) / np.maximum(fired, 1)

    inside = np.bincount(burst, own + gap[rows.actor], len(busy.cpu) + 1)[:-1]
    inside += np.bincount(burst[follows], gaps - gap[rows.actor[follows]], len(inside) + 1)[:-1]
    margins = _means(busy.actor, np.maximum(busy.length - inside, 0), is_native, 0)
    later, idle_since = _successions(busy)
    was_ready = (busy.ready[later] <= idle_since) & (busy.start[later] >= idle_since)
    changes = (busy.start[later] - idle_since)[was_ready]
    return overhead, margins + _means(busy.actor[later[was_ready]], changes, is_native, TURN_NS)


def _successions(busy: Bursts) -> tuple[Column, Floats]:
    """The bursts that followed another on their lane, and when that one ended."""
    order = np.lexsort((busy.start, busy.lane))
    at = np.flatnonzero(np.diff(busy.lane[order]) == 0)
    return order[at + 1], busy.end[order[at]]


def _means(actor: Column, samples: Floats, is_native: NDArray[np.bool_], default: float) -> Floats:
    """Each actor's mean, or where it has few samples everybody's, with outliers cut down."""
    is_python = ~is_native[actor]
    if is_python.sum() >= _ENOUGH_SAMPLES:
        # A region's long gaps are its bookkeeping, which comes once a slice.
        most = _OUTLIER * max(float(np.median(samples[is_python])), TURN_NS)
        samples = np.where(is_python, np.minimum(samples, most), samples)
        default = float(samples[is_python].mean())
    counts = np.bincount(actor, minlength=len(is_native))
    own = np.bincount(actor, samples, len(is_native)) / np.maximum(counts, 1)
    return np.where((counts >= _ENOUGH_SAMPLES) | is_native, own, default)


def _waking(busy: Bursts, turn: Floats) -> float | None:
    """From the wake-ups of idle lanes. Many also wait for the GIL, so the quick ones count."""
    later, idle_since = _successions(busy)
    woken = later[(busy.ready[later] > idle_since) & (busy.ready[later] < busy.start[later])]
    if len(woken) < 4 * _ENOUGH_SAMPLES:
        return None
    delays = (busy.start - busy.ready - turn[busy.actor])[woken]
    return float(np.quantile(delays, 0.25).clip(WAKING_NS / 10, WAKING_NS * 4))


def _timers(history: History, excerpt: Excerpt) -> tuple[Floats, Floats]:
    """A source's timer keeps to the clock. Another's is a wait that follows its last firing."""
    rows = excerpt.rows
    previous = np.where(np.diff(rows.actor, prepend=-1) == 0, np.roll(rows.end, 1), 0)
    waited = _time_in(excerpt, State.TIMER, previous, rows.start)
    delay, not_before = np.zeros((2, len(waited)))
    for at in np.flatnonzero(waited).tolist():
        actions = history.actors[rows.actor[at]].info.actions
        if not any(actions[excerpt.action[at]].takes):
            if any(any(action.takes) for action in actions):
                delay[at] = waited[at]
            else:
                not_before[at] = rows.start[at]
    return delay, not_before
