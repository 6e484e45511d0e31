"""A channel that drops tokens rather than make its sender wait.

Tokens wait in `_waiting`, under a lock, until the receiver asks for them. So one that is being read
takes no room and is never dropped, and a channel of one always holds the latest.

At a border between processes both sides drop, so tokens keep their numbers as they cross.
"""

import itertools
import threading
from collections import deque
from collections.abc import Iterable
from typing import Any

from flowrt.engine.firing.channel import Channel
from flowrt.trace.records import Dropped


class LossyChannel(Channel):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._lock = threading.Lock()
        #: (number, token)
        self._waiting: deque[tuple[int, Any]] = deque()
        self._numbers = itertools.count()
        #: The numbers of the last few tokens that the receiver asked for.
        self._asked: deque[int] = deque(maxlen=self.edge.take)

    @property
    def held(self) -> int:
        return super().held + len(self._waiting)

    def deliver(self, tokens: Iterable[Any], *, more_follow: bool = False) -> None:
        self.deliver_numbered((next(self._numbers), token) for token in tokens)

    def deliver_numbered(self, numbered: Iterable[tuple[int, Any]]) -> None:
        with self._lock:
            self._waiting.extend(numbered)
            self._trim()
        self.tell_receiver()

    def take_waiting(self) -> tuple[list[int], list[Any]]:
        """The numbers, and the tokens, to be carried over a border."""
        with self._lock:
            waiting = list(self._waiting)
            self._waiting.clear()
        return [number for number, _ in waiting], [token for _, token in waiting]

    def refresh(self) -> None:
        """Between firings: tokens that were asked for, and then not read, may be dropped again."""
        with self._lock:
            if self.edge.drop == "oldest" and 0 < len(self.tokens) <= len(self._asked):
                while self.tokens:
                    self._waiting.appendleft((self._asked.pop(), self.tokens.pop()))
                self._trim()

    def lacks_tokens(self, count: int) -> bool:
        with self._lock:
            if self.held < count:
                self.tokens_awaited = min(count, self.tokens_awaited or count)
                return True
            while len(self.tokens) < count:
                number, token = self._waiting.popleft()
                self._asked.append(number)
                self.tokens.append(token)
            return False

    def release(self) -> None:
        with self._lock:
            self.tokens.extend(token for _, token in self._waiting)
            self._waiting.clear()
        super().release()

    def _trim(self) -> None:
        excess = len(self._waiting) - self.capacity
        if excess > 0:
            drop = self._waiting.popleft if self.edge.drop == "oldest" else self._waiting.pop
            numbers = [drop()[0] for _ in range(excess)]
            self._writer.write(Dropped(self._writer.now(), self.index, numbers))
