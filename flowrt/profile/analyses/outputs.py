"""Where a firing's data came from, what it cost, and how long it was on its way.

All three follow the same edges: tokens other than those of control inputs, and what an actor
carries from one firing to the next (`dependencies.carried`). A firing without any is a source.
In a window, a firing has no latency if all that it needed left the sources before that began.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from flowrt.errors import InputError
from flowrt.profile.graph import causation, paths, reordering, sweeps
from flowrt.profile.graph.causation import Graph
from flowrt.profile.naming import unknown
from flowrt.profile.trace import Source, load, position
from flowrt.text import plural
from flowrt.trace.columns import NO_CHANNEL
from flowrt.trace.firings import Floats
from flowrt.trace.history import History

_PERCENTILES = (50, 90, 99, 100)
_SLOWEST = 3


class BeforeTheWindow(InputError):
    def __init__(self, data: str) -> None:
        super().__init__(
            f"{data} left its source before this window on the run begins. A higher "
            "--trace-limit keeps more."
        )


@dataclass(frozen=True)
class Output:
    """One firing, and the way to it from the newest source firing that it needed."""

    firing: int
    latency_s: float
    cost_s: float
    source: str
    source_firing: int
    #: Where the latency went, largest first: in an actor, or in the channel of that name.
    parts_s: dict[str, float]


@dataclass(frozen=True, eq=False)
class Latency:
    actor: str
    #: The number of the first of its firings here: 0, but in a window.
    first_firing: int
    #: For each of its firings: the time since the newest source firing that it needed began, and
    #: the work in its lineage that no earlier firing of the actor needed. Either is NaN where a
    #: window does not reach back to that source.
    latency_s: Floats = field(repr=False)
    cost_s: Floats = field(repr=False)
    #: Those at 50, 90, 99 and 100%.
    latency_percentiles_s: dict[int, float]
    cost_percentiles_s: dict[int, float]
    slowest: list[Output]


@dataclass(frozen=True)
class Lineage:
    actor: str
    firing: int
    #: Every firing that its data went through, itself included, by actor and upstream first.
    firings: dict[str, list[range]]
    work_s: float
    latency_s: float
    source: str
    source_firing: int
    parts_s: dict[str, float]


def sinks(history: History) -> list[str]:
    """The actors that took tokens and send to no other, those that fired most first."""
    channels = [channel.info for channel in history.channels if not channel.info.control]
    ends = {info.receiver for info in channels}
    ends -= {info.sender for info in channels if info.sender != info.receiver}
    fired = [history.actors[at] for at in sorted(ends) if history.actors[at].fired]
    return [actor.info.name for actor in sorted(fired, key=lambda actor: -actor.fired)]


def latency(trace: Source = None, actor: str | None = None) -> Latency:
    """The latency and the cost of each firing of an actor: by default, the sink that fired most."""
    history = load(trace).history
    if actor is None and not (actor := next(iter(sinks(history)), None)):
        raise InputError("No sink fired in this run. Name the actor whose latency you want.")
    index = position(history, actor)
    if not history.actors[index].fired:
        raise InputError(f"{actor} never fired, so it has no latency.")
    graph = causation.build(history, causation.LINEAGE)
    first, stop = graph.first_node[index : index + 2].tolist()
    cost_s = sweeps.claim(graph, first, stop, sweeps.durations(history)) / 1e9
    origin, end = _origins(history, graph)
    latency_s = np.maximum(end[first:stop] - origin[first:stop], 0) / 1e9
    is_known = _is_known(history, origin[first:stop])
    if not (known := int(is_known.sum())):
        raise BeforeTheWindow(f"All that {actor} took")
    latency_s[~is_known] = cost_s[~is_known] = np.nan
    slowest = np.argpartition(-latency_s, min(_SLOWEST, known) - 1)[: min(_SLOWEST, known)].tolist()
    before = history.actors[index].first_firing
    return Latency(
        actor,
        before,
        latency_s,
        cost_s,
        _percentiles(latency_s[is_known]),
        _percentiles(cost_s[is_known]),
        [
            Output(
                before + firing,
                float(latency_s[firing]),
                float(cost_s[firing]),
                *_explain(history, graph, first + firing, origin, end),
            )
            for firing in sorted(slowest, key=lambda firing: -latency_s[firing])
        ],
    )


def lineage(trace: Source, name: str, number: int) -> Lineage:
    """What led to a firing of an actor, or to a token of a channel. The last is number -1."""
    history = load(trace).history
    index, firing = named_firing(history, name, number)
    graph = causation.build(history, causation.LINEAGE)
    node = int(graph.first_node[index]) + firing
    marks = sweeps.durations(history)
    (work,) = sweeps.claim(graph, node, node + 1, marks)
    firings = _marked(history, graph, marks)
    del marks
    origin, end = _origins(history, graph)
    actor = history.actors[index]
    if not _is_known(history, origin[node : node + 1])[0]:
        raise BeforeTheWindow(f"What led to {name}:{number}")
    return Lineage(
        actor.info.name,
        actor.first_firing + firing,
        firings,
        float(work) / 1e9,
        max(float(end[node] - origin[node]), 0) / 1e9,
        *_explain(history, graph, node, origin, end),
    )


def named_firing(history: History, name: str, number: int) -> tuple[int, int]:
    """An actor's position, and the place among its firings of that one, or that token's giver."""
    channel = next((own for own in history.channels if own.info.name == name), None)
    if channel is None and "->" in name:
        raise unknown("channel", name, [own.info.name for own in history.channels])
    index = channel.info.sender if channel else position(history, name)
    count, noun = (channel.sent, "token") if channel else (history.actors[index].fired, "firing")
    first = channel.first_token if channel else history.actors[index].first_firing
    if not (-count <= number < 0 or first <= number < first + count):
        raise InputError(
            f"{name} has {plural(count, noun)}{' in this window' * (history.cut_at is not None)}, "
            f"numbered from {first}, and so no {number}."
        )
    number = int(count + number if number < 0 else number - first)
    if channel is None:
        return index, number
    merger = reordering.mergers(history).get(index)
    if merger and (givers := merger.givers(channel.info.output)) is not None:
        return index, int(givers[number])
    return index, int(channel.givers(np.array([number]))[0])


def _marked(history: History, graph: Graph, marks: Floats) -> dict[str, list[range]]:
    found = []
    for actor, first in zip(history.actors, graph.first_node.tolist(), strict=False):
        is_marked = marks[first : first + actor.fired] < 0
        borders = np.flatnonzero(np.diff(is_marked, prepend=False, append=False))
        if len(borders):
            began = int(actor.firings[borders[:1]].start[0])
            borders += actor.first_firing
            own = list(map(range, borders[::2].tolist(), borders[1::2].tolist()))
            found.append((began, actor.info.name, own))
    return {name: own for _, name, own in sorted(found, key=lambda item: item[0])}


def _origins(history: History, graph: Graph) -> tuple[Floats, Floats]:
    """For each node: when the newest source firing in its lineage began, and its own end."""
    origin, end = sweeps.durations(history), sweeps.ends(history)
    np.subtract(end, origin, out=origin).round(out=origin).clip(0, out=origin)
    origin[(np.diff(graph.first_edge) > 0).repeat(np.diff(graph.block))] = 0
    if history.cut_at is not None:  # Where these have no edge, it leads out of the window.
        for at in {own.receiver for own in history.header.channels if not own.control}:
            origin[graph.first_node[at] : graph.first_node[at + 1]] = 0
    return sweeps.accumulate(graph, origin), end


def _is_known(history: History, origin: Floats) -> NDArray[np.bool_]:
    return (origin > 0) | (history.cut_at is None)


def _explain(
    history: History, graph: Graph, node: int, origin: Floats, end: Floats
) -> tuple[str, int, dict[str, float]]:
    """The source, its firing, and the parts of the latency."""
    first, last, link = sweeps.walk_back(graph, node, origin, end)
    actor, (start, _) = graph.actor_of(first), causation.times(history, graph, first)
    parts: dict[str, float] = defaultdict(float)
    for index, spent in enumerate(np.bincount(actor, end[last] - start).tolist()):
        parts[history.actors[index].info.name] += spent / 1e9
    for at, spent in enumerate(np.bincount(link[1:], start[1:] - end[last[:-1]]).tolist()):
        if (channel := graph.links[at].channel) != NO_CHANNEL:
            parts[history.channels[channel].info.name] += spent / 1e9
    return (
        history.actors[actor[0]].info.name,
        history.actors[actor[0]].first_firing + int(first[0] - graph.first_node[actor[0]]),
        {name: spent for name, spent in paths.largest_first(parts).items() if spent > 0},
    )


def _percentiles(values: Floats) -> dict[int, float]:
    found = np.percentile(values, _PERCENTILES, method="inverted_cdf")
    return dict(zip(_PERCENTILES, found.tolist(), strict=True))
