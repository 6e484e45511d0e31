"""Which of a program's classes are mere data, so that a trace can keep their instances."""

import abc
import ctypes
import dataclasses
import functools
import sys
import sysconfig
import types
import typing
from typing import Any

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_EMPTY_BASES = (object, abc.ABC, typing.Generic)
#: A class that has one of these knows better than we do how its instances come and go.
_LIFE_CYCLE = ("__new__", "__del__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")
#: Type codes of ctypes. Those of pointers are left out.
_C_NUMBERS = frozenset("?bBhHiIlLqQfd")


@functools.lru_cache(maxsize=1024)
def field_names(kind: Any) -> list[str] | None:
    """The fields of a named tuple, a dataclass or a C structure of numbers. Otherwise None."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if issubclass(kind, ctypes.Structure):
        fields = [field for base in kind.__mro__[::-1] for field in vars(base).get("_fields_", ())]
        is_numeric = all(getattr(field[1], "_type_", None) in _C_NUMBERS for field in fields)
        return [field[0] for field in fields] if is_numeric else None
    return list(kind._fields) if issubclass(kind, tuple) and hasattr(kind, "_fields") else None


@functools.lru_cache(maxsize=1024)
def is_plain(kind: Any) -> bool:
    """Whether the class is the program's own, not a library's, and its attributes are all of it."""
    return kind is types.SimpleNamespace or (
        kind not in _EMPTY_BASES
        and all(
            _is_the_programs(base.__module__) and not any(m in vars(base) for m in _LIFE_CYCLE)
            for base in kind.__mro__
            if base not in _EMPTY_BASES
        )
    )


def attributes(value: object) -> dict[str, Any]:
    """What is in its `__dict__` and its slots."""
    if isinstance(value, types.SimpleNamespace):
        return dict(vars(value))
    state: Any = object.__getstate__(value)
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else dict(state or {})


def _is_the_programs(module: str) -> bool:
    package = module.partition(".")[0]
    if package == "flowrt" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ".py"  # A notebook has none.
    return file.endswith(".py") and not file.startswith(_LIBRARIES)
