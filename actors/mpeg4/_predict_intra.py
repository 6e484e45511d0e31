"""AC/DC prediction: an intra block's levels from those of its neighbours (7.4.3)."""

import numpy as np

from flowrt.actors.mpeg4 import _tables
from flowrt.actors.mpeg4._tokens import MAX_SIDE, PLACES, Block
from flowrt.kernels import Record, inline, simd

_RING = 2 * MAX_SIDE // 16  # A power of two, and more than a row.

NEIGHBOURS = np.dtype(
    [
        # Rings, by macroblock number, of what an intra macroblock offers its neighbours.
        ("edges", np.int16, (_RING, 6, 2, 8)),  # levels of the first column and the first row
        ("dc", np.int16, (_RING, 6)),  # as a coefficient
        ("quantiser", np.int16, (_RING,)),
        ("owner", np.int64, (_RING,)),  # `passed` plus the number of the macroblock in the slot
        ("passed", np.int64),  # grows with each VOP, so that nothing has to be cleared
    ],
    align=True,
)

_ABSENT_DC = 1024
_MOST_DC = 4095  # FFmpeg lets a DC exceed 2047, and white can. This only averts an overflow.

# Directions of prediction. Each has an edge that is predicted, and a scan.
_FROM_LEFT, _FROM_ABOVE = range(2)
_EDGES = np.array([PLACES[::8], PLACES[:8]])
_edges_of = simd.shuffler(_EDGES.flat)
_unscan_vertical, _unscan_horizontal = (
    simd.shuffler(np.ravel(scan)[np.argsort(PLACES)])
    for scan in (_tables.ALTERNATE_VERTICAL_SCAN, _tables.ALTERNATE_HORIZONTAL_SCAN)
)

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
def begin_vop(state: Record) -> None:
    state.passed += (MAX_SIDE // 16) ** 2


@inline
def begin_macroblock(state: Record, macroblock: Record, number: int) -> None:
    state.owner[number & (_RING - 1)] = state.passed + number
    state.quantiser[number & (_RING - 1)] = macroblock.quantiser


@inline
def _neighbour(
    state: Record, vop: Record, macroblock: Record, number: int, index: int, which: int
) -> tuple[int, int, int]:
    """A neighbouring block's slot in the rings (-1 if it cannot predict), its index and its DC."""
    left, up = _NEIGHBOURS[index, which, 0], _NEIGHBOURS[index, which, 1]
    other = number - up * vop.columns - left
    slot, block = other & (_RING - 1), _NEIGHBOURS[index, which, 2]
    is_outside = other < macroblock.packet_start or number % vop.columns < left
    if is_outside or state.owner[slot] != state.passed + other:
        return -1, block, _ABSENT_DC
    return slot, block, state.dc[slot, block]


@inline
def _predict_ac(
    state: Record, slot: int, source: int, direction: int, quantiser: int, block: Block
) -> None:
    for along in range(1, 8):
        level, place = state.edges[slot, source, direction, along] + 0, _EDGES[direction, along]
        if state.quantiser[slot] != quantiser:
            level = _divide_rounding(level * state.quantiser[slot], quantiser)
        block[place] = min(max(block[place] + level, -2048), 2047)


@inline
def predict_intra(
    state: Record, vop: Record, macroblock: Record, number: int, index: int, block: Block
) -> int:
    """Add the predictions to a block's levels, and return its DC coefficient."""
    slot, source, dc = _neighbour(state, vop, macroblock, number, index, _A)
    _, _, corner = _neighbour(state, vop, macroblock, number, index, _B)
    slot_above, source_above, above = _neighbour(state, vop, macroblock, number, index, _C)
    direction = _FROM_LEFT
    if abs(dc - corner) < abs(corner - above):
        direction, slot, source, dc = _FROM_ABOVE, slot_above, source_above, above

    quantiser = macroblock.quantiser + 0
    if macroblock.ac_pred:
        as_sent = simd.load(block, 0, 64)
        if direction == _FROM_LEFT or vop.alternate_scan:
            simd.store(block, 0, _unscan_vertical(as_sent))
        else:
            simd.store(block, 0, _unscan_horizontal(as_sent))
        if slot >= 0:
            _predict_ac(state, slot, source, direction, quantiser, block)
    scaler = _dc_scaler(quantiser, index)
    coefficient: int = (block[0] + _divide_rounding(dc, scaler)) * scaler

    own = number & (_RING - 1)
    state.dc[own, index] = min(max(coefficient, 0), _MOST_DC if vop.unclipped_dc else 2047)
    simd.store(state.edges, 16 * (6 * own + index), _edges_of(simd.load(block, 0, 64)))
    return min(max(coefficient, -_MOST_DC), _MOST_DC)
