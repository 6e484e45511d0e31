"""The stretch of a run that is exported."""

import math
from dataclasses import dataclass

import numpy as np

from flowrt.errors import InputError
from flowrt.text import seconds
from flowrt.trace.columns import Column
from flowrt.trace.history import ActorHistory, History

_NEVER = 2**62

NARROW_IT = "Choose a part of the run with --start and --end, in seconds."


@dataclass(frozen=True)
class Window:
    """In the trace's nanoseconds. It holds whatever overlaps it, whole."""

    start: int
    end: int
    #: The start of the run's first firing, from which users' times count.
    zero: int

    @staticmethod
    def of(history: History, start: float | None, end: float | None) -> "Window":
        zero, last = history.extent
        for name, value in (("start", start), ("end", end)):
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"--{name} is in seconds from the first firing, not {value}.")
        if end is not None and end <= (start or 0):
            raise InputError("The window is empty: --end must be later than --start.")
        if start and start * 1e9 > last - zero:
            lasted = seconds((last - zero) / 1e9)
            raise InputError(f"--start {start:g} is after the run, which lasted {lasted}.")
        return Window(
            zero + round(start * 1e9) if start else 0,
            _NEVER if end is None else min(zero + round(min(end * 1e9, _NEVER)), _NEVER),
            zero,
        )

    def overlapping(self, start: Column, end: Column) -> slice:
        """Of intervals that are in order."""
        first = int(end.searchsorted(self.start))
        return slice(first, max(first, int(start.searchsorted(self.end))))

    def firings(self, actor: ActorHistory) -> range:
        first, stop = actor.ended_by(np.array([self.start - 1, self.end - 1])).tolist()
        if stop < actor.fired and actor.firings[stop : stop + 1].start[0] < self.end:
            stop += 1
        return range(first, stop)
