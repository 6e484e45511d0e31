"""A packet of an I-, P- or S-VOP in which each macroblock comes whole (6.2.5.3, 6.2.6)."""

import numpy as np

from flowrt.actors.mpeg4._bits import failure, top, window
from flowrt.actors.mpeg4._parse_block import (
    INTER_BLOCK,
    INTRA_BLOCK,
    SHORT_BLOCK,
    clear,
    parse_intra_dc,
    parse_levels,
)
from flowrt.actors.mpeg4._parse_macroblock import (
    has_dc_vlc,
    intra_scan,
    keep_intra_blocks,
    parse_cbpy,
    parse_dquant,
    parse_inter_blocks,
    parse_mb_type,
    parse_not_coded,
    parse_short_dc,
)
from flowrt.actors.mpeg4._parse_packets import marker_follows
from flowrt.actors.mpeg4._parse_vectors import parse_vectors
from flowrt.actors.mpeg4._tables import STUFFING
from flowrt.actors.mpeg4._tokens import (
    FIELDS,
    INTRA,
    P_VOP,
    S_VOP,
    WHOLE,
    Blocks,
    Bytes,
    Macroblocks,
)
from flowrt.kernels import Record, inline, subroutine

_LEADING_ONES = np.array([8 - (byte ^ 0xFF).bit_length() for byte in range(256)], np.int8)


@inline
def _parse_interlacing(vop: Record, bits: int, macroblock: Record) -> int:
    """Read dct_type and field_prediction from a window, where they are sent; return the length."""
    length = 0
    if macroblock.mode == INTRA or macroblock.pattern or vop.always_dct_type:
        macroblock.field_dct = bits < 0
        length = 1
    if macroblock.mode != INTRA and macroblock.division == WHOLE:
        macroblock.division = FIELDS if bits << length < 0 else WHOLE
        length += 1
    return length


@subroutine
def _parse_intra_blocks(
    state: Record,
    vop: Record,
    data: Bytes,
    position: int,
    dc_vlc: bool,
    macroblock: Record,
    blocks: Blocks,
) -> int:
    kind = SHORT_BLOCK if vop.short_header else INTRA_BLOCK
    scan, first = intra_scan(vop, macroblock), 1 if dc_vlc else 0
    for index in range(6):
        block = state.used + index
        clear(blocks, block)
        if vop.short_header:
            position, blocks[block, 0] = parse_short_dc(data, position)
        elif dc_vlc:
            position, blocks[block, 0] = parse_intra_dc(data, position, index)
        if macroblock.pattern & (32 >> index):
            position = parse_levels(data, position, kind, scan, first, blocks, (block, block + 1))
    keep_intra_blocks(state, macroblock)
    return position


@subroutine
def parse_combined(
    state: Record, vop: Record, data: Bytes, position: int, macroblocks: Macroblocks, blocks: Blocks
) -> int:
    kind = SHORT_BLOCK if vop.short_header else INTER_BLOCK
    while state.number < len(macroblocks) and position <= vop.end:
        bits, macroblock = window(data, position), macroblocks[state.number]
        if bits < 0 and vop.coding_type == P_VOP:  # not_coded, for up to eight at once
            count = min(_LEADING_ONES[top(bits, 8)] + 0, len(macroblocks) - state.number)
            position, state.number = position + count, state.number + count
            continue
        if bits < 0 and vop.coding_type == S_VOP:
            parse_not_coded(state, vop, macroblock)
            position, state.number = position + 1, state.number + 1
            continue
        if marker_follows(vop, data, position, bits):
            break

        length, mb_type = parse_mb_type(vop, bits, macroblock)
        if mb_type == STUFFING:
            position += length
            continue
        cbpy_length = parse_cbpy(vop, bits << length, macroblock)
        if length == 0 or cbpy_length == 0:
            return failure(data)
        length += cbpy_length
        dc_vlc = has_dc_vlc(state, vop)
        length += parse_dquant(state, bits << length, mb_type, macroblock)
        if vop.interlaced:
            length += _parse_interlacing(vop, bits << length, macroblock)
        position += length

        if macroblock.mode == INTRA:
            position = _parse_intra_blocks(state, vop, data, position, dc_vlc, macroblock, blocks)
        else:
            position = parse_vectors(state, vop, data, position, macroblocks)
            position = parse_inter_blocks(state, vop, data, position, kind, macroblock, blocks)
        state.number += 1
    return position
