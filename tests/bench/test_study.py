"""`flowrt bench study` and `flowrt bench gpu`."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from support.benched import made_study

from flowrt.bench.study import device, rates, wording
from flowrt.bench.study._cpu import Core
from flowrt.bench.study._cuda import Card
from flowrt.bench.study.sweeps import ALONE, CPU, SCALES, WITH_COPIES
from flowrt.bench.study.work import TYPES, Grey, Job, Shade, picture
from flowrt.bench.timing import Spread
from flowrt.cli import main
from flowrt.kernels.gpu._target import IS_SIMULATED
from flowrt.profile.offload import describe

simulated = pytest.mark.skipif(not IS_SIMULATED, reason="is about the simulator")


class Tripling(Shade):
    """The study's gain of 1 would hide a kernel that does not multiply."""

    @property
    def settings(self):
        return *np.array([3, 2], self.dtype), np.int32(self.steps)


def works(shape):
    shades = [Tripling(shape, dtype, steps=2) for dtype in TYPES]
    return [*shades, Grey(shape, "planar"), Grey(shape, "interleaved")]


def twin(work):
    source = picture(work.source_shape, work.dtype).astype(int)
    if isinstance(work, Shade):
        return ((3 * source + 2) * 3 + 2).astype(work.dtype)
    if work.layout == "planar":
        source = np.moveaxis(source.reshape(3, *work.shape), 0, 2)
    return source.reshape(*work.shape, 3) @ [77, 150, 29] // 256


def result(job, times=1):
    for _ in range(times):
        job.begin()
    job.wait()
    return job.result()


@pytest.mark.parametrize("work", works((7, 83)), ids=lambda work: work.kernel)
def test_the_cpus_kernels(work):
    job = Core().kernel(work)
    np.testing.assert_array_equal(result(job), twin(work))
    assert job.amount == 7 * 83


@pytest.mark.cuda
@pytest.mark.parametrize("work", works((3, 5)), ids=lambda work: work.kernel)
def test_the_gpus_kernels(work):
    np.testing.assert_array_equal(result(Card().kernel(work, (2, 2))), twin(work))


@pytest.mark.cuda
@pytest.mark.parametrize("in_flight", [1, 3])
def test_round_trips(in_flight):
    work = Tripling((2, 3), steps=2)
    np.testing.assert_array_equal(result(Card().round_trip(work, in_flight), 4), twin(work))


@pytest.mark.cuda
@pytest.mark.parametrize("pinned", [True, False])
@pytest.mark.parametrize("kind", ["upload", "download", "kernel"])
def test_copies(kind, pinned):
    job = Card().copy(300, kind, pinned=pinned)
    np.testing.assert_array_equal(result(job), picture((1, 300), "uint8"))


def test_a_rate_counts_the_repeats_and_the_wait(monkeypatch):
    spent = []
    monkeypatch.setattr(rates, "perf_counter", lambda: sum(spent))
    job = Job(lambda: spent.append(1), lambda: spent.append(4), amount=10, result=None)
    assert rates.rates([job], rounds=3, seconds=15) == [Spread(*[10 * 16 / (16 + 4)] * 3)]


@pytest.mark.cuda
def test_a_description_that_the_profiler_reads(monkeypatch):
    monkeypatch.setattr(rates, "_time", lambda job, repeats: result(job).size and 0.5)
    measured = device.measure("a card", SCALES["tiny"])
    assert dataclasses.asdict(measured) == {
        "name": "a card",
        "measured": True,
        "memory_bytes_per_s": 2 * 256 / 0.5,
        "upload_bytes_per_s": 64 / 0.5,
        "download_bytes_per_s": 64 / 0.5,
        "float32_per_s": 2 * 4 * 20 / 0.5,
        "core_float32_per_s": 2 * 4 * 10 / 0.5,
        "launch_s": 0.5,
        "copy_s": 0.5,
    }
    monkeypatch.setattr(device, "measure", lambda name, scale: measured)
    monkeypatch.setattr("flowrt.bench.host.describe", lambda device: made_study().machine)
    assert main(["bench", "gpu", "--output", "card.json"]) == 0
    assert describe("card.json") == measured


@simulated
def test_the_simulator_is_not_described(capsys):
    assert main(["bench", "gpu", "--output", "card.json"]) == 2
    assert "simulator's speed is not a GPU's" in capsys.readouterr().err
    assert not Path("card.json").exists()


def study(*arguments):
    assert main(["bench", "study", "--size", "tiny", "--rounds", "2", *arguments]) == 0
    return json.loads(Path(".flowrt/study.json").read_text())["sweeps"]


def test_without_a_gpu(capsys):
    found = study("--device", "cpu")
    assert [list(own["rates"]) for own in found.values()] == [[CPU]] * 4 + [[]] * 3
    assert found["type"]["missing"] == [ALONE, WITH_COPIES]
    said = " ".join(capsys.readouterr().out.split())
    assert "These sweeps need a GPU: block, memory and overlap." in said
    assert "Nothing ran on a GPU: --device cpu was given." in said


@simulated
def test_the_simulator_runs_every_job_and_is_never_timed(capsys, monkeypatch):
    launched = []
    monkeypatch.setattr("flowrt.bench.study._cuda._launch", lambda work, *_: launched.append(work))
    found = study("--device", "cuda")
    assert {work.kernel for work in launched} == {*TYPES, "planar", "interleaved"}
    assert {name for own in found.values() for name in own["rates"]} == {CPU}
    assert "Its times are not a GPU's" in " ".join(capsys.readouterr().out.split())


@pytest.mark.cuda
def test_a_card_is_timed(monkeypatch):
    monkeypatch.setattr("flowrt.bench.host.describe", lambda device: made_study().machine)
    found = study("block", "memory")
    assert [len(own["rates"]) for own in found.values()] == [1, 4]
    assert [own["missing"] for own in found.values()] == [[], []]


@pytest.mark.hardware
def test_the_whole_study_and_a_description_on_a_card():
    assert main(["bench", "study", "--device", "cuda"]) == 0
    assert main(["bench", "gpu", "--output", "card.json"]) == 0
    card = describe("card.json")
    assert card.memory_bytes_per_s > 2 * card.upload_bytes_per_s > 0


def test_an_unknown_sweep(capsys):
    assert main(["bench", "study", "layot"]) == 2
    assert "Did you mean 'layout'?" in capsys.readouterr().err


def test_findings():
    found = {sweep.key: wording.finding(sweep, curves) for sweep, curves in made_study().pairs}
    assert found["arithmetic"] == (
        "With its copies, the GPU is ahead of one CPU core from 8 multiply-adds on, "
        "at up to 204.8 times the rate."
    )
    assert "is ahead of a pageable one at 4 of the 8 points" in found["memory"]
    assert found["layout"] == (
        "On one CPU core, the rate with planar is 2.0 times that with interleaved. "
        "On the GPU, the differences are within the spread."
    )


def test_a_gpu_that_never_pays():
    sweep, curves = made_study().pairs[0]
    curves.rates[CPU] = [Spread(8e9, 8e9, 8e9)] * len(curves.points)
    assert "never ahead of one CPU core, and at best reaches 25%" in wording.finding(sweep, curves)
