"""AC/DC prediction and inverse quantisation: from levels to coefficients (7.4.2 to 7.4.4)."""

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._tokens import (
    HISTORY,
    MACROBLOCK,
    VOP,
    Block,
    Blocks,
    Boxed,
    Macroblocks,
    history_slot,
)
from flowrt.kernels import Record, inline, kernel, reads, simd, writes

PREDICTOR = np.dtype(
    [
        # Rings, by macroblock number, of what an intra macroblock offers its neighbours.
        ("quantiser", np.int16, (HISTORY,)),  # 0 for one that is not intra
        ("dc", np.int16, (HISTORY, 6)),  # as a coefficient
        ("ac", np.int16, (HISTORY, 6, 2, 8)),  # levels of the first column and the first row
        ("as_sent", np.int16, (64,)),  # scratch space for the inverse scan
    ],
    align=True,
)

_LEAST, _MOST = -2048, 2047
_ABSENT_DC = 1024

# Directions of prediction, and by direction the scan, and the step along the predicted edge.
_FROM_LEFT, _FROM_ABOVE = range(2)
_SCANS = np.array(
    [_tables.ALTERNATE_VERTICAL_SCAN, _tables.ALTERNATE_HORIZONTAL_SCAN], np.uint8
).reshape(2, 64)
_EDGE_STEP = np.array([8, 1])

# For each block, its neighbours A (left), B (above left) and C (above), each as the macroblock's
# columns to the left, its rows up, and the block there.
_A, _B, _C = range(3)
_NEIGHBOURS = np.array(
    [
        [(1, 0, 1), (1, 1, 3), (0, 1, 2)],
        [(0, 0, 0), (0, 1, 2), (0, 1, 3)],
        [(1, 0, 3), (1, 0, 1), (0, 0, 0)],
        [(0, 0, 2), (0, 0, 0), (0, 0, 1)],
        [(1, 0, 4), (1, 1, 4), (0, 1, 4)],
        [(1, 0, 5), (1, 1, 5), (0, 1, 5)],
    ]
)

# By quantiser, a level that saturates, and whose coefficient still fits 16 bits.
_SATURATING_LEVEL = np.array([1024 // max(quantiser, 1) + 1 for quantiser in range(32)], np.int16)


@inline
def _dc_scaler(quantiser: int, index: int) -> int:
    if quantiser <= 4:
        return 8
    if index >= 4:
        return (quantiser + 13) >> 1 if quantiser <= 24 else quantiser - 6
    if quantiser <= 8:
        return 2 * quantiser
    return quantiser + 8 if quantiser <= 24 else 2 * quantiser - 16


@inline
def _divide_rounding(dividend: int, divisor: int) -> int:
    """The standard's `//`: to the nearest, and halves away from zero."""
    quotient = (abs(dividend) + (divisor >> 1)) // divisor
    return -quotient if dividend < 0 else quotient


@inline
def _neighbour(
    state: Record, vop: Record, macroblock: Record, index: int, which: int
) -> tuple[int, int, int]:
    """A neighbouring block's slot in the rings (-1 if it cannot predict), its index and its DC."""
    left, up = _NEIGHBOURS[index, which, 0], _NEIGHBOURS[index, which, 1]
    number = macroblock.number - up * vop.columns - left
    slot, block = history_slot(number), _NEIGHBOURS[index, which, 2]
    if number < macroblock.packet_start or macroblock.column < left or not state.quantiser[slot]:
        return -1, block, _ABSENT_DC
    return slot, block, state.dc[slot, block]


@inline
def _inverse_scan(state: Record, direction: int, block: Block) -> None:
    simd.store(state.as_sent, 0, simd.load(block, 0, 64))
    for place in range(64):
        block[place] = state.as_sent[_SCANS[direction, place]]


@inline
def _predict_ac(
    state: Record, slot: int, source: int, direction: int, quantiser: int, block: Block
) -> None:
    edge, step = state.ac[slot, source, direction], _EDGE_STEP[direction]
    for along in range(1, 8):
        level = _divide_rounding(edge[along] * state.quantiser[slot], quantiser)
        block[along * step] = min(max(block[along * step] + level, _LEAST), _MOST)


@inline
def _predict(state: Record, vop: Record, macroblock: Record, index: int, block: Block) -> int:
    """Add the predictions to an intra block's levels, and return its DC coefficient."""
    slot, source, dc = _neighbour(state, vop, macroblock, index, _A)
    _, _, corner = _neighbour(state, vop, macroblock, index, _B)
    slot_above, source_above, above = _neighbour(state, vop, macroblock, index, _C)
    direction = _FROM_LEFT
    if abs(dc - corner) < abs(corner - above):
        direction, slot, source, dc = _FROM_ABOVE, slot_above, source_above, above

    quantiser = macroblock.quantiser + 0
    if macroblock.ac_pred:
        _inverse_scan(state, direction, block)
        if slot >= 0:
            _predict_ac(state, slot, source, direction, quantiser, block)
    scaler = _dc_scaler(quantiser, index)
    coefficient: int = (block[0] + _divide_rounding(dc, scaler)) * scaler
    return min(max(coefficient, _LEAST), _MOST)


@inline
def _remember(state: Record, slot: int, index: int, dc: int, block: Block) -> None:
    state.dc[slot, index] = max(dc, 0)  # As FFmpeg does; no picture has a negative mean.
    edges = state.ac[slot, index]
    simd.store(edges[_FROM_ABOVE], 0, simd.load(block, 0, 8))
    for row in range(8):
        edges[_FROM_LEFT, row] = block[8 * row]


@inline
def _inverse_quantise(quantiser: int, block: Block) -> None:
    """The second method, which is H.263's."""
    limit = _SATURATING_LEVEL[quantiser]
    levels = simd.clip(simd.load(block, 0, 64), -limit, limit)
    coefficients = levels * (2 * quantiser) + simd.clip(levels, -1, 1) * ((quantiser - 1) | 1)
    simd.store(block, 0, simd.clip(coefficients, _LEAST, _MOST))


@kernel(writes(PREDICTOR), reads(VOP), reads(MACROBLOCK), writes(np.int16, 2))
def dequantise(predictor: Boxed, header: Boxed, macroblocks: Macroblocks, blocks: Blocks) -> None:
    """Turn the levels in `blocks` into coefficients, in place."""
    state, vop, first = predictor[0], header[0], 0
    for macroblock in macroblocks:
        slot = history_slot(macroblock.number)
        state.quantiser[slot] = macroblock.quantiser if macroblock.intra else 0
        if macroblock.intra:
            for index in range(6):
                block = blocks[first + index]
                dc = _predict(state, vop, macroblock, index, block)
                _remember(state, slot, index, dc, block)
                _inverse_quantise(macroblock.quantiser, block)
                block[0] = dc
        else:
            for index in range(first, first + macroblock.block_count):
                _inverse_quantise(macroblock.quantiser, blocks[index])
        first += macroblock.block_count
