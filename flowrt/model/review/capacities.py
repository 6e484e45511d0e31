"""The capacities with which channels of fixed rates get through a period, and so run for ever.

A firing claims its room when it starts, and frees its inputs' when it ends. A jam is a cycle of
actors of which each waits for the next. Larger capacities elsewhere cannot free it, so any that run
widen one of its full channels. Trying those, smallest total first, finds the smallest that run.
"""

import heapq
import math
from collections.abc import Iterator, Mapping

from flowrt.model.graph import Edge, Vertex

#: The channels of a jam. A full one has the capacity that would free it, and an empty one None.
Jam = dict[Edge, int | None]


def floor(edge: Edge) -> int:
    """The least that a channel needs on its own."""
    step, initial = math.gcd(edge.give, edge.take), len(edge.initial)
    if edge.sender is edge.receiver:
        return max(initial, edge.take)
    return max(initial, edge.give + edge.take - step + initial % step)


class Rehearsal:
    """Plays through a period of some channels, and counts the steps that it has taken."""

    def __init__(self, edges: list[Edge], repetitions: Mapping[Vertex, int]) -> None:
        self.edges, self.steps = edges, 0
        self._inputs: dict[Vertex, list[Edge]] = {
            vertex: [] for edge in edges for vertex in (edge.sender, edge.receiver)
        }
        self._outputs: dict[Vertex, list[Edge]] = {vertex: [] for vertex in self._inputs}
        for edge in edges:
            self._inputs[edge.receiver].append(edge)
            self._outputs[edge.sender].append(edge)
        common = math.gcd(*(repetitions[vertex] for vertex in self._inputs))
        self.period = {vertex: repetitions[vertex] // common for vertex in self._inputs}

    def widen(self, capacities: dict[Edge, int]) -> Jam | None:
        """Raise `capacities` until they run. Returns the jam that no room can free, if any."""
        for jam in self._jams(capacities):
            fixes = {edge: need for edge, need in jam.items() if need}
            if not fixes:
                return jam
            cheapest = min(fixes, key=lambda edge: fixes[edge] - capacities[edge])
            capacities[cheapest] = fixes[cheapest]
        return None

    def smallest(self, known: dict[Edge, int], most_steps: int) -> dict[Edge, int] | None:
        """The least total, given `known` that runs. None if it is not proven in `most_steps`."""
        start = tuple(map(floor, self.edges))
        trials, seen = [(sum(start), start)], {start}
        to_beat, last_step = sum(known.values()), self.steps + most_steps
        while trials and trials[0][0] < to_beat:
            if self.steps > last_step:
                return None
            capacities = dict(zip(self.edges, heapq.heappop(trials)[1], strict=True))
            was_widened = False
            for jam in self._jams(capacities):
                fixes = {edge: need for edge, need in jam.items() if need}
                if len(fixes) > 1:
                    break
                capacities |= fixes  # There is no choice, so play on.
                was_widened = True
            else:
                if not was_widened:
                    return capacities
                fixes = {self.edges[0]: capacities[self.edges[0]]}  # It must wait for its turn.
            for edge, need in fixes.items():
                self.steps += len(self.edges)
                if self.steps > last_step:
                    return None
                if (trial := tuple((capacities | {edge: need}).values())) not in seen:
                    seen.add(trial)
                    heapq.heappush(trials, (sum(trial), trial))
        return known

    def _jams(self, capacities: dict[Edge, int]) -> Iterator[Jam]:
        """Fire each actor, and first whoever it waits for. Free each jam before asking for more."""
        held = {edge: len(edge.initial) for edge in self.edges}
        left = dict(self.period)
        for goal in left:
            #: Each actor waits for the one after it, on this channel.
            waiting: dict[Vertex, Edge] = {}
            vertex = goal
            while left[goal]:
                inputs, outputs = self._inputs[vertex], self._outputs[vertex]
                self.steps += len(inputs) + len(outputs)
                count, limit = left[vertex], None
                for edge in inputs:
                    if (fits := held[edge] // edge.take) < count:
                        count, limit = fits, edge
                for edge in outputs:
                    if (fits := (capacities[edge] - held[edge]) // edge.give) < count:
                        count, limit = fits, edge
                if count or limit is None:
                    left[vertex] -= count
                    for edge in inputs:
                        held[edge] -= count * edge.take
                    for edge in outputs:
                        held[edge] += count * edge.give
                    vertex = waiting.popitem()[0] if waiting else goal
                    continue
                waiting[vertex] = limit
                vertex = limit.sender if limit.receiver is vertex else limit.receiver
                jam: Jam = {}
                while vertex in waiting:
                    member, edge = waiting.popitem()
                    jam[edge] = held[edge] + edge.give if edge.sender is member else None
                if jam:
                    yield jam
