"""Motion compensation: a prediction from the reference, plus the decoded blocks (7.6)."""

from collections.abc import Callable

import numpy as np

from flowrt.actors.mpeg4._layout import CB, CR, Y, corner, origin
from flowrt.actors.mpeg4._tokens import MACROBLOCK, VOP, Block, Blocks, Boxed, Bytes, Macroblocks
from flowrt.kernels import Record, inline, kernel, reads, simd, writes

# Sixteenths of a sample, rounded to halves: from the sum of four vectors to the chrominance's.
_TO_HALF_SAMPLES = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2], np.int8)

# By pattern, the first block that it holds.
_FIRST_BLOCK = np.array([6 - pattern.bit_length() for pattern in range(64)], np.int8)


def _interpolator(size: int) -> Callable[[Bytes, int, int, int, int, Bytes, int], None]:
    """The half-sample prediction of a square of `size`, between flat indices of two frames."""

    @inline
    def row_sum(reference: Bytes, source: int) -> simd.Vector:
        left = simd.convert(simd.load(reference, source, size), np.uint16)
        return left + simd.convert(simd.load(reference, source + 1, size), np.uint16)

    @inline
    def interpolate(
        reference: Bytes,
        source: int,
        half_x: int,
        half_y: int,
        rounding: int,
        frame: Bytes,
        target: int,
    ) -> None:
        stride = frame.shape[1]
        if half_x & half_y:
            above = row_sum(reference, source)
            for y in range(size):
                below = row_sum(reference, source + (y + 1) * stride)
                mean = (above + below + (2 - rounding)) >> 2
                simd.store(frame, target + y * stride, simd.saturate(mean, np.uint8))
                above = below
        else:
            # At a whole position this averages a sample with itself, which beats a branch.
            beside = source + half_x + half_y * stride
            for y in range(size):
                a = simd.load(reference, source + y * stride, size)
                b = simd.load(reference, beside + y * stride, size)
                simd.store(frame, target + y * stride, simd.average(a, b) - ((a ^ b) & rounding))

    return interpolate


_interpolate_16, _interpolate_8 = _interpolator(16), _interpolator(8)


@inline
def _displace(position: int, vector: int, size: int, limit: int) -> tuple[int, int]:
    """Along one axis, where a square's prediction starts, and whether at a half sample.

    This is what keeps every read within the border, whatever the vector.
    """
    start = min(max(position + (vector >> 1), -size), limit)
    return start, vector & 1 if start < limit else 0


@inline
def _predict_whole(vop: Record, macroblock: Record, reference: Bytes, frame: Bytes) -> None:
    stride, base = frame.shape[1], origin(frame, Y)
    x, y = 16 * macroblock.column, 16 * macroblock.row
    left, half_x = _displace(x, macroblock.vectors[0, 0], 16, 16 * vop.columns)
    top, half_y = _displace(y, macroblock.vectors[0, 1], 16, 16 * vop.rows)
    source, target = base + top * stride + left, base + y * stride + x
    _interpolate_16(reference, source, half_x, half_y, vop.rounding_type, frame, target)


@inline
def _predict_quarters(vop: Record, macroblock: Record, reference: Bytes, frame: Bytes) -> None:
    stride, base = frame.shape[1], origin(frame, Y)
    for block in range(4):
        x, y = 16 * macroblock.column + 8 * (block & 1), 16 * macroblock.row + 8 * (block >> 1)
        # With four vectors FFmpeg stops at the visible size, not at whole macroblocks.
        left, half_x = _displace(x, macroblock.vectors[block, 0], 8, vop.width)
        top, half_y = _displace(y, macroblock.vectors[block, 1], 8, vop.height)
        source, target = base + top * stride + left, base + y * stride + x
        _interpolate_8(reference, source, half_x, half_y, vop.rounding_type, frame, target)


@inline
def _chrominance_vector(macroblock: Record, axis: int) -> int:
    vectors = macroblock.vectors
    total = vectors[0, axis] + vectors[1, axis] + vectors[2, axis] + vectors[3, axis]
    vector: int = 2 * (total >> 4) + _TO_HALF_SAMPLES[total & 15]
    return vector


@inline
def _predict_chrominance(vop: Record, macroblock: Record, reference: Bytes, frame: Bytes) -> None:
    stride = frame.shape[1]
    x, y = 8 * macroblock.column, 8 * macroblock.row
    width = vop.width >> 1 if macroblock.four_vectors else 8 * vop.columns
    height = vop.height >> 1 if macroblock.four_vectors else 8 * vop.rows
    left, half_x = _displace(x, _chrominance_vector(macroblock, 0), 8, width)
    top, half_y = _displace(y, _chrominance_vector(macroblock, 1), 8, height)
    for plane in range(CB, CR + 1):
        base = origin(frame, plane)
        source, target = base + top * stride + left, base + y * stride + x
        _interpolate_8(reference, source, half_x, half_y, vop.rounding_type, frame, target)


@inline
def _block_target(macroblock: Record, index: int, frame: Bytes) -> int:
    stride: int = frame.shape[1]
    x: int = 8 * macroblock.column
    y: int = 8 * macroblock.row
    luminance = origin(frame, Y) + (2 * y + 8 * (index >> 1)) * stride + 2 * x + 8 * (index & 1)
    chrominance = origin(frame, CB + (index & 1)) + y * stride + x
    return luminance if index < 4 else chrominance


@inline
def _add_block(block: Block, intra: bool, frame: Bytes, target: int) -> None:
    stride = frame.shape[1]
    for y in range(8):
        samples = simd.load(block, 8 * y, 8)
        if not intra:
            samples += simd.convert(simd.load(frame, target + y * stride, 8), np.int16)
        simd.store(frame, target + y * stride, simd.saturate(samples, np.uint8))


@inline
def _copy_lines(reference: Bytes, frame: Bytes, first: int, count: int) -> None:
    start, stop = first * frame.shape[1], (first + count) * frame.shape[1]
    for index in range(start, stop, 128):  # Eight lines or sixteen are a multiple of that.
        simd.store(frame, index, simd.load(reference, index, 128))


@inline
def _copy_row(row: int, reference: Bytes, frame: Bytes) -> None:
    """Predict a whole row of macroblocks as standing still, which most do.

    Those that move gain too: one straight pass brings both frames' lines into the cache far
    sooner than fetching sixteen lines side by side.
    """
    _copy_lines(reference, frame, corner(frame, Y)[0] + 16 * row, 16)
    _copy_lines(reference, frame, corner(frame, CB)[0] + 8 * row, 8)


@kernel(reads(VOP), reads(MACROBLOCK), reads(np.int16, 2), reads(np.uint8, 2), writes(np.uint8, 2))
def compensate(
    header: Boxed, macroblocks: Macroblocks, blocks: Blocks, reference: Bytes, frame: Bytes
) -> None:
    """Reconstruct `macroblocks` in `frame`. Both frames have the shape that the VOP calls for."""
    vop, used = header[0], 0
    for macroblock in macroblocks:
        if macroblock.column == 0:
            _copy_row(macroblock.row, reference, frame)
        if simd.any_set(simd.load(macroblock.vectors, 0, 8)) | macroblock.four_vectors:
            if macroblock.four_vectors:
                _predict_quarters(vop, macroblock, reference, frame)
            else:
                _predict_whole(vop, macroblock, reference, frame)
            _predict_chrominance(vop, macroblock, reference, frame)
        pattern = macroblock.pattern & 63
        while pattern:
            index = _FIRST_BLOCK[pattern]
            target = _block_target(macroblock, index, frame)
            _add_block(blocks[used], macroblock.intra, frame, target)
            pattern ^= 32 >> index
            used += 1
