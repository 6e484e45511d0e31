"""The decoder on CUDA against the CPU, bit for bit."""

import collections
import itertools

import numpy as np
import pytest
from support.mpeg4_writer import random_stream
from support.parts import Collect, chain, emit
from support.video import assert_same_pictures, encode, our_pictures

import flowrt as fr
from flowrt.actors.mpeg4 import _cpu, _cuda, decoder
from flowrt.actors.mpeg4._layout import frame_shape
from flowrt.actors.mpeg4._tokens import (
    B_VOP,
    BACKWARD,
    BIDIRECTIONAL,
    BY_TABLE,
    FIELDS,
    FORWARD,
    INTRA,
    MACROBLOCK,
    P_VOP,
    QUARTERS,
    S_VOP,
    VOP,
    WARPED,
    WHOLE,
    References,
    Run,
)
from flowrt.actors.mpeg4._warp import set_warp
from flowrt.kernels import gpu
from flowrt.model.graph import flatten
from flowrt.trace import assembly

pytestmark = pytest.mark.cuda

DIVISIONS = WHOLE, QUARTERS, FIELDS


def header(columns, rows, **fields):
    vops = np.zeros(1, VOP)
    vops[["width", "height", "columns", "rows"]] = 16 * columns - 5, 16 * rows - 3, columns, rows
    for name, value in fields.items():
        vops[name] = value
    return vops


def assert_same_frame(vops, kinds):
    """Build a frame of random macroblocks, one of each mode and division in `kinds`."""
    rng, count = np.random.default_rng(0), len(kinds)
    macroblocks = np.zeros(count, MACROBLOCK)
    macroblocks[["mode", "division"]] = kinds
    reach = rng.choice([12, 12, 300], (count, 2, 4, 2))
    macroblocks["vectors"] = rng.integers(-reach, reach)
    macroblocks["reference_fields"] = rng.integers(0, 2, (count, 2, 2))
    macroblocks["field_dct"] = np.arange(count) % 2
    macroblocks["pattern"] = rng.integers(0, 64, count)
    macroblocks["block_count"] = np.bitwise_count(macroblocks["pattern"])
    blocks = rng.integers(-40, 40, (macroblocks["block_count"].sum(), 64), np.int16)
    shape = frame_shape(int(vops[0]["columns"]), int(vops[0]["rows"]))
    references = References(*rng.integers(0, 256, (2, *shape), np.uint8))
    work = Run(vops, macroblocks, blocks), references, shape
    np.testing.assert_array_equal(gpu.fetch(*_cuda.Builder()(*work)), *_cpu.Builder()(*work))


@pytest.mark.parametrize("quarter", [False, True])
def test_b_vops(quarter):
    vops = header(3, 2, coding_type=B_VOP, quarter_sample=quarter)
    assert_same_frame(vops, list(itertools.product([BACKWARD, BIDIRECTIONAL], DIVISIONS)))


@pytest.mark.parametrize("quarter", [False, True])
def test_p_vops_with_every_habit(quarter):
    habits = {"quarter_chroma": BY_TABLE, "coarse_field_chroma": True, "visible_edge": True}
    vops = header(2, 2, coding_type=P_VOP, quarter_sample=quarter, rounding_type=1, **habits)
    assert_same_frame(vops, [(INTRA, WHOLE), *itertools.product([FORWARD], DIVISIONS)])


@pytest.mark.parametrize(
    "points",
    [[(21, -3)], [(5, 1), (-3, 7), (4, -6)], [(-200, 0), (600, 0), (0, 0)]],
    ids=["translation", "affine", "steps beyond 32 bits"],
)
def test_global_motion(points):
    vops = header(1, 1, coding_type=S_VOP, rounding_type=1)
    assert set_warp(vops, 0, points, 3)
    assert_same_frame(vops, [(FORWARD, WARPED)])


@pytest.mark.parametrize("by_xvid", [False, True])
def test_the_idcts_agree_even_where_they_overflow(by_xvid):
    rng = np.random.default_rng(0)
    blocks = (rng.integers(-32768, 32768, (12, 64)) >> np.arange(12)[:, None]).astype(np.int16)
    blocks[4::4] *= rng.random((2, 64)) < 0.1
    blocks[4, 0] = 2047
    run = Run(header(1, 2, xvid_idct=by_xvid), np.zeros(0, MACROBLOCK), blocks)
    on_gpu = gpu.fetch(_cuda.Transformer()(run).blocks)
    np.testing.assert_array_equal(on_gpu, _cpu.Transformer()(run).blocks)


def decoded(stream, *, on_cpu=(), **settings):
    """Check a stream's pictures, and return the run's trace."""
    sink = Collect()
    net = chain(emit(items=[stream]), decoder(**settings), sink)
    for vertex in flatten(net).vertices:
        if vertex.name.removeprefix("decoder.") in on_cpu:
            vertex.actor.on_device("cpu")
    result = fr.run(net, device="cuda")
    assert_same_pictures(sink.items, our_pictures(stream))
    return assembly.load(result.trace)


def test_a_batch_of_vops_of_each_type_and_then_another_size():
    decoded(encode(19, 15, 4, bf=2) + random_stream(0, 9, 16, 2, warping_points=2))


def test_references_stay_on_the_device_and_only_pictures_come_back():
    trace = decoded(encode(16, 16, 3), grain="picture")
    sizes = collections.defaultdict(list)
    for work in trace.device_work:
        sizes[trace.header.actors[work.actor].name, work.kind] += work.size
    downloads = {name: sum(each) for (name, kind), each in sizes.items() if kind == "download"}
    assert downloads == {"decoder.store": 3 * 16 * 24}
    # The only frames that go up are the two grey stand-ins, and then the one that is left.
    assert sizes["decoder.motion", "upload"].count(np.prod(frame_shape(1, 1))) == 3


@pytest.mark.parametrize("on_cpu", [["idct", "store"], ["motion"]], ids=" and ".join)
def test_stages_may_be_on_different_devices(on_cpu):
    trace = decoded(encode(16, 16, 2), on_cpu=on_cpu, grain="picture")
    assert sum(actor.device == "cuda" for actor in trace.header.actors) == 3 - len(on_cpu)


@pytest.mark.hardware
@pytest.mark.parametrize("signature", [b"", b"XviD0001", b"DivX503b1393"])
def test_random_syntax(signature):
    for seed, (quarter, points) in enumerate(itertools.product([False, True], [None, 1, 2, 3])):
        tools = {"quarter_sample": quarter, "warping_points": points, "signature": signature}
        decoded(random_stream(seed, 150 + seed, 90, 8, b_vops=True, interlaced=True, **tools))
