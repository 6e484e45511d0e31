"""How a value lies in raw memory: its leaves one after another, each at a multiple of 8 bytes.

A leaf is anything but a tuple. Numbers lie as NumPy has them; the rest as Numba does.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from numba.core import types
from numba.core.registry import cpu_target

_NUMBERS = (types.Boolean, types.Integer, types.Float, types.Complex)
_TUPLE: Any = types.BaseTuple


def is_number(kind: types.Type) -> bool:
    return isinstance(kind, _NUMBERS)


def parts(kind: Any) -> tuple[types.Type, ...] | None:
    """The types of a tuple's items; None for a leaf."""
    return tuple(kind.types) if isinstance(kind, _TUPLE) else None


@functools.cache
def width(kind: types.Type) -> int:
    if (items := parts(kind)) is not None:
        return sum(map(width, items))
    context = cpu_target.target_context
    size: int = context.get_abi_sizeof(context.get_data_type(kind))
    return -(-size // 8) * 8


def placed(kinds: Iterable[types.Type], offset: int = 0) -> Iterator[tuple[types.Type, int]]:
    """Each of `kinds` with its offset, when they follow each other from `offset`."""
    for kind in kinds:
        yield kind, offset
        offset += width(kind)


def leaves(kind: types.Type, offset: int = 0) -> Iterator[tuple[types.Type, int]]:
    if (items := parts(kind)) is not None:
        for part, at in placed(items, offset):
            yield from leaves(part, at)
    else:
        yield kind, offset


def number_size(kind: types.Type) -> int:
    """What a number counts for in the trace, in bytes."""
    size: int = getattr(kind, "bitwidth", 8) // 8
    return size


@functools.cache
def fixed_size(kind: types.Type) -> int | None:
    """The size of every token of this type, or None if they differ."""
    found = [leaf for leaf, _ in leaves(kind)]
    return sum(map(number_size, found)) if all(map(is_number, found)) else None


def fits(value: types.Type, place: types.Type) -> bool:
    """Whether `value` is of the sort that `place` holds. A number may be of a lesser sort."""
    value = types.unliteral(value)
    if is_number(value) and is_number(place):
        return _rank(value) <= _rank(place)
    if isinstance(value, types.Array) and isinstance(place, types.Array):
        return bool(value.dtype == place.dtype and value.ndim == place.ndim)
    if (items := parts(value)) and (places := parts(place)):
        return len(items) == len(places) and all(map(fits, items, places))
    return bool(value == place)


def describe(kind: types.Type) -> str:
    """`kind` in an error message."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.Array):
        element = "records" if isinstance(kind.dtype, types.Record) else kind.dtype
        return f"a {kind.ndim}-D array of {element}"
    if items := parts(kind):
        return f"({', '.join(map(describe, items))})"
    if isinstance(kind, types.Optional):
        return f"{describe(kind.type)} or None"
    return {types.unicode_type: "str", types.none: "None"}.get(kind, str(kind))


def identify(kind: types.Type) -> str:
    """`kind` in a cache's key. Numba's name for a named tuple leaves out its fields' names."""
    if items := parts(kind):
        return f"{getattr(kind, 'fields', '')}({', '.join(map(identify, items))})"
    return str(kind)


def _rank(number: types.Type) -> int:
    return next(rank for rank, sort in enumerate(_NUMBERS) if isinstance(number, sort))
