"""One run of a network, from its set-up to the last record of its trace."""

import contextlib
import math
import os
import platform
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import structlog
import trio

from flowrt.engine import capture as capturing
from flowrt.engine import failure, placement, signals, status
from flowrt.engine.debugger import Debugger
from flowrt.engine.ending import Endings
from flowrt.engine.lane import Lane
from flowrt.engine.life import Life
from flowrt.engine.node import Node, clock
from flowrt.engine.parking import Activity, Roster
from flowrt.engine.supervisor import Supervisor
from flowrt.engine.topology import Topology
from flowrt.errors import ActorError, Deadlock
from flowrt.model.checks import checked_graph
from flowrt.model.network import Network
from flowrt.trace import events, folder, records
from flowrt.trace.writer import Writer
from flowrt.version import VERSION

log = structlog.get_logger()

TraceTarget = bool | str | os.PathLike[str]
OnSignal = Literal["stop", "drain"]


@dataclass(frozen=True)
class Result:
    """What a run did."""

    #: From the start of the first firing to the end of the last.
    wall_s: float
    firings: int
    trace: Path | None
    #: Tokens that were left unread, by channel.
    leftovers: dict[str, int]
    #: The lines that actors gave to `fr.summarise`.
    summary: tuple[str, ...]


class Run:
    def __init__(
        self,
        network: Network,
        *,
        lanes: int | None,
        trace: TraceTarget,
        console: events.Console,
        capture: Iterable[str] = (),
        native: bool = True,
    ) -> None:
        self._graph = graph = checked_graph(network)
        captured = capturing.choose(graph, capture, is_traced=trace is not False)
        if not native:
            for vertex in graph.vertices:
                vertex.actor._part.native = False
        plan = placement.place(graph, lanes)
        self.console, self.status = console, status.Status()
        with events.scoped(events.Scope(console)):
            self.trace, file = folder.create(trace)
        self.writer = Writer(file)
        started = time.time()

        self.supervisor = Supervisor(self, len(graph.vertices))
        self._activity = Activity(on_quiet=lambda: self.supervisor.call(self._on_quiet))
        self.lanes = [Lane(number, self, Roster(self._activity)) for number in range(plan.lanes)]
        rosters = [lane.roster for lane in self.lanes]
        self.topology = Topology(
            graph, plan.placement, rosters, self.writer, narrates=console.shows("debug")
        )
        lives = {
            node: Life(node, self, self.lanes[node.recorder.lane]) for node in self.topology.nodes
        }
        for node, life in lives.items():
            life.lane.lives.append(life)
            node.part.has_run = True
            if node.name in captured:
                node.show_to(capturing.Capture(self.writer))
        self.debugger = Debugger(self)
        self.endings = Endings(self.topology, lambda node: lives[node].interrupt())

        #: Whether every actor has started, so that they may fire, and since when.
        self.has_begun, self.began_at = False, 0
        self.is_aborted, self.aborted_at = False, math.inf
        self.was_signalled = self.output_was_closed = self.left_lanes_behind = False
        self._error: BaseException | None = None
        self._culprit: Node | None = None
        self._is_draining = False
        self._lock = threading.RLock()  # A signal handler may interrupt the thread that holds it.
        with events.scoped(events.Scope(console)):
            self._write_header(started, plan)

    def run(self, on_signal: OnSignal) -> Result:
        """Run with every lane on a thread of its own, while this thread supervises."""
        with self._bound(), signals.handled_by(lambda: self._on_signal(on_signal)):
            try:
                for lane in self.lanes:
                    lane.start_thread()
                self._supervise()
            except BaseException as error:  # From a signal handler of the program's own, say.
                self.abort(error)
                self._supervise()
            return self._conclude()

    async def run_async(self) -> Result:
        """Run with the first lane in the caller's Trio loop, so that its actors can share that."""
        with self._bound():
            for lane in self.lanes[1:]:
                lane.start_thread()

            async def supervise() -> None:
                with trio.CancelScope(shield=True):
                    # Not the default limiter: the caller's own threads may be using all of it.
                    await trio.to_thread.run_sync(self._supervise, limiter=trio.CapacityLimiter(1))

            with contextlib.suppress(BaseException):  # The lane has passed it on to `abort`.
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(supervise)
                    await self.lanes[0].serve()
            return self._conclude()

    def fail(self, error: BaseException, node: Node) -> None:
        if failure.is_closed_output(error.__cause__ or error):
            failure.silence_output()
            self.output_was_closed = True
            self.abort(None)
        else:
            self.abort(error, node)

    def abort(self, error: BaseException | None, culprit: Node | None = None) -> None:
        """End the run now, from any thread. The first reason is the one that counts."""
        with self._lock:
            if self.is_aborted:
                return
            self._error, self._culprit = error, culprit
            self.aborted_at, self.is_aborted = time.monotonic(), True
        for lane in self.lanes:
            lane.cancel()
        self.supervisor.notify()

    def _supervise(self) -> None:
        self.left_lanes_behind = not self.supervisor.supervise()

    def _on_signal(self, on_signal: OnSignal) -> None:
        if on_signal == "drain" and not self._is_draining and not self.is_aborted:
            self._is_draining = True
            self.supervisor.call(lambda: log.info("draining; another signal stops at once"))
            self._graph.networks[0].stop()
        else:
            self.was_signalled = True
            self.abort(KeyboardInterrupt())

    def _on_quiet(self) -> None:
        if self.is_aborted or self._activity.awake:
            return
        if not self.has_begun:
            self.began_at, self.has_begun = clock(), True
            for node in sorted(self.topology.nodes, key=self.topology.rank.__getitem__):
                node.parking.wake()
            return
        try:
            self.endings.resolve_quiet()
        except Deadlock as deadlock:
            self.abort(deadlock)

    @contextlib.contextmanager
    def _bound(self) -> Iterator[None]:
        """Route events, progress and `Network.stop` to this run."""
        token = status.current.set(self.status)
        for network in self._graph.networks:
            network._on_stop = lambda: self.supervisor.call(self.endings.stop_sources)
            if network._part.stopping:
                self.endings.stop_sources()
        try:
            with events.scoped(events.Scope(self.console, self.writer)), self.debugger.installed():
                yield
        finally:
            status.current.reset(token)
            for network in self._graph.networks:
                network._on_stop = None

    def _write_header(self, started: float, plan: records.Plan) -> None:
        machine = records.Machine(
            cores=placement.cores(),
            system=f"{platform.system()} {platform.machine()}",
            python=platform.python_version(),
            has_gil=getattr(sys, "_is_gil_enabled", lambda: True)(),
        )
        actors = [node.info for node in self.topology.nodes]
        channels = list(map(self.topology.describe, self.topology.channels))
        self.writer.write(records.Header(VERSION, started, actors, channels, plan, machine))
        self.writer.flush()

    def _conclude(self) -> Result:
        recorders = [node.recorder for node in self.topology.nodes]
        for recorder in recorders:
            recorder.flush(final=True)
        leftovers = {} if self.is_aborted else self.endings.report_leftovers()
        self.writer.close(self._end_record(leftovers))
        if self._error:
            raise self._error
        first = min((r.first_start for r in recorders if r.first_start is not None), default=0)
        return Result(
            wall_s=(max(recorder.last_end for recorder in recorders) - first) / 1e9,
            firings=sum(recorder.fired for recorder in recorders),
            trace=self.trace,
            leftovers=leftovers,
            summary=tuple(self.status.summary),
        )

    def _end_record(self, leftovers: dict[str, int]) -> records.End:
        error, now = self._error, self.writer.now()
        if isinstance(error, Deadlock):
            return records.End(now, "deadlock", None, None, None, leftovers)
        if not isinstance(error, Exception):
            ending: records.Status = "interrupted" if self.is_aborted else "finished"
            return records.End(now, ending, None, None, None, leftovers)
        actor = self._culprit.name if self._culprit else None
        firing, cause = (
            (error.firing, error.__cause__) if isinstance(error, ActorError) else (None, error)
        )
        return records.End(now, "failed", actor, firing, type(cause).__name__, leftovers)
