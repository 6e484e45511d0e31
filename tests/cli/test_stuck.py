"""A run that is stuck: what a signal makes it say, and what `kill -9` leaves of it."""

import faulthandler
import os
import re
import signal
import time
from pathlib import Path

import pytest
from support.command import spawn, write_app
from support.parts import Collect, chain, emit

import flowrt as fr
from flowrt import profile
from flowrt.engine.debugging.inquiry import Inquiry
from flowrt.engine.lanes.life import Life
from flowrt.profile import verdict
from flowrt.trace import assembly

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="there is no SIGUSR1")

APP = """
    import itertools, os, time, trio

    def doze():
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(600)

    @fr.actor
    def numbers():
        yield from itertools.count()

    @fr.actor
    def stall(x):
        if x == 3:
            doze()
        return x

    @fr.actor(pure=True)
    def copy(x):
        return x

    @fr.actor
    def drop(x) -> None:
        pass

    @fr.actor
    async def listen():
        yield 1
        await trio.sleep(600)

    def network(*, worker: bool = False):
        net, stuck = fr.Network(), stall().in_process() if worker else stall().on_lane(0)
        net.connect(numbers().on_lane(1), stuck, capacity=2)
        net.connect(stuck, copy().replicated(2).on_lane(2), drop().on_lane(1))
        net.connect(listen().on_lane(1), drop().named("deaf").on_lane(1))
        return net
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(("asking", "options"), [("SIGUSR1", []), ("SIGQUIT", ["--worker"])])
def test_it_says_who_waits_for_whom_and_a_kill_leaves_that_in_the_trace(asking, options):
    previous = signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # A background job ignores it.
    process = spawn("run", write_app(APP), "--lanes", 8, "--trace", "t.trace", *options)
    signal.signal(signal.SIGQUIT, previous)

    def has_settled():
        actors = {own.info.name: own for own in assembly.load(Path("t.trace")).actors}
        fired = [actors[name].fired for name in ("numbers", "stall", "drop", "deaf")]
        spans = actors["stall"].spans
        return fired == [5, 3, 3, 1] and spans.end[-1] - actors["stall"].rows.end[-1] > 6e8

    def ask():
        for pid in {process.pid, stuck}:  # As a terminal does.
            os.kill(pid, getattr(signal, asking))
        lines = [process.stderr.readline().strip()]
        while not lines[-1].startswith("drop waits"):
            lines.append(process.stderr.readline().strip())
            assert lines[-1]
        return lines

    with process:
        try:
            stuck = int(process.stdout.readline())
            until(has_settled)
            said = until(lambda: (lines := ask()) and "No answer" not in lines[1] and lines)
        finally:
            process.kill()
    in_firings = sorted(line.partition(" for ")[::2] for line in said if "has been" in line)
    assert [(who, rest.partition(":  ")[2]) for who, rest in in_firings] == [
        ("listen has been in firing 1", "await trio.sleep(600)   (app.py:30)"),
        ("stall has been in firing 3", "time.sleep(600)   (app.py:7)"),
    ]
    assert {line for line in said[1:] if "has been" not in line and "deaf" not in line} == {
        "numbers waits for room on numbers.out->stall.x, which holds 2 of 2 and only stall can "
        "empty.",
        "copy waits for a token on stall.out->copy.x, which only stall can send.",
        "drop waits for a token on copy.out->drop.x, which only copy can send.",
    }
    ending = verdict.ending(profile.load("t.trace").history)
    assert "stall had been in firing 3 for" in ending or "listen had been in firing 1" in ending
    until(lambda: not is_alive(stuck))


def test_a_run_that_moves_is_not_said_to_refuse_its_tokens(monkeypatch):
    inquiries, said, make, step_aside = [], set(), Inquiry.__init__, Life._step_aside

    def ask_between_turns(life, **options):
        step_aside(life, **options)
        said.update(line for doing in inquiries[0].look().values() for line in doing.lines)

    monkeypatch.setattr(Inquiry, "__init__", lambda *own: inquiries.append(own[0]) or make(*own))
    monkeypatch.setattr(Life, "_step_aside", ask_between_turns)
    fr.run(chain(emit(items=range(9)), Collect(), capacity=2), lanes=1, trace=False)
    assert "collect is ready to fire." in said
    assert not [line for line in said if "No action" in line]


def test_a_handler_of_the_programs_own_is_left_alone(tmp_path):
    heard = []

    @fr.actor
    def signalling(x):
        signal.raise_signal(signal.SIGUSR1)
        signal.raise_signal(signal.SIGQUIT)
        return x

    previous = signal.signal(signal.SIGUSR1, lambda *_: heard.append(1))
    with (tmp_path / "stacks").open("w") as stacks:
        # Walking the frames of other threads while they run can crash Python.
        faulthandler.register(signal.SIGQUIT, stacks, all_threads=False)
        try:
            fr.run(chain(emit(items=[1]), signalling(), Collect()), trace=False)
        finally:
            faulthandler.unregister(signal.SIGQUIT)
            signal.signal(signal.SIGUSR1, previous)
    assert heard == [1]
    assert "signalling" in (tmp_path / "stacks").read_text()


def test_a_deadlock_names_a_replicated_actor_as_its_author_does():
    @fr.actor(pure=True)
    def work(x):
        return x

    @fr.actor
    def join(x, back):
        return x

    net, joining = fr.Network(), join()
    net.connect(emit(items=[1]), joining.x)
    net.connect(joining, work().replicated(2), joining.back)
    with pytest.raises(fr.Deadlock) as raised:
        fr.run(net, trace=False)
    assert str(raised.value).splitlines()[:3] == [
        "Deadlock: join and work can never fire.",
        "  join waits for a token on work.out->join.back, which only work can send.",
        "  work waits for a token on join.out->work.x, which only join can send.",
    ]


@pytest.mark.cuda
def test_a_deadlock_names_an_actor_on_the_gpu_as_its_author_does():
    @fr.actor(devices=("cuda",))
    def work(x):
        return x

    @fr.actor
    def join(x, back):
        return x

    net, joining = fr.Network(), join()
    net.connect(emit(items=[1]), joining.x)
    net.connect(joining, work(), joining.back)
    with pytest.raises(fr.Deadlock) as raised:
        fr.run(net, trace=False)
    assert str(raised.value).splitlines()[:3] == [
        "Deadlock: join and work can never fire.",
        "  join waits for a token on work.out->join.back, which only work can send.",
        "  work waits for a token on join.out->work.x, which only join can send.",
    ]
    assert not re.search("download|arrival", str(raised.value))
