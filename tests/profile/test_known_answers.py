"""diamond.py on a clock that only its sleeps move, so that every figure is known exactly."""

import json
import math
import runpy
import types

import numpy as np
import pytest
from support.command import example
from support.virtual_time import VirtualTime

import flowrt as fr
from flowrt import profile
from flowrt.cli import main
from flowrt.profile.analyses import series
from flowrt.trace.records import State


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    def run(lanes):
        with pytest.MonkeyPatch.context() as patch:
            clock = VirtualTime(patch)
            # Tokens that gather wait for a tick of real time, so none may.
            patch.setattr("flowrt.engine.firing.streaming.BACKLOG", math.inf)
            app = runpy.run_path(str(example("diamond")))
            spend = clock.spend if lanes > 1 else clock.skip
            sleep = types.SimpleNamespace(sleep=lambda seconds: spend(round(seconds * 1e9)))
            for name in ("delay", "join"):
                app[name].function.__globals__["time"] = sleep
            path = tmp_path_factory.mktemp("diamond") / "diamond.trace"
            return profile.load(fr.run(app["network"](), lanes=lanes, trace=path).trace)

    return {lanes: run(lanes) for lanes in (1, 4)}


@pytest.fixture
def ask(traces, capsys):
    def ask(lanes, *arguments, status=0):
        assert main(["profile", str(traces[lanes].path), *arguments]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in arguments else out

    return ask


def near(value, within=1e-6):
    return pytest.approx(value, abs=within)


@pytest.mark.parametrize(("lanes", "wall_s"), [(1, 0.8), (4, 0.502)])
def test_work_span_and_bottleneck_are_as_its_docstring_says(ask, lanes, wall_s):
    figures = ask(lanes, "--json")
    assert (figures["wall_s"], figures["work_s"]) == (near(wall_s), near(0.8))
    assert (figures["span_s"], figures["dataflow_span_s"]) == (near(0.502), near(0.11))
    assert (figures["bottleneck"], figures["firings"], figures["tokens"]) == ("right", 200, 200)
    critical = {name: actor["critical_s"] for name, actor in figures["actors"].items()}
    assert critical == near({"numbers": 0, "left": 0, "right": 0.5, "join": 0.002})
    crossed = [name for name, channel in figures["channels"].items() if channel["crossings"]]
    assert crossed == ["numbers.out->right.x", "right.out->join.b"]
    assert "predicted_wall_s" not in figures


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize(("factor", "wall_s"), [(1, 0.5), (2, 0.25), (10, 0.2)])
def test_so_are_the_predictions(ask, lanes, factor, wall_s):
    figures = ask(lanes, "--json", "--lanes", "4", "--speedup", f"right={factor}")
    assert figures["predicted_wall_s"] == pytest.approx(wall_s, rel=0.05)


def test_the_real_path_is_the_lane_on_one_and_the_slow_branch_on_four(traces):
    shares = {lanes: trace.real_path.actors_s(trace.history) for lanes, trace in traces.items()}
    assert [shares[1][name] for name in ("right", "left", "join")] == near([0.5, 0.2, 0.1])
    assert (shares[4]["right"], shares[4]["join"]) == near((0.5, 0.002))
    assert "left" not in shares[4]


def test_the_root_of_the_waiting_is_the_slow_branch(traces):
    cause = traces[4].causes[0]
    assert (cause.actor, cause.doing) == ("right", "busy")
    assert cause.held_up_s["join"] == near(0.4, within=0.01)


def test_utilization_and_fill_over_time(traces):
    history = traces[4].history
    actors = {actor.info.name: actor for actor in history.actors}
    start = history.extent[0]
    edges = series.buckets(history, 5, (start, start + 500_000_000))
    assert series.states(actors["left"], edges)[State.BUSY] == near([1, 1, 0, 0, 0])
    assert series.actions(actors["join"], edges)[0] == near([0.18, 0.2, 0.2, 0.2, 0.2])
    assert series.states(actors["join"], edges).sum(axis=0) == near([1] * 5)
    assert series.lanes(history, edges).sum(axis=0) == near([2.18, 2.2, 1.2, 1.2, 1.2])
    backlog = next(c for c in history.channels if c.info.name == "numbers.out->right.x")
    low, high = series.fill(backlog, edges + 1000)
    assert (low.tolist(), high.tolist()) == ([40, 30, 20, 10, 0], [50, 40, 30, 20, 10])


def test_the_same_by_name(traces, ask):
    found = profile.over_time(traces[4], parts=2)
    assert found.actors["left"] == found.actions["left.delay"] == near([0.2 / 0.251, 0])
    assert ask(1, "--json", "--over-time")["over_time"]["lanes"]["0"] == near([1] * 40)
    assert f"0          {'█' * 40}  100%" in ask(1, "--over-time")


def test_latency_and_cost_of_each_output(traces, ask):
    found = profile.latency(traces[4])
    assert found.latency_s == near(0.012 + 0.01 * np.arange(50))
    assert found.cost_s == near([0.016] * 50)
    assert found.latency_percentiles_s == near({50: 0.252, 90: 0.452, 99: 0.502, 100: 0.502})
    assert dict(list(found.slowest[0].parts_s.items())[:3]) == near(
        {"numbers.out->right.x": 0.49, "right": 0.01, "join": 0.002}
    )
    assert ask(4, "--json", "--latency")["latency"]["join"]["slowest"][0]["firing"] == 49
    assert "98% in numbers.out->right.x" in ask(4, "--latency")


def test_lineage_of_a_firing_and_of_a_token(ask):
    found = ask(4, "--json", "--lineage", "join:7")["lineage"]
    assert found["firings"] == {name: [[7, 7]] for name in ("numbers", "left", "right", "join")}
    said = ask(4, "--lineage", "left.out->join.a:-1")
    assert said.startswith("Firing 49 of left took 2 firings and 4 ms of work")


def test_each_choice_of_dependencies_has_its_span(ask):
    def found(lanes, kinds):
        return ask(lanes, "--json", "--dependencies", kinds)["parallelism"]

    assert (found(1, "token")["span_s"], found(1, "token")["steps"]) == (near(0.012), 3)
    assert found(1, "token")["by_step"] == near([50, 100, 50])
    assert (found(1, "token,port")["span_s"], found(1, "token,port")["steps"]) == (near(0.502), 52)
    assert (found(1, "all")["span_s"], found(4, "all")["span_s"]) == near((0.8, 0.502))
    assert "the parallelism is 1.6" in ask(1, "--dependencies", "actor,token")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dependencies", "tokens"], "'tokens' is not a kind of dependency"),
        (["--speedup", "right"], "--speedup takes ACTOR=FACTOR, not 'right'"),
        (["--replicate", "right=1.5"], "--replicate takes ACTOR=N,"),
        (["--latency-at", "joint"], "Did you mean 'join'?"),
        (["--lineage", "join"], "--lineage takes ACTOR:N or CHANNEL:N"),
        (["--lineage", "join:50"], "join has 50 firings, numbered from 0, and so no 50"),
        (["--lineage", "left.out->join.b:0"], "Did you mean 'left.out->join.a'?"),
        (["--detail-at", "1"], "needs --html"),
    ],
)
def test_a_wrong_question_gets_one_line(ask, arguments, message):
    (line,) = ask(1, *arguments, status=2).splitlines()
    assert message in line
