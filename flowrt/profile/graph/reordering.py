"""Following data through the merger of a replicated actor, which puts results back in order.

A report that comes early is held, and a later firing sends it on. The dealer's order is in the
trace, so it can be worked out which one did.
"""

from dataclasses import dataclass

import numpy as np

from flowrt.profile.graph.dependencies import NONE, Runs
from flowrt.profile.naming import helpers, served_by
from flowrt.trace.columns import Column
from flowrt.trace.history import NOBODY, ActorHistory, ChannelHistory, History
from flowrt.trace.tally import joined


@dataclass(frozen=True)
class Merger:
    actor: ActorHistory
    #: For each report, in the dealer's order: the firing that took it, and the one that sent it on.
    took: Column
    sent: Column

    def givers(self, output: int) -> Column | None:
        """For each token, the firing that took its report. None unless all gave equally many."""
        given = self.actor.given[output]
        each, rest = divmod(given.total, len(self.took))
        is_even = each and not rest
        if is_even and np.array_equal(given.firing_of(np.arange(0, given.total, each)), self.sent):
            return self.took.repeat(each)
        return None

    def tokens(self, channel: ChannelHistory) -> Runs | None:
        """Edges that lead from those firings, where they are known."""
        if (givers := self.givers(channel.info.output)) is None:
            return None
        takers = channel.consumers()
        return Runs(givers[: channel.sent], takers, np.ones_like(takers)).where(takers != NOBODY)

    def held(self) -> Runs:
        """Where they are not: from a firing that held its report to the one that sent it."""
        outputs = range(len(self.actor.given) - 1)  # The last is for credits.
        if all(self.givers(output) is not None for output in outputs):
            return NONE
        is_silent = sum(self.actor.given[output].rate_of(self.took) for output in outputs) == 0
        runs = Runs(self.took, self.sent, np.ones_like(self.took))
        return runs.where(is_silent & (self.took != self.sent))


def mergers(history: History) -> dict[int, Merger]:
    """By their positions. One is known by its name, and by the credits that it sends its dealer."""
    inputs: dict[int, list[ChannelHistory]] = {}
    for channel in history.channels:
        inputs.setdefault(channel.info.receiver, []).append(channel)
    found, names = {}, {actor.info.name for actor in history.actors}
    for credits in (channel for channel in history.channels if channel.info.control):
        merger, index = credits.sender, credits.info.sender
        served = served_by(merger.info.name, names)
        if not served or helpers(served) != (credits.receiver.info.name, merger.info.name):
            continue
        took, dealt = [], []
        for reports in inputs.get(index, []):
            for jobs in inputs.get(reports.info.sender, [])[:1]:
                held = reports.info.initial  # In a window, reports and jobs that were on their way.
                numbers = np.arange(min(held + reports.sent, reports.taken.total, merger.fired))
                took.append(reports.taken.firing_of(numbers))
                job = jobs.taken.before(reports.givers(numbers - held) + 1) - 1
                dealt.append(jobs.givers(np.where(numbers < held, -1, job - jobs.info.initial)))
        in_order = joined(took)[np.lexsort((joined(took), joined(dealt)))]
        if len(in_order):
            found[index] = Merger(merger, in_order, np.maximum.accumulate(in_order))
    return found
