"""What the parent and its workers do alike: keep their own lanes, and tend their borders."""

from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flowrt.engine.node import Node
from flowrt.engine.processes.borders import FarReceiver, FarSender
from flowrt.engine.processes.link import Link, Message
from flowrt.errors import ActorError
from flowrt.text import glimpse

if TYPE_CHECKING:
    from flowrt.engine.run import Run

#: A worker goes by the number of its lane.
PARENT = -1


def site_of(run: "Run", node: Node) -> int:
    lane = run.placement.lane_of[node.vertex]
    return lane if lane in run.placement.workers else PARENT


@dataclass(frozen=True)
class _Shown:
    """Stands, in the parent, for a token that lies in a worker."""

    text: str

    def __repr__(self) -> str:
        return self.text


class Site:
    def __init__(self, run: "Run", here: int, links: dict[int, Link]) -> None:
        self._run, self._links = run, links
        topology = run.topology
        self._borders: dict[int, FarReceiver | FarSender] = {}
        for channel in topology.channels:
            sender, receiver = (
                site_of(run, end(channel)) for end in (topology.sender, topology.receiver)
            )
            if sender == here != receiver:
                self._borders[channel.index] = FarReceiver(channel, links[receiver], run.abort)
            elif receiver == here != sender:
                self._borders[channel.index] = FarSender(channel, links[sender])
        threads = [lane for lane in range(run.placement.lanes) if lane not in run.placement.workers]
        run.keep_only(threads if here == PARENT else [here])
        for link in links.values():
            link.on_post = run.common.keep_watch  # The firing that follows may block.
        run.common.on_pause = self.flush
        run.supervisor.chores.append(self.flush)

    def flush(self) -> None:
        for link in self._links.values():
            link.flush()

    def counts(self) -> tuple[int, int] | None:
        """The messages sent and received so far, if no actor here is awake."""
        links = self._links.values()
        counts = sum(link.sent for link in links), sum(link.received for link in links)
        return None if self._run.common.activity.awake else counts

    def handle_border(self, message: Message) -> None:
        try:
            self._borders[message[1]].handle(message)
        except Exception as error:
            channel = self._run.topology.channels[message[1]]
            failure = ActorError(
                f"A token on {channel.edge.name} could not be unpickled: {error!r}"
            )
            self._run.abort(failure)

    def describe_nodes(self) -> list[Message]:
        """What the parent needs for the result, and to explain a deadlock."""
        return [
            (
                node.index,
                (node.recorder.fired, node.recorder.first_start, node.recorder.last_end),
                (node.is_blocked, node.obstacle.index if node.obstacle else None),
                [
                    (c.held, c.surplus, c.ended, glimpse(next(iter(c.tokens), None)))
                    for c in node.inputs
                ],
                [(c.capacity, c.largest_token) for c in node.outputs],
            )
            for node in (life.node for life in self._run.lives)
        ]

    def mirror_nodes(self, descriptions: list[Message]) -> None:
        """Make the parent's idle copies of a worker's nodes look as those do."""
        topology = self._run.topology
        for index, firings, (is_blocked, obstacle), inputs, outputs in descriptions:
            node = topology.nodes[index]
            node.recorder.fired, node.recorder.first_start, node.recorder.last_end = firings
            node.is_blocked = is_blocked
            node.obstacle = None if obstacle is None else topology.channels[obstacle]
            for channel, (held, surplus, ended, first) in zip(node.inputs, inputs, strict=True):
                if channel.index not in self._borders:
                    channel.tokens, channel.ended = deque([_Shown(first)] * held), ended
                elif channel.tokens:
                    channel.tokens[0] = _Shown(first)
                channel.released += surplus - channel.surplus
            for channel, (capacity, largest) in zip(node.outputs, outputs, strict=True):
                channel.capacity, channel.largest_token = capacity, largest
