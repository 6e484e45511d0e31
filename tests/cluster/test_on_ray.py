"""Runs on two nodes, and on a local Ray. The conformance suite and the replicas' tests add more."""

import contextlib
import functools
import json
import logging
import math
import os
import signal
import socket
import subprocess
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
import ray
import structlog
from support.cluster import SKEW_S, can_skew, two_nodes
from support.command import COMMAND, flowrt, write_app
from support.parts import Collect, chain, dumped, emit, endless, same

import flowrt as fr
from flowrt import profile
from flowrt.cli import main
from flowrt.trace import assembly


def run(*parts, capacity=None, **options):
    two_nodes()
    fr.run(
        chain(*parts, sink := Collect(), capacity=capacity),
        ray=True,
        trace="t",
        **{"log_level": "error"} | options,
    )
    return sink.items


def header():
    return assembly.load(Path("t")).header


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@fr.actor
def sign(signed):
    return (*signed, (os.getpid(), ray.get_runtime_context().get_node_id()))


def test_lanes_spread_over_the_nodes_and_the_ends_stay():
    with Path("in").open("w+") as file:  # Neither end can be pickled.
        ((first, second, here),) = run(
            emit(items=(file.read() for _ in "1")), *(sign(), sign(), sign().pinned())
        )
    assert here[0] == os.getpid() not in (first[0], second[0])
    assert first[1] != second[1]
    found = header()
    assert sorted(found.plan.nodes[lane] for lane in found.plan.workers) == [0, 1]
    assert [(node.cores, node.gpus) for node in found.nodes] == [(1, 0), (1, 1)]
    assert all(node.latency_ns and node.bytes_per_s for node in found.nodes)


def test_a_plan_chooses_the_node():
    Path("plan.toml").write_text(
        'version = 1\n[placement]\n0 = ["emit", "sign_2"]\n1 = ["sign"]\n[nodes]\n1 = [1]\n'
    )
    ((far, near),) = run(emit(items=[()]), sign(), sign(), plan="plan.toml")
    assert (far[1], near[0]) == (next(iter(two_nodes().worker_nodes)).node_id, os.getpid())


def test_there_is_one_trace_though_the_clocks_differ():
    if not can_skew():
        pytest.skip("no time namespace can be made")

    @fr.actor
    def stamp(stamps):
        time.sleep(0.001)
        structlog.get_logger().info("stamped")
        return (*stamps, time.perf_counter())

    began = time.perf_counter()
    stamps = run(emit(items=[()] * 30), stamp(), stamp(), capacity=1)
    took = time.perf_counter() - began
    assert all(abs(first - second) > SKEW_S - took for first, second in stamps)
    fired = {(e["actor"], e["firing"]): e for e in dumped("t", "firing")}
    for token in dumped("t", "token"):
        giver = fired[token["actor"], token["firing"]]
        taker = fired[token["consumer"], token["consumer_firing"]]
        assert giver["start_s"] + giver["duration_s"] <= taker["start_s"] < took
    assert (len(fired), len(dumped("t", "stamped"))) == (120, 60)


def test_large_arrays_are_read_in_the_store_and_freed():
    """Twice as much goes through as a node's store holds, and none is spilled."""

    @fr.actor
    def look(x):
        owner = x
        while isinstance(owner, np.ndarray | memoryview):
            owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
        return x if x[0] == 7 else (x[-1], x.flags.writeable, type(owner).__module__)

    arrays = (np.full(3 << 20, number, np.uint8) for number in range(100))
    seen = run(emit(items=arrays), same(), look(), capacity=3)
    assert (seen.pop(7) == 7).all()
    assert seen == [(number, False, "ray._raylet") for number in range(100) if number != 7]
    assert not list(Path.home().rglob("*-multi-*"))


def test_the_decoder_split_across_the_nodes_gives_the_same_pictures():
    from flowrt.apps.mpeg4.app import network

    fr.run(network(output="here.yuv", frames=30), trace=False)
    fr.run(network(output="there.yuv", frames=30), ray=bool(two_nodes()), trace="t")
    assert Path("there.yuv").read_bytes() == Path("here.yuv").read_bytes() != b""
    plan, actors = header().plan, header().actors
    node_of = {a.name: plan.nodes[lane] for a, lane in zip(actors, plan.placement, strict=True)}
    assert node_of["decoder.parse"] != node_of["decoder.motion"]


def test_an_actor_for_the_gpu_lands_where_there_is_one():
    @fr.actor(devices=("cpu", "cuda"))
    def upload(x):
        where = fr.device().name, ray.get_gpu_ids(), ray.get_runtime_context().get_node_id()
        return fr.device().copy(x), where

    ((array, where),) = run(emit(items=[np.arange(4.0)]), upload(), device="auto")
    assert array.tolist() == [0, 1, 2, 3]
    assert where == ("cuda", [0], next(iter(two_nodes().worker_nodes)).node_id)
    assert header().machine.gpu_is_simulated


def test_what_cannot_cross_is_named():
    lock = threading.Lock()

    @fr.actor
    def guarded(x):
        with lock:
            return x

    with pytest.raises(fr.NetworkError, match=r"guarded cannot be sent .*lock.*start\(\).*pinned"):
        run(emit(items=[1]), same(), guarded())
    assert not Path("t").exists()
    with pytest.raises(fr.ActorError, match=r"on emit\.out->same\.x cannot cross .*lock"):
        run(emit(items=[lock]), same())


def test_a_kernel_goes_by_name_or_is_refused():
    from flowrt.actors.mpeg4._idct import idct
    from flowrt.kernels import kernel

    @kernel()
    def nameless():
        pass

    def holding(*kernels):
        return fr.actor(lambda x: [hasattr(own, "declared_parameters") for own in kernels])()

    assert run(emit(items=[1]), holding(idct)) == [[True]]
    with pytest.raises(
        fr.NetworkError, match="Define nameless at the top of a file beside the app"
    ):
        run(emit(items=[1]), holding(nameless))


def test_native_actors_may_stay_with_the_caller():
    @fr.actor(native=True)
    def double(x: int) -> int:
        return 2 * x

    @fr.actor(native=True)
    def swallow(x: int) -> None:
        pass

    net = chain(source := emit(items=range(4)), double().pinned(), sink := Collect())
    net.connect(source, swallow())
    assert fr.run(net, ray=bool(two_nodes())).firings == 16
    assert sink.items == [0, 2, 4, 6]


@pytest.mark.parametrize("drop", ["oldest", "newest"])
def test_a_lossy_channel_is_bounded_on_its_senders_side_too(drop):
    alive, counts = weakref.WeakValueDictionary(), []

    @fr.actor
    def camera():
        for number in range(2000):
            alive[number] = frame = np.full(4, number)
            counts.append(len(alive))
            yield frame

    first = fr.actor(lambda x: int(x[0]))()
    net = chain(camera(), first, capacity=2, drop=drop)
    net.connect(first, sink := Collect())
    trace = fr.run(net, ray=bool(two_nodes())).trace
    assert max(counts) <= 6  # As many in the channel as being packed, the new one, and the last.
    sent = [token for token in dumped(trace, "token") if token["actor"] == "camera"]
    assert [token["token"] for token in sent if "dropped" not in token] == sink.items
    assert sink.items[-1] == 1999 if drop == "oldest" else sink.items[0] == 0


def test_a_worker_shares_the_callers_folder_and_log_level_and_warns_of_a_breakpoint(capsys):
    @fr.actor
    def where(x):
        breakpoint()
        return Path.cwd()

    assert run(emit(items=[1]), where()) == [Path.cwd()]
    assert len([e for e in dumped("t") if e["event"].startswith("breakpoint() has no")]) == 1
    run(emit(items=[1]), same(), log_level="debug")
    assert "firing actor=same" in capsys.readouterr().err


def test_a_global_that_the_caller_has_changed_in_a_module_is_warned_of():
    Path("gains.py").write_text("GAIN, NAMES, SAME = 1, ['a'], 0.5")
    app = """
        import gains
        from flowrt import actors

        def network():
            gains.GAIN = 10
            gains.NAMES.append("b")
            net = fr.Network()
            net.connect(actors.iterate([1]), actors.map(lambda x: gains.GAIN), actors.collect())
            return net
    """
    said = flowrt("run", write_app(app), "--ray", two_nodes().address).stderr
    assert "has another gains.GAIN and gains.NAMES than the caller" in said


def test_an_actor_can_skip_print_and_stop_the_network(capsys):
    @fr.actor
    def watch(x):
        if x == 5:
            print("stopping")
            net.stop()
        return 1 / x

    net = chain(endless(), watch().skipping(ZeroDivisionError), sink := Collect(), capacity=4)
    fr.run(net, ray=bool(two_nodes()), log_level="error")
    assert sink.items == [1 / x for x in range(1, max(5, len(sink.items)) + 1)]
    assert capsys.readouterr().out == "stopping\n"


def test_a_log_handler_that_a_worker_keeps_serves_its_next_run(capsys):
    @fr.actor
    def tell(x):
        logger = logging.getLogger("kept")
        if not logger.handlers:
            logger.addHandler(logging.StreamHandler())
            logger.propagate = False
        logger.warning(x)
        return x

    for word in ("first", "second"):
        run(emit(items=[word]), tell())
        assert f"{word}\n" in capsys.readouterr().err


def test_a_lost_worker_ends_the_run_with_its_actors_names():
    @fr.actor
    def fragile(x):
        return os.kill(os.getpid(), signal.SIGKILL) if x == 3000 else x

    with pytest.raises(fr.ActorError, match="The process of same and fragile died: Ray has lost"):
        run(endless(), same(), fragile(), lanes=1)
    assert dumped("t", "end")[0]["actor"] == "same"
    assert profile.summarise("t").status == "failed"


SIBLING = """
    def triple(x):
        return 3 * x
"""
APP = """
    import dataclasses, functools, os, time
    from flowrt import actors

    @dataclasses.dataclass
    class Sum:
        value: "Number"

    Number = int
    OFFSET = 0

    @functools.cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    @fr.actor(native=True)
    def square(x: "Number") -> "Number":
        return x * x

    @fr.actor
    def work(x):
        from parts import sibling

        return Sum(sibling.triple(x) + fibonacci(10) + OFFSET)

    @fr.actor
    def show(total) -> None:
        print(isinstance(total, Sum) and total.value, flush=True)

    @fr.actor
    def stall(x):
        print("stalling", flush=True)
        time.sleep(1000)

    def network(offset: int = 0, *, stalls: bool = False):
        global OFFSET
        OFFSET = offset
        net = fr.Network()
        net.connect(actors.iterate([1, 2]), *([stall()] if stalls else [square(), work()]), show())
        return net
"""


def test_the_app_and_the_files_beside_it_reach_the_workers():
    write_app(SIBLING, "mine/parts/sibling.py")
    write_app("", "mine/parts/__init__.py")
    app = write_app(APP, "mine/app.py")
    done = flowrt("run", app, "--ray", two_nodes().address, 1000, "--lanes", 1)
    assert done.stdout.split() == ["1058", "1067"]


def of_each_process(session, look):
    """Ray's processes come and go."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
            if os.getsid(process.pid) == session and process.status() != "zombie":
                found += look(process)
    return found


def test_a_local_ray_keeps_to_loopback_and_out_of_signals_and_goes_with_ctrl_c():
    command = [*COMMAND, "run", "--ray", write_app(APP), "--stalls", "--trace", "t"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as caller:
        each = functools.partial(of_each_process, caller.pid)
        try:
            assert caller.stdout.readline() == "stalling\n", caller.stderr.readline()
            words = " ".join(each(lambda process: process.cmdline()))
            sockets = each(lambda process: process.net_connections())
            groups = each(lambda process: [os.getpgid(process.pid)])
            priorities = each(lambda process: [process.nice()])
            os.killpg(caller.pid, signal.SIGQUIT)
            assert any(line.startswith("Who waits for whom") for line in caller.stderr)
        finally:
            os.killpg(caller.pid, signal.SIGINT)
            caller.communicate()
    assert (caller.returncode, dumped("t", "end")[0]["status"]) == (130, "interrupted")
    assert groups.count(caller.pid) == 1
    assert set(priorities) == {os.nice(0)}
    assert "raylet" in words
    assert "dashboard.py" not in words
    listening = {found.laddr.ip for found in sockets if found.status == "LISTEN"}
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}
    wait_until(lambda: not each(lambda process: [process]))


def test_tuning_runs_the_app_on_the_cluster_and_its_plans_can_be_followed(monkeypatch, capsys):
    """It is given time for one run."""
    monkeypatch.setattr("flowrt.profile.compiled.WORTH_COMPILING", math.inf)
    monkeypatch.setattr("flowrt.profile.tuning.search._TRIES", 12)
    monkeypatch.setattr("flowrt.profile.tuning.tuner._ROOM_FOR_RUNS", math.inf)
    monkeypatch.setattr("flowrt.cli.fresh_runs.FreshRuns.runs_left", lambda self: 0)
    app = write_app("""
        from support.parts import Collect, chain, emit, same

        def network():
            return chain(emit(items=range(20)), same(), Collect())
    """)
    options = ["--ray", two_nodes().address, "--time-limit=1000", "--save-plan=plan.toml"]
    assert not main(["tune", str(app), *options, "--json"])
    found = json.loads(capsys.readouterr().out)
    assert len(found["nodes"]["cores"]) == 2
    assert f"--ray {two_nodes().address} --plan plan.toml" in Path("plan.toml").read_text()
    for candidate in found["candidates"]:
        Path("plan.toml").write_text(candidate["plan"])
        assert run(emit(items=range(20)), same(), plan="plan.toml") == list(range(20))


def test_an_address_that_does_not_answer_is_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = flowrt("run", write_app(APP), "--ray", address, status=2)
    assert f"No Ray answers at {address}: Connection refused." in done.stderr
