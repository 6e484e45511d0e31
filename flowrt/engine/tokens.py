"""What happens to a token when it is sent: it is sized, and its arrays become read-only."""

import copy
import dataclasses
import functools
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

#: Sizes in bytes that follow from the type alone. Looking here first is what keeps firings cheap.
FIXED_SIZES: dict[type, int] = {int: 8, float: 8, bool: 1, complex: 16, type(None): 0}
_TEXT = (str, bytes, bytearray)
_LONG = 16


def seal(token: Any) -> int:
    """Make the arrays in `token` read-only, and return its size in bytes."""
    size = 0
    pending: list[Iterable[Any]] = [(token,)]
    seen: set[int] = set()
    while pending:
        for item in pending.pop():
            kind: Any = type(item)
            if kind in FIXED_SIZES:
                size += FIXED_SIZES[kind]
            elif isinstance(item, np.ndarray):
                item.setflags(write=False)
                size += item.nbytes
            elif isinstance(item, _TEXT):
                size += len(item)
            elif (contents := _contents_reader(kind)) is None:
                size += _own_size(item)
            elif kind is list and len(item) > _LONG and (each := _common_size(item)) is not None:
                size += each * len(item)
            elif id(item) not in seen:
                seen.add(id(item))
                pending.append(contents(item))
    return size


def writable(token: Any, seen: dict[int, Any] | None = None) -> Any:
    """`token` for a port that writes: its arrays as views where still writable, else as copies.

    An array that is read-only has been sent before, so somebody else may be looking at it.
    """
    if isinstance(token, np.ndarray):
        return token.view() if token.flags.writeable else token.copy()
    if _contents_reader(token.__class__) is None:
        return token
    seen = {} if seen is None else seen
    if isinstance(token, tuple):
        items = [writable(item, seen) for item in token]
        if all(map(operator.is_, items, token)):
            return token
        return tuple.__new__(type(token), items) if hasattr(token, "_fields") else tuple(items)
    if id(token) in seen:
        return seen[id(token)]
    own = seen[id(token)] = copy.copy(token)
    if isinstance(token, list):
        own[:] = [writable(item, seen) for item in token]
    elif isinstance(token, dict):
        for key, item in token.items():
            own[key] = writable(item, seen)
    else:
        for field in dataclasses.fields(token):
            if hasattr(token, field.name):
                object.__setattr__(own, field.name, writable(getattr(token, field.name), seen))
    return own


@functools.lru_cache(maxsize=1024)
def _contents_reader(kind: Any) -> Callable[[Any], Iterable[Any]] | None:
    """How to look inside a container of this type, or None if it is not one."""
    if issubclass(kind, tuple | list):
        return iter
    if issubclass(kind, dict):
        return dict.values
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        return lambda item: [getattr(item, name, None) for name in names]
    return None


def _common_size(items: list[Any]) -> int | None:
    """The size of each, if all are numbers of one size. Far quicker than a walk."""
    sizes = set(map(FIXED_SIZES.get, set(map(type, items))))
    return sizes.pop() if len(sizes) == 1 else None


def _own_size(item: object) -> int:
    size = getattr(item, "nbytes", None)
    return size if isinstance(size, int) and size >= 0 else sys.getsizeof(item, 0)
