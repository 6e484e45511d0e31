"""Motion vectors: their differences, and in P- and S-VOPs their prediction (7.6.3, 7.6.5, 7.7.2).

A vector is two lanes, x and y. Its neighbours are read from the macroblocks already parsed.
"""

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, lookup_table, top, window
from flowrt.actors.mpeg4._tokens import FIELDS, FORWARD, QUARTERS, WARPED, Bytes, Macroblocks
from flowrt.actors.mpeg4._warp import global_vector
from flowrt.kernels import Record, inline, simd, subroutine

_CODE_BITS = 12
_MV_DATA = lookup_table(_tables.MV_DATA, _CODE_BITS, "magnitude")
_LEAST, _MOST = -(1 << 15), (1 << 15) - 1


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
    code = _MV_DATA[top(bits, _CODE_BITS)]
    bits <<= code.length
    residual_bits = fcode - 1
    # Masks take the place of branches, which would be mispredicted half of the time.
    moved, sign = -code.magnitude >> 63, bits >> 63
    magnitude = ((code.magnitude - 1) << residual_bits) + top(bits << 1, residual_bits) + 1
    return code.length + (fcode & moved), ((magnitude ^ sign) - sign) & moved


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
    vector = simd.load(macroblocks[number if valid else 0].vectors, 2 * block, 2)
    return vector & (-1 if valid else 0)


@inline
def _predict_upper(
    state: Record, vop: Record, macroblocks: Macroblocks, block: int, left: simd.Vector
) -> simd.Vector:
    """The prediction for block 0 or 1, whose other candidates are in the row above."""
    above, column = state.number - vop.columns, state.number % vop.columns
    has_above = above >= state.packet_start
    has_right = above + 1 >= state.packet_start and column + 1 < vop.columns
    right = _candidate(macroblocks, above + 1, 2, has_right)
    # A lone candidate stands for all three. FFmpeg leaves out the case that it is the one above,
    # which arises only in pictures one macroblock wide; we decode what it encodes.
    if not has_above and not has_right:
        return left
    if not has_above and block == 0 and (column == 0 or state.number == state.packet_start):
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


@inline
def set_global_vectors(state: Record, vop: Record, macroblock: Record) -> None:
    row, column = divmod(state.number, vop.columns)
    mean = pair(global_vector(vop, column, row, 0), global_vector(vop, column, row, 1))
    simd.store(macroblock.vectors, 0, simd.repeat(mean, 4))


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

    has_left = number > state.packet_start and number % vop.columns != 0
    upper_right = 3 if has_left and macroblocks[number - 1].division == FIELDS else 1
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
