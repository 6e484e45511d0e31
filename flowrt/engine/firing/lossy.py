"""A channel that drops tokens rather than make its sender wait.

Tokens wait in `_waiting`, under a lock, until the receiver asks for them. So one that is being read
takes no room and is never dropped, and a channel of one always holds the latest.

At a border between processes both sides drop, so both need the tokens' numbers and sizes.
"""

import itertools
import threading
from collections import deque
from collections.abc import Iterable
from typing import Any

from flowrt.engine.firing.channel import Channel
from flowrt.trace.records import Dropped

#: What crosses beside the tokens: their numbers, and the size of the largest so far.
Labels = tuple[list[int], float]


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
        self._admit((next(self._numbers), token) for token in tokens)

    def depart(self) -> tuple[list[Any], Labels]:
        """Take out what waits, to be carried over a border."""
        with self._lock:
            waiting = list(self._waiting)
            self._waiting.clear()
        numbers = [number for number, _ in waiting]
        return [token for _, token in waiting], (numbers, self.largest_token)

    def arrive(self, tokens: list[Any], labels: Labels) -> None:
        numbers, largest_token = labels
        if largest_token > self.largest_token:
            self.fit(int(largest_token))
        self._admit(zip(numbers, tokens, strict=True))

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

    def _admit(self, numbered: Iterable[tuple[int, Any]]) -> None:
        with self._lock:
            self._waiting.extend(numbered)
            self._trim()
        self.tell_receiver()

    def _trim(self) -> None:
        excess = len(self._waiting) - self.capacity
        if excess > 0:
            drop = self._waiting.popleft if self.edge.drop == "oldest" else self._waiting.pop
            numbers = [drop()[0] for _ in range(excess)]
            self._writer.write(Dropped(self._writer.now(), self.index, numbers))
