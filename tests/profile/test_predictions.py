"""Predictions whose right answers can be worked out by hand."""

import math
from pathlib import Path

import numpy as np
import pytest
import trio
from support.made_traces import MS, diamond, numbers, prompt_clock, spending
from support.parts import Collect, chain, emit, same
from support.random_networks import RandomNetwork

import flowrt as fr
from flowrt import actors
from flowrt.profile import compiled, load, predict
from flowrt.profile.simulation import (
    Change,
    Simulator,
    calibration,
    curves,
    excerpt,
    model,
    processes,
    tables,
)
from flowrt.profile.simulation.change import changed
from flowrt.profile.simulation.tables import table

pytestmark = pytest.mark.usefixtures("in_plain_python")


def about(ms):
    return pytest.approx(ms / 1000, rel=0.01)


@pytest.mark.parametrize("traced_lanes", [1, 4])
def test_the_diamond_comes_out_as_worked_by_hand(clock, traced_lanes):
    trace = diamond(clock, lanes=traced_lanes)
    assert predict(trace, lanes=1).wall_s == about(20 * 16)
    assert predict(trace, lanes=4).wall_s == about(20 * 10 + 2)
    assert predict(trace, lanes=4, speedup={"right": 2}).wall_s == about(20 * 5 + 2)
    for change in ({"speedup": {"right": 10}}, {"speedup": {"right": math.inf}}):
        found = predict(trace, lanes=4, **change)
        assert (found.wall_s, found.limit) == (about(20 * 4 + 2), "left")


def test_the_search_pairs_the_lighter_actors_and_uses_no_lane_in_vain(clock):
    trace = diamond(clock, lanes=1)
    two, many = (predict(trace, lanes=lanes) for lanes in np.array([2, 5000]))
    assert two.placement["left"] == two.placement["join"] != two.placement["right"]
    assert (two.wall_s, many.wall_s) == (about(202), about(202))
    assert many.lanes <= 3
    assert (many.cores, predict(trace, lanes=5000, cores=2).cores) == (5000, 2)


def test_replicas_are_predicted_as_the_engine_runs_them(clock):
    # Replicas that end at one instant race for the next job, so real runs differ by up to a job.
    # The run is long enough for that to be well within the tolerance.
    one, two, four = (diamond(clock, replicas=count, count=100) for count in (1, 2, 4))
    for traced, count, real in ((one, 2, two), (two, 4, four), (four, 1, one)):
        seats = {name: actor.lane for name, actor in real.summary.actors.items()}
        found = predict(traced, replicate={"right": count}, placement=seats)
        assert found.wall_s == pytest.approx(real.summary.wall_s, rel=0.05)
        assert found.placement.keys() == real.summary.actors.keys()
    assert predict(two, speedup={"right": 10}).limit == "left"


def test_a_network_with_a_deal_and_a_merge_is_not_taken_for_replicas(clock):
    table = fr.Network().named("table")
    deal, merge = (spending(clock, name, 10) for name in ("deal", "merge"))
    table.connect(deal, merge)
    table.expose(x=deal.x, out=merge.out)
    trace = fr.run(chain(emit(items=range(10)), table, Collect()), lanes=1).trace
    assert predict(trace, speedup={"table": 2}).wall_s == about(100)
    with pytest.raises(fr.InputError, match="table is a network"):
        predict(trace, replicate={"table": 2})


def test_capacity_lets_two_bursty_stages_overlap(clock):
    def run(capacity):
        read = spending(clock, "read", lambda x: 30 if x % 10 == 0 else 1).on_lane(0)
        write = spending(clock, "write", lambda x: 30 if x % 10 == 5 else 1).on_lane(1)
        net = chain(
            numbers(count=40).on_lane(0), read, write, Collect().on_lane(1), capacity=capacity
        )
        return load(fr.run(net, lanes=2).trace)

    narrow, wide = run(1), run(40)
    assert wide.summary.wall_s < 0.7 * narrow.summary.wall_s
    assert predict(narrow, capacity={"*": 40}).wall_s == about(1000 * wide.summary.wall_s)
    assert predict(wide, capacity={"*": 1}).wall_s == about(1000 * narrow.summary.wall_s)


def test_a_process_pays_for_what_its_tokens_are_made_of(clock):
    def added_ms(token):
        net = chain(emit(items=[token] * 10), spending(clock, "work", 1), Collect(), capacity=1)
        simulator = Simulator(load(fr.run(net, lanes=1).trace).history)
        far, outcome = simulator.replay(Change(in_process=["work"], adds_lanes=True))
        back = changed(far, Change(in_thread=["work"]), simulator.header)
        assert (back.workers, back.run().own_time) == (set(), pytest.approx([0, 10 * MS, 0], abs=9))
        return (outcome.own_time.sum() - simulator.unchanged.own_time.sum()) / MS

    # Both have 16,000 bytes. Each of ten tokens is packed twice, and unpacked twice.
    plain, pairs = added_ms(np.zeros(2000)), added_ms([(n, n) for n in range(1000)])
    assert plain < 1
    assert pairs - plain == pytest.approx(20 * 1000 * (490 + 2 * 65) / MS, rel=0.05)


def test_another_process_hears_of_tokens_and_room_only_as_a_burst_ends(clock, monkeypatch):
    for cost in ("TOKEN_NS", "BYTE_NS", "MESSAGE_NS"):
        monkeypatch.setattr(processes, cost, 0)
    stages = spending(clock, "one", 0.2).on_lane(0), spending(clock, "two", 0.2).on_lane(1)
    net = chain(numbers(count=100).on_lane(0), *stages, capacity=2)
    net.discard(stages[1].out)
    trace = load(fr.run(net, lanes=2).trace)
    # As threads they overlap. As processes, each waits while the other does its two.
    assert trace.summary.wall_s == about(20.2)
    assert predict(trace, in_process=["two"]).wall_s == about(40)


def test_too_little_room_is_a_deadlock():
    @fr.actor(take={"a": 4, "b": 4})
    def both(a, b) -> None:
        pass

    net, source, end = fr.Network(), emit(items=range(8)), both()
    net.connect(source, same(), end.a)
    net.connect(source, fr.actor(take=8, give=8)(lambda x: x)().named("gather"), end.b)
    trace = load(fr.run(net).trace)
    assert predict(trace, capacity={"emit.out->same.x": 4, "same.out->both.a": 4}).wall_s < math.inf
    assert (
        predict(trace, capacity={"emit.out->same.x": 3, "same.out->both.a": 4}).wall_s == math.inf
    )


def side_by_side(*stages, cores=2, has_gil=True, crowding=0):
    """The ms in which independent actors, each (ms computing, share under the GIL, ms asleep),
    get through 20 firings on lanes of their own."""
    computing, share, asleep = np.array(stages, float).T
    count, lanes = len(stages), np.arange(len(stages))
    part = tables.Workload(
        table(
            tables.ACTOR, count, row=lanes, stop_row=lanes + 1, lane=lanes, scale=1, gil_share=share
        ),
        table(tables.CHANNEL, 0),
        table(tables.ROW, count, firings=20, computing=computing * MS, asleep=asleep * MS),
        table(tables.FLOW, 0),
        traced_ns=1,
        stands_for_ns=1,
    )
    names = list(map(str, lanes))
    machine = model.Model(names, [part], [], count, frozenset(), cores, has_gil, 0, 0, crowding)
    return machine.replay(part).ends / MS


def test_lanes_share_the_gil_and_the_cores_but_not_their_sleep():
    python, kernel, sleeper = (10, 1, 0), (10, 0, 0), (0, 1, 10)
    assert side_by_side(python, python).max() == pytest.approx(400)
    assert side_by_side(python, python, has_gil=False) == pytest.approx([200, 200])
    assert side_by_side(kernel, kernel) == pytest.approx([200, 200])
    assert side_by_side(kernel, kernel, kernel) == pytest.approx([300] * 3)
    assert side_by_side(*[sleeper] * 5, cores=1) == pytest.approx([200] * 5)


def test_only_threads_that_outnumber_the_cores_are_crowded():
    kernel = (10, 0, 0)
    assert side_by_side(kernel, kernel, crowding=0.1) == pytest.approx([200] * 2)
    assert side_by_side(kernel, kernel, kernel, crowding=0.1) == pytest.approx([330] * 3)


def ping_pong(clock, ms):
    net, there, back = fr.Network(), spending(clock, "there", ms), spending(clock, "back", ms)
    net.connect(there, back, limit := actors.take(400))
    net.connect(back, there, initial=[0])
    net.discard(limit)
    return net


APART = {"there": 0, "back": 1, "take": 1}


@pytest.mark.parametrize(("ms", "waking_ms"), [(0.1, 0.03 + 0.09 * 0.26), (2, 0.12)])
def test_a_lane_is_slower_to_wake_the_longer_it_was_idle(clock, monkeypatch, ms, waking_ms):
    history = load(fr.run(ping_pong(clock, ms), lanes=1).trace).history
    monkeypatch.setattr(calibration, "WAKING_NS", 30_000)
    monkeypatch.setattr(calibration, "_WARMING", 0)
    found = Simulator(history).predict(Change(placement=APART))
    assert found.wall_s == pytest.approx(found.before_s * (1 + waking_ms / ms), rel=0.06)
    assert found.wall_s > found.before_s * (1 + 0.9 * waking_ms / ms)


@pytest.mark.parametrize(("ms", "cold_ms"), [(0.5, 0.56), (0.02, 0.04)])
def test_a_woken_thread_computes_for_longer_but_at_most_twice(clock, monkeypatch, ms, cold_ms):
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    history = load(fr.run(ping_pong(clock, ms), lanes=1).trace).history
    monkeypatch.setattr(calibration, "WAKING_NS", 30_000)
    simulator = Simulator(history)
    _, apart = simulator.replay(Change(placement=APART))
    longer = apart.computing.sum() / simulator.unchanged.computing.sum()
    assert longer == pytest.approx(cold_ms / ms, rel=0.01)


def large_tokens(clock, monkeypatch, size, capacity):
    """On one lane, `use` computes for 0.5 ms on each of 64 arrays."""
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    make = fr.actor(lambda x: np.empty(size, np.uint8))().named("make")
    use = spending(clock, "use", 0.5)
    net = chain(numbers(count=64), make, use, fr.actor(lambda x: 0)(), Collect(), capacity=capacity)
    return Simulator(load(fr.run(net, lanes=1).trace).history)


@pytest.mark.parametrize(("mb", "fetching_ms"), [(1, 0.08), (4, 0.32), (8, 0.5)])
def test_a_token_in_another_cores_cache_takes_time_to_fetch(clock, monkeypatch, mb, fetching_ms):
    simulator = large_tokens(clock, monkeypatch, mb * 10**6, capacity=1)
    found = simulator.predict(Change(placement={"numbers": 1, "make": 1}))
    assert found.before_s == about(64 * 0.5)
    assert found.wall_s == about(64 * (0.5 + fetching_ms))


@pytest.mark.parametrize(("capacity", "from_memory"), [(8, 0), (16, 1 / 2), (64, 7 / 8)])
def test_a_backlog_beyond_the_cache_comes_from_memory(clock, monkeypatch, capacity, from_memory):
    simulator = large_tokens(clock, monkeypatch, 1 << 20, capacity=1)
    found = simulator.predict(Change(capacity={"*": capacity}))
    assert found.wall_s == about(64 * (0.5 + from_memory * 0.17 * 2**20 / MS))


def test_a_backlog_that_the_trace_has_paid_for_is_not_charged_again(clock, monkeypatch):
    simulator = large_tokens(clock, monkeypatch, 1 << 20, capacity=64)
    assert simulator.as_traced.replay_error == pytest.approx(0, abs=0.01)
    found = simulator.predict(Change(capacity={"*": 8}))
    assert found.wall_s == about(64 * (0.5 - 7 / 8 * 0.17 * 2**20 / MS))


def test_wake_ups_that_the_trace_has_paid_for_are_not_charged_again(clock, monkeypatch):
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    Path("apart.toml").write_text('[placement]\n0 = ["there"]\n1 = ["back", "take"]')
    history = load(fr.run(ping_pong(clock, 0.5), plan="apart.toml").trace).history
    traced = Simulator(history).unchanged.computing.sum()
    monkeypatch.setattr(calibration, "WAKING_NS", 30_000)
    simulator = Simulator(history)
    assert simulator.unchanged.computing.sum() == pytest.approx(traced, rel=0.02)
    assert simulator.replay(Change(lanes=1))[1].computing.sum() < 0.9 * traced


def test_one_lane_is_spared_the_time_that_a_replay_cannot_account_for(clock):
    history = diamond(clock).history
    first, last = history.extent
    vars(history)["extent"] = first, last + 50 * MS
    simulator = Simulator(history)
    assert simulator.as_traced.wall_s == about(252)
    assert simulator.predict(Change(lanes=1)).wall_s == about(20 * 16)


def test_a_sleeper_waits_a_switch_interval_beside_plain_python():
    assert side_by_side((0, 1, 2), (100, 1, 0))[0] == pytest.approx(20 * (2 + 5), rel=0.05)


def test_calls_that_await_overlap_on_one_lane():
    @fr.actor(pure=True)
    async def fetch(x):
        await trio.sleep(0.02)
        return x

    trace = load(fr.run(chain(emit(items=range(12)), fetch(), Collect())).trace)
    found = predict(trace, replicate={"fetch": 4})
    assert len({found.placement[f"fetch[{number}]"] for number in range(4)}) == 1
    part = Simulator(trace.history).model.parts[0]
    assert part.rows["awaiting"].sum() > 0.9 * 12 * 20 * MS
    assert found.wall_s < found.before_s - 0.1


def test_a_timer_keeps_its_pace_however_fast_the_rest():
    trace = load(fr.run(chain(emit(items=range(5)), actors.throttle(20), Collect())).trace)
    assert predict(trace, speedup={"emit": 100, "throttle": 100}).wall_s > 0.15


def test_a_long_run_is_predicted_from_a_sample(clock, monkeypatch):
    monkeypatch.setattr(excerpt, "MOST_RECORDS", 400)
    stages = spending(clock, "one", 1), spending(clock, "two", 3)
    trace = load(fr.run(chain(numbers(count=400), *stages, Collect(), capacity=2), lanes=1).trace)
    found = predict(trace, speedup={"two": 3})
    assert found.replayed_share < 0.25
    assert found.wall_s == pytest.approx(0.8, rel=0.05)


def test_a_replay_that_would_take_too_long_is_extrapolated(clock, monkeypatch):
    trace = load(
        fr.run(
            chain(numbers(count=300), spending(clock, "one", 1), Collect(), capacity=1), lanes=1
        ).trace
    )
    simulator = Simulator(trace.history)
    monkeypatch.setattr(model, "MOST_STEPS", simulator.unchanged.steps // 3)
    found = simulator.predict(Change(speedup={"one": 2}))
    assert found.replayed_share < 0.4
    assert found.wall_s == pytest.approx(0.15, rel=0.05)


@pytest.mark.parametrize("seed", [0, 3, 4, 5])
def test_any_network_replays_to_its_end_whatever_the_change(seed):
    history = load(fr.run(RandomNetwork(seed, capacity=None).net, lanes=1 + seed % 3).trace).history
    simulator = Simulator(history)
    for change in (Change(lanes=1), Change(lanes=3), Change(capacity={"*": 5000})):
        assert 0 < simulator.predict(change, search_steps=0).wall_s < math.inf


def test_compiled_replays_are_those_of_plain_python(monkeypatch):
    with monkeypatch.context() as patch:  # Compiled code would keep the patched constants.
        history = diamond(prompt_clock(patch)).history
    simulator = Simulator(history)
    changes = [Change(lanes=2), Change(replicate={"right": 3}, capacity={"*": 2}, cores=1)]
    plain = [simulator.predict(change) for change in changes]
    monkeypatch.setattr(compiled, "WORTH_COMPILING", 0)
    for change, expected in zip(changes, plain, strict=True):
        found = simulator.predict(change)
        assert (found.wall_s, found.placement) == (
            pytest.approx(expected.wall_s),
            expected.placement,
        )


def test_curves_begin_at_the_run_and_end_at_the_next_limit(clock):
    by_kind = {(own.kind, own.actor): own.wall_s for own in curves(diamond(clock))}
    assert by_kind["speedup", "right"][0] == about(202)
    assert by_kind["speedup", "right"][-1] == about(82)
    assert by_kind["speedup", "join"][-1] == about(200)
    assert by_kind["lanes", None][:2] == [about(320), about(202)]
    assert by_kind["replicas", "right"][-1] == about(82)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"speedup": {"saem": 2}}, "no actor 'saem'. Did you mean 'same'"),
        ({"speedup": {"same": 0}}, "a factor above 0"),
        ({"speedup": {"same": math.nan}}, "a factor above 0"),
        ({"replicate": {"emit": 2}}, "no input to share out"),
        ({"replicate": {"same": 10**6}}, "from 1 to 1,024"),
        ({"capacity": {"emit.out-": 2}}, "put it in quotes"),
        ({"capacity": {"*": 0}}, "from 1 up"),
        ({"capacity": 0}, "from 1 up"),
        ({"lanes": 0}, "number of lanes"),
        ({"cores": -1}, "number of cores"),
        ({"placement": {"same": -1}}, "A lane is"),
        ({"placement": {"same": 1}, "lanes": 1}, "Leave it out, or `placement`"),
        ({"in_process": ["saem"], "nodes": 2}, "no actor 'saem'"),
    ],
)
def test_a_change_that_makes_no_sense_is_refused(change, message):
    trace = fr.run(chain(emit(items=range(3)), same(), Collect())).trace
    with pytest.raises(fr.InputError, match=message):
        predict(trace, **change)
