"""What compiled code needs and Numba lacks: typed access to raw memory, and a few calls.

Addresses are plain integers, so that nothing here counts references but the tokens themselves.
"""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from flowrt.engine.native import layout

WORD = ir.IntType(64)

# What `time.perf_counter_ns` calls. Neither needs the GIL.
_CLOCK = "PyTime_PerfCounterRaw" if sys.version_info >= (3, 13) else "_PyTime_GetPerfCounter"


def emit_load(context: Any, builder: Any, address: Any, kind: types.Type, offset: int = 0) -> Any:
    """The value at `address`, as a borrowed reference."""
    if (kinds := layout.parts(kind)) is not None:
        parts = [emit_load(context, builder, address, *at) for at in layout.placed(kinds, offset)]
        return context.make_tuple(builder, kind, parts)
    return context.unpack_value(builder, kind, _pointer(context, builder, address, kind, offset))


def emit_store(
    context: Any,
    builder: Any,
    address: Any,
    value: tuple[Any, types.Type],
    place: tuple[types.Type, int],
    *,
    copies: bool = False,
) -> None:
    """Write a new reference to `value`. An array is copied if it cannot be what `place` needs."""
    (item, given), (kind, offset) = value, place
    if (kinds := layout.parts(kind)) is not None:
        parts = zip(cgutils.unpack_tuple(builder, item), layout.parts(given) or (), strict=True)
        for part, at in zip(parts, layout.placed(kinds, offset), strict=True):
            emit_store(context, builder, address, part, at, copies=copies)
        return
    if isinstance(given, types.Array) and (
        copies or not context.typing_context.can_convert(given, kind)
    ):
        fresh = given.copy(layout="C", readonly=False)
        item = context.compile_internal(builder, lambda a: a.copy(), fresh(given), [item])
    else:
        item = context.cast(builder, item, given, kind)
        context.nrt.incref(builder, kind, item)
    context.pack_value(builder, kind, item, _pointer(context, builder, address, kind, offset))


def emit_size(context: Any, builder: Any, item: Any, kind: types.Type) -> Any:
    if (kinds := layout.parts(kind)) is not None:
        total = WORD(0)
        for part, part_kind in zip(cgutils.unpack_tuple(builder, item), kinds, strict=True):
            total = builder.add(total, emit_size(context, builder, part, part_kind))
        return total
    if layout.is_number(kind):
        return WORD(layout.number_size(kind))
    fields = cgutils.create_struct_proxy(kind)(context, builder, value=item)
    if isinstance(kind, types.Array):
        return builder.mul(fields.nitems, fields.itemsize)
    return fields.length


def _pointer(context: Any, builder: Any, address: Any, kind: types.Type, offset: int) -> Any:
    target = context.get_data_type(kind).as_pointer()
    return builder.inttoptr(builder.add(address, WORD(offset)), target)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def primitive(typer: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`: `typer` gives a signature, and a function that emits the code."""
    return intrinsic(typer)


@primitive
def at(_: Any, address: Any, kind: Any) -> Any:
    """What lies at `address`, for a type that is passed by reference, such as a record."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = context.get_value_type(signature.return_type)
        return arguments[0] if target == WORD else builder.inttoptr(arguments[0], target)

    return kind.instance_type(types.int64, kind), emit


@primitive
def load(_: Any, address: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = emit_load(context, builder, arguments[0], signature.return_type)
        context.nrt.incref(builder, signature.return_type, value)
        return value

    return kind.instance_type(types.int64, kind), emit


def _storing(*, copies: bool) -> Any:
    @primitive
    def store(_: Any, address: Any, value: Any, kind: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            given, place = (arguments[1], value), (kind.instance_type, 0)
            emit_store(context, builder, arguments[0], given, place, copies=copies)

        return types.none(types.int64, value, kind), emit

    return store


store, store_copy = _storing(copies=False), _storing(copies=True)


@primitive
def release(_: Any, address: Any, kind: Any) -> Any:
    """Give up the reference that `store` wrote. Memory that is all zeros holds none."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held = kind.instance_type
        context.nrt.decref(builder, held, emit_load(context, builder, arguments[0], held))

    return types.none(types.int64, kind), emit


@primitive
def size_of(_: Any, token: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_size(context, builder, arguments[0], token)

    return types.int64(token), emit


def emit_resize(context: Any, builder: Any, address: Any, size: Any) -> Any:
    old = builder.inttoptr(address, cgutils.voidptr_t)
    new = _call(builder, "PyMem_RawRealloc", cgutils.voidptr_t, old, size)
    cgutils.guard_memory_error(context, builder, new, "no memory is left")
    return builder.ptrtoint(new, WORD)


@primitive
def doubled(_: Any, address: Any, size: Any) -> Any:
    """Resize memory from `PyMem_RawMalloc` so that it holds its `size` bytes twice."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        old, size = arguments
        new = emit_resize(context, builder, old, builder.add(size, size))
        first, second = (
            builder.inttoptr(half, cgutils.voidptr_t) for half in (new, builder.add(new, size))
        )
        cgutils.raw_memcpy(builder, second, first, size, 1)
        return new

    return types.int64(types.int64, types.int64), emit


@primitive
def call(_: Any, function: Any, argument: Any) -> Any:
    """Call the compiled function at an address, from integer to integer. It may raise."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, word = context.call_conv, types.int64
        kind = convention.get_function_type(word, [word]).as_pointer()
        callee = builder.inttoptr(arguments[0], kind)
        status, result = convention.call_function(builder, callee, word, [word], arguments[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, types.int64), emit


@primitive
def clock(_: Any) -> Any:
    """`time.perf_counter_ns`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if sys.version_info < (3, 13):
            return _call(builder, _CLOCK, WORD)
        now = cgutils.alloca_once(builder, WORD)
        _call(builder, _CLOCK, ir.IntType(32), now)
        return builder.load(now)

    return types.int64(), emit


@primitive
def address_of(_: Any, value: Any) -> Any:
    """The inverse of `at`, for a port."""
    return types.int64(value), lambda context, builder, signature, arguments: arguments[0]


@primitive
def present(_: Any, optional: Any) -> Any:
    """The value of something that may be None, and is not."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.make_helper(builder, optional, arguments[0]).data
        context.nrt.incref(builder, optional.type, value)
        return value

    return optional.type(optional), emit
