"""Bands of the chip that trade ghost zones, deep enough for many steps between two trades."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import flowrt as fr
from flowrt.actors._loading import kernels_of
from flowrt.actors._rodinia.bands import Band, banded, cut_rows
from flowrt.actors._rodinia.hotspot.model import EPOCH, PASS, Step

_DEPTH = 2 * PASS


class _Band(Band, devices=("cpu", "cuda")):
    """Its grid is the change in the temperatures since they were last settled."""

    temperature = fr.In[Any]()
    heat = fr.In[Any]()

    def __init__(self, own: range, height: int, step: Step, iterations: int) -> None:
        super().__init__(own, height, _DEPTH, iterations * step.per_iteration)
        self._weights = step.weights

    def start(self) -> None:
        self._kernels = kernels_of(__package__)

    @fr.action
    def load(self, temperature: Any, heat: Any) -> None:
        device = fr.device()
        self._temperature, self._heat = device.copy(temperature), device.asarray(heat)
        self._grid, self._spare, self._drift = (
            device.zeros(temperature.shape, np.float32) for _ in range(3)
        )
        self._send(0)

    @fr.action(guard=Band.is_loaded)
    def advance(self, ghosts: Sequence[Any]) -> None:
        self._receive(ghosts)
        if (self._steps - self._steps_left) % EPOCH == 0:
            self._kernels.settle(self._temperature, self._grid)
            self._kernels.find_drift(self._temperature, self._heat, self._weights, self._drift)
        steps = min(_DEPTH, self._steps_left)
        for made in range(0, steps, PASS):
            count = min(PASS, steps - made)
            self._kernels.advance(self._grid, self._spare, self._drift, self._weights, count)
            self._grid, self._spare = self._spare, self._grid
        self._send(steps)

    def _result(self) -> Any:
        self._kernels.settle(self._temperature, self._grid)
        return self._temperature


def simulation(
    temperature: NDArray[np.float64],
    power: NDArray[np.float64],
    step: Step,
    iterations: int,
    parts: int | None = None,
) -> fr.Network:
    """Sends the temperatures after `iterations`."""
    rows = cut_rows(temperature.shape, parts, _DEPTH)
    bands = [_Band(own, len(temperature), step, iterations) for own in rows]
    return banded(bands, temperature=temperature, heat=step.heat(power))


@fr.actor
def summarise(temperature: NDArray[np.float64]) -> None:
    row, column = np.unravel_index(temperature.argmax(), temperature.shape)
    fr.add_summary(
        f"{temperature.min():.3f} to {temperature.max():.3f} K; "
        f"hottest in row {row}, column {column}"
    )
