"""How an actor sleeps, is woken from any thread, and how a run knows that all are asleep.

No wake-up is lost: one that comes while the actor is awake makes its next `park` return at once.
The waker, not the sleeper, counts the sleeper as awake again, so the run's count is zero only when
no actor is running, none is about to, none has a timer pending and none is owed a wake-up.
"""

import math
import threading
import time
from collections.abc import Callable

import trio
from trio.lowlevel import Abort, Task, TrioToken


class Activity:
    """The count of what keeps a run from being quiet. Its lock guards all of this module."""

    def __init__(self, on_quiet: Callable[[], None]) -> None:
        self.lock = threading.Lock()
        self.awake = 0
        self._on_quiet = on_quiet

    def lower(self) -> None:
        self.awake -= 1
        if self.awake == 0:
            self._on_quiet()


class Roster:
    """A lane's count of actors that can use it, and the wake-ups that it has put off.

    Waking a blocked sender for every freed slot would make each of its bursts one firing long. So
    while a channel is still over half full the wake-up is owed. It is paid when the lane has
    nothing else to do, or by the supervisor after a few milliseconds.
    """

    def __init__(self, activity: Activity) -> None:
        self.activity = activity
        self.runnable = 0
        self.owed: set[Parking] = set()
        self.owed_since = 0

    def owe(self, parking: "Parking") -> None:
        with self.activity.lock:
            if not self.owed:
                self.activity.awake += 1
                self.owed_since = time.perf_counter_ns()
            self.owed.add(parking)

    def forgive(self, parking: "Parking") -> None:
        """For a running actor that is about to wake `parking` itself."""
        with self.activity.lock:
            if parking in self.owed:
                self.owed.remove(parking)
                self.activity.awake -= not self.owed

    def pay(self) -> None:
        with self.activity.lock:
            owed, self.owed = self.owed, set()
        if owed:
            for parking in owed:
                parking.wake()
            with self.activity.lock:
                self.activity.lower()

    def step_in(self) -> None:
        with self.activity.lock:
            self.runnable += 1

    def step_out(self) -> None:
        """The running actor is about to await, or has ended."""
        with self.activity.lock:
            self.runnable -= 1
        if self.owed and not self.runnable:
            self.pay()


class Parking:
    """One actor's place to sleep. It counts as awake from now on."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self._activity = roster, roster.activity
        roster.runnable += 1
        roster.activity.awake += 1
        #: Whether a wake-up has come since the actor last cleared this.
        self.was_woken = False
        #: When the actor could have gone on, which is before its lane gets round to it.
        self.ready_at = 0
        self._sleeper: tuple[Task, TrioToken, int] | None = None
        self._counts_as_asleep = False

    async def park(self, timeout: float = math.inf) -> None:
        """Sleep until `wake`, or for `timeout` seconds."""
        roster = self.roster
        if roster.owed and roster.runnable == 1:
            roster.pay()
        task, token = trio.lowlevel.current_task(), trio.lowlevel.current_trio_token()
        with self._activity.lock:
            stay_awake = self.was_woken
            if not stay_awake:
                self._sleeper = task, token, threading.get_ident()
                roster.runnable -= 1
                self._counts_as_asleep = timeout == math.inf
                if self._counts_as_asleep:
                    self._activity.lower()
        if stay_awake:
            self.ready_at = time.perf_counter_ns()
            await trio.lowlevel.checkpoint()
        elif timeout == math.inf:
            await trio.lowlevel.wait_task_rescheduled(self._abort)
        else:
            due = time.perf_counter_ns() + int(timeout * 1e9)
            with trio.move_on_after(timeout):
                await trio.lowlevel.wait_task_rescheduled(self._abort)
            self.ready_at = min(self.ready_at, due)

    def wake(self) -> None:
        if sleeper := self._rouse():
            task, token, thread = sleeper
            if thread == threading.get_ident():
                trio.lowlevel.reschedule(task)
            else:
                token.run_sync_soon(trio.lowlevel.reschedule, task)

    def leave(self) -> None:
        """The actor has ended, and no longer counts."""
        self.roster.step_out()
        with self._activity.lock:
            self._activity.lower()

    def _rouse(self) -> tuple[Task, TrioToken, int] | None:
        with self._activity.lock:
            self.was_woken = True
            sleeper, self._sleeper = self._sleeper, None
            if sleeper:
                self.ready_at = time.perf_counter_ns()
                self.roster.runnable += 1
                self._activity.awake += self._counts_as_asleep
            return sleeper

    def _abort(self, _: object) -> Abort:
        # If another thread got here first, its reschedule is on the way and must find us waiting.
        return Abort.SUCCEEDED if self._rouse() else Abort.FAILED
