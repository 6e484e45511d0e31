"""What a run suggests about the grain of its network."""

import numpy as np

from flowrt import digraph
from flowrt.profile.analyses import usage
from flowrt.trace.history import ActorHistory, History
from flowrt.trace.records import State
from flowrt.trace.tally import Tally

#: A rate that was seen fewer times than this may be chance.
_ENOUGH = 4
#: The longest cycle of rates that is looked for, in runs of one rate.
_LONGEST_CYCLE = 16
#: About what the runtime and a call add to the recorded time of each Python firing.
_BOOKKEEPING_S = 0.5e-6
#: An actor that is busy for less of the run than this, or fires less, is not worth changing.
_NOTABLE, _OFTEN = 0.02, 1000


def fixed_rate(history: History) -> list[list[str]]:
    """Groups of neighbours whose every port kept one rate, or one short cycle of rates."""
    actors = history.actors
    fixed = (
        at
        for at, own in enumerate(actors)
        if own.fired >= _ENOUGH and all(map(_is_regular, (*own.taken, *own.given)))
    )
    lossless = ((own.sender, own.receiver) for own in history.header.channels if not own.drop)
    groups = sorted(map(sorted, digraph.islands(fixed, lossless)))
    return [[actors[at].info.name for at in group] for group in groups if len(group) > 1]


def too_small(history: History) -> dict[str, float]:
    """Python actors that cost more to run than they do themselves, with their seconds a firing."""
    native = {at for region in history.header.plan.regions for at in region}
    least_s = _NOTABLE * (history.extent[1] - history.extent[0]) / 1e9
    found = {}
    for index, actor in enumerate(history.actors):
        if index not in native and actor.fired >= _OFTEN:
            busy_s, work_s = _busy_s(actor), int((actor.rows.end - actor.rows.start).sum()) / 1e9
            if busy_s >= least_s and work_s - actor.fired * _BOOKKEEPING_S < busy_s / 2:
                found[actor.info.name] = work_s / actor.fired
    return found


def _busy_s(actor: ActorHistory) -> float:
    """From its first firing to its last, which leaves out `start()`."""
    return usage.seconds_in(State.BUSY, actor, (actor.rows.start[0], actor.rows.end[-1]))


def _is_regular(port: Tally) -> bool:
    """A single firing at either end may differ, as `start()` and `finish()` do."""
    rate, count = port.rate[:-1], np.diff(port.firing)
    if count.max() >= port.firing[-1] - (count[0] == 1) - (count[-1] == 1):
        return True
    rate, count = rate[1:-2], count[1:-2]  # The cycles at the ends may be cut short.
    return any(
        np.array_equal(rate[cycle:], rate[:-cycle])
        and np.array_equal(count[cycle:], count[:-cycle])
        for cycle in range(2, min(_LONGEST_CYCLE, len(rate) // _ENOUGH) + 1)
    )
