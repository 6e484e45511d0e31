"""Motion compensation: predictions from the references, plus the decoded blocks (7.6).

A frame is built one row of macroblocks at a time, while that row is in the cache. The row starts
as a copy of the past reference, which is all that most macroblocks need. The rest of its work is
first sorted into queues, without a branch, so that each loop then does one kind of thing.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from flowrt.actors.mpeg4._interpolate import FILTER_LINES, Brush
from flowrt.actors.mpeg4._layout import BORDER, Layout, copy_lines, fill_border, layout_of
from flowrt.actors.mpeg4._predict import predictor
from flowrt.actors.mpeg4._predict_warped import predict_warped
from flowrt.actors.mpeg4._tokens import (
    B_VOP,
    BACKWARD,
    BIDIRECTIONAL,
    FORWARD,
    INTRA,
    MACROBLOCK,
    MAX_SIDE,
    VOP,
    WARPED,
    Blocks,
    Boxed,
    Bytes,
    Macroblocks,
    Vops,
)
from flowrt.kernels import Record, inline, kernel, reads, scalar, simd, writes

Compensator: TypeAlias = Callable[
    [Boxed, Vops, int, int, Macroblocks, Blocks, Bytes, Bytes, Bytes], int
]

# A queue is numbered by its pass and its macroblocks' division. The passes are FORWARD, BACKWARD,
# and BIDIRECTIONAL, which blends a backward prediction with the forward one.
_DIVISIONS = 4
_IDLE = 3 * _DIVISIONS
_MOST_COLUMNS = MAX_SIDE // 16

WORKSPACE = np.dtype(
    [
        ("scratch", np.int16, (FILTER_LINES, 16)),
        ("lengths", np.int64, (_IDLE + 4,)),
        ("queues", np.int16, (_IDLE + _DIVISIONS, _MOST_COLUMNS)),  # of macroblocks' indices
        ("coded", np.int16, (6 * _MOST_COLUMNS + 8,)),  # for each block, its column and _KIND
        ("origins", np.int64, (16,)),  # by place, where column 0 has that block
    ],
    align=True,
)

# A block's kind is its place, which is its index or else _FIELD plus that, and whether it is intra.
_FIELD, _REPLACES, _KIND_BITS = 8, 16, 5


def _kinds(pattern: int, field_dct: int) -> list[int]:
    coded = [index for index in range(6) if pattern & 32 >> index]
    places = [index + (_FIELD if field_dct and index < 4 else 0) for index in coded]
    return places + (8 - len(places)) * [0]


_KINDS = np.array([[_kinds(pattern, field) for pattern in range(64)] for field in (0, 1)], np.int16)


@inline
def _enqueue(work: Record, queue: int, index: int) -> None:
    length = work.lengths[queue & 15]
    work.queues[queue & 15, length & (_MOST_COLUMNS - 1)] = index
    work.lengths[queue & 15] = length + 1


@inline
def _sort(work: Record, vop: Record, macroblocks: Macroblocks, first_column: int) -> int:
    """Fill the queues, and list the coded blocks. Returns how many of those there are."""
    simd.store(work.lengths, 0, simd.splat(0, np.int64, 16))
    is_b_vop, count = vop.coding_type == B_VOP, 0
    for index, macroblock in enumerate(macroblocks):
        mode, division = macroblock.mode & 3, macroblock.division & 3
        # In a B-VOP four vectors of zero are common, and come to the same as one.
        moves = simd.any_set(simd.load(macroblock.vectors, 0, 8)) | (division > is_b_vop)
        forward = (mode == FORWARD) | (mode == BIDIRECTIONAL)
        _enqueue(work, division if forward & moves else _IDLE + (index & 3), index)
        if is_b_vop:
            backward = (mode == BACKWARD) | (mode == BIDIRECTIONAL)
            _enqueue(work, _DIVISIONS * mode + division if backward else _IDLE + (index & 3), index)
        kinds = simd.load(_KINDS, 512 * macroblock.field_dct + 8 * (macroblock.pattern & 63), 8)
        shared = (first_column + index) << _KIND_BITS | _REPLACES * (mode == INTRA)
        simd.store(work.coded, count, kinds + shared)
        count += macroblock.block_count
    return count


@inline
def _add_blocks(work: Record, blocks: Blocks, row: int, frame: Bytes, layout: Layout) -> None:
    stride = layout.stride
    for index in range(4):
        corner = layout.y + 16 * row * stride + 8 * (index & 1)
        work.origins[index] = corner + 8 * (index >> 1) * stride
        work.origins[_FIELD + index] = corner + (index >> 1) * stride
    work.origins[4], work.origins[5] = layout.cb + 8 * row * stride, layout.cr + 8 * row * stride

    for index in range(len(blocks)):
        entry = work.coded[index] + 0
        is_chrominance, is_field, is_intra = entry >> 2 & 1, entry >> 3 & 1, entry >> 4 & 1
        target = work.origins[entry & 15] + (entry >> _KIND_BITS << 4 >> is_chrominance)
        step = stride << is_field
        for y in range(0, 8, 2):
            upper, lower = target + y * step, target + (y + 1) * step
            there = simd.concatenate(simd.load(frame, upper, 8), simd.load(frame, lower, 8))
            prediction = simd.convert(there, np.int16) & (is_intra - 1)
            samples = simd.saturate(
                prediction + simd.load(blocks, 64 * index + 8 * y, 16), np.uint8
            )
            simd.store(frame, upper, simd.part(samples, 0, 8))
            simd.store(frame, lower, simd.part(samples, 8, 8))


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


def _compensator(*, quarter_sample: bool) -> Compensator:
    predict = predictor(quarter_sample=quarter_sample)

    @inline
    def predict_queued(
        work: Record,
        vop: Record,
        macroblocks: Macroblocks,
        first_column: int,
        row: int,
        past: Bytes,
        future: Bytes,
        frame: Bytes,
    ) -> None:
        layout = layout_of(frame.shape)
        for queue in range(_IDLE if vop.coding_type == B_VOP else _DIVISIONS):
            direction = FORWARD if queue < _DIVISIONS else BACKWARD
            reference = past if direction == FORWARD else future
            blends = queue >= _DIVISIONS * BIDIRECTIONAL
            brush = Brush(reference, frame, vop.rounding_type & 1, blends, work.scratch)
            for index in work.queues[queue][: work.lengths[queue]]:
                column = first_column + index
                if queue & 3 == WARPED:
                    predict_warped(vop, column, row, reference, frame, layout)
                else:
                    predict(
                        brush, layout, vop, macroblocks[index], direction, 16 * column, 16 * row
                    )

    @inline
    def compensate(
        workspace: Boxed,
        vops: Vops,
        index: int,
        first: int,
        macroblocks: Macroblocks,
        blocks: Blocks,
        past: Bytes,
        future: Bytes,
        frame: Bytes,
    ) -> int:
        work, vop, layout = workspace[0], vops[index], layout_of(frame.shape)
        row, column = divmod(first, vop.columns)
        done, used = index * vop.columns * vop.rows, 0
        while done < len(macroblocks) and row < vop.rows:
            in_row = macroblocks[done : done + vop.columns - column]
            if column == 0:
                _copy_row(row, past, frame, layout)
            count = _sort(work, vop, in_row, column)
            predict_queued(work, vop, in_row, column, row, past, future, frame)
            _add_blocks(work, blocks[used : used + count], row, frame, layout)
            if column + len(in_row) == vop.columns:
                fill_border(vop, row, frame, layout)
            done, used, row, column = done + len(in_row), used + count, row + 1, 0
        return used

    return compensate


_compensate_half = _compensator(quarter_sample=False)
_compensate_quarter = _compensator(quarter_sample=True)

_PARAMETERS = (
    *(writes(WORKSPACE), reads(VOP), scalar(np.int64), scalar(np.int64)),
    *(reads(MACROBLOCK), reads(np.int16, 2)),
    *(reads(np.uint8, 2), reads(np.uint8, 2), writes(np.uint8, 2)),
)


@kernel(*_PARAMETERS)
def half_sample_motion(
    workspace: Boxed,
    vops: Vops,
    index: int,
    first: int,
    macroblocks: Macroblocks,
    blocks: Blocks,
    past: Bytes,
    future: Bytes,
    frame: Bytes,
) -> int:
    """Build in `frame` what a run has of its VOP at `index`. Returns the number of blocks used.

    `blocks` begins with that VOP's. The three frames have the shape that it calls for.
    """
    return _compensate_half(workspace, vops, index, first, macroblocks, blocks, past, future, frame)


@kernel(*_PARAMETERS)
def quarter_sample_motion(
    workspace: Boxed,
    vops: Vops,
    index: int,
    first: int,
    macroblocks: Macroblocks,
    blocks: Blocks,
    past: Bytes,
    future: Bytes,
    frame: Bytes,
) -> int:
    """The same for quarter-sample vectors, apart so that only their streams wait for compiling."""
    return _compensate_quarter(
        workspace, vops, index, first, macroblocks, blocks, past, future, frame
    )
