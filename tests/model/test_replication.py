import random
import threading
import time

import numpy as np
import pytest
import trio
from support.parts import Collect, chain, dumped, emit, endless, same, through

import flowrt as fr
from flowrt.model.checks import checked_graph
from flowrt.model.replicas import WINDOW


@pytest.fixture(params=[1, 3, None], ids=["one lane", "three lanes", "automatic"])
def lanes(request):
    return request.param


def dawdle(x):
    return random.Random(x).random() * 5e-4


@fr.actor
def odd_squares(x):
    time.sleep(dawdle(x))
    return x * x if x % 2 else None


@fr.actor
def repeat(x):
    time.sleep(dawdle(x))
    yield from [x] * (x % 4) ** 4


@fr.actor
async def awaited(x):
    await trio.sleep(dawdle(x))
    return -x


@fr.actor
async def repeat_awaited(x):
    for _ in range(x % 3):
        await trio.sleep(dawdle(x))
        yield x


@fr.actor(take=3, give=2)
def ends(window):
    return window[0], window[-1]


@pytest.mark.parametrize("actor", [odd_squares, repeat, awaited, repeat_awaited, ends])
def test_results_are_those_of_one_actor(actor, lanes):
    expected = through(range(60), actor(), lanes=1)
    assert through(range(60), actor().replicated(3), lanes=lanes, capacity=4) == expected
    unordered = through(range(60), actor().replicated(3, ordered=False), lanes=lanes)
    assert sorted(unordered) == sorted(expected)


def test_several_ports_with_the_names_of_the_helpers(lanes):
    @fr.actor(take={"reports": 2}, outputs=("credits", "rest"))
    def divide(reports, by):
        return divmod(sum(reports), by)

    net, actor, first, second = fr.Network(), divide().replicated(2), Collect(), Collect()
    net.connect(emit(items=range(41)), actor.reports)
    net.connect(emit(items=[3] * 20), actor.by)
    net.connect(actor.credits, first)
    net.connect(actor.rest, second)
    result = fr.run(net, lanes=lanes, trace=False)
    expected = [divmod(4 * n + 1, 3) for n in range(20)]
    assert list(zip(first.items, second.items, strict=True)) == expected
    assert result.leftovers == {"emit.out->divide.deal.reports": 1}


def test_two_hundred_calls_are_in_flight_and_no_more():
    flying, peaks, all_there = set(), [], trio.Event()

    @fr.actor
    async def fetch(x):
        flying.add(x)
        peaks.append(len(flying))
        if len(flying) == 200:
            all_there.set()
        await all_there.wait()
        await trio.sleep(dawdle(x))
        flying.remove(x)
        return x

    assert through(range(500), fetch().replicated(200), lanes=1) == list(range(500))
    assert max(peaks) == 200


@pytest.mark.parametrize(("ordered", "overtaking"), [(True, 2 * WINDOW - 1), (False, 99)])
def test_a_slow_firing_is_overtaken_as_far_as_the_window_allows(ordered, overtaking):
    begun, seen = [], []

    @fr.actor
    async def work(x):
        begun.append(x)
        if x == 0:
            while len(begun) <= overtaking:
                await trio.sleep(0.001)
            await trio.sleep(0.05)
            seen.append(len(begun) - 1)
        return x

    results = through(range(100), work().replicated(2, ordered=ordered), lanes=1)
    assert seen == [overtaking]
    assert results == ([*range(100)] if ordered else [*range(1, 100), 0])


def test_plain_replicas_fire_side_by_side():
    both = threading.Barrier(2, timeout=30)

    @fr.actor
    def meet(x):
        both.wait()
        return x

    assert through(range(2), meet().replicated(2).on_lane(0), lanes=2) == [0, 1]


def test_a_generator_out_of_turn_is_held_back():
    made = []

    @fr.actor
    def flood(x):
        while True:
            made.append(x)
            yield x

    sink = Collect(limit=10_000)
    fr.run(chain(emit(items=[0, 1]), flood().replicated(2), sink), lanes=1, trace=False)
    assert sink.items == [0] * 10_000
    assert 0 < made.count(1) <= 1024 + 2 * WINDOW


class Tagger(fr.Actor):
    x = fr.In()
    out = fr.Out()

    def __init__(self, calls):
        self.calls, self.count = calls, 0

    def start(self):
        self.calls.append(("start", id(self)))

    @fr.action
    def tag(self, x):
        self.count += 1
        for _ in range(x % 3):
            self.out.put(x)

    def finish(self):
        self.out.put(("count", self.count))

    def close(self):
        self.calls.append(("close", id(self)))


def test_each_replica_of_a_class_has_its_own_life(lanes):
    calls = []
    *results, a, b, c = through(range(30), Tagger(calls).replicated(3), lanes=lanes)
    assert results == [x for x in range(30) for _ in range(x % 3)]
    assert a[1] + b[1] + c[1] == 30
    assert sorted(name for name, _ in set(calls)) == ["close"] * 3 + ["start"] * 3


def test_a_sink(lanes):
    seen = []

    @fr.actor
    def keep(x) -> None:
        seen.append(x)

    result = fr.run(chain(emit(items=range(200)), keep().replicated(3)), lanes=lanes, trace=False)
    assert (sorted(seen), result.leftovers) == (list(range(200)), {})


def test_it_ends_while_the_rest_of_the_network_is_busy(lanes):
    net = fr.Network()

    class Last(Collect):
        def finish(self):
            net.stop()

    net.connect(emit(items=range(20)), same().replicated(2), sink := Last())
    net.connect(endless(), Collect())
    fr.run(net, lanes=lanes, trace=False)
    assert sink.items == list(range(20))


def test_stop_drains_it(lanes):
    net, sent = fr.Network(), []

    @fr.actor
    def count():
        sent.append(len(sent))
        if len(sent) == 50:
            net.stop()
        return sent[-1]

    net.connect(count(), same().replicated(3), sink := Collect(), capacity=8)
    fr.run(net, lanes=lanes, trace=False)
    assert sink.items == sent


def test_in_a_loop(lanes):
    @fr.actor
    def add(x, total):
        return x + total

    net, adder, sink = fr.Network(), add().replicated(2), Collect()
    net.connect(emit(items=range(6)), adder.x)
    net.connect(adder.out, adder.total, initial=[0, 100], capacity=2)
    net.connect(adder, sink)
    fr.run(net, lanes=lanes, trace=False)
    assert sink.items == [0, 101, 2, 104, 6, 109]


def test_a_writer_gets_its_array_without_a_copy():
    @fr.actor(writes="x")
    def fill(x):
        x[:] = 7
        return x

    arrays = [np.zeros(2) for _ in range(4)]
    assert all(map(np.shares_memory, arrays, through(arrays, fill().replicated(2))))


def test_an_error_names_the_actor_and_its_inputs():
    @fr.actor
    def invert(number):
        return 1 / number

    with pytest.raises(fr.ActorError, match=r"invert\[1\] failed in firing 0.*\n  number = 0"):
        through([1, 0], invert().replicated(2))


def test_replicas_count_apart_and_the_instance_runs_once():
    actor = same().replicated(2)
    result = fr.run(chain(emit(items=range(10)), actor, Collect()))
    actors = [firing["actor"] for firing in dumped(result.trace, "firing")]
    assert actors.count("same[0]") + actors.count("same[1]") == 10 > actors.count("same[0]")
    with pytest.raises(fr.NetworkError, match="same has run already"):
        through([], actor)


def test_wishes():
    parts = same().replicated(2).in_process(), Tagger([]).replicated(2), same().pinned()
    graph = checked_graph(chain(endless().movable(), *parts, Collect()))
    assert [(v.name, v.replica, v.wishes.process, v.is_movable) for v in graph.vertices] == [
        ("endless", None, None, True),
        ("same.deal", None, None, True),
        ("same[0]", 0, "same[0]", True),
        ("same[1]", 1, "same[1]", True),
        ("same.merge", None, None, True),
        ("tagger.deal", None, None, True),
        ("tagger[0]", 0, None, False),
        ("tagger[1]", 1, None, False),
        ("tagger.merge", None, None, True),
        ("same_2", None, None, False),
        ("collect", None, None, False),
    ]


class Picky(fr.Actor):
    x = fr.In()

    @fr.action(guard=lambda self, x: x > 0)
    def keep(self, x): ...


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: endless().replicated(2), "no input to share out"),
        (lambda: Picky().replicated(2), "no guard or timer"),
        (lambda: same().replicated(0), "from 1 up"),
        (lambda: same().replicated(10**6), "up to 1,000 replicas"),
        (lambda: fr.Network().replicated(2), "on the actors in a network"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(fr.NetworkError, match=rf"{message}.*\(test_replication.py:\d+\)"):
        make()


def test_a_replica_cannot_stop():
    with pytest.raises(fr.ActorError, match="A replica cannot stop"):
        fr.run(chain(endless(), Collect(limit=1).replicated(2)), trace=False)
