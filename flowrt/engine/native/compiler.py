"""From a blueprint to machine code, and from Numba's complaints to an error at the user's line."""

import contextlib
import functools
import linecache
import re
import types as python_types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import errors, types

from flowrt.engine.native import cache, loop
from flowrt.engine.native.blueprint import Blueprint
from flowrt.engine.native.bodies import Body, origin_of
from flowrt.engine.native.functions import Jitter
from flowrt.engine.native.generators import GeneratorCompiler
from flowrt.engine.native.source import Visit
from flowrt.engine.native.state import METHODS, MethodCompiler, Refusal
from flowrt.errors import NetworkError
from flowrt.logs import Logger
from flowrt.model.origin import Origin

log = Logger(__name__)

_NOT_THE_USERS = (Path(numba.__file__).parent, Path(__file__).parent)
_PLACE = re.compile(r'File "(.+?)", line (\d+)|(?:During: .* at|Raised from) (.+) \((\d+)\)')
#: How Numba says that it cannot. A TypeError is llvmlite's, as for a NamedTuple's default.
_REFUSALS = errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError, TypeError
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@functools.cache
def firing_loop() -> Any:
    """`loop.run`, compiled. It lets go of the GIL."""
    key, word = cache.digest(["run"]), types.int64

    def build() -> Any:
        run = python_types.FunctionType(loop.run.__code__, vars(loop))
        return cache.compile_as(key, run, word, word, word, nogil=True, error_model="numpy")

    return cache.compiled(key, build).entry_point


def visit_address(plan: Blueprint) -> int:
    """The address of the actor's compiled `visit`, which lasts as long as the process."""
    if compiler := plan.actor._part.compiler:
        result = _build(plan, f"{plan.key}_{id(compiler)}", pipeline_class=compiler)
    else:
        result = cache.compiled(plan.key, lambda: _build(plan, plan.key))
    address: int = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    return address


def _build(plan: Blueprint, key: str, **options: Any) -> Any:
    log.info("compiling, on the first run only", actor=plan.vertex.name)
    jitter, methods, calls = Jitter(plan.key), dict[str, Any](), dict[str, Any]()

    def as_method(function: Any) -> Any:
        dispatcher = jitter.jit(function, pipeline_class=MethodCompiler, forceinline=True)
        setattr(dispatcher.py_func, METHODS, methods)
        return dispatcher

    for name, method in plan.methods.items():
        is_property = isinstance(method, property)
        methods[name] = property(as_method(method.fget)) if is_property else as_method(method)

    result: types.Type = types.none
    for step in plan.steps:
        body, kinds = step.body, plan.argument_types(step)
        tokens = [kinds[name] for name in body.parameters]
        with _explained(plan, body.origin):
            if plan.is_function:
                action = jitter.jit(
                    body.function, flattens=True, forceinline=True, pipeline_class=GeneratorCompiler
                )
                result = _result_of(action, *tokens, *plan.fields.values())
            else:
                action = as_method(body.function)
                if _result_of(action, plan.state, *tokens) != types.none:
                    raise Refusal("An action returns nothing. It sends by self.PORT.put(token).")
        calls[f"action_{step.index}"] = action
        if body.guard:
            with _explained(plan, origin_of(body.guard)):
                guard = calls[f"guard_{step.index}"] = as_method(body.guard)
                _result_of(guard, plan.state, *(kinds[name] for name in body.guard_parameters))

    with _explained(plan, Body.of(plan.actor, plan.vertex.actions[0]).result_origin):
        visit = Visit(plan, calls, result).function("visit")
        return cache.compile_as(key, visit, types.int64, error_model="numpy", **options)


def _result_of(dispatcher: Any, *parameters: types.Type) -> types.Type:
    dispatcher.compile(parameters)
    result: types.Type = types.unliteral(dispatcher.overloads[parameters].signature.return_type)
    return result


@contextlib.contextmanager
def _explained(plan: Blueprint, otherwise: Origin) -> Iterator[None]:
    try:
        yield
    except _REFUSALS as error:
        report = _COLOUR.sub("", str(error))
        where = next(_places(report), otherwise)
        lines = [
            f"{plan.vertex.name} cannot be compiled. {_reason(report)}",
            f"{linecache.getline(where.file, where.line).strip()}   ({where})",
            "Change that, or leave out native=True. To try it as plain Python: --no-native.",
        ]
        raise NetworkError("\n  ".join(lines)) from error


def _places(report: str) -> Iterator[Origin]:
    """The user's lines that Numba names. The innermost comes first."""
    for match in _PLACE.finditer(report):
        file, line = filter(None, match.groups())
        is_ours = any(Path(file).resolve().is_relative_to(folder) for folder in _NOT_THE_USERS)
        if not is_ours and linecache.getline(file, int(line)):
            yield Origin(file, int(line))


def _reason(report: str) -> str:
    if Refusal.MARK in report:
        return report.partition(Refusal.MARK)[2].splitlines()[0]
    if ">>> setitem(readonly" in report or "Cannot modify readonly" in report:
        return "The array is read-only. Copy it, or if it is a token, say writes= for its port."
    if "YIELD_FROM" in report or "opcode (SEND)" in report:
        return "Numba has no `yield from`: write a loop."
    if call := re.search(r"No implementation of function .*\s+>>> (.*)", report):
        signature = re.sub(r"Literal\[(.*?)]\(.*?\)", r"\1", call[1])
        return f"Numba has no {signature.replace('unicode_type', 'str')}."
    lines = [line.partition(". Raised from")[0].strip() for line in report.splitlines()]
    return next(line for line in lines if line and not line.startswith("Failed in nopython mode"))
