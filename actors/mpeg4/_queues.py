"""Sorting a row's predictions by kind, without a branch.

Taken in their own order, macroblocks change kind so often that the processor guesses wrong at
every other one. Queue by queue, it guesses right.

A queue has a kind and a mode: FORWARD, BACKWARD, or BIDIRECTIONAL for a backward prediction that
is blended with the forward one.
"""

import numpy as np

from flowrt.actors.mpeg4._tokens import (
    B_VOP,
    BACKWARD,
    BIDIRECTIONAL,
    FORWARD,
    INTRA,
    MAX_SIDE,
    QUARTERS,
    WHOLE,
    Macroblocks,
)
from flowrt.kernels import Record, inline, simd

# A kind is a macroblock's division, or else a plain copy, or the zeros under an intra macroblock.
STILL, BLANK, KINDS = 4, 5, 6

_COUNT = 3 * KINDS + 1  # A queue's number is KINDS * mode + kind.
_NOTHING_TO_DO = _COUNT - 1

QUEUES = np.dtype(
    [
        ("lengths", np.uint32, (_COUNT,)),
        ("indices", np.uint8, (_COUNT, MAX_SIDE // 16)),  # of macroblocks, within the row
    ],
    align=True,
)


def _queue(is_b_vop: int, direction: int, moves: int, division: int, mode: int) -> int:
    # In a B-VOP four vectors of zero are common, and come to the same as one.
    is_still = not moves and (division == WHOLE or (division == QUARTERS and is_b_vop))
    if direction == FORWARD and mode == INTRA:
        return BLANK
    if mode not in (direction, BIDIRECTIONAL):
        return _NOTHING_TO_DO
    if direction == FORWARD:
        return _NOTHING_TO_DO if is_still else division  # A row starts as such a copy.
    return KINDS * mode + (STILL if is_still else division)


_QUEUE = np.array([_queue(*case) for case in np.ndindex(2, 2, 2, 4, 4)], np.uint8).reshape(2, 2, 32)


@inline
def _enqueue(queues: Record, macroblock: Record, is_b_vop: int, direction: int, index: int) -> None:
    moves = simd.any_set(simd.load(macroblock.vectors, 8 * direction, 8))
    case = 16 * moves + 4 * macroblock.division + macroblock.mode
    queue = _QUEUE[is_b_vop, direction, case & 31]
    length = queues.lengths[queue]
    queues.indices[queue, length & 255] = index  # Only _NOTHING_TO_DO can wrap round.
    queues.lengths[queue] = length + 1


@inline
def sort(queues: Record, vop: Record, macroblocks: Macroblocks) -> None:
    """Fill the queues afresh, from no more than a row."""
    simd.store(queues.lengths, 0, simd.splat(0, np.uint32, _COUNT))
    if vop.coding_type == B_VOP:
        for index, macroblock in enumerate(macroblocks):
            _enqueue(queues, macroblock, 1, FORWARD, index)
            _enqueue(queues, macroblock, 1, BACKWARD, index)
    else:
        for index, macroblock in enumerate(macroblocks):
            _enqueue(queues, macroblock, 0, FORWARD, index)
