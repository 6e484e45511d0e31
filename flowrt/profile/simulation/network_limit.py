"""Whether the network limits a replay, and how: by replays without each of its costs."""

import dataclasses
import math

import numpy as np

from flowrt.profile.naming import original
from flowrt.profile.simulation.model import Cluster, Model, Outcome
from flowrt.trace.records import Header

BANDWIDTH, LATENCY = "the network's bandwidth", "the network's latency"
MESSAGES = "the cost of messages"
#: It is a limit if the run would take less than this share of its time without it.
_WITHOUT = 0.8
#: Round trips for room are the cause if they take this share of the run.
_NOTABLE = 0.25


def limit(model: Model, wall: float, header: Header) -> str | None:
    """None unless `model`, with a network that cost nothing, would take much less than `wall`."""
    if not (model.cluster and model.workers and wall < math.inf):
        return None
    if free(model).run().wall >= _WITHOUT * wall:
        return None
    walls = {cost: _without(model, cost).run().wall for cost in (BANDWIDTH, LATENCY, MESSAGES)}
    cost = min(walls, key=walls.__getitem__)
    return f"{cost} on {_name(model, header, _channel(model, model.cluster, model.run(), cost))}"


def free(model: Model) -> Model:
    return _without(_without(_without(model, BANDWIDTH), LATENCY), MESSAGES)


def _without(model: Model, cost: str) -> Model:
    assert model.cluster
    if cost == BANDWIDTH:
        cluster = dataclasses.replace(model.cluster, bytes_per_s=math.inf)
    elif cost == LATENCY:
        cluster = dataclasses.replace(model.cluster, latency_s=0)
    else:
        cluster = dataclasses.replace(model.cluster, messaging_ns=0, copying_ns=0)
        model = model.with_channels(slice(None), packing=0, unpacking=0)
    return dataclasses.replace(model, cluster=cluster)


def _channel(model: Model, cluster: Cluster, outcome: Outcome, cost: str) -> int:
    """The one that pays most of it."""
    channels, tokens = model.parts[0].channels, model.tokens * (outcome.messages > 0)
    sender, receiver = model.node_of[channels["sender"]], model.node_of[channels["receiver"]]
    size, is_remote = tokens * channels["token_bytes"], sender != receiver
    if cost == BANDWIDTH:
        wire = np.maximum(outcome.sending[sender], outcome.receiving[receiver]) * is_remote
        return int(np.lexsort((size, wire))[-1])
    if cost == LATENCY:
        trips = tokens / channels["capacity"] * is_remote
        lacks_room = 2e9 * trips.max() * cluster.latency_s > _NOTABLE * outcome.wall
        return int((trips if lacks_room else outcome.messages * is_remote).argmax())
    cpu = 2 * (outcome.messages * cluster.messaging_ns + size * cluster.copying_ns)
    return int((cpu + tokens * (channels["packing"] + channels["unpacking"])).argmax())


def _name(model: Model, header: Header, index: int) -> str:
    """A channel among replicas stands for its like."""
    channel = model.parts[0].channels[index]
    for end, way in (("receiver", "to"), ("sender", "from")):
        name = model.names[channel[end]]
        if (stage := original(name, model.names)) != name:
            return f"the way {way} the replicas of {stage}"
    return header.channels[index].name
