"""Timers, which wake actions."""

import math
import time

from flowrt.model.origin import mistake
from flowrt.model.ports import Declared


class Timer(Declared):
    """Lets the actions that name it, by `@fr.action(timer=...)`, fire when it is due.

    With `every` it repeats from the start of the run; ticks that the actor was too busy for are
    skipped. Without, it is due once after each `start`.
    """

    def __init__(self, *, every: float | None = None) -> None:
        if every is not None and not every > 0:
            raise mistake(f"A timer repeats after a positive number of seconds, not {every!r}.")
        self._every = every
        self._due, self._was_cancelled = math.inf, False

    def start(self, seconds: float) -> None:
        """Be due `seconds` from now, in place of any earlier time."""
        self._due = time.monotonic() + seconds

    def cancel(self) -> None:
        """Do not be due until the next `start`."""
        self._due, self._was_cancelled = math.inf, True

    def _begin(self) -> None:
        """With the run, unless the actor has had its say already."""
        if self._every and self._due == math.inf and not self._was_cancelled:
            self.start(self._every)

    def _consume(self) -> None:
        if self._every is None:
            self.cancel()
            return
        self._due += self._every  # From the last due time, so that ticks do not drift.
        if self._due <= time.monotonic():
            self.start(self._every)
