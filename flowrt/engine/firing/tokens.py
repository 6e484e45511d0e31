"""What happens to a token when it is sent: it is sized, and its arrays become read-only."""

import copy
import dataclasses
import operator
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

#: Sizes in bytes that follow from the type alone. Looking here first is what keeps firings cheap.
FIXED_SIZES: dict[type, int] = {
    int: 8,
    float: 8,
    bool: 1,
    complex: 16,
    Fraction: 16,
    type(None): 0,
}
#: From this length, it pays to ask whether a container holds only numbers.
_LONG = 16
_MOST_TYPES = 4096

#: How to find what a container holds, by its type. None for a type that is not one.
_readers: dict[type, Callable[[Any], Iterable[Any]] | None] = {}


def seal(token: Any) -> int:
    """Make the arrays in `token` read-only, and return its size in bytes."""
    size = 0
    read = None if type(token) is list else _readers.get(type(token))
    items: Iterable[Any] = read(token) if read else (token,)
    pending: list[Iterable[Any]] = []
    seen: set[int] | None = None
    while True:
        for item in items:
            kind = type(item)
            if kind is np.ndarray:
                item.setflags(False)  # By position, which is twice as quick.
                size += item.nbytes
            elif kind in FIXED_SIZES:
                size += FIXED_SIZES[kind]
            elif kind is str:
                size += len(item)
            elif kind is tuple and len(item) == 2 and type(item[0]) is type(item[1]) is int:
                size += 16  # A size, a point or a ratio: common, and not worth a walk.
            elif (read := _readers[kind] if kind in _readers else _learn(kind)) is None:
                size += _seal_other(item)
            elif kind is list and len(item) > _LONG and (each := _common_size(item)) is not None:
                size += each * len(item)
            elif id(item) not in (seen := seen or set()):
                seen.add(id(item))
                pending.append(read(item))
        if not pending:
            return size
        items = pending.pop()


def writable(token: Any) -> Any:
    """`token` for a port that writes: its arrays as views where still writable, else as copies.

    An array that is read-only has been sent before, so somebody else may be looking at it.
    """
    return replaced(token, _writable_array)


def _writable_array(item: Any) -> Any:
    if not _is_array(item):
        return item
    if item.flags.writeable:
        return item.view()
    return item.copy("A") if isinstance(item, np.ndarray) else item.copy()  # In a view's order.


def _is_array(item: Any) -> bool:
    return isinstance(item, np.ndarray) or hasattr(type(item), "_is_on_device")


def replaced(token: Any, change: Callable[[Any], Any], seen: dict[int, Any] | None = None) -> Any:
    """A copy of the containers in `token`, with `change` made to everything else."""
    kind = type(token)
    if (_readers[kind] if kind in _readers else _learn(kind)) is None:
        return change(token)
    seen = {} if seen is None else seen
    if isinstance(token, tuple):
        items = [replaced(item, change, seen) for item in token]
        if hasattr(token, "_fields"):
            return tuple.__new__(kind, items)
        return token if all(map(operator.is_, items, token)) else tuple(items)
    if id(token) in seen:
        return seen[id(token)]
    own = seen[id(token)] = copy.copy(token)
    if isinstance(token, list):
        own[:] = [replaced(item, change, seen) for item in token]
    elif isinstance(token, dict):
        for key, item in token.items():
            own[key] = replaced(item, change, seen)
    else:
        for field in dataclasses.fields(token):
            if hasattr(token, field.name):
                value = replaced(getattr(token, field.name), change, seen)
                object.__setattr__(own, field.name, value)
    return own


def _learn(kind: type) -> Callable[[Any], Iterable[Any]] | None:
    if len(_readers) > _MOST_TYPES:  # A program may make a type for every token.
        _readers.clear()
    read: Callable[[Any], Iterable[Any]] | None = None
    if issubclass(kind, tuple | list):
        read = iter
    elif issubclass(kind, dict):
        read = dict.values
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        every = operator.attrgetter(*names) if len(names) > 1 else None

        def read(item: Any) -> Iterable[Any]:
            try:
                return every(item) if every else [getattr(item, name) for name in names]
            except AttributeError:  # A field has not been set.
                return [getattr(item, name, None) for name in names]

    _readers[kind] = read
    return read


def _common_size(items: list[Any]) -> int | None:
    """The size of each, if all are numbers of one size. Far quicker than a walk."""
    sizes = set(map(FIXED_SIZES.get, set(map(type, items))))
    return sizes.pop() if len(sizes) == 1 else None


def _seal_other(item: Any) -> int:
    if isinstance(item, (str, bytes, bytearray)):
        return len(item)
    size = getattr(item, "nbytes", None)
    if type(size) is not int or size < 0:
        return sys.getsizeof(item, 0)
    if _is_array(item):
        item.setflags(write=False)
    return size
