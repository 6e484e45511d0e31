"""A packet of a B-VOP (6.2.6, 7.6.8).

Its macroblocks depend on the colocated ones, at the same places in the `future` reference.
"""

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, lookup_table, top, window
from flowrt.actors.mpeg4._parse_block import INTER_BLOCK
from flowrt.actors.mpeg4._parse_direct import set_direct_vectors
from flowrt.actors.mpeg4._parse_macroblock import change_quantiser, parse_inter_blocks
from flowrt.actors.mpeg4._parse_packets import marker_follows
from flowrt.actors.mpeg4._parse_vectors import in_field_lines, pair, parse_vector
from flowrt.actors.mpeg4._tables import DIRECT
from flowrt.actors.mpeg4._tokens import (
    BACKWARD,
    BIDIRECTIONAL,
    FIELDS,
    FORWARD,
    Blocks,
    Bytes,
    Macroblocks,
)
from flowrt.kernels import Record, inline, simd, subroutine

_MODES = {
    DIRECT: BIDIRECTIONAL,
    _tables.INTERPOLATE: BIDIRECTIONAL,
    _tables.BACKWARD_ONLY: BACKWARD,
    _tables.FORWARD_ONLY: FORWARD,
}

# modb and mb_type together. After a modb of 00, six bits of cbpb follow.
_TYPE_BITS = 6
_TYPES = lookup_table(
    {
        modb + word: (mb_type, _MODES[mb_type], cbpb_bits)
        for modb, cbpb_bits in (("01", 0), ("00", 6))
        for word, mb_type in _tables.B_MB_TYPE.items()
    },
    _TYPE_BITS,
    *("mb_type", "mode", "cbpb_bits"),
)


@inline
def _uses(macroblock: Record, direction: int) -> bool:
    return bool(macroblock.mode == direction or macroblock.mode == BIDIRECTIONAL)


@inline
def _parse_interlacing(bits: int, mb_type: int, macroblock: Record) -> int:
    """Read dct_type, field_prediction and the fields referred to; return their length."""
    length = 1 if macroblock.pattern else 0
    macroblock.field_dct = top(bits, length) != 0
    if mb_type == DIRECT:
        return length
    if bits << length >= 0:
        return length + 1
    macroblock.division = FIELDS
    for direction in range(2):
        for field in range(2 if _uses(macroblock, direction) else 0):
            length += 1
            macroblock.reference_fields[direction, field] = top(bits << length, 1)
    return length + 1


@inline
def _parse_vectors(
    state: Record, data: Bytes, position: int, direction: int, fcode: int, macroblock: Record
) -> int:
    """Read a direction's vector, or its two; each is predicted by the one before it."""
    if macroblock.division != FIELDS:
        prediction = simd.load(state.predictors, 4 * direction, 2)
        position, vector = parse_vector(data, position, fcode, prediction)
        simd.store(macroblock.vectors, 8 * direction, vector)
        simd.store(state.predictors, 4 * direction, simd.repeat(vector, 2))
        return position
    for field in range(2):
        prediction = in_field_lines(simd.load(state.predictors, 4 * direction + 2 * field, 2))
        position, vector = parse_vector(data, position, fcode, prediction)
        simd.store(macroblock.vectors, 8 * direction + 2 * field, vector)
        simd.store(state.predictors, 4 * direction + 2 * field, vector * pair(1, 2))
    return position


@subroutine
def parse_bidirectional(
    state: Record,
    vop: Record,
    data: Bytes,
    position: int,
    future: Macroblocks,
    macroblocks: Macroblocks,
    blocks: Blocks,
) -> int:
    # FFmpeg keeps the bottom field's predictors over a packet's start; we decode what it encodes.
    for direction in range(2):
        simd.store(state.predictors, 4 * direction, pair(0, 0))
    while state.number < len(macroblocks) and position <= vop.end:
        macroblock, colocated = macroblocks[state.number], future[state.number]
        if colocated.quantiser == 0 and not colocated.lost:  # Not coded, so neither is this one.
            state.number += 1
            continue
        bits = window(data, position)
        if marker_follows(vop, data, position, bits):
            break
        if state.number >= state.row_end:
            simd.store(state.predictors, 0, simd.splat(0, np.int16, 8))
            state.row_end = (state.number // vop.columns + 1) * vop.columns

        if bits < 0:  # Direct, with no difference and no blocks.
            macroblock.mode, macroblock.quantiser = BIDIRECTIONAL, state.quantiser
            set_direct_vectors(vop, future, state.number, pair(0, 0), macroblock)
            position, state.number = position + 1, state.number + 1
            continue
        code = _TYPES[top(bits, _TYPE_BITS)]
        if code.length == 0:
            return failure(data)
        macroblock.mode, macroblock.pattern = code.mode, top(bits << code.length, code.cbpb_bits)
        length = code.length + code.cbpb_bits
        has_dbquant = 1 if (code.mb_type != DIRECT) & (macroblock.pattern != 0) else 0
        if top(bits << length, has_dbquant):
            length += 1
            change_quantiser(state, 2 if bits << length < 0 else -2)
        length += has_dbquant
        macroblock.quantiser = state.quantiser
        if vop.interlaced:
            length += _parse_interlacing(bits << length, code.mb_type, macroblock)
        position += length

        if code.mb_type == DIRECT:
            position, difference = parse_vector(data, position, 1, pair(0, 0))
            set_direct_vectors(vop, future, state.number, difference, macroblock)
        else:
            if code.mode != BACKWARD:
                fcode = vop.fcode_forward + 0
                position = _parse_vectors(state, data, position, FORWARD, fcode, macroblock)
            if code.mode != FORWARD:
                fcode = vop.fcode_backward + 0
                position = _parse_vectors(state, data, position, BACKWARD, fcode, macroblock)
        position = parse_inter_blocks(state, vop, data, position, INTER_BLOCK, macroblock, blocks)
        state.number += 1
    return position
