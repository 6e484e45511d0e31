import dataclasses
import threading
from collections import Counter

import pytest
import trio
from support.parts import Collect, chain, dumped, emit, same, through

import flowrt as fr


def flaky(kind):
    """An actor that fails x times on x, and then gives x."""
    tries = Counter()

    def plain(x: int) -> int:
        tries[x] += 1
        if tries[x] <= x:
            raise OSError(f"secret {x}")
        return x

    async def awaiting(x: int) -> int:
        return plain(x)

    def generator(x):
        yield plain(x)

    async def async_generator(x):
        yield plain(x)

    class Putter(fr.Actor):
        x = fr.In()
        out = fr.Out()

        @fr.action
        def put(self, x):
            self.out.put(x)
            plain(x)

    makers = [*map(fr.actor, (plain, awaiting, generator, async_generator)), Putter]
    return makers[kind]().named("flaky")


@pytest.fixture(params=range(5), ids=["plain", "async", "generator", "async generator", "class"])
def actor(request):
    return flaky(request.param)


@pytest.mark.parametrize("replicas", [1, 2])
def test_retries_then_skips(actor, replicas):
    actor.replicated(replicas).skipping(OSError).retrying(OSError, times=2, wait=1e-4)
    good, bad = Collect(), Collect()
    net = chain(emit(items=[0, 4, 1, 3, 2]), actor, good)
    net.connect(actor.errors, bad)
    trace = fr.run(net).trace
    assert good.items == [0, 1, 2]
    assert [(f.inputs, str(f.error)) for f in bad.items] == [
        ({"x": 4}, "secret 4"),
        ({"x": 3}, "secret 3"),
    ]
    assert len(dumped(trace, "retrying")) == 2 + 1 + 2 + 2
    assert [event["error"] for event in dumped(trace, "skipped")] == ["OSError"] * 2
    assert b"secret" not in trace.read_bytes()


def test_retries_run_out(actor):
    with pytest.raises(fr.ActorError, match="OSError: secret 3\n  x = 3") as caught:
        through([2, 3], actor.retrying(OSError, times=2))
    assert caught.value.__cause__.__notes__ == ["It was tried 3 times."]


def test_other_exceptions_fail(actor):
    with pytest.raises(fr.ActorError, match="OSError"):
        through([1], actor.retrying(KeyError).skipping(ValueError))


@pytest.mark.parametrize("replicas", [1, 3])
def test_the_limit_counts_over_all_replicas(replicas):
    assert through([1, 2, 0], flaky(0).skipping(OSError, limit=2).replicated(replicas)) == [0]
    with pytest.raises(fr.ActorError, match="OSError"):
        through([1, 2, 3], flaky(0).skipping(OSError, limit=2).replicated(replicas), lanes=1)


def test_a_generator_that_has_yielded_is_not_begun_again():
    @fr.actor
    def half(x):
        yield x
        raise OSError

    assert through([1, 2], half().retrying(OSError).skipping(OSError)) == [1, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: same().skipping(), "Name the classes"),
        (lambda: same().retrying(3), "Name the classes"),
        (lambda: same().skipping(KeyboardInterrupt), "Name the classes"),
        (lambda: same().retrying(OSError, wait=-1), "seconds from 0 up"),
        (lambda: fr.actor(lambda errors: 1)().skipping(OSError), "Rename your own"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(fr.NetworkError, match=message):
        make()


@pytest.mark.parametrize("is_generator", [False, True])
@pytest.mark.parametrize("ending", ["failure", "dismissal"])
def test_retries_end_once_nobody_wants_the_result(is_generator, ending):
    tries, has_tried = [], threading.Event()

    def plain(x):
        tries.append(x)
        has_tried.set()
        raise OSError

    def generator(x):
        yield plain(x)

    class Impatient(Collect):
        now = fr.In()

        @fr.action
        async def give_up(self, now):
            await trio.to_thread.run_sync(has_tried.wait)
            if ending == "failure":
                raise KeyError
            self.stop()

    stubborn = fr.actor(generator if is_generator else plain)().retrying(OSError, times=1, wait=30)
    sink = Impatient().on_lane(1)
    net = chain(emit(items=[1]).on_lane(1), stubborn.on_lane(0), sink.x)
    net.connect(emit(items=[1]).on_lane(1), sink.now)
    earlier = threading.enumerate()
    if ending == "failure":
        with pytest.raises(fr.ActorError, match="KeyError"):
            fr.run(net, lanes=2)
    else:
        fr.run(net, lanes=2)
    for lane in threading.enumerate():
        if lane.name == "flowrt lane 0" and lane not in earlier:
            lane.join()
    assert tries == [1]


def test_an_exception_that_is_a_frozen_dataclass_is_retried_and_skipped():
    @dataclasses.dataclass(frozen=True)
    class Refused(Exception):
        code: int

    @fr.actor
    def fetch(x):
        if x == 1:
            raise Refused(503)
        return x

    assert list(fr.Stream(range(3), fetch().retrying(Refused).skipping(Refused))) == [0, 2]
