"""Dequantisation, padding and motion compensation against their NumPy twins."""

import itertools

import numba
import numpy as np
import pytest

from flowrt.actors.mpeg4._dequantise import PREDICTOR, dequantise
from flowrt.actors.mpeg4._layout import BORDER, corner, frame_shape, pad, visible_planes
from flowrt.actors.mpeg4._motion import compensate
from flowrt.actors.mpeg4._tokens import MACROBLOCK, VOP
from flowrt.kernels import compile_ahead

COLUMNS, ROWS = 5, 4
WIDTH, HEIGHT = 16 * COLUMNS, 16 * ROWS


@pytest.fixture
def vop():
    compile_ahead([dequantise, pad, compensate])
    vop = np.zeros(1, VOP)
    vop["width"], vop["height"], vop["columns"], vop["rows"] = WIDTH, HEIGHT, COLUMNS, ROWS
    return vop


def random_frame(rng):
    return rng.integers(0, 256, frame_shape(COLUMNS, ROWS), np.uint8)


@pytest.mark.parametrize("quantiser", range(1, 32))
def test_every_inter_level_is_dequantised_and_saturated(vop, quantiser):
    levels = np.arange(-2048, 2048).reshape(64, 64)
    macroblocks = np.zeros(64, MACROBLOCK)
    macroblocks["quantiser"], macroblocks["block_count"] = quantiser, 1
    blocks = levels.astype(np.int16)
    dequantise(np.zeros(1, PREDICTOR), vop, macroblocks, blocks)
    magnitudes = (2 * abs(levels) + 1) * quantiser - (quantiser % 2 == 0)
    np.testing.assert_array_equal(blocks, (np.sign(levels) * magnitudes).clip(-2048, 2047))


def test_borders_repeat_the_edges(vop):
    frame = random_frame(np.random.default_rng(0))
    y, cb, cr = visible_planes(frame, WIDTH, HEIGHT)
    chrominance = [np.pad(plane, BORDER // 2, "edge") for plane in (cb, cr)]
    expected = np.block([[np.pad(y, BORDER, "edge")], chrominance])
    pad(vop, frame)
    np.testing.assert_array_equal(frame, expected)


def test_a_kernel_can_be_called_from_numba(vop):
    frame = np.zeros(frame_shape(COLUMNS, ROWS), np.uint8)
    frame[corner(frame, 0)] = 7
    numba.njit(lambda vop, frame: pad(vop, frame))(vop, frame)
    assert frame[0, 0] == 7


def predict(plane, x, y, vector, rounding):
    """An 8x8 block at half-sample precision, with coordinates limited to the plane."""
    total = 2 - rounding
    for right, down in itertools.product((0, 1), repeat=2):
        columns = (x + np.arange(8) + (vector[0] + right >> 1)).clip(0, plane.shape[1] - 1)
        rows = (y + np.arange(8) + (vector[1] + down >> 1)).clip(0, plane.shape[0] - 1)
        total = total + plane[np.ix_(rows, columns)].astype(int)
    return total >> 2


def compensate_twin(macroblocks, blocks, reference, rounding):
    planes = [np.zeros_like(plane) for plane in reference]
    residuals = iter(blocks.reshape(-1, 8, 8))
    for macroblock in macroblocks:
        x, y = 8 * int(macroblock["column"]), 8 * int(macroblock["row"])
        vectors = macroblock["vectors"].astype(int)
        whole, sixteenths = np.divmod(abs(vectors.sum(axis=0)), 16)
        halves = np.sign(vectors.sum(axis=0)) * (2 * whole + (sixteenths > 2) + (sixteenths > 13))
        places = [(0, 2 * x + 8 * (n % 2), 2 * y + 8 * (n // 2), vectors[n]) for n in range(4)]
        places += [(1, x, y, halves), (2, x, y, halves)]
        for index, (plane, left, top, vector) in enumerate(places):
            block = predict(reference[plane], left, top, vector, rounding) * ~macroblock["intra"]
            if macroblock["pattern"] & 32 >> index:
                block += next(residuals)
            planes[plane][top : top + 8, left : left + 8] = block.clip(0, 255)
    return planes


def random_macroblocks(rng, reach):
    macroblocks = np.zeros(COLUMNS * ROWS, MACROBLOCK)
    for number, macroblock in enumerate(macroblocks):
        macroblock["row"], macroblock["column"] = divmod(number, COLUMNS)
        vector_count = rng.choice([0, 1, 4])
        macroblock["intra"] = vector_count == 0 and rng.random() < 0.5
        macroblock["four_vectors"] = vector_count == 4
        macroblock["pattern"] = 63 if macroblock["intra"] else rng.integers(64)
        if vector_count:
            macroblock["vectors"] = rng.integers(-reach, reach, (vector_count, 2))
    return macroblocks


@pytest.mark.parametrize("rounding", [0, 1])
@pytest.mark.parametrize("reach", [2, 8, 40, 150, 2048])
def test_motion_compensation_equals_its_twin(vop, reach, rounding):
    rng = np.random.default_rng([reach, rounding])
    vop["rounding_type"] = rounding
    macroblocks = random_macroblocks(rng, reach)
    blocks = rng.integers(-300, 300, (6 * len(macroblocks), 64), np.int16)
    reference, frame = random_frame(rng), random_frame(rng)
    pad(vop, reference)
    compensate(vop, macroblocks, blocks, reference, frame)
    twin = compensate_twin(macroblocks, blocks, visible_planes(reference, WIDTH, HEIGHT), rounding)
    for ours, expected in zip(visible_planes(frame, WIDTH, HEIGHT), twin, strict=True):
        np.testing.assert_array_equal(ours, expected)
