"""What a run leaves behind: the first and last records of its trace, and its result."""

import platform
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from flowrt.engine.devices.assignment import Assignment
from flowrt.engine.lanes.common import Abort
from flowrt.engine.lanes.placement import Placement, stays
from flowrt.engine.topology import Topology
from flowrt.errors import ActorError, Deadlock
from flowrt.host import cores
from flowrt.plans import as_toml
from flowrt.trace import records
from flowrt.version import VERSION

if TYPE_CHECKING:
    from flowrt.engine.run import Run


@dataclass(frozen=True)
class Result:
    """What a run did."""

    #: From the start of the first firing to the end of the last.
    wall_s: float
    firings: int
    #: None if the run was not traced, or its trace could not be written to the end.
    trace: Path | None
    #: Tokens that were left unread, by channel.
    leftovers: dict[str, int]
    #: The lines that actors gave to `fr.add_summary`.
    summary: tuple[str, ...]


def header(
    topology: Topology, placement: Placement, devices: Assignment, now: int
) -> records.Header:
    """`now` is the trace's time, which has run while actors compiled."""
    index = {node.vertex: node.index for node in topology.nodes}
    regions = [[index[vertex] for vertex in region] for region in placement.together]
    return records.Header(
        flowrt=VERSION,
        started=time.time() - now / 1e9,
        actors=[replace(node.info, stays=stays(node.vertex)) for node in topology.nodes],
        channels=list(map(topology.describe, topology.channels)),
        plan=records.Plan(
            placement.lanes,
            list(placement.lane_of.values()),
            placement.workers,
            regions,
            followed=as_toml(placement.plan) if placement.plan else None,
            lane_limit=placement.limit,
        ),
        machine=records.Machine(
            cores=cores(),
            system=f"{platform.system()} {platform.machine()}",
            python=platform.python_version(),
            has_gil=getattr(sys, "_is_gil_enabled", lambda: True)(),
            gpu=devices.card.name if devices.card else None,
            gpu_is_simulated=bool(devices.card and devices.card.is_simulated),
        ),
    )


def conclude(run: "Run") -> Result:
    """Close the trace, and return the result or raise what ended the run."""
    run.wind_up()
    aborted = run.common.aborted
    leftovers = {} if aborted else run.endings.report_leftovers()
    is_whole = run.writer.close(_end(run.writer.now(), aborted, leftovers))
    if aborted and aborted.error:
        raise aborted.error
    recorders = [node.recorder for node in run.topology.nodes]
    first = min((r.first_start for r in recorders if r.first_start is not None), default=0)
    return Result(
        wall_s=(max(recorder.last_end for recorder in recorders) - first) / 1e9,
        firings=sum(recorder.fired for recorder in recorders),
        trace=run.trace if is_whole else None,
        leftovers=leftovers,
        summary=tuple(run.status.summary),
    )


def _end(now: int, aborted: Abort | None, leftovers: dict[str, int]) -> records.End:
    if aborted is None:
        return records.End(now, "finished", None, None, None, leftovers)
    error = aborted.error
    if isinstance(error, Deadlock):
        return records.End(now, "deadlock", None, None, None, leftovers)
    if not isinstance(error, Exception):
        return records.End(now, "interrupted", None, None, None, leftovers)
    firing = error.firing if isinstance(error, ActorError) else None
    cause = error.__cause__ if isinstance(error, ActorError) and error.__cause__ else error
    return records.End(now, "failed", aborted.culprit, firing, type(cause).__name__, leftovers)
