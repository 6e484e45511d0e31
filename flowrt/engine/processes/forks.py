"""Workers that are forked once the run is set up, and so have the whole network and one clock.

Once lanes run, the parent's threads may hold locks, and it is no longer safe to fork. So if a
worker may have to be replaced, a spare is forked with the rest, which does nothing but fork again.
"""

import contextlib
import ctypes
import functools
import gc
import io
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Collection, Iterable
from multiprocessing import Pipe, reduction
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from flowrt import unclosed
from flowrt.engine import signals, thread_locals
from flowrt.engine.processes import arena, worker
from flowrt.engine.processes.arena import Arena
from flowrt.engine.processes.link import Link
from flowrt.engine.processes.pipe import PipeLink
from flowrt.engine.processes.site import PARENT, neighbours
from flowrt.engine.troupe import Troupe
from flowrt.errors import NetworkError, OutputError
from flowrt.text import fate

_SET_PARENT_DEATH_SIGNAL = 1

#: Be the worker of a lane, with these links.
Work = Callable[[int, dict[int, Link]], None]


class Forks:
    def __init__(self) -> None:
        if not hasattr(os, "fork"):
            raise NetworkError(
                "in_process() needs a system with fork. Leave it out, or use one lane."
            )
        #: For each worker, what ends it and says how it went. It is called once.
        self._reapers: dict[int, Callable[[], str]] = {}
        self._fates: dict[int, str] = {}
        self._spare: _Spare | None = None
        self._lock = threading.Lock()

    @thread_locals.held()
    def start(self, troupe: Troupe, replaceable: Collection[int]) -> dict[int, Link]:
        others = neighbours(troupe.setup)
        arenas = {(one, other): Arena(arena.SIZE) for one in others for other in others[one]}
        links: dict[int, dict[int, Link]] = {site: {} for site in others}
        inherited = unclosed.find()
        with contextlib.suppress(OutputError):  # Or each worker would write their buffers again.
            unclosed.flush(inherited)
        work = functools.partial(_work, troupe, inherited)
        try:
            for one, other in (pair for pair in arenas if pair[0] < pair[1]):
                here, there = Pipe()
                links[one][other] = PipeLink(here, arenas[one, other], arenas[other, one])
                links[other][one] = PipeLink(there, arenas[other, one], arenas[one, other])
            for lane in troupe.setup.workers:
                pid = _fork(lambda: work(lane, _keep(links, lane)))  # noqa: B023
                self._reapers[lane] = functools.partial(_reap, pid)
            if replaceable:
                own = {lane: (arenas[PARENT, lane], arenas[lane, PARENT]) for lane in replaceable}
                self._spare = _Spare(work, own, lambda: _stand_by(troupe, links))
        except BaseException:
            self.dismiss(are_done=False)
            _keep(links, None)
            raise
        return _keep(links, PARENT)

    def end(self, lane: int) -> str:
        with self._lock:
            if reap := self._reapers.pop(lane, None):
                self._fates[lane] = reap()
            return self._fates[lane]

    def replace(self, lane: int) -> Link | None:
        with self._lock, contextlib.suppress(OSError, EOFError):  # The spare is gone too.
            if self._spare:
                link, self._reapers[lane] = self._spare.fork(lane)
                return link
        return None

    def dismiss(self, *, are_done: bool) -> None:
        for lane in list(self._reapers):
            self.end(lane)
        with self._lock:
            spare, self._spare = self._spare, None
        if spare:
            spare.close()


class _Spare:
    def __init__(
        self, work: Work, arenas: dict[int, tuple[Arena, Arena]], stand_by: Callable[[], None]
    ) -> None:
        """`arenas` lead to each worker and from it. A replacement takes them over."""
        self._work, self._arenas = work, arenas
        self._requests, there = Pipe()

        def serve() -> None:
            stand_by()
            self._requests.close()
            with contextlib.suppress(EOFError):
                while True:
                    there.send(self._carry_out(there.recv(), there))

        with there:
            self._pid = _fork(serve)

    def fork(self, lane: int) -> tuple[Link, Callable[[], str]]:
        (here, there), (outgoing, incoming) = Pipe(), self._arenas[lane]
        with there:
            self._requests.send(("fork", lane, incoming.top))
            reduction.send_handle(self._requests, there.fileno(), self._pid)
            pid = self._requests.recv()
        return PipeLink(here, outgoing, incoming), functools.partial(self._reap, pid)

    def close(self) -> None:
        _reap(self._pid)
        self._requests.close()

    def _reap(self, pid: int) -> str:
        try:
            self._requests.send(("reap", pid))
            return str(self._requests.recv())
        except (OSError, EOFError):
            return "it went with the process that started it"

    def _carry_out(self, request: tuple[Any, ...], requests: Connection) -> object:
        if request[0] == "reap":
            return _reap(request[1])
        _, lane, top = request
        incoming, outgoing = self._arenas[lane]
        outgoing.top = top  # The parent may still be reading what lies below.

        def work() -> None:
            requests.close()
            self._work(lane, {PARENT: PipeLink(connection, outgoing, incoming)})

        with Connection(reduction.recv_handle(requests)) as connection:
            return _fork(work)


def _fork(live: Callable[[], object]) -> int:
    gc.collect(0)  # So that no collection falls due in the child before it has frozen.
    for stream in (sys.stdout, sys.stderr):
        stream.flush()  # Or the child would write it again.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # NumPy alone starts threads.
        pid = signals.fork_a_worker()
    if pid:
        return pid
    try:
        gc.freeze()  # The parent's garbage is not ours to free, nor are its files ours to find.
        if sys.platform == "linux":  # The link's reader cannot act while an actor holds the GIL.
            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        live()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # The parent's exit handlers and open files are not ours to close.


def _stand_by(troupe: Troupe, links: dict[int, dict[int, Link]]) -> None:
    """The spare keeps neither a link open, nor the trace's file."""
    _keep(links, None)
    if troupe.writer.is_open:
        troupe.writer.divert(lambda data: None, lambda: None)


def _work(troupe: Troupe, inherited: list[io.IOBase], lane: int, links: dict[int, Link]) -> None:
    def save_files() -> None:
        unclosed.flush(inherited)
        unclosed.flush(unclosed.find(), close=True)

    # A process that an actor forks would keep these open, and hide the worker's death.
    os.register_at_fork(after_in_child=lambda: _close(links.values()))
    np.random.seed()  # Or every worker would draw the same numbers.
    if troupe.writer.is_open:
        worker.divert(troupe.writer, links[PARENT])
    worker.Worker(troupe, lane, links).serve(lambda: os._exit(1), save_files)


def _reap(pid: int) -> str:
    try:
        os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except (ChildProcessError, ProcessLookupError):  # The program reaps its own children.
        return "how is not known"
    return fate(code)


def _close(links: Iterable[Link]) -> None:
    for link in links:
        link.close()


def _keep(links: dict[int, dict[int, Link]], site: int | None) -> dict[int, Link]:
    """Close the others' ends, or nobody would see a process go."""
    for owner, own in links.items():
        if owner != site:
            _close(own.values())
    return {} if site is None else links[site]
