"""The data of the page's tables and charts. Times are nanoseconds from the first firing."""

import dataclasses
import itertools
import math

from flowrt import digraph
from flowrt.profile import simulation
from flowrt.profile.analyses import concurrency, series
from flowrt.profile.html import gpu, latency, log
from flowrt.profile.html.packing import Json, ns
from flowrt.profile.nodes import lane_title
from flowrt.profile.trace import Trace
from flowrt.text import printable
from flowrt.trace.history import History
from flowrt.trace.tally import joined

#: Buckets for one channel's fill, and for that of all of them.
_FILL_BUCKETS, _ALL_FILL_BUCKETS = 240, 200_000
_TIMES = ("busy", "awaiting", "queued", "blocked", "starved")


def gather(trace: Trace) -> Json:
    history, summary = trace.history, trace.summary
    ids = {actor.info.name: index for index, actor in enumerate(history.actors)}
    return {
        "wall": ns(summary.wall_s),
        "firings": summary.firings,
        "actors": _actors(trace),
        "lanes": _lanes(trace),
        "channels": _channels(trace),
        "fill": _fill(history),
        "traffic": [
            {"sender": sender, "receiver": receiver, "tokens": tokens, "bytes": size}
            for (sender, receiver), (tokens, size) in series.matrix(history).items()
        ],
        "causes": _causes(trace),
        "gpu": gpu.figures(trace),
        "curves": _curves(trace),
        "parallelism": _parallelism(trace) if summary.span_s else None,
        "outputs": latency.gather(trace, ids),
        "log": log.gather(history, ids),
    }


def landmarks(data: Json, history: History) -> list[int]:
    """The times that a reader will look at first: slow outputs, and the longest firing."""
    slowest = [output for sink in data["outputs"]["sinks"] for output in sink["slowest"]]
    slowest.sort(key=lambda output: -output["latency"])
    times = [history.extent[0] + output["end"] for output in slowest[:5]]
    rows = max(
        (a.rows for a in history.actors if a.fired), key=lambda r: r.share.max(), default=None
    )
    return times if rows is None else [*times, int(rows.start[rows.share.argmax()])]


def _actors(trace: Trace) -> list[Json]:
    actors, first_node, ranks = [], 0, _ranks(trace.history)
    for index, actor in enumerate(trace.history.actors):
        figures = trace.summary.actors[actor.info.name]
        actors.append(
            {
                "name": printable(actor.info.name),
                "actions": [printable(action.name) for action in actor.info.actions],
                "rank": ranks[index],
                "firstNode": first_node,
                "firstFiring": actor.first_firing,
                "firings": actor.fired,
                "lane": figures.lane,
                "utilization": round(figures.utilization, 4),
                "times": {state: ns(getattr(figures, f"{state}_s")) for state in _TIMES},
                "work": int((actor.rows.end - actor.rows.start).sum()),
                "onSpan": ns(figures.critical_s),
                "onRealPath": ns(trace.real_path.by_actor[index]),
            }
        )
        first_node += actor.fired
    return actors


def _ranks(history: History) -> dict[int, int]:
    """Each actor's place when senders come before their receivers."""
    onward: list[list[int]] = [[] for _ in history.actors]
    # What the walk meets last comes first, so it goes backwards. It enters loops from upstream.
    for channel in reversed(history.header.channels):
        onward[channel.sender].append(channel.receiver)
    fed = set(itertools.chain(*onward))
    starts = sorted(range(len(onward)), key=lambda actor: (actor in fed, -actor))
    loops = digraph.components(starts, onward.__getitem__)
    return {actor: rank for rank, actor in enumerate(itertools.chain(*loops))}


def _lanes(trace: Trace) -> list[Json]:
    return [
        {
            "name": lane_title(trace.history.header, index),
            "rank": index,
            "utilization": lane.utilization,
            "firings": lane.firings,
        }
        for index, lane in enumerate(trace.summary.lanes.values())
    ]


def _channels(trace: Trace) -> list[Json]:
    summary = trace.summary
    return [
        dataclasses.asdict(summary.channels[name])
        | {"name": printable(name), "unread": summary.leftovers.get(name, 0)}
        for name in (channel.name for channel in trace.history.header.channels)
    ]


def _fill(history: History) -> Json:
    buckets = min(_FILL_BUCKETS, _ALL_FILL_BUCKETS // (len(history.channels) + 1) + 1)
    edges = series.buckets(history, buckets)
    levels = [series.fill(channel, edges) for channel in history.channels]
    low, high = (joined([pair[side] for pair in levels]) for side in (0, 1))
    return {"buckets": len(edges) - 1, "low": low, "high": high}


def _causes(trace: Trace) -> list[Json]:
    return [
        {
            "actor": printable(cause.actor),
            "doing": cause.doing,
            "time": ns(cause.waiting_s),
            "heldUp": printable(max(cause.held_up_s, key=cause.held_up_s.__getitem__, default="")),
        }
        for cause in trace.causes
    ]


def _curves(trace: Trace) -> list[Json]:
    curves = []
    for curve in simulation.curves(trace):
        points = [
            (x, ns(y)) for x, y in zip(curve.x, curve.wall_s, strict=True) if math.isfinite(y)
        ]
        if len(points) > 1:
            xs, walls = zip(*points, strict=True)
            actor = curve.actor and printable(curve.actor)
            curves.append({"kind": curve.kind, "actor": actor, "xs": xs, "walls": walls})
    return curves


def _parallelism(trace: Trace) -> Json:
    found = concurrency.parallelism(trace)
    return {
        "work": ns(found.work_s),
        "span": ns(found.span_s),
        "firings": found.firings,
        "steps": found.steps,
        "byTime": found.by_time,
        "byStep": found.by_step,
        "processors": list(found.speedup),
        "speedups": list(found.speedup.values()),
    }
