"""The block layer: a block's DC difference and its run-length coded levels (6.2.8, 7.4.1)."""

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, lookup_table, top, window
from flowrt.actors.mpeg4._tokens import Block, Bytes
from flowrt.kernels import inline, simd

_CODE_BITS = 12
_ESCAPE_BITS = len(_tables.TCOEF_ESCAPE)
_ESCAPE = int(_tables.TCOEF_ESCAPE, 2)

# The first index of the tables below.
INTER_BLOCK, INTRA_BLOCK = range(2)
_CODEWORDS = (_tables.INTER_TCOEF, _tables.INTRA_TCOEF)


def _escape_offsets() -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """LMAX by last and run, and RMAX by last and level: the most that a codeword can say."""
    lmax, rmax = np.zeros((2, len(_CODEWORDS), 2, 64), np.int8)
    for kind, codewords in enumerate(_CODEWORDS):
        for last, run, level in codewords.values():
            lmax[kind, last, run] = max(lmax[kind, last, run], level)
            rmax[kind, last, level] = max(rmax[kind, last, level], run)
    return lmax, rmax


_LMAX, _RMAX = _escape_offsets()
_TCOEF = np.stack([lookup_table(each, _CODE_BITS, "last", "run", "level") for each in _CODEWORDS])
_DC_SIZE = np.stack(
    [
        lookup_table(codewords, _CODE_BITS, "size")
        for codewords in (_tables.DC_SIZE_LUMINANCE, _tables.DC_SIZE_CHROMINANCE)
    ]
)

# Where the n-th level of a block is put. With AC prediction the scan depends on the direction of
# prediction, which the next stage finds, so those levels stay in the order of transmission.
ZIGZAG, AS_SENT = range(2)
_PLACES = np.array([np.argsort(_tables.ZIGZAG_SCAN, axis=None), np.arange(64)], np.uint8)


@inline
def clear(block: Block) -> None:
    simd.store(block, 0, simd.splat(0, np.int16, 64))


@inline
def parse_intra_dc(data: Bytes, position: int, chrominance: bool, block: Block) -> int:
    """Read dct_dc_size and dct_dc_differential into `block`; return the next position."""
    bits = window(data, position)
    code = _DC_SIZE[1 if chrominance else 0, top(bits, _CODE_BITS)]
    if code.length == 0:
        return failure(data)
    size: int = code["size"]
    bits <<= code.length
    negative = bits >= 0  # A first bit of 0 says so.
    block[0] = top(bits, size) - ((1 << size) - 1 if negative else 0)
    marker = 1 if size > 8 else 0
    return position + int(code.length) + size + marker


@inline
def _escaped_event(bits: int, kind: int) -> tuple[int, int, int, int]:
    """The length, last, run and level of an event that has no codeword; length 0 if invalid."""
    if top(bits, _ESCAPE_BITS) != _ESCAPE:
        return 0, 0, 0, 0
    bits <<= _ESCAPE_BITS
    mode = top(bits, 2)
    if mode == 0b11:  # Fixed length: last, 6 bits of run, and 12 of level between two markers.
        return _ESCAPE_BITS + 23, top(bits << 2, 1), top(bits << 3, 6), (bits << 10) >> 52

    mode_bits = 2 if mode == 0b10 else 1
    bits <<= mode_bits
    code = _TCOEF[kind, top(bits, _CODE_BITS)]
    if code.length == 0:
        return 0, 0, 0, 0
    run = code.run + (_RMAX[kind, code.last, code.level] + 1 if mode == 0b10 else 0)
    level = code.level + (0 if mode == 0b10 else _LMAX[kind, code.last, code.run])
    length = _ESCAPE_BITS + mode_bits + code.length + 1
    return length, code.last + 0, run, -level if bits << code.length < 0 else level


@inline
def parse_levels(
    data: Bytes, position: int, kind: int, order: int, first: int, block: Block
) -> int:
    """Read events into a cleared `block` from index `first` on; return the next position."""
    index, length = first, 0
    bits = window(data, position)
    while True:
        # Loading before the codeword's length is known keeps the load off the critical path.
        # An event takes at most 30 bits, which leaves enough for the next look-up.
        whole = window(data, position)
        code = _TCOEF[kind, top(bits, _CODE_BITS)]
        if code.length:
            sign = (whole << code.length) >> 63
            length, last, run, level = code.length + 1, code.last, code.run, code.level
            level = (level ^ sign) - sign
        else:
            length, last, run, level = _escaped_event(whole, kind)
            if length == 0:
                return failure(data)
        bits = whole << length
        position += length
        index += run
        if index > 63:
            return failure(data)
        block[_PLACES[order, index & 63]] = level
        if last:
            return position
        index += 1
