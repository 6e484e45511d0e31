"""Operators, and the arithmetic that has none.

Each is spelled in the way that LLVM recognises, and turns into one instruction where it can.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, type_callable

from flowrt.kernels.simd._vector import (
    Lowering,
    VectorType,
    broadcast,
    call,
    clamp,
    operation,
    resize,
    shuffle,
)

_INSTRUCTIONS = {
    (operator.add, operator.iadd): "add",
    (operator.sub, operator.isub): "sub",
    (operator.mul, operator.imul): "mul",
    (operator.and_, operator.iand): "and_",
    (operator.or_, operator.ior): "or_",
    (operator.xor, operator.ixor): "xor",
    (operator.lshift, operator.ilshift): "shl",
    (operator.rshift, operator.irshift): "ashr",
}
_OPERANDS = ((VectorType, VectorType), (VectorType, types.Integer), (types.Integer, VectorType))


def _common_type(*operands: Any) -> VectorType | None:
    """The one vector type among `operands`, if the others are integers."""
    others = {operand for operand in operands if not isinstance(operand, types.Integer)}
    vector = others.pop() if len(others) == 1 else None
    return vector if isinstance(vector, VectorType) else None


def _define_operator(function: Any, instruction: str) -> None:
    def lower(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        left, right = (
            broadcast(builder, value, source, vector)
            for value, source in zip(values, signature.args, strict=True)
        )
        logical = instruction == "ashr" and not vector.element.signed
        return getattr(builder, "lshr" if logical else instruction)(left, right)

    type_callable(function)(lambda _context: lambda left, right: _common_type(left, right))
    for operands in _OPERANDS:
        register: Any = lower_builtin(function, *operands)
        register(lower)


for _functions, _instruction in _INSTRUCTIONS.items():
    for _function in _functions:
        _define_operator(_function, _instruction)


@operation
def clip(vector: Any, low: Any, high: Any) -> Lowering:
    """Each lane limited to `low` and `high`, which are integers or vectors."""
    if _common_type(vector, low, high) != vector:
        return None

    def emit(builder: Any, value: Any, least: Any, most: Any) -> Any:
        least, most = broadcast(builder, least, low, vector), broadcast(builder, most, high, vector)
        return clamp(builder, value, least, most, signed=vector.element.signed)

    return vector, emit


@operation
def average(left: Any, right: Any) -> Lowering:
    """`(left + right + 1) >> 1`, without overflow."""
    if not isinstance(left, VectorType) or left != right:
        return None
    wide = left.widened.llvm

    def emit(builder: Any, *values: Any) -> Any:
        total = builder.add(*(resize(builder, value, left.element, wide) for value in values))
        return builder.trunc(builder.lshr(builder.add(total, wide(1)), wide(1)), left.llvm)

    return left, emit


@operation
def dot_pairs(left: Any, right: Any) -> Lowering:
    """Multiply, and add neighbouring lanes: half as many lanes, of twice the bits."""
    if not isinstance(left, VectorType) or left != right or left.lanes % 2:
        return None
    wide = left.widened

    def emit(builder: Any, *values: Any) -> Any:
        product = builder.mul(*(resize(builder, each, left.element, wide.llvm) for each in values))
        even = shuffle(builder, product, product, range(0, left.lanes, 2))
        odd = shuffle(builder, product, product, range(1, left.lanes, 2))
        return builder.add(even, odd)

    return VectorType(wide.element, left.lanes // 2), emit


@operation
def any_set(vector: Any) -> Lowering:
    """Whether any lane is other than zero."""
    if not isinstance(vector, VectorType):
        return None
    whole = ir.IntType(vector.lanes * vector.element.bitwidth)

    def emit(builder: Any, value: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(value, whole), whole(0))

    return types.boolean, emit


@operation
def where(condition: Any, chosen: Any, otherwise: Any) -> Lowering:
    """`chosen` in the lanes where `condition` is other than zero, and `otherwise` in the rest."""
    if _common_type(condition, chosen, otherwise) != condition:
        return None

    def emit(builder: Any, value: Any, first: Any, second: Any) -> Any:
        return builder.select(
            builder.icmp_unsigned("!=", value, condition.llvm(0)),
            broadcast(builder, first, chosen, condition),
            broadcast(builder, second, otherwise, condition),
        )

    return condition, emit


@operation
def absolute(vector: Any) -> Lowering:
    """Each lane without its sign."""
    if not isinstance(vector, VectorType) or not vector.element.signed:
        return None

    def emit(builder: Any, value: Any) -> Any:
        zero = vector.llvm(0)
        return builder.select(
            builder.icmp_signed("<", value, zero), builder.sub(zero, value), value
        )

    return vector, emit


@operation
def total(vector: Any) -> Lowering:
    """The sum of the lanes, wrapping round in their own type."""
    if not isinstance(vector, VectorType):
        return None
    name = f"llvm.vector.reduce.add.v{vector.lanes}i{vector.element.bitwidth}"
    signature = ir.FunctionType(vector.llvm.element, [vector.llvm])
    return vector.element, lambda builder, value: call(builder, name, signature, value)
