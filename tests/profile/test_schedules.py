"""The simulator against the engine, firing by firing, on a clock that only firings move.

Each test traces a network, has the simulator make a change, and has the engine make it too.
"""

import dataclasses
import random

import numpy as np
import pytest
from support.virtual_time import NEVER_NS, VirtualTime

import flowrt as fr
from flowrt.engine.firing import channel, node
from flowrt.engine.lanes import supervisor
from flowrt.engine.native import loop, region
from flowrt.model import replicas as real_replicas
from flowrt.model import replication
from flowrt.profile import load
from flowrt.profile.simulation import (
    Change,
    Simulator,
    calibration,
    overheads,
    replicas,
    rules,
    slices,
    threads,
    traffic,
)
from flowrt.profile.simulation.change import changed

TOKENS = 36


@pytest.fixture
def clock(monkeypatch, in_plain_python):
    """Here the engine puts off wake-ups and moves actors, as it really does."""
    monkeypatch.setattr(traffic, "OWED_FOR_NS", NEVER_NS)
    monkeypatch.setattr(calibration, "WAKING_NS", 0)
    monkeypatch.setattr(overheads, "TURN_NS", 0)
    return VirtualTime(monkeypatch)


@dataclasses.dataclass(frozen=True)
class Design:
    seed: int
    is_diamond: bool
    lanes: tuple
    capacity: int
    quicker: str | None = None

    def run(self, clock):
        """Stages of uneven cost. One repeats its input, and one takes two tokens at a time."""

        def cost(name):
            own = random.Random(f"{self.seed} {name}")
            usual, speed = own.choice([150_000, 400_000]), 2 if name == self.quicker else 1
            return lambda: clock.spend(2 * own.randrange(usual, 3 * usual) // speed)

        def stage(name, **rates):
            spend = cost(name)

            def fire(x):
                spend()
                return [0] * rates["give"] if rates else x

            return fr.actor(fire, **rates)().named(name)

        @fr.actor
        def starter():
            """Keeps out what is not simulated: the order of first turns, and the endings' wakes."""
            clock.spend(100_000)
            yield 0
            clock.spend(10**9)

        @fr.actor
        def source(go, *, spend):
            for number in range(TOKENS):
                spend()
                yield number

        @fr.actor
        def join(a, b, *, spend) -> None:
            spend()

        net, first = fr.Network(), source(spend=cost("source"))
        net.connect(starter().on_lane(max(self.lanes) + 1), first)
        if self.is_diamond:
            parts = [first, stage("a"), stage("b"), join(spend=cost("join"))]
            net.connect(first, parts[1], parts[3].a, capacity=self.capacity)
            net.connect(first, parts[2], parts[3].b, capacity=self.capacity)
        else:
            parts = [first, stage("a", take=1, give=2), stage("b", take=2, give=1), stage("c")]
            net.connect(*parts, capacity=self.capacity)
            net.discard(parts[-1].out)
        for part, lane in zip(parts, self.lanes, strict=True):
            part.on_lane(lane)
        return load(fr.run(net, lanes=max(self.lanes) + 2).trace).history


def engine_schedule(history):
    return {a.info.name: a.firings.end - history.extent[0] for a in history.actors}


def simulated_schedule(history, change):
    simulator = Simulator(history)
    model = changed(simulator.model, change, history.header)
    (part,) = model.parts
    ends = model.replay(part).ends
    return {
        n: ends[a["row"] : a["stop_row"]] for n, a in zip(model.names, part.actors, strict=True)
    }


def assert_same(simulated, real):
    assert simulated.keys() == real.keys()
    for name in real:
        np.testing.assert_allclose(simulated[name], real[name], atol=200, rtol=0, err_msg=name)


@pytest.mark.parametrize("lanes", [(0, 0, 0, 0), (0, 0, 1, 1), (0, 1, 2, 3)], ids=str)
@pytest.mark.parametrize("is_diamond", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_every_firing_ends_when_it_does_in_the_engine(clock, seed, is_diamond, lanes):
    traced = Design(seed, is_diamond, lanes=(0, 0, 0, 0), capacity=100)
    wanted = Design(seed, is_diamond, lanes, capacity=(2, 5, 12)[seed], quicker="ab"[seed % 2])
    history, real = traced.run(clock), wanted.run(clock)
    change = Change(
        speedup={wanted.quicker: 2},
        capacity={"*": wanted.capacity},
        placement=dict(
            zip([a.name for a in real.header.actors], real.header.plan.placement, strict=True)
        ),
    )
    assert_same(simulated_schedule(history, change), engine_schedule(real))


def test_a_trace_of_several_lanes_replays_as_it_ran(clock):
    history = Design(7, is_diamond=True, lanes=(0, 1, 2, 3), capacity=6).run(clock)
    assert_same(simulated_schedule(history, Change()), engine_schedule(history))


def test_the_simulator_has_the_engines_constants():
    assert (slices.SLICE_NS, slices.VISIT_NS) == (node.SLICE_NS, loop.VISIT_NS)
    assert slices.LONGEST_SLICE_NS == region.LONGEST_SLICE_NS
    assert (rules.BACKLOG, traffic.CEILING_TOKENS) == (channel.BACKLOG, channel.CEILING_TOKENS)
    assert traffic.OWED_FOR_NS == supervisor.OWED_FOR_NS
    assert threads.TICK_NS == supervisor.BUSY_TICK_NS
    assert (replicas.DEPTH, replicas.ASYNC_DEPTH) == (replication.DEPTH, replication.ASYNC_DEPTH)
    assert replicas.WINDOW == real_replicas.WINDOW
