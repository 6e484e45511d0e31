"""Motion vectors: their differences, and in P- and S-VOPs their prediction (7.6.3, 7.6.5, 7.7.2).

A vector is two lanes, x and y. Its neighbours are read from the macroblocks already parsed.
"""

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, lookup_table, top, window
from flowrt.actors.mpeg4._parse_state import MOST_MACROBLOCKS, column
from flowrt.actors.mpeg4._tokens import FIELDS, FORWARD, QUARTERS, WARPED, Bytes, Macroblocks
from flowrt.actors.mpeg4._warp import global_vector
from flowrt.kernels import Record, inline, simd, subroutine

_COMMON_BITS, _CODE_BITS = 9, 12
_MV_DATA = lookup_table(_tables.MV_DATA, _CODE_BITS, "magnitude")
_NUMBER_MASK = MOST_MACROBLOCKS - 1  # Shows the compiler that an index is not negative.
_LEAST, _MOST = -(1 << 15), (1 << 15) - 1


def _whole_codes(fcode: int) -> dict[str, int]:
    """The differences that are quick to find, by codeword, sign and residual together."""
    codes, residuals = {"1": 0}, 1 << fcode >> 1
    for word, magnitude in _tables.MV_DATA.items():
        if 0 < magnitude * residuals < 128 and len(word) + fcode <= _COMMON_BITS:
            for residual in range(residuals):
                size, bits = (magnitude - 1) * residuals + residual + 1, f"{residuals + residual:b}"
                codes |= {f"{word}0{bits[1:]}": size, f"{word}1{bits[1:]}": -size}
    return codes


_COMMON = np.stack([lookup_table(_whole_codes(n), _COMMON_BITS, "difference") for n in range(8)])


@inline
def pair(x: int, y: int) -> simd.Vector:
    return simd.reinterpret(simd.splat(y << 16 | x & 0xFFFF, np.int32, 1), np.int16)


@inline
def in_field_lines(vector: simd.Vector) -> simd.Vector:
    """With y halved, towards zero."""
    return simd.where(pair(0, 1), (vector - (vector >> 15)) >> 1, vector)


@inline
def _component(bits: int, fcode: int) -> tuple[int, int]:
    """The length and value of one component's difference. The length is 0 if it is invalid."""
    common = _COMMON[fcode & 7, top(bits, _COMMON_BITS)]
    if common.length:
        return common.length + 0, common.difference + 0
    code = _MV_DATA[top(bits, _CODE_BITS)]
    bits <<= code.length
    size = ((code.magnitude - 1) << (fcode - 1)) + top(bits << 1, fcode - 1) + 1
    return code.length + fcode if code.length else 0, -size if bits < 0 else size


@inline
def parse_vector(
    data: Bytes, position: int, fcode: int, prediction: simd.Vector
) -> tuple[int, simd.Vector]:
    """The next position, and `prediction` plus a difference, wrapped into the range of `fcode`."""
    bits = window(data, position)
    x_length, x = _component(bits, fcode)
    y_length, y = _component(bits << x_length, fcode)
    difference, spare = pair(x, y), 11 - fcode
    # As in FFmpeg, a prediction from fields that is out of range stays so if nothing is added.
    vector = simd.where(difference, (prediction + difference) << spare >> spare, prediction)
    return position + x_length + y_length if y_length else failure(data), vector


@inline
def _median(a: simd.Vector, b: simd.Vector, c: simd.Vector) -> simd.Vector:
    return simd.clip(c, simd.clip(a, _LEAST, b), simd.clip(a, b, _MOST))


@inline
def _candidate(macroblocks: Macroblocks, number: int, block: int, valid: bool) -> simd.Vector:
    """A block's vector, or zeros if it is not `valid`."""
    mask = -1 if valid else 0
    return simd.load(macroblocks[number & mask & _NUMBER_MASK].vectors, 2 * block, 2) & mask


@inline
def _predict_upper(
    state: Record, vop: Record, macroblocks: Macroblocks, block: int, left: simd.Vector
) -> simd.Vector:
    """The prediction for block 0 or 1, whose other candidates are in the row above."""
    above, across = state.number - vop.columns, column(state, vop)
    has_above = above >= state.packet_start
    has_right = above + 1 >= state.packet_start and across + 1 < vop.columns
    right = _candidate(macroblocks, above + 1, 2, has_right)
    # A lone candidate stands for all three. FFmpeg leaves out the case that it is the one above,
    # which arises only in pictures one macroblock wide; we decode what it encodes.
    if not has_above and not has_right:
        return left
    if not has_above and block == 0 and (across == 0 or state.number == state.packet_start):
        return right
    return _median(left, _candidate(macroblocks, above, 2 + block, has_above), right)


@subroutine
def _parse_field_vectors(
    vop: Record, data: Bytes, position: int, prediction: simd.Vector, macroblock: Record
) -> int:
    """Read both fields' vectors. Their mean, as a frame's vector, goes in the lower two blocks."""
    references = top(window(data, position), 2)
    macroblock.reference_fields[FORWARD, 0] = references >> 1
    macroblock.reference_fields[FORWARD, 1] = references & 1
    prediction = in_field_lines(prediction)
    position, upper = parse_vector(data, position + 2, vop.fcode_forward, prediction)
    position, lower = parse_vector(data, position, vop.fcode_forward, prediction)
    total = upper + lower
    mean = simd.where(pair(1, 0), total >> 1 | total & 1, total)
    simd.store(macroblock.vectors, 0, simd.concatenate(upper, lower))
    simd.store(macroblock.vectors, 4, simd.repeat(mean, 2))
    return position


@subroutine
def set_global_vectors(state: Record, vop: Record, macroblock: Record) -> None:
    down, across = divmod(state.number, vop.columns)
    for axis in range(2):
        macroblock.vectors[FORWARD, 0, axis] = global_vector(vop, across, down, axis)
    simd.store(macroblock.vectors, 0, simd.repeat(simd.load(macroblock.vectors, 0, 2), 4))


@inline
def parse_vectors(
    state: Record, vop: Record, data: Bytes, position: int, macroblocks: Macroblocks
) -> int:
    """Read the vectors that the next macroblock's division needs; return the next position."""
    number, fcode = state.number, vop.fcode_forward + 0
    macroblock = macroblocks[number]
    division = macroblock.division
    if division == WARPED:
        set_global_vectors(state, vop, macroblock)
        return position

    has_left = number > state.packet_start and column(state, vop) != 0
    is_by_field = vop.interlaced and has_left and macroblocks[number - 1].division == FIELDS
    upper_right = 3 if is_by_field else 1
    left = _candidate(macroblocks, number - 1, upper_right, has_left)
    prediction = _predict_upper(state, vop, macroblocks, 0, left)
    if division == FIELDS:
        return _parse_field_vectors(vop, data, position, prediction, macroblock)

    position, first = parse_vector(data, position, fcode, prediction)
    second = third = fourth = first
    if division == QUARTERS:
        macroblock.packet_start = state.packet_start
        prediction = _predict_upper(state, vop, macroblocks, 1, first)
        position, second = parse_vector(data, position, fcode, prediction)
        left = _candidate(macroblocks, number - 1, 3, has_left)
        position, third = parse_vector(data, position, fcode, _median(left, first, second))
        position, fourth = parse_vector(data, position, fcode, _median(third, first, second))
    upper, lower = simd.concatenate(first, second), simd.concatenate(third, fourth)
    simd.store(macroblock.vectors, 0, simd.concatenate(upper, lower))
    return position
