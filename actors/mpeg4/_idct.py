"""The inverse DCT, in two integer forms.

The standard only bounds an IDCT's error, but errors add up from picture to picture unless the
decoder rounds as the encoder did. So these give the very results of FFmpeg's "simple" IDCT and of
Xvid's. Both transform the rows as a matrix product, then all eight columns at once.
"""

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4._tokens import VOP, Block, Blocks, Boxed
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


def _paired(basis: NDArray[np.int16]) -> NDArray[np.int16]:
    """`basis` with each two frequencies interleaved, as `dot_pairs` takes them."""
    return basis.reshape(4, 2, 8).transpose(0, 2, 1).flatten()


@inline
def _row_product(block: Block, row: int, weights: NDArray[np.int16]) -> Vector:
    """One row of coefficients times a paired basis, as eight int32."""
    total = simd.splat(0, np.int32, 8)
    for pair in range(4):
        coefficients = simd.repeat(simd.load(block, 8 * row + 2 * pair, 2), 8)
        total += simd.dot_pairs(coefficients, simd.load(weights, 16 * pair, 16))
    return total


@inline
def _store_mirrored(block: Block, row: int, even: Vector, odd: Vector, shift: int) -> None:
    """Even frequencies are symmetric about the block's middle, and odd ones change sign."""
    simd.store(block, 8 * row, simd.saturate((even + odd) >> shift, np.int16))
    simd.store(block, 8 * (7 - row), simd.saturate((even - odd) >> shift, np.int16))


_SIMPLE = _basis((22725, 21407, 19266, 16383, 12873, 8867, 4520))
_SIMPLE_ROWS = _paired(_SIMPLE)
_SIMPLE_COLUMN_SHIFT = 20
_SIMPLE_COLUMN_BIAS = 32 * 16383  # Nearly a half.
_AC_LANES = np.array([0, -1, -1, -1, -1, -1, -1, -1], np.int16)

# By position, the weights of the frequencies in the order in which the columns' pass pairs them.
_SIMPLE_COLUMNS = _SIMPLE[[0, 4, 2, 6, 1, 3, 5, 7]].T.copy()


@inline
def _simple_row(block: Block, row: int) -> Vector:
    total = _row_product(block, row, _SIMPLE_ROWS) + _ROW_HALF
    # A row with nothing but a DC weights it by 16384, not 16383. Only a large DC shows that.
    dc = block[8 * row]
    if abs(dc) >= _ROW_HALF and not simd.any_set(
        simd.load(block, 8 * row, 8) & simd.load(_AC_LANES, 0, 8)
    ):
        total += dc
    return total >> _ROW_SHIFT


@inline
def _simple_rows(block: Block, first: int, second: int) -> Vector:
    """Two transformed rows, interleaved as int16."""
    low, high = _simple_row(block, first), _simple_row(block, second)
    return simd.reinterpret((low & 0xFFFF) | (high << 16), np.int16)


@inline
def _simple_column_term(rows: Vector, position: int, pair: int) -> Vector:
    weights = simd.load(_SIMPLE_COLUMNS, 8 * position + 2 * pair, 2)
    return simd.dot_pairs(rows, simd.repeat(weights, 8))


@inline
def _simple_idct(block: Block) -> None:
    rows04, rows26 = _simple_rows(block, 0, 4), _simple_rows(block, 2, 6)
    rows13, rows57 = _simple_rows(block, 1, 3), _simple_rows(block, 5, 7)
    for y in range(4):
        even = _simple_column_term(rows04, y, 0) + _simple_column_term(rows26, y, 1)
        odd = _simple_column_term(rows13, y, 2) + _simple_column_term(rows57, y, 3)
        _store_mirrored(block, y, even + _SIMPLE_COLUMN_BIAS, odd, _SIMPLE_COLUMN_SHIFT)


# Xvid folds a cosine of the columns' pass into each row's weights, which leaves tangents there.
_XVID_COSINES = (
    (22725, 21407, 19266, 16384, 12873, 8867, 4520),
    (31521, 29692, 26722, 22725, 17855, 12299, 6270),
    (29692, 27969, 25172, 21407, 16819, 11585, 5906),
    (26722, 25172, 22654, 19266, 15137, 10426, 5315),
)
_XVID_ROWS = np.array([_paired(_basis(_XVID_COSINES[k])) for k in (0, 1, 2, 3, 0, 3, 2, 1)])
_XVID_ROW_BIAS = np.array([65536, 3597, 2260, 1203, 0, 120, 512, 512], np.int32)
_XVID_COLUMN_SHIFT = 6
# tan(k pi / 16) for k of 1 to 3, and cos(pi / 4) / 2, as 16-bit fractions.
_TAN1, _TAN2, _TAN3, _HALF_COS4 = 13036, 27146, 43790, 23170


@inline
def _xvid_row(block: Block, row: int) -> Vector:
    return (_row_product(block, row, _XVID_ROWS[row]) + _XVID_ROW_BIAS[row]) >> _ROW_SHIFT


@inline
def _xvid_rotate(block: Block, first: int, second: int, tangent: int) -> tuple[Vector, Vector]:
    """Two transformed rows, turned through the angle of `tangent`."""
    a, b = _xvid_row(block, first), _xvid_row(block, second)
    return a + (b * tangent >> 16), (a * tangent >> 16) - b


@inline
def _xvid_idct(block: Block) -> None:
    row0, row4 = _xvid_row(block, 0), _xvid_row(block, 4)
    cos26, sin26 = _xvid_rotate(block, 2, 6, _TAN2)
    cos17, sin17 = _xvid_rotate(block, 1, 7, _TAN1)
    cos35, sin35 = _xvid_rotate(block, 3, 5, _TAN3)
    cosines, sines = cos17 - cos35, sin17 + sin35
    odd1 = 2 * ((cosines + sines) * _HALF_COS4 >> 16)
    odd2 = 2 * ((cosines - sines) * _HALF_COS4 >> 16)
    _store_mirrored(block, 0, row0 + row4 + cos26, cos17 + cos35, _XVID_COLUMN_SHIFT)
    _store_mirrored(block, 1, row0 - row4 + sin26, odd1, _XVID_COLUMN_SHIFT)
    _store_mirrored(block, 2, row0 - row4 - sin26, odd2, _XVID_COLUMN_SHIFT)
    _store_mirrored(block, 3, row0 + row4 - cos26, sin17 - sin35, _XVID_COLUMN_SHIFT)


@kernel(reads(VOP), writes(np.int16, 2))
def idct(header: Boxed, blocks: Blocks) -> None:
    """Turn the coefficients in `blocks` into samples, in place."""
    if header[0].xvid_idct:
        for index in range(len(blocks)):
            _xvid_idct(blocks[index])
    else:
        for index in range(len(blocks)):
            _simple_idct(blocks[index])
