"""Making records of what MessagePack unpacked, with every field's type checked."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R")

_hints: Callable[[Any], dict[str, Any]] = functools.cache(typing.get_type_hints)


def build(record: type[R], value: Any) -> R:
    """Raises ValueError if `value` does not fit. Fields that `record` lacks are passed over."""
    if not isinstance(value, dict):
        raise ValueError(f"a {record.__name__} is not a map")
    fields = {}
    for name, hint in _hints(record).items():
        if name not in value:
            raise ValueError(f"a {record.__name__} lacks its {name}")
        fields[name] = _checked(hint, value[name], f"{record.__name__}'s {name}")
    return record(**fields)


def _checked(hint: Any, value: Any, what: str) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return value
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
    # Every integer in a record is a count, a position or a time.
    if type(value) is hint and (hint is not int or 0 <= value < 2**62):
        return value
    raise ValueError(f"a {what} is impossible")
