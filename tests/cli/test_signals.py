import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.command import profile, spawn, write_app
from support.parts import Collect, chain, endless

import flowrt as fr

APP = """
    import itertools, sys, time
    from pathlib import Path

    @fr.actor
    def numbers(*, stuck):
        for number in itertools.count():
            if number == 5000:
                print("under way", flush=True)
                while stuck == "computing":
                    pass
                if stuck == "reading":
                    sys.stdin.buffer.read()
            yield number

    class Sink(fr.Actor):
        x = fr.In()

        def __init__(self, prints):
            self.prints, self.seen = prints, 0

        @fr.action
        def count(self, x):
            self.seen += 1
            if self.prints:
                print(x)

        def finish(self):
            Path("finished").write_text(str(self.seen))

        def close(self):
            Path("closed").touch()

    def network(*, stuck: str = "", prints: bool = False):
        net = fr.Network()
        net.connect(numbers(stuck=stuck), Sink(prints))
        return net
"""


@pytest.fixture
def start():
    started = []

    def start(*arguments):
        # An ignored SIGINT is inherited, and a shell ignores it in what it runs in the background.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(process := spawn("run", write_app(APP), *arguments))
        signal.signal(signal.SIGINT, previous)
        assert process.stdout.readline()
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize(
    ("number", "stuck", "lanes"),
    [
        (signal.SIGINT, "no", 1),
        (signal.SIGTERM, "no", 2),
        (signal.SIGHUP, "no", 2),
        (signal.SIGINT, "computing", 1),
        (signal.SIGTERM, "reading", 2),
    ],
)
def test_a_signal_stops_the_run_and_leaves_its_trace(start, number, stuck, lanes):
    process = start("--stuck", stuck, "--lanes", lanes)
    process.send_signal(number)
    assert process.wait(30) == 130
    assert "Traceback" not in process.stderr.read()
    assert (Path("closed").exists(), Path("finished").exists()) == (True, False)
    figures = profile()
    assert figures["status"] == "interrupted"
    assert figures["actors"]["numbers"]["firings"] >= 5000


def test_the_profile_of_a_stopped_run_names_a_firing_that_was_stuck(start):
    process = start("--stuck", "computing")
    time.sleep(0.2)  # With the half second that it is then given, long enough to be told of.
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert " had been in firing " in profile()["verdict"]["ending"]


def test_drain_ends_the_sources_and_lets_the_rest_finish(start):
    process = start("--on-signal", "drain", "--lanes", 2)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 0
    figures = profile()
    assert figures["status"] == "finished"
    assert int(Path("finished").read_text()) == figures["actors"]["numbers"]["firings"]


def test_a_second_signal_stops_a_drain(start):
    process = start("--on-signal", "drain", "--stuck", "computing")
    process.send_signal(signal.SIGINT)
    assert "draining" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


def test_a_terminal_that_closes_does_not_cut_a_drain_short():
    @fr.actor
    def hang_up(x):
        for _ in range(2 * (x == 0)):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGHUP)
            time.sleep(0.05)
        return x

    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may be under nohup.
    try:
        fr.run(chain(endless(), hang_up(), sink := Collect(), capacity=2), on_signal="drain")
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert sink.items[0] == 0


def test_a_closed_pipe_ends_the_run_quietly(start):
    process = start("--prints")
    process.stdout.close()
    assert process.wait(30) == 0
    assert process.stderr.read() == ""
    assert profile()["status"] == "interrupted"


def test_a_stuck_lanes_firings_reach_the_file_and_survive_a_kill(start):
    process = start("--stuck", "reading")
    deadline = time.monotonic() + 60
    while profile()["actors"]["numbers"]["firings"] < 5000:
        assert time.monotonic() < deadline
    process.kill()
    assert profile()["status"] == "truncated"


@pytest.mark.parametrize("module", ["cyclopts", "numpy._core.multiarray"])
def test_ctrl_c_during_the_imports_prints_no_traceback(module):
    program = f"""if True:
        import runpy, signal, sys

        def interrupt(event, arguments):
            if event == "import" and arguments[0] == {module!r}:
                signal.raise_signal(signal.SIGINT)

        sys.addaudithook(interrupt)
        sys.argv[1:] = ["run", "app.py"]
        runpy.run_module("flowrt", run_name="__main__")
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
