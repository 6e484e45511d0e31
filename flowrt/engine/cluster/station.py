"""The Ray actor that a worker lives in. One that has ended a run cleanly can serve another.

The caller of a run is no actor, so it both gives to a station and takes from it. Two stations take
from each other.
"""

import contextlib
import io
import os
import queue
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray

from flowrt import unclosed
from flowrt.engine import pool
from flowrt.engine.cluster import shipping
from flowrt.engine.cluster.link import RayLink, Sealed, taken_from
from flowrt.engine.devices import choice
from flowrt.engine.processes import worker
from flowrt.engine.processes.link import Link
from flowrt.engine.processes.site import PARENT
from flowrt.engine.troupe import Troupe
from flowrt.errors import InputError
from flowrt.logs import Logger
from flowrt.text import few
from flowrt.trace import events
from flowrt.trace.writer import Writer
from flowrt.version import VERSION

log = Logger(__name__)

#: A call takes the GIL several times, and would wait Python's 5 ms for it at each.
_SWITCH_INTERVAL_S = 0.0005


@dataclass(frozen=True)
class Job:
    shipment: shipping.Shipment
    lane: int
    #: The reading of the worker's clock that is time zero in the trace.
    zero: int
    #: The largest record that the trace takes. None if there is no trace.
    largest_record: float | None
    #: The caller's working folder, which a node may have too.
    folder: str


class Station:
    def open(self, sites: set[int]) -> tuple[str, str]:
        """Make ready for a run. Gives flowrt's version here, and the node."""
        self._writer = Writer(None)
        self._links = {site: RayLink(self._writer) for site in sites}
        self._given: queue.SimpleQueue[Sealed | None] = queue.SimpleQueue()
        return VERSION, ray.get_runtime_context().get_node_id()

    def read_clocks(self) -> tuple[int, int]:
        return time.perf_counter_ns(), time.process_time_ns()

    def sample(self, size: int) -> Any:
        return np.zeros(size, np.uint8)

    def card(self) -> tuple[str, bool]:
        """The GPU's name, and whether it is simulated."""
        if lack := choice.what_is_missing():
            raise InputError(lack)
        from flowrt.engine.devices import gpu

        return gpu.card().name, gpu.card().is_simulated

    def give(self, sealed: Sealed | None) -> None:
        self._given.put(sealed)

    def take(self, site: int) -> Sealed | None:
        return self._links[site].take()

    def work(self, job: Job, peers: dict[int, Any]) -> bool:
        """Be a worker until the parent closes its link. True if nothing of the run is left here."""
        links, parent = self._links, self._parent()
        parent.arrivals = iter(self._given.get, None)
        for site, station in peers.items():
            links[site].arrivals = taken_from(station, job.lane)
        self._writer.zero = job.zero
        if job.largest_record is not None:
            self._writer.largest_record = job.largest_record
            worker.divert(self._writer, parent)
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        sys.breakpointhook = _no_breakpoint
        with contextlib.suppress(OSError):
            os.chdir(job.folder)
        pool.keep_freed_memory()
        try:
            with (
                contextlib.redirect_stdout(_Forwarded("stdout", self._parent)),
                contextlib.redirect_stderr(_Forwarded("stderr", self._parent)),
                job.shipment.sources.importable(),
            ):
                is_clean = self._serve(job)
        finally:
            for link in links.values():
                link.close()
        for link in links.values():
            if link.reader:
                link.reader.join()
        return is_clean

    def _parent(self) -> RayLink:
        return self._links[PARENT]

    def _serve(self, job: Job) -> bool:
        try:
            setup = shipping.unpack(job.shipment)
            with events.scoped(events.Scope(setup.console)):
                troupe = Troupe(setup, self._writer)
        except Exception as error:  # An actor does not arrive, or does not compile.
            worker.tell_of_failure(parent := self._parent(), error, None)
            parent.report("done", [], [])
            parent.flush()
            for _ in parent.arrivals:
                pass
            return False
        with troupe.bound():
            if stale := job.shipment.sources.stale_globals():
                log.warning(
                    f"a Ray worker imports modules afresh, and has another {few(stale)} than the "
                    "caller. Pass what the program changes to its actors, as settings"
                )
            own = worker.Worker(troupe, job.lane, dict(self._links))
            own.serve(own.dismiss, save_files=lambda: unclosed.flush(unclosed.find()))
        return not troupe.left_lanes_behind


def _no_breakpoint(*_: object, **__: object) -> None:
    log.warning("breakpoint() has no terminal on a Ray worker. Use .pinned(), or leave out --ray")


class _Forwarded(io.StringIO):
    """Stands for one of the caller's streams, which gets whole lines.

    A log handler may keep it beyond its run, so it asks each time for the link to the parent.
    """

    def __init__(self, name: str, parent: Callable[[], Link]) -> None:
        super().__init__()
        self._name, self._parent = name, parent
        self._pieces: list[str] = []

    def write(self, text: str) -> int:
        self._pieces.append(text)
        if "\n" in text:
            self.flush()
        return len(text)

    def flush(self) -> None:
        pieces, self._pieces = self._pieces, []
        if pieces:
            parent = self._parent()
            parent.report("output", self._name, "".join(pieces))
            parent.flush()
