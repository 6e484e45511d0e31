"""One run of a network, from its set-up to the last record of its trace."""

import contextvars
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import trio

from flowrt.engine import native as compiling
from flowrt.engine import outcome, pool, signals
from flowrt.engine.debugging import capture as capturing
from flowrt.engine.devices import choice
from flowrt.engine.ending import Endings, Reason
from flowrt.engine.firing.channel import Channel
from flowrt.engine.firing.node import Node, clock
from flowrt.engine.lanes import placement
from flowrt.engine.lanes.balancer import Balancer
from flowrt.engine.lanes.lane import Lane
from flowrt.engine.outcome import Result
from flowrt.engine.planning import planned_graph
from flowrt.engine.troupe import Setup, Troupe
from flowrt.errors import Deadlock, InputError
from flowrt.logs import Logger
from flowrt.model.network import Network
from flowrt.plans import Plan
from flowrt.trace import events, folder
from flowrt.trace.file import DEFAULT_LIMIT, LEAST_LIMIT
from flowrt.trace.folder import TraceTarget
from flowrt.trace.writer import Writer

if TYPE_CHECKING:
    from flowrt.engine.cluster.session import Cluster
    from flowrt.engine.processes.parent import Parent

log = Logger(__name__)

OnSignal = Literal["stop", "drain"]


class Run(Troupe):
    """Making one may compile, and holds nothing that must be closed: it may be interrupted.

    On Ray it has workers, which `cluster` ends.
    """

    def __init__(
        self,
        network: Network,
        *,
        lanes: int | None,
        trace: TraceTarget,
        console: events.Console,
        capture: Iterable[str] = (),
        native: bool = True,
        trace_state: bool = False,
        trace_limit: int | None = None,
        device: choice.Choice | None = None,
        plan: Plan | None = None,
        cluster: "Cluster | None" = None,
    ) -> None:
        plan = plan or Plan()
        with events.scoped(events.Scope(console)):
            graph = planned_graph(network, plan, lambda g: choice.settle(g, device, cluster))
        captured = capturing.choose(graph, capture, is_traced=trace is not False)
        if trace_state and trace is False:
            raise InputError("What actions touch is kept in the trace, so observing it needs one.")
        self._trace_limit = _checked_limit(trace_limit, len(captured))
        narrates = console.shows("debug")
        for vertex in graph.vertices:
            vertex.actor._part.native &= native and not narrates
        regions = compiling.regions(graph)
        seating = cluster.seat(graph, lanes, regions, plan) if cluster else None
        placed = seating.placement if seating else placement.place(graph, lanes, regions, plan)
        seats = list(placed.lane_of.values())
        setup = Setup(graph, seats, placed.workers, console, captured, trace_state)

        with events.scoped(events.Scope(console)):
            self._on_ray = cluster.hire(setup, seating) if cluster and seating else None
            absent = {v for v, lane in placed.lane_of.items() if cluster and lane in placed.workers}
            super().__init__(setup, Writer(None), absent)
        self.placement = placed
        #: Where the trace is, once the run has begun.
        self.trace: Path | None = None
        self._trace_target = trace
        self.endings = Endings(self.topology, self._stop, self._grow)
        self.on_retire, self.on_stop = self.endings.retire, self.endings.stop_sources
        self.lane_count = placed.lanes
        self._workers: Parent | None = None
        self._is_draining = False

    @property
    def output_was_closed(self) -> bool:
        return self.common.aborted is not None and self.common.aborted.error is None

    def run(self, on_signal: OnSignal) -> Result:
        """Run to the end. This thread supervises, unless an actor has asked for it."""
        on_main = [v for v in self.graph.vertices if v.wishes.thread == "main"]
        with (
            signals.handled_by(lambda number: self._on_signal(number, on_signal)),
            signals.answered_by(self.inquiry.ask),
            self.bound(),
        ):
            if host := self._set_out(host=self.placement.lane_with(on_main)):
                watcher = self._supervise_on_a_thread()
                host.run()
                watcher.join()
            else:
                self.supervise()
            result = outcome.conclude(self)
        if self.common.was_signalled:  # Too late for the network, but not for the program.
            raise KeyboardInterrupt
        return result

    @trio.lowlevel.enable_ki_protection  # So that Ctrl-C comes where it is caught below.
    async def run_async(self) -> Result:
        """Run with the async actors in the caller's Trio loop, so that they can share that."""
        vertices = self.graph.vertices
        hosted = [v for v in vertices if v.wishes.thread == "main"]
        hosted += vertices if self.placement.limit == 1 else filter(placement.is_async, vertices)
        with self.bound():
            host = self._set_out(host=self.placement.lane_with(hosted))
            token, is_over = trio.lowlevel.current_trio_token(), trio.Event()
            self._supervise_on_a_thread(then=lambda: token.run_sync_soon(is_over.set))
            try:
                await self._serve_until(is_over, host)
            except BaseExceptionGroup as interruptions:  # Ctrl-C, while the lane was leaving.
                self.abort(interruptions.exceptions[0])
            return outcome.conclude(self)

    async def _serve_until(self, is_over: trio.Event, host: Lane | None) -> None:
        """The caller's cancellation, or Ctrl-C, aborts the run. Neither cuts its ending short."""
        with trio.CancelScope() as outside:
            async with trio.open_nursery() as nursery:
                if host:
                    nursery.start_soon(host.serve)
                while not outside.shield or not is_over.is_set():
                    try:
                        await is_over.wait()
                    except BaseException as error:
                        self.abort(error)
                    outside.shield = True

    def supervise(self) -> None:
        try:
            super().supervise()
        finally:
            if self._workers:
                self._workers.close()

    def on_quiet(self) -> None:
        """No actor is awake, in any process."""
        if self.is_aborted:
            return
        if self.common.began_at:
            try:
                self.endings.resolve_quiet()
            except Deadlock as deadlock:
                self.abort(deadlock)
            return
        now = clock()
        if self._workers:
            self._workers.begin_firing(now)
        self.begin_firing(now)
        if self.placement.limit > 1:
            fixed = {life for life in self.lives if life.node.vertex in self.placement.fixed}
            balancer = Balancer(self.lives, fixed, self.lanes, self._add_lane)
            self.supervisor.chores.append(balancer.review)

    def _set_out(self, host: int | None) -> Lane | None:
        """Open the trace. Start the workers, and every lane but `host`, which is returned."""
        self.trace = folder.begin(self._trace_target, self.writer, self._trace_limit)
        header = outcome.header(self.topology, self.placement, self.devices, self.writer.now())
        self.writer.write(self._on_ray.described(header) if self._on_ray else header)
        self.writer.flush()
        pool.keep_freed_memory()
        hosted = None if host is None else self.lanes[host]
        if self.placement.workers:
            from flowrt.engine.processes.forks import Forks
            from flowrt.engine.processes.parent import Parent

            self._workers = self.supervisor.others = Parent(self, self._on_ray or Forks())
        else:
            self.common.activity.on_quiet = lambda: self.supervisor.call(self._check_quiet)
            self.supervisor.sweeps.append(self._resolve_standstills)
        if any(network._part.stopping for network in self.graph.networks):
            self.endings.stop_sources()
        self.begin_lives()
        for lane in self.lanes:
            if lane is not hosted:
                lane.start_thread()
        return hosted

    def _supervise_on_a_thread(self, then: Callable[[], object] = lambda: None) -> threading.Thread:
        def watch() -> None:
            try:
                self.supervise()
            finally:
                then()

        context = contextvars.copy_context()
        thread = threading.Thread(
            target=context.run, args=(watch,), name="flowrt supervisor", daemon=True
        )
        thread.start()
        return thread

    def _add_lane(self) -> Lane | None:
        if len(self.lanes) >= self.placement.limit:
            return None
        self.lanes.append(lane := Lane(self.lane_count, self.common))
        self.lane_count += 1
        lane.start_thread()
        return lane

    def _stop(self, node: Node, reason: Reason) -> None:
        if self._workers and node not in self._life_of:
            self._workers.stop(node, reason)
        else:
            self.stop_here(node, reason)

    def _grow(self, channel: Channel) -> None:
        if self._workers and self.topology.sender(channel) not in self._life_of:
            self._workers.grow(channel)
        else:
            channel.grow()

    def _check_quiet(self) -> None:
        if self.common.activity.awake == 0:
            self.on_quiet()

    def _resolve_standstills(self) -> None:
        def find_asleep(nodes: Iterable[Node]) -> set[Node]:
            with self.common.activity.lock:
                owed = set().union(*(lane.roster.owed for lane in self.lanes))
                return {n for n in nodes if n.is_asleep and n.parking not in owed}

        if self.common.began_at and self.common.activity.awake and not self.is_aborted:
            self.endings.resolve_locally(find_asleep)

    def _on_signal(self, number: int, on_signal: OnSignal) -> None:
        if self._is_draining and number in signals.HANGING_UP:
            return  # A terminal that closes may send several.
        if on_signal == "drain" and not self._is_draining and not self.is_aborted:
            self._is_draining = True
            self.supervisor.call(lambda: log.info("draining; another signal stops at once"))
            self.graph.networks[0].stop()
        else:
            self.common.was_signalled = True
            self.abort(KeyboardInterrupt())


def _checked_limit(stated: int | None, captured: int) -> int:
    if stated is None:  # A capture is of no use without its beginning.
        return DEFAULT_LIMIT + captured * capturing.ACTOR_BYTES
    if not isinstance(stated, int | float) or not stated >= LEAST_LIMIT:
        raise InputError(
            f"The trace's limit is a number of bytes, {LEAST_LIMIT:,} or more, not {stated!r}."
        )
    return stated
