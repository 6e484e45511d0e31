"""Counting pictures."""

import time

import flowrt as fr
from flowrt.actors.video._picture import Picture


class Tally(fr.Actor):
    """Drops pictures, up to `limit` of them, and adds their count and speed to the summary."""

    picture = fr.In[Picture]()

    def __init__(self, limit: int | None = None) -> None:
        if limit is not None and limit < 1:
            raise fr.InputError(f"The number of frames must be 1 or more, not {limit}.")
        self._limit = limit
        self._count = 0
        self._size = ""
        self._began: float | None = None

    @fr.action
    def count(self, picture: Picture) -> None:
        self._count += 1
        if self._count == 1:
            self._size = f"{picture.width}x{picture.height}"
            self.start_clock()
        self._pass_on(picture)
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

    def _pass_on(self, picture: Picture) -> None:
        pass


class Meter(Tally):
    """Like `Tally`, but passes the pictures on."""

    out = fr.Out[Picture]()

    def _pass_on(self, picture: Picture) -> None:
        self.out.put(picture)
