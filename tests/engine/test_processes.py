import json
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import structlog
from support.command import flowrt, spawn, write_app
from support.parts import Collect, chain, dumped, emit, endless, same, through

import flowrt as fr
from flowrt.engine.processes import arena

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")


@pytest.fixture(autouse=True)
def no_worker_is_left(monkeypatch):
    forked, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forked.append(fork()) or forked[-1])
    yield
    for pid in forked:
        with pytest.raises(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)


@fr.actor
def sign(pids):
    return (*pids, os.getpid())


def test_each_has_its_own_process_unless_they_name_a_group():
    stages = sign().in_process(), sign().in_process("pair"), sign().in_process("pair"), sign()
    ((alone, first, second, here),) = through([()], *stages)
    assert (first, here) == (second, os.getpid())
    assert len({alone, first, here}) == 3


def test_there_is_one_trace_on_one_clock_with_the_workers_events():
    @fr.actor
    def slow(x):
        time.sleep(0.001)
        structlog.get_logger().info("seen", x=x)
        fr.add_summary("done") if x == 9 else None
        return x

    net = chain(emit(items=range(10)), slow().in_process(), slow().in_process(), Collect())
    result = fr.run(net, log_level="error")
    firings = {(e["actor"], e["firing"]): e for e in dumped(result.trace, "firing")}
    assert (result.firings, len(firings), result.summary) == (40, 40, ("done", "done"))
    for number in range(10):
        giver, taker = firings["slow", number], firings["slow_2", number]
        assert giver["start_s"] + giver["duration_s"] <= taker["start_s"]
    assert len(dumped(result.trace, "seen")) == 20


def lies_in_shared_memory(array):
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return type(array).__name__ == "mmap"


@pytest.mark.parametrize("size", [arena.SIZE, 1 << 20], ids=["roomy", "full"])
def test_arrays_cross_in_shared_memory(size, monkeypatch):
    monkeypatch.setattr(arena, "SIZE", size)

    @fr.actor(writes="x")
    def increment(x):
        x["pixels"] += 1
        return x

    items = [{"pixels": np.full((300, 300), n, np.int16)[:, :: 1 + n % 2]} for n in range(20)]
    received = [token["pixels"] for token in through(items, increment().in_process())]
    for number, (array, sent) in enumerate(zip(received, items, strict=True)):
        assert (array == number + 1).all()
        assert (sent["pixels"] == number).all()
        assert not array.flags.writeable
    assert lies_in_shared_memory(received[0])


def test_shared_memory_is_used_again():
    addresses = set()

    @fr.actor
    def look(x) -> None:
        addresses.add(x.ctypes.data)

    arrays = (np.zeros(1 << 14) for _ in range(200))
    fr.run(chain(emit(items=arrays), same().in_process(), look(), capacity=2))
    assert len(addresses) < 20


def test_an_exception_comes_back_with_its_frames():
    @fr.actor
    def invert(x):
        return 1 / (3 - x)

    with pytest.raises(fr.ActorError, match=r"invert failed in firing 3.*\n  x = 3") as caught:
        fr.run(chain(endless(), invert().in_process(), sink := Collect()), trace="t.trace")
    assert (caught.value.actor, caught.value.firing) == ("invert", 3)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert "return 1 / (3 - x)" in caught.value.__cause__.__notes__[0]
    assert sink.calls == ["start", "close"]
    assert sum(event["actor"] == "invert" for event in dumped("t.trace", "firing")) == 3


def test_a_worker_that_dies_is_reported_by_name():
    @fr.actor
    def fragile(x):
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(fr.ActorError, match="The process of fragile died: killed by SIGKILL"):
        fr.run(chain(endless(), fragile().in_process(), same().in_process(), Collect()), trace="t")
    assert dumped("t", "end")[0]["actor"] == "fragile"


class Refusal(fr.InputError):
    """Pickle cannot rebuild this, as its arguments are not those of its base."""

    def __init__(self, file, line):
        super().__init__(f"{file}:{line} is wrong.")


@fr.actor
def refuse(x):
    raise Refusal("a", x)


def test_an_exception_that_cannot_be_pickled_still_comes_back_or_is_skipped():
    with pytest.raises(fr.InputError, match="a:1 is wrong"):
        through([1], refuse().in_process())
    assert through([1], refuse().skipping(Refusal).replicated(2).in_process()) == []


def test_an_actor_in_a_worker_can_stop_the_network():
    @fr.actor
    def watch(x):
        if x == 5:
            net.stop()
        return x

    net = chain(endless(), watch().in_process(), sink := Collect(), capacity=4)
    fr.run(net)
    assert sink.items == list(range(max(6, len(sink.items))))


def test_workers_draw_different_random_numbers():
    np.random.random()
    draw = fr.actor(lambda drawn: (*drawn, np.random.random()))
    ((first, second),) = through([()], draw().in_process(), draw().in_process())
    assert first != second


def test_an_inbox_cannot_be_in_a_worker():
    with pytest.raises(fr.NetworkError, match="inbox must stay in this process"):
        fr.run(chain(fr.Inbox().in_process(), Collect()))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_output_that_a_worker_cannot_write_is_an_error():
    app = write_app("""
        from flowrt import actors

        @fr.actor
        def show(x) -> None:
            print(x)

        def network():
            net = fr.Network()
            net.connect(actors.iterate([1]), show().in_process())
            return net
    """)
    with Path("/dev/full").open("w") as full:
        assert "No space left" in flowrt("run", app, stdout=full, status=1).stderr


def test_a_token_that_cannot_cross_is_named():
    with pytest.raises(fr.ActorError, match=r"on emit\.out->same\.x cannot cross .*lock"):
        through([threading.Lock()], same().in_process())


@pytest.mark.parametrize("drop", ["oldest", "newest"])
def test_a_lossy_channel_may_cross(drop):
    class Flood(fr.Actor):
        x, out = fr.In(), fr.Out()

        @fr.action
        def flood(self, x):
            for number in range(5):
                self.out.put(5 * x + number)

    net = chain(emit(items=range(100)), flood := Flood().in_process())
    net.connect(flood, sink := Collect(), capacity=2, drop=drop)
    tokens = [t for t in dumped(fr.run(net).trace, "token") if t["actor"] == "flood"]
    assert [token["token"] for token in tokens if "dropped" not in token] == sink.items != []


def test_a_lossy_channel_that_crosses_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr("flowrt.engine.firing.channel.DEFAULT_BYTES", 8 * 4000)

    @fr.actor
    def camera():
        for number in range(100):
            yield np.full(4000, number, np.uint8)

    class Late(fr.Actor):
        """Reads the lossy channel only once a lossless one has brought everything."""

        x, all = fr.In(), fr.In()

        def __init__(self):
            self.seen, self.kept = 0, []

        @fr.action
        def count(self, all):
            self.seen += 1

        @fr.action(guard=lambda self: self.seen == 100)
        def keep(self, x):
            self.kept.append(int(x[0]))

    net = chain(source := camera().in_process(), (late := Late()).x, drop="oldest")
    net.connect(source, late.all, capacity=100)
    fr.run(net)
    assert late.kept == list(range(92, 100))


APP = """
    import os

    @fr.actor
    def spin() -> None:
        print(os.getpid(), flush=True)
        while True:
            pass

    def network():
        net = fr.Network()
        net.add(spin().in_process())
        return net
"""


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="there is no /proc")
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_no_worker_outlives_its_parent(number):
    with spawn("run", write_app(APP)) as parent:
        status = Path(f"/proc/{int(parent.stdout.readline())}/status")
        parent.send_signal(number)
        assert parent.stdout.read() == ""  # It ends once the worker has let go of the pipe.
    deadline = time.monotonic() + 30
    while status.exists() and "zombie" not in status.read_text():
        assert time.monotonic() < deadline


def test_a_workers_frames_are_told_even_if_the_exception_pickles_no_notes():
    @fr.actor
    def parse(x):
        return json.loads(x)

    with pytest.raises(fr.ActorError) as raised:
        through(["{"], parse().in_process())
    assert "return json.loads(x)" in raised.value.__cause__.__notes__[0]


def test_a_workers_unfinished_lines_are_shown(monkeypatch):
    app = """
        import sys

        @fr.actor
        def mutter():
            print("out", end="")
            print("error", end="", file=sys.stderr)
            yield from ()

        def network():
            net = fr.Network()
            net.discard(mutter().in_process().out)
            return net
    """
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with spawn("run", write_app(app), "--log-level", "error") as process:
        assert process.communicate() == ("out", "error")


def test_what_a_worker_writes_to_a_file_that_stays_open_is_kept_once():
    class Scribe(fr.Actor):
        x = fr.In()

        def start(self):
            self.own = Path("own").open("w")  # noqa: SIM115

        @fr.action
        def write(self, x):
            print(x, file=self.own)
            print(x, file=shared)

    with Path("shared").open("w") as shared:
        shared.write("before\n")
        fr.run(chain(emit(items=[1]), Scribe().in_process()))
    assert (Path("own").read_text(), Path("shared").read_text()) == ("1\n", "before\n1\n")
