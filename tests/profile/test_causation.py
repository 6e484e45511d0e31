"""The graph, its spans and lineage, against a reference that goes one token at a time."""

import io
import itertools
import math
import random
import time
from collections import Counter

import msgpack
import numpy as np
import pytest
from support.parts import Collect, chain, emit, same
from support.random_networks import RandomNetwork
from support.reference_graph import Reference, ancestors, built, predecessors

import flowrt as fr
from flowrt import profile
from flowrt.profile import compiled
from flowrt.profile.graph import causation, dependencies
from flowrt.trace.tally import Tally

#: The dump rounds times to nanoseconds.
ROUNDING = 3e-9


@pytest.fixture(params=["plain", "compiled"])
def passes(request, monkeypatch):
    monkeypatch.setattr(compiled, "WORTH_COMPILING", math.inf if request.param == "plain" else 0)


def traced(net, **options):
    return profile.load(fr.run(net, log_level="error", **options).trace)


def random_run(seed, monkeypatch):
    monkeypatch.setattr(compiled, "WORTH_COMPILING", 0 if seed % 2 else math.inf)
    if seed % 4 < 2:  # So that windows, batches and streaks all have seams.
        monkeypatch.setattr(dependencies, "WINDOW", 7)
        monkeypatch.setattr(causation, "_BATCH", 10)
        monkeypatch.setattr("flowrt.engine.firing.streaming._BRIEF_S", 1.0)
    case = RandomNetwork(seed, [None, 1, 3, 1000, 8][seed % 5])
    try:
        fr.run(case.net, lanes=1 + seed % 3, log_level="error", trace="random.trace")
    except fr.Deadlock:  # Small capacities can jam; the trace is as good as any.
        assert case.capacity
    return case, profile.load("random.trace")


def assert_edges_equal_the_reference(history, kinds=("token", "actor", "state", "port", "room")):
    reference = Reference(history)
    for kind in kinds:
        assert built(history, [kind]) == getattr(reference, kind)(), kind
    assert built(history, causation.LINEAGE) == reference.data()
    return reference


@pytest.mark.parametrize("seed", range(24))
def test_graph_and_spans_on_a_random_network(seed, monkeypatch):
    case, trace = random_run(seed, monkeypatch)
    history, figures = trace.history, trace.summary
    reference = assert_edges_equal_the_reference(history)
    assert reference.token() == {
        ((channel.partition(".")[0], giver), (channel.split("->")[1].partition(".")[0], taker))
        for (channel, _), (giver, taker) in case.deliveries.items()
    }
    assert Counter({name: actor.firings for name, actor in figures.actors.items()}) == case.fired
    if not any(actor.info.is_async for actor in history.actors):
        assert built(history, ["lane"]) == reference.lane()
    if seed % 4 >= 2 and not any(actor.averaged_firings for actor in figures.actors.values()):
        for tail, head in built(history, causation.chosen("all")):
            assert reference.end(tail) <= reference.start(head) + ROUNDING

    def span(edges, cost=None):
        return pytest.approx(max(reference.finishes(edges, cost).values(), default=0))

    assert figures.span_s == span(reference.token() | reference.actor())
    assert figures.dataflow_span_s == span(reference.token() | reference.state())
    assert figures.work_s == pytest.approx(sum(e["duration_s"] for e in reference.firings.values()))
    assert sum(a.critical_s for a in figures.actors.values()) == pytest.approx(figures.span_s)
    assert sum(lane.firings for lane in figures.lanes.values()) == figures.firings

    edges = reference.token() | reference.port() | reference.room()
    found = profile.parallelism(trace, "token,port,room")
    assert (found.span_s, found.steps) == (span(edges), span(edges, cost=1))
    if found.steps <= 200:
        widths = Counter(reference.finishes(edges, cost=1).values())
        assert found.by_step == pytest.approx([widths[step + 1] for step in range(found.steps)])
    if found.span_s:
        assert np.mean(found.by_time) == pytest.approx(found.work_s / found.span_s)
        assert found.speedup[1] == pytest.approx(1)
        assert max(found.speedup.values()) == pytest.approx(found.work_s / found.span_s)


@pytest.mark.parametrize("seed", range(24, 40))
def test_paths_lineage_and_latency_on_a_random_network(seed, monkeypatch):
    case, trace = random_run(seed, monkeypatch)
    history, reference = trace.history, Reference(trace.history)
    for path, kinds in ((trace.span_path, causation.SPAN), (trace.real_path, causation.REAL)):
        firings = [
            (history.actors[actor].info.name, number)
            for actor, first, stop in zip(path.actor, path.first, path.stop, strict=True)
            for number in range(first, stop)
        ]
        before = predecessors(built(history, kinds))
        assert all(a in before[b] for a, b in itertools.pairwise(firings))
        durations = [reference.firings[firing]["duration_s"] for firing in firings]
        assert (path.firings, path.seconds) == (len(firings), pytest.approx(sum(durations)))
    for tail, head in itertools.pairwise(firings):
        assert reference.end(tail) >= max(map(reference.end, before[head])) - ROUNDING

    before = predecessors(reference.data())
    for sink in (name for name in case.expected if case.fired[name]):
        found, claimed = profile.latency(trace, sink), set()
        for number in range(case.fired[sink]):
            family = ancestors(before, (sink, number))
            newest = max(reference.start(firing) for firing in family if not before[firing])
            cost = sum(reference.firings[firing]["duration_s"] for firing in family - claimed)
            claimed |= family
            waited = max(reference.end((sink, number)) - newest, 0)
            assert found.latency_s[number] == pytest.approx(waited, abs=ROUNDING)
            assert found.cost_s[number] == pytest.approx(cost)
        last = profile.lineage(trace, sink, -1)
        assert {(name, n) for name, own in last.firings.items() for r in own for n in r} == family
        assert reference.start((last.source, last.source_firing)) == pytest.approx(newest)
        assert found.slowest[0].latency_s == found.latency_s.max()
        assert found.latency_percentiles_s[100] == found.latency_s.max()


@pytest.mark.parametrize("seed", range(3))
def test_long_runs_of_any_rates_are_matched_token_by_token(seed):
    chance = random.Random(seed)

    def port():
        runs = chance.choice([1, 4, 4])
        counts, rates = (chance.choices(own, k=runs) for own in ([1, 2, 9], [0, 1, 1, 2, 2, 3]))
        owners = np.arange(sum(counts)).repeat(np.repeat(rates, counts)).tolist()
        return Tally.of(np.cumsum([0, *counts]), np.array(rates)), owners

    for _ in range(200):
        (giver, givers), (taker, takers) = port(), port()
        shift, stop = chance.randrange(4), chance.randrange(60)
        runs = zip(*dependencies._match(giver, taker, shift, stop), strict=True)
        edges = [(tail + n, head + n) for tail, head, length in runs for n in range(length)]
        assert edges == sorted(set(zip(givers[:stop], takers[shift:], strict=False)))


@fr.actor
def slow(x):
    time.sleep(0.001)
    return x


@pytest.mark.parametrize("drop", ["oldest", "newest"])
def test_a_dropped_token_leads_nowhere(drop):
    @fr.actor(give=3)
    def thrice(x):
        return [x] * 3

    net, sink = chain(emit(items=range(30)), giver := thrice(), capacity=6), Collect()
    net.connect(giver, taker := slow(), capacity=4, drop=drop)
    net.connect(taker, sink)
    trace = traced(net, lanes=1)
    assert_edges_equal_the_reference(trace.history)
    assert trace.summary.channels["thrice.out->slow.x"].dropped == 90 - len(sink.items) > 0
    for number, item in enumerate(sink.items):
        assert profile.lineage(trace, "collect", number).firings["emit"] == [range(item, item + 1)]


def test_room_follows_a_capacity_that_grows_or_shrinks():
    @fr.actor(take={"a": 1, "b": 1})
    def join(a, b) -> None: ...

    @fr.actor
    def late(x):
        held.append(x)
        yield from held if len(held) == 1100 else ()

    held, net, source, both = [], fr.Network(), emit(items=range(1100)), join()
    net.connect(source, both.a)
    net.connect(source, late(), both.b)
    net.connect(emit(items=[b"", *[bytes(12 << 20)] * 6]), Collect())
    history = traced(net, lanes=1).history
    changes = [resize.capacity for channel in history.channels for resize in channel.resizes]
    assert min(changes) < 1024 < max(changes)
    assert built(history, ["room"]) == Reference(history).room()


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("keeps_all", [True, False])
def test_lineage_leads_through_replicas_to_the_right_input(ordered, keeps_all):
    @fr.actor
    def uneven(x):
        time.sleep(0.004 * (x % 5 == 0))
        return x if keeps_all or x % 3 else None

    sink = Collect()
    trace = traced(chain(emit(items=range(20)), uneven().replicated(3, ordered=ordered), sink))
    assert built(trace.history, ["token"]) == Reference(trace.history).token()
    with pytest.raises(fr.InputError, match=r"Did you mean 'uneven\.merge'"):
        profile.latency(trace, "uneven")
    for number, item in enumerate(sink.items):
        firings = profile.lineage(trace, "collect", number).firings
        assert any(item in own for own in firings["emit"])
        if keeps_all:
            assert firings["emit"] == [range(item, item + 1)]
            token = profile.lineage(trace, "uneven.merge.out->collect.x", number)
            assert token.firings["emit"] == firings["emit"]


@pytest.mark.parametrize("cut_short", [0, 1, 2])
def test_a_cut_trace_has_the_edges_whose_ends_it_holds(cut_short, monkeypatch, passes):
    """Lanes write when they please, so any actor's chunks may be the ones that are missing."""
    monkeypatch.setattr("flowrt.trace.recorder.CHUNK_LENGTH", 20)
    trace = fr.run(chain(emit(items=range(30)), same(), Collect(), capacity=4)).trace
    *records, _ = msgpack.Unpacker(io.BytesIO(trace.read_bytes()))
    own = [r for r in records if r[0] == "chunk" and r[1]["actor"] == cut_short]
    trace.write_bytes(b"".join(msgpack.packb(r) for r in records if r not in own[2:]))
    trace = profile.load(trace)
    assert [actor.fired < 30 for actor in trace.history.actors] == [
        n == cut_short for n in range(3)
    ]
    reference = assert_edges_equal_the_reference(trace.history)
    finishes = reference.finishes(reference.token() | reference.actor())
    assert trace.summary.span_s == pytest.approx(max(finishes.values()))
    assert len(profile.latency(trace).latency_s) == trace.summary.actors["collect"].firings


class Counters(fr.Actor):
    x = fr.In()

    def __init__(self):
        self.left = self.right = 0

    @fr.action(guard=lambda self, x: x == "l")
    def bump_left(self, x):
        self.left += 1

    @fr.action(guard=lambda self, x: x == "r")
    def set_right(self, x):
        self.right = 1

    @fr.action
    def look(self, x):
        assert self.left + self.right


def test_observed_state_gives_each_kind_of_hazard():
    def edges(kind):
        return {(tail[1], head[1]) for tail, head in built(history, [kind]) if head[0] != "emit"}

    history = traced(chain(emit(items="lr??lr"), Counters()), trace_state=True).history
    assert edges("write-read") == {(0, 2), (0, 3), (1, 2), (1, 3), (0, 4)}
    assert edges("read-write") == {(2, 4), (3, 4), (2, 5), (3, 5), (0, 4)}
    assert edges("write-write") == {(0, 4), (1, 5)}
    assert edges("state") == edges("write-read") | edges("read-write") | edges("write-write")

    history = traced(chain(emit(items="lr??lr"), Counters())).history
    assert edges("state") == edges("read-write") == {(n, n + 1) for n in range(5)}


def test_a_cycle_in_a_damaged_trace_does_not_hang_a_walk(passes):
    @fr.actor
    def add(x, back):
        return x + back

    net, adder = fr.Network(), add()
    net.connect(emit(items=range(5)), adder.x)
    net.connect(adder, relay := same())
    net.connect(relay, adder.back, initial=[0])
    trace = traced(net)
    loop = next(channel for channel in trace.history.channels if channel.info.initial)
    object.__setattr__(loop.info, "initial", 0)  # Now each firing needs its own result.
    assert 0 < trace.summary.span_s <= trace.summary.work_s * 1.000001
    assert trace.real_path.firings <= 15
    assert len(profile.latency(trace, "same").latency_s) == 5
