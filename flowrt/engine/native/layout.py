"""How a value lies in raw memory: its leaves one after another, each at a multiple of 8 bytes.

A leaf is anything but a tuple. Numbers lie as NumPy has them; the rest as Numba does.
"""

import functools
from collections.abc import Iterable, Iterator

from numba.core import types
from numba.core.registry import cpu_target

_NUMBERS = (types.Boolean, types.Integer, types.Float, types.Complex)


def is_number(kind: types.Type) -> bool:
    return isinstance(kind, _NUMBERS)


@functools.cache
def width(kind: types.Type) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(width, kind))
    context = cpu_target.target_context
    size: int = context.get_abi_sizeof(context.get_data_type(kind))
    return -(-size // 8) * 8


def placed(kinds: Iterable[types.Type], offset: int = 0) -> Iterator[tuple[types.Type, int]]:
    """Each of `kinds` with its offset, when they follow each other from `offset`."""
    for kind in kinds:
        yield kind, offset
        offset += width(kind)


def leaves(kind: types.Type, offset: int = 0) -> Iterator[tuple[types.Type, int]]:
    if isinstance(kind, types.BaseTuple):
        for part, at in placed(kind, offset):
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
    parts = [leaf for leaf, _ in leaves(kind)]
    return sum(map(number_size, parts)) if all(map(is_number, parts)) else None


def fits(value: types.Type, place: types.Type) -> bool:
    """Whether `value` is of the sort that `place` holds. A number may be of a lesser sort."""
    value = types.unliteral(value)
    if is_number(value) and is_number(place):
        return _rank(value) <= _rank(place)
    if isinstance(value, types.Array) and isinstance(place, types.Array):
        return bool(value.dtype == place.dtype and value.ndim == place.ndim)
    if isinstance(value, types.BaseTuple) and isinstance(place, types.BaseTuple):
        return len(value) == len(place) and all(map(fits, value, place))
    return bool(value == place)


def describe(kind: types.Type) -> str:
    """`kind` in an error message."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.Array):
        element = "records" if isinstance(kind.dtype, types.Record) else kind.dtype
        return f"a {kind.ndim}-D array of {element}"
    if isinstance(kind, types.BaseTuple):
        return f"({', '.join(map(describe, kind))})"
    if isinstance(kind, types.Optional):
        return f"{describe(kind.type)} or None"
    return {types.unicode_type: "str", types.none: "None"}.get(kind, str(kind))


def _rank(number: types.Type) -> int:
    return next(rank for rank, sort in enumerate(_NUMBERS) if isinstance(number, sort))
