"""A worker process, from the fork to its exit."""

import contextlib
import ctypes
import os
import signal
import sys
import traceback
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from flowrt.engine import failure
from flowrt.engine.ending import Reason
from flowrt.engine.node import Node
from flowrt.engine.processes.link import Link, Message
from flowrt.engine.processes.site import PARENT, Site
from flowrt.errors import OutputError, portable

if TYPE_CHECKING:
    from flowrt.engine.run import Run

_SET_PARENT_DEATH_SIGNAL = 1


def work(run: "Run", lane: int, links: dict[int, Link]) -> NoReturn:
    status = 1
    try:
        for number in (signal.SIGINT, signal.SIGTERM):  # A terminal sends them to all of us.
            signal.signal(number, lambda *_: None)  # Subprocesses would inherit SIG_IGN.
        signal.set_wakeup_fd(-1)
        np.random.seed()  # Or every worker would draw the same numbers.
        if sys.platform == "linux":  # The link's reader cannot act while an actor holds the GIL.
            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        _Worker(run, lane, links).serve()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # The parent's exit handlers and open files are not ours to close.


class _Worker(Site):
    def __init__(self, run: "Run", lane: int, links: dict[int, Link]) -> None:
        super().__init__(run, lane, links)
        self._parent = links[PARENT]
        self._is_asked = self._has_told = False
        run.on_retire, run.on_stop = self._retire, self._drain
        run.writer.divert(lambda data: self._parent.report("trace", data), self._parent.flush)
        run.supervisor.on_tick = self._answer
        run.supervisor.sweeps.append(self._report_progress)

    def serve(self) -> None:
        run = self._run
        for site, link in self._links.items():
            link.listen(
                self._handle, on_end=(lambda: os._exit(1)) if site == PARENT else lambda: None
            )
        run.begin_lives()
        run.lanes[0].start_thread()
        run.supervise()
        for life in run.lives:
            life.node.recorder.flush(final=True)
        if not run.left_lanes_behind:  # A stuck lane may hold the stream's lock.
            self._flush_output()
        self._tell_of_abort()
        self._parent.report("done", self.describe_nodes(), run.status.summary)
        # Until the parent ends us: others may still send here, and every message must be counted.
        while True:
            self._answer()
            self.flush()
            run.common.errands.get()()

    def _handle(self, message: Message) -> None:
        run = self._run
        match message:
            case ("begin", at):
                run.begin_firing(at)
            case ("stop", node, reason):
                run.stop_here(run.topology.nodes[node], reason)
            case ("grow", channel):
                run.topology.channels[channel].grow()
            case ("halt", was_signalled):
                self._has_told, run.common.was_signalled = True, was_signalled
                run.abort(None)
            case ("quiet?",):
                self._is_asked = True
                run.supervisor.call(self._answer)
            case _:
                self.handle_border(message)

    def _retire(self, node: Node, reason: Reason) -> None:
        self._parent.post("retired", node.index, reason)

    def _drain(self) -> None:
        self._parent.post("drain")
        self.flush()

    def _flush_output(self) -> None:
        try:
            sys.stdout.flush()
        except OSError as error:
            is_closed = failure.is_closed_output(error)
            problem = OutputError(f"Output cannot be written: {error.strerror}.")
            self._run.abort(None if is_closed else problem)

    def _answer(self) -> None:
        self._tell_of_abort()
        if self._is_asked and (counts := self.counts()):
            self._is_asked = False
            with contextlib.suppress(RuntimeError):  # A token has come, so the answer is void.
                self._parent.report("nodes", self.describe_nodes())
            self._parent.report("quiet", counts)
            self._parent.flush()

    def _report_progress(self) -> None:
        lives = {life.node.index: life for life in self._run.lives}
        fired = {index: life.node.recorder.fired for index, life in lives.items()}
        loads = {
            index: (life.busy_ns, [(c.held, c.capacity) for c in life.node.inputs])
            for index, life in lives.items()
        }
        self._parent.report("progress", fired, dict(self._run.status.progress), loads)

    def _tell_of_abort(self) -> None:
        aborted = self._run.common.aborted
        if aborted and not self._has_told:
            self._has_told = True
            error = aborted.error and portable(aborted.error)
            cause = aborted.error and aborted.error.__cause__
            self._parent.post("abort", error, aborted.culprit, cause and _with_frames(cause))
            self._parent.flush()


def _with_frames(error: BaseException) -> BaseException:
    """A traceback cannot cross to the parent, so its text goes as a note."""
    copy, frames = portable(error), "".join(traceback.format_tb(error.__traceback__))
    copy.add_note(f"Raised in a worker process:\n{frames.rstrip()}")
    return copy
