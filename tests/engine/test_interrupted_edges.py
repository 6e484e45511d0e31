"""Faults that come while a run is being set up, or is concluding."""

import asyncio
import os
import signal
import socket
import threading
import time
from pathlib import Path

import pytest
import trio
import trio.testing
from support.forks import fate_of_a_fork, forks_among_threads
from support.parts import Collect, chain, emit, endless, same

import flowrt as fr
from flowrt import profile
from flowrt.engine import native, outcome
from flowrt.engine.debugging.inquiry import Inquiry
from flowrt.engine.lanes import lane, supervisor
from flowrt.trace.writer import Writer


def small_network():
    return chain(emit(items=range(3)), Collect())


def ctrl_c_after(monkeypatch, owner, name):
    original = getattr(owner, name)

    def interrupted(*arguments, **options):
        result = original(*arguments, **options)
        signal.raise_signal(signal.SIGINT)
        return result

    monkeypatch.setattr(owner, name, interrupted)


def test_ctrl_c_while_compiling_leaves_the_earlier_trace(monkeypatch):
    earlier = fr.run(small_network(), trace="run.trace").trace.read_bytes()
    ctrl_c_after(monkeypatch, native, "compile_regions")
    with pytest.raises(KeyboardInterrupt):
        fr.run(small_network(), trace="run.trace")
    assert Path("run.trace").read_bytes() == earlier


def test_ctrl_c_before_the_header_leaves_a_trace_that_opens(monkeypatch):
    ctrl_c_after(monkeypatch, outcome, "header")
    with pytest.raises(KeyboardInterrupt):
        fr.run(small_network(), trace="run.trace")
    assert profile.summarise("run.trace").status == "interrupted"


def test_ctrl_c_as_the_trace_is_closed_still_reaches_the_program(monkeypatch):
    ctrl_c_after(monkeypatch, Writer, "close")
    with pytest.raises(KeyboardInterrupt):
        fr.run(small_network(), trace="run.trace")
    assert profile.summarise("run.trace").status == "finished"


def test_ctrl_c_under_trio_while_the_callers_lane_leaves(monkeypatch):
    serve = lane.Lane.serve

    @trio.lowlevel.enable_ki_protection
    async def linger(self):
        await serve(self)
        with trio.CancelScope(shield=True):
            while any(thread.name == "flowrt supervisor" for thread in threading.enumerate()):
                await trio.sleep(0.001)
            await trio.testing.wait_all_tasks_blocked()
            signal.raise_signal(signal.SIGINT)
            await trio.testing.wait_all_tasks_blocked()

    monkeypatch.setattr(lane.Lane, "serve", linger)
    with pytest.raises(KeyboardInterrupt):
        trio.run(lambda: fr.run_async(small_network(), lanes=1, trace="run.trace"))
    assert profile.summarise("run.trace").status == "interrupted"


@pytest.mark.parametrize("has_started", [False, True])
def test_ctrl_c_as_a_stream_starts_its_thread_leaves_no_run_behind(monkeypatch, has_started):
    start = threading.Thread.start

    def interrupted(thread):
        monkeypatch.setattr(threading.Thread, "start", start)
        if has_started:
            start(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        list(fr.Stream(range(3), same(), trace="run.trace"))
    assert profile.summarise("run.trace").status == "interrupted"


def test_a_stop_that_comes_just_before_a_fork_is_the_parents_alone(monkeypatch):
    net = chain(endless(), same().in_process(), sink := Collect())
    fork = os.fork
    monkeypatch.setattr(os, "fork", lambda: (net.stop(), fork())[1])
    fr.run(net, trace=False)
    assert sink.calls == ["start", "finish", "close"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_reaches_a_worker_as_it_is_forked_is_left_to_the_parent(monkeypatch, number):
    def fork(original=os.fork):
        if not (pid := original()):
            signal.raise_signal(number)
        return pid

    monkeypatch.setattr(os, "fork", fork)
    net = chain(emit(items=range(50)), same().in_process(), sink := Collect())
    fr.run(net, trace=False, on_signal="drain")
    assert sink.items == list(range(50))


@forks_among_threads
@pytest.mark.parametrize("in_process", [False, True])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_at_once_ends_a_process_that_an_actor_has_forked(in_process, number):
    @fr.actor
    def terminate():
        yield fate_of_a_fork(lambda: time.sleep(10), signal_at_once=number)

    fr.run(chain(terminate().in_process() if in_process else terminate(), sink := Collect()))
    assert sink.items == [-number]


@forks_among_threads
@pytest.mark.parametrize("in_process", [False, True])
def test_an_actors_fork_takes_ctrl_c_and_lets_a_question_to_the_run_pass(monkeypatch, in_process):
    monkeypatch.setattr(Inquiry, "ask", lambda _: Path("asked").touch())

    def child():
        signal.raise_signal(signal.SIGQUIT)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    @fr.actor
    def fork():
        yield fate_of_a_fork(child)

    fr.run(chain(fork().in_process() if in_process else fork(), sink := Collect()))
    assert sink.items == [0]
    assert not Path("asked").exists()


def test_a_network_can_run_after_its_trace_was_refused():
    Path("notes.txt").write_text("not a trace")
    net = chain(emit(items=range(3)), sink := Collect())
    with pytest.raises(fr.InputError, match="is not a trace"):
        fr.run(net, trace="notes.txt")
    fr.run(net, trace=False)
    assert sink.items == [0, 1, 2]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("library", ["trio", "asyncio"])
def test_an_async_caller_compiles_on_another_thread(monkeypatch, library, streams):
    threads = []

    def refuse(*_):
        threads.append(threading.current_thread())
        raise fr.NetworkError("It does not compile.")

    @fr.actor(native=True)
    def double(x: int) -> int:
        return 2 * x

    async def main():
        if streams:
            await anext(aiter(fr.Stream(range(3), double())))
        else:
            await fr.run_async(chain(emit(items=range(3)), double(), Collect()))

    monkeypatch.setattr(native, "compile_regions", refuse)
    with pytest.raises(fr.NetworkError, match="does not compile"):
        trio.run(main) if library == "trio" else asyncio.run(main())
    assert [thread is threading.current_thread() for thread in threads] == [False]


def test_a_retry_that_waits_does_not_hold_up_the_callers_cancellation():
    scope, tries = trio.CancelScope(), []

    @fr.actor
    async def numbers():
        yield 1

    async def main():
        call_soon = trio.lowlevel.current_trio_token().run_sync_soon

        @fr.actor
        def refused(x) -> None:
            tries.append(x)
            call_soon(scope.cancel)
            raise OSError

        with scope:
            await fr.run_async(chain(numbers(), refused().retrying(OSError, times=1, wait=30)))

    trio.run(main)
    assert scope.cancelled_caught
    assert tries == [1]


def test_the_newest_trace_is_said_to_be_older_than_an_untraced_run():
    earlier = fr.run(small_network()).trace
    fr.run(small_network(), trace=False)
    with pytest.warns(UserWarning, match="is an earlier run's"):
        assert profile.load().path == earlier


def test_a_signal_as_the_main_threads_loop_closes_is_quiet(monkeypatch):
    close, ignored = socket.socket.close, []

    def close_and_signal(self):
        close(self)
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(socket.socket, "close", close_and_signal)
    monkeypatch.setattr("sys.unraisablehook", ignored.append)
    with pytest.raises(KeyboardInterrupt):
        fr.run(chain(emit(items=range(3)), Collect().pinned(main_thread=True)))
    assert not ignored


@pytest.mark.parametrize("in_process", [False, True])
def test_after_ctrl_c_a_large_network_has_the_time_to_close_every_actor(monkeypatch, in_process):
    monkeypatch.setattr(supervisor, "GRACE_NS", 1)  # So that six actors are many.
    monkeypatch.setattr(supervisor, "GRACE_FOR_EACH_NS", 5 * 10**9)

    class Stage(fr.Actor):
        x, out = fr.In(), fr.Out()

        @fr.action
        def forward(self, x):
            self.out.put(x)

        def close(self):
            time.sleep(0.25)
            Path(f"{id(self)}.closed").touch()

    @fr.actor
    def interrupt(x) -> None:
        if x == 0:
            os.kill(os.getpid(), signal.SIGINT)

    stages = [Stage().in_process("all") if in_process else Stage() for _ in range(4)]
    with pytest.raises(KeyboardInterrupt):
        fr.run(chain(endless(), *stages, interrupt()), trace=False)
    assert len(list(Path().glob("*.closed"))) == 4
