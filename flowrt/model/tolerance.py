"""Firings that may fail: trying them again, and skipping them."""

import contextlib
import dataclasses
import itertools
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import trio

from flowrt.errors import add_note
from flowrt.logs import Logger
from flowrt.model.actions import Action
from flowrt.model.origin import Origin, mistake
from flowrt.model.ports import Out
from flowrt.portable import portable
from flowrt.text import plural

log = Logger(__name__)

Exceptions = tuple[type[Exception], ...]

LONGEST_WAIT_S = 60.0
_SKIPPED: Any = object()

#: Whoever fires the actor sets this event when it no longer wants the firing's result.
called_off: ContextVar[threading.Event | None] = ContextVar("flowrt_called_off", default=None)


class CalledOff(BaseException):
    """Ends the retries of an action that does not await, as a cancellation ends the others'."""


@dataclass(frozen=True)
class Failure:
    """A firing that was skipped: its arguments by name, and what it raised."""

    inputs: dict[str, Any]
    error: Exception

    def __reduce__(self) -> tuple[Any, ...]:
        return Failure, (self.inputs, portable(self.error))


@dataclass(eq=False)
class Tolerance:
    """What an actor puts up with. Its replicas share one."""

    retried: Exceptions = ()
    times: int = 0
    wait: float = 0
    skipped: Exceptions = ()
    limit: int | None = None
    skips: int = 0


def exception_classes(exceptions: Sequence[Any], method: str) -> Exceptions:
    if not exceptions or not all(
        isinstance(kind, type) and issubclass(kind, Exception) for kind in exceptions
    ):
        raise mistake(f"Name the classes of exception:  .{method}(OSError, ValueError)")
    return tuple(exceptions)


def tolerant(action: Action, tolerance: Tolerance, errors: Out[Failure] | None) -> Action:
    attempts = _Attempts(action, tolerance, errors)
    bodies: dict[str, Callable[..., Any]] = {
        "plain": attempts.call,
        "async": attempts.call_async,
        "generator": attempts.iterate,
        "async generator": attempts.iterate_async,
    }
    tolerated = dataclasses.replace(action, body=bodies[action.kind])
    if errors is None:
        return tolerated

    def send(result: Any) -> None:
        if result is not _SKIPPED:
            action.send(result)

    gives = {**action.gives, errors: 0}
    return dataclasses.replace(tolerated, gives=gives, send=send, sends_as_is=False)


class _Attempts:
    """The body of an action, for each of its kinds. A generator that has yielded is not retried."""

    def __init__(self, action: Action, tolerance: Tolerance, errors: Out[Failure] | None) -> None:
        self._body, self._tolerance, self._errors = action.body, tolerance, errors
        self._names = [parameter.name for parameter in action.parameters]
        self._outboxes = [port._outbox for port in action.gives]

    def call(self, *arguments: Any) -> Any:
        marks = list(map(len, self._outboxes))
        for attempt in itertools.count(1):
            try:
                return self._body(*arguments)
            except Exception as error:
                wait = self._judge(error, arguments, attempt, marks)
            if wait is None:
                break
            _sleep(wait)
        return _SKIPPED

    async def call_async(self, *arguments: Any) -> Any:
        marks = list(map(len, self._outboxes))
        for attempt in itertools.count(1):
            try:
                return await self._body(*arguments)
            except Exception as error:
                wait = self._judge(error, arguments, attempt, marks)
            if wait is None:
                break
            await trio.sleep(wait)
        return _SKIPPED

    def iterate(self, *arguments: Any) -> Iterator[Any]:
        for attempt in itertools.count(1):
            has_yielded = False
            try:
                with contextlib.closing(self._body(*arguments)) as results:
                    for result in results:
                        has_yielded = True
                        yield result
                return
            except Exception as error:
                wait = self._judge(error, arguments, None if has_yielded else attempt)
            if wait is None:
                break
            _sleep(wait)
        yield _SKIPPED

    async def iterate_async(self, *arguments: Any) -> AsyncIterator[Any]:
        for attempt in itertools.count(1):
            has_yielded = False
            try:
                async with contextlib.aclosing(self._body(*arguments)) as results:
                    async for result in results:
                        has_yielded = True
                        yield result
                return
            except Exception as error:
                wait = self._judge(error, arguments, None if has_yielded else attempt)
            if wait is None:
                break
            await trio.sleep(wait)
        yield _SKIPPED

    def _judge(
        self,
        error: Exception,
        arguments: tuple[Any, ...],
        attempt: int | None,
        marks: Sequence[int] = (),
    ) -> float | None:
        """The seconds until the next attempt, or None to skip. Otherwise `error` is raised."""
        tolerance = self._tolerance
        for outbox, mark in zip(self._outboxes, marks, strict=False):
            del outbox[mark:]
        if attempt and isinstance(error, tolerance.retried):
            if attempt <= tolerance.times:
                log.info("retrying", attempt=attempt + 1, **_facts(error))
                return min(tolerance.wait * 2.0 ** min(attempt - 1, 64), LONGEST_WAIT_S)
            add_note(error, f"It was tried {plural(attempt, 'time')}.")
        if self._errors is None or not isinstance(error, tolerance.skipped):
            raise error
        tolerance.skips += 1
        if tolerance.limit is not None and tolerance.skips > tolerance.limit:
            add_note(error, f"The limit of {plural(tolerance.limit, 'skipped firing')} is used up.")
            raise error
        log.warning("skipped", **_facts(error))
        traceback.clear_frames(error.__traceback__)  # Their locals may be large, or pooled.
        self._errors.put(Failure(dict(zip(self._names, arguments, strict=True)), error))
        return None


def _sleep(seconds: float) -> None:
    if (called_off.get() or threading.Event()).wait(seconds):
        raise CalledOff


def _facts(error: Exception) -> dict[str, str]:
    """Not the message, which may quote a token: traces get shared."""
    frames = list(traceback.walk_tb(error.__traceback__))
    theirs = (f for f in frames if not f[0].f_globals.get("__name__", "").startswith("flowrt."))
    frame, line = next(theirs, frames[-1])
    return {"error": type(error).__name__, "at": str(Origin(frame.f_code.co_filename, line))}
