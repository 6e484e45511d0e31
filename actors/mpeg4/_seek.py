"""Passing over the VOPs before the start, without decoding them."""

import numpy as np

import flowrt as fr
from flowrt.actors.mpeg4._headers import Coded
from flowrt.actors.mpeg4._tokens import I_VOP

_MOST_HELD_BYTES = 64 << 20


class Seek(fr.Actor):
    """Holds hidden VOPs back, and drops those that a later I-VOP makes needless."""

    coded = fr.In[Coded]()
    out = fr.Out[Coded]()

    def __init__(self, start: float) -> None:
        self._start = start
        self._held: list[Coded] = []
        self._held_bytes = 0
        self._has_arrived = False
        self._latest = 0.0

    @fr.action
    def pass_on(self, coded: Coded) -> None:
        if not self._has_arrived:
            vops = coded.vops
            # No B-VOP that comes after such an I-VOP is shown, so none needs an older reference.
            entries = np.flatnonzero((vops["coding_type"] == I_VOP) & (vops["time"] <= self._start))
            if len(entries):
                coded = coded._replace(vops=vops[entries[-1] :])
                self._held, self._held_bytes = [], 0
            self._has_arrived = not vops["hidden"].all()
            self._latest = vops["time"].max(initial=self._latest)
        self._held.append(coded)
        self._held_bytes += len(coded.data)
        if self._has_arrived or self._held_bytes > _MOST_HELD_BYTES:
            for each in self._held:
                self.out.put(each)
            self._held, self._held_bytes = [], 0

    def finish(self) -> None:
        if not self._has_arrived:
            raise fr.InputError(
                f"The video's last picture is at {self._latest:.2f} s, "
                f"so it cannot start at {self._start:g} s."
            )
