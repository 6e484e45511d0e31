"""A bounded queue between a network and the outside: any number of senders, and one receiver."""

import math
import threading
import time
from collections import deque
from typing import Any, Generic, TypeVar

from flowrt.engine.bridges.bell import Bell
from flowrt.engine.firing.channel import DEFAULT_BYTES, DEFAULT_TOKENS
from flowrt.engine.firing.tokens import FIXED_SIZES, seal
from flowrt.errors import Error

T = TypeVar("T")

#: What `take` gives once the mailbox is closed and empty.
END: Any = object()


class InboxClosed(Error):
    """A token was sent to an `Inbox` that is closed, or whose network no longer reads it."""


class Mailbox(Generic[T]):
    """Holds `capacity` tokens, or by default as many as a channel would."""

    def __init__(self, capacity: int | None = None) -> None:
        self._capacity = capacity or DEFAULT_TOKENS
        self._byte_limit = math.inf if capacity else DEFAULT_BYTES
        self._tokens: deque[tuple[T, int]] = deque()
        self._bytes = 0
        self.is_closed = False
        self._lock = threading.RLock()  # A finalizer may close it in a thread that holds this.
        self._arrival, self._departure = Bell(), Bell()

    def offer(self, token: T) -> bool:
        """Put `token` in if there is room, and say whether there was."""
        with self._lock:
            if self.is_closed:
                raise InboxClosed(
                    "Nothing more can be sent: the inbox is closed, or its run is over."
                )
            if not self._can_put():
                return False
            size = FIXED_SIZES.get(type(token)) or seal(token)
            self._bytes += size
            self._tokens.append((token, size))
        self._arrival.ring()
        return True

    def put(self, token: T, timeout: float | None = None) -> None:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while not self.offer(token):
            if not self._departure.wait(self._can_put, deadline):
                raise TimeoutError(f"The inbox stayed full for {timeout} s.")

    async def put_async(self, token: T) -> None:
        while not self.offer(token):
            await self._departure.wait_async(self._can_put)

    def take(self) -> T:
        self._arrival.wait(self._can_take)
        return self._pop()

    async def take_async(self) -> T:
        await self._arrival.wait_async(self._can_take)
        return self._pop()

    def close(self) -> None:
        """Refuse further tokens. Those inside can still be taken."""
        with self._lock:
            self.is_closed = True
        self._arrival.ring()
        self._departure.ring()

    def _can_put(self) -> bool:
        has_room = len(self._tokens) < self._capacity and self._bytes < self._byte_limit
        return has_room or self.is_closed

    def _can_take(self) -> bool:
        return bool(self._tokens) or self.is_closed

    def _pop(self) -> T:
        with self._lock:
            token, size = self._tokens.popleft() if self._tokens else (END, 0)
            self._bytes -= size
        if len(self._tokens) <= self._capacity // 2:  # So that a blocked sender fills it in bursts.
            self._departure.ring()
        return token
