"""Which actors end, and when: for lack of a live sink, on a stop, or in a quiet network."""

import enum
import threading
from collections.abc import Callable

import structlog

from flowrt.engine import deadlock
from flowrt.engine.node import Node
from flowrt.engine.topology import Topology
from flowrt.errors import Deadlock
from flowrt.text import plural

log = structlog.get_logger()


class Reason(enum.Enum):
    """Why an actor ended."""

    EXHAUSTED = enum.auto()
    STOPPED_ITSELF = enum.auto()
    DISMISSED = enum.auto()


class Endings:
    def __init__(self, topology: Topology, interrupt: Callable[[Node], None]) -> None:
        self._topology = topology
        #: Cancels what a source is awaiting, since a live source could await for ever.
        self._interrupt = interrupt
        self._sinks = topology.sinks()
        self._lock = threading.Lock()
        self._reasons: dict[Node, Reason] = {}
        self._retired: set[Node] = set()

    def retire(self, node: Node, reason: Reason) -> None:
        """`node` has finished: end its outputs, and dismiss those that fed nobody else."""
        for channel in node.outputs:
            channel.end()
        with self._lock:
            self._reasons.setdefault(node, reason)
            self._retired.add(node)
            for channel in node.inputs:
                channel.closed = True
                sender = self._topology.sender(channel)
                sender.has_closed_output = True
                self._dismiss_unless_needed(sender)
                sender.parking.wake()

    def stop_sources(self) -> None:
        """End the sources, and the loops that drive themselves, so that the rest can drain."""
        with self._lock:
            live = [node for node in self._topology.nodes if node not in self._retired]
            for first, *_ in list(self._topology.heads(live, through_control=False)):
                # One whose inputs have ended is draining already.
                if not any(c.ended and not c.edge.input._control for c in first.inputs):
                    self._end(first, Reason.DISMISSED)

    def resolve_quiet(self) -> None:
        """Nothing can fire. Finish a loop that is through, or grow a channel, or raise Deadlock."""
        with self._lock:
            live = [node for node in self._topology.nodes if node not in self._retired]
            heads = self._topology.heads(live, through_control=True)
            through = [head for head in heads if not any(map(deadlock.is_stuck, head))]
            for first, *_ in through:
                self._end(first, Reason.EXHAUSTED)
        if through or not live:
            return
        channel = deadlock.channel_to_grow(live, self._topology)
        if channel is None:
            raise Deadlock(deadlock.explain(live, self._topology))
        channel.grow()
        log.info("grew to avoid a deadlock", channel=channel.edge.name, capacity=channel.capacity)

    def report_leftovers(self) -> dict[str, int]:
        """Log and return the tokens that a finished run left unread, by channel."""
        leftovers = {}
        for channel in self._topology.channels:
            if channel.unread:
                leftovers[channel.edge.name] = channel.unread
                reason = self._reasons.get(self._topology.receiver(channel))
                if reason is Reason.DISMISSED or channel.edge.input._control:
                    tell = log.debug
                else:
                    tell = log.info if reason is Reason.STOPPED_ITSELF else log.warning
                tell(f"{plural(channel.unread, 'token')} left unread", channel=channel.edge.name)
        return leftovers

    def _dismiss_unless_needed(self, start: Node) -> None:
        if start in self._reasons:
            return
        reached, pending = {start}, [start]
        while pending:
            node = pending.pop()
            if node in self._sinks:
                return
            for channel in node.outputs:
                receiver = self._topology.receiver(channel)
                if receiver not in reached and receiver not in self._reasons:
                    if receiver in self._sinks:
                        return
                    reached.add(receiver)
                    pending.append(receiver)
        for node in reached:
            self._end(node, Reason.DISMISSED)

    def _end(self, node: Node, reason: Reason) -> None:
        self._reasons.setdefault(node, reason)
        node.part.stopping = True
        node.parking.wake()
        if node.is_source:
            self._interrupt(node)
