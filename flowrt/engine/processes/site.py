"""What the parent and its workers do alike: keep their own lanes, and tend their borders."""

import itertools
from typing import TextIO

from flowrt.engine import failure
from flowrt.engine.firing.node import Node
from flowrt.engine.processes.borders import FarReceiver, FarSender
from flowrt.engine.processes.link import Link, Message
from flowrt.engine.troupe import Setup, Troupe
from flowrt.errors import OutputError

#: A worker goes by the number of its lane.
PARENT = -1


def sites(setup: Setup) -> list[int]:
    """Where each actor is."""
    workers = set(setup.workers)
    return [lane if lane in workers else PARENT for lane in setup.seats]


def neighbours(setup: Setup) -> dict[int, set[int]]:
    """For each process, those that it needs links to: the parent, and its channels' far ends."""
    found = {PARENT: set(setup.workers)} | {lane: {PARENT} for lane in setup.workers}
    site_of = dict(zip(setup.graph.vertices, sites(setup), strict=True))
    for edge in setup.graph.edges:
        if (one := site_of[edge.sender]) != (other := site_of[edge.receiver]):
            found[one].add(other)
            found[other].add(one)
    return found


def show_output(stream: TextIO, text: str, troupe: Troupe) -> None:
    """Write and flush a worker's output, or end the run as any actor's `print` would."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        if is_closed := failure.is_closed_output(error):
            failure.silence_output()
        problem = OutputError(f"Output cannot be written: {error.strerror}.")
        troupe.abort(None if is_closed else problem)


class Site:
    def __init__(self, troupe: Troupe, here: int, links: dict[int, Link]) -> None:
        self._troupe, self._links, self._sites = troupe, links, sites(troupe.setup)
        topology = troupe.topology
        #: By channel: the borders over which tokens leave, and those over which they come.
        self._exits: dict[int, FarReceiver] = {}
        self._entries: dict[int, FarSender] = {}
        for channel in topology.channels:
            sender = self._site_of(topology.sender(channel))
            receiver = self._site_of(topology.receiver(channel))
            if sender == here != receiver:
                self._exits[channel.index] = FarReceiver(channel, links[receiver], troupe.abort)
            elif receiver == here != sender:
                self._entries[channel.index] = FarSender(channel, links[sender], troupe.abort)
        threads = [lane for lane in range(len(troupe.lanes)) if lane not in troupe.setup.workers]
        troupe.keep_only(threads if here == PARENT else [here])
        for link in links.values():
            link.on_post = troupe.common.keep_watch  # The firing that follows may block.
        self._is_thrifty = any(link.is_dear for link in links.values())
        troupe.common.on_pause = self._on_pause
        troupe.supervisor.chores.append(self.flush)

    def flush(self) -> None:
        for link in self._links.values():
            link.flush()

    def _on_pause(self, goes_on: bool) -> None:
        """While there is more to come, a dear envelope can wait for the supervisor's tick."""
        borders = itertools.chain(self._exits.values(), self._entries.values())
        if not (goes_on and self._is_thrifty) or any(border.is_pressing for border in borders):
            self.flush()

    def _site_of(self, node: Node) -> int:
        return self._sites[node.index]

    def _counts(self) -> tuple[int, int] | None:
        """The messages sent and received so far, if no actor here is awake and none is owed."""
        links = self._links.values()
        counts = sum(link.sent for link in links), sum(link.received for link in links)
        if self._troupe.common.activity.awake or any(link.is_behind for link in links):
            return None
        return counts

    def _handle_border(self, message: Message) -> None:
        match message:
            case ("tokens", channel, parcel, labels, is_ended):
                self._entries[channel].handle(parcel, labels, is_ended)
            case ("freed", channel, count, is_closed):
                self._exits[channel].handle(count, is_closed)
