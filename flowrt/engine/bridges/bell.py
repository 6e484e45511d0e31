"""A condition that threads, Trio tasks and asyncio tasks can all wait for, without polling.

A waiter signs up and then looks at its condition, while a ringer changes the condition and then
looks for waiters. So one of them sees the other, and neither needs a lock.
"""

import asyncio
import contextlib
import functools
import math
import sys
import threading
import time
from collections.abc import Awaitable, Callable

import trio

Wake = Callable[[], object]

#: Jupyter's stop button does not wake an idle asyncio loop, so there a waiter does, this often.
NOTEBOOK_TICK_S = 0.25


class Bell:
    def __init__(self) -> None:
        self._waiters: set[Wake] = set()

    def ring(self) -> None:
        """Have every waiter look at its condition again."""
        while self._waiters:
            # Another ringer took the last waiter, or a waiter's loop is over.
            with contextlib.suppress(KeyError, RuntimeError):
                self._waiters.pop()()

    def wait(self, is_ready: Callable[[], object], deadline: float = math.inf) -> bool:
        """Block this thread until `is_ready()`. False if `time.monotonic` passes `deadline`."""
        while not is_ready():
            if (seconds := deadline - time.monotonic()) <= 0:
                return False
            gate = threading.Lock()
            gate.acquire()
            self._waiters.add(gate.release)
            try:
                if not is_ready():
                    gate.acquire(timeout=min(seconds, threading.TIMEOUT_MAX))
            finally:
                self._waiters.discard(gate.release)
        return True

    async def wait_async(self, is_ready: Callable[[], object]) -> None:
        """Suspend this task until `is_ready()`. If it is so already, no other task gets a turn."""
        while not is_ready():
            wake, woken = _alarm()
            self._waiters.add(wake)
            try:
                if not is_ready():
                    await woken()
            finally:
                self._waiters.discard(wake)

    async def wait_shielded(self, is_ready: Callable[[], object]) -> None:
        """Like `wait_async`, but a cancellation takes effect only once `is_ready()`."""
        if trio.lowlevel.in_trio_task():
            with trio.CancelScope(shield=True):
                await self.wait_async(is_ready)
            return
        cancellation = None
        while not is_ready():
            try:
                await self.wait_async(is_ready)
            except asyncio.CancelledError as error:
                cancellation = error
        if cancellation:
            raise cancellation


def _alarm() -> tuple[Wake, Callable[[], Awaitable[object]]]:
    """What any thread may call to wake the current task, and what that task awaits."""
    if trio.lowlevel.in_trio_task():
        event, token = trio.Event(), trio.lowlevel.current_trio_token()
        return functools.partial(token.run_sync_soon, event.set), event.wait
    flag, loop = asyncio.Event(), asyncio.get_running_loop()
    if "ipykernel" in sys.modules:
        loop.call_later(NOTEBOOK_TICK_S, flag.set)
    return functools.partial(loop.call_soon_threadsafe, flag.set), flag.wait
