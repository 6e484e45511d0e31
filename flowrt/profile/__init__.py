"""What a trace says about its run. It never imports the engine or the traced program.

Each function takes first a trace: one that `load` returned, a path, or None for the newest.
"""

from flowrt.profile.concurrency import parallelism
from flowrt.profile.outputs import latency, lineage
from flowrt.profile.simulation import predict
from flowrt.profile.trace import Trace, load, summarise

__all__ = [
    "Trace",
    "latency",
    "lineage",
    "load",
    "parallelism",
    "predict",
    "summarise",
]
