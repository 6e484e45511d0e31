import itertools
import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import trio
from support.parts import Collect, chain, emit, same
from support.random_networks import RandomNetwork
from support.virtual_time import VirtualTime

import flowrt as fr
from flowrt import actors
from flowrt.profile import compiled, load, summarise, terminal
from flowrt.trace import assembly
from flowrt.trace.records import State

STATES = ("busy", "starved", "blocked", "queued", "awaiting")


def profiled(net, **options):
    return summarise(fr.run(net, **options).trace)


@pytest.mark.parametrize("lanes", [1, 3])
def test_an_actors_states_tile_its_life_and_hold_its_firings(lanes):
    run = assembly.load(fr.run(RandomNetwork(3, 1000).net, lanes=lanes, log_level="error").trace)
    for actor in run.actors:
        spans, firings = actor.spans, actor.firings
        assert (spans.start[1:] == spans.end[:-1]).all()
        at_start = np.searchsorted(spans.start, firings.start, side="right") - 1
        assert (spans.state[at_start] == State.BUSY).all()


@pytest.mark.parametrize("lanes", [1, 3])
def test_a_lane_has_one_busy_actor_at_a_time(lanes):
    run = assembly.load(fr.run(RandomNetwork(4, 8).net, lanes=lanes, log_level="error").trace)
    busy = sorted(
        span
        for a in run.actors
        for *span, state in zip(a.span_lane, a.spans.start, a.spans.end, a.spans.state, strict=True)
        if state == State.BUSY
    )
    for (lane, _, end), (next_lane, start, _) in itertools.pairwise(busy):
        assert lane != next_lane or end <= start


@pytest.mark.parametrize("lanes", [1, 3])
def test_the_states_add_up_to_a_lifetime_by_the_actors_own_clock(lanes):
    lives = {}

    class Stage(fr.Actor):
        x, out = fr.In(), fr.Out()

        def __init__(self, name, seconds):
            self.label, self.seconds = name, seconds

        @fr.action
        async def work(self, x):
            time.sleep(self.seconds)
            await trio.sleep(self.seconds)
            self.out.put(x)

        def finish(self):
            lives[self.label] = time.perf_counter()
            self.out.put(-1)

    @fr.actor
    def source():
        lives["all"] = time.perf_counter()
        yield from range(40)

    stages = [Stage(name, ms / 1000).named(name) for name, ms in zip("abc", (1, 5, 2), strict=True)]
    figures = profiled(chain(source(), *stages, Collect(), capacity=2), lanes=lanes)
    for name in "abc":
        total = sum(getattr(figures.actors[name], f"{state}_s") for state in STATES)
        assert total == pytest.approx(lives[name] - lives["all"], rel=0.01)


@fr.actor
def sleep(x, *, seconds):
    time.sleep(seconds)
    return x


def largest_state(actor):
    return max(STATES, key=lambda state: getattr(actor, f"{state}_s"))


def test_each_kind_of_wait_is_told_apart():
    @fr.actor
    async def wait(x):
        await trio.sleep(0.02)
        return x

    figures = profiled(chain(emit(items=range(12)), wait(), Collect(), capacity=1), lanes=3)
    assert list(map(largest_state, figures.actors.values())) == ["blocked", "awaiting", "starved"]
    assert figures.bottleneck == "wait"

    source, net = emit(items=range(8)), fr.Network()
    for seconds in (0.01, 0.03):
        net.connect(source, stage := sleep(seconds=seconds))
        net.discard(stage)
    both = profiled(net, lanes=1).actors
    assert (largest_state(both["sleep"]), largest_state(both["sleep_2"])) == ("queued", "busy")


def test_sleeping_is_told_from_computing():
    @fr.actor
    def spin(x):
        until = time.thread_time() + 0.03
        while time.thread_time() < until:
            pass
        return x

    run = assembly.load(
        fr.run(chain(emit(items=range(12)), sleep(seconds=0.03), spin(), Collect())).trace
    )
    _, sleeper, spinner, _ = run.actors
    assert sleeper.spans.cpu.sum() < 0.05e9 < 0.3e9 < spinner.spans.cpu.sum()
    assert sleeper.gil_free / sleeper.gil_probes > spinner.gil_free / spinner.gil_probes


def test_channels_have_their_tokens_bytes_and_peak():
    net = chain(emit(items=[b"abcd"] * 10), relay := same(), capacity=3)
    net.connect(relay, fr.actor(take=5)(lambda x: 1)().named("five"), Collect(), capacity=5)
    channels = profiled(net, lanes=1).channels
    full = channels["same.out->five.x"]
    assert (full.tokens, full.bytes, full.capacity, full.peak, full.dropped) == (10, 40, 5, 5, 0)
    assert channels["five.out->collect.x"].peak <= 2


@pytest.mark.parametrize("items", [[], [1]])
def test_names_stay_text_in_the_report(items):
    run = load(fr.run(chain(emit(items=items).named("[red]\x1b[2J"), Collect())).trace)
    screen = terminal.report(run, width=80)
    assert "[red]\\x1b[2J.out->collect.x" in screen
    assert "\x1b" not in screen


def test_waits_are_followed_past_the_actors_that_only_pass_them_on():
    net = chain(emit(items=range(15)), same(), sleep(seconds=0.02), same(), Collect(), capacity=1)
    cause = profiled(net, lanes=5).causes[0]
    assert (cause.actor, cause.doing) == ("sleep", "busy")
    assert set(cause.held_up_s) == {"emit", "same", "same_2", "collect"}

    cause = profiled(chain(emit(items=range(6)), actors.throttle(20), same(), Collect())).causes[0]
    assert (cause.actor, cause.doing) == ("throttle", "timer")


def test_an_input_that_has_ended_is_not_blamed_for_a_wait():
    class Reader(fr.Actor):
        header, body = fr.In(), fr.In()

        @fr.action
        def begin(self, header):
            pass

        @fr.action
        def read(self, body):
            pass

    net, reader = fr.Network(), Reader()
    net.connect(emit(items=[0]).named("once"), reader.header)
    net.connect(emit(items=range(15)), sleep(seconds=0.02), reader.body)
    cause = profiled(net, lanes=4).causes[0]
    assert (cause.actor, cause.doing, [*cause.held_up_s]) == ("sleep", "busy", ["reader"])


def test_fixed_rates_are_told_from_those_that_depend_on_the_data():
    def keep(name, condition):
        return fr.actor(lambda x: x if condition(x) else None)().named(name)

    third, squares = keep("third", lambda x: x % 3 == 0), keep("squares", lambda x: x**0.5 % 1 == 0)
    pairs = fr.actor(take=2)(lambda x: x[0])().named("pairs")
    figures = profiled(chain(emit(items=range(3000)), third, pairs, squares, same(), Collect()))
    assert figures.fixed_rate == [["emit", "third", "pairs"], ["same", "collect"]]


def test_firings_are_too_small_where_the_runtime_costs_as_much(monkeypatch):
    clock = VirtualTime(monkeypatch)

    def stage(name, nanoseconds):
        return fr.actor(lambda x: clock.skip(nanoseconds) or x)().named(name)

    net = chain(emit(items=range(1000)), stage("tiny", 400), stage("worthy", 5000), Collect())
    assert profiled(net, lanes=1).too_small == {"tiny": pytest.approx(400e-9, rel=0.01)}


def test_the_report_on_a_large_network_stays_short():
    run = load(fr.run(chain(emit(items=range(5)), *(same() for _ in range(150)), Collect())).trace)
    lines = terminal.report(run, width=100).splitlines()
    assert len(lines) < 70
    assert "... and 137 more rows, which --json has." in lines


def test_a_small_trace_needs_no_numba():
    trace = fr.run(chain(emit(items=range(50)), same(), Collect())).trace
    program = f"""if True:
        import sys
        from flowrt.cli import main
        main(["profile", "{trace}", "--latency", "--dependencies", "all"])
        main(["profile", "{trace}"])
        assert "numba" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_a_second_process_compiles_nothing():
    """Whatever its trace, and however much it has replayed in plain Python."""
    for count in (50, 70):
        trace = fr.run(chain(emit(items=range(count)), same(), Collect())).trace
        program = f"""if True:
            from flowrt.cli import main
            from flowrt.profile import compiled
            main(["profile", "{trace}"])
            compiled.WORTH_COMPILING = 0
            main(["profile", "{trace}", "--latency", "--dependencies", "all", "--html", "all.html"])
            main(["tune", "{trace}", "--time-limit", "1"])
        """
        done = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert b"predicted" in done.stdout + done.stderr
    assert b"Compiling" not in done.stderr


def test_a_wait_for_the_compiler_is_explained_once_and_only_if_there_is_one(capsys, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", ".")
    Path("passes.py").write_text("def one(x): return x + 1\ndef two(x): return x + 2\n")
    passes = runpy.run_path("passes.py", run_name=__name__)
    for lines in (1, 0):
        compiled._say_once.cache_clear()
        assert [compiled.jit(passes[name])(1) for name in ("one", "two")] == [2, 3]
        assert capsys.readouterr().err.count("the first time only") == lines
