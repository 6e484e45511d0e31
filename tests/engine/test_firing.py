import threading
import time
from collections.abc import AsyncIterator, Iterator

import pytest
import trio
from support.parts import Collect, chain, dumped, emit, endless, same, through

import flowrt as fr

pytestmark = pytest.mark.usefixtures("firing_loop")


def test_a_tuple_is_one_token_unless_outputs_split_it(lanes):
    @fr.actor
    def pair(x):
        return x, -x

    @fr.actor(outputs=("y", "error"))
    def invert(x) -> tuple[float | None, str | None]:
        return (1 / x, None) if x else (None, "zero")

    assert through([1], pair(), lanes=lanes) == [(1, -1)]
    split, good, bad = invert(), Collect(), Collect()
    net = chain(emit(items=[2, 0, 4]), split.y, good)
    net.connect(split.error, bad)
    fr.run(net, lanes=lanes)
    assert (good.items, bad.items) == ([0.5, 0.25], ["zero"])


def test_false_and_empty_tokens_are_sent():
    assert through([0, "", False, (), 0.0], same()) == [0, "", False, (), 0.0]


@pytest.mark.parametrize("annotation", [int | None, "int | None", "Undefined", object])
def test_none_sends_nothing(annotation):
    def odd(x):
        return x if x % 2 else None

    odd.__annotations__["return"] = annotation
    assert through(range(5), fr.actor(odd)()) == [1, 3]


def returns_none(x) -> int:
    pass


def yields_none(x) -> "Iterator[int]":
    yield None


@pytest.mark.parametrize(
    ("definition", "complaint"),
    [
        (fr.actor(returns_none), "annotation rules out"),
        (fr.actor(yields_none), "annotation rules out"),
        (fr.actor(give=2)(lambda x: [x]), "a sequence of 2 for 'out'; it gave one list of 1"),
        (fr.actor(give=1)(lambda x: x), "a sequence of 1 for 'out'; it gave one int"),
    ],
)
def test_a_result_that_breaks_the_declaration_fails(definition, complaint):
    with pytest.raises(fr.ActorError, match=complaint):
        through([1], definition())


def test_a_sink_that_returns_a_value_fails():
    @fr.actor
    def sink(x) -> None:
        return x

    with pytest.raises(fr.ActorError, match="no output"):
        fr.run(chain(emit(items=[1]), sink()))


def test_a_stated_rate_passes_a_sequence_even_of_one(lanes):
    @fr.actor(take={"x": "n"}, give=1)
    def group(x, *, n):
        return [tuple(x)]

    assert through(range(2), group(n=1), lanes=lanes) == [(0,), (1,)]
    assert through(range(4), group(n=2), lanes=lanes) == [(0, 1), (2, 3)]


def test_an_unstated_capacity_is_never_less_than_the_rates_need():
    widen, narrow = fr.actor(give=1500)(lambda x: [x] * 1500), fr.actor(take=2001)(lambda x: len(x))
    assert through(range(3), widen(), narrow()) == [2001, 2001]


def test_each_yield_is_one_firing_and_the_first_takes_the_inputs(lanes):
    @fr.actor
    def count(n):
        yield from range(n)

    sink = Collect()
    trace = fr.run(chain(emit(items=[2, 0, 3]), count(), sink), lanes=lanes).trace
    assert sink.items == [0, 1, 0, 1, 2]
    assert sum(e["actor"] == "count" for e in dumped(trace, "firing")) == 6
    assert [e["consumer_firing"] for e in dumped(trace, "token") if e["actor"] == "emit"] == [
        0,
        2,
        3,
    ]


def test_a_generator_can_feed_itself_through_a_channel_of_one():
    @fr.actor
    def add(x, total):
        yield x + total

    adder, sink = add(), Collect()
    net = chain(emit(items=[1, 2, 3]), adder.x, sink)
    net.connect(adder, adder.total, capacity=1, initial=[0])
    fr.run(net)
    assert sink.items == [1, 3, 6]


def test_async_functions_generators_and_methods(lanes):
    @fr.actor
    async def twice(x) -> AsyncIterator[int]:
        for _ in range(2):
            await trio.sleep(0.001)
            yield x

    class Total(fr.Actor):
        x, out = fr.In(), fr.Out()

        async def start(self):
            await trio.sleep(0.001)
            self.total = 0

        @fr.action
        async def add(self, x):
            with trio.move_on_after(0.001):
                await trio.sleep_forever()
            self.total += x

        async def finish(self):
            await trio.sleep(0.001)
            self.out.put(self.total)

    assert through([1, 2], twice(), Total(), lanes=lanes) == [6]


@pytest.mark.parametrize("capacity", [1, 2, 5, 16])
def test_a_stated_capacity_is_exact(capacity):
    sent, seen = [], []
    is_full = threading.Event()

    @fr.actor
    def source():
        for number in range(100):
            sent.append(number)
            if len(sent) == capacity + 1:
                is_full.set()
            yield number

    @fr.actor
    def sink(x) -> None:
        if x == 1:  # One slot has been freed, and this token still holds its own.
            assert is_full.wait(10)
            time.sleep(0.02)
            seen.append(len(sent))

    fr.run(chain(source(), sink(), capacity=capacity), lanes=2)
    assert seen == [capacity + 1]


def test_room_never_decides_which_action_fires(lanes):
    class Prefer(fr.Actor):
        x, first, second = fr.In(), fr.Out(), fr.Out()

        @fr.action(give={"second": 0})
        def preferred(self, x):
            self.first.put(x)

        @fr.action(give={"first": 0})
        def other(self, x):
            self.second.put(x)

    prefer, first, second = Prefer(), Collect(), Collect()
    net = chain(emit(items=range(50)), prefer)
    net.connect(prefer.first, first, capacity=1)
    net.connect(prefer.second, second)
    fr.run(net, lanes=lanes)
    assert (first.items, second.items) == (list(range(50)), [])


def test_excess_waits_in_the_actor_which_cannot_fire_until_it_drains():
    sink, seen = Collect(), []

    class Flood(fr.Actor):
        x, out = fr.In(), fr.Out()

        @fr.action(give=0)
        def flood(self, x):
            seen.append(len(sink.items))
            for _ in range(10):
                self.out.put(x)

    net = chain(emit(items=range(3)), flood := Flood())
    net.connect(flood, sink, capacity=2)
    fr.run(net, lanes=1)
    assert len(sink.items) == 30
    assert all(read >= 10 * firing - 2 for firing, read in enumerate(seen))


def test_port_arrays_read_from_all_or_from_each(lanes):
    class Deal(fr.Actor):
        x = fr.In()

        def __init__(self, ways):
            self.hands = [fr.Out() for _ in range(ways)]

        @fr.action
        def deal(self, x):
            self.hands[x % len(self.hands)].put(x)

    class Gather(fr.Actor):
        out = fr.Out()

        def __init__(self, ways):
            self.hands, self.turn = [fr.In() for _ in range(ways)], 0

    class All(Gather):
        @fr.action
        def gather(self, hands):
            self.out.put(hands)

    class InTurn(Gather):
        @fr.action(each="hands", guard=lambda self, index: index == self.turn)
        def gather(self, hands, index):
            self.out.put((index, hands))
            self.turn = (index + 1) % 3

    def run(gather):
        deal, sink = Deal(3), Collect()
        net = chain(emit(items=range(6)), deal)
        for hand, port in zip(deal.hands, gather.hands, strict=True):
            net.connect(hand, port)
        net.connect(gather, sink)
        result = fr.run(net, lanes=lanes)
        assert not result.leftovers
        return sink.items

    assert run(All(3)) == [[0, 1, 2], [3, 4, 5]]
    assert run(InTurn(3)) == [(n % 3, n) for n in range(6)]


def test_the_ports_of_an_each_action_take_turns():
    class Merge(fr.Actor):
        out, parts = fr.Out(), (fr.In(), fr.In())

        @fr.action(each="parts")
        def forward(self, parts):
            self.out.put(parts)

    merge, sink = Merge(), Collect()
    net = chain(merge, sink)
    for port, letter in zip(merge.parts, "ab", strict=True):
        net.connect(emit(items=[]), port, initial=[letter] * 3)
    fr.run(net)
    assert "".join(sink.items) == "ababab"


class Gain(fr.Actor):
    setting, x, out = fr.In(control=True), fr.In(), fr.Out()
    gain = 1

    @fr.action(give=0)
    def adjust(self, setting):
        self.gain = setting

    @fr.action
    def scale(self, x):
        self.out.put(x * self.gain)


def test_a_control_input_is_optional():
    assert through([1, 2], Gain()) == [1, 2]


def test_a_control_input_keeps_no_actor_alive(lanes):
    @fr.actor
    async def silent():
        await trio.sleep_forever()

    gain, sink = Gain(), Collect()
    net = chain(emit(items=[1, 2]), gain, sink)
    net.connect(silent(), gain.setting, initial=[10])
    fr.run(net, lanes=lanes)
    assert sink.items == [10, 20]


def test_a_repeating_timer_drives_a_source(lanes):
    class Clock(fr.Actor):
        out, tick = fr.Out(), fr.Timer(every=0.01)

        @fr.action(timer="tick")
        def strike(self):
            self.out.put(time.monotonic())

    began, sink = time.monotonic(), Collect(limit=5)
    fr.run(chain(Clock(), sink), lanes=lanes)
    assert len(sink.items) == 5
    assert all(at >= began + 0.01 * n for n, at in enumerate(sink.items, 1))


def test_a_pending_timer_keeps_an_actor_alive_unless_it_repeats(lanes):
    class Hold(fr.Actor):
        x, out = fr.In(), fr.Out()

        def __init__(self, timer, seconds):
            self.timer, self.seconds, self.held = timer, seconds, []

        @fr.action
        def hold(self, x):
            self.held.append(x)
            self.timer.start(self.seconds)

        @fr.action(timer="timer")
        def release(self):
            self.out.put(self.held)

    assert through([1], Hold(fr.Timer(), 0.02), lanes=lanes) == [[1]]
    assert through([1], Hold(fr.Timer(every=1000), 1000), lanes=lanes) == []


def test_what_start_puts_is_sent_first(lanes):
    class Headed(fr.Actor):
        x, out = fr.In(), fr.Out()

        def start(self):
            self.out.put("header")

        @fr.action
        def forward(self, x):
            self.out.put(x)

    assert through([1], Headed(), lanes=lanes) == ["header", 1]


def test_a_token_crosses_lanes_while_its_sender_is_stuck_in_the_next_firing():
    arrived = threading.Event()

    @fr.actor
    def source():
        yield from range(3)
        assert arrived.wait(10)

    @fr.actor
    def sink(x) -> None:
        if x == 2:
            arrived.set()

    fr.run(chain(source(), sink()), lanes=2)


def test_lanes_are_threads_and_actors_may_ask_for_one():
    @fr.actor
    def note(threads):
        return (*threads, threading.get_ident())

    (one,) = through([()], note(), note(), lanes=1)
    (two,) = through([()], note().on_lane(0), note().on_lane(1), note(), lanes=2)
    assert one[0] == one[1]
    assert two[0] != two[1] == two[2]


def test_run_async_shares_the_callers_loop_and_can_be_cancelled(lanes):
    async def main():
        send, receive = trio.open_memory_channel(0)

        @fr.actor
        async def hand_over(x) -> None:
            await send.send(x)

        source, sink = endless(), Collect()
        net = chain(source, hand_over().on_lane(0))
        net.connect(source, sink.on_lane(1))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: fr.run_async(net, lanes=lanes, trace="t.trace"))
            assert [await receive.receive() for _ in range(3)] == [0, 1, 2]
            nursery.cancel_scope.cancel()
        assert sink.calls == ["start", "close"]
        assert (await fr.run_async(chain(emit(items=[1]), Collect()))).firings == 2

    trio.run(main)
    assert dumped("t.trace", "end")[0]["status"] == "interrupted"


def test_a_chain_longer_than_the_stack_runs():
    assert through([1, 2], *(same() for _ in range(1500))) == [1, 2]


def test_a_repeating_timer_that_start_cancels_does_not_tick():
    class Quiet(fr.Actor):
        out, timer = fr.Out(), fr.Timer(every=0.001)

        def start(self):
            self.timer.cancel()

        @fr.action(timer="timer")
        def tick(self):
            self.out.put("tick")
            self.stop()

    fr.run(chain(Quiet(), sink := Collect()))
    assert sink.items == []


def test_what_finish_returns_is_not_lost_in_silence():
    class Total(Collect):
        out = fr.Out()

        def finish(self):
            return sum(self.items)

    with pytest.raises(fr.ActorError, match=r"finish\(\) returned a value"):
        through([1, 2], Total())
