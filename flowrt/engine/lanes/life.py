"""An actor's Trio task: start, bursts and the waits between them, finish and close."""

import contextlib
import functools
import inspect
import math
import threading
import time
import types
from collections.abc import Awaitable, Callable, Generator
from typing import Any, Literal, cast

import trio
from trio.lowlevel import disable_ki_protection

from flowrt.engine import failure
from flowrt.engine.devices.assignment import Assignment
from flowrt.engine.ending import Reason
from flowrt.engine.firing.node import BUSY, QUEUED, STARVED, Node, clock
from flowrt.engine.lanes.common import Common
from flowrt.engine.lanes.lane import Lane
from flowrt.engine.lanes.parking import Waker
from flowrt.logs import Logger
from flowrt.model import tolerance
from flowrt.trace import events
from flowrt.trace.columns import NO_CHANNEL
from flowrt.trace.records import State

log = Logger(__name__)

Stage = Literal["start", "firing", "finish", "close", "gone"]
Way = Callable[[Awaitable[Any]], Awaitable[Any]]


class Life:
    def __init__(
        self,
        node: Node,
        lane: Lane,
        common: Common,
        retire: Callable[[Node, Reason], None],
        devices: Assignment,
    ) -> None:
        self.node, self.lane = node, lane
        #: The lane that it is on, or on its way to.
        self.destination = lane
        self.stage: Stage = "start"
        #: Whether the run has stopped waiting for this actor, gone or not.
        self.has_left = False
        #: How often the GIL was free while it fired, with the latest looks counting most.
        self.gil_freedom = 0.0
        #: What its async firing or hook has returned, and when the latest of either was called.
        self.awaited: Awaitable[Any] | None = None
        self.called_at = 0
        self._common, self._retire, self._devices = common, retire, devices
        self._has_started = self._has_awaited = False
        self._scopes: tuple[Lane, trio.CancelScope, trio.CancelScope] | None = None
        self._called_off = threading.Event()
        # Each is taken for good by the first thread that gets there.
        self._closing, self._leaving = threading.Lock(), threading.Lock()
        node.timed = cast(Way, self._timed)

    @property
    def busy_ns(self) -> int:
        return self.node.recorder.busy_ns

    @property
    def _is_plain(self) -> bool:
        """A `start` that has awaited may have left work for Trio, so its loop must keep turning."""
        return not (self._has_awaited or self.node.may_await)

    def begin(self) -> None:
        self._spawn(self.lane, ticket=0)

    def move_to(self, lane: Lane) -> None:
        """Go on firing on another lane, from the end of the current burst."""
        self.destination = lane
        self.node.parking.move(lane.roster, functools.partial(self._spawn, lane))

    def stop(self, *, cancel: bool) -> None:
        """Finish after the current firing; with `cancel`, without waiting for what that awaits."""
        self.node.part.stopping = True
        self.node.parking.wake()
        if cancel:
            self._called_off.set()
            if scopes := self._scopes:
                scopes[0].call_soon(scopes[2].cancel)

    def halt(self) -> None:
        """The run has been aborted: go straight to `close`."""
        self._called_off.set()
        self.node.parking.wake()
        if scopes := self._scopes:
            scopes[0].call_soon(scopes[1].cancel)

    def abandon(self) -> None:
        """Let the run go on without this actor, which is stuck in a firing."""
        self._retire(self.node, Reason.DISMISSED)
        self._leave()

    def close_from_outside(self) -> None:
        """Close an actor that is held up behind another, on a lane that is stuck."""
        if self.lane.running is not self:
            events.current.set(self._event_scope())
            with contextlib.suppress(Exception):
                trio.run(self._close, _interruptible)

    def _spawn(self, lane: Lane, ticket: int) -> None:
        lane.spawn(functools.partial(self._live, lane, ticket))

    async def _live(self, lane: Lane, ticket: int) -> None:
        if not self.node.parking.claim(ticket):
            return
        self._settle_on(lane)
        whole, firings = trio.CancelScope(), trio.CancelScope()
        self._scopes = lane, whole, firings
        try:
            with whole:
                if not await self._start():
                    return
                reason: Reason | None = Reason.DISMISSED
                with firings, contextlib.suppress(tolerance.CalledOff):
                    reason = await (lane.host(self._fire) if self._is_plain else self._fire())
                if reason is None:
                    return
                await self._finish(reason)
        except BaseException as error:
            self._fail(error)
        self.node.recorder.enter(None, clock())
        self.lane.running = self
        with trio.CancelScope(shield=True):
            await self._close(self.node.timed)
        self.stage = "gone"
        self._step_aside()
        self._leave()

    def _settle_on(self, lane: Lane) -> None:
        recorder = self.node.recorder
        if lane is not self.lane:
            recorder.flush()  # A chunk names one lane.
        self.lane, recorder.lane, recorder.cpu = lane, lane.number, lane.cpu
        lane.running = self
        if threading.current_thread() is threading.main_thread():
            self.node.call_through(_call_interruptibly)
        trio.lowlevel.current_task().name = self.node.name
        events.current.set(self._event_scope())
        tolerance.called_off.set(self._called_off)
        self._devices.enter(self.node.vertex)

    async def _start(self) -> bool:
        """Call `start`, and wait for all the others. False if the actor has moved meanwhile."""
        node, common = self.node, self._common
        if self.stage != "start" or common.aborted:
            return True
        if not self._has_started:
            await settle(self._call("start"), self.node.timed)
            self._has_started = True
        while not (common.began_at or common.aborted):
            self._step_aside()
            if not await node.parking.pause(math.inf):
                return False
            self.lane.running, node.parking.was_woken = self, False
        if not common.aborted:
            node.recorder.enter(QUEUED, common.began_at)
            node.recorder.enter(BUSY, now := clock())
            node.begin(now)
            self.stage = "firing"
        return True

    async def _fire(self, guest: Waker | None = None) -> Reason | None:
        """Fire in bursts until the actor ends, and say why it did. None if it has moved."""
        node, common, lane = self.node, self._common, self.lane
        recorder, parking, part = node.recorder, node.parking, node.part
        reason = Reason.STOPPED_ITSELF
        while not (part.stopping or common.aborted):
            now = clock()
            recorder.resume(parking.ready_at, now)
            parking.was_woken, lane.running = False, self
            state = await node.burst(now)
            if state is STARVED and node.is_exhausted():
                reason = Reason.EXHAUSTED
                break
            if part.stopping or common.aborted:
                break

            now, timeout = clock(), None
            if state is QUEUED:
                recorder.enter(QUEUED, now)
            else:
                if (timeout := node.next_timer) < math.inf:
                    timeout = max(0.0, timeout - time.monotonic())
                if state is STARVED and timeout < math.inf:
                    recorder.enter(State.TIMER, now)
                else:
                    recorder.enter(state, now, node.obstacle.index if node.obstacle else NO_CHANNEL)
            self._step_aside(goes_on=state is QUEUED)
            if now - recorder.flushed_at > common.flush_interval_ns or recorder.is_full:
                recorder.flush()
            if now > common.overdue_at:
                # Trio lets go of the GIL too briefly for a waiting thread to get it, and each time
                # that restarts the wait after which the thread may insist. Ctrl-C would starve.
                time.sleep(1e-5)
            if not await parking.pause(timeout, guest):
                return None
        recorder.enter(QUEUED, clock())  # Others may run before a guest's own task goes on.
        return reason

    async def _finish(self, reason: Reason) -> None:
        if self._common.aborted:
            return
        node, now = self.node, clock()
        node.recorder.resume(node.parking.ready_at, now)
        self.lane.running = self
        if await settle(self._call("finish"), node.timed) is not None and node.outlets:
            raise TypeError("finish() returned a value. It sends by self.PORT.put(token).")
        node.commit_hook("finish", now)
        self._retire(node, reason)

    async def _close(self, way: Way) -> None:
        if not self._closing.acquire(blocking=False):
            return
        self.stage = "close"
        try:
            try:
                if self.node.generator:
                    await settle(self.node.generator.close(), way)
            finally:
                await settle(self._call("close"), way)
        except BaseException as error:
            if not self._common.aborted:
                self._fail(error)
            elif self._has_started:  # Otherwise it is likely to miss what start() would have made.
                log.warning("close() failed as well", error=repr(error))

    @disable_ki_protection
    def _call(self, hook: Literal["start", "finish", "close"]) -> Any:
        self.called_at, self.stage, actor = clock(), hook, self.node.actor
        # By way of the class, because an attribute such as `self.start` hides the method.
        return getattr(type(actor), hook)(actor)

    @types.coroutine
    def _timed(self, awaitable: Awaitable[Any]) -> Generator[Any, Any, Any]:
        """Await something, and account for the time for which it is suspended."""
        recorder, roster = self.node.recorder, self.lane.roster
        steps, message, is_recorded = _interruptible(awaitable), None, recorder.is_busy
        self.called_at, self.awaited = clock(), awaitable
        try:
            while True:
                trap, self._has_awaited = steps.send(message), True
                if is_recorded:
                    recorder.enter(State.AWAITING, clock())
                roster.step_out()
                self._step_aside()
                message = yield trap  # Trio never throws into a task: it sends an outcome.
                roster.step_in()
                self.lane.running = self
                if is_recorded:
                    recorder.enter(BUSY, clock())
        except StopIteration as stop:
            return stop.value
        finally:
            self.awaited = None

    def _step_aside(self, *, goes_on: bool = False) -> None:
        self.lane.running = None
        self.lane.bursts += 1
        if self._common.on_pause:
            self._common.on_pause(goes_on)

    def _leave(self) -> None:
        if self._leaving.acquire(blocking=False):
            self.has_left = True
            self.node.parking.leave()
            self._common.notify()

    def _fail(self, error: BaseException) -> None:
        if failure.is_closed_output(error):
            failure.silence_output()
            self._common.abort(None)
        else:
            hook = None if self.stage == "firing" else self.stage
            self._common.abort(failure.wrap(error, self.node, hook), self.node.name)

    def _event_scope(self) -> events.Scope:
        def firing() -> int | None:
            return self.node.recorder.fired if self.stage == "firing" else None

        return events.Scope(self._common.console, self._common.writer, self.node.name, firing)


@disable_ki_protection
def _call_interruptibly(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a caller's Trio loop, Ctrl-C must end a firing that is stuck. It may fall nowhere else in
    a burst, where it could lose a wake-up or a chunk of the trace."""
    return function(*arguments)


@disable_ki_protection
async def _interruptible(awaitable: Awaitable[Any]) -> Any:
    """Ctrl-C may be raised in an actor's own code, but not between that and Trio."""
    return await awaitable


async def settle(result: Any, way: Way = _interruptible) -> Any:
    """See a hook through, which may or may not be async."""
    return await way(result) if inspect.isawaitable(result) else result
