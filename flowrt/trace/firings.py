"""One actor's firings. They stay in the trace's rows, which may be a thousand times fewer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flowrt.trace.columns import Column
from flowrt.trace.tally import Integers

Narrow = NDArray[np.int32]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class FiringRows:
    """Each stands for consecutive firings that are alike, and that share its time equally."""

    #: The number of each row's first firing, and then the number of firings.
    first: Column
    start: Column
    end: Column
    action: Narrow
    lane: Narrow
    #: For each output, the tokens that each of the firings gave.
    gave: list[Narrow]

    def __len__(self) -> int:
        return len(self.start)

    @property
    def count(self) -> Column:
        return self.first[1:] - self.first[:-1]

    @property
    def share(self) -> Floats:
        """How long each of a row's firings took."""
        return (self.end - self.start) / self.count

    def ended_by(self, times: Column) -> Column:
        """How many firings had ended at each of these times."""
        if not len(self):
            return np.zeros_like(times)
        row = np.minimum(self.end.searchsorted(times, side="right"), len(self) - 1)
        start, end, first = self.start[row], self.end[row], self.first[row]
        count = self.first[row + 1] - first
        within = (times - start + 0.5) * count / np.maximum(end - start, 1)
        within = within.clip(0, count - 1).astype(np.int64)
        ended: Column = first + np.where(times >= end, count, within)
        return ended


class Firings:
    """Firings one by one: all of them, or `firings[numbers]`. A column is made when it is read."""

    def __init__(self, rows: FiringRows, numbers: Integers | None = None) -> None:
        self._rows, self._chosen = rows, numbers

    def __len__(self) -> int:
        return int(self._rows.first[-1]) if self._chosen is None else len(self._chosen)

    def __getitem__(self, chosen: slice | Integers) -> "Firings":
        if self._chosen is not None:
            return Firings(self._rows, self._chosen[chosen])
        if isinstance(chosen, slice):
            return Firings(self._rows, np.arange(*chosen.indices(len(self))))
        return Firings(self._rows, chosen)

    @property
    def start(self) -> Column:
        return self._time_after(self._place)

    @property
    def end(self) -> Column:
        return self._time_after(self._place + 1)

    @property
    def duration(self) -> Floats:
        return (self._rows.end[self._row] - self._rows.start[self._row]) / self._count

    @property
    def is_average(self) -> NDArray[np.bool_]:
        """Whether its times are an equal share of those of a streak of brief firings."""
        return self._count > 1

    @property
    def action(self) -> Narrow:
        return self._rows.action[self._row]

    @property
    def lane(self) -> Narrow:
        return self._rows.lane[self._row]

    @property
    def gave(self) -> list[Narrow]:
        return [port[self._row] for port in self._rows.gave]

    @cached_property
    def _row(self) -> Column:
        if self._chosen is None:
            return np.arange(len(self._rows)).repeat(self._rows.count)
        return self._rows.first.searchsorted(self._chosen, side="right") - 1

    @property
    def _count(self) -> Column:
        return self._rows.first[self._row + 1] - self._rows.first[self._row]

    @property
    def _place(self) -> Column:
        numbers = np.arange(len(self)) if self._chosen is None else self._chosen
        return numbers - self._rows.first[self._row]

    def _time_after(self, shares: Column) -> Column:
        return self._rows.start[self._row] + np.rint(shares * self.duration).astype(np.int64)
