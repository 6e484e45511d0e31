"""The layers of the net. Sums go up from the parts of the first, and deltas come down.

Taken plainly, each side would wait for the other at every step. But the deltas of one step add to
the sums of a later one only themselves, times a constant and the dot product of the two samples. So
the input layer leaves those terms out and works a round of steps ahead, and the upper layers put
them in.
"""

from collections.abc import Sequence

import numpy as np

import flowrt as fr
from flowrt.actors._loading import kernels_of, load
from flowrt.actors._rodinia.backprop._upper import propagate
from flowrt.actors._rodinia.backprop.constants import BLOCK, HIDDEN, LAGS, ROUND
from flowrt.actors._rodinia.backprop.net import Floats, Outcome, Trained, Training

FIRST_DELTAS = np.zeros((2, 0, HIDDEN), np.float32)
"""What is in the loop as it begins: two rounds of no steps."""


class InputLayer(fr.Actor, devices=("cpu", "cuda")):
    """Keeps the weights of some input units. Sends sums in each round, and the weights last."""

    deltas = fr.In[Floats]()
    sums = fr.Out[Floats]()
    weights = fr.Out[Floats]()

    def __init__(self, training: Training, units: range, steps: int) -> None:
        self._training, self._units = training, slice(units.start, units.stop)
        self._step, self._steps = 0, steps

    def start(self) -> None:
        self._device = device = fr.device()
        self._kernels = kernels_of(__package__)
        self._weights = device.copy(self._training.input_weights[self._units])
        self._changes = device.zeros(self._weights.shape, np.float32)
        self._samples = device.asarray(self._training.samples[:, self._units])

    @fr.action
    def step(self, deltas: Floats) -> None:
        first, self._step = self._step, self._step + ROUND
        sums = self._device.empty((-(-len(self._weights) // BLOCK), ROUND, HIDDEN), np.float32)
        state = self._weights, self._changes
        self._kernels.adjust_and_sum(deltas, self._samples, first, *state, sums)
        if first < self._steps:
            self.sums.put(sums)
        elif first - ROUND >= self._steps:
            self.weights.put(self._weights)
            self.stop()


class UpperLayers(fr.Actor):
    """Adds up the sums, trains the output's weights, and sends the hidden units' deltas."""

    deltas = fr.Out[Floats]()
    outcome = fr.Out[Outcome]()

    def __init__(self, training: Training, parts: int, steps: int) -> None:
        self.sums = [fr.In[Floats]() for _ in range(parts)]
        self._lessons = training.overlaps(), training.targets.astype(np.float64)
        self._step, self._steps = 0, steps
        self._weights = training.hidden_weights.copy()
        self._deltas = np.zeros((LAGS, HIDDEN), np.float32)
        self._changes, self._hidden = np.zeros((2, HIDDEN + 1), np.float32)

    def start(self) -> None:
        load(propagate)

    @fr.action
    def step(self, sums: Sequence[Floats]) -> None:
        steps = first, last = self._step, min(self._step + ROUND, self._steps)
        state = self._weights, self._changes, self._hidden, self._deltas
        output, delta = propagate(np.concatenate(sums), *self._lessons, steps, *state)
        deltas, self._step = self._deltas[first % LAGS :][: last - first].copy(), last
        self.deltas.put(deltas)
        if last == self._steps:
            self._report(output, delta, deltas[-1])
            self.stop()

    def _report(self, output: float, delta: float, deltas: Floats) -> None:
        targets = self._lessons[1]
        target = targets[(self._steps - 1) % len(targets)]
        hidden, errors = self._hidden[1:], (abs(delta), float(np.abs(deltas).sum()))
        self.outcome.put(Outcome(*errors, output, hidden, self._weights))
        fr.add_summary(f"In the last step the output was {output:.6g}, for a target of {target:g}")
        if np.isin(hidden, (0, 1)).all():
            fr.add_summary("All hidden units were saturated, so the input layer learnt nothing")


class Assemble(fr.Actor):
    """Puts the trained net together."""

    outcome = fr.In[Outcome]()
    out = fr.Out[Trained]()

    def __init__(self, parts: int) -> None:
        self.weights = [fr.In[Floats]() for _ in range(parts)]

    @fr.action
    def assemble(self, weights: Sequence[Floats], outcome: Outcome) -> None:
        self.out.put(Trained(np.concatenate(weights), outcome))
