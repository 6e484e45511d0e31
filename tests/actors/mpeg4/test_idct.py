"""Both IDCTs against their NumPy twins, and against the accuracy that IEEE 1180-1990 asks for."""

import numpy as np
import pytest

from flowrt.actors.mpeg4._idct import idct
from flowrt.actors.mpeg4._tokens import PLACES, VOP
from flowrt.kernels import compile_ahead

# By frequency and position.
COSINES = np.cos(np.outer(np.arange(8), 2 * np.arange(8) + 1) * np.pi / 16)
COSINES[0] = np.sqrt(0.5)
DCT = COSINES / 2


def transform(coefficients, *, xvid):
    compile_ahead([idct])
    vops, blocks = np.zeros(1, VOP), np.empty((len(coefficients), 64), np.int16)
    vops["xvid_idct"], blocks[:, PLACES] = xvid, coefficients.reshape(-1, 64)
    idct(vops, blocks)
    return blocks.reshape(-1, 8, 8).astype(np.int64)


def simple_twin(blocks):
    basis = np.rint(COSINES * 2**14.5).astype(np.int64)
    basis[[0, 4]] = 16383 * np.sign(basis[[0, 4]])
    has_ac = blocks[..., 1:].any(axis=2, keepdims=True)
    rows = np.where(has_ac, (blocks @ basis + 1024) >> 11, 8 * blocks[..., :1])
    rows[:, 0] += 32
    return basis.T @ rows >> 20


def xvid_twin(blocks):
    scales = COSINES[[4, 1, 2, 3, 4, 3, 2, 1], 0]
    bases = np.rint(scales[:, None, None] * COSINES * 2**15).astype(np.int64)
    bias = np.array([65536, 3597, 2260, 1203, 0, 120, 512, 512])
    row = (np.einsum("nvu,vux->vnx", blocks, bases) + bias[:, None, None]) >> 11

    def rotate(k, other):
        tangent = round(np.tan(k * np.pi / 16) * 2**16)
        return row[k] + (row[other] * tangent >> 16), (row[k] * tangent >> 16) - row[other]

    (c1, s1), (c2, s2), (c3, s3) = rotate(1, 7), rotate(2, 6), rotate(3, 5)
    inner = [2 * ((c1 - c3 + sign * (s1 + s3)) * 23170 >> 16) for sign in (1, -1)]
    even = np.stack([row[0] + row[4]] * 4) + np.stack([c2, s2 - 2 * row[4], -s2 - 2 * row[4], -c2])
    odd = np.stack([c1 + c3, *inner, s1 - s3])
    return np.concatenate([even + odd, (even - odd)[::-1]]).transpose(1, 0, 2) >> 6


def forward(samples):
    return np.floor(DCT @ samples @ DCT.T + 0.5).clip(-2048, 2047).astype(np.int64)


@pytest.mark.parametrize(("xvid", "twin"), [(False, simple_twin), (True, xvid_twin)])
def test_the_kernel_equals_its_twin(xvid, twin):
    rng = np.random.default_rng(0)
    dense = forward(rng.integers(-256, 256, (2000, 8, 8)))
    sparse = dense * (rng.random(dense.shape) < 0.05)
    sparse[:, 0, 0] = rng.integers(-2048, 2048, len(sparse))
    blocks = np.concatenate([dense, sparse])
    np.testing.assert_array_equal(transform(blocks, xvid=xvid), twin(blocks))


def ieee_1180_samples(low, high, count):
    """The standard's own generator of integers from -low to high."""
    states, state = [], 1
    for _ in range(count):
        state = (state * 1103515245 + 12345) & 0xFFFFFFFF
        states.append(state & 0x7FFFFFFE)
    return (np.array(states) / 0x7FFFFFFF * (low + high + 1)).astype(np.int64) - low


@pytest.mark.parametrize("xvid", [False, True])
@pytest.mark.parametrize(("low", "high"), [(256, 255), (5, 5), (300, 300)])
def test_ieee_1180(low, high, xvid):
    samples = ieee_1180_samples(low, high, 10_000 * 64).reshape(-1, 8, 8)
    for sign in (1, -1):
        coefficients = forward(sign * samples)
        exact = np.floor(DCT.T @ coefficients @ DCT + 0.5).clip(-256, 255)
        error = transform(coefficients, xvid=xvid).clip(-256, 255) - exact
        assert abs(error).max() <= 1
        assert (error**2).mean(axis=0).max() <= 0.06
        assert (error**2).mean() <= 0.02
        assert abs(error.mean(axis=0)).max() <= 0.015
        assert abs(error.mean()) <= 0.0015


@pytest.mark.parametrize("xvid", [False, True])
def test_zeros_give_zeros(xvid):
    assert not transform(np.zeros((1, 8, 8)), xvid=xvid).any()
