"""What one process has of a run: its lanes, their actors, and the thread that watches them.

A troupe decides nothing about endings. `Run` adds that, and a worker asks its parent.
"""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from flowrt.engine import status, thread_locals
from flowrt.engine.debugging import touches
from flowrt.engine.debugging.capture import Capture
from flowrt.engine.debugging.debugger import Debugger
from flowrt.engine.debugging.inquiry import Inquiry
from flowrt.engine.devices.assignment import Assignment
from flowrt.engine.ending import Reason
from flowrt.engine.firing.node import Node
from flowrt.engine.lanes.common import Common
from flowrt.engine.lanes.lane import Lane
from flowrt.engine.lanes.life import Life
from flowrt.engine.lanes.supervisor import Supervisor
from flowrt.engine.topology import Topology
from flowrt.errors import ActorError
from flowrt.model.graph import Graph, Vertex
from flowrt.trace import events
from flowrt.trace.writer import Writer


@dataclass(frozen=True)
class Setup:
    """What all the processes of a run agree on."""

    graph: Graph
    #: Each vertex's first lane, and the lanes that are worker processes.
    seats: list[int]
    workers: list[int]
    console: events.Console
    captured: set[str]
    trace_state: bool


class Troupe:
    def __init__(self, setup: Setup, writer: Writer, absent: Collection[Vertex] = ()) -> None:
        """The `absent` never run here, nor in a fork: they are not compiled, and get no GPU."""
        thread_locals.guard_pyav()
        self.setup, self.graph, self.console = setup, setup.graph, setup.console
        self.writer, self.status = writer, status.Status()
        self._observers = touches.observers(self.graph, writer) if setup.trace_state else []
        self.common = Common(self.console, writer, len(self.graph.vertices))
        self.lanes = [Lane(number, self.common) for number in range(max(setup.seats) + 1)]
        self.topology = Topology(
            self.graph,
            setup.seats,
            [lane.roster for lane in self.lanes],
            writer,
            narrates=self.console.shows("debug"),
            absent=absent,
        )
        self.devices = Assignment(self.graph, writer, absent)
        self.lives = [
            Life(node, self.lanes[node.recorder.lane], self.common, self._retire, self.devices)
            for node in self.topology.nodes
        ]
        self._life_of = {life.node: life for life in self.lives}
        for node in self.topology.nodes:
            if node.name in setup.captured:
                node.show_to(Capture(writer))
        self.supervisor = Supervisor(self.common, self.lanes, self.lives)
        self.supervisor.sweeps.append(self.devices.flush_the_idle)
        self.debugger, self.inquiry = Debugger(self), Inquiry(self)
        self.left_lanes_behind = False
        #: What an actor's finishing, and `Network.stop`, lead to.
        self.on_retire: Callable[[Node, Reason], None]
        self.on_stop: Callable[[], None]

    @property
    def is_aborted(self) -> bool:
        return self.common.aborted is not None

    def abort(self, error: BaseException | None) -> None:
        self.common.abort(error)

    def keep_only(self, lanes: Iterable[int]) -> None:
        """Leave the other lanes, and their actors, to other processes."""
        self.lanes[:] = [self.lanes[number] for number in lanes]
        for life in self.lives:
            if life.lane not in self.lanes:
                self._life_of.pop(life.node).node.parking.leave()
        self.lives[:] = self._life_of.values()

    def begin_lives(self) -> None:
        for node in self.topology.nodes:
            node.part.has_run = True
        for life in sorted(self.lives, key=lambda life: self.topology.rank[life.node]):
            life.begin()

    def begin_firing(self, at: int) -> None:
        self.common.began_at = at
        for life in self.lives:
            life.node.parking.wake()

    def supervise(self) -> None:
        try:
            self.left_lanes_behind = not self.supervisor.supervise()
        except BaseException as error:  # From a signal handler of the program's own, say.
            self.abort(error)
            self.left_lanes_behind = not self.supervisor.supervise()

    def stop_here(self, node: Node, reason: Reason) -> None:
        life = self._life_of[node]
        life.stop(cancel=reason is not Reason.EXHAUSTED)
        if node.is_source:
            self.supervisor.expect_to_end(life, is_needed=reason is Reason.DRAINED)

    def wind_up(self) -> None:
        """Write the last of what the actors and the GPU did."""
        for life in self.lives:
            life.node.recorder.flush(final=True)
        if all(life.node.vertex.device != "cuda" for life in self.lives):
            return  # A fork must keep away from its parent's card.
        try:
            self.devices.close(wait=not self.is_aborted)
        except RuntimeError as error:  # A kernel has failed, and nothing had waited for its result.
            self.abort(ActorError(f"The GPU failed: {error}"))

    @contextlib.contextmanager
    def bound(self) -> Iterator[None]:
        """Route events, progress, `breakpoint()` and `Network.stop` to this troupe."""
        token = status.current.set(self.status)
        for network in self.graph.networks:
            network._on_stop = lambda: self.supervisor.call(self.on_stop)
        try:
            with (
                events.scoped(events.Scope(self.console, self.writer)),
                self.debugger.installed(),
                touches.observing(self._observers),
            ):
                yield
        finally:
            status.current.reset(token)
            for network in self.graph.networks:
                network._on_stop = None

    def _retire(self, node: Node, reason: Reason) -> None:
        self.on_retire(node, reason)  # First, so that a sender is dismissed before it is freed.
        node.shut()
