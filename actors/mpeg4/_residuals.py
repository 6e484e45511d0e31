"""Adding decoded blocks to their prediction (7.6.9)."""

import numpy as np

from flowrt.actors.mpeg4._layout import layout_of
from flowrt.actors.mpeg4._prefetch import fetch_later_block
from flowrt.actors.mpeg4._tokens import MAX_SIDE, Blocks, Bytes, Macroblocks
from flowrt.kernels import Record, inline, simd, subroutine

# A block's target is a flat index in the frame. That is even, so its last bit can say that the
# block takes every other line. A case is a macroblock's field_dct and pattern.
RESIDUALS = np.dtype(
    [
        ("targets", np.int32, (6 * MAX_SIDE // 16 + 8,)),  # of the blocks in a row
        ("first_targets", np.int32, (128, 8)),  # by case, for the frame's first macroblock
        ("shape", np.int64, (2,)),  # of the frames that those are for
    ],
    align=True,
)

_CODED = [[index for index in range(6) if case & 32 >> index] for case in range(128)]
_INDICES = np.array([coded + (8 - len(coded)) * [0] for coded in _CODED], np.int8)
_IS_LUMINANCE = (_INDICES < 4).astype(np.int32)


@subroutine
def _adapt(state: Record, shape: tuple[int, int]) -> None:
    layout = layout_of(shape)
    state.shape[0], state.shape[1] = shape
    for case in range(128):
        for place in range(8):
            index, field_dct = _INDICES[case, place], case >> 6
            line = (index >> 1) * (1 if field_dct else 8)
            luminance = layout.y + line * layout.stride + 8 * (index & 1) + field_dct
            chrominance = layout.cb if index == 4 else layout.cr
            state.first_targets[case, place] = luminance if index < 4 else chrominance


@inline
def add_blocks(
    state: Record, macroblocks: Macroblocks, column: int, row: int, blocks: Blocks, frame: Bytes
) -> int:
    """Add the blocks of some macroblocks in one row, and return the number of those blocks.

    Listing their targets first spares a loop of unpredictable length for each macroblock.
    """
    height, stride = frame.shape
    if state.shape[0] != height or state.shape[1] != stride:
        _adapt(state, frame.shape)
    count, offset = 0, simd.splat(8 * (row * stride + column), np.int32, 8)
    for macroblock in macroblocks:
        case = 8 * ((64 * macroblock.field_dct + macroblock.pattern) & 127)
        moved = offset << simd.load(_IS_LUMINANCE, case, 8)
        simd.store(state.targets, count, simd.load(state.first_targets, case, 8) + moved)
        count, offset = count + macroblock.block_count, offset + 8
    for index in range(count):
        target, step = state.targets[index] & ~1, stride << (state.targets[index] & 1)
        fetch_later_block(blocks, index)
        for y in range(8):
            prediction = simd.convert(simd.load(frame, target + y * step, 8), np.int16)
            samples = prediction + simd.load(blocks, 64 * index + 8 * y, 8)
            simd.store(frame, target + y * step, simd.saturate(samples, np.uint8))
    return count
