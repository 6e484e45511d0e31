"""The fields of a macroblock (6.2.6), which each kind of packet reads in an order of its own.

A macroblock's record starts as zeros. Its quantiser stays zero if it is not coded.
"""

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, lookup_table, top, window
from flowrt.actors.mpeg4._parse_block import (
    ALTERNATE_VERTICAL,
    AS_SENT,
    ZIGZAG,
    clear,
    parse_levels,
)
from flowrt.actors.mpeg4._parse_vectors import set_global_vectors
from flowrt.actors.mpeg4._tables import INTER_4V, INTER_Q, INTRA_Q, STUFFING
from flowrt.actors.mpeg4._tokens import (
    FORWARD,
    I_VOP,
    INTRA,
    QUARTERS,
    S_VOP,
    WARPED,
    WHOLE,
    Blocks,
    Bytes,
)
from flowrt.kernels import Record, inline

_MCBPC_BITS, _CBPY_BITS = 10, 6
_MCBPC = np.stack(  # in I-VOPs; and in others, with the bit before it that says it is coded
    [
        lookup_table(codewords, _MCBPC_BITS, "mb_type", "cbpc")
        for codewords in (_tables.I_MCBPC, {"0" + word: it for word, it in _tables.P_MCBPC.items()})
    ]
)
_CBPY = lookup_table(_tables.CBPY, _CBPY_BITS, "cbpy")
_DQUANT = np.array([-1, -2, 1, 2])
_BITS_SET = np.array([pattern.bit_count() for pattern in range(64)], np.int8)
_ALL_BLOCKS = 0b111111

# By intra_dc_vlc_thr, the quantiser from which a DC is coded like any other level.
_DC_VLC_LIMIT = np.array([32, 13, 15, 17, 19, 21, 23, 0])


@inline
def parse_not_coded(state: Record, vop: Record, macroblock: Record) -> None:
    """In an S-VOP such a macroblock follows the global motion."""
    if vop.coding_type == S_VOP:
        macroblock.division, macroblock.quantiser = WARPED, state.quantiser
        set_global_vectors(state, vop, macroblock)


@inline
def parse_mb_type(vop: Record, bits: int, macroblock: Record) -> tuple[int, int]:
    """Read mcbpc and mcsel from a window. Returns their length, or 0 if invalid, and mb_type."""
    code = _MCBPC[0 if vop.coding_type == I_VOP else 1, top(bits, _MCBPC_BITS)]
    length, mb_type = code.length + 0, code.mb_type + 0
    if mb_type == STUFFING or length == 0:
        return length, mb_type
    macroblock.mode = INTRA if mb_type >= _tables.INTRA else FORWARD
    macroblock.division = QUARTERS if mb_type == INTER_4V else WHOLE
    macroblock.pattern = code.cbpc
    if vop.coding_type == S_VOP and mb_type < INTER_4V:
        macroblock.division = WARPED if bits << length < 0 else WHOLE
        length += 1
    return length, mb_type


@inline
def parse_cbpy(vop: Record, bits: int, macroblock: Record) -> int:
    """Read ac_pred_flag and cbpy from a window. Returns their length, or 0 if invalid."""
    is_intra = macroblock.mode == INTRA
    flags = 1 if is_intra and not vop.short_header else 0
    macroblock.ac_pred = top(bits, flags) != 0
    code = _CBPY[top(bits << flags, _CBPY_BITS)]
    macroblock.pattern |= (code.cbpy ^ (0 if is_intra else 0b1111)) << 2
    return flags + code.length if code.length else 0


@inline
def change_quantiser(state: Record, change: int) -> None:
    state.quantiser = min(max(state.quantiser + change, 1), 31)


@inline
def parse_dquant(state: Record, bits: int, mb_type: int, macroblock: Record) -> int:
    """Set a macroblock's quantiser, from a window if its type says so. Returns the bits read."""
    length = 0
    if mb_type == INTER_Q or mb_type == INTRA_Q:  # noqa: SIM109 - `in` compiles to a loop.
        change_quantiser(state, _DQUANT[top(bits, 2)])
        length = 2
    macroblock.quantiser = state.quantiser
    return length


@inline
def has_dc_vlc(state: Record, vop: Record) -> bool:
    """Whether the next intra macroblock's DCs have their own code. Ask before its dquant."""
    return bool(state.quantiser < _DC_VLC_LIMIT[vop.intra_dc_vlc_thr])


@inline
def parse_short_dc(data: Bytes, position: int) -> tuple[int, int]:
    """The next position, and a DC level as the short video header has it."""
    level = top(window(data, position), 8)
    return position + 8 if level else failure(data), 128 if level == 255 else level


@inline
def intra_scan(vop: Record, macroblock: Record) -> int:
    return AS_SENT if macroblock.ac_pred else ALTERNATE_VERTICAL if vop.alternate_scan else ZIGZAG


@inline
def keep_intra_blocks(state: Record, macroblock: Record) -> None:
    macroblock.pattern, macroblock.block_count = _ALL_BLOCKS, 6
    macroblock.packet_start = state.packet_start
    state.used += 6


@inline
def parse_inter_blocks(
    state: Record,
    vop: Record,
    data: Bytes,
    position: int,
    kind: int,
    macroblock: Record,
    blocks: Blocks,
) -> int:
    """Read the blocks that a macroblock's pattern names; return the next position."""
    if not macroblock.pattern:
        return position
    scan = ALTERNATE_VERTICAL if vop.alternate_scan else ZIGZAG
    first, count = state.used, _BITS_SET[macroblock.pattern & _ALL_BLOCKS]
    clear(blocks, first)
    macroblock.block_count, state.used = count, first + count
    return parse_levels(data, position, kind, scan, 0, blocks, (first, first + count))
