"""The vector's Numba type, and the pieces of LLVM code that its operations share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

Vector: TypeAlias = Any
"""For annotations: a vector has no counterpart in Python."""

Emit: TypeAlias = Callable[..., Any]
"""Takes an LLVM builder and an operation's arguments, and emits the code for its result."""

Lowering: TypeAlias = tuple[Any, Emit] | None
"""An operation's result type and its code, or None for arguments that it does not take."""


class VectorType(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element = element
        self.lanes = lanes
        super().__init__(f"{element}x{lanes}")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.element.bitwidth), self.lanes)

    @property
    def widened(self) -> "VectorType":
        """As many lanes, each of twice the bits."""
        element = types.Integer.from_bitwidth(2 * self.element.bitwidth, self.element.signed)
        return VectorType(element, self.lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)  # type: ignore[no-untyped-call]


def operation(lower: Callable[..., Lowering]) -> Callable[..., Any]:
    """Make a function for compiled code out of one that maps argument types to a `Lowering`."""

    def define(_typing_context: Any, *arguments: Any) -> Any:
        lowering = lower(*arguments)
        if lowering is None:
            return None
        result, emit = lowering

        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if value is None else value

        return result(*arguments), generate

    # Numba matches calls against the signature, whose first parameter it takes for its own.
    signature = inspect.signature(lower)
    context = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    functools.update_wrapper(define, lower)
    vars(define)["__signature__"] = signature.replace(
        parameters=[context, *signature.parameters.values()]
    )
    return intrinsic(prefer_literal=True)(define)


def call(builder: Any, name: str, signature: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions."""
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    """Pick `lanes` out of two vectors laid end to end."""
    picks = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def resize(builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Extend or truncate integers of the Numba type `source` to the LLVM type `target`."""
    if source.bitwidth > getattr(target, "element", target).width:
        return builder.trunc(value, target)
    return builder.sext(value, target) if source.signed else builder.zext(value, target)


def broadcast(builder: Any, value: Any, source: Any, vector: VectorType) -> Any:
    """`value` itself if it is a vector, or else that integer in every lane."""
    if isinstance(source, VectorType):
        return value
    element = resize(builder, value, source, vector.llvm.element)
    first = builder.insert_element(vector.llvm(ir.Undefined), element, ir.IntType(32)(0))
    return shuffle(builder, first, first, [0] * vector.lanes)


def clamp(builder: Any, value: Any, low: Any, high: Any, *, signed: bool) -> Any:
    """Limit each lane of `value` to the same lane of `low` and `high`."""
    compare = builder.icmp_signed if signed else builder.icmp_unsigned
    value = builder.select(compare("<", value, low), low, value)
    return builder.select(compare(">", value, high), high, value)
