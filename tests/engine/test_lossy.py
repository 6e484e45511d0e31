import threading
import time

import pytest
from support.parts import Collect, chain, dumped, emit, through

import flowrt as fr
from flowrt.profile import summarise

pytestmark = pytest.mark.usefixtures("firing_loop")


@pytest.mark.parametrize(("drop", "kept"), [("oldest", [0, 7, 8, 9]), ("newest", [0, 1, 2, 3])])
def test_the_sender_never_waits_and_each_drop_is_traced(drop, kept):
    is_reading, is_sent = threading.Event(), threading.Event()

    @fr.actor
    def source():
        yield 0
        assert is_reading.wait(10)
        yield from range(1, 10)
        is_sent.set()

    class Slow(Collect):
        @fr.action
        def keep(self, x):
            is_reading.set()
            assert is_sent.wait(10)
            self.items.append(x)

    sink = Slow()
    result = fr.run(chain(source(), sink, capacity=3, drop=drop), lanes=2)
    assert (sink.items, result.leftovers) == (kept, {})
    tokens = dumped(result.trace, "token")
    assert [t["token"] for t in tokens if "dropped" not in t] == kept
    assert [t["consumer_firing"] for t in tokens if "dropped" not in t] == [0, 1, 2, 3]
    (channel,) = summarise(result.trace).channels.values()
    assert (channel.tokens, channel.dropped, channel.peak) == (10, 6, 3)


@pytest.mark.parametrize("drop", ["oldest", "newest"])
def test_every_token_is_read_in_order_or_dropped(drop, lanes):
    sink = Collect()
    trace = fr.run(chain(emit(items=range(3000)), sink, capacity=2, drop=drop), lanes=lanes).trace
    read = [t for t in dumped(trace, "token") if "dropped" not in t]
    assert [(t["token"], t["consumer_firing"]) for t in read] == [
        (item, firing) for firing, item in enumerate(sink.items)
    ]


def test_an_actor_that_waits_for_another_input_still_gets_the_latest():
    is_sent = threading.Event()

    @fr.actor
    def frames():
        for number in range(5):
            yield number
            time.sleep(0.01)  # Time for the receiver to ask for it.
        is_sent.set()

    @fr.actor
    def trigger():
        assert is_sent.wait(10)
        yield "now"

    shoot, sink = fr.actor(lambda frame, trigger: frame)().pinned(), Collect()
    net = chain(frames(), shoot.frame, capacity=1, drop="oldest")
    net.connect(trigger(), shoot.trigger, sink)
    fr.run(net)
    assert sink.items == [4]


def test_nothing_is_dropped_while_there_is_room(lanes):
    pairs = fr.actor(take=2)(lambda x: x)()
    assert through(range(6), pairs, lanes=lanes, drop="oldest") == [[0, 1], [2, 3], [4, 5]]
