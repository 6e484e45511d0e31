"""Where a run's time went: to the program's own work, to copies, or to flowrt."""

from dataclasses import dataclass

import numpy as np

from flowrt.trace.columns import Column
from flowrt.trace.history import ActorHistory, History
from flowrt.trace.records import State


@dataclass(frozen=True)
class Split:
    """Seconds, summed over the lanes and the GPU."""

    #: In the firings of CPU actors, and in kernels.
    compute_s: float
    #: In copies to and from the GPU. Between lanes nothing is copied.
    transfer_s: float
    #: The rest of the time in which a lane had an actor ready: turns, waking, tracing, launches.
    runtime_s: float
    #: What lanes spent with no actor ready.
    idle_s: float

    def share(self, seconds: float) -> float:
        """Of the time in which there was something to do."""
        return seconds / (self.compute_s + self.transfer_s + self.runtime_s or 1)


def split(history: History, lanes: int) -> Split:
    """`lanes` is how many the run was allowed. One that it had no use for was idle."""
    begin, end = history.extent
    engaged = sum(_engaged(history, lane) for lane in range(history.lanes))
    computing = sum(_firing(actor) for actor in history.actors if actor.info.device == "cpu")
    kernels = sum(sum(work.duration) for work in history.device_work if work.kind == "kernel")
    copies = sum(sum(work.duration) for work in history.device_work if work.kind != "kernel")
    return Split(
        compute_s=(computing + kernels) / 1e9,
        transfer_s=copies / 1e9,
        runtime_s=max(engaged - computing, 0) / 1e9,
        idle_s=(max(lanes, history.lanes) * (end - begin) - engaged) / 1e9,
    )


def _firing(actor: ActorHistory) -> int:
    awaiting = (actor.spans.end - actor.spans.start)[actor.spans.state == State.AWAITING]
    return max(int((actor.rows.end - actor.rows.start).sum() - awaiting.sum()), 0)


def _engaged(history: History, lane: int) -> int:
    """For how long some actor of the lane was firing, or ready to."""
    starts, ends = [], []
    for actor in history.actors:
        own = (actor.span_lane == lane) & np.isin(actor.spans.state, [State.BUSY, State.QUEUED])
        starts.append(actor.spans.start[own].clip(*history.extent))
        ends.append(actor.spans.end[own].clip(*history.extent))
    return _union(np.concatenate(starts), np.concatenate(ends))


def _union(start: Column, end: Column) -> int:
    """The length that these intervals cover. Which start goes with which end does not matter."""
    start, end = np.sort(start), np.sort(end)
    start[1:] = np.maximum(start[1:], end[:-1])
    return int((end - start).sum())
