"""Making vectors, and changing their element type or number of lanes."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex

from numba.core import types

from flowrt.kernels.simd._vector import (
    Lowering,
    Vector,
    VectorType,
    broadcast,
    clamp,
    operation,
    resize,
    shuffle,
)


@operation
def splat(value: Any, dtype: Any, lanes: Any) -> Lowering:
    """The integer `value` in each of `lanes` lanes of `dtype`."""
    if not isinstance(value, types.Integer) or not isinstance(lanes, types.IntegerLiteral):
        return None
    result = VectorType(dtype.instance_type, lanes.literal_value)
    return result, lambda builder, scalar, *_: broadcast(builder, scalar, value, result)


@operation
def convert(vector: Any, dtype: Any) -> Lowering:
    """Each lane as `dtype`. What does not fit wraps round."""
    if not isinstance(vector, VectorType):
        return None
    result = VectorType(dtype.instance_type, vector.lanes)
    return result, lambda builder, value, _: resize(builder, value, vector.element, result.llvm)


@operation
def saturate(vector: Any, dtype: Any) -> Lowering:
    """Each lane as `dtype`. What does not fit becomes the nearest value that does."""
    if not isinstance(vector, VectorType):
        return None
    source, result = vector.element, VectorType(dtype.instance_type, vector.lanes)
    low = vector.llvm(max(source.minval, result.element.minval))
    high = vector.llvm(min(source.maxval, result.element.maxval))

    def emit(builder: Any, value: Any, _dtype: Any) -> Any:
        clamped = clamp(builder, value, low, high, signed=source.signed)
        return resize(builder, clamped, source, result.llvm)

    return result, emit


@operation
def reinterpret(vector: Any, dtype: Any) -> Lowering:
    """The same bits as lanes of `dtype`, like NumPy's `view`."""
    if not isinstance(vector, VectorType):
        return None
    element = dtype.instance_type
    result = VectorType(element, vector.lanes * vector.element.bitwidth // element.bitwidth)
    return result, lambda builder, value, _: builder.bitcast(value, result.llvm)


@operation
def concatenate(first: Any, second: Any) -> Lowering:
    """The lanes of `first`, then those of `second`."""
    if not isinstance(first, VectorType) or first != second:
        return None
    result = VectorType(first.element, 2 * first.lanes)
    return result, lambda builder, a, b: shuffle(builder, a, b, range(result.lanes))


@operation
def repeat(vector: Any, times: Any) -> Lowering:
    """The whole of `vector`, `times` over."""
    if not isinstance(vector, VectorType) or not isinstance(times, types.IntegerLiteral):
        return None
    return _picking(vector, list(range(vector.lanes)) * times.literal_value)


@operation
def part(vector: Any, start: Any, lanes: Any) -> Lowering:
    """The `lanes` lanes from `start` on. Both are constants."""
    constants = isinstance(start, types.IntegerLiteral) and isinstance(lanes, types.IntegerLiteral)
    if not isinstance(vector, VectorType) or not constants:
        return None
    return _picking(vector, range(start.literal_value, start.literal_value + lanes.literal_value))


def shuffler(picks: Iterable[SupportsIndex]) -> Callable[[Vector], Vector]:
    """An operation that gives a vector's lanes numbered `picks`, like NumPy's `vector[picks]`.

    Call this in Python, and its result in kernels.
    """
    lanes = [operator.index(pick) for pick in picks]

    def pick(vector: Any) -> Lowering:
        return _picking(vector, lanes) if isinstance(vector, VectorType) else None

    return operation(pick)


def _picking(vector: VectorType, picks: Sequence[int]) -> Lowering:
    if not all(0 <= pick < vector.lanes for pick in picks):
        return None
    result = VectorType(vector.element, len(picks))
    return result, lambda builder, value, *_: shuffle(builder, value, value, picks)
