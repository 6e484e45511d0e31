"""The data of the page's tables and charts. Times are nanoseconds from the first firing."""

import dataclasses
import itertools
import math

import numpy as np

from flowrt import digraph
from flowrt.profile import concurrency, outputs, series, simulation
from flowrt.profile.html.packing import Json
from flowrt.profile.trace import Trace
from flowrt.text import glimpse, printable
from flowrt.trace.history import History
from flowrt.trace.records import Event
from flowrt.trace.tally import joined

MOST_EVENTS = 5000
_LONGEST_TEXT = 400
_GRAVITY = {"critical": 3, "error": 3, "warning": 2, "info": 1}
_MOST_SINKS, _MOST_POINTS = 6, 400
#: Buckets for one channel's fill, and for that of all of them.
_FILL_BUCKETS, _ALL_FILL_BUCKETS = 240, 200_000
_TIMES = ("busy", "awaiting", "queued", "blocked", "starved")


def gather(trace: Trace) -> Json:
    history, summary = trace.history, trace.summary
    ids = {actor.info.name: index for index, actor in enumerate(history.actors)}
    return {
        "wall": _ns(summary.wall_s),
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
        "curves": _curves(trace, ids),
        "parallelism": _parallelism(trace) if summary.span_s else None,
        "outputs": _outputs(trace, ids),
        "log": _log(history, ids),
    }


def landmarks(data: Json, history: History) -> list[int]:
    """The times that a reader will look at first: slow outputs, and the longest firing."""
    slowest = [output for sink in data["outputs"]["sinks"] for output in sink["slowest"]]
    slowest.sort(key=lambda output: -output["latency"])
    times = [history.window[0] + output["end"] for output in slowest[:5]]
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
                "firings": actor.fired,
                "lane": figures.lane,
                "utilization": round(figures.utilization, 4),
                "times": {state: _ns(getattr(figures, f"{state}_s")) for state in _TIMES},
                "work": int((actor.rows.end - actor.rows.start).sum()),
                "onSpan": _ns(figures.critical_s),
                "onRealPath": _ns(trace.real_path.by_actor[index]),
            }
        )
        first_node += actor.fired
    return actors


def _ranks(history: History) -> dict[int, int]:
    """Each actor's place when senders come before their receivers."""
    onward: list[list[int]] = [[] for _ in history.actors]
    for channel in history.header.channels:
        onward[channel.sender].append(channel.receiver)
    loops = digraph.components(reversed(range(len(onward))), onward.__getitem__)
    return {actor: rank for rank, actor in enumerate(itertools.chain(*loops))}


def _lanes(trace: Trace) -> list[Json]:
    workers = set(trace.history.header.plan.workers)
    return [
        {
            "name": f"lane {index}{' (process)' if index in workers else ''}",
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
            "time": _ns(cause.seconds),
            "heldUp": printable(max(cause.held_up, key=cause.held_up.__getitem__, default="")),
        }
        for cause in trace.causes
    ]


def _curves(trace: Trace, ids: dict[str, int]) -> list[Json]:
    curves = []
    for curve in simulation.curves(trace):
        points = [
            (x, _ns(y)) for x, y in zip(curve.x, curve.wall_s, strict=True) if math.isfinite(y)
        ]
        if len(points) > 1:
            xs, walls = zip(*points, strict=True)
            actor = None if curve.actor is None else ids[curve.actor]
            curves.append({"kind": curve.kind, "actor": actor, "xs": xs, "walls": walls})
    return curves


def _parallelism(trace: Trace) -> Json:
    found = concurrency.parallelism(trace)
    return {
        "work": _ns(found.work_s),
        "span": _ns(found.span_s),
        "firings": found.firings,
        "steps": found.steps,
        "byTime": found.by_time,
        "byStep": found.by_step,
        "processors": list(found.speedup),
        "speedups": list(found.speedup.values()),
    }


def _outputs(trace: Trace, ids: dict[str, int]) -> Json:
    sinks = outputs.sinks(trace.history)
    return {"sinks": [_sink(trace, name, ids) for name in sinks[:_MOST_SINKS]], "total": len(sinks)}


def _sink(trace: Trace, name: str, ids: dict[str, int]) -> Json:
    found = outputs.latency(trace, name)
    firings, begin = trace.history.actors[ids[name]].firings, trace.history.window[0]
    borders = np.unique(np.linspace(0, len(found.latency_s), _MOST_POINTS + 1).astype(np.int64))
    numbers = borders[:-1] + [part.argmax() for part in np.split(found.latency_s, borders[1:-1])]
    return {
        "actor": ids[name],
        "numbers": numbers,
        "times": firings[numbers].end - begin,
        "latencies": np.rint(found.latency_s[numbers] * 1e9),
        "costs": np.rint(found.cost_s[numbers] * 1e9),
        "percentiles": {rank: _ns(time) for rank, time in found.percentiles.items()},
        "slowest": [
            {
                "firing": output.firing,
                "end": int(firings[output.firing : output.firing + 1].end[0]) - begin,
                "latency": _ns(output.latency_s),
                "source": f"{printable(output.source)} #{output.source_firing:,}",
                "parts": [
                    {"name": printable(part), "time": _ns(time), "isWork": part in ids}
                    for part, time in output.parts
                ],
            }
            for output in found.slowest
        ],
    }


def _log(history: History, ids: dict[str, int]) -> Json:
    events = sorted(history.events, key=lambda event: event.time)
    if (end := history.end) and end.status != "finished":
        words = f"raised {end.error}" if end.error else end.status
        events.append(Event(end.time, "error", words, end.actor, end.firing, {}))

    def worth(place: int) -> tuple[int, int]:
        return -_GRAVITY.get(events[place].level, 0), min(place, len(events) - 1 - place)

    kept = sorted(sorted(range(len(events)), key=worth)[:MOST_EVENTS])
    return {"events": [_event(events[place], history, ids) for place in kept], "total": len(events)}


def _event(event: Event, history: History, ids: dict[str, int]) -> Json:
    fields = " ".join(f"{key}={glimpse(value)}" for key, value in event.fields.items())
    return {
        "time": event.time - history.window[0],
        "level": _brief(event.level),
        "actor": ids.get(event.actor or ""),
        "firing": event.firing,
        "text": _brief(event.event),
        "fields": _brief(fields),
    }


def _brief(text: str) -> str:
    return printable(text[:_LONGEST_TEXT]) + "…" * (len(text) > _LONGEST_TEXT)


def _ns(seconds: float) -> int:
    return round(seconds * 1e9)
