"""The inverse DCT, in two integer forms.

The standard only bounds an IDCT's error, but errors add up from picture to picture unless the
decoder rounds as the encoder did. So these give the very results of FFmpeg's "simple" IDCT and of
Xvid's. Both transform all eight rows at once, turn the block, and then do the columns at once.
`PLACES` lays a block out for the first pass: four vectors, each with two frequencies of every row.
"""

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4._tokens import PAIRED, VOP, Blocks, Vops
from flowrt.kernels import inline, kernel, reads, simd, writes
from flowrt.kernels.simd import Vector

_ROW_SHIFT = 11
_ROW_HALF = 1 << (_ROW_SHIFT - 1)


def _basis(cosines: tuple[int, ...]) -> NDArray[np.int16]:
    """The DCT's basis by frequency and position, from scaled cos(k pi / 16) for k of 1 to 7."""
    quarter = [cosines[3], *cosines]  # Frequency 0 is weighted like cos(pi / 4).
    half = [*quarter, 0, *(-cosine for cosine in reversed(cosines))]
    turn = np.array([*half, *(-cosine for cosine in half)], np.int16)
    return turn[np.outer(np.arange(8), 2 * np.arange(8) + 1) % 32]


def _weights(bases: list[NDArray[np.int16]]) -> NDArray[np.int16]:
    """From a basis for each of eight lines, weights by position, pair, line and frequency."""
    return np.array(bases)[:, PAIRED, :4].reshape(8, 4, 2, 4).transpose(3, 1, 0, 2).flatten()


@inline
def _term(block: Vector, weights: NDArray[np.int16], position: int) -> tuple[Vector, Vector]:
    """What the even and the odd frequencies give at a position of each line."""
    at = 64 * position
    even = simd.dot_pairs(simd.part(block, 0, 16), simd.load(weights, at, 16))
    even += simd.dot_pairs(simd.part(block, 16, 16), simd.load(weights, at + 16, 16))
    odd = simd.dot_pairs(simd.part(block, 32, 16), simd.load(weights, at + 32, 16))
    odd += simd.dot_pairs(simd.part(block, 48, 16), simd.load(weights, at + 48, 16))
    return even, odd


@inline
def _join(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    return simd.concatenate(simd.concatenate(a, b), simd.concatenate(c, d))


@inline
def _transform(block: Vector, weights: NDArray[np.int16], bias: Vector, shift: int) -> Vector:
    """Eight lines transformed, as int32 by position and then by line.

    Even frequencies are symmetric about the block's middle, and odd ones change sign.
    """
    even0, odd0 = _term(block, weights, 0)
    even1, odd1 = _term(block, weights, 1)
    even2, odd2 = _term(block, weights, 2)
    even3, odd3 = _term(block, weights, 3)
    even0, even1, even2, even3 = even0 + bias, even1 + bias, even2 + bias, even3 + bias
    near = _join(even0 + odd0, even1 + odd1, even2 + odd2, even3 + odd3)
    far = _join(even3 - odd3, even2 - odd2, even1 - odd1, even0 - odd0)
    return simd.concatenate(near, far) >> shift


_SIMPLE = _weights(8 * [_basis((22725, 21407, 19266, 16383, 12873, 8867, 4520))])
_SIMPLE_COLUMN_SHIFT = 20
_SIMPLE_COLUMN_BIAS = 32 * 16383  # Nearly a half.
_turn_pairs = simd.shuffler(np.arange(32).reshape(8, 4).T.flat)


@inline
def _simple_idct(block: Vector) -> Vector:
    # A row with nothing but a DC weights it by 16384, not 16383. Only a large DC shows that.
    pairs = simd.reinterpret(block, np.int32)
    first = simd.part(pairs, 0, 8)
    ac = first >> 16 | simd.part(pairs, 8, 8) | simd.part(pairs, 16, 8) | simd.part(pairs, 24, 8)
    bias = simd.where(ac, 0, first << 16 >> 16) + _ROW_HALF
    rows = simd.saturate(_transform(block, _SIMPLE, bias, _ROW_SHIFT), np.int16)
    columns = simd.reinterpret(_turn_pairs(simd.reinterpret(rows, np.int32)), np.int16)
    bias = simd.splat(_SIMPLE_COLUMN_BIAS, np.int32, 8)
    return simd.saturate(_transform(columns, _SIMPLE, bias, _SIMPLE_COLUMN_SHIFT), np.int16)


# Xvid folds a cosine of the columns' pass into each row's weights, which leaves tangents there.
_XVID_COSINES = (
    (22725, 21407, 19266, 16384, 12873, 8867, 4520),
    (31521, 29692, 26722, 22725, 17855, 12299, 6270),
    (29692, 27969, 25172, 21407, 16819, 11585, 5906),
    (26722, 25172, 22654, 19266, 15137, 10426, 5315),
)
_XVID = _weights([_basis(_XVID_COSINES[(0, 1, 2, 3, 0, 3, 2, 1)[row]]) for row in PAIRED])
_XVID_ROW_BIAS = np.array([65536, 3597, 2260, 1203, 0, 120, 512, 512], np.int32)[PAIRED]
_XVID_COLUMN_SHIFT = 6
# tan(k pi / 16) for k of 1 to 3, and cos(pi / 4) / 2, as 16-bit fractions.
_TAN1, _TAN2, _TAN3, _HALF_COS4 = 13036, 27146, 43790, 23170
_turn = simd.shuffler(np.arange(64).reshape(8, 8).T[np.argsort(PAIRED)].flat)


@inline
def _rotate(a: Vector, b: Vector, tangent: int) -> tuple[Vector, Vector]:
    """Two transformed rows, turned through the angle of `tangent`."""
    return a + (b * tangent >> 16), (a * tangent >> 16) - b


@inline
def _xvid_idct(block: Vector) -> Vector:
    rows = _turn(_transform(block, _XVID, simd.load(_XVID_ROW_BIAS, 0, 8), _ROW_SHIFT))
    row0, row4 = simd.part(rows, 0, 8), simd.part(rows, 32, 8)
    cos17, sin17 = _rotate(simd.part(rows, 8, 8), simd.part(rows, 56, 8), _TAN1)
    cos26, sin26 = _rotate(simd.part(rows, 16, 8), simd.part(rows, 48, 8), _TAN2)
    cos35, sin35 = _rotate(simd.part(rows, 24, 8), simd.part(rows, 40, 8), _TAN3)
    cosines, sines = cos17 - cos35, sin17 + sin35
    even0, even3 = row0 + row4 + cos26, row0 + row4 - cos26
    even1, even2 = row0 - row4 + sin26, row0 - row4 - sin26
    odd0, odd3 = cos17 + cos35, sin17 - sin35
    odd1 = 2 * ((cosines + sines) * _HALF_COS4 >> 16)
    odd2 = 2 * ((cosines - sines) * _HALF_COS4 >> 16)
    near = _join(even0 + odd0, even1 + odd1, even2 + odd2, even3 + odd3)
    far = _join(even3 - odd3, even2 - odd2, even1 - odd1, even0 - odd0)
    return simd.saturate(simd.concatenate(near, far) >> _XVID_COLUMN_SHIFT, np.int16)


@kernel(reads(VOP), writes(np.int16, 2))
def idct(vops: Vops, blocks: Blocks) -> None:
    """Turn the coefficients in `blocks` into samples, row by row, in place."""
    if vops[0].xvid_idct:
        for at in range(0, blocks.size, 64):
            simd.store(blocks, at, _xvid_idct(simd.load(blocks, at, 64)))
    else:
        for at in range(0, blocks.size, 64):
            simd.store(blocks, at, _simple_idct(simd.load(blocks, at, 64)))
