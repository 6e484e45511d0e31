"""What the threads of one run share."""

import math
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass

from flowrt.engine.firing.node import clock
from flowrt.engine.lanes.parking import Activity
from flowrt.trace.events import Console
from flowrt.trace.writer import Writer

_SOON_NS = 15_000_000


@dataclass(frozen=True)
class Abort:
    """Why a run ends early. With no error, the reader of standard output has left."""

    error: BaseException | None
    culprit: str | None
    at: int


class Common:
    def __init__(self, console: Console, writer: Writer, actors: int) -> None:
        self.console, self.writer, self.actors = console, writer, actors
        #: Work for the supervisor. Putting is safe in any thread, and in a signal handler.
        self.errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.activity = Activity()
        self.activity.on_owing = self.keep_watch
        #: When every actor had started, so that they may fire. Zero until then.
        self.began_at = 0
        self.aborted: Abort | None = None
        self.was_signalled = False
        #: A flush costs the same however little it holds, so a large network flushes less often.
        self.flush_interval_ns = max(500_000_000, actors * 4_000_000)
        #: When the lanes should assume that the supervisor is waiting for the GIL.
        self.overdue_at = math.inf
        #: Called whenever an actor leaves its lane, to send what it has for other processes.
        #: It is told whether the actor only lets others have a turn, and will go on firing.
        self.on_pause: Callable[[bool], None] | None = None
        self._lock = threading.RLock()  # A signal handler may interrupt the thread that holds it.

    def notify(self) -> None:
        """Have the supervisor look at the run."""
        self.errands.put(lambda: None)

    def keep_watch(self) -> None:
        """See that the supervisor's next tick is soon, even if it thinks the run idle."""
        if _SOON_NS < self.overdue_at - clock() < math.inf:
            self.overdue_at = clock() + _SOON_NS
            self.notify()

    def abort(self, error: BaseException | None, culprit: str | None = None) -> None:
        """End the run now, from any thread. The first reason is the one that counts."""
        with self._lock:
            self.aborted = self.aborted or Abort(error, culprit, clock())
        self.notify()
