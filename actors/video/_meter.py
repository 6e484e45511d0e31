"""Counting pictures."""

import time

import flowrt as fr
from flowrt.actors.video._picture import Picture


class Meter(fr.Actor):
    """Counts pictures, up to `limit` of them, and adds their number and speed to the summary.

    It passes them on to `out`; or with `drops` it has no output, which is cheaper.
    """

    picture = fr.In[Picture]()

    def __init__(self, limit: int | None = None, *, drops: bool = False) -> None:
        if limit is not None and limit < 1:
            raise fr.InputError(f"The number of frames must be 1 or more, not {limit}.")
        if not drops:
            self.out = fr.Out[Picture]()
        self._limit, self._drops = limit, drops
        self._count = 0
        self._size = ""
        self._began: float | None = None

    @fr.action
    def count(self, picture: Picture) -> None:
        self._count += 1
        if self._count == 1:
            self._size = f"{picture.width}x{picture.height}"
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
            fr.summarise(f"{self._count:,} {noun} of {self._size}, {speed:,.0f} a second")
