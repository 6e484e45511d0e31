"""The headers that come with every picture, read in compiled code (6.2.4, 6.2.5).

Only VOPs that give a picture come out: not those that are not coded, nor the placeholders of packed
B-VOPs, nor B-VOPs whose references lie before the start of the stream.
"""

import math

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import differential, lookup_table, top, window
from flowrt.actors.mpeg4._clock import (
    CLOCK,
    catch_up,
    set_time_code,
    start_clock,
    time_bidirectional,
    time_reference,
)
from flowrt.actors.mpeg4._tokens import B_VOP, I_VOP, P_VOP, S_VOP, VOP, Boxed, Bytes, Vops
from flowrt.kernels import Record, inline, kernel, reads, scalar, subroutine, writes

# The values of start codes.
LAYER_CODES = range(0x20, 0x30)
USER_DATA_CODE, GROUP_CODE, VISUAL_OBJECT_CODE, VOP_CODE = 0xB2, 0xB3, 0xB5, 0xB6

SEQUENCE = np.dtype(
    [
        # What the layer, the encoder and the container say.
        ("layer", VOP),
        ("stated_increment_bits", np.int64),
        ("warping_points", np.int64),  # -1 without global motion
        ("estimate_bits", np.int64, (3,)),
        ("short_format", np.int64),  # a short header's source_format and options, as `_layer` read
        ("is_divx_413", np.bool_),
        ("is_packed", np.bool_),
        ("has_display_times", np.bool_),
        ("start", np.float64),  # the time before which pictures are hidden
        # What the VOPs so far have left.
        ("clock", CLOCK),
        ("position", np.int64),
        ("increment_bits", np.int64),
        ("reorders", np.bool_),
        ("references", np.int64),  # up to 2
        ("follows_b_vop", np.bool_),
        ("is_behind", np.bool_),  # the packets, by a B-VOP that was packed
        ("reference_increment", np.int64),
        ("stamp", np.float64),
        ("count", np.int64),
    ],
    align=True,
)

# What becomes of a unit.
SENT, PASSED, LEFT_TO_PYTHON, BAD_HEADER, CUT_SHORT, OUT_OF_ORDER = range(6)

SHORT_HEADER_BYTES = 7

_B_VOP_START = (0x100 | VOP_CODE) << 2 | B_VOP
_DMV_BITS = 12
_DMV_LENGTH = lookup_table(_tables.DMV_LENGTH, _DMV_BITS, "bits")
_SHORT_TICKS = 1001  # for each count of temporal_reference
_SHORT_FORMAT_MASK = 0b11_000_111_0_1111_00000_1
_ROUNDING = 1e-6  # of a time, in seconds


@subroutine
def _take(state: Record, data: Bytes, count: int) -> int:
    value = top(window(data, state.position), count)
    state.position += count
    return value


@inline
def _looks_usual(bits: int, width: int, coding_type: int) -> bool:
    """Whether a marker, vop_coded and an intra_dc_vlc_thr of zero follow so many bits."""
    rounding = 1 if coding_type == P_VOP or coding_type == S_VOP else 0  # noqa: SIM109
    return top(bits << width, 2) == 0b11 and top(bits << (width + 2 + rounding), 3) == 0


@inline
def _find_increment_bits(state: Record, bits: int, coding_type: int, is_tiny: bool) -> int:
    """The width of vop_time_increment, which is not always what the layer states."""
    width: int = state.increment_bits
    if _looks_usual(bits, width, coding_type) or (is_tiny and bits << width < 0):
        return width
    if _looks_usual(bits, state.stated_increment_bits, coding_type):
        return int(state.stated_increment_bits)
    if top(bits << width, 2) == 0b11:
        return width
    for other in range(1, 17):
        if _looks_usual(bits, other, coding_type):
            return other
    return width


@inline
def _parse_trajectory(state: Record, data: Bytes, vop: Record) -> bool:
    for point in range(state.warping_points):
        for axis in range(2):
            bits = window(data, state.position)
            code = _DMV_LENGTH[top(bits, _DMV_BITS)]
            if code.length == 0:
                return False
            vop.trajectory[point, axis] = differential(bits << code.length, code.bits)
            marker = 0 if state.is_divx_413 and axis == 0 else 1
            state.position += code.length + code.bits + marker
    return True


@inline
def _parse_coding(state: Record, data: Bytes, vop: Record) -> bool:
    """Read what follows vop_coded; return whether it is valid."""
    kind = vop.coding_type + 0
    if kind == P_VOP or kind == S_VOP:  # noqa: SIM109
        vop.rounding_type = _take(state, data, 1)
    state.position += state.estimate_bits[P_VOP if kind == S_VOP else kind]
    vop.intra_dc_vlc_thr = _take(state, data, 3)
    if vop.interlaced:
        vop.top_field_first, vop.alternate_scan = _take(state, data, 1), _take(state, data, 1)
    before = state.position
    if kind == S_VOP and (state.warping_points < 0 or not _parse_trajectory(state, data, vop)):
        return False
    vop.quantiser = _take(state, data, 5)
    vop.fcode_forward = 1 if kind == I_VOP else _take(state, data, 3)
    vop.fcode_backward = _take(state, data, 3) if kind == B_VOP else 1
    # The increment between two markers, the type, the threshold, and these but for the quantiser.
    vop.extension_bits = state.increment_bits + 7 + state.position - before - 5
    return bool(vop.quantiser and vop.fcode_forward and vop.fcode_backward)


@inline
def _parse_vop(state: Record, data: Bytes, stamp: float, vop: Record) -> int:
    kind = vop.coding_type = _take(state, data, 2)
    seconds = 0
    while _take(state, data, 1):  # modulo_time_base
        seconds += 1
    state.position += 1
    is_tiny = vop.end - state.position <= 32
    width = _find_increment_bits(state, window(data, state.position), kind, is_tiny)
    state.increment_bits = width
    increment = _take(state, data, width)
    is_coded = _take(state, data, 2) & 1
    if state.position > vop.end:
        return CUT_SHORT
    if is_coded and not _parse_coding(state, data, vop):
        return BAD_HEADER

    follows_b_vop, state.follows_b_vop = state.follows_b_vop, kind == B_VOP
    is_b_vop_next = window(data, vop.end) >> 30 == _B_VOP_START
    state.reorders |= kind == B_VOP or is_b_vop_next
    vop.low_delay = not state.reorders
    trust = vop.low_delay or (state.has_display_times and not state.is_packed)
    if kind == B_VOP:
        if not is_coded or state.references < 2:
            return PASSED
        is_between = time_bidirectional(state.clock, seconds, increment, stamp, trust, vop)
        return SENT if is_between else OUT_OF_ORDER

    # A placeholder stands where a reference is shown, after the B-VOPs that were packed with it.
    # It repeats that one's time, and is mostly not coded.
    repeats_time = seconds == 0 and increment == state.reference_increment
    is_placeholder_due = follows_b_vop and state.is_packed
    if (repeats_time and is_placeholder_due) if is_coded else (repeats_time or is_placeholder_due):
        return PASSED
    state.reference_increment = increment
    if not state.clock.is_running and kind != I_VOP and is_b_vop_next:
        start_clock(state.clock)
    vop.time = time_reference(state.clock, seconds, increment, stamp, trust)
    if not trust and not state.has_display_times:
        vop.time = catch_up(state.clock, stamp)
    return SENT if is_coded else PASSED


@inline
def _parse_short_header(state: Record, data: Bytes, stamp: float, vop: Record) -> int:
    state.position += 22
    reference, fields = _take(state, data, 8), _take(state, data, 19)
    if fields & _SHORT_FORMAT_MASK != state.short_format:
        return LEFT_TO_PYTHON
    vop.coding_type, vop.quantiser = fields >> 10 & 1, fields >> 1 & 31
    vop.fcode_forward = vop.fcode_backward = 1
    vop.low_delay = True
    while _take(state, data, 1):  # pei
        state.position += 8
    if vop.quantiser == 0:
        return BAD_HEADER
    state.reference_increment += (reference - state.reference_increment) & 0xFF
    ticks = _SHORT_TICKS * state.reference_increment
    vop.time = time_reference(state.clock, 0, ticks, stamp, True)
    return SENT


def short_format(header: bytes) -> int:
    """The fields of a short video header that `_layer` reads, as this module compares them."""
    return int.from_bytes(header) >> 7 & _SHORT_FORMAT_MASK


@inline
def _parse_group(state: Record, data: Bytes) -> int:
    hours, minutes = _take(state, data, 5), _take(state, data, 6)
    marker, seconds = _take(state, data, 1), _take(state, data, 6)
    if hours or minutes or marker or seconds:
        set_time_code(state.clock, 3600 * hours + 60 * minutes + seconds)
    return PASSED


@inline
def _parse_unit(state: Record, data: Bytes, stamp: float, vop: Record) -> int:
    if vop.short_header:
        outcome = _parse_short_header(state, data, stamp, vop)
    else:
        code = _take(state, data, 32) & 0xFF
        if code == GROUP_CODE:
            return _parse_group(state, data)
        if code != VOP_CODE:
            is_wanted = code >> 4 == 2 or code in (USER_DATA_CODE, VISUAL_OBJECT_CODE)
            return LEFT_TO_PYTHON if is_wanted else PASSED
        # A packet's time is that of the first VOP in it.
        is_first, state.stamp = stamp != state.stamp, stamp
        outcome = _parse_vop(state, data, stamp if is_first else math.nan, vop)
        # A packed B-VOP is decoded when the next packet comes. So FFmpeg and others give no
        # picture for the last one, if the track ends without its placeholder.
        state.is_behind = vop.coding_type == B_VOP and (state.is_behind or not is_first)
        if state.is_behind and state.is_packed and window(data, vop.end) == 0:
            return PASSED
    if outcome != SENT:
        return outcome

    least_bits = 0 if vop.coding_type == B_VOP else vop.columns * vop.rows // 2
    if vop.end - state.position < least_bits:
        return CUT_SHORT
    vop.position, vop.hidden = state.position, vop.time < state.start - _ROUNDING
    if vop.coding_type == B_VOP and vop.hidden:
        state.count += 1
        return PASSED
    if vop.coding_type != B_VOP:  # A missing reference is stood in for, and so counts.
        state.references = min(state.references + (1 if vop.coding_type == I_VOP else 2), 2)
    vop.number = state.count
    state.count += 1
    return SENT


@kernel(
    writes(SEQUENCE),
    reads(np.uint8),
    reads(np.int64),
    reads(np.float64),
    scalar(np.int64),
    writes(VOP),
)
def read_headers(
    sequence: Boxed,
    data: Bytes,
    bounds: NDArray[np.int64],
    stamps: NDArray[np.float64],
    first: int,
    vops: Vops,
) -> tuple[int, int, int]:
    """Read units from `first` on, until they end, `vops` is full or one needs Python.

    Returns the number of the unit that it stopped at, that unit's outcome, and the VOPs filled.
    """
    state, count = sequence[0], 0
    for unit in range(first, len(stamps)):
        if count == len(vops):
            return unit, PASSED, count
        vops[count] = state.layer
        vop = vops[count]
        state.position, vop.end = 8 * bounds[unit], 8 * bounds[unit + 1]
        outcome = _parse_unit(state, data, stamps[unit], vop)
        if outcome > PASSED:
            return unit, outcome, count
        count += 1 if outcome == SENT else 0
    return len(stamps), PASSED, count
