import math

import pytest
from support.made_traces import diamond, numbers, prompt_clock, spending
from support.parts import Collect, chain, emit

import flowrt as fr
from flowrt import actors
from flowrt.profile import compiled, load, predict
from flowrt.profile.verdict import lines, prediction_lines, verdict


@pytest.fixture(autouse=True)
def in_plain_python(monkeypatch):
    monkeypatch.setattr(compiled, "WORTH_COMPILING", math.inf)


@pytest.fixture
def clock(monkeypatch):
    return prompt_clock(monkeypatch)


def test_it_names_the_cause_and_the_best_changes(clock):
    assert lines(verdict(diamond(clock)), 100)[:6] == [
        "right limits this run: it is busy 99% of the time, and join is starved by it.",
        "  right twice as fast   0.20 s -> 0.10 s",
        "  right replicated x3   0.20 s -> 82 ms    then left limits it",
        "  more capacity         no gain",
        "",
        "For right replicated x3: right.replicated(3)",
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
    advice = verdict(load(fr.run(net, lanes=2).trace)).changes[-1]
    assert (advice.gains, advice.how) == (True, "capacity=16 on read.out->write.x")


def test_plain_python_is_to_be_replicated_in_processes(clock, monkeypatch):
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    monkeypatch.setattr("flowrt.engine.outcome.cores", lambda: 4)
    monkeypatch.setattr("flowrt.engine.supervisor.Supervisor._probe_gil", lambda *_, **__: None)
    net = chain(numbers(count=40), spending(clock, "parse", 20, pure=True), Collect())
    trace = load(fr.run(net, lanes=1).trace)
    if not trace.history.header.machine.has_gil:
        pytest.skip("threads are enough without a GIL")
    assert predict(trace, replicate={"parse": 4}).wall_s >= 0.8
    assert verdict(trace).changes[1].how == "parse.replicated(4).in_process()"


def test_it_names_a_timer_that_sets_the_pace():
    trace = load(fr.run(chain(emit(items=range(6)), actors.throttle(20), Collect())).trace)
    assert "throttle waits for its timer" in verdict(trace).headline


def test_a_run_in_which_nothing_fired_has_no_predictions():
    trace = load(fr.run(chain(emit(items=[]), Collect())).trace)
    assert (verdict(trace).headline, verdict(trace).changes) == ("Nothing fired.", [])
    with pytest.raises(fr.InputError, match="nothing fired"):
        predict(trace, lanes=2)


def test_a_prediction_says_what_it_assumes(clock):
    found = predict(diamond(clock), speedup={"right": 10}, lanes=1, cores=8)
    assert prediction_lines(found, 100) == [
        "Predicted: 0.20 s -> 0.14 s on 1 lane, 1.44 times as fast. Then its one lane limits it.",
        "Predictions assume 8 cores.",
    ]
