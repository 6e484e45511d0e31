"""Iterating over a network, from plain code, Trio and asyncio."""

import asyncio
import itertools
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import trio
from support.parts import dumped, same

import flowrt as fr
from flowrt import actors
from flowrt.trace import assembly

in_each_library = pytest.mark.parametrize(
    ("run", "library"),
    [(trio.run, trio), (lambda main: asyncio.run(main()), asyncio)],
    ids=["Trio", "asyncio"],
)


class Watched(fr.Actor):
    x, out = fr.In(), fr.Out()

    def __init__(self):
        self.finished, self.closed = False, threading.Event()

    @fr.action
    def pass_on(self, x):
        self.out.put(x)

    def finish(self):
        self.finished = True

    def close(self):
        self.closed.set()


def test_everything_comes_out_in_order_and_is_traced():
    stream = fr.Stream(range(5000), same(), actors.map(str))
    assert list(stream) == [str(n) for n in range(5000)]
    assert stream.result.firings >= 4 * 5000
    assert assembly.load(stream.result.trace).end.status == "finished"


def test_a_network_with_ports_is_a_stage():
    net, first, second = fr.Network(), same(), actors.batch(2)
    net.connect(first, second)
    net.expose(x=first.x, out=second.out)
    assert list(fr.Stream("abc", net)) == [["a", "b"], ["c"]]


def test_leaving_the_loop_interrupts_the_run():
    watched = Watched()
    stream = fr.Stream(itertools.count(), watched, trace="left.trace")
    for _ in stream:
        break
    assert watched.closed.is_set()
    assert not watched.finished
    assert assembly.load(Path("left.trace")).end.status == "interrupted"


def test_leaving_does_not_wait_for_an_iterable_that_blocks():
    release = threading.Event()

    def items():
        yield 1
        release.wait()

    with fr.Stream(items(), same()) as stream:
        loop = iter(stream)
        assert next(loop) == 1
    release.set()
    assert list(loop) == []


def test_stop_drains():
    watched = Watched()
    stream, seen = fr.Stream(itertools.count(), watched), []
    for item in stream:
        seen.append(item)
        stream.stop()
    assert seen == list(range(len(seen)))
    assert watched.finished


def test_the_input_is_read_only_so_far_ahead():
    made = itertools.count()
    block = np.zeros(16 << 20, np.uint8)
    for _ in itertools.islice(fr.Stream((block for _ in made), same()), 100):
        pass
    assert next(made) < 100 + 16


def test_errors_come_through():
    with pytest.raises(fr.ActorError, match="ValueError"):
        list(fr.Stream(["1", "x"], actors.map(int)))


def test_an_iterable_that_fails_is_no_clean_end():
    watched = Watched()
    with pytest.raises(ZeroDivisionError):
        list(fr.Stream((1 / n for n in [1, 0]), watched))
    assert not watched.finished


def test_mistakes():
    async def items():
        yield 1

    with pytest.raises(fr.NetworkError, match="async for"):
        list(fr.Stream(items(), same()))
    stream = fr.Stream([], same())
    list(stream)
    with pytest.raises(fr.NetworkError, match="once"):
        list(stream)


def test_a_loop_that_is_never_left_is_closed_at_exit():
    code = """if True:
        import itertools, flowrt as fr

        @fr.actor
        def count():
            try:
                yield from itertools.count()
            finally:
                print("closed")

        loop = iter(fr.Stream(count()))
        next(loop)
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("closed\n", "")


@in_each_library
def test_an_async_source_runs_in_the_callers_loop(run, library):
    async def main():
        answered = library.Event()

        async def items():
            yield 1
            await answered.wait()
            yield 2

        seen = []
        async for item in fr.Stream(items(), same()):
            seen.append(item)
            answered.set()
        assert seen == [1, 2]

    run(main)


@in_each_library
def test_leaving_an_async_loop_stops_the_run_and_its_source(run, library):
    async def main():
        watched, source_was_left = Watched(), library.Event()

        async def items():
            try:
                yield 1
                await library.Event().wait()
            finally:
                source_was_left.set()

        async for _ in fr.Stream(items(), watched):
            break
        await source_was_left.wait()
        assert watched.closed.wait(60)

        async with fr.Stream(itertools.count(), watched := Watched()) as stream:
            async for _ in stream:
                break
        assert watched.closed.is_set()

    run(main)


def test_cancelling_an_async_loop_stops_the_run():
    watched = Watched()

    async def loop():
        async with asyncio.timeout(None) as patience:
            async for _ in fr.Stream(itertools.count(), watched):
                patience.reschedule(0)

    async def main():
        with pytest.raises(TimeoutError):
            await loop()
        assert watched.closed.is_set()

    asyncio.run(main())


@in_each_library
def test_errors_come_through_an_async_loop(run, library):
    async def failing():
        yield 1
        raise KeyError

    async def main():
        with pytest.raises(fr.ActorError, match="ValueError"):
            [item async for item in fr.Stream("1x", actors.map(int))]
        with pytest.raises(KeyError):
            [item async for item in fr.Stream(failing(), same())]

    run(main)


def test_a_stream_can_capture():
    stream = fr.Stream([3, 4], same(), capture=["same"])
    assert list(stream) == [3, 4]
    tokens = dumped(stream.result.trace, "token")
    assert [token["value"] for token in tokens if token["actor"] == "same"] == [3, 4]
