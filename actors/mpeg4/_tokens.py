"""What travels between the decoder's stages.

Every field is signed, because Numba makes floats of signed and unsigned integers that meet.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

MAX_SIDE = 4096
"""The greatest width and height. It bounds every stage's state, and the memory of a token."""

BATCH_MACROBLOCKS, BATCH_VOPS = 32768, 64
"""The most that a token holds of each, unless one VOP alone has more macroblocks."""

Bytes: TypeAlias = NDArray[np.uint8]
Vops: TypeAlias = NDArray[np.void]
Macroblocks: TypeAlias = NDArray[np.void]
Blocks: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.int16]]
Block: TypeAlias = NDArray[np.int16]
Frame: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.uint8]]
"""A decoded VOP, laid out as `_layout` says."""
Boxed: TypeAlias = NDArray[np.void]
"""An array of one record, which a kernel receives several times sooner than the bare record."""

# The values of vop_coding_type.
I_VOP, P_VOP, B_VOP, S_VOP = range(4)

# How an encoder halves a quarter-sample vector on the way to the chrominance's.
TOWARDS_ZERO, TO_ODD, BY_TABLE = range(3)

WARP = np.dtype(
    [
        # By luminance or chrominance, then by x or y: how far the sample at (0, 0) is displaced.
        ("origin", np.int64, (2, 2)),
        ("step", np.int64, (2, 2)),  # what that gains with each column, and with each row
        ("accuracy", np.int64),  # sprite_warping_accuracy
        ("is_translation", np.bool_),
    ],
    align=True,
)

VOP = np.dtype(
    [
        # From the layer's header.
        ("width", np.int32),
        ("height", np.int32),
        ("columns", np.int32),  # of macroblocks
        ("rows", np.int32),
        ("aspect_width", np.int32),  # of a pixel
        ("aspect_height", np.int32),
        ("rate", np.int64, (2,)),  # pictures a second as a fraction, or zeros if unknown
        ("bt709", np.bool_),
        ("short_header", np.bool_),
        ("data_partitioned", np.bool_),
        ("reversible_vlc", np.bool_),
        ("interlaced", np.bool_),
        ("quarter_sample", np.bool_),
        ("mpeg_quantisation", np.bool_),
        ("low_delay", np.bool_),  # no B-VOP will be shown before this VOP
        ("intra_matrix", np.int16, (64,)),  # row by row
        ("inter_matrix", np.int16, (64,)),
        # The encoder's habits.
        ("xvid_idct", np.bool_),
        ("unclipped_dc", np.bool_),  # a DC above 2047 predicts as it is
        ("visible_edge", np.bool_),  # references end at the picture's size, not at macroblocks
        ("coarse_field_chroma", np.bool_),  # a field's chrominance vector is rounded down
        ("always_dct_type", np.bool_),  # dct_type is sent even where no block is
        ("quarter_chroma", np.int8),  # TOWARDS_ZERO, TO_ODD or BY_TABLE
        # From the VOP's own header.
        ("number", np.int64),  # counts coded VOPs from 0
        ("time", np.float64),  # when it is shown, in seconds
        ("hidden", np.bool_),  # decoded only as a reference, since it comes before the start
        ("coding_type", np.int8),
        ("rounding_type", np.int8),
        ("top_field_first", np.bool_),
        ("alternate_scan", np.bool_),
        ("quantiser", np.int8),
        ("fcode_forward", np.int8),
        ("fcode_backward", np.int8),
        ("intra_dc_vlc_thr", np.int8),
        ("trajectory", np.int16, (3, 2)),
        ("warp", WARP),
        # For direct mode: the shares of the time between its references that lie before and after
        # a B-VOP; and the fields from the past reference to it, and to the future reference.
        ("shares", np.int64, (2,)),
        ("field_distances", np.int64, (2,)),
        ("position", np.int64),  # of the first macroblock in the coded data, in bits
        ("end", np.int64),
        ("extension_bits", np.int64),  # where a packet repeats this header, after modulo_time_base
    ],
    align=True,
)

# What a macroblock is predicted from.
FORWARD, BACKWARD, BIDIRECTIONAL, INTRA = range(4)

# How its prediction is divided: by one vector, by four, by one for each field, or by the warp.
WHOLE, QUARTERS, FIELDS, WARPED = range(4)

MACROBLOCK = np.dtype(
    [
        # By FORWARD or BACKWARD, then by block or field: x and y, in half or quarter samples.
        # A field's y counts the field's own lines.
        ("vectors", np.int16, (2, 4, 2)),
        ("mode", np.int8),
        ("division", np.int8),
        ("pattern", np.int8),  # the blocks that the token holds; block 0 is bit 5
        ("block_count", np.int8),  # the bits set in `pattern`
        ("quantiser", np.int8),
        ("ac_pred", np.bool_),
        ("field_dct", np.bool_),
        ("lost", np.bool_),
        ("reference_fields", np.int8, (2, 2)),  # by direction and field: 0 the top, 1 the bottom
        ("packet_start", np.int32),  # the number of its video packet's first macroblock
    ],
    align=True,
)
"""A record of zeros is a macroblock that is not coded: a copy of the past reference."""

PAIRED = np.array([0, 4, 2, 6, 1, 3, 5, 7])
"""Frequencies in the order in which the IDCT takes them, two at a time."""

_RANK = np.argsort(PAIRED)
PLACES = np.add.outer(2 * _RANK, 16 * (_RANK // 2) + _RANK % 2).astype(np.uint8).flatten()
"""For each coefficient, row by row, its place in a block."""


class Run(NamedTuple):
    """Consecutive macroblocks, and their coded blocks in the same order.

    They make up whole VOPs of one layer, or else a part of one VOP. A block is 64 values: levels
    after parsing, coefficients after dequantisation, and samples or their differences after the
    IDCT. An intra macroblock has all six.
    """

    vops: Annotated[Vops, VOP]
    macroblocks: Annotated[Macroblocks, MACROBLOCK]
    blocks: Blocks
    first: int = 0
    """The number in its VOP of the first macroblock."""


class References(NamedTuple):
    """The last two frames that were not B-VOPs. One that does not exist yet is empty."""

    older: Frame
    newer: Frame

    def after(self, vops: Vops, frames: Sequence[Frame]) -> "References":
        """Those that hold once `vops` have been decoded into `frames`."""
        decoded = zip(frames, vops["coding_type"].tolist(), strict=True)
        *_, older, newer = *self, *(frame for frame, coding_type in decoded if coding_type != B_VOP)
        return References(older, newer)


Built: TypeAlias = tuple[Vops, Sequence[Frame]]
"""Whole VOPs of one layer, in decoding order, and their frames."""
