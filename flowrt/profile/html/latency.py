"""The latency of outputs, thinned for a chart, and the slowest of them explained."""

import contextlib

import numpy as np

from flowrt.profile.analyses import outputs
from flowrt.profile.html.packing import Json, ns
from flowrt.profile.trace import Trace
from flowrt.text import printable

_MOST_POINTS = 400
#: Each sink's latency takes a pass over the whole run, in which an actor costs as much as so many
#: firings. The budget is in firings.
_MOST_SINKS, _SINK_BUDGET, _FIRINGS_PER_ACTOR = 12, 4_000_000, 500


def gather(trace: Trace, ids: dict[str, int]) -> Json:
    sinks = outputs.sinks(trace.history)
    size = trace.summary.firings + _FIRINGS_PER_ACTOR * len(ids)
    shown = sinks[: min(_MOST_SINKS, 1 + _SINK_BUDGET // size)]
    found = []
    for name in shown:
        with contextlib.suppress(outputs.BeforeTheWindow):
            found.append(_sink(trace, name, ids))
    return {"sinks": found, "total": len(sinks)}


def _sink(trace: Trace, name: str, ids: dict[str, int]) -> Json:
    found = outputs.latency(trace, name)
    firings, begin = trace.history.actors[ids[name]].firings, trace.history.extent[0]
    borders = np.unique(np.linspace(0, len(found.latency_s), _MOST_POINTS + 1).astype(np.int64))
    parts = np.split(found.latency_s, borders[1:-1])
    peaks = borders[:-1] + np.array([np.nan_to_num(part, nan=-1).argmax() for part in parts])
    numbers = peaks[~np.isnan(found.latency_s[peaks])]
    return {
        "actor": ids[name],
        "numbers": numbers,
        "times": firings[numbers].end - begin,
        "latencies": np.rint(found.latency_s[numbers] * 1e9),
        "costs": np.rint(found.cost_s[numbers] * 1e9),
        "percentiles": {rank: ns(time) for rank, time in found.latency_percentiles_s.items()},
        "slowest": [
            {
                "firing": output.firing,
                "end": int(firings[np.array([output.firing - found.first_firing])].end[0]) - begin,
                "latency": ns(output.latency_s),
                "source": f"{printable(output.source)} #{output.source_firing:,}",
                "parts": [
                    {"name": printable(part), "time": ns(time), "isWork": part in ids}
                    for part, time in output.parts_s.items()
                ],
            }
            for output in found.slowest
        ],
    }
