"""How an actor sleeps, is woken or moved from any thread, and how a run knows that all are asleep.

No wake-up is lost: one that comes while the actor is awake makes its next `pause` return at once.
The waker, not the sleeper, counts the sleeper as awake again, so the run's count is zero only when
no actor is running, none is about to, none has a timer pending and none is owed a wake-up.

A move gives the actor to a new task on another lane, and does not wait for the old task, whose lane
may be stuck. Each task holds a ticket, and one whose ticket is out of date leaves without a trace.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

import trio
from trio.lowlevel import Abort, Task, TrioToken


class Peer(Protocol):
    """The actor at the other end of a channel: its Parking, or a stand-in if it is far away."""

    has_closed_output: bool
    #: Peers on one lane have the same.
    roster: Any

    def wake(self) -> None: ...

    def wake_other(self, other: "Peer", *, at_once: bool) -> None:
        """This actor has made room or tokens for `other`."""


class Activity:
    """The count of what keeps a run from being quiet. Its lock guards all of this module."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.awake = 0
        self.on_quiet: Callable[[], None] = lambda: None
        self.on_owing: Callable[[], None] = lambda: None

    def lower(self) -> None:
        self.awake -= 1
        if self.awake == 0:
            self.on_quiet()


class Roster:
    """A lane's count of actors that can use it, and the wake-ups that it has put off.

    Waking a neighbour for every token or freed slot would make each of its bursts one firing long.
    So a blocked sender's wake-up is owed while its channel is still over half full, and that of a
    starved receiver on another lane while its channel is under half full and the sender has a
    backlog. It is paid when the lane has nothing else to do, or by the supervisor within 20 ms.
    """

    def __init__(self, activity: Activity) -> None:
        self.activity = activity
        self.runnable = 0
        self.owed: set[Peer] = set()
        self.owed_since = 0

    def owe(self, peer: Peer) -> None:
        with self.activity.lock:
            if not self.owed:
                self.activity.awake += 1
                self.owed_since = time.perf_counter_ns()
            self.owed.add(peer)
        self.activity.on_owing()

    def forgive(self, peer: Peer) -> None:
        """For a running actor that is about to wake `peer` itself."""
        with self.activity.lock:
            if peer in self.owed:
                self.owed.remove(peer)
                self.activity.awake -= not self.owed

    def pay(self) -> None:
        with self.activity.lock:
            owed, self.owed = self.owed, set()
        if owed:
            for peer in owed:
                peer.wake()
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


#: A sleeping task, its loop and thread, and whether it has a timer pending.
_Sleeper = tuple[Task, TrioToken, int, bool]


class Parking:
    """One actor's place to sleep. It counts as awake from now on."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self._activity = roster, roster.activity
        roster.runnable += 1
        roster.activity.awake += 1
        #: Whether a wake-up has come since the actor last cleared this.
        self.was_woken = False
        #: Set, before a wake-up, when one of the actor's outputs has been closed.
        self.has_closed_output = False
        #: When the actor could have gone on, which is before its lane gets round to it.
        self.ready_at = 0
        self.sleeper: _Sleeper | None = None
        self._ticket = 0
        self._is_running = False
        self._move: tuple[Roster, Callable[[int], None]] | None = None

    def claim(self, ticket: int) -> bool:
        """Whether the task with `ticket` still has the actor. If so, it does until it pauses."""
        with self._activity.lock:
            if is_current := ticket == self._ticket:
                self._is_running = True
            return is_current

    async def pause(self, timeout: float | None, token: TrioToken) -> bool:
        """Sleep until `wake` or `timeout`; with None, only let others run. False if moved."""
        roster, ticket = self.roster, self._ticket
        if roster.owed and roster.runnable == 1 and timeout is not None:
            roster.pay()
        with self._activity.lock:
            self._is_running = False
            must_move = self._move is not None
            if sleeps := timeout is not None and not (self.was_woken or must_move):
                task, has_timer = trio.lowlevel.current_task(), timeout != math.inf
                self.sleeper = task, token, threading.get_ident(), has_timer
                roster.runnable -= 1
                if not has_timer:
                    self._activity.lower()
            else:
                self.ready_at = 0
        if must_move:
            self._depart()
            return False
        if not sleeps:
            await trio.lowlevel.cancel_shielded_checkpoint()
        elif timeout is None or timeout == math.inf:
            await trio.lowlevel.wait_task_rescheduled(_stay_asleep)
        else:
            await self._sleep(task, timeout)
        return self.claim(ticket)

    def wake(self) -> None:
        with self._activity.lock:
            self.was_woken = True
            sleeper = self._rouse()
        _reschedule(sleeper)

    def wake_other(self, other: Peer, *, at_once: bool) -> None:
        if not at_once:
            self.roster.owe(other)
            return
        if self.roster.owed:
            self.roster.forgive(other)
        other.wake()

    def move(self, roster: Roster, spawn: Callable[[int], None]) -> None:
        """Between two bursts, call `spawn` with the ticket for a task on the lane of `roster`."""
        with self._activity.lock:
            self._move = roster, spawn
        self._depart()

    def leave(self) -> None:
        """The actor has ended, and no longer counts."""
        self.roster.step_out()
        with self._activity.lock:
            self._activity.lower()

    def _depart(self) -> None:
        with self._activity.lock:
            if self._move is None or self._is_running:
                return
            (roster, spawn), self._move = self._move, None
            ticket = self._ticket = self._ticket + 1
            sleeper = self._rouse()
            self.roster.runnable -= 1
            self.roster = roster
            roster.runnable += 1
        _reschedule(sleeper)
        spawn(ticket)

    def _rouse(self) -> _Sleeper | None:
        sleeper, self.sleeper = self.sleeper, None
        if sleeper:
            self.ready_at = time.perf_counter_ns()
            self.roster.runnable += 1
            self._activity.awake += not sleeper[-1]
        return sleeper

    async def _sleep(self, task: Task, timeout: float) -> None:
        due = time.perf_counter_ns() + int(timeout * 1e9)

        def on_time(_: object) -> Abort:
            with self._activity.lock:
                if not self.sleeper or self.sleeper[0] is not task:
                    return Abort.FAILED  # Another thread's reschedule is on the way.
                self._rouse()
                self.ready_at = due
            return Abort.SUCCEEDED

        with trio.CancelScope(relative_deadline=timeout, shield=True):
            await trio.lowlevel.wait_task_rescheduled(on_time)


def _stay_asleep(_: object) -> Abort:
    return Abort.FAILED  # Whoever cancels an actor also wakes it.


def _reschedule(sleeper: _Sleeper | None) -> None:
    if sleeper is None:
        return
    task, token, thread, _ = sleeper
    if thread == threading.get_ident():
        trio.lowlevel.reschedule(task)
    else:
        token.run_sync_soon(trio.lowlevel.reschedule, task)
