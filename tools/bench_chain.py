"""Four trivial stages in a chain: flowrt, traced, beside its peers. Needs the `bench` extra.

Each figure runs from building the chain to its end, the trace's closing included.
"""

import asyncio
import multiprocessing
import queue
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from _contest import Contest, hold, seconds_for

import flowrt as fr

STAGES = 4
CAPACITY = 1024  # flowrt's default, given to every peer that has one.


def numbers(*, count: int) -> Iterator[int]:
    for number in range(count):  # noqa: UP028 - Numba has no `yield from`.
        yield number


def increment(x: int) -> int:
    return x + 1


def double(x: int) -> int:
    return x * 2


def with_flowrt(count: int, *, native: bool = False) -> int:
    class AddUp(fr.Actor, native=native):
        x = fr.In[int]()

        def __init__(self) -> None:
            self.total = 0

        @fr.action
        def add(self, x: int) -> None:
            self.total += x

    actor, net, sink = fr.actor(native=native), fr.Network(), AddUp()
    net.connect(actor(numbers)(count=count), actor(increment)(), actor(double)(), sink)
    fr.run(net, trace="chain.trace")
    return sink.total


def with_native_flowrt(count: int) -> int:
    return with_flowrt(count, native=True)


def with_asyncio(count: int) -> int:
    """As one would write it by hand: each stage's work is inline, not a call."""

    async def first(out: asyncio.Queue) -> None:
        for number in range(count):
            await out.put(number)
        await out.put(None)

    async def second(source: asyncio.Queue, out: asyncio.Queue) -> None:
        while (x := await source.get()) is not None:
            await out.put(x + 1)
        await out.put(None)

    async def third(source: asyncio.Queue, out: asyncio.Queue) -> None:
        while (x := await source.get()) is not None:
            await out.put(x * 2)
        await out.put(None)

    async def last(source: asyncio.Queue) -> int:
        total = 0
        while (x := await source.get()) is not None:
            total += x
        return total

    async def chain() -> int:
        a, b, c = (asyncio.Queue(CAPACITY) for _ in range(STAGES - 1))
        return (await asyncio.gather(first(a), second(a, b), third(b, c), last(c)))[-1]

    return asyncio.run(chain())


def with_queues(count: int, make_queue: Callable, make_worker: Callable) -> int:
    def first(out: queue.Queue) -> None:
        for number in range(count):
            out.put(number)
        out.put(None)

    def middle(function: Callable[[int], int], source: queue.Queue, out: queue.Queue) -> None:
        while (x := source.get()) is not None:
            out.put(function(x))
        out.put(None)

    a, b, c = (make_queue(CAPACITY) for _ in range(STAGES - 1))
    for target, *arguments in ((first, a), (middle, increment, a, b), (middle, double, b, c)):
        make_worker(target=target, args=arguments).start()
    return sum(iter(c.get, None))


def with_threads(count: int) -> int:
    return with_queues(count, queue.Queue, threading.Thread)


def with_multiprocessing(count: int) -> int:
    context = multiprocessing.get_context("fork")
    return with_queues(count, context.Queue, context.Process)


def with_streamz(count: int) -> int:
    import streamz

    total = 0

    def add(x: int) -> None:
        nonlocal total
        total += x

    source = streamz.Stream()
    source.map(increment).map(double).sink(add)
    for number in range(count):
        source.emit(number)
    return total


def with_spdl(count: int) -> int:
    from spdl.pipeline import PipelineBuilder

    builder = PipelineBuilder().add_source(range(count)).pipe(increment).pipe(double)
    pipeline = builder.add_sink(CAPACITY).build(num_threads=2)
    with pipeline.auto_stop():
        return sum(pipeline)


def timed(chain: Callable[[int], int], count: int) -> Callable[[], float]:
    """`count` is chosen for a run of a second or so."""

    def nanoseconds_a_firing() -> float:
        chain(10)  # Imports, and compiles.
        return seconds_for(lambda: chain(count), count * (count + 1)) / (count * STAGES) * 1e9

    return nanoseconds_a_firing


def trace_bytes(count: int = 500_000) -> float:
    with_flowrt(count)
    return Path("chain.trace").stat().st_size / (count * STAGES)


CONTESTS = {
    "speed": Contest(
        "Four trivial stages",
        "ns a firing",
        {
            "flowrt": timed(with_flowrt, 1_000_000),
            "flowrt, native": timed(with_native_flowrt, 50_000_000),
            "asyncio.Queue": timed(with_asyncio, 500_000),
            "threads with queue.Queue": timed(with_threads, 100_000),
            "streamz": timed(with_streamz, 100_000),
            "multiprocessing.Queue": timed(with_multiprocessing, 20_000),
            "SPDL": timed(with_spdl, 3_000),
        },
        against="asyncio.Queue",
        peers=("streamz", "spdl"),
    ),
    "trace": Contest("That chain's trace", "Bytes a firing", {"flowrt": trace_bytes}),
}

if __name__ == "__main__":
    hold(CONTESTS, __doc__)
