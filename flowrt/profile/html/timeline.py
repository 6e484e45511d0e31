"""The timeline's data. page/firings.js and page/tracks.js say what the tables mean."""

from collections.abc import Iterator, Sequence

import numpy as np

from flowrt.profile.graph import causation
from flowrt.profile.graph.causation import Graph
from flowrt.profile.graph.paths import Path
from flowrt.profile.html import gpu, spans, windows
from flowrt.profile.html.packing import Json, gaps_and_durations
from flowrt.profile.html.spans import Stretches
from flowrt.profile.html.windows import Window
from flowrt.profile.trace import Trace
from flowrt.trace.columns import NO_CHANNEL, Column
from flowrt.trace.history import NOBODY, ActorHistory, History
from flowrt.trace.tally import joined

#: Spans are binned so many at a time, which bounds the scratch memory.
_BATCH = 1 << 19


def extent(history: History) -> Window:
    """A run that did not finish goes on past its last firing, to show who was left waiting."""
    begin, end = history.extent
    if history.status != "finished":
        end = max(end, *(int(actor.spans.end.max(initial=0)) for actor in history.actors))
    return begin, max(end, begin + 1)


def gather(trace: Trace, detail: int, landmarks: Sequence[int], detail_at: int | None) -> Json:
    history, path = trace.history, trace.real_path
    graph, whole = causation.build(history, causation.REAL), extent(history)
    held = windows.choose(history, whole, detail, landmarks, detail_at)

    def bin_for(count: int) -> int:
        fitting = spans.bin_length(count, len(history.actors), whole, detail // 3)
        return 0 if held == [whole] else fitting

    bin_ns = bin_for(sum(len(actor.spans.end) for actor in history.actors))
    return {
        "extent": whole[1] - whole[0],
        "isWhole": held == [whole],
        "windows": [[time - whole[0] for time in window] for window in held],
        "bin": bin_ns,
        "spans": spans.table(_states(history), whole, held, bin_ns),
        "path": spans.table(_along(path, history, graph), whole, held, bin_for(len(path.actor))),
        "gpu": gpu.tracks(history, whole, held, detail // 3) if history.device_work else None,
        **_firings(history, graph, path, held),
    }


def _states(history: History) -> Iterator[tuple[int, Stretches]]:
    for index, actor in enumerate(history.actors):
        own, lane = actor.spans, actor.span_lane.astype(np.int64)
        stretches = Stretches(own.start, own.end, lane, own.state, own.channel)
        for first in range(0, len(lane), _BATCH):
            yield index, stretches.only(slice(first, first + _BATCH))


def _along(path: Path, history: History, graph: Graph) -> Iterator[tuple[int, Stretches]]:
    """Each stretch begins where the one before it ended, since the waits are on the path too."""
    base = graph.first_node[path.actor]
    _, end = causation.times(history, graph, base + path.stop - 1)
    start = np.append(history.extent[0], end[:-1])
    order = np.argsort(path.actor, kind="stable")
    actors, firsts = np.unique(path.actor[order], return_index=True)
    for actor, own in zip(actors.tolist(), np.split(order, firsts[1:]), strict=False):
        lane = history.actors[actor].firings[path.first[own]].lane.astype(np.int64)
        state, channel = np.zeros_like(own), np.full(len(own), NO_CHANNEL)
        yield actor, Stretches(start[own], end[own], lane, state, channel)


def _firings(history: History, graph: Graph, path: Path, held: Sequence[Window]) -> Json:
    numbers = [_overlapping(actor, held) for actor in history.actors]
    nodes = joined([own + first for own, first in zip(numbers, graph.first_node, strict=False)])
    chosen = [actor.firings[own] for actor, own in zip(history.actors, numbers, strict=True)]

    def column(name: str) -> Column:
        return joined([getattr(firings, name) for firings in chosen])

    last = causation.last_cause(history, graph, nodes)
    cause, link = np.full(len(nodes), NOBODY), np.zeros(len(nodes), np.int64)
    cause[nodes.searchsorted(last.head)] = last.tail
    link[nodes.searchsorted(last.head)] = last.link

    begin = history.extent[0]
    return {
        "links": [link.kind for link in graph.links],
        "edges": _token_edges(graph, nodes),
        "firings": {
            "node": nodes,
            **gaps_and_durations(column("start") - begin, column("end") - begin),
            "action": column("action"),
            "lane": column("lane"),
            "isAverage": column("is_average"),
            "cause": cause,
            "link": link,
            "isCritical": _is_on(path, graph, nodes),
        },
    }


def _overlapping(actor: ActorHistory, held: Sequence[Window]) -> Column:
    """The numbers of the firings that lie in a window, wholly or in part."""
    borders = np.array(held, np.int64).reshape(-1, 2) - (1, 0)
    ended = actor.ended_by(borders.ravel()).reshape(-1, 2).tolist()
    return np.unique(
        joined([np.arange(first, min(last + 1, actor.fired)) for first, last in ended])
    )


def _is_on(path: Path, graph: Graph, nodes: Column) -> Column:
    base = graph.first_node[path.actor]
    begun, ended = (np.sort(base + border) for border in (path.first, path.stop))
    return begun.searchsorted(nodes, side="right") - ended.searchsorted(nodes, side="right")


def _token_edges(graph: Graph, nodes: Column) -> Json:
    """Those with either end among `nodes`."""
    onward = graph.edges_from(nodes)
    leaves = ~np.isin(onward.head, nodes)
    both = zip(graph.edges_into(nodes), onward, strict=True)
    tail, head, link = (np.append(into, out[leaves]) for into, out in both)
    carriers = [own.channel if own.kind == "token" else NO_CHANNEL for own in graph.links]
    channel = np.array(carriers, np.int64)[link]
    tail, head, channel = (column[channel != NO_CHANNEL] for column in (tail, head, channel))
    order = np.lexsort((tail, head, channel))  # In this order the steps are small.
    return {"tail": tail[order], "head": head[order], "channel": channel[order]}
