"""From tokens to lists of them, and back."""

import math
import time
from collections.abc import Iterable
from typing import Generic

import flowrt as fr
from flowrt.actors._settings import positive, whole
from flowrt.actors._tokens import T


class batch(fr.Actor, Generic[T]):
    """Sends lists of `size` items, or of those that came within `seconds` of the list's first.

    No list is empty, and the last leaves as soon as the input ends.

    >>> list(fr.Stream(range(5), batch(2, seconds=60)))
    [[0, 1], [2, 3], [4]]
    """

    item: fr.In[T] = fr.In()
    out: fr.Out[list[T]] = fr.Out()

    def __init__(self, size: int | None = None, *, seconds: float | None = None) -> None:
        if size is None and seconds is None:
            raise fr.NetworkError("batch needs a size, a time or both:  batch(32, seconds=0.1)")
        self._size = None if size is None else whole("The size of a batch", size)
        self._seconds = None if seconds is None else positive("The seconds of a batch", seconds)
        # A repeating timer, because one that is due once would outlast the input.
        self.patience = fr.Timer(every=self._seconds)
        self._items: list[T] = []
        self._due = math.inf

    @fr.action
    def add(self, item: T) -> None:
        """Tried first, so that an overdue batch still takes in the items that are waiting."""
        if not self._items and self._seconds:
            self.patience.start(self._seconds)
            self._due = time.monotonic() + self._seconds
        self._items.append(item)
        if len(self._items) == self._size or (not self._size and time.monotonic() >= self._due):
            self.finish()

    @fr.action(timer="patience")
    def expire(self) -> None:
        self.finish()

    def finish(self) -> None:
        self.patience.cancel()
        if self._items:
            self.out.put(self._items)
            self._items = []


class unbatch(fr.Actor, Generic[T]):
    """Sends each item of each list, array or other finite iterable.

    >>> list(fr.Stream([[1, 2], [], [3]], unbatch()))
    [1, 2, 3]
    """

    items: fr.In[Iterable[T]] = fr.In()
    out: fr.Out[T] = fr.Out()

    @fr.action(give=0)  # No fixed rate.
    def spread(self, items: Iterable[T]) -> None:
        for item in items:
            self.out.put(item)
