import re
from dataclasses import replace

import numpy as np
import pytest
from support.made_traces import MS, diamond, numbers, spending
from support.parts import Collect, chain, emit

import flowrt as fr
from flowrt import actors
from flowrt.profile import Trace, answers, load, predict
from flowrt.profile.terminal import verdict_lines
from flowrt.profile.verdict import verdict
from flowrt.trace.columns import NO_CHANNEL, Spans
from flowrt.trace.records import State

pytestmark = pytest.mark.usefixtures("in_plain_python")


def test_it_names_the_cause_and_the_best_changes(clock):
    assert verdict_lines(verdict(diamond(clock)), 100)[:6] == [
        "right limits this run: it is busy 99% of the time, and join is starved by it.",
        "  right twice as fast   0.20 s -> 0.10 s",
        "  right replicated x3   0.20 s -> 82 ms    then left limits it",
        "  more capacity         no gain",
        "",
        "For right replicated x3: right.replicated(3), without --lanes 4",
    ]


def test_an_actor_that_may_keep_state_is_not_to_be_replicated(clock):
    judged = verdict(diamond(clock, pure=False))
    assert not any(advice.change.replicate for advice in judged.changes)
    assert judged.notes[0].startswith("right is not declared pure.")


def test_a_crowded_lane_gets_a_placement_that_can_be_typed_in(clock):
    judged = verdict(diamond(clock, lanes=1, pure=False))
    assert judged.headline.startswith("Lane 0 limits this run")
    (advice,) = [own for own in judged.changes if own.change.placement]
    assert advice.after_s == pytest.approx(0.202, rel=0.01)
    assert advice.how.startswith("--lanes ")
    assert ".on_lane(1) for left" in advice.how


def test_only_the_channel_that_matters_is_to_be_widened(clock):
    read = spending(clock, "read", lambda x: 30 if x % 10 == 0 else 1).on_lane(0)
    write = spending(clock, "write", lambda x: 30 if x % 10 == 5 else 1).on_lane(1)
    net = chain(numbers(count=40).on_lane(0), read, write, Collect().on_lane(1), capacity=1)
    judged = verdict(load(fr.run(net, lanes=2).trace))
    assert judged.headline.startswith("Small capacities limit this run")
    advice = judged.changes[1]
    assert (advice.gains, advice.how) == (True, "capacity=16 on read.out->write.x")


def test_plain_python_is_to_be_replicated_in_processes(clock, monkeypatch):
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    monkeypatch.setattr("flowrt.engine.outcome.cores", lambda: 4)
    monkeypatch.setattr(
        "flowrt.engine.lanes.supervisor.Supervisor._probe_gil", lambda *_, **__: None
    )
    net = chain(numbers(count=40), spending(clock, "parse", 20, pure=True), Collect())
    trace = load(fr.run(net, lanes=1).trace)
    if not trace.history.header.machine.has_gil:
        pytest.skip("threads are enough without a GIL")
    assert predict(trace, replicate={"parse": 4}, lanes=5).wall_s >= 0.8
    assert verdict(trace).changes[1].how == "parse.replicated(4).in_process(), without --lanes 1"


@pytest.mark.parametrize(("free", "replicated_s"), [(0, 0.8), (45, 0.4)])
def test_time_off_the_core_is_sleep_unless_the_gil_was_held(clock, monkeypatch, free, replicated_s):
    """On a loaded machine plain Python is off its core too, but takes the GIL with it."""
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now // 4)
    net = chain(numbers(count=40), spending(clock, "fetch", 20, pure=True), Collect())
    history = load(fr.run(net, lanes=1).trace).history
    if not history.header.machine.has_gil:
        pytest.skip("there is no GIL")
    history.actors[1] = replace(
        history.actors[1], gil_probes=100, gil_free=free, gil_held=100 - free
    )
    found = predict(Trace(history), replicate={"fetch": 2}, lanes=3)
    assert found.wall_s == pytest.approx(replicated_s, rel=0.15)


@pytest.mark.parametrize(("stuck_s", "is_held_up"), [(0.6, False), (5, True)])
def test_a_run_that_was_killed_in_a_long_firing_gets_no_advice_on_speed(clock, stuck_s, is_held_up):
    history = diamond(clock, count=100).history
    right = next(own for own in history.actors if own.info.name == "right")
    since = history.extent[1]
    last = since, since + int(stuck_s * 1e9), State.BUSY, NO_CHANNEL, 0
    spans = Spans(*map(np.append, vars(right.spans).values(), last))
    stuck = replace(right, spans=spans, span_lane=np.append(right.span_lane, 0))
    actors = [stuck if own is right else own for own in history.actors]
    judged = verdict(Trace(replace(history, actors=actors, end=None)))
    assert judged.headline.startswith("right holds up this run") == is_held_up
    assert bool(judged.changes) != is_held_up


def test_it_names_a_timer_that_sets_the_pace():
    trace = load(fr.run(chain(emit(items=range(6)), actors.throttle(20), Collect())).trace)
    assert verdict(trace).headline.startswith("A timer paces this run: throttle waits")


def looped(clock, *, initial):
    net, add = fr.Network(), fr.actor(lambda x, total: clock.spend(3 * MS) or x)().named("add")
    scale = spending(clock, "scale", 5).on_lane(1)
    net.connect(numbers(count=20).on_lane(0), add.on_lane(0).x)
    net.connect(add, scale)
    net.connect(scale, add.total, initial=initial)
    net.connect(scale, Collect().on_lane(1))
    return net


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_loop_is_blamed_and_not_its_lanes(clock, lanes):
    headline = verdict(load(fr.run(looped(clock, initial=[0]), lanes=lanes).trace)).headline
    assert headline.startswith("A loop limits this run")
    assert re.search(r"scale \(6\d%\) and add \(3\d%\)", headline)


def test_a_loop_with_tokens_to_spare_is_not_blamed(clock):
    trace = load(fr.run(looped(clock, initial=[0] * 4), lanes=2).trace)
    assert verdict(trace).headline.startswith("scale limits this run")


def test_a_deadlock_gets_its_cause_and_no_advice_on_speed():
    net, add = fr.Network(), fr.actor(lambda x, total: x + total)().named("add")
    net.connect(numbers(count=5), add.x)
    net.connect(add, add.total)
    net.connect(add, Collect())
    with pytest.raises(fr.Error, match="Deadlock"):
        fr.run(net)
    judged = verdict(load())
    assert (judged.headline, judged.changes) == ("add waits for a token on add.out->add.total.", [])


def test_a_source_that_waits_may_be_live(clock, monkeypatch):
    @fr.actor
    def camera():
        for frame in range(10):
            clock.spend(20 * MS)
            yield frame

    monkeypatch.setattr("time.thread_time_ns", lambda: 0)
    notes = verdict(load(fr.run(chain(camera(), Collect()), lanes=1).trace)).notes
    assert notes[0].startswith("camera is a source that hardly uses the CPU.")


@pytest.mark.parametrize(("first_ms", "is_told"), [(61, True), (3, False)])
def test_a_slow_first_firing_is_told_of(clock, first_ms, is_told):
    tone = spending(clock, "tone", lambda token: 1 + token % 2 if token else first_ms)
    notes = verdict(load(fr.run(chain(numbers(count=20), tone, Collect()), lanes=1).trace)).notes
    words = "The first firing of tone took up to 59 ms longer"
    assert any(note.startswith("The first firing") for note in notes) == is_told
    assert any(note.startswith(words) for note in notes) == is_told


def test_replicas_are_not_promised_to_help_on_one_lane(clock):
    trace = diamond(clock, lanes=1)
    advice = next(own for own in verdict(trace).changes if own.change.replicate)
    assert advice.how.endswith(", without --lanes 1")
    for change in ({"replicate": {"right": 3}}, {"in_process": ["right"]}):
        found = predict(trace, **change)
        assert (found.lanes, found.wall_s) == (1, pytest.approx(found.before_s, rel=0.005))


def test_a_run_in_which_nothing_fired_has_no_predictions():
    trace = load(fr.run(chain(emit(items=[]), Collect())).trace)
    assert (verdict(trace).headline, verdict(trace).changes) == ("Nothing fired.", [])
    with pytest.raises(fr.InputError, match="nothing fired"):
        predict(trace, lanes=2)


def test_a_prediction_says_what_it_assumes(clock):
    found = predict(diamond(clock), speedup={"right": 10}, lanes=1, cores=8)
    assert answers.prediction(found, 100) == [
        "Predicted: 0.20 s -> 0.14 s on 1 lane, 1.44 times as fast. Then its one lane limits it.",
        "Predictions assume 8 cores.",
    ]
