"""What native actors can be written with. Each case must give the same as plain Python."""

import gc
import math
import time
import weakref
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pytest
from numpy.typing import NDArray
from support import native_parts as native
from support.parts import Collect, chain, dumped, emit, through

import flowrt as fr
from flowrt.engine.native.node import NativeNode
from flowrt.engine.run import Run
from flowrt.trace import assembly
from flowrt.trace.events import Console

Samples = NDArray[np.float32]


class Reading(NamedTuple):
    name: str
    level: float


def square(x):
    return x * x


@fr.actor(native=True)
def measure(pair: tuple[str, Samples], *, offset: float) -> Reading:
    name, samples = pair
    return Reading(name + "!", math.sqrt(square(samples).sum()) + offset)


def test_tokens_may_be_tuples_of_strings_and_arrays():
    pairs = [("a", np.float32([3, 4])), ("b", np.float32([0, 9, 2, 9])[::2])]
    got = through(pairs, measure(offset=0.5))
    assert got == [("a!", 5.5), ("b!", 2.5)]
    assert all(type(reading) is Reading for reading in got)


@fr.actor(native=True, take="width", give="width")
def backwards(window: Sequence[int], *, width: int) -> list[int]:
    return [window[-1 - at] for at in range(width)]


@pytest.mark.parametrize("width", [2, 40])
def test_rates_pass_sequences(width):
    expected = np.arange(120).reshape(-1, width)[:, ::-1].ravel().tolist()
    assert through(range(121), backwards(width=width)) == expected


@fr.actor(native=True)
def pieces(samples: Samples) -> Iterator[Samples]:
    for at in range(0, len(samples), 2):
        yield samples[at : at + 2]


@fr.actor(native=True, writes="samples")
def double(samples: Samples) -> Samples:
    samples *= 2
    return samples


def test_a_writer_changes_no_array_that_another_sees():
    whole, cut, first, second = np.float32([1, 2, 3]), pieces(), Collect(), Collect()
    net = chain(emit(items=[whole]), cut, double(), double(), first)
    net.connect(cut, second)
    trace = fr.run(net).trace
    assert [part.tolist() for part in first.items] == [[4, 8], [12]]
    assert [part.tolist() for part in second.items] == [[1, 2], [3]]
    assert not first.items[0].flags.writeable
    assert [t["bytes"] for t in dumped(trace, "token") if t["actor"] == "double"] == [8, 4]


def test_arrays_are_let_go_of():
    alive = weakref.WeakValueDictionary()

    def arrays():
        for number in range(50):
            alive[number] = array = np.ones(4, np.float32)
            yield array

    assert len(through(arrays(), pieces(), double())) == 100
    gc.collect()
    assert not alive


class Mixer(fr.Actor, native=True):
    gain = fr.In[float](control=True)

    def __init__(self):
        self.parts = [fr.In[int]() for _ in range(2)]
        self.outs = [fr.Out[float]() for _ in range(2)]
        self.level, self.seen, self.notes = 1.0, np.zeros(2, np.int64), []

    def start(self):
        self.level = 0.5

    @property
    def total(self):
        return self.seen.sum()

    def scaled(self, value, extra=0):
        return self.level * value + extra

    @fr.action
    def adjust(self, gain):
        self.level = gain

    @fr.action(each="parts", guard=lambda self, parts: parts >= 0)
    def mix(self, parts, index):
        self.seen[index] += 1
        self.outs[index].put(self.scaled(parts, extra=0 if self.total else 99))

    def finish(self):
        self.notes.append(self.seen.tolist())


def test_a_class_has_port_arrays_helpers_and_python_hooks():
    net, mixer, sinks = fr.Network(), Mixer(), [Collect(), Collect()]
    for part, out, sink, items in zip(mixer.parts, mixer.outs, sinks, ([2, 4], [6]), strict=True):
        net.connect(emit(items=items), part)
        net.connect(out, sink)
    fr.run(net, trace=False)
    assert [sink.items for sink in sinks] == [[1, 2], [3]]
    assert mixer.notes == [[2, 1]]


def test_the_ports_of_an_array_take_turns():
    net, mixer, sink = fr.Network(), Mixer(), Collect()
    for part, out in zip(mixer.parts, mixer.outs, strict=True):
        net.connect(emit(items=[]), part, initial=[1, 1, 1])
        net.discard(out) if out is mixer.outs[0] else net.connect(out, sink)
    actions = [e["action"] for e in dumped(fr.run(net).trace, "firing") if e["actor"] == "mixer"]
    assert actions == ["mix[0]", "mix[1]"] * 3


def test_a_region_with_no_live_sink_ends():
    sink = Collect(limit=3)
    fr.run(chain(native.count_up(count=2**62), native.scale(), sink), trace=False)
    assert sink.items == [0, 21, 42]


def test_a_region_that_never_waits_lets_others_run_and_can_be_stopped():
    net, digest = fr.Network(), native.Digest()

    @fr.actor
    def stop_when_busy() -> None:
        if digest.count > 10_000:
            net.stop()

    net.connect(native.count_up(count=2**62), native.scale(), digest)
    net.add(stop_when_busy())
    assert not fr.run(net, lanes=1, trace=False).leftovers


def test_a_long_chain_is_cut_into_regions():
    expected = [n * pow(3, 150, 1001) % 1001 for n in range(20)]
    assert through(range(20), *(native.scale() for _ in range(150))) == expected


def test_a_lossy_channel_between_native_actors_drops():
    net, scale, digest = fr.Network(), native.scale(), native.Digest()
    net.connect(native.count_up(count=5000), scale)
    net.connect(scale, digest, capacity=2, drop="oldest")
    fr.run(net, lanes=1, trace=False)
    assert 0 < digest.count < 5000


def test_the_profile_accounts_for_each_members_time():
    net = chain(native.count_up(count=20_000), native.scale(), native.odd(), native.Digest())
    for actor in assembly.load(fr.run(net).trace).actors:
        spans = actor.spans
        assert (spans.start[1:] == spans.end[:-1]).all()
        busy = spans.state == 0
        within = np.searchsorted(spans.start[busy], actor.firings.start, side="right") - 1
        assert (actor.firings.end <= spans.end[busy][within]).all()


def test_no_member_of_a_busy_region_counts_as_asleep():
    """Or a loop that another member's task is firing would be taken for through, and finished."""
    digest, looks = native.Digest(), []
    net = chain(native.count_up(count=2**62), native.scale(), digest)
    run = Run(net, lanes=1, trace=False, console=Console("error"))

    def look():
        if digest.count > 100_000 and len(looks) < 5:
            looks.append([node.name for node in run.topology.nodes if node.is_asleep])
        elif looks:
            net.stop()

    run.supervisor.chores.append(look)
    run.run("stop")
    assert looks == [[]] * 5


def test_a_region_runs_in_a_worker_process():
    parts = native.scale().in_process("region"), native.odd().in_process("region")
    assert through(range(3000), *parts) == [n * 3 % 1001 for n in range(3000) if n * 3 % 1001 % 2]


def test_the_python_between_slices_is_a_members_busy_time(monkeypatch):
    def slowly(node):
        time.sleep(0.002)
        pauses.append(node)
        before_slice(node)

    pauses, before_slice = [], NativeNode.before_slice
    monkeypatch.setattr(NativeNode, "before_slice", slowly)
    trace = fr.run(chain(native.count_up(count=100), native.scale(), native.Digest())).trace
    spans = [actor.spans for actor in assembly.load(trace).actors]
    busy_ns = sum((own.end - own.start)[own.state == 0].sum() for own in spans)
    assert busy_ns >= len(pauses) * 2e6 > 0


def test_a_busy_actor_hears_from_a_lossy_control_input():
    class Tone(fr.Actor, native=True):
        dial, out = fr.In[int](control=True), fr.Out[int]()

        def __init__(self):
            self.level = 0

        @fr.action(give=0)
        def turn(self, dial: int):
            self.level = dial

        @fr.action
        def play(self):
            self.out.put(self.level)

    class Listen(fr.Actor):
        x, heard, deadline = fr.In(), 0, time.monotonic() + 60

        @fr.action
        def listen(self, x):
            knob.offer(7)
            self.heard = x
            if x or time.monotonic() > self.deadline:
                self.stop()

    net = chain(tone := Tone(), ear := Listen())
    net.connect(knob := fr.Inbox(), tone.dial, capacity=1, drop="oldest")
    fr.run(net)
    assert ear.heard == 7
