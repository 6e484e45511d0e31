"""From an iterable, and into a list."""

from collections.abc import Collection, Iterable
from typing import Any, Generic

import flowrt as fr
from flowrt.actors._single import Single
from flowrt.actors._tokens import T

_NO_MORE: Any = object()


class iterate(fr.Actor, Generic[T]):
    """Sends each of `items`, which are read as there is room. They may be endless, or block.

    >>> list(fr.Stream(iterate([1, None, 3])))
    [1, None, 3]
    """

    out: fr.Out[T] = fr.Out()

    def __init__(self, items: Iterable[T]) -> None:
        if not isinstance(items, Iterable):
            raise fr.NetworkError(
                f"iterate takes an iterable, not a {type(items).__name__}. "
                "For an async one, use fr.Stream or write an async generator with @fr.actor."
            )
        self._items = items
        if isinstance(items, Collection):  # It neither blocks nor cares about its thread.
            self.movable()

    def start(self) -> None:
        self._iterator = iter(self._items)

    @fr.action
    def send(self) -> None:
        item = next(self._iterator, _NO_MORE)
        if item is _NO_MORE:
            self.stop()
        else:
            self.out.put(item)


class collect(Single, Generic[T]):
    """Keeps what it is sent, in the list `items`.

    >>> net, letters = fr.Network(), collect()
    >>> net.connect(iterate("abc"), letters)
    >>> _ = fr.run(net)
    >>> letters.items
    ['a', 'b', 'c']
    """

    item: fr.In[T] = fr.In()

    def __init__(self) -> None:
        self._part.faces_program = True  # A worker's list would stay in the worker.
        self.items: list[T] = []

    @fr.action
    def keep(self, item: T) -> None:
        self.items.append(item)
