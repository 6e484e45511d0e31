"""One macroblock's prediction from one reference: where its vectors point (7.6.2 to 7.7.2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flowrt.actors.mpeg4._interpolate import (
    Brush,
    Source,
    half_16,
    half_pair,
    quarter_16,
    quarter_pair,
)
from flowrt.actors.mpeg4._layout import Layout
from flowrt.actors.mpeg4._tokens import QUARTERS, WHOLE
from flowrt.kernels import Record, inline


class Job(NamedTuple):
    """A macroblock to predict, and the position of its top left sample."""

    layout: Layout
    vop: Record
    macroblock: Record
    direction: int
    x: int
    y: int


# Sixteenths of a sample, rounded to halves: from the sum of four vectors to the chrominance's.
_TO_HALF_SAMPLES = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2], np.int8)

# What is added to a quarter-sample vector that has been halved and rounded down: by the encoder's
# habit, by whether the vector is negative, and by its last three bits.
_HALVING = np.array(
    [
        [[0, 0, 0, 0, 0, 0, 0, 0], [0, 1, 0, 1, 0, 1, 0, 1]],  # TOWARDS_ZERO
        2 * [[0, 1, 0, 0, 0, 1, 0, 0]],  # TO_ODD
        2 * [[0, 0, 1, 1, 0, 0, 0, 1]],  # BY_TABLE
    ],
    np.int8,
)


@inline
def _halve_to_odd(vector: int) -> int:
    return vector >> 1 | vector & 1


@inline
def _halve_towards_zero(vector: int) -> int:
    return (vector - (vector >> 63)) >> 1


@inline
def _source(x: int, y: int, bits: int, size: int, width: int, height: int, stride: int) -> Source:
    """Where in its plane a block comes from, given a position with `bits` of fraction.

    This is what keeps every read within the border, whatever the vector.
    """
    least, fraction = -(size + 1) << bits, (1 << bits) - 1
    x, y = min(max(x, least), width << bits), min(max(y, least), height << bits)
    return Source((y >> bits) * stride + (x >> bits), x & fraction, y & fraction)


@inline
def _moved(source: Source, by: int) -> Source:
    return Source(source.at + by, source.right, source.down)


@inline
def _in_field(y: int, vector: int, bits: int, field: int) -> int:
    """The position in the frame that a field's vector points to from line `y`."""
    return (y + field + 2 * (vector >> bits)) << bits | vector & ((1 << bits) - 1)


@inline
def _vector(job: Job, index: int) -> tuple[int, int]:
    vectors = job.macroblock.vectors
    return vectors[job.direction, index, 0] + 0, vectors[job.direction, index, 1] + 0


@inline
def _chrominance(brush: Brush, job: Job, source: Source, field: int, step: int) -> None:
    """Both planes: every line, or with a `step` of 2 those of one field."""
    layout = job.layout
    target = layout.cb + ((job.y >> 1) + field) * layout.stride + (job.x >> 1)
    cb, cr = _moved(source, layout.cb), _moved(source, layout.cr)
    half_pair(brush, cb, cr, target, layout.cr - layout.cb, 8 // step, step * layout.stride)


def predictor(*, quarter_sample: bool) -> Callable[[Brush, Job], None]:
    """The prediction of a macroblock that has vectors, for one precision of them."""
    bits = 2 if quarter_sample else 1

    @inline
    def whole(brush: Brush, job: Job) -> tuple[int, int]:
        """Predict the luminance, and return the chrominance's vector."""
        layout, vop, _, _, x, y = job
        right, down = _vector(job, 0)
        width, height, stride = 16 * vop.columns, 16 * vop.rows, layout.stride
        source = _source((x << bits) + right, (y << bits) + down, bits, 16, width, height, stride)
        if quarter_sample:
            quarter_16(brush, _moved(source, layout.y), layout.y + y * stride + x, stride)
            right = (right >> 1) + _HALVING[vop.quarter_chroma, -(right >> 63), right & 7]
            down = (down >> 1) + _HALVING[vop.quarter_chroma, -(down >> 63), down & 7]
        else:
            half_16(brush, _moved(source, layout.y), layout.y + y * stride + x, stride)
        return _halve_to_odd(right), _halve_to_odd(down)

    @inline
    def pair(brush: Brush, left: Source, right: Source, target: int, stride: int) -> None:
        if quarter_sample:
            quarter_pair(brush, left, right, target, stride)
        else:
            half_pair(brush, left, right, target, 8, 8, stride)

    @inline
    def block_source(job: Job, block: int) -> Source:
        right, down = _vector(job, block)
        x = ((job.x + 8 * (block & 1)) << bits) + right
        y = ((job.y + 8 * (block >> 1)) << bits) + down
        # With four vectors FFmpeg stops at the visible size, not at whole macroblocks.
        source = _source(x, y, bits, 8, job.vop.width + 0, job.vop.height + 0, job.layout.stride)
        return _moved(source, job.layout.y)

    @inline
    def mean_vector(job: Job, axis: int) -> int:
        total = 0
        for block in range(4):
            vector = job.macroblock.vectors[job.direction, block, axis] + 0
            total += _halve_towards_zero(vector) if quarter_sample else vector
        mean: int = 2 * (total >> 4) + _TO_HALF_SAMPLES[total & 15]
        return mean

    @inline
    def quarters(brush: Brush, job: Job) -> tuple[int, int]:
        """Predict the luminance, and return the chrominance's vector."""
        stride = job.layout.stride
        for half in range(2):
            left, right = block_source(job, 2 * half), block_source(job, 2 * half + 1)
            pair(brush, left, right, job.layout.y + (job.y + 8 * half) * stride + job.x, stride)
        return mean_vector(job, 0), mean_vector(job, 1)

    @inline
    def fields(brush: Brush, job: Job) -> None:
        layout, vop, macroblock, direction, x, y = job
        width, height, stride = 16 * vop.columns, 16 * vop.rows, layout.stride
        for field in range(2):
            right, down = _vector(job, field)
            chosen = macroblock.reference_fields[direction, field] & 1
            top = _in_field(y, down, bits, chosen)
            source = _source((x << bits) + right, top, bits, 16, width, height, stride)
            target = layout.y + (y + field) * stride + x
            pair(brush, _moved(source, layout.y), _moved(source, layout.y + 8), target, 2 * stride)

            if quarter_sample:
                right, down = _halve_towards_zero(right), down >> 1
            coarse = vop.coarse_field_chroma and not quarter_sample
            top = _in_field(y >> 1, down >> 1 if coarse else _halve_to_odd(down), 1, chosen)
            source = _source(x + _halve_to_odd(right), top, 1, 8, width >> 1, height >> 1, stride)
            _chrominance(brush, job, source, field, 2)

    @inline
    def predict(brush: Brush, job: Job) -> None:
        if job.macroblock.division == WHOLE:
            right, down = whole(brush, job)
            width, height = 8 * job.vop.columns, 8 * job.vop.rows
        elif job.macroblock.division == QUARTERS:
            right, down = quarters(brush, job)
            width, height = job.vop.width >> 1, job.vop.height >> 1
        else:
            fields(brush, job)
            return
        # A position in luminance's samples is the same place in chrominance's half samples.
        source = _source(job.x + right, job.y + down, 1, 8, width, height, job.layout.stride)
        _chrominance(brush, job, source, 0, 1)

    return predict
