"""Video packets and groups of blocks: their headers, and finding the next after a fault (6.2.5).

A packet's parser goes on until the VOP is complete, a marker comes or it meets a fault. It counts
only whole macroblocks, and leaves the rest to `next_packet`.
"""

import numpy as np

from flowrt.actors.mpeg4._bits import failure, top, window
from flowrt.actors.mpeg4._tokens import B_VOP, I_VOP, MACROBLOCK, Bytes, Macroblocks
from flowrt.kernels import Record, inline, subroutine

_SUSPECT = 8
"""Macroblocks before a fault that are given up, since a fault shows only some way after it."""

_UNSTUFFED_BITS = 136
"""What may follow the last macroblock in any form, as early encoders stuffed in their own ways."""

_NOT_CODED = np.zeros(1, MACROBLOCK)


@inline
def erase(macroblocks: Macroblocks) -> None:
    for number in range(len(macroblocks)):
        macroblocks[number] = _NOT_CODED[0]


@inline
def _marker_bits(vop: Record) -> int:
    if vop.coding_type == I_VOP or vop.short_header:
        return 17
    if vop.coding_type == B_VOP:
        return 16 + int(max(vop.fcode_forward + 0, vop.fcode_backward + 0, 2))
    return 16 + int(vop.fcode_forward)


@subroutine
def _marker_at(vop: Record, data: Bytes, position: int) -> int:
    """Where the marker or the VOP's end is that follows stuffing from `position` on, or else 0."""
    bits, stuffing = window(data, position), 8 - (position & 7)
    if vop.short_header:  # Its stuffing is zeros, and optional.
        for skipped in range(8):
            if top(bits << skipped, 17) == 1:
                return position + skipped
        return 0
    is_stuffed = top(bits, stuffing) == (1 << (stuffing - 1)) - 1
    found = top(bits << stuffing, _marker_bits(vop)) == 1 or position + stuffing == vop.end
    return position + stuffing if is_stuffed and found else 0


@inline
def marker_follows(vop: Record, data: Bytes, position: int, bits: int) -> bool:
    """Whether the packet ends here. `bits` is the window at `position`."""
    # With or without stuffing, a marker has zeros in these places.
    return bits << 8 >> 56 == 0 and _marker_at(vop, data, position) != 0


@inline
def _parse_header(vop: Record, data: Bytes, marker: int) -> tuple[int, int, int]:
    """The position after a packet's header, its first macroblock's number, and its quantiser."""
    position = marker + _marker_bits(vop)
    bits = window(data, position)
    if vop.short_header:  # gob_number, gob_frame_id and quant_scale
        rows = 1 if vop.height <= 400 else 2 if vop.height <= 800 else 4
        return position + 12, top(bits, 5) * rows * vop.columns, top(bits << 7, 5)
    number_bits = 1
    while 1 << number_bits < vop.columns * vop.rows:
        number_bits += 1
    position += number_bits + 6
    if bits << (number_bits + 5) < 0:  # header_extension_code: the VOP's header, repeated
        while window(data, position) < 0:  # modulo_time_base
            position += 1
        position += 1 + vop.extension_bits
    return position, top(bits, number_bits), top(bits << number_bits, 5)


@inline
def _find_packet(state: Record, vop: Record, data: Bytes, start: int) -> tuple[int, int, int]:
    """The first header from `start` on that can follow this packet's, or the VOP's end."""
    step, length = 1 if vop.short_header else 8, _marker_bits(vop)
    for marker in range((start + step - 1) // step * step, vop.end - length, step):
        if top(window(data, marker), length) == 1:
            position, number, quantiser = _parse_header(vop, data, marker)
            is_later = state.packet_start < number < vop.columns * vop.rows
            if is_later and quantiser and position <= vop.end:
                return position, number, quantiser
    return failure(data), vop.columns * vop.rows, 1


@inline
def _ends_well(vop: Record, data: Bytes, position: int) -> bool:
    """Whether only stuffing follows a VOP's last macroblock."""
    bits, stuffing = window(data, position), 8 - (position & 7)
    if vop.end - position <= _UNSTUFFED_BITS or top(bits, 8) == 0:
        return True
    after = top(bits << stuffing, 7)
    return top(bits, stuffing) == (1 << (stuffing - 1)) - 1 and (after == 0 or after & 63 == 63)


@subroutine
def give_up(state: Record, macroblocks: Macroblocks, first: int, end: int) -> None:
    """Forget what was parsed from macroblock `first` on, and mark those before `end` as lost."""
    begun = macroblocks[first : state.number + 1]
    for macroblock in begun:
        state.used -= macroblock.block_count
    erase(begun)
    for macroblock in macroblocks[first:end]:
        macroblock.lost = True
    state.is_faulty = True


@subroutine
def next_packet(
    state: Record, vop: Record, data: Bytes, start: int, stop: int, macroblocks: Macroblocks
) -> int:
    """Go on after the packet that was read from `start` to `stop`; return the next position."""
    failed, count = stop > vop.end, len(macroblocks)
    if state.number == count and not failed:
        state.is_faulty |= not _ends_well(vop, data, stop)
        return stop

    marker = 0 if failed else _marker_at(vop, data, stop)
    position, number, quantiser = _find_packet(state, vop, data, marker if marker else start)
    is_in_step = marker != 0 and number == state.number
    if marker and vop.coding_type == B_VOP and number < state.number:
        # A packet may begin with macroblocks that are skipped, and so have no bits.
        is_in_step = True
        for macroblock in macroblocks[number : state.number]:
            is_in_step &= macroblock.quantiser == 0
    if not is_in_step:
        is_gap = marker != 0 and number > state.number  # Whole packets are missing.
        first = max(min(state.number, number) - (0 if is_gap else _SUSPECT), state.settled)
        give_up(state, macroblocks, min(first, number), number)
        state.row_end = 0
    state.number = state.packet_start = state.settled = number
    state.quantiser = quantiser
    return position
