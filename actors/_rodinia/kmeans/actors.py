"""The two halves of a pass: assigning points to centres, and moving the centres."""

import numpy as np

import flowrt as fr
from flowrt.actors._rodinia.dense.panels import (
    NO_CLUSTER,
    PANEL,
    Doubles,
    Floats,
    Labels,
    dense_kernels,
    packed,
)


class Assign(fr.Actor, devices=("cpu", "cuda")):
    """Keeps a share of the points, and answers each set of centres with how their sums change.

    Few points change cluster in a pass, so only those are added and taken away. When the passes
    are over it sends its `labels`.
    """

    points = fr.In[Floats]()
    centres = fr.In[Floats]()
    changes = fr.Out[Doubles]()
    labels = fr.Out[Labels]()

    def start(self) -> None:
        self._kernels, self._has_points = dense_kernels(), False

    @fr.action(give=0)
    def keep(self, points: Floats) -> None:
        device = fr.device()
        self._points, self._weights = device.asarray(points), device.asarray(np.ones(len(points)))
        self._panels = packed(self._kernels, self._points)
        unassigned = np.full(len(self._panels) * PANEL, NO_CLUSTER, np.int32)
        self._old, self._new = device.copy(unassigned), device.copy(unassigned)
        self._has_points = True

    @fr.action(guard=lambda self: self._has_points, give={"changes": 1, "labels": 0})
    def assign(self, centres: Floats) -> None:
        self._old, self._new = self._new, self._old
        self._kernels.nearest(centres, self._panels, self._new)
        changes = fr.device().zeros((len(centres), centres.shape[1] + 2), np.float64)
        self._kernels.regroup(self._points, self._weights, self._old, self._new, changes)
        self.changes.put(changes)

    def finish(self) -> None:
        if self._has_points:
            self.labels.put(self._new[: len(self._points)])


class Update(fr.Actor):
    """Moves each centre to the mean of its points, until few enough points change cluster."""

    changes = fr.In[Doubles]()
    centres = fr.Out[Floats]()
    result = fr.Out[Floats]()

    def __init__(self, centres: Floats, *, threshold: float, passes: int) -> None:
        self._centres, self._threshold, self._most_passes = centres, threshold, passes
        self._sums = np.zeros((len(centres), centres.shape[1] + 1))
        self._passes = 0

    @fr.action
    def update(self, changes: Doubles) -> None:
        self._sums += changes[:, :-1]
        self._centres = means(self._sums, self._centres)
        self._passes += 1
        moved = int(changes[:, -1].sum())
        if moved > self._threshold and self._passes < self._most_passes:
            self.centres.put(self._centres)
        else:
            self._conclude(moved)

    def _conclude(self, moved: int) -> None:
        clusters, features = self._centres.shape
        fr.add_summary(
            f"Centres found for {self._sums[:, -1].sum():,.0f} x {features:,} points: "
            f"{clusters:,}. In pass {self._passes:,}, the last, {moved:,} changed cluster"
        )
        self.result.put(self._centres)
        self.stop()


def means(sums: Doubles, centres: Floats) -> Floats:
    """Each row of `sums` over its last element, the count. An empty cluster keeps its centre."""
    counts = sums[:, -1:]
    means: Floats = np.divide(sums[:, :-1], counts, out=centres.copy(), where=counts > 0)
    return means
