"""Sending into a network from outside it."""

from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from flowrt.engine.bridges.mailbox import END, Mailbox
from flowrt.model.actions import whole_number
from flowrt.model.actor import Actor
from flowrt.model.methods import action
from flowrt.model.ports import Out

if TYPE_CHECKING:  # With a default, they accept a bare `fr.Inbox()`. Python 3.11 has none.
    import typing_extensions

    T = typing_extensions.TypeVar("T", default=Any)
else:
    T = TypeVar("T")


class Inbox(Actor, Generic[T]):
    """A source that any thread or task can send to, before the run or during it.

    It ends once it is closed and has passed on all that it accepted. Sending to it after that, or
    after its run, raises `fr.InboxClosed`. Leaving a `with` block closes it.

    Args:
        capacity: How many tokens wait in it. By default 1,024, or about 32 MB.
    """

    out: Out[T] = Out()

    def __init__(self, capacity: int | None = None) -> None:
        self._part.faces_program = True
        if capacity is not None:
            capacity = whole_number(capacity, "A capacity", least=1)
        self._mailbox = Mailbox[T](capacity)

    def send(self, token: T, *, timeout: float | None = None) -> None:
        """Give up `token`, and block while there is no room. Raises TimeoutError at `timeout`."""
        self._mailbox.put(token, timeout)

    async def send_async(self, token: T) -> None:
        """Like `send`, for a Trio or asyncio task."""
        await self._mailbox.put_async(token)

    def offer(self, token: T) -> bool:
        """Send `token` if there is room, and say whether there was. It never waits."""
        return self._mailbox.offer(token)

    def close(self) -> None:
        """Accept no more. Any thread may call this, any number of times."""
        self._mailbox.close()

    @action
    async def receive(self) -> None:
        token = await self._mailbox.take_async()
        if token is END:
            self.stop()
        else:
            self.out.put(token)

    def finish(self) -> None:
        """After `Network.stop`, what was accepted drains with the rest."""
        self.close()
        while (token := self._mailbox.take()) is not END:
            self.out.put(token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
