"""Keeping a compiled generator between slices, without the references that Numba would leak.

Numba never gives up a generator's arguments. It takes a yielded value for borrowed, though the
generator hands over its reference whenever it has no more use for the value. So each yield is made
to hand one over, and `disown` gives that up.
"""

from typing import Any

from numba.core import cgutils, ir, types
from numba.core.compiler_machinery import FunctionPass, register_pass

from flowrt.engine.native.functions import compiler_with
from flowrt.engine.native.memory import WORD, emit_resize, primitive


@register_pass(mutates_CFG=False, analysis_only=False)
class _YieldCopies(FunctionPass):
    _name = "flowrt_yield_copies"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                if isinstance(yielding := statement.value, ir.Yield):
                    copy = block.scope.make_temp(statement.loc)
                    assignment = ir.Assign(yielding.value, copy, statement.loc)
                    block.body.insert(block.body.index(statement), assignment)
                    state.func_ir._definitions[copy.name] = [yielding.value]
                    yielding.value = copy
        return True


GeneratorCompiler = compiler_with(_YieldCopies)


@primitive
def disown(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        context.nrt.decref(builder, value, arguments[0])

    return types.none(value), emit


@primitive
def keep_generator(_: Any, address: Any, generator: Any) -> Any:
    """Move a generator that has not begun to `address`, which is resized, and return that."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size = WORD(context.get_abi_sizeof(context.get_data_type(generator)))
        new = emit_resize(context, builder, arguments[0], size)
        builder.store(builder.load(arguments[1]), builder.inttoptr(new, arguments[1].type))
        return new

    return types.int64(types.int64, generator), emit


@primitive
def release_arguments(_: Any, generator: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held = cgutils.gep_inbounds(builder, arguments[0], 0, 1)
        for kind, value in context.get_data_packer(generator.arg_types).load(builder, held):
            context.nrt.decref(builder, kind, value)

    return types.none(generator), emit
