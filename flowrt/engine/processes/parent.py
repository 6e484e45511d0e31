"""The parent's side of its workers: telling them what to do, and what follows if one is lost."""

import functools
import sys
import threading
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Protocol

from flowrt.engine.ending import Reason
from flowrt.engine.firing.channel import Channel
from flowrt.engine.firing.node import Node
from flowrt.engine.processes.census import Census
from flowrt.engine.processes.link import Link, Message
from flowrt.engine.processes.mirror import mirror
from flowrt.engine.processes.replacement import Ledger, replaceable
from flowrt.engine.processes.site import PARENT, Site, show_output
from flowrt.engine.troupe import Troupe
from flowrt.errors import ActorError, add_note
from flowrt.logs import Logger
from flowrt.text import listing
from flowrt.trace.encoding import decode
from flowrt.trace.records import Chunk

if TYPE_CHECKING:
    from flowrt.engine.run import Run

log = Logger(__name__)

#: How often in a row a worker is replaced that has answered nothing since.
MOST_REPLACEMENTS = 3


class Crew(Protocol):
    """The processes of a run's workers, each by its lane."""

    def start(self, troupe: Troupe, replaceable: Collection[int]) -> dict[int, Link]: ...

    def end(self, lane: int) -> str:
        """End a worker if it has not ended, from any thread, and say how it went."""

    def replace(self, lane: int) -> Link | None:
        """Start another in the place of one that has ended, if that can be done."""

    def dismiss(self, *, are_done: bool) -> None:
        """The run is over. Every link's reader must come to its end."""


class Parent(Site):
    def __init__(self, run: "Run", crew: Crew) -> None:
        lanes = replaceable(run.setup)
        super().__init__(run, PARENT, crew.start(run, lanes))
        self._run, self._crew = run, crew
        self._census = Census(self._links, self._counts, self._on_quiet)
        self._done: set[int] = set()
        self._descriptions: dict[int, list[Message]] = {}
        self._ledgers = {
            node.index: Ledger(
                node,
                [self._exits[channel.index] for channel in node.inputs],
                self._entries[node.outputs[0].index],
                run.writer,
            )
            for lane in lanes
            for node in self._nodes_on(lane)
        }
        #: For each worker that can be replaced: how many reports it had made at each recent loss.
        self._losses: dict[int, list[int]] = {lane: [] for lane in lanes}
        #: What a replacement must be told as well. The lock keeps an order from going between two.
        self._orders: dict[int, list[Message]] = defaultdict(list)
        self._ordering = threading.Lock()
        self._last_chance = threading.Timer(1.5 * run.supervisor.grace_ns / 1e9, self._end_all)
        self._last_chance.daemon = True
        self._is_closed = False
        self._readers = {lane: self._listen(lane) for lane in self._links}
        run.supervisor.chores.append(self._poll)

    @property
    def are_done(self) -> bool:
        return len(self._done) == len(self._links)

    def begin_firing(self, at: int) -> None:
        for link in self._links.values():
            link.post("begin", at - self._run.writer.zero)
        self.flush()

    def stop(self, node: Node, reason: Reason) -> None:
        lane, order = self._site_of(node), ("stop", node.index, reason)
        with self._ordering:
            self._orders[lane].append(order)
            self._links[lane].post(*order)
        self._run.supervisor.call(self.flush)

    def grow(self, channel: Channel) -> None:
        self._links[self._site_of(self._run.topology.sender(channel))].post("grow", channel.index)

    def ask_what_they_do(self) -> None:
        for link in self._links.values():
            link.report("doings?")
        self.flush()

    def halt(self) -> None:
        was_signalled = self._run.common.was_signalled
        if was_signalled and not self._last_chance.ident:
            self._last_chance.start()  # A worker that does not read could block the flush below.
        for link in self._links.values():
            link.post("halt", was_signalled)
        self.flush()

    def close(self) -> None:
        self._is_closed = True
        self._last_chance.cancel()
        self._crew.dismiss(are_done=self.are_done)
        for thread in (*self._readers.values(), self._last_chance):
            if thread.is_alive():
                thread.join(1)
        for link in self._links.values():
            link.close()
        for ledger in self._ledgers.values():
            ledger.close()

    def _nodes_on(self, lane: int) -> list[Node]:
        return [node for node in self._run.topology.nodes if self._site_of(node) == lane]

    def _listen(self, lane: int) -> threading.Thread:
        handle, on_end = (functools.partial(f, lane) for f in (self._handle, self._on_exit))
        return self._links[lane].listen(handle, on_end, self._run.abort)

    def _end_all(self) -> None:
        for lane in self._links:
            self._crew.end(lane)

    def _poll(self) -> None:
        if not self._run.is_aborted:
            self._census.poll()

    def _on_quiet(self) -> None:
        for descriptions in self._descriptions.values():
            mirror(self._run.topology, descriptions)
        self._run.on_quiet()
        self.flush()

    def _handle(self, lane: int, message: Message) -> None:
        run, later = self._run, self._run.supervisor.call
        match message:
            case ("trace", data) if lane in self._losses and isinstance(c := decode(data), Chunk):
                self._ledgers[c.actor].trace(c)
            case ("trace", data):
                run.writer.write_encoded(data)
            case ("retired", node, reason):
                run.endings.retire(run.topology.nodes[node], reason)
            case ("drain",):
                later(run.on_stop)
            case ("abort", error, culprit, cause, frames):
                if cause is not None:
                    add_note(cause, f"Raised in a worker process:\n{frames.rstrip()}")
                if error:
                    error.__cause__ = cause
                run.common.abort(error, culprit)
            case ("progress", fired, progress, loads):
                run.status.afar.update(loads)
                run.status.progress.update(progress)
                for node, count in fired.items():
                    run.topology.nodes[node].recorder.fired = count
            case ("output", stream, text):
                show_output(getattr(sys, stream), text, run)
            case ("doings", found):
                run.inquiry.hear(found)
            case ("nodes", descriptions):
                later(functools.partial(self._descriptions.__setitem__, lane, descriptions))
            case ("quiet", counts):
                later(functools.partial(self._census.hear, lane, counts))
            case ("cut", other) if not self._is_closed:
                self._crew.end(other)
            case ("done", descriptions, summary):
                run.status.summary += summary
                mirror(run.topology, descriptions)
                self._done.add(lane)
                run.common.notify()
            case _:
                self._handle_border(message)

    def _on_exit(self, lane: int) -> None:
        if not self._is_closed:
            self._run.supervisor.call(functools.partial(self._on_loss, lane, self._crew.end(lane)))

    def _on_loss(self, lane: int, how: str) -> None:
        """Even a worker that is done is missed: its last tokens may not have left it."""
        nodes = self._nodes_on(lane)
        names, excuse = listing([node.name for node in nodes]), ""
        if lane in self._losses and not self._run.is_aborted:
            reported = sum(self._ledgers[node.index].reported for node in nodes)
            losses = self._losses[lane] = [*self._losses[lane][-MOST_REPLACEMENTS:], reported]
            if losses.count(reported) > MOST_REPLACEMENTS:
                excuse = (
                    f" It was replaced {MOST_REPLACEMENTS} times, and died each time on the same "
                    "tokens, so one of those may be the cause."
                )
            elif link := self._crew.replace(lane):
                self._hand_over(lane, link)
                log.warning("replaced a lost worker", actors=names, cause=how)
                return
        error = ActorError(f"The process of {names} died: {how}.{excuse}", nodes[0].name)
        self._run.common.abort(error, nodes[0].name)
        self._done.add(lane)

    def _hand_over(self, lane: int, link: Link) -> None:
        run = self._run
        self._links[lane].close()
        self._done.discard(lane)
        self._descriptions.pop(lane, None)
        link.on_post = run.common.keep_watch
        for node in self._nodes_on(lane):
            self._ledgers[node.index].hand_over(link)
        if run.common.began_at:
            link.post("begin", run.writer.now())
        with self._ordering:
            self._links[lane] = link
            for order in self._orders[lane]:
                link.post(*order)
        self._readers[lane] = self._listen(lane)
        self._census.forget(lane)
        link.flush()
