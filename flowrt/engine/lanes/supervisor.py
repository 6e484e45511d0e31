"""The thread that watches a run. It fires nothing, so it can act while a lane is stuck."""

import contextlib
import math
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Protocol

from flowrt.engine.firing.node import clock
from flowrt.engine.lanes.common import Common
from flowrt.engine.lanes.lane import Lane
from flowrt.engine.lanes.life import Life
from flowrt.logs import Logger
from flowrt.trace.records import Still

log = Logger(__name__)

MS = 1_000_000
#: How often it looks at the lanes: early on, while they work, and while nothing happens.
FIRST_TICK_NS, BUSY_TICK_NS, IDLE_TICK_NS = 1 * MS, 10 * MS, 250 * MS
#: For how long the first, quick ticks last. Placement wants to know the actors soon.
EARLY_NS = 60 * MS
#: A look that comes later than this had to wait for the GIL.
PROMPT_NS = 400_000
#: A wake-up that has been put off for this long is paid at the next tick.
OWED_FOR_NS = 5 * MS
#: How long a firing may hold up the end of a run: when nothing is lost by leaving it, and else.
GRACE_NS, PATIENCE_NS = 500 * MS, 3000 * MS
#: A large network needs longer than that to close, even with nothing stuck.
GRACE_FOR_EACH_NS = 1 * MS

_COUNTS_SLEEPS = sys.platform == "linux"


class Others(Protocol):
    """The run's other processes."""

    @property
    def are_done(self) -> bool: ...

    def halt(self) -> None: ...

    def ask_what_they_do(self) -> None: ...


class Supervisor:
    def __init__(self, common: Common, lanes: list[Lane], lives: list[Life]) -> None:
        #: Called on every tick, to draw progress.
        self.on_tick: Callable[[], None] = lambda: None
        #: The engine's own work for every tick, and for a few times a second.
        self.chores: list[Callable[[], None]] = []
        self.sweeps: list[Callable[[], None]] = [self._flush_the_idle]
        self.others: Others | None = None
        #: From an abort until what is still running may be left behind.
        self.grace_ns = max(GRACE_NS, common.actors * GRACE_FOR_EACH_NS)
        self._common, self._lanes, self._lives = common, lanes, lives
        self._stopped: deque[tuple[Life, int]] = deque()
        self._tick_ns = BUSY_TICK_NS
        self._bursts_seen = self._next_sweep = self._next_roll_call = 0

    def call(self, function: Callable[[], None]) -> None:
        """Have the supervisor call `function`. Safe in any thread and in a signal handler."""
        pid = os.getpid()  # A worker inherits the errands that are waiting when it is forked.
        self._common.errands.put(lambda: function() if os.getpid() == pid else None)

    def expect_to_end(self, source: Life, *, is_needed: bool) -> None:
        """A source has been stopped. It may be inside a read that never returns."""
        self._stopped.append((source, clock() + (PATIENCE_NS if is_needed else GRACE_NS)))

    def supervise(self) -> bool:
        """Watch until the actors are gone. False if a lane is stuck, and was left behind."""
        common, waited_for = self._common, self._lives[::-1]
        is_halted = False
        due = clock()
        while True:
            while waited_for and waited_for[-1].has_left:
                waited_for.pop()
            if common.aborted and not is_halted:
                is_halted = True
                self._halt()
            is_over = not waited_for and (self.others is None or self.others.are_done)
            if is_over or self._is_out_of_patience():
                break
            common.overdue_at = due + PROMPT_NS
            wait_ns, sleeps = due - clock(), _sleeps()
            try:
                errand = common.errands.get(timeout=max(0, wait_ns) / 1e9)
            except queue.Empty:
                if wait_ns > 0:
                    self._probe_gil(
                        is_free=clock() - due < PROMPT_NS, waited=_sleeps() > sleeps + 1
                    )
                self._tick()
                due = clock() + self._tick_ns
            else:
                errand()
                due = min(due, clock() + FIRST_TICK_NS)
        common.overdue_at = math.inf
        return self._dismiss_lanes()

    def _halt(self) -> None:
        for life in self._lives:
            life.halt()
        if self.others:
            self.others.halt()

    def _probe_gil(self, *, is_free: bool, waited: bool) -> None:
        for lane in self._lanes:
            if (life := lane.running) and life.stage == "firing":
                life.node.recorder.gil_probes += 1
                life.node.recorder.gil_free += is_free
                life.node.recorder.gil_held += waited or not (is_free or _COUNTS_SLEEPS)
                life.gil_freedom += (is_free - life.gil_freedom) / 3

    def _tick(self) -> None:
        common, now = self._common, clock()
        bursts = sum(lane.bursts for lane in self._lanes)
        if now < common.began_at + EARLY_NS:
            self._tick_ns = FIRST_TICK_NS
        elif bursts == self._bursts_seen and not common.aborted:
            self._tick_ns = min(self._tick_ns * 6 // 5, IDLE_TICK_NS)
        else:
            self._tick_ns = BUSY_TICK_NS
        self._bursts_seen = bursts

        for lane in self._lanes:
            if lane.roster.owed and now - lane.roster.owed_since > OWED_FOR_NS:
                lane.roster.pay()
        self._abandon_stuck_sources(now)
        self.on_tick()
        for chore in self.chores:
            chore()
        if now > self._next_sweep:
            self._next_sweep = now + common.flush_interval_ns // 5
            for sweep in self.sweeps:
                sweep()

    def _flush_the_idle(self) -> None:
        """Actors that fire flush for themselves. This is for those asleep or stuck."""
        overdue = clock() - self._common.flush_interval_ns * 6 // 5
        for life in self._lives:
            if life.node.recorder.flushed_at < overdue:
                life.node.recorder.flush()
        self._call_the_roll()
        self._common.writer.flush()

    def _call_the_roll(self) -> None:
        """Or the trace of a run that is killed would not show how long a wait or firing lasted."""
        writer = self._common.writer
        if writer.is_open and (now := writer.now()) > self._next_roll_call:
            self._next_roll_call = now + self._common.flush_interval_ns
            if still := [life.node.index for life in self._lives if life.node.recorder.is_still]:
                writer.write(Still(now, still))

    def _abandon_stuck_sources(self, now: int) -> None:
        for _ in range(len(self._stopped)):
            life, deadline = self._stopped.popleft()
            if life.stage == "firing" and now > deadline and life.lane.running is life:
                log.debug("going on without a source that is stuck", source=life.node.name)
                life.abandon()
            elif life.stage in ("start", "firing"):
                self._stopped.append((life, deadline))

    def _is_out_of_patience(self) -> bool:
        common = self._common
        if not common.aborted or clock() - common.aborted.at < self.grace_ns:
            return False
        if common.was_signalled:
            return True
        if any(life.stage == "close" for life in self._lives):
            return False
        if self.others and not self.others.are_done:  # They have a patience of their own.
            return False
        stuck = [lane.running for lane in self._lanes if lane.running]
        only_reading = bool(stuck) and all(life.node.is_source for life in stuck)
        return only_reading or clock() - common.aborted.at > PATIENCE_NS

    def _dismiss_lanes(self) -> bool:
        for lane in self._lanes:
            lane.dismiss()
        if left := [life for life in self._lives if life.stage != "gone"]:
            closer = threading.Thread(target=_close, args=(left,), daemon=True)
            with contextlib.suppress(RuntimeError):
                closer.start()
                closer.join(self.grace_ns / 3e9)
        stuck = {life.lane for life in left}
        return all([lane.join(0.01 if lane in stuck else 1) for lane in self._lanes])  # noqa: C419


def _sleeps() -> int:
    """How often this thread has gone to sleep. Waiting for the GIL, however briefly, adds one."""
    if not _COUNTS_SLEEPS:
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def _close(lives: list[Life]) -> None:
    for life in lives:
        life.close_from_outside()
