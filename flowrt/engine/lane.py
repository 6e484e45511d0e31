"""A lane: one Trio loop, on a thread of its own or the caller's, with a share of the actors."""

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import trio

from flowrt.engine.life import Life
from flowrt.engine.parking import Roster
from flowrt.trace.cpu import CpuClock
from flowrt.trace.recorder import Recorder

if TYPE_CHECKING:
    from flowrt.engine.run import Run


class Lane:
    def __init__(self, number: int, run: "Run", roster: Roster) -> None:
        self.number, self.roster = number, roster
        self.cpu = CpuClock()
        self.lives: list[Life] = []
        #: The actor whose code this lane is in, or was in when that began to await.
        self.running: Life | None = None
        self.bursts = 0
        self.is_done = False
        self._run = run
        self._scope = trio.CancelScope()
        self._token: trio.lowlevel.TrioToken | None = None
        self._thread_id: int | None = None
        self._thread: threading.Thread | None = None

    @property
    def is_current_thread(self) -> bool:
        return self._thread_id == threading.get_ident()

    def start_thread(self) -> None:
        # A daemon, so that a firing that never returns cannot keep the process alive.
        self._thread = threading.Thread(
            target=contextvars.copy_context().run,
            args=(self._run_loop,),
            name=f"flowrt lane {self.number}",
            daemon=True,
        )
        self._thread.start()

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    async def serve(self) -> None:
        self._token, self._thread_id = trio.lowlevel.current_trio_token(), threading.get_ident()
        try:
            with self._scope:
                async with trio.open_nursery() as nursery:
                    for life in self.lives:
                        nursery.start_soon(life.live, name=life.node.name)
        except BaseException as error:  # The caller's cancellation or Ctrl-C, or a fault of ours.
            self._run.abort(error)
            raise
        finally:
            self.is_done = True
            self._run.supervisor.notify()

    def call_soon(self, function: Callable[[], object]) -> None:
        """Have the lane's own thread call `function`. Before and after its run, nothing happens."""
        if self._token:
            with contextlib.suppress(trio.RunFinishedError):
                self._token.run_sync_soon(function)

    def cancel(self) -> None:
        self.call_soon(self._scope.cancel)

    def rest(self, recorder: Recorder, now: int) -> None:
        """The chores between two bursts."""
        self.bursts += 1
        supervisor = self._run.supervisor
        if now - recorder.flushed_at > supervisor.flush_interval_ns or recorder.is_full:
            recorder.flush()
        if now > supervisor.overdue_at:
            # Trio lets go of the GIL too briefly for a waiting thread to get it, and each time
            # that restarts the wait after which the thread may insist. Ctrl-C would starve.
            time.sleep(1e-5)

    def _run_loop(self) -> None:
        with contextlib.suppress(BaseException):  # `serve` has passed it on to the run.
            trio.run(self.serve)
