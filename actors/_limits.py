"""Limits on how many tokens pass, and on how fast."""

import math
import time
from typing import Generic

import flowrt as fr
from flowrt.actors._settings import positive, whole
from flowrt.actors._single import Single
from flowrt.actors._tokens import T


class take(Single, Generic[T]):
    """Passes on the first `count` items and ends, and so does whatever fed only this.

    >>> import itertools
    >>> list(fr.Stream(itertools.count(), take(3)))
    [0, 1, 2]
    """

    item: fr.In[T] = fr.In()
    out: fr.Out[T] = fr.Out()

    def __init__(self, count: int) -> None:
        self._left = whole("The count to take", count, least=0)
        if not self._left:
            self.stop()

    @fr.action
    def pass_on(self, item: T) -> None:
        self.out.put(item)
        self._left -= 1
        if not self._left:
            self.stop()


class throttle(fr.Actor, Generic[T]):
    """Passes on `per_second` items a second at most, evenly spaced. The others wait their turn.

    To lose those instead, feed it through a channel with `capacity=1, drop="oldest"`.

    >>> list(fr.Stream("abc", throttle(per_second=200)))
    ['a', 'b', 'c']
    """

    item: fr.In[T] = fr.In()
    out: fr.Out[T] = fr.Out()
    turn = fr.Timer()

    def __init__(self, per_second: float) -> None:
        self._interval = 1 / positive("The rate of a throttle", per_second)
        self._due = -math.inf
        self.turn.start(0)

    @fr.action(timer="turn")
    def pass_on(self, item: T) -> None:
        self.out.put(item)
        now = time.monotonic()
        # From the last due time, so that late wake-ups do not add up; but a pause earns no burst.
        is_on_time = now - self._due < self._interval
        self._due = (self._due if is_on_time else now) + self._interval
        self.turn.start(self._due - now)
