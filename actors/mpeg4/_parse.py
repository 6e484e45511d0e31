"""Variable-length parsing: from a VOP's bits to macroblock records and levels (6.2.5, 6.2.6)."""

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, lookup_table, overran, peek, top, window
from flowrt.actors.mpeg4._parse_block import (
    AS_SENT,
    INTER_BLOCK,
    INTRA_BLOCK,
    ZIGZAG,
    clear,
    parse_intra_dc,
    parse_levels,
)
from flowrt.actors.mpeg4._parse_vectors import clear_vectors, parse_vectors
from flowrt.actors.mpeg4._tables import INTER_4V, INTER_Q, INTRA, INTRA_Q, STUFFING
from flowrt.actors.mpeg4._tokens import (
    HISTORY,
    I_VOP,
    MACROBLOCK,
    P_VOP,
    VOP,
    Blocks,
    Boxed,
    Bytes,
    Macroblocks,
)
from flowrt.kernels import Record, inline, kernel, reads, writes

PARSER = np.dtype(
    [
        ("position", np.int64),  # in bits
        ("number", np.int64),  # of the next macroblock
        ("column", np.int64),
        ("row", np.int64),
        ("packet_start", np.int64),
        ("quantiser", np.int64),
        ("recent_vectors", np.int16, (HISTORY, 4, 2)),
    ],
    align=True,
)

_MCBPC_BITS, _CBPY_BITS = 9, 6
_MCBPC = np.stack(  # by vop_coding_type
    [
        lookup_table(codewords, _MCBPC_BITS, "mb_type", "cbpc")
        for codewords in (_tables.I_MCBPC, _tables.P_MCBPC)
    ]
)
_CBPY = lookup_table(_tables.CBPY, _CBPY_BITS, "cbpy")
_DQUANT = np.array([-1, -2, 1, 2])
_BITS_SET = np.array([pattern.bit_count() for pattern in range(64)], np.int8)
_ALL_BLOCKS = 0b111111

# By intra_dc_vlc_thr, the quantiser from which a DC is coded like any other level.
_DC_VLC_LIMIT = np.array([32, 13, 15, 17, 19, 21, 23, 0])


@inline
def _after_resync_marker(vop: Record, data: Bytes, position: int) -> int:
    """The position after the stuffing and resync_marker that come next, or 0 if none do."""
    stuffing = 8 - (position & 7)
    marker = 17 if vop.coding_type == I_VOP else 16 + vop.fcode_forward
    expected = (((1 << (stuffing - 1)) - 1) << marker) | 1
    found = peek(data, position, stuffing + marker) == expected
    return position + stuffing + marker if found else 0


@inline
def _parse_video_packet_header(state: Record, vop: Record, data: Bytes, position: int) -> int:
    number_bits = 1
    while 1 << number_bits < vop.columns * vop.rows:
        number_bits += 1
    bits = window(data, position)
    quant_scale = top(bits << number_bits, 5)
    if top(bits, number_bits) != state.number or quant_scale == 0:
        return failure(data)
    state.packet_start = state.number
    state.quantiser = quant_scale
    position += number_bits + 6
    if top(bits << (number_bits + 5), 1):  # header_extension_code: the VOP's header, repeated.
        while peek(data, position, 1):  # modulo_time_base
            position += 1
        position += 3 + vop.time_increment_bits + (5 if vop.coding_type == I_VOP else 8)
    return position


@inline
def _skip_to_macroblock(state: Record, vop: Record, data: Bytes, position: int) -> int:
    """Pass any stuffing codes and video packet headers."""
    stuffing_bits = _MCBPC_BITS + (1 if vop.coding_type == P_VOP else 0)
    while True:
        if peek(data, position, stuffing_bits) == 1:
            position += stuffing_bits
            continue
        header = _after_resync_marker(vop, data, position) if vop.resync_markers else 0
        if not header:
            return position
        position = _parse_video_packet_header(state, vop, data, header)


@inline
def _set_not_coded(state: Record, macroblock: Record) -> None:
    macroblock.intra = macroblock.four_vectors = macroblock.ac_pred = False
    macroblock.pattern = macroblock.block_count = 0
    macroblock.quantiser = state.quantiser
    clear_vectors(state.recent_vectors, macroblock)


@inline
def _parse_intra_blocks(
    data: Bytes, position: int, cbp: int, dc_vlc: bool, macroblock: Record, blocks: Blocks
) -> int:
    order = AS_SENT if macroblock.ac_pred else ZIGZAG
    for index in range(6):
        block = blocks[index]
        clear(block)
        if dc_vlc:
            position = parse_intra_dc(data, position, index >= 4, block)
        if cbp & (32 >> index):
            position = parse_levels(data, position, INTRA_BLOCK, order, 1 if dc_vlc else 0, block)
    return position


@inline
def _parse_inter_blocks(data: Bytes, position: int, macroblock: Record, blocks: Blocks) -> int:
    for index in range(macroblock.block_count):
        clear(blocks[index])
        position = parse_levels(data, position, INTER_BLOCK, ZIGZAG, 0, blocks[index])
    return position


@inline
def _parse_coded_macroblock(
    state: Record, vop: Record, data: Bytes, position: int, macroblock: Record, blocks: Blocks
) -> int:
    bits = window(data, position)
    mcbpc = _MCBPC[vop.coding_type & 1, top(bits, _MCBPC_BITS)]
    used, mb_type = mcbpc.length + 0, mcbpc.mb_type
    intra = mb_type >= INTRA
    macroblock.intra = intra
    macroblock.four_vectors = mb_type == INTER_4V
    macroblock.ac_pred = intra and bits << used < 0
    used += 1 if intra else 0
    luminance = _CBPY[top(bits << used, _CBPY_BITS)]
    if mcbpc.length == 0 or mb_type == STUFFING or luminance.length == 0:
        return failure(data)
    used += luminance.length
    cbp = (luminance.cbpy ^ (0 if intra else 0b1111)) << 2 | mcbpc.cbpc
    macroblock.pattern = _ALL_BLOCKS if intra else cbp
    macroblock.block_count = _BITS_SET[macroblock.pattern]

    running_quantiser = state.quantiser
    if mb_type == INTER_Q or mb_type == INTRA_Q:  # noqa: SIM109 - `in` compiles to a loop.
        state.quantiser = min(max(state.quantiser + _DQUANT[top(bits << used, 2)], 1), 31)
        used += 2
    macroblock.quantiser = state.quantiser

    if intra:
        dc_vlc = running_quantiser < _DC_VLC_LIMIT[vop.intra_dc_vlc_thr]
        return _parse_intra_blocks(data, position + used, cbp, dc_vlc, macroblock, blocks)
    position = parse_vectors(state.recent_vectors, vop, data, position + used, macroblock)
    return _parse_inter_blocks(data, position, macroblock, blocks)


@inline
def _parse_macroblock(
    state: Record, vop: Record, data: Bytes, position: int, macroblock: Record, blocks: Blocks
) -> int:
    position = _skip_to_macroblock(state, vop, data, position)
    macroblock.number, macroblock.packet_start = state.number, state.packet_start
    macroblock.column, macroblock.row = state.column, state.row
    _set_not_coded(state, macroblock)
    if vop.coding_type == P_VOP:
        position += 1
        if peek(data, position - 1, 1):  # not_coded
            return position
    return _parse_coded_macroblock(state, vop, data, position, macroblock, blocks)


@inline
def _advance(state: Record, vop: Record) -> None:
    state.number += 1
    state.column += 1
    if state.column == vop.columns:
        state.column, state.row = 0, state.row + 1
        if state.row == vop.rows:
            state.number = state.row = 0


@kernel(writes(PARSER), reads(VOP), reads(np.uint8), writes(MACROBLOCK), writes(np.int16, 2))
def parse(
    parser: Boxed, header: Boxed, data: Bytes, macroblocks: Macroblocks, blocks: Blocks
) -> tuple[int, int]:
    """Fill `macroblocks` with the VOP's next ones; after its last, the next VOP begins.

    `blocks` has room for six to a macroblock. From the first fault on, macroblocks are lost, and
    come out as not coded. Returns the number of blocks used, and of macroblocks lost.
    """
    state, vop = parser[0], header[0]
    if state.number == 0:
        state.position, state.quantiser, state.packet_start = vop.position, vop.quantiser, 0
    position, used, lost = state.position, 0, 0
    for index in range(len(macroblocks)):
        macroblock = macroblocks[index]
        position = _parse_macroblock(state, vop, data, position, macroblock, blocks[used:])
        if overran(data, position):
            position = failure(data)
            _set_not_coded(state, macroblock)
            lost += 1
        used += macroblock.block_count
        _advance(state, vop)
    state.position = position
    return used, lost
