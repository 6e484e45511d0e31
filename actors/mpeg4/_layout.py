"""Where a frame's samples lie, and the border that lets vectors point outside it (7.6.4).

A frame is one array, so that one stride serves all three planes:

    +-----------+
    |     Y     |    Each plane covers whole macroblocks, and has a border all round
    +-----+-----+    that repeats its edge.
    | Cb  | Cr  |
    +-----+-----+
"""

import numpy as np

from flowrt.actors.mpeg4._tokens import VOP, Boxed, Bytes
from flowrt.kernels import inline, kernel, reads, simd, writes

BORDER = 32
"""Of luminance; chrominance has half. A block further out than this sees the same samples."""

Y, CB, CR = range(3)

GREY = 128
"""What stands in for a missing reference."""


def frame_shape(columns: int, rows: int) -> tuple[int, int]:
    """The shape of a frame of so many macroblocks."""
    return (16 * rows + 2 * BORDER) * 3 // 2, 16 * columns + 2 * BORDER


@inline
def corner(samples: Bytes, plane: int) -> tuple[int, int]:
    """The row and column of a plane's top left sample."""
    height, stride = samples.shape
    if plane == Y:
        return BORDER, BORDER
    return height // 3 * 2 + BORDER // 2, (plane - CB) * (stride // 2) + BORDER // 2


@inline
def origin(samples: Bytes, plane: int) -> int:
    """The flat index of a plane's top left sample."""
    top, left = corner(samples, plane)
    stride: int = samples.shape[1]
    return top * stride + left


def visible_planes(samples: Bytes, width: int, height: int) -> tuple[Bytes, Bytes, Bytes]:
    """Views of Y, Cb and Cr without their borders."""
    half_width, half_height = (width + 1) // 2, (height + 1) // 2
    (top, left), (_, right) = corner(samples, CB), corner(samples, CR)
    return (
        samples[BORDER : BORDER + height, BORDER : BORDER + width],
        samples[top : top + half_height, left : left + half_width],
        samples[top : top + half_height, right : right + half_width],
    )


@inline
def _pad_plane(samples: Bytes, start: int, width: int, height: int, border: int) -> None:
    stride = samples.shape[1]
    last_row = start + (height - 1) * stride
    for row in range(start, last_row + 1, stride):
        left = simd.repeat(simd.load(samples, row, 1), 16)
        right = simd.repeat(simd.load(samples, row + width - 1, 1), 16)
        for x in range(0, border, 16):
            simd.store(samples, row - border + x, left)
            simd.store(samples, row + width + x, right)
    for step in range(stride, (border + 1) * stride, stride):
        for x in range(-border, width + border, 8):
            simd.store(samples, start - step + x, simd.load(samples, start + x, 8))
            simd.store(samples, last_row + step + x, simd.load(samples, last_row + x, 8))


@kernel(reads(VOP), writes(np.uint8, 2))
def pad(header: Boxed, samples: Bytes) -> None:
    """Fill the borders of a frame."""
    vop = header[0]
    for plane in range(3):
        size = 16 if plane == Y else 8
        border = BORDER * size // 16
        _pad_plane(samples, origin(samples, plane), size * vop.columns, size * vop.rows, border)
