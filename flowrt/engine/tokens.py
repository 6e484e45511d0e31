"""What happens to a token when it is sent: it is sized, and its arrays become read-only."""

import copy
import dataclasses
import functools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

#: Sizes in bytes that follow from the type alone. Looking here first is what keeps firings cheap.
FIXED_SIZES: dict[type, int] = {int: 8, float: 8, bool: 1, complex: 16, type(None): 0}


def seal(token: object) -> int:
    """Make the arrays in `token` read-only, and return its size in bytes."""
    if type(token) is np.ndarray:
        token.setflags(write=False)
        return token.nbytes
    size = 0
    pending: list[Iterable[Any]] = [(token,)]
    seen: set[int] = set()
    while pending:
        for item in pending.pop():
            if (fixed := FIXED_SIZES.get(type(item))) is not None:
                size += fixed
            elif isinstance(item, str | bytes | bytearray):
                size += len(item)
            elif isinstance(item, np.ndarray):
                item.setflags(write=False)
                size += item.nbytes
            elif (contents := _contents(item)) is None:
                size += _own_size(item)
            elif id(item) not in seen:
                seen.add(id(item))
                pending.append(contents)
    return size


def writable(token: Any, seen: dict[int, Any] | None = None) -> Any:
    """`token` for a port that writes: its arrays as views where still writable, else as copies.

    An array that is read-only has been sent before, so somebody else may be looking at it.
    """
    seen = {} if seen is None else seen
    if id(token) in seen:
        return seen[id(token)]
    if isinstance(token, np.ndarray):
        return token.view() if token.flags.writeable else token.copy()
    if isinstance(token, tuple):
        items = [writable(item, seen) for item in token]
        return token._make(items) if hasattr(token, "_make") else tuple(items)
    if _contents(token) is None:
        return token
    own = seen[id(token)] = copy.copy(token)
    if isinstance(token, list):
        own[:] = [writable(item, seen) for item in token]
    elif isinstance(token, dict):
        own.update({key: writable(item, seen) for key, item in token.items()})
    else:
        for name in _field_names(type(token)) or ():
            if hasattr(token, name):
                object.__setattr__(own, name, writable(getattr(token, name), seen))
    return own


def _contents(item: Any) -> Iterable[Any] | None:
    if isinstance(item, tuple | list):
        return item
    if isinstance(item, dict):
        return item.values()
    if (names := _field_names(type(item))) is not None:
        return [getattr(item, name, None) for name in names]
    return None


@functools.lru_cache(maxsize=1024)
def _field_names(kind: type) -> tuple[str, ...] | None:
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return None


def _own_size(item: object) -> int:
    size = getattr(item, "nbytes", None)
    return size if isinstance(size, int) and size >= 0 else sys.getsizeof(item, 0)
