"""Overlapping views of a stream: of its tokens, or of the samples in its arrays."""

from collections import deque
from typing import Any, Generic, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

import flowrt as fr
from flowrt.actors._settings import one_of, whole
from flowrt.actors._single import Single
from flowrt.actors._tokens import T

Tail = Literal["keep", "pad", "drop"]


class window(Single, Generic[T]):
    """Sends a tuple of the last `size` items, every `step` items. Only whole windows are sent.

    >>> list(fr.Stream(range(6), window(3, step=2)))
    [(0, 1, 2), (2, 3, 4)]
    """

    item: fr.In[T] = fr.In()
    out: fr.Out[tuple[T, ...]] = fr.Out()

    def __init__(self, size: int, *, step: int = 1) -> None:
        self._lacking = whole("The size of a window", size)
        self._step = whole("The step of a window", step)
        self._items: deque[T] = deque(maxlen=self._lacking)

    @fr.action(give=0)  # No fixed rate.
    def slide(self, item: T) -> None:
        self._items.append(item)
        self._lacking -= 1
        if not self._lacking:
            self._lacking = self._step
            self.out.put(tuple(self._items))


class rechunk(Single):
    """Cuts arrays of any lengths, along their first axis, into arrays of `size` samples.

    Args:
        size: The length of each chunk.
        overlap: How many samples of each chunk begin the next one too.
        tail: What becomes of last samples that fill no chunk: they are sent as a shorter one,
            padded with zeros, or dropped.

    >>> blocks = [np.arange(3), np.arange(3, 8)]
    >>> [chunk.tolist() for chunk in fr.Stream(blocks, rechunk(4, overlap=1, tail="pad"))]
    [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 0, 0]]
    """

    samples = fr.In[ArrayLike]()
    out = fr.Out[NDArray[Any]]()

    def __init__(self, size: int, *, overlap: int = 0, tail: Tail = "keep") -> None:
        self._size = whole("The size of a chunk", size)
        self._overlap = whole("The overlap of chunks", overlap, least=0)
        if overlap >= size:
            raise fr.NetworkError(f"Chunks of {size} can overlap by {size - 1} at most.")
        self._tail = one_of("tail", tail, get_args(Tail))
        self._pieces: list[NDArray[Any]] = []
        #: How many samples the pieces hold, and how many of those have been sent before.
        self._held = self._repeated = 0

    @fr.action(give=0)  # No fixed rate.
    def cut(self, samples: ArrayLike) -> None:
        samples = np.asarray(samples)
        if not samples.ndim:
            raise TypeError("rechunk takes arrays. For single samples, use batch or window.")
        if len(samples):
            self._pieces.append(samples)
            self._held += len(samples)
        if self._held >= self._size:
            rest = self._joined()
            if self._overlap:  # An input that writes must get copies, as the chunks share samples.
                rest.flags.writeable = False
            while len(rest) >= self._size:
                self.out.put(rest[: self._size])
                rest = rest[self._size - self._overlap :]
            self._pieces = [rest] if len(rest) else []
            self._held, self._repeated = len(rest), self._overlap

    def finish(self) -> None:
        if self._held > self._repeated and self._tail != "drop":
            if self._tail == "pad":
                last = self._pieces[-1]
                padding = (self._size - self._held, *last.shape[1:])
                self._pieces.append(np.zeros(padding, last.dtype))
            self.out.put(self._joined())

    def _joined(self) -> NDArray[Any]:
        return self._pieces[0] if len(self._pieces) == 1 else np.concatenate(self._pieces)
