"""Asking for data early. A batch is larger than the cache, so most of it comes from memory."""

from flowrt.actors.mpeg4._layout import Layout
from flowrt.actors.mpeg4._tokens import Blocks, Bytes
from flowrt.kernels import inline, simd

_CACHE_LINE = 64  # bytes
_BLOCKS_AHEAD = 14
_PIECE = 3 * _CACHE_LINE  # of chrominance, with twice as much of luminance


@inline
def fetch_later_block(blocks: Blocks, index: int) -> None:
    simd.prefetch(blocks, 64 * (index + _BLOCKS_AHEAD))
    simd.prefetch(blocks, 64 * (index + _BLOCKS_AHEAD) + _CACHE_LINE // 2)


@inline
def fetch_piece_of_row(frame: Bytes, layout: Layout, row: int, piece: int) -> None:
    """Fetch a row of macroblocks bit by bit, so that memory works while the processor does."""
    start = 8 * row * layout.stride + piece * _PIECE
    if piece * _PIECE < 8 * layout.stride:
        for offset in range(0, _PIECE, _CACHE_LINE):
            simd.prefetch(frame, layout.y + 2 * (start + offset))
            simd.prefetch(frame, layout.y + 2 * (start + offset) + _CACHE_LINE)
            simd.prefetch(frame, layout.cb + start + offset)
