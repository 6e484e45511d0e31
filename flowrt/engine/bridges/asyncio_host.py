"""Running actors' asyncio code, which their own Trio loops cannot."""

import asyncio
import contextlib
import functools
import inspect
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import trio

from flowrt.engine.bridges.bell import Bell
from flowrt.engine.bridges.mailbox import END, Mailbox

F = TypeVar("F", bound=Callable[..., Awaitable[Any] | AsyncIterator[Any]])

_callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("loop", default=None)
_starting = threading.Lock()


def on_asyncio(function: F) -> F:
    """Make an asyncio function, method or async generator one that an actor can be or await.

    It runs on the loop that awaits the network, or if there is none, on one that flowrt keeps.
    Exceptions come back, and a cancellation goes through and is waited for.
    """

    @functools.wraps(function)
    async def call(*args: Any, **kwargs: Any) -> Any:
        task = _Task(functools.partial(cast(Any, function), *args, **kwargs))
        try:
            return await task.result()
        finally:
            await task.halt()

    @functools.wraps(function)
    async def generate(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        mailbox = Mailbox[Any](1)

        async def pump() -> None:  # One task for all steps: a time-out may span a yield.
            with contextlib.closing(mailbox):
                async with contextlib.aclosing(cast(Any, function(*args, **kwargs))) as tokens:
                    async for token in tokens:
                        await mailbox.put_async(token)

        task = _Task(pump)
        try:
            while (token := await mailbox.take_async()) is not END:
                yield token
            await task.result()
        finally:
            await task.halt()

    return cast(F, generate if inspect.isasyncgenfunction(function) else call)


@contextlib.contextmanager
def lent() -> Iterator[None]:
    """Have the runs that start in this block use the calling task's asyncio loop, if it has one."""
    token = _callers_loop.set(None if trio.lowlevel.in_trio_task() else asyncio.get_running_loop())
    try:
        yield
    finally:
        _callers_loop.reset(token)


class _Task:
    """An asyncio task, as seen from another thread."""

    def __init__(self, function: Callable[[], Awaitable[Any]]) -> None:
        with _starting:
            self._loop = _callers_loop.get() or _own_loop(os.getpid())
        self._task: asyncio.Task[Any] | None = None
        self._ended = Bell()
        self._loop.call_soon_threadsafe(self._begin, function)

    async def result(self) -> Any:
        await self._ended.wait_async(self._is_over)
        assert self._task is not None
        return self._task.result()

    async def halt(self) -> None:
        if not self._is_over():
            self._loop.call_soon_threadsafe(lambda: self._task and self._task.cancel())
            await self._ended.wait_shielded(self._is_over)

    def _begin(self, function: Callable[[], Awaitable[Any]]) -> None:
        async def call() -> Any:
            return await function()

        self._task = self._loop.create_task(call())
        self._task.add_done_callback(lambda _: self._ended.ring())

    def _is_over(self) -> bool:
        return self._task is not None and self._task.done()


@functools.cache
def _own_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, because a fork does not inherit its thread."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            # A task that raises these stops the loop, though they are its result as well.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, name="flowrt asyncio", daemon=True).start()
    return loop
