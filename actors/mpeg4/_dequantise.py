"""Inverse quantisation: from levels to coefficients, by H.263's method or by MPEG's (7.4.4)."""

import numpy as np

from flowrt.actors.mpeg4._predict_intra import (
    NEIGHBOURS,
    begin_macroblock,
    begin_vop,
    predict_intra,
)
from flowrt.actors.mpeg4._prefetch import fetch_later_block
from flowrt.actors.mpeg4._tokens import (
    INTRA,
    MACROBLOCK,
    PLACES,
    VOP,
    Blocks,
    Boxed,
    Macroblocks,
    Vops,
)
from flowrt.kernels import Record, inline, kernel, reads, scalar, simd, subroutine, writes
from flowrt.kernels.simd import Vector

_STRETCH = 64  # macroblocks

DEQUANTISER = np.dtype(
    [
        ("matrices", np.int16, (2, 64)),  # for inter and intra blocks, in the order of PLACES
        ("quantisers", np.int8, (6 * _STRETCH + 8,)),  # of a stretch's blocks; 0 once done
        ("neighbours", NEIGHBOURS),
    ],
    align=True,
)

_LEAST, _MOST = -2048, 2047
_LAST = int(PLACES[63])

# By quantiser, a level that saturates, and whose coefficient still fits 16 bits.
_SATURATING_LEVEL = np.array([1024 // max(quantiser, 1) + 1 for quantiser in range(32)], np.int16)


@inline
def _by_h263(levels: Vector, quantiser: int) -> Vector:
    limit = _SATURATING_LEVEL[quantiser & 31]
    levels = simd.clip(levels, -limit, limit)
    scaled, odd = levels * (2 * quantiser), (quantiser - 1) | 1
    return simd.clip(scaled + simd.clip(scaled, -odd, odd), _LEAST, _MOST)  # `odd` with the sign


@inline
def _by_mpeg(levels: Vector, quantiser: int, matrix: Vector, offset: int) -> Vector:
    signs = simd.clip(levels, -1, 1)
    doubled = simd.reinterpret(simd.absolute(levels + levels + signs * offset), np.uint16)
    weights = simd.reinterpret(matrix * quantiser, np.uint16)
    high = simd.convert(
        simd.convert(doubled, np.uint32) * simd.convert(weights, np.uint32) >> 16, np.uint16
    )
    magnitudes = simd.reinterpret(simd.where(high, 4095, doubled * weights >> 4), np.int16)
    return simd.clip(magnitudes * signs, _LEAST, _MOST)


@inline
def _control_mismatch(blocks: Blocks, index: int, coefficients: Vector) -> None:
    """Make the sum of a block odd, which keeps different IDCTs from drifting apart (7.4.4.5)."""
    blocks[index, _LAST] ^= ~simd.total(coefficients) & 1


@subroutine
def _intra(state: Record, vop: Record, macroblock: Record, number: int, blocks: Blocks) -> None:
    begin_macroblock(state.neighbours, macroblock, number)
    for index in range(6):
        block = blocks[index]
        if vop.short_header:
            dc = 8 * block[0]
        else:
            dc = predict_intra(state.neighbours, vop, macroblock, number, index, block)
        levels, quantiser = simd.load(block, 0, 64), macroblock.quantiser + 0
        if vop.mpeg_quantisation:
            simd.store(block, 0, _by_mpeg(levels, quantiser, simd.load(state.matrices, 64, 64), 0))
            block[0] = dc
            _control_mismatch(blocks, index, simd.load(block, 0, 64))
        else:
            simd.store(block, 0, _by_h263(levels, quantiser))
            block[0] = dc


@inline
def _inter(state: Record, vop: Record, blocks: Blocks) -> None:
    for index in range(len(blocks)):
        levels, quantiser = simd.load(blocks, 64 * index, 64), state.quantisers[index] + 0
        fetch_later_block(blocks, index)
        if quantiser == 0:
            continue
        if vop.mpeg_quantisation:
            coefficients = _by_mpeg(levels, quantiser, simd.load(state.matrices, 0, 64), 1)
            simd.store(blocks, 64 * index, coefficients)
            _control_mismatch(blocks, index, coefficients)
        else:
            simd.store(blocks, 64 * index, _by_h263(levels, quantiser))


@inline
def _stretch(
    state: Record, vop: Record, number: int, macroblocks: Macroblocks, blocks: Blocks
) -> int:
    """Dequantise a few macroblocks, and return the number of their blocks.

    Noting each block's quantiser first spares a loop of unpredictable length for each macroblock.
    """
    count = 0
    for macroblock in macroblocks:
        quantiser = macroblock.quantiser
        if macroblock.mode == INTRA:
            _intra(state, vop, macroblock, number, blocks[count:])
            quantiser = 0
        simd.store(state.quantisers, count, simd.splat(quantiser, np.int8, 8))
        count += macroblock.block_count
        number += 1
    _inter(state, vop, blocks[:count])
    return count


@kernel(writes(DEQUANTISER), reads(VOP), scalar(np.int64), reads(MACROBLOCK), writes(np.int16, 2))
def dequantise(
    dequantiser: Boxed, vops: Vops, first: int, macroblocks: Macroblocks, blocks: Blocks
) -> None:
    """Turn the levels of a run into coefficients, in place."""
    state, done, used = dequantiser[0], 0, 0
    for vop in vops:
        if first == 0:
            begin_vop(state.neighbours)
            for index in range(64 if vop.mpeg_quantisation else 0):
                state.matrices[0, PLACES[index]] = vop.inter_matrix[index]
                state.matrices[1, PLACES[index]] = vop.intra_matrix[index]
        own = macroblocks[done : done + vop.columns * vop.rows]
        for start in range(0, len(own), _STRETCH):
            used += _stretch(
                state, vop, first + start, own[start : start + _STRETCH], blocks[used:]
            )
        done += len(own)
