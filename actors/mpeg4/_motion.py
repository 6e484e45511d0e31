"""Motion compensation: predictions from the references, plus the decoded blocks (7.6).

A frame is built one row of macroblocks at a time, while that row is in the cache. The row starts
as a copy of the past reference, which is all that most macroblocks need. The rest of its work is
first sorted into queues, without a branch, so that each loop then does one kind of thing.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from flowrt.actors.mpeg4._interpolate import FILTER_LINES, Brush, copy_16, copy_pair
from flowrt.actors.mpeg4._layout import BORDER, Layout, copy_lines, fill_border, layout_of
from flowrt.actors.mpeg4._predict import predictor
from flowrt.actors.mpeg4._predict_warped import predict_warped
from flowrt.actors.mpeg4._residuals import RESIDUALS, add_blocks
from flowrt.actors.mpeg4._tokens import (
    B_VOP,
    BACKWARD,
    BIDIRECTIONAL,
    FORWARD,
    INTRA,
    MACROBLOCK,
    MAX_SIDE,
    QUARTERS,
    VOP,
    WARPED,
    WHOLE,
    Blocks,
    Boxed,
    Bytes,
    Frame,
    Macroblocks,
    Vops,
)
from flowrt.kernels import Record, inline, kernel, reads, scalar, several, simd, writes

FRAMES_A_CALL = 8
"""Between two calls Python finds its caches cold, and may have to wait for the GIL."""

Frames: TypeAlias = tuple[Frame, ...]
Compensator: TypeAlias = Callable[
    [Boxed, Vops, int, Macroblocks, Blocks, Bytes, Bytes, Frames], int
]

# A queue is numbered by a pass and a kind. The passes are FORWARD, BACKWARD, and BIDIRECTIONAL,
# which blends a backward prediction with the forward one. A kind is a division, or one of these.
_STILL, _BLANK, _IDLE = range(4, 7)
_KINDS = 8
_MOST_COLUMNS = MAX_SIDE // 16
_FETCH = 192  # samples of chrominance for each prediction, and twice as many of luminance

WORKSPACE = np.dtype(
    [
        ("scratch", np.int16, (FILTER_LINES, 16)),
        ("lengths", np.int32, (3 * _KINDS,)),
        ("queues", np.uint8, (3 * _KINDS, _MOST_COLUMNS + 32)),  # of macroblocks' indices
        ("residuals", RESIDUALS),
    ],
    align=True,
)


def _queue(is_b_vop: int, direction: int, moves: int, division: int, mode: int) -> int:
    # In a B-VOP four vectors of zero are common, and come to the same as one.
    is_still = not moves and (division == WHOLE or (division == QUARTERS and is_b_vop))
    if direction == FORWARD and mode == INTRA:
        return _BLANK
    if mode not in (direction, BIDIRECTIONAL):
        return _IDLE
    if direction == FORWARD:
        return _IDLE if is_still else division
    return _KINDS * mode + (_STILL if is_still else division)


_QUEUES = np.array([_queue(*case) for case in np.ndindex(2, 2, 2, 4, 4)], np.uint8).reshape(
    2, 2, 32
)


@inline
def _enqueue(work: Record, macroblock: Record, is_b_vop: int, direction: int, index: int) -> None:
    moves = simd.any_set(simd.load(macroblock.vectors, 8 * direction, 8))
    case = 16 * moves + 4 * macroblock.division + macroblock.mode
    queue = _QUEUES[is_b_vop, direction, case & 31]
    length = work.lengths[queue] & 511
    work.queues[queue, length] = index
    work.lengths[queue] = length + 1


@inline
def _sort(work: Record, vop: Record, macroblocks: Macroblocks) -> None:
    simd.store(work.lengths, 0, simd.splat(0, np.int32, 24))
    if vop.coding_type == B_VOP:
        for index, macroblock in enumerate(macroblocks):
            _enqueue(work, macroblock, 1, FORWARD, index)
            _enqueue(work, macroblock, 1, BACKWARD, index)
    else:
        for index, macroblock in enumerate(macroblocks):
            _enqueue(work, macroblock, 0, FORWARD, index)


@inline
def _blank(frame: Bytes, layout: Layout, x: int, y: int) -> None:
    """Predict zeros, so that an intra macroblock's blocks can be added like any others."""
    for line in range(16):
        simd.store(frame, layout.y + (y + line) * layout.stride + x, simd.splat(0, np.uint8, 16))
    for line in range(8):
        at = ((y >> 1) + line) * layout.stride + (x >> 1)
        simd.store(frame, layout.cb + at, simd.splat(0, np.uint8, 8))
        simd.store(frame, layout.cr + at, simd.splat(0, np.uint8, 8))


@inline
def _predict_still(brush: Brush, layout: Layout, x: int, y: int) -> None:
    luminance, stride = layout.y + y * layout.stride + x, layout.stride
    copy_16(brush, luminance, luminance, stride)
    copy_pair(brush, layout.cb + (y >> 1) * stride + (x >> 1), layout.cr - layout.cb, stride)


@inline
def _copy_row(row: int, reference: Bytes, frame: Bytes, layout: Layout) -> None:
    """Predict a whole row of macroblocks as standing still.

    Those that move gain too: one straight pass brings both frames' lines into the cache far
    sooner than fetching sixteen lines side by side.
    """
    luminance = layout.y - BORDER + 16 * row * layout.stride
    chrominance = layout.cb - BORDER // 2 + 8 * row * layout.stride
    copy_lines(reference, luminance, frame, luminance, 16 * layout.stride)
    copy_lines(reference, chrominance, frame, chrominance, 8 * layout.stride)


@inline
def _fetch_ahead(frame: Bytes, layout: Layout, row: int, done: int) -> None:
    """Ask for the next piece of a later row, so that memory works while the processor does."""
    luminance = layout.y + 16 * row * layout.stride + 2 * done
    chrominance = layout.cb + 8 * row * layout.stride + done
    for offset in range(0, _FETCH, 64):
        simd.prefetch(frame, luminance + 2 * offset)
        simd.prefetch(frame, luminance + 2 * offset + 64)
        simd.prefetch(frame, chrominance + offset)


def _compensator(*, quarter_sample: bool) -> Compensator:
    predict = predictor(quarter_sample=quarter_sample)

    @inline
    def predict_queued(
        work: Record,
        vop: Record,
        macroblocks: Macroblocks,
        first_column: int,
        row: int,
        references: tuple[Bytes, Bytes],
        frame: Bytes,
    ) -> None:
        layout = layout_of(frame.shape)
        fetched = 0
        for queue in range(_KINDS * (3 if vop.coding_type == B_VOP else 1)):
            mode, kind = queue // _KINDS, queue % _KINDS
            if queue == _KINDS * BACKWARD:
                fetched = 0
            if kind == _IDLE or not work.lengths[queue]:
                continue
            direction = FORWARD if mode == FORWARD else BACKWARD
            reference = references[direction]
            brush = Brush(
                reference, frame, vop.rounding_type & 1, mode == BIDIRECTIONAL, work.scratch
            )
            for place in range(work.lengths[queue]):
                index = work.queues[queue, place]
                if fetched < 8 * layout.stride:
                    _fetch_ahead(reference, layout, row + 1, fetched)
                    if mode == FORWARD:
                        _fetch_ahead(frame, layout, row + 1, fetched)
                    fetched += _FETCH
                x, y = 16 * (first_column + index), 16 * row
                if kind < WARPED:
                    predict(brush, layout, vop, macroblocks[index], direction, x, y)
                elif kind == _STILL:
                    _predict_still(brush, layout, x, y)
                elif kind == _BLANK:
                    _blank(frame, layout, x, y)
                else:
                    predict_warped(vop, x >> 4, row, reference, frame, layout)

    @inline
    def build(
        work: Record,
        vop: Record,
        first: int,
        macroblocks: Macroblocks,
        blocks: Blocks,
        references: tuple[Bytes, Bytes],
        frame: Bytes,
    ) -> int:
        """Build as much of one frame as `macroblocks` covers, and count the blocks used."""
        layout, done, used = layout_of(frame.shape), 0, 0
        row, column = divmod(first, vop.columns)
        while done < len(macroblocks) and row < vop.rows:
            in_row = macroblocks[done : done + vop.columns - column]
            if column == 0:
                _copy_row(row, references[FORWARD], frame, layout)
            _sort(work, vop, in_row)
            predict_queued(work, vop, in_row, column, row, references, frame)
            used += add_blocks(work.residuals, in_row, column, row, blocks[used:], frame)
            if column + len(in_row) == vop.columns:
                fill_border(vop, row, frame, layout)
            done, row, column = done + len(in_row), row + 1, 0
        return used

    @inline
    def compensate(
        workspace: Boxed,
        vops: Vops,
        first: int,
        macroblocks: Macroblocks,
        blocks: Blocks,
        older: Bytes,
        newer: Bytes,
        frames: Frames,
    ) -> int:
        used = 0
        for index, vop in enumerate(vops):
            own, is_b_vop = macroblocks[index * vop.columns * vop.rows :], vop.coding_type == B_VOP
            references = older if is_b_vop else newer, newer
            used += build(workspace[0], vop, first, own, blocks[used:], references, frames[index])
            if not is_b_vop:
                older, newer = newer, frames[index]
        return used

    return compensate


_compensate_half = _compensator(quarter_sample=False)
_compensate_quarter = _compensator(quarter_sample=True)

_PARAMETERS = (
    *(writes(WORKSPACE), reads(VOP), scalar(np.int64), reads(MACROBLOCK), reads(np.int16, 2)),
    *(reads(np.uint8, 2), reads(np.uint8, 2), several(writes(np.uint8, 2), FRAMES_A_CALL)),
)


@kernel(*_PARAMETERS)
def half_sample_motion(
    workspace: Boxed,
    vops: Vops,
    first: int,
    macroblocks: Macroblocks,
    blocks: Blocks,
    older: Bytes,
    newer: Bytes,
    frames: Frames,
) -> int:
    """Build a run of up to FRAMES_A_CALL VOPs in `frames`, and return the number of blocks used.

    Every frame has the shape that the VOPs call for. Those beyond the VOPs are left alone.
    """
    return _compensate_half(workspace, vops, first, macroblocks, blocks, older, newer, frames)


@kernel(*_PARAMETERS)
def quarter_sample_motion(
    workspace: Boxed,
    vops: Vops,
    first: int,
    macroblocks: Macroblocks,
    blocks: Blocks,
    older: Bytes,
    newer: Bytes,
    frames: Frames,
) -> int:
    """The same for quarter-sample vectors, apart so that only their streams wait for compiling."""
    return _compensate_quarter(workspace, vops, first, macroblocks, blocks, older, newer, frames)
