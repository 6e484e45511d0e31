"""How much of each actor's computing holds the GIL.

A probe says that the GIL was held while an actor was busy, not by whom. So each actor's rate of
such probes is the sum of its own holding and that of the lanes beside it, and we solve for the
shares. Holds that outlast a probe's patience are plain Python's, which keeps the others waiting: so
they are laid first to whoever waited least. The brief ones are shared out in proportion.
"""

import numpy as np

from flowrt.profile.simulation.bursts import Bursts
from flowrt.profile.simulation.excerpt import Flags
from flowrt.trace.firings import Floats
from flowrt.trace.history import History

#: Others are taken to hold the GIL: those beyond the busiest, and those hardly seen computing.
_MOST_ACTORS, _ENOUGH_PROBES = 24, 2.5
_LEAST_SHARE = 0.02
#: Above this, the probes that found it free are put down to chance.
_ALWAYS = 0.85


def shares(history: History, bursts: Bursts, is_native: Flags, is_python: Flags) -> Floats:
    """For each actor, the share of its bursts' CPU time."""
    share: Floats = np.where(is_native, 0.0, 1.0)
    counts = [(actor.gil_probes, actor.gil_free, actor.gil_held) for actor in history.actors]
    probes, free, held = np.array(counts, float).T
    cpu, busy = bursts.by_actor(bursts.cpu), np.maximum(bursts.by_actor(bursts.length), 1)
    density = cpu / busy
    seen = np.flatnonzero((probes * density >= _ENOUGH_PROBES) & ~is_native & ~is_python)
    seen = seen[np.argsort(-cpu[seen])[:_MOST_ACTORS]]
    seen = seen[np.argsort(-density[seen], kind="stable")]
    if not len(seen):
        return share

    def beside(weights: Floats) -> Floats:
        return (bursts.by_actor(bursts.rivalry(bursts.cpu * weights[bursts.actor])) / busy)[seen]

    share[seen] = 0
    overlap = np.diag(density[seen])
    by_the_rest = np.zeros(len(seen))
    if len(np.unique(bursts.lane)) > 1:
        overlap += np.array([beside(1.0 * (np.arange(len(share)) == one)) for one in seen]).T
        by_the_rest = beside(share) + (bursts.by_actor(bursts.behind_regions) / busy)[seen]
    held_rate = np.maximum(held[seen] / probes[seen] - by_the_rest, 0)
    # A loaded machine makes a probe late too.
    long_rate = np.minimum(1 - free[seen] / probes[seen], held_rate)

    long = np.zeros(len(seen))
    for at, row in enumerate(overlap):
        unexplained = long_rate[at] - row @ long
        long[at] = min(unexplained / row[at], 1) if unexplained > 0.15 * long_rate[at] else 0
    solved = np.maximum(long, _LEAST_SHARE)
    for _ in range(30):
        ratio = held_rate / np.maximum(overlap @ solved, 1e-9)
        solved = (solved * (probes[seen] * ratio @ overlap) / (probes[seen] @ overlap)).clip(0, 1)
    share[seen] = np.where(solved > _ALWAYS, 1, solved)
    return share
