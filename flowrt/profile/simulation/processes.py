"""Moving actors of a model to worker processes."""

import dataclasses

import numpy as np

from flowrt.profile.simulation.model import Model
from flowrt.profile.simulation.tables import Workload
from flowrt.trace.tally import offsets

#: On each side of a border, for a token, each of its bytes, and a burst's message.
#: docs/what-if.md has their source.
TOKEN_NS, BYTE_NS, MESSAGE_NS = 16_000.0, 0.27, 170_000.0


def in_processes(model: Model, actors: list[int], *, has_crossed: bool = False) -> Model:
    """Each gets a process of its own. With `has_crossed`, its costs include the crossing."""
    lanes = model.lanes + np.arange(len(actors))
    moved = model.with_actors(actors, lane=lanes, moves=False)
    return dataclasses.replace(
        moved if has_crossed else moved.changed(lambda part: _with_crossings(part, actors)),
        together=[[actor for actor in group if actor not in actors] for group in model.together],
        lanes=model.lanes + len(actors),
        workers=model.workers | set(lanes.tolist()),
    )


def _with_crossings(part: Workload, moved: list[int]) -> Workload:
    actors, channels = part.actors.copy(), part.channels
    is_border = np.isin(channels["sender"], moved) | np.isin(channels["receiver"], moved)
    borders = channels[is_border & (channels["sender"] != channels["receiver"])]
    before = offsets(part.rows["firings"])
    fired = np.maximum(before[actors["stop_row"]] - before[actors["row"]], 1)
    cost = borders["to_send"] * (TOKEN_NS + BYTE_NS * borders["token_bytes"])
    for end in ("sender", "receiver"):
        actors["overhead"] += np.bincount(borders[end], cost, len(actors)) / fired
        actors["turn"][np.unique(borders[end])] += MESSAGE_NS
    return dataclasses.replace(part, actors=actors)
