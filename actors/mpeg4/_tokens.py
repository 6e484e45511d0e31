"""What travels between the decoder's stages."""

import ctypes
import functools
from ctypes import c_bool, c_int64
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flowrt.kernels import inline

MAX_SIDE = 4096
"""The greatest width and height. It bounds every stage's state, and the memory of a token."""

HISTORY = 2 * MAX_SIDE // 16
"""Macroblocks that a stage remembers, in a ring: a power of two, and more than a row."""


@inline
def history_slot(number: int) -> int:
    """Where a macroblock is in such a ring."""
    return number & (HISTORY - 1)


# The values of vop_coding_type.
I_VOP, P_VOP, B_VOP, S_VOP = range(4)

Bytes: TypeAlias = NDArray[np.uint8]
Macroblocks: TypeAlias = NDArray[np.void]
Blocks: TypeAlias = NDArray[np.int16]
Block: TypeAlias = NDArray[np.int16]
Boxed: TypeAlias = NDArray[np.void]
"""An array of one record, which a kernel receives several times sooner than the bare record."""


class Vop(ctypes.Structure):
    """A VOP's header, with what the stages need from its layer's.

    A C structure, because Python and kernels can both read its fields quickly, by the same names.
    """

    _fields_ = (
        ("number", c_int64),  # counts coded VOPs from 0
        ("time", c_int64),  # in ticks
        ("time_resolution", c_int64),  # ticks a second
        ("time_increment_bits", c_int64),
        ("width", c_int64),
        ("height", c_int64),
        ("columns", c_int64),  # of macroblocks
        ("rows", c_int64),
        ("aspect_width", c_int64),  # of a pixel
        ("aspect_height", c_int64),
        ("resync_markers", c_bool),
        ("xvid_idct", c_bool),
        ("coding_type", c_int64),
        ("rounding_type", c_int64),
        ("intra_dc_vlc_thr", c_int64),
        ("quantiser", c_int64),
        ("fcode_forward", c_int64),
        ("position", c_int64),  # of the first macroblock, in bits
    )

    @functools.cached_property
    def boxed(self) -> Boxed:
        """For kernels. Changes made after the first call do not reach it."""
        return np.frombuffer(bytes(self), VOP)


VOP = np.dtype(Vop)

# Every field is signed, because Numba makes floats of signed and unsigned integers that meet.
MACROBLOCK = np.dtype(
    [
        ("vectors", np.int16, (4, 2)),  # x and y for each luminance block, in half samples
        ("number", np.int32),  # in the VOP, row by row
        ("packet_start", np.int32),  # the number of its video packet's first macroblock
        ("column", np.int16),
        ("row", np.int16),
        ("intra", np.bool_),
        ("four_vectors", np.bool_),
        ("ac_pred", np.bool_),
        ("quantiser", np.int8),
        ("pattern", np.int8),  # the blocks that the token holds; block 0 is bit 5
        ("block_count", np.int8),  # the bits set in `pattern`
    ],
    align=True,
)


class CodedVop(NamedTuple):
    """A VOP whose header has been read."""

    vop: Vop
    data: Bytes  # as `_bits.padded` makes it


class Run(NamedTuple):
    """Consecutive macroblocks of one VOP, and their coded blocks in the same order.

    A block is 64 values, row by row: levels after parsing, coefficients after dequantisation,
    and samples or their differences after the IDCT. An intra macroblock has all six.
    """

    vop: Vop
    macroblocks: Macroblocks
    blocks: Blocks


class Frame(NamedTuple):
    """A whole decoded VOP, laid out as `_layout` says."""

    vop: Vop
    samples: Bytes
