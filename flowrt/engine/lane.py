"""A lane: one Trio loop, on a thread of its own or the caller's, with a share of the actors."""

import contextlib
import contextvars
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import trio

from flowrt.engine.common import Common
from flowrt.engine.parking import Roster
from flowrt.trace.cpu import CpuClock

if TYPE_CHECKING:
    from flowrt.engine.life import Life


class Lane:
    def __init__(self, number: int, common: Common) -> None:
        self.number = number
        self.roster = Roster(common.activity)
        self.cpu = CpuClock()
        #: The actor whose code the lane's thread is in.
        self.running: Life | None = None
        self.bursts = 0
        self._common = common
        self._arrivals: deque[Callable[[], Awaitable[None]]] = deque()
        self._loop: tuple[trio.lowlevel.TrioToken, trio.Nursery] | None = None
        self._is_dismissed = False
        self._dismissal = trio.Event()
        self._thread: threading.Thread | None = None

    def start_thread(self) -> None:
        # A daemon, so that a firing that never returns cannot keep the process alive.
        self._thread = threading.Thread(
            target=contextvars.copy_context().run,
            args=(trio.run, self.serve),
            name=f"flowrt lane {self.number}",
            daemon=True,
        )
        self._thread.start()

    async def serve(self) -> None:
        """Run the lane until `dismiss`. The run ends its actors; the caller's scopes cannot."""
        with trio.CancelScope(shield=True):
            try:
                async with trio.open_nursery() as nursery:
                    self._loop = trio.lowlevel.current_trio_token(), nursery
                    self._admit()
                    if not self._is_dismissed:
                        await self._dismissal.wait()
                    self._loop = None
            except BaseException as error:  # Ctrl-C in the caller's loop, or a fault of ours.
                self._common.abort(error)

    def spawn(self, task: Callable[[], Awaitable[None]]) -> None:
        """Start `task` on this lane, from any thread, whether or not the lane has begun."""
        self._arrivals.append(task)
        self.call_soon(self._admit)

    def call_soon(self, function: Callable[[], object]) -> None:
        """Have the lane's own thread call `function`. Before and after its run, nothing happens."""
        if loop := self._loop:
            with contextlib.suppress(trio.RunFinishedError):
                loop[0].run_sync_soon(function)

    def dismiss(self) -> None:
        self._is_dismissed = True
        self.call_soon(self._dismissal.set)

    def join(self, timeout: float | None) -> bool:
        """Wait for the lane's thread to end, and say whether it has."""
        if self._thread:
            self._thread.join(timeout)
        return not (self._thread and self._thread.is_alive())

    def _admit(self) -> None:
        while self._arrivals and self._loop:
            self._loop[1].start_soon(self._arrivals.popleft())
