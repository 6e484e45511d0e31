"""Estimates whose right answers can be worked out by hand, for a GPU of round figures."""

import dataclasses
import json
from pathlib import Path

import pytest
from support.made_traces import filters, with_a_gpu

import flowrt as fr
from flowrt.cli import main
from flowrt.profile import offload_estimate
from flowrt.profile.offload import Device, describe

#: A hundred times a core, whether by arithmetic or by memory. A megabyte crosses in 0.1 ms.
ROUND = Device("Round", True, 2e12, 1e10, 1e10, 1e13, launch_s=5e-5, copy_s=5e-5)


@pytest.fixture
def clock(clock, monkeypatch):
    """All time is the CPU's."""
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    monkeypatch.setattr(
        "flowrt.engine.lanes.supervisor.Supervisor._probe_gil", lambda *_, **__: None
    )
    return clock


def test_neighbours_share_one_upload_and_one_download(clock):
    found = offload_estimate(filters(clock, {"grey": 4, "blur": 6}), ROUND)
    (group,) = found.groups
    assert (group.actors, group.pays) == (found.offloaded, True) == (["grey", "blur"], True)
    # For a token, in ms: two launches, two copies, its return, and the copy into pinned memory.
    overhead = 0.1 + 0.1 + 0.15 + 0.1
    times = group.cpu_s, group.calls_s, group.transfer_s, group.kernel_s
    assert times == pytest.approx([ms / 100 for ms in (10, overhead, 0.2, 0.1)], rel=1e-3)
    assert group.calls_s < found.wall_s <= group.gpu_s * 1.001


def test_it_breaks_even_at_the_size_that_it_names(clock):
    least = offload_estimate(filters(clock, {"blur": 2}), ROUND).groups[0].pays_from_bytes
    smaller = filters(clock, {"blur": 2 * least / 1e6}, size=round(least))
    (group,) = offload_estimate(smaller, ROUND).groups
    assert (group.gpu_s, group.pays) == (pytest.approx(group.cpu_s, rel=0.01), False)


def test_little_work_on_many_bytes_never_pays(clock, capsys):
    trace = filters(clock, {"invert": 0.2})
    found = offload_estimate(trace, ROUND)
    assert (found.groups[0].pays_from_bytes, found.offloaded) == (None, [])
    assert found.wall_s == found.before_s
    assert main(["profile", str(trace), "--gpu", "T4"]) == 0
    said = capsys.readouterr().out
    assert said.startswith("An estimate for NVIDIA T4, from its data sheet.")
    assert "invert: offloading would pay at no size" in said


def test_a_first_firing_that_compiles_is_no_reason_to_offload(clock):
    costs = iter([500, *[0.2] * 9])
    found = offload_estimate(filters(clock, {"invert": lambda _: next(costs)}), ROUND)
    assert (found.groups[0].cpu_s, found.offloaded) == (pytest.approx(0.002, rel=0.01), [])


def test_the_run_gains_no_more_than_the_cpu_is_spared(clock, monkeypatch):
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now // 4)
    found = offload_estimate(filters(clock, {"blur": 20}), ROUND)
    (group,) = found.groups
    assert (found.before_s, group.cpu_s) == pytest.approx((0.2, 0.05), rel=0.01)
    assert found.wall_s == pytest.approx(0.15 + group.calls_s, rel=0.01)


def test_an_actor_without_a_kernel_is_estimated_but_not_moved(clock, capsys):
    trace = filters(clock, {"blur": 20}, devices=("cpu",))
    Path("round.json").write_text(json.dumps(dataclasses.asdict(ROUND)), "utf-8-sig")
    assert main(["profile", str(trace), "--gpu", "round.json", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["offload_estimate"]
    assert [(own["pays"], own["has_kernels"]) for own in found["groups"]] == [(True, False)]
    assert (found["gpu"], found["offloaded"]) == (dataclasses.asdict(ROUND), [])


def test_a_run_on_a_gpu_is_refused(clock):
    with pytest.raises(fr.InputError, match="--device cpu"):
        offload_estimate(with_a_gpu(filters(clock, {"blur": 1}), {"blur": []}), "h100")


def test_a_name_may_be_spelled_as_on_the_box():
    assert describe("RTX 4090") == describe("rtx-4090") == describe("rtx4090")
    assert describe("NVIDIA GeForce RTX 4090") == describe("rtx4090")
    for unknown in ("cuda", "", "x" * 9999, "a\0b"):
        with pytest.raises(fr.InputError, match="t4, l4, rtx4090, a100 and h100"):
            describe(unknown)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not JSON"),
        ("[" * 10**5, "not JSON"),
        ("[]", "not one JSON object"),
        ("{}", "lacks memory_bytes_per_s"),
        ({"launch_s": 0}, "launch_s must be a number above 0"),
        ({"float32_per_s": float("nan")}, "float32_per_s must be"),
        ({"measured": False, "memory_bytes_per_s": 3350}, "is only 3350"),
        ({"copy_s": "3"}, "copy_s must be"),
        ({"measured": "yes"}, "true or false"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_description_is_refused(content, message):
    text = content if isinstance(content, str) else json.dumps(vars(ROUND) | content)
    Path("card.json").write_text(text)
    with pytest.raises(fr.InputError, match=message):
        describe("card.json")
