"""The reference's own data, and its check."""

from collections.abc import Iterator

import numpy as np

import flowrt as fr
from flowrt.actors._mstack._shape import Medians, Shape, Slab

PASSES = 6


@fr.actor
def fills(*, shape: Shape) -> Iterator[Slab]:
    """Six passes of `shape`: channel k holds 1, then k + 1, then C - k, and all that again."""
    rising = np.arange(1, shape.channels + 1, dtype=np.float32)
    for fill in 2 * [np.ones_like(rising), rising, rising[::-1]]:
        slab = np.empty((0, 0, 0), np.float32)
        for planes, positions in shape.slabs():
            if slab.shape[:2] != (len(planes), len(positions)):
                slab = np.tile(fill, (len(planes), len(positions), 1))
            yield slab


class Verify(fr.Actor):
    """Passes on the medians of `fills`, and fails unless they are 1, (C + 1) / 2 and the same."""

    medians = fr.In[Medians]()
    out = fr.Out[Medians]()

    def __init__(self, shape: Shape) -> None:
        self._shape, self._seen = shape, 0

    @fr.action
    def verify(self, medians: Medians) -> None:
        number = self._seen // (self._shape.planes * self._shape.results)
        expected = (self._shape.channels + 1) / 2 if number % 3 else 1
        if (wrong := medians[medians != expected]).size:
            raise ValueError(f"Pass {number + 1} gave {wrong[0]:g}, and not {expected:g}.")
        self._seen += medians.size
        self.out.put(medians)

    def finish(self) -> None:
        if self._seen == PASSES * self._shape.planes * self._shape.results:
            middle = (self._shape.channels + 1) / 2
            fr.add_summary(f"Verified: the passes gave 1, {middle:g} and {middle:g}, twice over")
