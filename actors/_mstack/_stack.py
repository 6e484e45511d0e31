"""The median stack, on either device."""

from typing import Literal, TypeAlias, get_args

import numpy as np

import flowrt as fr
from flowrt.actors._loading import kernels_of
from flowrt.actors._mstack._shape import Medians, Slab

Variant: TypeAlias = Literal["network", "reference", "shrinking", "vector"]


class Stack(fr.Actor, devices=("cpu", "cuda")):
    """Result (m, l) of a slab is the median over k of `slab[m, l + k, k]`."""

    slab = fr.In[Slab]()
    out = fr.Out[Medians]()

    def __init__(self, channels: int, variant: Variant) -> None:
        if variant not in get_args(Variant):
            names = ", ".join(get_args(Variant))
            raise fr.InputError(f"The variant is one of {names}, not {variant!r}.")
        self._channels, self._variant = channels, variant

    def start(self) -> None:
        kernels = kernels_of(__package__)
        self._stack = kernels.stacker(self._variant, self._channels)

    @fr.action
    def stack(self, slab: Slab) -> None:
        planes, positions, channels = slab.shape
        assert channels == self._channels
        medians = fr.device().empty((planes, positions - channels + 1), np.float32)
        self._stack(slab, medians)
        self.out.put(medians)


class Count(fr.Actor):
    """Passes on the medians that make up an array of `shape`, and says how far they are."""

    medians = fr.In[Medians]()
    out = fr.Out[Medians]()

    def __init__(self, shape: tuple[int, int]) -> None:
        self._planes, self._results = shape
        self._seen = 0

    @fr.action
    def count(self, medians: Medians) -> None:
        self._seen += medians.size
        fr.progress("planes", self._seen // self._results, self._planes)
        self.out.put(medians)

    def finish(self) -> None:
        fr.add_summary(f"{self._seen // self._results:,} x {self._results:,} medians")
