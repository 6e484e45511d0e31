"""A channel that drops tokens rather than make its sender wait.

Tokens wait in `_waiting`, under a lock, until the receiver asks for them. So one that is being read
takes no room and is never dropped, and a channel of one always holds the latest.
"""

import threading
from collections import deque
from collections.abc import Iterable
from typing import Any

from flowrt.engine.channel import Channel
from flowrt.trace.records import Dropped


class LossyChannel(Channel):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._lock = threading.Lock()
        #: (number, token)
        self._waiting: deque[tuple[int, Any]] = deque()
        self._sent = 0

    @property
    def held(self) -> int:
        return super().held + len(self._waiting)

    def deliver(self, tokens: Iterable[Any]) -> None:
        dropped = []
        with self._lock:
            for token in tokens:
                self._waiting.append((self._sent, token))
                self._sent += 1
                while len(self._waiting) > self.capacity:
                    is_oldest = self.edge.drop == "oldest"
                    number, _ = self._waiting.popleft() if is_oldest else self._waiting.pop()
                    dropped.append(number)
        if dropped:
            self._writer.write(Dropped(self._writer.now(), self.index, dropped))
        self.tell_receiver()

    def lacks_tokens(self, count: int) -> bool:
        with self._lock:
            if self.held < count:
                self.tokens_awaited = min(count, self.tokens_awaited or count)
                return True
            while len(self.tokens) < count:
                self.tokens.append(self._waiting.popleft()[1])
            return False

    def release(self) -> None:
        with self._lock:
            self.tokens.extend(token for _, token in self._waiting)
            self._waiting.clear()
        super().release()
