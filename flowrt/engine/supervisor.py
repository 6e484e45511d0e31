"""The thread that watches a run. It fires nothing, so it can act while a lane is stuck."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from flowrt.engine.node import clock

if TYPE_CHECKING:
    from flowrt.engine.run import Run

#: How often it looks at the lanes while they work, and while nothing happens.
BUSY_TICK_S, IDLE_TICK_S = 0.005, 0.25
#: A look that comes later than this had to wait for the GIL.
PROMPT_NS = 400_000
#: How long a blocked sender's wake-up may be put off.
OWED_FOR_NS = 10_000_000
#: How long a lane has to come to a halt before the run goes without it.
GRACE_S = 0.5


class Supervisor:
    def __init__(self, run: "Run", actors: int) -> None:
        #: A flush costs the same however little it holds, so a large network flushes less often.
        self.flush_interval_ns = max(250_000_000, actors * 4_000_000)
        #: When the lanes should assume that this thread is waiting for the GIL.
        self.overdue_at = math.inf
        #: Called on every tick, to draw progress.
        self.on_tick: Callable[[], None] = lambda: None
        self._run = run
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._tick_s = BUSY_TICK_S
        self._bursts_seen = 0
        self._next_sweep = 0

    def call(self, function: Callable[[], None]) -> None:
        """Have the supervisor call `function`. Safe in any thread and in a signal handler."""
        self._inbox.put(function)

    def notify(self) -> None:
        self.call(lambda: None)

    def supervise(self) -> bool:
        """Watch until the lanes are done. False if some are stuck, and were left behind."""
        run = self._run
        while not all(lane.is_done for lane in run.lanes):
            if run.is_aborted and self._is_out_of_patience():
                self._close_the_rest()
                return False
            due = clock() + int(self._tick_s * 1e9)
            self.overdue_at = due + int(BUSY_TICK_S * 1e9)
            try:
                function = self._inbox.get(timeout=self._tick_s)
            except queue.Empty:
                self._probe_gil(is_free=clock() - due < PROMPT_NS)
                self._tick()
            else:
                function()
                self._tick_s = BUSY_TICK_S
        self.overdue_at = math.inf
        for lane in run.lanes:
            lane.join()
        return True

    def _probe_gil(self, *, is_free: bool) -> None:
        for lane in self._run.lanes:
            if (life := lane.running) and life.hook is None and life.node.recorder.is_busy:
                life.node.recorder.gil_probes += 1
                life.node.recorder.gil_free += is_free

    def _tick(self) -> None:
        run = self._run
        bursts = sum(lane.bursts for lane in run.lanes)
        is_idle = bursts == self._bursts_seen and not run.is_aborted
        self._bursts_seen = bursts
        self._tick_s = min(self._tick_s * 1.2, IDLE_TICK_S) if is_idle else BUSY_TICK_S
        now = clock()
        for lane in run.lanes:
            if lane.roster.owed and now - lane.roster.owed_since > OWED_FOR_NS:
                lane.roster.pay()
        self.on_tick()
        if now > self._next_sweep:
            self._next_sweep = now + self.flush_interval_ns // 2
            # Actors that fire flush for themselves. This is for those asleep or stuck.
            for node in run.topology.nodes:
                if now - node.recorder.flushed_at > 2 * self.flush_interval_ns:
                    node.recorder.flush()
            run.writer.flush()

    def _is_out_of_patience(self) -> bool:
        run = self._run
        if time.monotonic() - run.aborted_at < GRACE_S:
            return False
        is_closing = any(lane.running and lane.running.hook == "close" for lane in run.lanes)
        return run.was_signalled or not is_closing

    def _close_the_rest(self) -> None:
        def close() -> None:
            for lane in self._run.lanes:
                for life in () if lane.is_done else lane.lives:
                    life.close_from_outside()

        closer = threading.Thread(target=close, name="flowrt closer", daemon=True)
        with contextlib.suppress(RuntimeError):
            closer.start()
            closer.join(GRACE_S / 3)
