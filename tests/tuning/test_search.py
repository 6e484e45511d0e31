"""The search, on traces from a virtual clock, so that the best plan is known."""

import dataclasses
import time
from pathlib import Path

import numpy as np
import pytest
from support.made_traces import MS, diamond, numbers, spending
from support.parts import Collect, chain
from support.small_networks import behind_the_best, small_network

import flowrt as fr
from flowrt import plans
from flowrt.engine.firing import channel
from flowrt.profile import Trace, load
from flowrt.profile.simulation import Simulator
from flowrt.profile.tuning import capacities, tuner
from flowrt.profile.tuning.search import Bounds, search

AMPLE_S = 1e6


def traced(net, plan=None, **options):
    Path("plan.toml").write_text(plans.as_toml(plan or plans.Plan()))
    return load(fr.run(net, plan="plan.toml", **options).trace).history


def seconds(history):
    return (history.extent[1] - history.extent[0]) / 1e9


def tuned(history, **bounds):
    return tuner.from_trace(Trace(history), Bounds(**bounds), time.monotonic() + AMPLE_S)


@pytest.mark.parametrize(("seed", "lanes"), [(0, 2), (1, 2), (2, 3)])
def test_its_placement_is_within_3_percent_of_the_best_of_all(clock, seed, lanes):
    history = traced(small_network(seed, lambda ms: clock.skip(int(ms * MS))), lanes=1)
    assert behind_the_best(history, lanes) <= 0.03


def test_only_pure_actors_are_replicated(clock):
    found = tuned(diamond(clock, lanes=1, pure=False).history).chosen
    assert (found.plan.replicas, found.predicted_s) == ({}, pytest.approx(0.202, rel=0.01))
    assert len(set(found.plan.placement.values())) == 2


def test_equal_stages_grow_together_and_the_engine_bears_the_plan_out(clock, monkeypatch):
    monkeypatch.setattr("flowrt.profile.tuning.search._TRIES", 20)

    def net():
        stages = (spending(clock, name, 12, pure=True) for name in ("one", "two"))
        return chain(numbers(count=24), *stages, Collect())

    history = traced(net(), lanes=2)
    found = tuned(history, lanes=4).chosen
    assert min(found.plan.replicas.get(name, 1) for name in ("one", "two")) >= 2
    real = traced(net(), found.plan)
    assert real.lanes == 4
    assert seconds(real) < 0.65 * seconds(history)


def bursty(clock, capacity):
    """A queue of about ten lets the two overlap."""
    read = spending(clock, "read", lambda x: 30 if x % 10 == 0 else 1)
    write = spending(clock, "write", lambda x: 30 if x[0] % 10 == 5 else 1)
    widen = fr.actor(lambda x: np.full(125, x))().named("widen")
    return chain(numbers(count=40), read, widen, write, Collect(), capacity=capacity)


def test_it_recovers_from_a_bad_plan_and_keeps_the_rest_of_it(clock):
    best = plans.Plan(placement={"numbers": 0, "read": 0, "widen": 0, "write": 1, "collect": 1})
    bad = plans.Plan(
        lanes=1,
        capacity={"widen.out->write.x": 1, "read.out->widen.x": 1, "numbers.out->read.x": 2},
    )
    result = tuned(traced(bursty(clock, None), bad))
    found, just_enough = result.chosen, result.curve[-1].capacity
    assert found.plan.capacity["numbers.out->read.x"] == 2
    queue = "widen.out->write.x", "read.out->widen.x"
    assert sum(map(just_enough.get, queue)) < 16
    assert max(map(found.plan.capacity.get, queue)) == 2 * max(map(just_enough.get, queue))
    fastest = seconds(traced(bursty(clock, None), best))
    assert 0.95 * seconds(traced(bursty(clock, None), found.plan)) < fastest


def test_headroom_costs_a_channel_4_mb_at_the_most(clock):
    widen = fr.actor(lambda x: np.empty(3 << 19, np.uint8))().named("widen")
    history = traced(chain(numbers(count=12), widen, fr.actor(lambda x: 0)(), Collect()), lanes=1)
    channels = capacities.Channels(history, time.monotonic() + AMPLE_S)
    assert channels.doubled(np.array([5, 5, 10])).tolist() == [10, 7, 12]


def test_large_tokens_get_room_only_as_far_as_they_stay_in_the_cache(clock, monkeypatch):
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    read = spending(clock, "read", lambda x: 5 if x % 32 == 0 else 0.1)
    fill = fr.actor(lambda x: np.empty(2 << 20, np.uint8))().named("fill")
    use = fr.actor(lambda x: clock.skip(MS // 2) or 0)().named("use")
    net = chain(numbers(count=96), read, fill, use, Collect(), capacity=1)
    found = tuned(traced(net, lanes=1), lanes=2).chosen
    assert 1 < found.plan.capacity["fill.out->use.x"] <= 4


def test_the_curve_trades_memory_for_time_and_a_bound_picks_from_it(clock):
    history = traced(bursty(clock, 64), lanes=1)
    curve = tuned(history, lanes=2).curve
    assert set(curve[0].capacity.values()) == {1}
    assert len(curve) > 2
    assert (np.diff([room.bytes for room in curve]) > 0).all()
    assert (np.diff([room.predicted_s for room in curve]) < 0).all()
    plan = tuned(history, lanes=2, memory=curve[1].bytes).chosen.plan
    real = traced(bursty(clock, 64), plan)
    assert sum(c.info.capacity * c.bytes / c.sent for c in real.channels) <= curve[1].bytes
    assert seconds(real) == pytest.approx(curve[1].predicted_s, rel=0.03)
    with pytest.raises(fr.InputError, match=f"--memory of at least {curve[0].bytes}"):
        tuned(history, memory=curve[0].bytes - 1)


def test_what_is_as_good_as_can_be_is_left_alone(clock):
    found = tuned(diamond(clock, pure=False).history)
    assert (found.chosen.plan, found.chosen.predicted_s) == (plans.Plan(), found.before_s)


@pytest.mark.parametrize(("lanes", "expected"), [(None, 4), (2, 2), (1, 0)])
def test_plain_python_goes_to_processes(clock, lanes, expected):
    history = traced(chain(numbers(count=24), spending(clock, "parse", 20, pure=True), Collect()))
    simulator = Simulator(history)

    def computing(part):
        rows = part.rows.copy()
        rows["computing"], rows["asleep"] = part.rows["asleep"], 0
        return dataclasses.replace(part, rows=rows)

    model = simulator.model.changed(computing).with_actors(slice(None), gil_share=1)
    simulator.model = dataclasses.replace(model, cores=4, has_gil=True)
    plan = search(history, simulator, Bounds(lanes), AMPLE_S).proposals[0].plan
    assert plan.replicas.get("parse", 1) * plan.process.get("parse", False) == expected


def test_with_no_time_it_still_answers(clock):
    found = tuner.from_trace(diamond(clock, lanes=1), Bounds(), 0)
    assert found.chosen.predicted_s < 0.7 * found.before_s


def test_ample_room_is_the_engines():
    assert capacities.DEFAULT_TOKENS == channel.DEFAULT_TOKENS
    assert capacities.DEFAULT_BYTES == channel.DEFAULT_BYTES


def test_large_tokens_are_also_tried_with_little_room_but_never_chosen_unproven(clock):
    fill = fr.actor(lambda x: np.zeros(100_000))().named("fill")
    stages = spending(clock, "one", 5), spending(clock, "two", 5)
    found = tuned(traced(chain(numbers(count=20), fill, *stages, Collect()), lanes=1), lanes=2)
    lean = {own.label: own.plan.capacity for own in found.candidates if own.plan.capacity}
    assert list(lean) == ["2 lanes and less capacity", "1 lane and less capacity"]
    assert lean["1 lane and less capacity"]["fill.out->one.x"] == 1
    assert (found.chosen.label, found.chosen.plan.capacity) == ("2 lanes", {})
