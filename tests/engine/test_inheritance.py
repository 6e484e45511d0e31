"""What a forked process does with the objects that it inherits."""

import gc
import multiprocessing
import os
import threading
import weakref
from pathlib import Path

import av
import pytest
from support.parts import same, through

import flowrt as fr

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")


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


def fate_of_a_fork(target):
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    process.join(30)
    process.kill()
    process.join()
    return process.exitcode


@pytest.mark.parametrize("kind", [threading.local, Connections])
def test_a_worker_frees_no_value_of_another_thread(kind):
    local = kind()
    local.connection = Telltale()
    assert list(fr.Stream(range(3), same().in_process(), trace=False)) == [0, 1, 2]
    assert not Path("freed").exists()


def test_the_parent_still_frees_its_threads_values():
    local = threading.local()
    local.connection = Telltale()
    connection = weakref.ref(local.connection)
    stream = fr.Stream(range(3), same().in_process(), trace=False)
    assert list(stream) == [0, 1, 2]
    del local
    gc.collect()  # Without the GIL, what another thread let go of is freed late.
    assert connection() is None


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


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize("in_process", [False, True])
def test_an_actors_fork_can_convert_after_its_own_thread_and_another_have(in_process):
    @fr.actor
    def fork(_):
        convert()
        return fate_of_a_fork(convert)

    convert()
    assert through([0], fork().in_process() if in_process else fork()) == [0]
