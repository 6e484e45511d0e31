"""What the parser keeps while it goes through a VOP."""

import numpy as np

from flowrt.actors.mpeg4._tokens import BATCH_VOPS, MAX_SIDE
from flowrt.kernels import Record, inline

MOST_MACROBLOCKS = (MAX_SIDE // 16) ** 2

PARSER = np.dtype(
    [
        ("number", np.uint32),  # of the next macroblock; unsigned, so as an index it needs no test
        ("row_end", np.int64),  # the number after the row that `column` was last asked about
        ("used", np.int64),  # the blocks filled so far
        ("quantiser", np.int64),
        ("packet_start", np.int64),  # the number of the video packet's first macroblock
        ("settled", np.int64),  # the macroblocks before this one are kept, whatever fault comes
        ("is_faulty", np.bool_),
        ("damaged", np.int8, (BATCH_VOPS,)),  # for each VOP of the batch
        ("predictors", np.int16, (2, 2, 2)),  # of a B-VOP's vectors, by direction and field
        # What a packet's first partitions say of each macroblock, until its blocks come.
        ("mb_types", np.int8, (MOST_MACROBLOCKS,)),
        ("has_dc", np.int8, (MOST_MACROBLOCKS,)),
        ("dc", np.int16, (MOST_MACROBLOCKS, 6)),
    ],
    align=True,
)


@inline
def column(state: Record, vop: Record) -> int:
    """Of the next macroblock, found without a division."""
    while state.number >= state.row_end:
        state.row_end += vop.columns
    return int(state.number - state.row_end + vop.columns)
