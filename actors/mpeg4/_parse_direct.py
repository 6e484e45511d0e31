"""Direct mode: a B-VOP's vectors as shares of those in the future reference (7.6.9.5, 7.7.2.2)."""

import numpy as np

from flowrt.actors.mpeg4._tokens import BACKWARD, FIELDS, FORWARD, QUARTERS, WHOLE, Macroblocks
from flowrt.kernels import Record, inline, simd, subroutine

SHARE_BITS = 28
"""Enough for a product with a share to be the exact quotient, as times have 16 bits."""

_FIRST_THREE = np.array([-1] * 6 + [0] * 2, np.int16)


@inline
def share(part: int, whole: int) -> int:
    """`part / whole` as a factor, rounded up."""
    return ((part << SHARE_BITS) + whole - 1) // whole


@inline
def _scaled(vectors: simd.Vector, factor: int) -> simd.Vector:
    """Towards zero."""
    sizes = simd.convert(simd.convert(simd.absolute(vectors), np.uint16), np.uint64)
    scaled = simd.convert(sizes * (factor & 0xFFFFFFFF) >> SHARE_BITS, np.int16)
    return simd.where(vectors >> 15, 0 - scaled, scaled)


@inline
def _divide(
    whole: simd.Vector, past: int, future: int, difference: simd.Vector
) -> tuple[simd.Vector, simd.Vector]:
    """The forward and backward vectors, given the shares of the time before and after the VOP."""
    forward = _scaled(whole, past) + difference
    return forward, simd.where(difference, forward - whole, 0 - _scaled(whole, future))


@subroutine
def _set_field_vectors(
    vop: Record, colocated: Record, difference: simd.Vector, macroblock: Record
) -> None:
    macroblock.division = FIELDS
    for field in range(2):
        reference = colocated.reference_fields[FORWARD, field]
        macroblock.reference_fields[FORWARD, field] = reference
        macroblock.reference_fields[BACKWARD, field] = field
        later = field - reference if vop.top_field_first else reference - field
        past, whole = vop.field_distances[0] + later, vop.field_distances[1] + later
        vector = simd.load(colocated.vectors, 2 * field, 2)
        shares = share(past, whole), share(whole - past, whole)
        forward, backward = _divide(vector, shares[0], shares[1], difference)
        simd.store(macroblock.vectors, 2 * field, forward)
        simd.store(macroblock.vectors, 8 + 2 * field, backward)


@inline
def _loses_last_vector(vop: Record, future: Macroblocks, number: int) -> bool:
    """FFmpeg wipes the last of four vectors if a packet begins to their right with four more.

    The standard does not, but FFmpeg's encoder does, and we decode what it encodes.
    """
    right = future[min(number + 1, len(future) - 1)]
    begins_packet = right.packet_start == number + 1 and right.division == QUARTERS
    return bool(begins_packet and (number + 1) % vop.columns != 0)


@inline
def set_direct_vectors(
    vop: Record, future: Macroblocks, number: int, difference: simd.Vector, macroblock: Record
) -> None:
    colocated = future[number]
    if colocated.division == FIELDS:
        _set_field_vectors(vop, colocated, difference, macroblock)
        return
    whole, has_four = simd.load(colocated.vectors, 0, 8), colocated.division == QUARTERS
    if has_four and _loses_last_vector(vop, future, number):
        whole &= simd.load(_FIRST_THREE, 0, 8)
    forward, backward = _divide(whole, vop.shares[0], vop.shares[1], simd.repeat(difference, 4))
    simd.store(macroblock.vectors, 0, simd.concatenate(forward, backward))
    # Four equal vectors predict as one does, except through the quarter-sample filter.
    macroblock.division = QUARTERS if has_four or vop.quarter_sample else WHOLE
