"""What a forked process does with the objects that it inherits."""

import gc
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import av
import numpy as np
import pytest
from support.command import flowrt, write_app
from support.forks import fate_of_a_fork, forks_among_threads
from support.parts import chain, emit, same, through

import flowrt as fr
from flowrt.actors import video
from flowrt.store.lock import compiling

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork"),
    forks_among_threads,
]


class Telltale:
    """Leaves a file if another process than its maker's frees it."""

    def __init__(self):
        self._maker = os.getpid()

    def __del__(self):
        if os.getpid() != self._maker:
            Path("freed").touch()


class Connections(threading.local):
    pass


def convert():
    return av.VideoFrame(640, 480, "yuv420p").to_ndarray(format="rgb24").shape


@pytest.mark.parametrize("kind", [threading.local, Connections])
def test_a_worker_frees_no_value_of_another_thread(kind):
    local = kind()
    local.connection = Telltale()
    assert list(fr.Stream(range(3), same().in_process(), trace=False)) == [0, 1, 2]
    assert not Path("freed").exists()


def test_nor_does_it_under_the_command_which_freezes_an_apps_globals():
    app = """
        import os, threading
        from flowrt import actors

        class Telltale:
            def __del__(self, maker=os.getpid(), getpid=os.getpid, write=os.write):
                write(1, b"" if getpid() == maker else b"freed")

        def connect():
            local.connection = Telltale()
            connected.set()
            threading.Event().wait()

        local, connected = threading.local(), threading.Event()
        threading.Thread(target=connect, daemon=True).start()
        connected.wait()

        @fr.actor
        def nothing():
            yield from ()

        def network():
            net = fr.Network()
            net.connect(nothing().in_process(), actors.collect())
            return net
    """
    assert flowrt("run", write_app(app)).stdout == ""


def test_a_worker_collects_none_of_its_parents_garbage(monkeypatch):
    def fork(original=os.fork):
        cycle = [Telltale()]
        cycle.append(cycle)
        del cycle
        if not (pid := original()):
            kept.extend([] for _ in range(300))  # As the program's own hooks may.
        return pid

    def flush(*_, **__):
        while gc.get_count()[0] < gc.get_threshold()[0] - 200:  # A collection is nearly due.
            kept.append([])

    kept = []
    monkeypatch.setattr(os, "fork", fork)
    monkeypatch.setattr("flowrt.unclosed.flush", flush)
    assert through(range(3), same().in_process()) == [0, 1, 2]
    assert not Path("freed").exists()


def test_a_stream_has_workers_after_pyav_has_converted_a_picture():
    @fr.actor
    def shape(_):
        return convert()

    expected = convert()
    assert list(fr.Stream(range(2), shape().in_process(), trace=False)) == [expected] * 2


@pytest.mark.parametrize("in_process", [False, True])
def test_an_actors_fork_can_convert_after_its_own_thread_and_another_have(in_process):
    @fr.actor
    def fork(_):
        convert()
        return fate_of_a_fork(convert)

    convert()
    assert through([0], fork().in_process() if in_process else fork()) == [0]


def test_a_fork_that_waits_for_a_compile_keeps_a_converter_made_meanwhile():
    def compile_and_convert():
        with compiling:
            is_compiling.set()
            time.sleep(0.2)
            convert()
        has_forked.wait()

    through([])
    is_compiling, has_forked = threading.Event(), threading.Event()
    threading.Thread(target=compile_and_convert).start()
    is_compiling.wait()
    try:
        assert fate_of_a_fork(convert) == 0
    finally:
        has_forked.set()


def test_after_a_fork_the_parent_frees_a_converter_and_the_child_never_does():
    script = """
        import os, sys, threading, types

        class Converter:
            def __del__(self, maker=os.getpid(), getpid=os.getpid, write=os.write):
                write(1, b"parent " if getpid() == maker else b"child ")

        def convert():
            frames.local.converter = Converter()
            turn.wait()
            turn.wait()

        @fr.actor
        def same(x):
            return x

        frames = sys.modules["av.video.frame"] = types.ModuleType("frame")
        frames.local, turn = threading.local(), threading.Barrier(2)
        list(fr.Stream([], same(), trace=False))
        (thread := threading.Thread(target=convert)).start()
        turn.wait()
        if not os.fork():
            sys.exit()
        os.wait()
        turn.wait()
        thread.join()
        os.write(1, b"end")
    """
    assert subprocess.check_output([sys.executable, write_app(script)]) == b"parent end"


def test_a_written_video_leaves_no_encoder_for_a_later_fork_to_free():
    def encoders():
        return sum(type(one) is av.VideoCodecContext for one in gc.get_objects())

    gc.collect()
    before, writer = encoders(), video.write_video("out.mp4")
    fr.run(chain(emit(items=[np.zeros((48, 64, 3), np.uint8)]), writer), trace=False)
    assert encoders() == before
