"""An actor's Trio task: start, bursts and the waits between them, finish and close."""

import contextlib
import inspect
import math
import threading
import time
from typing import TYPE_CHECKING, Any

import structlog
import trio

from flowrt.engine import failure
from flowrt.engine.ending import Reason
from flowrt.engine.node import Node, clock
from flowrt.trace import events
from flowrt.trace.columns import NO_CHANNEL
from flowrt.trace.records import State

if TYPE_CHECKING:
    from flowrt.engine.lane import Lane
    from flowrt.engine.run import Run

log = structlog.get_logger()


class Life:
    def __init__(self, node: Node, run: "Run", lane: "Lane") -> None:
        self.node, self.lane, self._run = node, lane, run
        #: The method that is running, or None while the actor fires.
        self.hook: str | None = "start"
        self._has_started = False
        self._closing = threading.Lock()  # Taken for good by whoever calls close().
        self._firings = trio.CancelScope()

    async def live(self) -> None:
        node = self.node
        events.current.set(self._scope())
        node.recorder.cpu = self.lane.cpu
        try:
            if not self._run.is_aborted:
                await self._start()
                reason = await self._fire()
                await self._finish(reason)
        except trio.Cancelled as cancelled:
            self._run.abort(cancelled)  # Before leaving, or the others would seem to be deadlocked.
            raise
        except BaseException as error:
            self._run.fail(failure.wrap(error, node, self.hook), node)
        finally:
            node.recorder.enter(None, clock())
            with trio.CancelScope(shield=True):
                await self._close()
            self.lane.running = None
            node.parking.leave()

    def interrupt(self) -> None:
        """Cancel the firing that the actor is awaiting in, from any thread."""
        self.lane.call_soon(self._firings.cancel)

    def close_from_outside(self) -> None:
        """Close an actor that is held up behind another, on a lane that is stuck."""
        if self.lane.running is not self:
            events.current.set(self._scope())
            with contextlib.suppress(Exception):
                trio.run(self._close)

    async def _start(self) -> None:
        await self._call("start")
        self._has_started = True
        while not (self._run.has_begun or self._run.is_aborted):
            await self.node.parking.park()
            self.node.parking.was_woken = False
        self.node.recorder.enter(State.QUEUED, self._run.began_at or clock())
        for rule in self.node.rules:
            if (timer := rule.action.timer) and timer._every and timer._due == math.inf:
                timer.start(timer._every)

    async def _fire(self) -> Reason:
        node, recorder, parking, lane = self.node, self.node.recorder, self.node.parking, self.lane
        now = clock()
        recorder.enter(State.BUSY, now)
        node.commit_hook("start", now)
        self.hook = None
        with self._firings:
            while not node.part.stopping and not self._run.is_aborted:
                parking.was_woken = False
                lane.running = self
                state = await node.burst(now)
                lane.running = None
                if state is State.STARVED and node.is_exhausted():
                    return Reason.EXHAUSTED
                if node.part.stopping:
                    break
                now = clock()
                waits_for = NO_CHANNEL
                if state is State.STARVED and node.next_timer < math.inf:
                    state = State.TIMER
                elif state is not State.QUEUED and node.obstacle:
                    waits_for = node.obstacle.index
                recorder.enter(state, now, waits_for)
                lane.rest(recorder, now)
                if state is State.QUEUED:
                    await trio.lowlevel.checkpoint()
                else:
                    await parking.park(max(0, node.next_timer - time.monotonic()))
                    recorder.enter(State.QUEUED, parking.ready_at)
                now = clock()
                recorder.enter(State.BUSY, now)
        return Reason.STOPPED_ITSELF

    async def _finish(self, reason: Reason) -> None:
        if self._run.is_aborted:
            return
        node, now = self.node, clock()
        node.recorder.enter(State.BUSY, now)
        await self._call("finish")
        node.commit_hook("finish", now)
        self._run.endings.retire(node, reason)

    async def _close(self) -> None:
        if not self._closing.acquire(blocking=False):
            return
        try:
            try:
                self.hook = "close"
                if self.node.generator:
                    await _settle(self.node.generator.close())
            finally:
                await self._call("close")
        except BaseException as error:
            if not self._run.is_aborted:
                self._run.fail(failure.wrap(error, self.node, "close"), self.node)
            elif self._has_started:  # Otherwise it is likely to miss what start() would have made.
                log.warning("close() failed as well", error=repr(error))

    async def _call(self, hook: str) -> None:
        self.hook = hook
        actor, is_own_task = self.node.actor, self.lane.is_current_thread
        if is_own_task:
            self.lane.running = self
        # By way of the class, because an attribute such as `self.start` hides the method.
        await _settle(getattr(type(actor), hook)(actor))
        if is_own_task:
            self.lane.running = None

    def _scope(self) -> events.Scope:
        def firing() -> int | None:
            return self.node.recorder.fired if self.hook is None else None

        return events.Scope(self._run.console, self._run.writer, self.node.name, firing)


async def _settle(result: Any) -> None:
    if inspect.isawaitable(result):
        await result
