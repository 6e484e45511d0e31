"""The nodes that a model runs on, and the network between them: as traced, or as a user asks."""

import dataclasses
import math
import re
import statistics
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from flowrt.errors import InputError
from flowrt.profile.simulation import processes
from flowrt.profile.simulation.model import Cluster, Model
from flowrt.trace.records import Header

MOST_NODES = 256
#: What a trace does not show. docs/what-if.md has the source of the last two.
USUAL = Cluster((), bytes_per_s=1.25e9, latency_s=200e-6, messaging_ns=600e3, copying_ns=1.5)

_PART = re.compile(r"(\d+\.?\d*|\.\d+) ?(?:([kKMGT]?)(bit(?:/s)?|bps|B/s)|([nuµμm]?)s)")
_MULTIPLES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_FRACTIONS = {"": 1, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9}
_LEAST_BYTES_PER_S, _MOST_LATENCY_S = 125, 60


def traced(header: Header) -> Cluster | None:
    """That of a run on Ray, with the costs that it measured."""
    if not header.nodes:
        return None
    others = header.nodes[1:]
    messaging = _median((own.message_cpu_ns / 2 for own in header.nodes), USUAL.messaging_ns)
    # The measured times include the work at both ends, which a replay has by itself.
    latency_ns = _median((own.latency_ns for own in others), USUAL.latency_s * 1e9 + messaging)
    usual = 1e9 / USUAL.bytes_per_s + 2 * USUAL.copying_ns
    byte_ns = _median((1e9 / own.bytes_per_s for own in others if own.bytes_per_s), usual)
    copying = USUAL.copying_ns * min(byte_ns / usual, 1)
    return Cluster(
        cores=tuple(max(own.cores, 1) for own in others),
        bytes_per_s=1e9 / (byte_ns - 2 * copying),
        latency_s=max(latency_ns - messaging, 0) / 1e9,
        messaging_ns=messaging,
        copying_ns=copying,
    )


def with_nodes(model: Model, count: int) -> Model:
    """New ones are like the last. All actors come back to the caller, and are yet to be spread."""
    near = processes.in_threads(model, list(range(len(model.names))))
    cores = [*model.node_cores[1:], *model.node_cores[-1:] * count][: count - 1]
    cluster = dataclasses.replace(model.cluster or USUAL, cores=tuple(cores))
    return dataclasses.replace(near.with_actors(slice(None), node=0), cluster=cluster)


def with_link(model: Model, link: str) -> Model:
    assert model.cluster is not None
    return dataclasses.replace(model, cluster=dataclasses.replace(model.cluster, **_parse(link)))


def with_cores(model: Model, cores: int) -> Model:
    """So many on every node."""
    cluster = model.cluster and dataclasses.replace(
        model.cluster, cores=(cores,) * len(model.cluster.cores)
    )
    return dataclasses.replace(model, cores=cores, cluster=cluster)


def with_workers(model: Model, node_of: Mapping[int, int]) -> Model:
    """These lanes, and no others, are workers, each on its node."""
    node = [node_of.get(lane, 0) for lane in model.lane_of.tolist()]
    placed = model.with_actors(slice(None), node=node)
    return dataclasses.replace(placed, workers=frozenset(node_of))


def with_replicas_apart(model: Model, replicas: list[int], helpers: list[int]) -> Model:
    """As the engine has it: workers fill the nodes in turn, and `helpers` are with the caller."""
    cores, lane_of, nodes = np.array(model.node_cores), model.lane_of, []
    is_other = np.isin(lane_of, list(model.workers))
    is_other[[*replicas, *helpers]] = False
    _, first = np.unique(lane_of[is_other], return_index=True)
    lanes = np.bincount(model.node_of[is_other][first], minlength=len(cores))
    lanes[0] += 1  # The caller's.
    for _ in replicas:
        nodes.append(int((cores / (lanes + 1)).argmax()))
        lanes[nodes[-1]] += 1
    near = next((lane for lane in range(model.lanes) if lane not in model.workers), model.lanes)
    model = dataclasses.replace(model, lanes=max(model.lanes, near + 1))
    model = model.with_actors(helpers, lane=near, moves=False)
    return processes.in_processes(model, replicas).with_actors(replicas, node=nodes)


def _parse(link: str) -> dict[str, Any]:
    """A bandwidth, a latency or both, as the fields of a cluster."""
    found: dict[str, float] = {}
    for part in str(link).split(","):
        match = _PART.fullmatch(part.strip())
        field = "bytes_per_s" if match and match[3] else "latency_s"
        if not match or field in found:
            raise InputError(
                "A link is a bandwidth, a latency or both, such as 10Gbit,200us or 100MB/s, "
                f"not {link!r}."
            )
        unit = _MULTIPLES[match[2]] if match[3] else _FRACTIONS[match[4]]
        found[field] = float(match[1]) * unit / (8 if match[3] not in (None, "B/s") else 1)
    is_too_slow = found.get("latency_s", 0) > _MOST_LATENCY_S
    if is_too_slow or not _LEAST_BYTES_PER_S <= found.get("bytes_per_s", 1e9) < math.inf:
        raise InputError(f"A link has at least 1kbit and a latency of at most 60s, not {link!r}.")
    return found


def _median(measured: Iterable[float], otherwise: float) -> float:
    return statistics.median([*filter(None, measured)] or [otherwise])
