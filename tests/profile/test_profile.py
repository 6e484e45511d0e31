import functools
import time
from collections import Counter, defaultdict

import numpy as np
import pytest
import trio
from support.parts import Collect, chain, dumped, emit, same
from support.random_networks import RandomNetwork

import flowrt as fr
from flowrt.profile import compiled, load, summarise, terminal
from flowrt.trace import history
from flowrt.trace.records import State


def profiled(net, **options):
    return summarise(fr.run(net, **options).trace)


def brute_force_span(trace, case, unordered):
    """From the network's own account of who took which token, by recursion."""
    firings = {(e["actor"], e["firing"]): e["duration_s"] for e in dumped(trace, "firing")}
    causes = defaultdict(list)
    for (channel, _), (giver, taker) in case.deliveries.items():
        sender, receiver = (end.partition(".")[0] for end in channel.split("->"))
        causes[receiver, taker].append((sender, giver))
    for actor, number in firings:
        if number and actor not in unordered:
            causes[actor, number].append((actor, number - 1))

    @functools.cache
    def finish(firing):
        return firings[firing] + max(map(finish, causes[firing]), default=0)

    return max(map(finish, firings), default=0)


@pytest.mark.parametrize("seed", range(25))
def test_work_and_spans_equal_a_brute_force_reference(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(compiled, "WORTH_COMPILING", 0)
    case = RandomNetwork(seed, None)
    result = fr.run(case.net, lanes=1 + seed % 3, log_level="error")
    figures = summarise(result.trace)
    assert figures.span_s == pytest.approx(brute_force_span(result.trace, case, set()))
    assert figures.dataflow_span_s == pytest.approx(brute_force_span(result.trace, case, case.pure))
    assert figures.work_s == pytest.approx(
        sum(e["duration_s"] for e in dumped(result.trace, "firing"))
    )
    assert sum(actor.critical_s for actor in figures.actors.values()) == pytest.approx(
        figures.span_s
    )
    assert figures.span_s <= figures.wall_s == result.wall_s
    assert Counter({name: a.firings for name, a in figures.actors.items()}) == case.fired
    assert sum(lane.firings for lane in figures.lanes.values()) == figures.firings


@pytest.mark.parametrize("lanes", [1, 3])
def test_an_actors_states_tile_its_life_and_hold_its_firings(lanes):
    run = history.load(fr.run(RandomNetwork(3, 1000).net, lanes=lanes, log_level="error").trace)
    for actor in run.actors:
        spans, firings = actor.spans, actor.firings
        assert (spans.start[1:] == spans.end[:-1]).all()
        at_start = np.searchsorted(spans.start, firings.start, side="right") - 1
        assert (spans.state[at_start] == State.BUSY).all()


@fr.actor
def sleep(x, *, seconds):
    time.sleep(seconds)
    return x


def largest_state(actor):
    states = ("busy", "starved", "blocked", "queued", "awaiting")
    return max(states, key=lambda state: getattr(actor, f"{state}_s"))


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

    run = history.load(
        fr.run(chain(emit(items=range(12)), sleep(seconds=0.03), spin(), Collect())).trace
    )
    _, sleeper, spinner, _ = run.actors
    assert sleeper.spans.cpu.sum() < 0.05e9 < 0.3e9 < spinner.spans.cpu.sum()
    assert sleeper.gil_free / sleeper.gil_probes > spinner.gil_free / spinner.gil_probes


def test_channels_have_their_tokens_bytes_and_peak():
    net = chain(emit(items=[b"abcd"] * 10), relay := same(), capacity=3)
    net.connect(relay, fr.actor(take=5)(lambda x: 1)().named("five"), Collect(), capacity=5)
    channels = profiled(net, lanes=1).channels
    assert vars(channels["same.out->five.x"]) == {
        "tokens": 10,
        "bytes": 40,
        "capacity": 5,
        "peak": 5,
        "dropped": 0,
    }
    assert channels["five.out->collect.x"].peak <= 2


@pytest.mark.parametrize("items", [[], [1]])
def test_names_stay_text_in_the_report(items):
    run = load(fr.run(chain(emit(items=items).named("[red]\x1b[2J"), Collect())).trace)
    screen = terminal.report(run, 80)
    assert "[red]\\x1b[2J.out->collect.x" in screen
    assert "\x1b" not in screen
