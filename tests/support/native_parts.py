"""Native actors for tests. They are few, since each takes a moment to compile."""

from collections.abc import Iterator, Sequence

import numpy as np

import flowrt as fr


@fr.actor(native=True)
def count_up(*, count: int) -> Iterator[int]:
    for n in range(count):
        yield n * 7 % 1000


@fr.actor(native=True, pure=True)
def scale(x: int, *, by: int = 3) -> int:
    return x * by % 1001


@fr.actor(native=True)
def odd(x: int) -> int | None:
    return x if x % 2 else None


@fr.actor(native=True)
def add(x: int, y: int) -> int:
    return (x + y) % 1001


@fr.actor(native=True, take=3, give=2)
def regroup(x: Sequence[int]) -> tuple[int, int]:
    return sum(x), x[0]


@fr.actor(native=True)
def expand(x: int) -> Iterator[int]:
    for n in range(x % 3):
        yield x + n


@fr.actor(native=True, outputs=("out", "rest"))
def route(x: int) -> tuple[int | None, int | None]:
    return (x, None) if x % 5 else (None, x)


class Batch(fr.Actor, native=True):
    """Puts four at once, which is more than it claims, and the rest in `finish`."""

    x = fr.In[int]()
    out = fr.Out[int]()

    def __init__(self):
        self.held, self.count = np.zeros(3, np.int64), 0

    def start(self):
        self.out.put(-1)

    @fr.action(guard=lambda self: self.count == 3)
    def release(self, x):
        for held in self.held:
            self.out.put(held)
        self.out.put(x)
        self.count = 0

    @fr.action(give=0)
    def hold(self, x):
        self.held[self.count] = x
        self.count += 1

    def finish(self):
        for held in self.held[: self.count].tolist():
            self.out.put(held)


class Head(fr.Actor, native=True):
    x = fr.In[int]()
    out = fr.Out[int]()

    def __init__(self, limit):
        self.left = limit

    @fr.action
    def forward(self, x):
        self.out.put(x)
        self.left -= 1
        if not self.left:
            self.stop()


class Digest(fr.Actor, native=True):
    """A sink that remembers its tokens, and their order, in one number."""

    x = fr.In[int]()

    def __init__(self):
        self.count = self.value = 0

    @fr.action
    def take(self, x):
        self.count += 1
        self.value = (self.value * 31 + x) % 1_000_003
