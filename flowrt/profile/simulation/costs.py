"""What each firing would cost by itself, read from a run in which they competed.

A burst's time is its CPU time and the rest. The rest is waiting as far as other lanes can account
for it, by holding the GIL or filling the cores, and that is left out: a replay has waits of its
own. What they cannot account for is sleep.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from flowrt.profile.simulation import gil
from flowrt.profile.simulation.bursts import Bursts, bursts
from flowrt.profile.simulation.excerpt import Excerpt, Flags
from flowrt.profile.simulation.overheads import Overheads, overheads
from flowrt.trace.columns import Column
from flowrt.trace.firings import Floats
from flowrt.trace.history import NOBODY, ChannelHistory, History
from flowrt.trace.records import State

#: A thread cannot leave its core and be back in less time than this.
_SHORTEST_SLEEP_NS = 30_000
#: Less sleep than this, against its CPU time, is the machine's other work, and counts as computing.
_NOISE = 0.3
#: A burst that computes for less than this seldom has the GIL taken from it.
_BRIEF_BURST_NS = 500_000
#: Firings that compute for less than this are plain Python, however a busy machine makes them look.
_TINY_NS = 5_000
#: A firing that follows its token this closely was woken by that, and not by a timer.
_WOKEN_NS = 1_000_000


@dataclass(frozen=True)
class Costs:
    #: For one firing of each row.
    computing: Floats
    asleep: Floats
    awaiting: Floats
    delay: Floats
    not_before: Floats
    #: For each actor.
    gil_share: Floats
    region: Column
    runtime: Overheads


def costs(history: History, excerpt: Excerpt) -> Costs:
    header, rows, firings = history.header, excerpt.rows, excerpt.firings
    count = len(header.actors)
    region = np.zeros(count, np.int64)
    for number, members in enumerate(header.plan.regions, 1):
        region[members] = number
    is_native = region > 0
    busy = bursts(excerpt, header, is_native)

    def by_actor(values: Floats | Column) -> Floats:
        return np.bincount(rows.actor, values, count).astype(float)

    is_tiny = (busy.by_actor(busy.cpu) < _TINY_NS * by_actor(firings)) & ~is_native
    share = gil.shares(history, busy, is_native, is_tiny)

    awaiting = _time_in(excerpt, State.AWAITING, rows.start, rows.end)
    own = np.maximum(rows.length - awaiting, 0)
    middles = excerpt.in_line(rows.actor, rows.end - own / 2)
    burst = excerpt.in_line(busy.actor, busy.end).searchsorted(middles)
    starts = np.append(excerpt.in_line(busy.actor, busy.start), np.inf)
    burst[starts[burst] > middles] = len(busy.start)  # Its burst is not in the trace.
    off_core = _off_core(busy, burst, own, firings)
    cpu = own - off_core

    waiting = busy.rivalry(busy.cpu * share[busy.actor]) + busy.behind_regions
    cores = header.machine.cores + sum(node.cores for node in header.nodes[1:])
    waiting += np.maximum(busy.meanwhile(busy.cpu) - (cores - 1) * busy.length, 0)
    all_cpu, all_off = by_actor(cpu), by_actor(off_core)
    unexplained = np.maximum(all_off - busy.by_actor(np.minimum(waiting, busy.length)), 0)
    is_plain_python = (share == 1) & (4 * all_cpu > all_off) & _is_seen_holding(history)
    is_brief = all_cpu < _BRIEF_BURST_NS * np.bincount(busy.actor, minlength=count)
    sleeps = (unexplained > _NOISE * all_cpu) & ~is_plain_python
    sleeps |= is_brief & (all_off > 4 * all_cpu)
    sleeps &= ~is_tiny | (all_off > 10 * all_cpu)
    noise = np.where(sleeps, 0, unexplained / np.maximum(all_off, 1))

    runtime = overheads(excerpt, busy, burst, own, region, header)
    cpu = np.maximum(cpu - runtime.warming_up, 0)
    # The probes saw the runtime's work too, all of which holds the GIL.
    between = np.maximum(busy.by_actor(busy.cpu) - all_cpu, 0)
    share = np.where(share < 1, share - (1 - share) * between / np.maximum(all_cpu, 1), 1)
    delay, not_before = _timers(history, excerpt)
    return Costs(
        computing=(cpu + off_core * noise[rows.actor]) / firings,
        asleep=off_core * sleeps[rows.actor] / firings,
        awaiting=awaiting * (firings == 1),
        delay=delay * (firings == 1),
        not_before=not_before,
        gil_share=share.clip(0, 1),
        region=region,
        runtime=runtime,
    )


def _is_seen_holding(history: History) -> Flags:
    """All but always, as plain Python is. One that also sleeps leaves the GIL free meanwhile."""
    return np.array([5 * actor.gil_free < actor.gil_probes for actor in history.actors])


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
    room: Floats = own * (own > _SHORTEST_SLEEP_NS * firings)
    length = np.append(busy.length, 0)
    between = np.maximum(length - np.bincount(burst, own, size) - _SHORTEST_SLEEP_NS, 0)
    all_room = np.maximum(np.bincount(burst, room, size) + between, 1)
    off: Floats = (length - np.append(busy.cpu, 0)) / all_room
    return room * np.minimum(off, 1)[burst]


def _timers(history: History, excerpt: Excerpt) -> tuple[Floats, Floats]:
    """A source's timer keeps to the clock. Another's is a wait, from when its tokens were there."""
    rows = excerpt.rows
    previous = np.where(np.diff(rows.actor, prepend=-1) == 0, np.roll(rows.end, 1), 0)
    waited = _time_in(excerpt, State.TIMER, previous, rows.start)
    delay, not_before = np.zeros((2, len(waited)))
    inputs = defaultdict(list)
    for channel in history.channels if waited.any() else []:
        inputs[channel.info.receiver].append(channel)
    for actor in np.unique(rows.actor[waited > 0]).tolist():
        first, stop = rows.actor.searchsorted([actor, actor + 1])
        at = first + np.flatnonzero(waited[first:stop])
        if not inputs[actor]:
            not_before[at] = rows.start[at]
            continue
        firings = history.actors[actor].rows.first[excerpt.chosen[actor].start + at - first]
        arrived = np.max([_arrival(channel, firings) for channel in inputs[actor]], axis=0)
        since = np.minimum(rows.start[at] - (arrived - excerpt.window.start), waited[at])
        delay[at] = since * (since > _WOKEN_NS)
    return delay, not_before


def _arrival(channel: ChannelHistory, firings: Column) -> Column:
    """When the last token was sent that the receiver had taken by the end of these firings."""
    givers = channel.givers(channel.taken.before(firings + 1) - 1 - channel.info.initial)
    times = np.zeros(len(firings), np.int64)
    times[givers != NOBODY] = channel.sender.firings[givers[givers != NOBODY]].end
    return times
