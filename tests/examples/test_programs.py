"""The three whole programs in examples/."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.command import flowrt

import flowrt as fr
from flowrt import actors
from flowrt.testing import feed

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_every_frame_comes_back_in_order_with_its_own_result_or_none():
    done = flowrt("run", EXAMPLES / "cameras.py", "--frames", 60, "--rate", 1000, "--seconds", 0.3)
    rows = [line.split() for line in done.stdout.splitlines()]
    for camera in "012":
        assert [int(number) for own, number, _ in rows if own == camera] == list(range(60))
    seen = [list(map(int, row)) for row in rows if row[2] != "unseen"]
    assert all(column == 40 * camera + number for camera, number, column in seen)
    assert 0 < len(seen) < len(rows)
    assert rows[-1][2] != "unseen"


def test_the_manuals_picture_is_current():
    picture = runpy.run_path(EXAMPLES / "cameras.py")["network"]()._repr_svg_()
    assert (EXAMPLES.parent / "docs" / "cameras.svg").read_text() == picture


@pytest.fixture(scope="module")
def radio():
    return SimpleNamespace(**runpy.run_path(EXAMPLES / "radio.py"))


def test_the_radio_is_an_app():
    assert flowrt("run", EXAMPLES / "radio.py", "--seconds", 0.4).stdout.count(" Hz at level") == 2


def test_the_radios_filter_has_no_seams(radio):
    noise, low_pass = np.random.default_rng(0).normal(size=1200), radio.LowPass(2500)
    blocks = feed(low_pass, samples=np.split(noise, [120, 132, 600]))["out"]
    whole = np.convolve(noise, low_pass.taps)[: len(noise) : radio.DECIMATION]
    np.testing.assert_allclose(np.concatenate(blocks), whole, atol=1e-12)


def test_the_radio_is_retuned_as_it_runs_and_its_gain_settles(radio):
    net, dial, receiver = fr.Network(), fr.Inbox(), radio.receiver(10_000)
    net.connect(radio.aerial(), receiver, capacity=2)
    net.connect(dial, receiver.dial)
    net.expose(out=receiver.out)
    with fr.Stream(net, actors.rechunk(1600), actors.map(radio.describe)) as stream:
        heard = iter(stream)
        assert "440 Hz at level 1.0" in heard
        dial.send(30_000)
        assert "1000 Hz at level 1.0" in heard


def test_ten_thousand_files_are_in_the_shards_or_listed_as_bad():
    flowrt("run", EXAMPLES / "shards.py", ".")
    shards = [np.load(path) for path in sorted(Path().glob("shard-*.npy"))]
    assert [len(shard) for shard in shards] == [1000] * 9 + [980]
    samples, bad = np.concatenate(shards), [n for n in range(10_000) if n % 1000 in (404, 999)]
    assert samples["number"].tolist() == sorted(set(range(10_000)) - set(bad))
    assert (samples["number"] % 256 == samples["pixels"].T).all()
    listed = Path("bad.txt").read_text().splitlines()
    assert sorted(int(line.partition(":")[0]) for line in listed) == bad
