"""Each vector operation against NumPy."""

import operator

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from flowrt.kernels import simd


def operands(dtype):
    """Two vectors of 16 lanes that include the type's extremes."""
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(limits.min, limits.max, (2, 16), dtype)
    a[:3], b[:3] = (limits.min, limits.max, limits.max), (limits.max, limits.max, 0)
    return a, b


def check(function, a, b, expected):
    compiled = numba.njit(function)

    @numba.njit
    def apply(a, b, out):
        simd.store(out, 0, compiled(simd.load(a, 0, 16), simd.load(b, 0, 16)))

    out = np.zeros_like(expected)
    apply(a, b, out)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "and_", "or_", "xor"])
def test_operators_take_vectors_and_integers_and_wrap(name):
    function = getattr(operator, name)
    a, b = operands(np.int16)
    expected = function(function(-3, function(a, b)), 5)
    check(lambda a, b: function(function(-3, function(a, b)), 5), a, b, expected)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_shifts_follow_the_sign(dtype):
    a, b = operands(dtype)
    check(lambda a, b: (a >> 3) ^ (b << 2), a, b, (a >> 3) ^ (b << 2))


def test_average_rounds_up_without_overflow():
    a, b = operands(np.uint8)
    check(lambda a, b: simd.average(a, b), a, b, ((a.astype(int) + b + 1) // 2).astype(np.uint8))


def test_dot_pairs():
    a, b = operands(np.int16)
    expected = (a.astype(np.int32) * b).reshape(8, 2).sum(axis=1, dtype=np.int32)
    check(lambda a, b: simd.dot_pairs(a, b), a, b, expected)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_clip(dtype):
    a, b = operands(dtype)
    check(lambda a, b: simd.clip(a, 10, 20_000), a, b, a.clip(10, 20_000))


@pytest.mark.parametrize(
    ("source", "target"),
    [(np.uint8, np.int16), (np.int8, np.int32), (np.int16, np.uint8), (np.uint16, np.int16)],
)
def test_convert_wraps_and_saturate_does_not(source, target):
    a, b = operands(source)
    limits = np.iinfo(target)
    nearest = b.astype(int).clip(limits.min, limits.max).astype(target)
    expected = np.concatenate([a.astype(target), nearest])
    check(
        lambda a, b: simd.concatenate(simd.convert(a, target), simd.saturate(b, target)),
        a,
        b,
        expected,
    )


def test_reinterpret_repeat_and_splat():
    a, b = operands(np.int16)
    expected = np.tile(a.view(np.int32), 2) ^ 7
    check(
        lambda a, b: simd.repeat(simd.reinterpret(a, np.int32), 2) ^ simd.splat(7, np.int32, 16),
        a,
        b,
        expected,
    )


def test_where_and_absolute():
    a, b = operands(np.int16)
    expected = np.where(a & 1, abs(b), np.where(a & 2, 5, a)).astype(np.int16)
    check(lambda a, b: simd.where(a & 1, simd.absolute(b), simd.where(a & 2, 5, a)), a, b, expected)


def test_shuffler_part_and_total():
    a, b = operands(np.int16)
    picks = [31, 0, 0, 17, 5, 6, 20, 15]
    pick = simd.shuffler(picks)
    expected = np.concatenate([a, b])[picks] + a[3:11] + b.sum(dtype=np.int16)
    check(
        lambda a, b: pick(simd.concatenate(a, b)) + simd.part(a, 3, 8) + simd.total(b),
        a,
        b,
        expected,
    )


def test_gather_and_a_prefetch_far_outside():
    @numba.njit
    def fetch(table, indices, out):
        simd.prefetch(table, 1 << 40)
        simd.store(out, 0, simd.gather(table, simd.load(indices, 0, 4)))

    table, out = np.arange(100, 140, dtype=np.uint8), np.zeros(4, np.uint8)
    fetch(table, np.array([39, 0, 7, 7], np.int32), out)
    assert out.tolist() == [139, 100, 107, 107]


def test_any_set_and_unaligned_loads():
    any_set = numba.njit(lambda array, index: simd.any_set(simd.load(array, index, 16)))
    array = np.zeros((4, 10), np.int16)
    array[2, 0] = 1
    assert [index for index in range(25) if any_set(array, index)] == list(range(5, 21))


def test_load_big_endian():
    data = bytes(range(0xF0, 0x100))
    load = numba.njit(lambda array, index: simd.load_big_endian(array, index))
    assert load(np.frombuffer(data, np.uint8), 3) == int.from_bytes(data[3:11], signed=True)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda a, frozen: simd.load(a, 0, 8) + simd.load(a, 0, 16),
        lambda a, frozen: simd.load(a[::2], 0, 8),
        lambda a, frozen: simd.store(frozen, 0, simd.load(a, 0, 8)),
        lambda a, frozen: simd.store(a, 0, simd.splat(0, np.int16, 8)),
        lambda a, frozen: simd.any_set(simd.part(simd.load(a, 0, 8), 4, 5)),
    ],
    ids=["lanes differ", "not contiguous", "read-only", "types differ", "no such lane"],
)
def test_misuse_does_not_compile(misuse):
    with pytest.raises(TypingError):
        numba.njit(misuse)(np.zeros(32, np.uint8), np.frombuffer(bytes(32), np.uint8))
