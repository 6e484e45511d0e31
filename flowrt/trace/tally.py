"""Which firing moved which token through a port, without a table of either."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowrt.trace.columns import Column

Integers = NDArray[np.integer[Any]]

#: Stands for a firing that is not in the trace: the token was unread, dropped, or cut off.
NOBODY = -1


@dataclass(frozen=True)
class Tally:
    """Runs of firings that each moved the same number of tokens. An endless run of none is last."""

    #: For each run: its first firing, its first token, and the tokens that each firing moved.
    firing: Column
    token: Column
    rate: Column

    @staticmethod
    def of(first: Column, rate: Integers, first_token: int = 0) -> "Tally":
        """The firings from `first[n]` up to `first[n + 1]` each moved `rate[n]` tokens."""
        begins = np.ones(len(first), bool)
        begins[1:-1] = rate[1:] != rate[:-1]
        firing, rates = first[begins], np.append(rate[begins[:-1]], 0).astype(np.int64)
        return Tally(firing, offsets((firing[1:] - firing[:-1]) * rates[:-1]) + first_token, rates)

    @property
    def total(self) -> int:
        return int(self.token[-1])

    def part(self, first: int, stop: int) -> "Tally":
        """Of these firings alone. They and their tokens keep their numbers."""
        if first == 0 and stop == self.firing[-1]:
            return self
        low, high = self.firing.searchsorted([first + 1, stop])
        firing = np.concatenate(([first], self.firing[low:high], [stop]))
        return Tally(firing, self.before(firing), np.append(self.rate[low - 1 : high], 0))

    def before(self, firings: Integers) -> Column:
        """How many tokens the firings before each of these moved."""
        run = self.firing.searchsorted(firings, side="right") - 1
        return self.token[run] + (firings - self.firing[run]) * self.rate[run]

    def rate_of(self, firings: Column) -> Column:
        return self.rate[self.firing.searchsorted(firings, side="right") - 1]

    def phase_of(self, tokens: Column) -> tuple[Column, Column]:
        """The rate of the firing that moved each token, and how many of those came before it."""
        run = self.token.searchsorted(tokens, side="right") - 1
        return self.rate[run], (tokens - self.token[run]) % self.rate[run]

    def firing_of(self, tokens: Column) -> Column:
        """The firing that moved each token, or NOBODY."""
        run = self.token.searchsorted(tokens, side="right") - 1
        rate = self.rate[run]
        firings = self.firing[run] + (tokens - self.token[run]) // np.maximum(rate, 1)
        return np.where(rate > 0, firings, NOBODY)


def offsets(counts: Integers) -> Column:
    """Where each of these stretches begins when they are laid end to end, and then their total."""
    result = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=result[1:])
    return result


def ranges(first: Integers, counts: Integers, step: Column | None = None) -> Column:
    """So many numbers from each of `first` on, one range after another."""
    begins = offsets(counts)
    places = np.arange(begins[-1])
    if step is None:
        numbers: Column = (first - begins[:-1]).repeat(counts) + places
        return numbers
    return (first - begins[:-1] * step).repeat(counts) + places * step.repeat(counts)


def joined(parts: list[Column]) -> Column:
    return np.concatenate(parts) if parts else np.empty(0, np.int64)


def distinct(*parts: Column) -> Column:
    """Their numbers, sorted and once each. Quicker than `np.unique` where the parts are sorted."""
    numbers = np.concatenate(parts)
    numbers.sort(kind="stable")
    is_new = np.ones(len(numbers), bool)
    is_new[1:] = numbers[1:] != numbers[:-1]
    return numbers[is_new]


def covered(first: Column, stop: Column, limits: Column) -> Column:
    """How much of these sorted, separate ranges lies below each of `limits`."""
    if not len(first):
        return np.zeros_like(limits)
    at = np.maximum(first.searchsorted(limits) - 1, 0)
    return offsets(stop - first)[at] + np.maximum(np.minimum(limits, stop[at]) - first[at], 0)
