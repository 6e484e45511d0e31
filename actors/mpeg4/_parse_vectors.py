"""Motion vectors: their prediction from three neighbours, and their differences (7.6.3, 7.6.5)."""

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._bits import failure, lookup_table, top, window
from flowrt.actors.mpeg4._tokens import Bytes, history_slot
from flowrt.kernels import Record, inline, simd

_CODE_BITS = 12
_MV_DATA = lookup_table(_tables.MV_DATA, _CODE_BITS, "magnitude")

# For each luminance block, its three candidates: columns to the right, rows down, and the block.
_CANDIDATES = np.array(
    [
        [(-1, 0, 1), (0, -1, 2), (1, -1, 2)],
        [(0, 0, 0), (0, -1, 3), (1, -1, 2)],
        [(-1, 0, 3), (0, 0, 0), (0, 0, 1)],
        [(0, 0, 2), (0, 0, 0), (0, 0, 1)],
    ]
)


@inline
def _candidate(
    recent: NDArray[np.int16], vop: Record, macroblock: Record, block: int, which: int
) -> tuple[int, int, int]:
    """A candidate's x, y and 1; or zeros if it is outside the VOP or the video packet."""
    right, down = _CANDIDATES[block, which, 0], _CANDIDATES[block, which, 1]
    number = macroblock.number + down * vop.columns + right
    if number < macroblock.packet_start or not 0 <= macroblock.column + right < vop.columns:
        return 0, 0, 0
    vector = recent[history_slot(number), _CANDIDATES[block, which, 2]]
    return vector[0], vector[1], 1


@inline
def _median(a: int, b: int, c: int) -> int:
    return max(min(a, b), min(max(a, b), c))


@inline
def _predict(
    recent: NDArray[np.int16], vop: Record, macroblock: Record, block: int
) -> tuple[int, int]:
    x1, y1, valid1 = _candidate(recent, vop, macroblock, block, 0)
    x2, y2, valid2 = _candidate(recent, vop, macroblock, block, 1)
    x3, y3, valid3 = _candidate(recent, vop, macroblock, block, 2)
    # A lone candidate stands for all three. FFmpeg leaves out the case that it is the one above,
    # which arises only in pictures one macroblock wide; we decode what it encodes.
    if valid1 + valid3 == 1 and not valid2:
        return x1 + x2 + x3, y1 + y2 + y3
    return _median(x1, x2, x3), _median(y1, y2, y3)


@inline
def _parse_component(data: Bytes, position: int, fcode: int, prediction: int) -> tuple[int, int]:
    """The next position, and one component of a vector."""
    bits = window(data, position)
    code = _MV_DATA[top(bits, _CODE_BITS)]
    if code.length == 0:
        return failure(data), 0
    bits <<= code.length
    residual_bits = fcode - 1
    # Masks take the place of branches, which would be mispredicted half of the time.
    moved, sign = -code.magnitude >> 63, bits >> 63
    magnitude = ((code.magnitude - 1) << residual_bits) + top(bits << 1, residual_bits) + 1
    value = prediction + (((magnitude ^ sign) - sign) & moved)
    half_range = 32 << residual_bits
    wrapped = ((value + half_range) & (2 * half_range - 1)) - half_range
    return position + code.length + (fcode & moved), wrapped


@inline
def clear_vectors(recent: NDArray[np.int16], macroblock: Record) -> None:
    """An intra or not-coded macroblock counts as having zero vectors."""
    zero = simd.splat(0, np.int16, 8)
    simd.store(macroblock.vectors, 0, zero)
    simd.store(recent[history_slot(macroblock.number)], 0, zero)


@inline
def _parse_vector(
    recent: NDArray[np.int16],
    vop: Record,
    data: Bytes,
    position: int,
    macroblock: Record,
    block: int,
) -> tuple[int, simd.Vector]:
    """The next position, and the vector of a block as two lanes."""
    x, y = _predict(recent, vop, macroblock, block)
    position, x = _parse_component(data, position, vop.fcode_forward, x)
    position, y = _parse_component(data, position, vop.fcode_forward, y)
    return position, simd.concatenate(simd.splat(x, np.int16, 1), simd.splat(y, np.int16, 1))


@inline
def parse_vectors(
    recent: NDArray[np.int16], vop: Record, data: Bytes, position: int, macroblock: Record
) -> int:
    """Read one vector or four into `macroblock` and the ring `recent`; return the next position."""
    remembered = recent[history_slot(macroblock.number)]
    position, vector = _parse_vector(recent, vop, data, position, macroblock, 0)
    simd.store(remembered, 0, simd.repeat(vector, 4))
    if macroblock.four_vectors:
        for block in range(1, 4):
            position, vector = _parse_vector(recent, vop, data, position, macroblock, block)
            simd.store(remembered, 2 * block, vector)
    simd.store(macroblock.vectors, 0, simd.load(remembered, 0, 8))
    return position
