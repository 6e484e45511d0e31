"""Making records of what MessagePack unpacked, with every field's type checked."""

import dataclasses
import functools
import types
import typing
from typing import Any, TypeVar

R = TypeVar("R")


@functools.cache
def _fields(record: Any) -> list[tuple[str, Any, bool]]:
    """Each one's name and type, and whether it was added with a default, so that it may lack."""
    hints, missing = typing.get_type_hints(record), dataclasses.MISSING
    return [
        (field.name, hints[field.name], (field.default, field.default_factory) != (missing,) * 2)
        for field in dataclasses.fields(record)
    ]


def build(record: type[R], value: Any) -> R:
    """Raises ValueError if `value` does not fit. Fields that `record` lacks are passed over."""
    if not isinstance(value, dict):
        raise ValueError(f"a {record.__name__} is not a map")
    fields = {}
    for name, hint, is_optional in _fields(typing.cast(Any, record)):
        if name in value:
            fields[name] = _checked(hint, value[name], f"{record.__name__}'s {name}")
        elif not is_optional:
            raise ValueError(f"a {record.__name__} lacks its {name}")
    return record(**fields)


def _checked(hint: Any, value: Any, what: str) -> Any:
    # Every integer in a record is a count, a position or a time.
    if hint is Any or (type(value) is hint and (hint is not int or 0 <= value < 2**62)):
        return value
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if dataclasses.is_dataclass(hint):
        return build(typing.cast(type, hint), value)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _checked(arguments[0], value, what)
    if origin is list and isinstance(value, list):
        return [_checked(arguments[0], item, what) for item in value]
    if origin is dict and isinstance(value, dict):
        return {_checked(str, k, what): _checked(arguments[1], v, what) for k, v in value.items()}
    if origin is typing.Literal and value in arguments:
        return value
    raise ValueError(f"a {what} is impossible")
