"""Counting pictures."""

import time
from typing import Any

from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors._options import within
from flowrt.actors.video._picture import Picture


class Meter(fr.Actor):
    """Counts pictures or images, up to `limit` of them. The summary gets their number and speed.

    It passes them on to `out`; or with `drops` it has no output, which is cheaper.
    """

    picture = fr.In[Any]()

    def __init__(self, limit: int | None = None, *, drops: bool = False) -> None:
        if limit is not None:
            within("--frames", limit)
        if not drops:
            self.out = fr.Out[Any]()
        self._limit, self._drops = limit, drops
        self._count = 0
        self._size = ""
        self._began: float | None = None

    @fr.action
    def count(self, picture: Picture | NDArray[Any]) -> None:
        self._count += 1
        if self._count == 1:
            height, width, *_ = (picture.y if isinstance(picture, Picture) else picture).shape
            self._size = f"{width}x{height}"
            self.start_clock()
        if not self._drops:
            self.out.put(picture)
        fr.progress("pictures", self._count, self._limit)
        if self._count == self._limit:
            self.stop()

    # A firing, not start(), because other actors may still be compiling during that.
    @fr.action(guard=lambda self: self._began is None)
    def start_clock(self) -> None:
        self._began = self._began or time.perf_counter()

    def finish(self) -> None:
        if self._began is not None and self._count:
            speed = self._count / (time.perf_counter() - self._began)
            noun = "picture" if self._count == 1 else "pictures"
            fr.add_summary(f"{self._count:,} {noun} of {self._size}, {speed:,.0f} a second")
