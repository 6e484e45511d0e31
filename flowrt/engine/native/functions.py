"""The user's functions made fit for Numba, and a digest of all that their machine code holds."""

import enum
import inspect
import sys
import types as python_types
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.typing.templates import builtin_registry
from numba.core.untyped_passes import IRProcessing
from numba.experimental.jitclass.base import JitClassType
from numba.np.ufunc.dufunc import DUFunc

from flowrt.kernels import compile_ahead

Function = Callable[..., Any]

_LIBRARIES = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}
_CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, enum.Enum, range)


def names_in(code: python_types.CodeType) -> list[str]:
    """The globals and attributes that `code` mentions."""
    inner = (names_in(c) for c in code.co_consts if isinstance(c, python_types.CodeType))
    return [*code.co_names, *(name for names in inner for name in names)]


def facts(value: Any, seen: dict[int, Any], names: list[str] | None = None) -> Iterator[object]:
    """All of `value` that Numba freezes into code, in a form that is the same in every process."""
    if isinstance(value, Dispatcher):
        yield sorted(value.targetoptions.items())
        value = value.py_func
    if isinstance(value, _CONSTANTS):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple | frozenset):
        yield type(value).__name__, len(value), getattr(value, "_fields", None)
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from facts(item, seen)
    elif isinstance(value, python_types.CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable
        yield from facts(value.co_consts, seen)
    elif inspect.ismodule(value) and not _is_library(value.__name__):
        for name in names or ():
            if name in vars(value) and not _was_seen(vars(value)[name], seen, if_module=True):
                yield from facts(vars(value)[name], seen, names)
    elif inspect.isfunction(value) and not _is_library(value.__module__):
        yield value.__name__
        if not _was_seen(value, seen):
            used = names_in(value.__code__)
            yield from facts((value.__code__, value.__defaults__, *_overloads(value)), seen)
            for outer in (*_cells(value), *(value.__globals__.get(name) for name in used)):
                yield from facts(outer, seen, used)
    elif inspect.isfunction(typer := getattr(value, "_defn", None)):  # An intrinsic.
        yield from facts(typer, seen)
    elif issubclass(type(value), DUFunc):
        yield value.types if value._frozen else None
        yield from facts(value._dispatcher.py_func, seen)
    elif issubclass(type(value), JitClassType):
        kind = value.class_type
        members = {**kind.jit_methods, **kind.jit_static_methods}
        members |= {name: tuple(ways.values()) for name, ways in kind.jit_props.items()}
        yield from facts((*kind.struct.items(), *members.items()), seen)
    elif isinstance(value, numba.types.Type):
        yield str(value)
    else:
        yield getattr(value, "__module__", None), getattr(value, "__name__", type(value).__name__)
        yield getattr(value, "_fields", None)
        if isinstance(value, enum.EnumMeta):
            yield list(value)


def compiler_with(extra_pass: type) -> type:
    """Numba's pipeline, with one more pass before types are inferred."""

    class Compiler(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(extra_pass, IRProcessing)
            passes.finalize()
            return [passes]

    return Compiler


class Jitter:
    """Makes compiled copies of functions, and of the plain functions that they call.

    Copies, because Numba keeps what it has compiled of a function, with the globals of that day.
    """

    def __init__(self, tag: str) -> None:
        #: Code from the cache is linked by name, so each copy's must be unique across processes.
        self._tag = tag
        self._copies: dict[Function, Any] = {}

    def jit(self, function: Any, *, flattens: bool = False, **options: Any) -> Any:
        """The dispatcher of a copy of `function`. `flattens` makes settings positional too."""
        if function in self._copies:
            return self._copies[function]
        code, scope = function.__code__, dict(function.__globals__)
        if flattens:
            code = code.replace(
                co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0
            )
        cells = tuple(python_types.CellType() for _ in code.co_freevars)
        copy = python_types.FunctionType(code, scope, None, None, cells)
        if code is function.__code__:
            copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        copy.__module__ = __name__  # A cached function's module is imported.
        copy.__qualname__ = f"{self._tag}_{len(self._copies)}.{function.__name__}"
        options |= {"boundscheck": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        dispatcher = self._copies[function] = numba.njit(**options)(copy)
        for name in scope.keys() & names_in(code):
            scope[name] = self._callable(scope[name])
        for cell, value in zip(cells, _cells(function), strict=True):
            cell.cell_contents = self._callable(value)
        return dispatcher

    def _callable(self, value: Any) -> Any:
        if hasattr(value, "declared_parameters"):
            compile_ahead([value])  # Or it would be compiled again for this call's types.
        elif inspect.isfunction(value) and not _is_library(value.__module__):
            cpu_target.typing_context.refresh()
            try:
                cpu_target.typing_context.resolve_value_type(value)
            except ValueError:
                return self.jit(value)
        return value


def _overloads(function: Function) -> Iterator[Any]:
    """What `numba.extending.overload` compiles in its place."""
    for known, kind in builtin_registry.globals:
        if known is function:
            yield from (getattr(each, "_overload_func", None) for each in kind.templates)


def _cells(function: Any) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # Not assigned yet.
            yield None


def _is_library(module: str | None) -> bool:
    return module != "__main__" and (module or "").partition(".")[0] in _LIBRARIES


def _was_seen(value: object, seen: dict[int, Any], *, if_module: bool = False) -> bool:
    if if_module and not inspect.ismodule(value):
        return False
    known = id(value) in seen
    seen[id(value)] = value
    return known
