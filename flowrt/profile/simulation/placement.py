"""Searching for a good placement on so many lanes: a few natural ones, then single moves."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

from flowrt import digraph
from flowrt.profile.simulation.excerpt import Flags
from flowrt.profile.simulation.model import Model, Outcome
from flowrt.trace.columns import Column
from flowrt.trace.firings import Floats

#: A placement must be this much faster to replace one that was tried before it.
_BETTER = 0.99
#: An actor with less than this share of the largest load stays with a neighbour.
_LIGHT = 0.03
#: A replay knows nothing of caches, so on busy cores each needless crossing counts as this slower.
_CROSSING, _MOST_CROSSINGS = 0.03, 4
_MOST_MOVED, _MOST_TRIES = 12, 60


def best(model: Model, lanes: int, most_steps: float) -> tuple[Model, Outcome]:
    """Actors in worker processes stay there, unless there is one lane, as in the engine."""
    if lanes == 1:
        alone = model.placed(np.zeros(len(model.names), np.int64), frozenset())
        return alone, alone.run()
    search = _Search(model, lanes)
    for seats in search.beginnings():
        search.attempt(seats)
    is_improving = True
    while is_improving:
        is_improving = False
        for seats in search.neighbours():
            if search.steps > most_steps or len(search.tried) > _MOST_TRIES:
                break
            is_improving |= search.attempt(seats)
    assert search.found
    return search.found


class _Search:
    """It seats units: actors, or groups that must share a lane, in the order of the flow."""

    def __init__(self, model: Model, lanes: int) -> None:
        self._model, self._traced = model, model.lane_of
        self._is_far = np.isin(self._traced, list(model.workers))
        channels = model.parts[0].channels
        self._ends = np.column_stack((channels["sender"], channels["receiver"]))
        self._unit = self._units()
        self._count = int(self._unit.max()) + 1
        self._lanes = min(lanes, self._count)
        load, holding = (np.where(self._is_far, 0, time) for time in _loads(model))
        self._load, self._holding = (np.bincount(self._unit, time) for time in (load, holding))
        self.tried: set[bytes] = set()
        self.steps, self._score = 0, math.inf
        self.found: tuple[Model, Outcome] | None = None
        self._seats = np.zeros(self._count, np.int64)

    def beginnings(self) -> Iterator[Column]:
        load, lanes = self._load, self._lanes
        yield np.zeros(self._count, np.int64)
        traced = np.zeros(self._count, np.int64)
        traced[self._unit] = np.where(self._is_far, self._traced.min(), self._traced)
        if len(np.unique(traced)) <= lanes:
            yield traced
        yield self._spread(np.zeros(self._count, bool))
        yield self._spread(2 * self._holding > load)
        middles = (load.cumsum() - load / 2) / max(load.sum(), 1)
        yield (middles * lanes).astype(np.int64).clip(0, lanes - 1)

    def neighbours(self) -> Iterator[Column]:
        """The best so far, with a heavy unit moved to a neighbour's lane or to the idlest."""
        for unit in np.argsort(-self._load)[:_MOST_MOVED].tolist():
            seats = self._seats
            idlest = np.bincount(seats, self._load, self._lanes).argmin()
            for lane in {int(idlest), *seats[max(unit - 1, 0) : unit + 2].tolist()}:
                yield np.where(np.arange(self._count) == unit, lane, self._seats)

    def attempt(self, seats: Column) -> bool:
        """Replay this placement, and say whether it is the best so far."""
        seats = _renumbered(seats)
        if seats.tobytes() in self.tried:
            return False
        self.tried.add(seats.tobytes())
        lane_of = np.where(self._is_far, self._lanes + self._traced, seats[self._unit])
        model = self._model.placed(lane_of, frozenset(lane_of[self._is_far].tolist()))
        outcome = model.run()
        self.steps += outcome.steps
        crossings = np.count_nonzero(np.diff(seats[self._unit[self._ends]], axis=1)) - seats.max()
        needless = min(max(crossings, 0), _MOST_CROSSINGS)
        score = outcome.wall + _CROSSING * needless * outcome.cpu / model.cores
        if self.found and score >= _BETTER * self._score:
            return False
        self.found, self._seats, self._score = (model, outcome), seats, score
        return True

    def _units(self) -> Column:
        count = len(self._traced)
        receivers: list[list[int]] = [[] for _ in range(count)]
        for sender, receiver in self._ends.tolist():
            receivers[sender].append(receiver)
        rank = np.zeros(count, np.int64)
        loops = digraph.components(range(count), receivers.__getitem__)
        rank[[actor for loop in loops for actor in sorted(loop)]] = np.arange(count)
        for group in filter(None, self._model.together):
            rank[group] = rank[group].min()
        return np.unique(rank, return_inverse=True)[1]

    def _spread(self, kept_together: Flags) -> Column:
        """The heaviest first, each to the idlest lane. A light unit joins the one before it."""
        load = self._load
        is_heavy = load >= _LIGHT * load.max()
        seats = np.zeros(self._count, np.int64)
        lanes = [(0.0, lane) for lane in range(1, self._lanes)]
        heapq.heappush(lanes, (float(load[kept_together].sum()), 0))
        for unit in np.argsort(-load).tolist():
            if is_heavy[unit] and not kept_together[unit]:
                busy, seats[unit] = lanes[0]
                heapq.heapreplace(lanes, (busy + load[unit], lanes[0][1]))
        leader = np.maximum.accumulate(
            np.where(is_heavy, np.arange(self._count), is_heavy.argmax())
        )
        if (
            not (is_heavy & kept_together).any()
            and self._lanes > is_heavy.sum()
            and kept_together.any()
        ):
            return seats  # The light ones have a lane to themselves.
        return np.where(kept_together, seats, seats[leader])


def _loads(model: Model) -> tuple[Floats, Floats]:
    """For how long each actor needs its lane, and its GIL."""
    load, holding = np.zeros((2, len(model.names)))
    for part in model.parts:
        actors, rows = part.actors, part.rows
        computing, asleep, firings = (
            before[actors["stop_row"]] - before[actors["row"]]
            for each in (rows["computing"], rows["asleep"], 1)
            for before in [np.append(0, (rows["firings"] * each).cumsum())]
        )
        runtime = firings * actors["overhead"]
        load += (computing + asleep) * actors["scale"] + runtime
        holding += computing * actors["scale"] * actors["gil_share"] + runtime
    return load, holding * model.has_gil


def _renumbered(seats: Column) -> Column:
    """With the lanes in the order in which they first appear."""
    _, first, lane = np.unique(seats, return_index=True, return_inverse=True)
    return first.argsort().argsort()[lane]
