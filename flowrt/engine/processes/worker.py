"""A worker's side of a run: it keeps one lane, and does as its parent says."""

import contextlib
import functools
import sys
import traceback
from collections.abc import Callable

from flowrt.engine.ending import Reason
from flowrt.engine.firing.node import Node, clock
from flowrt.engine.processes import mirror, replacement
from flowrt.engine.processes.link import Link, Message
from flowrt.engine.processes.site import PARENT, Site, show_output
from flowrt.engine.troupe import Troupe
from flowrt.errors import OutputError
from flowrt.portable import portable
from flowrt.trace.writer import Writer


def divert(writer: Writer, parent: Link) -> None:
    """Have the parent write this process's records."""
    writer.divert(functools.partial(parent.report, "trace"), parent.flush)


def tell_of_failure(parent: Link, error: BaseException | None, culprit: str | None) -> None:
    cause = error and error.__cause__
    # A traceback cannot cross, nor with some exceptions a note, so its text goes beside.
    frames = "".join(traceback.format_tb(cause.__traceback__)) if cause else ""
    parent.post("abort", error and portable(error), culprit, cause and portable(cause), frames)
    parent.flush()


class Worker(Site):
    def __init__(self, troupe: Troupe, lane: int, links: dict[int, Link]) -> None:
        super().__init__(troupe, lane, links)
        self._parent = links[PARENT]
        self._is_asked = self._has_told = self._is_dismissed = False
        troupe.on_retire, troupe.on_stop = self._retire, self._drain
        troupe.supervisor.on_tick = self._answer
        troupe.supervisor.sweeps.append(self._report_progress)

    def serve(self, on_orphaned: Callable[[], None], save_files: Callable[[], None]) -> None:
        """Run the lane, and then go on counting messages until `dismiss`.

        A worker has no orderly exit, so `save_files` sees to those that actors have left open.
        """
        troupe = self._troupe
        for site, link in self._links.items():
            on_end = on_orphaned if site == PARENT else functools.partial(self._on_cut, site)
            link.listen(self._handle, on_end, troupe.abort)
        troupe.begin_lives()
        troupe.lanes[0].start_thread()
        troupe.supervise()
        troupe.wind_up()
        if not troupe.left_lanes_behind:  # A stuck lane may hold the stream's lock.
            for stream in sys.stdout, sys.stderr:
                show_output(stream, "", troupe)
            try:
                save_files()
            except OutputError as error:
                troupe.abort(error)
        self._tell_of_abort()
        self._parent.report("done", self._describe(), troupe.status.summary)
        while not self._is_dismissed:
            self._answer()
            self.flush()
            troupe.common.errands.get()()

    def dismiss(self) -> None:
        self._is_dismissed = self._has_told = True
        self._troupe.abort(None)

    def _handle(self, message: Message) -> None:
        troupe, topology = self._troupe, self._troupe.topology
        match message:
            case ("begin", time):
                troupe.begin_firing(min(troupe.writer.zero + time, clock()))
            case ("stop", node, reason):
                troupe.stop_here(topology.nodes[node], reason)
            case ("grow", channel):
                topology.channels[channel].grow()
            case ("resume", node, *position):
                replacement.resume(topology.nodes[node], *position)
            case ("places", channel, count):
                self._exits[channel].keep_places(count)
            case ("halt", was_signalled):
                self._has_told, troupe.common.was_signalled = True, was_signalled
                troupe.abort(None)
            case ("quiet?",):
                self._is_asked = True
                troupe.supervisor.call(self._answer)
            case ("doings?",):
                troupe.supervisor.call(self._report_doings)
            case _:
                self._handle_border(message)

    def _on_cut(self, site: int) -> None:
        """The parent may still hear from a worker that this one cannot."""
        self._parent.report("cut", site)
        self._troupe.supervisor.call(self.flush)

    def _retire(self, node: Node, reason: Reason) -> None:
        self._parent.post("retired", node.index, reason)

    def _drain(self) -> None:
        self._parent.post("drain")
        self.flush()

    def _describe(self) -> list[Message]:
        return [mirror.describe(life.node) for life in self._troupe.lives]

    def _answer(self) -> None:
        self._tell_of_abort()
        if self._is_asked and (counts := self._counts()):
            self._is_asked = False
            with contextlib.suppress(RuntimeError):  # A token has come, so the answer is void.
                self._parent.report("nodes", self._describe())
            self._parent.report("quiet", counts)
            self._parent.flush()

    def _report_progress(self) -> None:
        lives = {life.node.index: life for life in self._troupe.lives}
        fired = {index: life.node.recorder.fired for index, life in lives.items()}
        loads = {
            index: (life.busy_ns, [(c.held, c.capacity) for c in life.node.inputs])
            for index, life in lives.items()
        }
        self._parent.report("progress", fired, dict(self._troupe.status.progress), loads)

    def _report_doings(self) -> None:
        self._parent.report("doings", self._troupe.inquiry.look())
        self._parent.flush()

    def _tell_of_abort(self) -> None:
        aborted = self._troupe.common.aborted
        if aborted and not self._has_told:
            self._has_told = True
            tell_of_failure(self._parent, aborted.error, aborted.culprit)
