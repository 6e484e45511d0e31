"""Files of format 1 that must open for ever. They are never made again; later ones join them.

`format1.trace` lacks every field that may be absent. `varied.trace` is a failed run with every kind
of record: replicas, a native region, a worker, a timer, an async actor, lossy channels and capture.
`gpu.trace` has the rest: a simulated GPU, a plan, and samples of tokens. `trimmed.trace` is the
end of a run that outgrew its limit, in which the source paused for 1.6 s. `ray.trace` is a chain
on two nodes, whose clocks were 1,000 s apart.
"""

import dataclasses
from collections import defaultdict
from pathlib import Path

import pytest
from support.parts import dumped

from flowrt import profile
from flowrt.trace import reader, records

SAMPLES = Path(__file__).with_name("samples")
VARIED, GPU = SAMPLES / "varied.trace", SAMPLES / "gpu.trace"
TRIMMED, RAY = SAMPLES / "trimmed.trace", SAMPLES / "ray.trace"


def test_the_samples_use_every_kind_of_record_and_every_field():
    is_used = defaultdict(bool)

    def visit(value):
        if dataclasses.is_dataclass(value):
            for name, field in vars(value).items():
                is_used[type(value), name] |= bool(field)
                visit(field)
        elif isinstance(value, list):
            for item in value:
                visit(item)

    visit([*reader.read(VARIED), *reader.read(GPU), *reader.read(TRIMMED), *reader.read(RAY)])
    assert {kind for kind, _ in is_used} >= set(records.KINDS.values())
    assert [key for key, used in is_used.items() if not used] == []
    actors = profile.load(VARIED).history.actors
    assert {state for actor in actors for state in actor.spans.state} == set(records.State)


def test_the_plain_sample_opens_whole():
    """The running sum of 1 to 5 into a sink that logs and stops at the third, on two lanes."""
    trace = SAMPLES / "format1.trace"
    figures = profile.summarise(trace)
    assert figures.status == "finished"
    assert {name: actor.firings for name, actor in figures.actors.items()} == {
        "numbers": 5,
        "add": 5,
        "first_three": 3,
    }
    assert figures.leftovers == {"add.out->first_three.x": 2}
    loop = [e for e in dumped(trace) if e.get("channel") == "add.out->add.total"]
    assert [(e["token"], e["consumer_firing"]) for e in loop] == [
        *((-1, 0), (0, 1), (1, 2), (2, 3), (3, 4), (4, None))
    ]
    assert [(e["actor"], e["firing"], e["total"]) for e in dumped(trace, "enough")] == [
        ("first_three", 2, 6)
    ]


def test_the_varied_sample_keeps_its_figures():
    figures = profile.summarise(VARIED)
    assert (figures.status, figures.firings, figures.tokens) == ("failed", 975, 749)
    times = figures.wall_s, figures.work_s, figures.span_s
    assert times == pytest.approx((1.284096996, 2.284632384, 1.215046156))
    assert figures.actors["double"].averaged_firings == 199
    channels = figures.channels
    big, lossy = channels["big.out->sink_3.x"], channels["numbers_2.out->sink_4.x"]
    assert (big.bytes, big.capacity) == (3 * 8 << 20, 4)
    assert (lossy.tokens, lossy.dropped, figures.actors["sink_4"].firings) == (36, 22, 14)
    assert channels["add.out->few.x"].tokens == 4  # Of 24: its receiver stopped.


def test_the_varied_sample_keeps_its_meaning():
    trace, events = profile.load(VARIED), dumped(VARIED)
    # `thin` takes three and gives two, each of which goes through one of two replicas.
    firings = profile.lineage(trace, "fetch", 7).firings
    assert (firings["numbers"], firings["thin"]) == ([range(9, 12)], [range(3, 4)])
    captured = [e["value"] for e in events if e.get("channel") == "numbers.out->thin.x"]
    assert captured == list(range(36))
    assert [(e["actor"], e["parts"]) for e in events if e["event"] == "seven"] == [
        ("add", [1, 2.5])
    ]
    assert [events[-1][key] for key in ("actor", "firing", "error")] == ["doomed", 3, "KeyError"]
    assert trace.history.touched[9, 3] == records.Touched(9, 3, ["even"], ["tick"])


def test_the_trimmed_sample_keeps_its_meaning():
    trace = profile.load(TRIMMED)
    assert trace.summary.window_start_s == pytest.approx(2.01, abs=0.005)
    assert (trace.summary.actors["last"].firings, trace.summary.actors["early"].firings) == (44, 0)
    slowest = profile.latency(trace, "lossy").slowest[0]
    assert (slowest.firing, slowest.source_firing) == (110, 585)
    assert slowest.latency_s == pytest.approx(1.6, abs=0.005)


def test_the_ray_sample_keeps_its_meaning():
    trace = profile.load(RAY)
    header = trace.history.header
    assert [header.plan.nodes[lane] for lane in header.plan.placement] == [0, 1, 0, 0]
    assert [actor.stays for actor in header.actors] == [True, False, False, True]
    assert (trace.summary.firings, trace.summary.wall_s < 10) == (80, True)


def test_the_gpu_sample_keeps_its_meaning():
    """Three arrays of 64 bytes go through two kernels."""
    jobs = [(e["actor"], e["event"], e["bytes"]) for e in dumped(GPU) if e.get("simulated") is True]
    each = [("scale", "upload", 64), ("scale", "kernel", 128), ("scale_2", "kernel", 128)]
    assert sorted(jobs) == sorted([*each, ("scale_2", "download", 64)] * 3)
    assert profile.load(GPU).history.actors[0].samples == [[{"arrays": 1, "bytes": 64}]]
