"""Where a frame's samples lie, and the border that lets vectors point outside it (7.6.4).

A frame is one array, so that one stride serves all three planes:

    +-----------+
    |     Y     |    Each plane covers whole macroblocks, and has a border all round
    +-----+-----+    that repeats its edge.
    | Cb  | Cr  |
    +-----+-----+
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from flowrt.actors.mpeg4._tokens import Bytes, Frame
from flowrt.kernels import Record, inline, simd
from flowrt.kernels.simd import Vector

BORDER, BORDER_LINES = 32, 18
"""Of luminance; chrominance has half. A block further out than this sees the same samples."""

_GREY = 128

Window: TypeAlias = tuple[slice, slice]


class Layout(NamedTuple):
    """The flat index of each plane's top left sample, and the step from line to line."""

    y: int
    cb: int
    cr: int
    stride: int


@inline
def frame_shape(columns: int, rows: int) -> tuple[int, int]:
    """The shape of a frame of so many macroblocks."""
    return (16 * rows + 2 * BORDER_LINES) * 3 // 2, 16 * columns + 2 * BORDER


@inline
def layout_of(shape: tuple[int, int]) -> Layout:
    height, stride = shape
    cb = (height // 3 * 2 + BORDER_LINES // 2) * stride + BORDER // 2
    return Layout(BORDER_LINES * stride + BORDER, cb, cb + stride // 2, stride)


def or_grey(reference: Frame, shape: tuple[int, int]) -> Frame:
    """`reference` if it has that shape, or else a stand-in."""
    return reference if reference.shape == shape else np.full(shape, _GREY, np.uint8)


@functools.lru_cache(1)
def visible_windows(width: int, height: int) -> list[Window]:
    """What to index a frame with, for Y, Cb and Cr without their borders."""
    *origins, stride = layout_of(frame_shape((width + 15) // 16, (height + 15) // 16))
    sizes = [(width, height), *2 * [((width + 1) // 2, (height + 1) // 2)]]
    corners = [divmod(origin, stride) for origin in origins]
    return [
        (slice(top, top + down), slice(left, left + across))
        for (top, left), (across, down) in zip(corners, sizes, strict=True)
    ]


@inline
def copy_lines(source: Bytes, start: int, target: Bytes, at: int, count: int) -> None:
    """Copy `count` samples, a multiple of 128, as eight lines of a frame are."""
    for offset in range(0, count, 128):
        simd.store(target, at + offset, simd.load(source, start + offset, 128))


@inline
def load_eights(frame: Bytes, at: int, near: int, far: int) -> Vector:
    """Eight samples from each of four places: `at`, `near` beyond it, `far` beyond it, and both."""
    first = simd.concatenate(_eight(frame, at), _eight(frame, at + near))
    second = simd.concatenate(_eight(frame, at + far), _eight(frame, at + far + near))
    return simd.reinterpret(simd.concatenate(first, second), np.uint8)


@inline
def _eight(frame: Bytes, at: int) -> Vector:
    return simd.reinterpret(simd.load(frame, at, 8), np.int64)


@inline
def store_eights(frame: Bytes, at: int, near: int, far: int, samples: Vector) -> None:
    """The reverse of `load_eights`."""
    simd.store(frame, at, simd.part(samples, 0, 8))
    simd.store(frame, at + near, simd.part(samples, 8, 8))
    simd.store(frame, at + far, simd.part(samples, 16, 8))
    simd.store(frame, at + far + near, simd.part(samples, 24, 8))


by_block = simd.shuffler(np.arange(32).reshape(4, 8)[[0, 2, 1, 3]].flat)
"""Exchanges `near` and `far`. Processors narrow two vectors into this order at no cost."""


def _border_filler(size: int) -> Callable[[Record, int, Bytes, int], None]:
    """Fills a plane's border round one row of macroblocks, each of `size` samples there."""
    subsampling = 16 // size
    border, lines = BORDER // subsampling, BORDER_LINES // subsampling

    @inline
    def repeat_line(frame: Bytes, line: int, first: int, count: int, length: int) -> None:
        for start in range(first, first + count * frame.shape[1], frame.shape[1]):
            for x in range(0, length - border, border):
                simd.store(frame, start + x, simd.load(frame, line + x, border))
            last = length - border
            simd.store(frame, start + last, simd.load(frame, line + last, border))

    @inline
    def fill(vop: Record, row: int, frame: Bytes, origin: int) -> None:
        stride, coded_width, coded_height = frame.shape[1], size * vop.columns, size * vop.rows
        width, height = coded_width, coded_height
        if vop.visible_edge:
            width, height = -(-vop.width // subsampling), -(-vop.height // subsampling)
        for line in range(origin + size * row * stride, origin + size * (row + 1) * stride, stride):
            right = simd.repeat(simd.load(frame, line + width - 1, 1), border)
            simd.store(frame, line - border, simd.repeat(simd.load(frame, line, 1), border))
            simd.store(frame, line + width, right)
            simd.store(frame, line + coded_width, right)
        top, length = origin - border, coded_width + 2 * border
        if row == 0:
            repeat_line(frame, top, top - lines * stride, lines, length)
        if row == vop.rows - 1:
            bottom = top + (height - 1) * stride
            repeat_line(frame, bottom, bottom + stride, coded_height - height + lines, length)

    return fill


_fill_luminance, _fill_chrominance = _border_filler(16), _border_filler(8)


@inline
def fill_border(vop: Record, row: int, frame: Bytes, layout: Layout) -> None:
    """Fill the part of the border that repeats a finished row of macroblocks."""
    _fill_luminance(vop, row, frame, layout.y)
    for origin in (layout.cb, layout.cr):
        _fill_chrominance(vop, row, frame, origin)
