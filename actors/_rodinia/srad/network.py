"""Bands of the picture that trade ghost zones, and a reduction that tells them its speckle."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors._loading import kernels_of
from flowrt.actors._rodinia.bands import Band, banded, cut_rows
from flowrt.actors._rodinia.scatter import reduced
from flowrt.actors._rodinia.srad.model import speckle_of

_DEPTH = 2  # A cell needs the conductance of the one below, which needs the one below that.


class Region(NamedTuple):
    """Where the speckle is measured."""

    rows: range
    columns: range


def region_of(shape: tuple[int, ...], bounds: tuple[int, int, int, int] | None) -> Region:
    """From its first and last row and its first and last column, or else the whole picture."""
    top, bottom, left, right = bounds or (0, shape[0] - 1, 0, shape[1] - 1)
    if not (0 <= top <= bottom < shape[0] and 0 <= left <= right < shape[1]):
        raise fr.InputError(
            f"--region takes the first and last of rows 0 to {shape[0] - 1}, and of columns 0 to "
            f"{shape[1] - 1}; not {top} {bottom} {left} {right}."
        )
    return Region(range(top, bottom + 1), range(left, right + 1))


class _Band(Band, devices=("cpu", "cuda")):
    intensity = fr.In[Any]()
    speckle = fr.In[Any]()

    def __init__(self, own: range, height: int, region: Region, rate: float, steps: int) -> None:
        super().__init__(own, height, _DEPTH, steps)
        first, end = max(own.start, region.rows.start), min(own.stop, region.rows.stop)
        self._measured = slice(first - self.held.start, end - self.held.start)
        self._columns, self._rate = region.columns, rate
        #: Only a band that has rows of the region has this port.
        self.sums = [fr.Out[Any]()] if first < end else []

    def start(self) -> None:
        self._kernels = kernels_of(__package__)

    @fr.action
    def load(self, intensity: Any) -> None:
        self._grid = fr.device().copy(intensity)
        self._send(0)
        self._measure()

    @fr.action(guard=Band.is_loaded)
    def diffuse(self, ghosts: Sequence[Any], speckle: float) -> None:
        self._receive(ghosts)
        self._grid = self._kernels.diffuse(self._grid, speckle, self._rate)
        self._send(1)
        self._measure()

    def _measure(self) -> None:
        """The sums go row by row, so their total does not depend on the cut."""
        if self.sums and self._steps_left:
            rows = self._grid[self._measured]
            sums = fr.device().empty((len(rows), 2), np.float64)
            self._kernels.sum_rows(rows, self._columns.start, self._columns.stop, sums)
            self.sums[0].put(sums)


def diffusion(
    intensity: NDArray[np.float32],
    region: Region,
    rate: float,
    iterations: int,
    parts: int | None = None,
) -> fr.Network:
    """Sends `intensity` after `iterations`."""
    rows = cut_rows(intensity.shape, parts, _DEPTH)
    bands = [_Band(own, len(intensity), region, rate, iterations) for own in rows]
    net = banded(bands, intensity=intensity)
    sums = [port for band in bands for port in band.sums]
    cells = len(region.rows) * len(region.columns)
    speckle = reduced(net, "speckle", sums, lambda parts: speckle_of(np.concatenate(parts), cells))
    for band in bands:
        net.connect(speckle, band.speckle, capacity=2)
    return net


@fr.actor
def summarise(intensity: NDArray[np.float32]) -> None:
    mean = intensity.mean()
    fr.add_summary(f"The intensity varies by {intensity.std() / mean:.2%} of its mean, {mean:.4f}")
