"""Python's way to values in raw memory. Numbers go by whole columns, and the rest one by one."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype

from flowrt.engine.native import cache, layout
from flowrt.engine.native.memory import load, release, store
from flowrt.text import glimpse

#: A buffer of no particular length, since ctypes is slow to make a type for each.
_Memory: Any = ctypes.c_char * (1 << 48)


def read(kind: types.Type, address: int, count: int, step: int) -> list[Any]:
    """The `count` values that lie `step` bytes apart."""
    if (kinds := layout.parts(kind)) is not None:
        parts = [read(part, at, count, step) for part, at in layout.placed(kinds, address)]
        rows = list(zip(*parts, strict=True)) if parts else [()] * count
        named = getattr(kind, "instance_class", None)
        return list(map(named._make, rows)) if named else rows
    if kind == types.none:
        return [None] * count
    if layout.is_number(kind):
        numbers: list[Any] = column(kind, address, count, step).tolist()
        return numbers
    return list(map(_accessor(_reader, kind), range(address, address + count * step, step)))


def write(kind: types.Type, address: int, values: Sequence[Any], step: int) -> None:
    """Put `values` where nothing is held. Raises TypeError for one that is not of `kind`."""
    if (kinds := layout.parts(kind)) is not None:
        for value in values:
            if not isinstance(value, tuple) or len(value) != len(kinds):
                raise _misfit(value, kind)
        for index, (part, at) in enumerate(layout.placed(kinds, address)):
            write(part, at, [value[index] for value in values], step)
    elif layout.is_number(kind):
        column(kind, address, len(values), step)[:] = _numbers(values, kind)
    elif kind == types.none:
        for value in values:
            _conformed(value, kind)
    else:
        writer = _accessor(_writer, kind)
        for index, value in enumerate(values):
            writer(address + index * step, _conformed(value, kind))


def clear(kind: types.Type, address: int, count: int, step: int) -> None:
    """Give up the references that `count` values hold."""
    for leaf, at in layout.leaves(kind, address):
        if count and not layout.is_number(leaf) and leaf != types.none:
            _accessor(_releaser, leaf)(at, count, step)


def prepare(kind: types.Type) -> None:
    """Compile what `kind` needs now, so that no firing waits for it."""
    for leaf, _ in layout.leaves(kind):
        if not layout.is_number(leaf) and leaf != types.none:
            for maker in (_reader, _writer, _releaser):
                _accessor(maker, leaf)


def column(kind: types.Type, address: int, count: int, step: int) -> Any:
    return np.ndarray(count, _dtype(kind), _Memory.from_address(address), 0, (step,))


@functools.cache
def _dtype(kind: types.Type) -> np.dtype[Any]:
    dtype: np.dtype[Any] = as_dtype(kind)
    return dtype


def _numbers(values: Sequence[Any], kind: types.Type) -> Any:
    dtype = _dtype(kind)
    try:
        given = np.array(values)
    except ValueError:
        given = np.empty(0, object)
    if given.ndim == 1 and given.dtype.kind in "biufc":
        if dtype.kind in "iu" and given.dtype.kind in "iu" and given.dtype != dtype:
            if np.iinfo(dtype).min <= given.min() and given.max() <= np.iinfo(dtype).max:
                return given
        elif np.can_cast(given.dtype, dtype, "same_kind"):
            return given
    if len(values) == 1:
        raise _misfit(values[0], kind)
    return [_numbers([value], kind)[0] for value in values]  # Finds the one, if it is only one.


def _conformed(value: Any, kind: types.Type) -> Any:
    """`value` as exactly `kind`, which compiled code takes on trust."""
    if isinstance(kind, types.Array):
        array = np.ascontiguousarray(value) if not isinstance(value, np.ndarray) else value
        if array.dtype != _dtype(kind.dtype) or array.ndim != kind.ndim:
            raise _misfit(value, kind)
        flags = array.flags
        is_usable = flags.c_contiguous and flags.aligned and (flags.writeable or not kind.mutable)
        return array if is_usable else array.copy()
    if type_of(value) != kind:
        raise _misfit(value, kind)
    return value


def type_of(value: Any) -> types.Type | None:
    """The type in which compiled code holds `value`; None if there is none."""
    if isinstance(value, tuple):
        parts = list(map(type_of, value))
        named = type(value) if hasattr(value, "_fields") else None
        return None if None in parts else types.BaseTuple.from_types(parts, named)
    try:
        kind: types.Type = numba.typeof(value)
    except (ValueError, TypeError, numba.NumbaError):
        return None
    if isinstance(kind, types.Array):
        return kind.copy(layout="C")
    holdable = types.UnicodeType, types.NoneType, types.DictType, types.ListType
    is_held = isinstance(kind, (*holdable, types.NumPyRandomGeneratorType))
    return kind if is_held or layout.is_number(kind) else None


def _misfit(value: object, kind: types.Type) -> TypeError:
    shown = glimpse(value)
    return TypeError(f"Compiled code expects {layout.describe(kind)}, and {shown} is not that.")


@functools.cache
def _accessor(maker: Callable[[types.Type], Any], kind: types.Type) -> Any:
    key = cache.digest([maker.__name__, str(kind)])
    return cache.compiled(key, lambda: cache.compile_as(key, *maker(kind))).entry_point


def _reader(kind: types.Type) -> Any:
    return (lambda address: load(address, kind)), types.int64


def _writer(kind: types.Type) -> Any:
    return (lambda address, value: store(address, value, kind)), types.int64, kind


def _releaser(kind: types.Type) -> Any:
    def release_all(address: int, count: int, step: int) -> None:
        for index in range(count):
            release(address + index * step, kind)

    return release_all, types.int64, types.int64, types.int64
