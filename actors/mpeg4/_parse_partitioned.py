"""A packet whose data is partitioned: motion or DCs, then patterns, then blocks (6.2.5.3).

Reversible codes are read forwards only. If the blocks are damaged, the motion is still used.
"""

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, top, window
from flowrt.actors.mpeg4._parse_block import (
    INTER_BLOCK,
    INTRA_BLOCK,
    REVERSIBLE_INTER_BLOCK,
    REVERSIBLE_INTRA_BLOCK,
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
)
from flowrt.actors.mpeg4._parse_packets import erase
from flowrt.actors.mpeg4._parse_vectors import parse_vectors
from flowrt.actors.mpeg4._tables import STUFFING
from flowrt.actors.mpeg4._tokens import I_VOP, INTRA, Blocks, Bytes, Macroblocks
from flowrt.kernels import Record, inline, subroutine

_NOT_CODED = -1  # in place of an mb_type
_DC_MARKER, _DC_MARKER_BITS = int(_tables.DC_MARKER, 2), len(_tables.DC_MARKER)
_MOTION_MARKER, _MOTION_MARKER_BITS = int(_tables.MOTION_MARKER, 2), len(_tables.MOTION_MARKER)


@subroutine
def _parse_quantiser_and_dc(
    state: Record, vop: Record, data: Bytes, position: int, number: int, macroblock: Record
) -> int:
    state.has_dc[number] = macroblock.mode == INTRA and has_dc_vlc(state, vop)
    position += parse_dquant(state, window(data, position), state.mb_types[number], macroblock)
    for index in range(6 if state.has_dc[number] else 0):
        position, state.dc[number, index] = parse_intra_dc(data, position, index)
    return position


@inline
def _parse_first_partition(
    state: Record, vop: Record, data: Bytes, position: int, macroblocks: Macroblocks
) -> int:
    """Read up to and over the marker, which tells how many macroblocks the packet has."""
    is_intra = vop.coding_type == I_VOP
    marker = _DC_MARKER if is_intra else _MOTION_MARKER
    marker_bits = _DC_MARKER_BITS if is_intra else _MOTION_MARKER_BITS
    while position <= vop.end:
        bits, number = window(data, position), state.number
        if top(bits, marker_bits) == marker:
            return position + marker_bits
        if top(bits, 9 if is_intra else 10) == 1:  # stuffing
            position += 9 if is_intra else 10
            continue
        if number == len(macroblocks):
            break
        macroblock = macroblocks[number]
        if bits < 0 and not is_intra:
            parse_not_coded(state, vop, macroblock)
            position, state.mb_types[number] = position + 1, _NOT_CODED
        else:
            length, mb_type = parse_mb_type(vop, bits, macroblock)
            if length == 0 or mb_type == STUFFING:
                break
            position, state.mb_types[number] = position + length, mb_type
            if is_intra:
                position = _parse_quantiser_and_dc(state, vop, data, position, number, macroblock)
            elif macroblock.mode != INTRA:
                position = parse_vectors(state, vop, data, position, macroblocks)
        state.number += 1
    return failure(data)


@inline
def _parse_second_partition(
    state: Record, vop: Record, data: Bytes, position: int, macroblocks: Macroblocks
) -> int:
    for number in range(state.packet_start, state.number):
        if state.mb_types[number] != _NOT_CODED:
            macroblock = macroblocks[number]
            length = parse_cbpy(vop, window(data, position), macroblock)
            if length == 0:
                return failure(data)
            position += length
            if vop.coding_type != I_VOP:
                position = _parse_quantiser_and_dc(state, vop, data, position, number, macroblock)
    return position


@inline
def _parse_blocks(
    state: Record, vop: Record, data: Bytes, position: int, macroblocks: Macroblocks, blocks: Blocks
) -> int:
    inter = REVERSIBLE_INTER_BLOCK if vop.reversible_vlc else INTER_BLOCK
    intra = REVERSIBLE_INTRA_BLOCK if vop.reversible_vlc else INTRA_BLOCK
    for number in range(state.packet_start, state.number):
        macroblock = macroblocks[number]
        if macroblock.mode != INTRA:
            position = parse_inter_blocks(state, vop, data, position, inter, macroblock, blocks)
            continue
        scan, first = intra_scan(vop, macroblock), 1 if state.has_dc[number] else 0
        for index in range(6):
            span = state.used + index, state.used + index + 1
            clear(blocks, span[0])
            blocks[span[0], 0] = state.dc[number, index] if first else 0
            if macroblock.pattern & (32 >> index):
                position = parse_levels(data, position, intra, scan, first, blocks, span)
        keep_intra_blocks(state, macroblock)
    return position


@inline
def _keep_motion_only(state: Record, macroblocks: Macroblocks) -> None:
    for number in range(state.packet_start, state.number):
        macroblock = macroblocks[number]
        state.used -= macroblock.block_count
        macroblock.pattern = macroblock.block_count = 0
        if macroblock.mode == INTRA:
            erase(macroblocks[number : number + 1])
            macroblock.lost = True
        elif state.mb_types[number] != _NOT_CODED:
            macroblock.quantiser = state.quantiser


@subroutine
def parse_partitioned(
    state: Record, vop: Record, data: Bytes, position: int, macroblocks: Macroblocks, blocks: Blocks
) -> int:
    position = _parse_first_partition(state, vop, data, position, macroblocks)
    if position > vop.end:
        end = min(state.number + 1, len(macroblocks))
        erase(macroblocks[state.packet_start : end])
        state.number = state.packet_start
        return position
    position = _parse_second_partition(state, vop, data, position, macroblocks)
    position = _parse_blocks(state, vop, data, position, macroblocks, blocks)
    if position > vop.end:
        _keep_motion_only(state, macroblocks)
        state.settled = state.number
    return position
