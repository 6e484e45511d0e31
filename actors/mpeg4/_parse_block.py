"""The block layer: a block's DC difference and its run-length coded levels (6.2.8, 7.4.1)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import differential, failure, lookup_table, top, window
from flowrt.actors.mpeg4._tokens import PLACES, Blocks, Bytes
from flowrt.kernels import inline, simd, subroutine

# The kinds of block, each with its own codes. An event is a run of zeros and then a level.
INTER_BLOCK, INTRA_BLOCK, REVERSIBLE_INTER_BLOCK, REVERSIBLE_INTRA_BLOCK, SHORT_BLOCK = range(5)
_CODEWORDS = (
    _tables.INTER_TCOEF,
    _tables.INTRA_TCOEF,
    {word: inter for word, (_, inter) in _tables.REVERSIBLE_TCOEF.items()},
    {word: intra for word, (intra, _) in _tables.REVERSIBLE_TCOEF.items()},
    _tables.INTER_TCOEF,
)
_EVENT = "last", "run", "level"
_INVALID = 0, 0, 64, 0  # Its run leaves any block.

Span: TypeAlias = tuple[int, int]
"""The first of some blocks, and the one after the last."""


def _with_signs(codewords: dict[str, tuple[int, int, int]]) -> dict[str, tuple[int, int, int]]:
    return {
        word + sign: (last, run, factor * level)
        for word, (last, run, level) in codewords.items()
        for sign, factor in (("0", 1), ("1", -1))
    }


def _escape_offsets() -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """LMAX by last and run, and RMAX by last and level: the most that a codeword can say."""
    lmax, rmax = np.zeros((2, 2, 2, 64), np.int8)
    for kind in (INTER_BLOCK, INTRA_BLOCK):
        for last, run, level in _CODEWORDS[kind].values():
            lmax[kind, last, run] = max(lmax[kind, last, run], level)
            rmax[kind, last, level] = max(rmax[kind, last, level], run)
    return lmax, rmax


# Nearly every event is found, sign and all, in a table that stays in the nearest cache.
_COMMON_BITS, _CODE_BITS, _REVERSIBLE_BITS = 10, 12, 15
_COMMON = np.stack([lookup_table(_with_signs(each), _COMMON_BITS, *_EVENT) for each in _CODEWORDS])
_TCOEF = np.stack([lookup_table(each, _CODE_BITS, *_EVENT) for each in _CODEWORDS[:2]])
_LMAX, _RMAX = _escape_offsets()
_ESCAPE, _ESCAPE_BITS = int(_tables.TCOEF_ESCAPE, 2), len(_tables.TCOEF_ESCAPE)

# Both reversible tables have the same codewords, so one large look-up gives a row of either.
_REVERSIBLE_ROWS = lookup_table(
    {word: divmod(row, 16) for row, word in enumerate(_tables.REVERSIBLE_TCOEF)},
    _REVERSIBLE_BITS,
    *("high", "low"),
)
_REVERSIBLE_EVENTS = np.array([list(each.values()) for each in _CODEWORDS[2:4]], np.int8)

_LARGEST_DC_SIZE = 9  # with samples of 8 bits
_DC_SIZE = np.stack(
    [
        lookup_table({word: n for word, n in sizes.items() if n <= _LARGEST_DC_SIZE}, 9, "bits")
        for sizes in (_tables.DC_SIZE_LUMINANCE, _tables.DC_SIZE_CHROMINANCE)
    ]
)

# Where the n-th level of a block is put. With AC prediction the scan depends on the direction of
# prediction, which the next stage finds, so those levels stay in the order of transmission.
ZIGZAG, ALTERNATE_VERTICAL, AS_SENT = range(3)
_PLACES = np.array(
    [
        PLACES[np.argsort(_tables.ZIGZAG_SCAN, axis=None)],
        PLACES[np.argsort(_tables.ALTERNATE_VERTICAL_SCAN, axis=None)],
        np.arange(64),
    ],
    np.uint8,
)


@inline
def clear(blocks: Blocks, block: int) -> None:
    simd.store(blocks, 64 * block, simd.splat(0, np.int16, 64))


@inline
def parse_intra_dc(data: Bytes, position: int, index: int) -> tuple[int, int]:
    """The next position, and the DC difference of a macroblock's block."""
    bits = window(data, position)
    code = _DC_SIZE[1 if index >= 4 else 0, top(bits, 9)]
    if code.length == 0:
        return failure(data), 0
    marker = 1 if code.bits > 8 else 0
    return position + code.length + code.bits + marker, differential(bits << code.length, code.bits)


@inline
def _reversible_event(bits: int, kind: int) -> tuple[int, int, int, int]:
    code = _REVERSIBLE_ROWS[top(bits, _REVERSIBLE_BITS)]
    if code.length:
        event = _REVERSIBLE_EVENTS[kind - REVERSIBLE_INTER_BLOCK, 16 * code.high + code.low]
        level = -event[2] if bits << code.length < 0 else event[2] + 0
        return code.length + 1, event[0] + 0, event[1] + 0, level
    # 00001, last, 6 bits of run, a marker, 11 of level, 10000, and the sign.
    if top(bits, 5) != 0b00001 or bits << 12 >= 0 or top(bits << 24, 5) != 0b10000:
        return _INVALID
    level = top(bits << 13, 11)
    return 30, top(bits << 5, 1), top(bits << 6, 6), -level if bits << 29 < 0 else level


@subroutine
def _rare_event(bits: int, kind: int) -> tuple[int, int, int, int]:
    """The length, last, run and level of a long or escaped event."""
    if REVERSIBLE_INTER_BLOCK <= kind <= REVERSIBLE_INTRA_BLOCK:
        return _reversible_event(bits, kind)
    before, more_level, more_run = 0, False, False
    if top(bits, _ESCAPE_BITS) == _ESCAPE:
        bits <<= _ESCAPE_BITS
        if kind == SHORT_BLOCK:  # Last, 6 bits of run, and 8 of level.
            level = (bits << 7) >> 56
            event = _ESCAPE_BITS + 15, top(bits, 1), top(bits << 1, 6), level
            return event if level else _INVALID
        if top(bits, 2) == 0b11:  # Last, 6 bits of run, and 12 of level between two markers.
            event = _ESCAPE_BITS + 23, top(bits << 2, 1), top(bits << 3, 6), (bits << 10) >> 52
            return event if bits << 9 < 0 and bits << 22 < 0 else _INVALID
        more_level, more_run = bits >= 0, bits < 0
        bits <<= 2 if more_run else 1
        before = _ESCAPE_BITS + (2 if more_run else 1)

    table = INTRA_BLOCK if kind == INTRA_BLOCK else INTER_BLOCK
    code = _TCOEF[table, top(bits, _CODE_BITS)]
    if code.length == 0:
        return _INVALID
    run = code.run + (_RMAX[table, code.last, code.level] + 1 if more_run else 0)
    level = code.level + (_LMAX[table, code.last, code.run] if more_level else 0)
    sign = -1 if bits << code.length < 0 else 1
    return before + code.length + 1, code.last + 0, run, sign * level


@inline
def parse_levels(
    data: Bytes, position: int, kind: int, scan: int, index: int, blocks: Blocks, span: Span
) -> int:
    """Read the events of a `span` of blocks: the first, which is cleared, from `index` on.

    Returns the next position. One loop goes through all the blocks, as a branch at the end of each
    would be mispredicted. So each event clears the block after its own, which must exist.
    """
    block, end = span
    bits = window(data, position)
    while True:
        # Loading before the codeword's length is known keeps the load off the critical path.
        # An event takes at most 30 bits, which leaves enough for the next look-up.
        whole = window(data, position)
        code = _COMMON[kind, top(bits, _COMMON_BITS)]
        length, last, run, level = code.length + 0, code.last + 0, code.run + 0, code.level + 0
        if length == 0:
            length, last, run, level = _rare_event(whole, kind)
        bits = whole << length
        position += int(length)
        index += run
        if index > 63:
            return failure(data)
        simd.store(blocks, 64 * block + _PLACES[scan, index & 63], simd.splat(level, np.int16, 1))
        clear(blocks, block + 1)
        block, index = block + last, (index + 1) & (last - 1)
        if block == end:
            return position
