"""A network as something to iterate over."""

import asyncio
import contextlib
import contextvars
import functools
import threading
from collections.abc import AsyncIterable, AsyncIterator, Callable, Generator, Iterable
from typing import Any, Self

import trio

from flowrt.engine import api
from flowrt.engine.bridges import asyncio_host
from flowrt.engine.bridges.background import Background, prepared
from flowrt.engine.bridges.inbox import Inbox
from flowrt.engine.bridges.mailbox import END, InboxClosed, Mailbox
from flowrt.engine.devices.choice import Choice
from flowrt.engine.outcome import Result
from flowrt.engine.run import Run
from flowrt.files import PathName
from flowrt.model.actor import Actor
from flowrt.model.methods import action
from flowrt.model.network import Network
from flowrt.model.origin import mistake
from flowrt.model.part import Part
from flowrt.model.ports import In, Port
from flowrt.trace.events import Level
from flowrt.trace.folder import TraceTarget


class _Output(Actor):
    item = In[Any]()

    def __init__(self, mailbox: Mailbox[Any]) -> None:
        self._part.faces_program = True
        self._mailbox = mailbox

    @action
    async def hand_over(self, item: Any) -> None:
        await self._mailbox.put_async(item)


class Stream:
    """What comes out of a chain of actors, for one `for` or `async for` loop.

    The run begins with the loop, and leaving the loop early interrupts it. Whatever `fr.run` would
    raise, and whatever `source` raises, is raised by the loop.

    Args:
        source: An iterable, an async iterable, or an actor or network with one output.
        chain: The actors and networks that follow, as for `Network.connect`.

    The other arguments are those of `fr.run`.
    """

    def __init__(
        self,
        source: Iterable[Any] | AsyncIterable[Any] | Part | Port,
        *chain: Part | Port,
        lanes: int | None = None,
        trace: TraceTarget = True,
        trace_limit: int | None = None,
        log_level: Level = "info",
        capture: Iterable[str] = (),
        native: bool = True,
        trace_state: bool = False,
        device: Choice | None = None,
        plan: PathName | None = None,
    ) -> None:
        #: What the run did, once the loop has come to its end.
        self.result: Result | None = None
        self._inbox, self._outputs = Inbox[Any]().named("input"), Mailbox[Any]()
        self._items = source if isinstance(source, Iterable | AsyncIterable) else None
        self._network = Network()
        self._network.connect(
            self._inbox if isinstance(source, Iterable | AsyncIterable) else source,
            *chain,
            _Output(self._outputs).named("output"),
        )
        self._prepare = functools.partial(
            api.make_run,
            self._network,
            lanes=lanes,
            trace=trace,
            trace_limit=trace_limit,
            log_level=log_level,
            capture=capture,
            native=native,
            trace_state=trace_state,
            device=device,
            plan=plan,
        )
        self._has_loop = False
        self._background: Background | None = None
        self._stop_feeding: Callable[[], object] = lambda: None

    def stop(self) -> None:
        """End the sources. The loop goes on until the rest has drained."""
        self._network.stop()

    def __iter__(self) -> Generator[Any, None, None]:
        if not isinstance(self._items, Iterable | None):
            raise mistake("The source is an async iterable, so the loop must be an `async for`.")
        self._admit_loop()
        background = self._hold(self._prepare())
        try:
            self._begin(background)
            while (token := self._outputs.take()) is not END:
                yield token
            self.result = background.result()
        finally:
            background.halt()

    def __aiter__(self) -> AsyncIterator[Any]:
        self._admit_loop()
        return _AsyncLoop(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._background:
            self._background.halt()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """Wait until the actors are closed, which a `break` from `async for` cannot do."""
        if self._background:
            await self._background.halt_async()

    def _admit_loop(self) -> None:
        if self._has_loop:
            raise mistake("A stream is iterated over once. Make another, with new actors.")
        self._has_loop = True

    def _hold(self, run: Run) -> Background:
        inbox, outputs = self._inbox, self._outputs

        def release() -> None:
            inbox.close()  # A run that cannot open its trace has closed no actor.
            outputs.close()

        self._background = Background(run, on_end=release)
        return self._background

    def _begin(self, background: Background) -> None:
        background.start()
        if isinstance(self._items, Iterable):
            threading.Thread(
                target=contextvars.copy_context().run,
                args=(self._feed, self._items, background),
                name="flowrt input",
                daemon=True,  # It may be blocked in the iterable for ever.
            ).start()
        elif self._items is not None:
            self._stop_feeding = _spawn(self._feed_async, self._items, background)

    def _feed(self, items: Iterable[Any], background: Background) -> None:
        with self._feeding(background):
            for item in items:
                self._inbox.send(item)

    async def _feed_async(self, items: AsyncIterable[Any], background: Background) -> None:
        with self._feeding(background):
            async for item in items:
                await self._inbox.send_async(item)

    @contextlib.contextmanager
    def _feeding(self, background: Background) -> Generator[None, None, None]:
        try:
            yield
        except (asyncio.CancelledError, trio.Cancelled):
            background.interrupt()
            raise
        except BaseException as error:
            if not (isinstance(error, InboxClosed) and self._inbox._mailbox.is_closed):
                background.interrupt(error)  # Not a clean end, or a cut input would look complete.
        else:
            self._inbox.close()


class _AsyncLoop:
    """Not an async generator, which nothing would close at the `break` itself."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        stream = self._stream
        try:
            if not (background := stream._background):
                run = await prepared(stream._network, stream._prepare)
                with asyncio_host.lent():
                    stream._begin(background := stream._hold(run))
            # A turn for the caller's other tasks and time-outs, even if a token is waiting.
            await (trio.sleep if trio.lowlevel.in_trio_task() else asyncio.sleep)(0)
            token = await stream._outputs.take_async()
        except BaseException:  # Its traceback may keep this object for long.
            self._leave()
            await stream.__aexit__()
            raise
        if token is END:
            stream.result = background.result()
            raise StopAsyncIteration
        return token

    def __del__(self) -> None:
        self._leave()

    def _leave(self) -> None:
        if background := self._stream._background:
            background.interrupt()
        with contextlib.suppress(RuntimeError):  # The caller's loop is over, and its tasks too.
            self._stream._stop_feeding()


def _spawn(function: Callable[..., Any], *arguments: Any) -> Callable[[], object]:
    """Start a task in the caller's loop, and give what cancels it from any thread."""
    if not trio.lowlevel.in_trio_task():
        task = asyncio.create_task(function(*arguments))
        return lambda: task.get_loop().call_soon_threadsafe(task.cancel)

    scope, token = trio.CancelScope(), trio.lowlevel.current_trio_token()

    async def run() -> None:
        with scope:
            await function(*arguments)

    trio.lowlevel.spawn_system_task(run, context=contextvars.copy_context())
    return lambda: token.run_sync_soon(scope.cancel)
