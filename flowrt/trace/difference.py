"""Where two tokens differ, in words."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flowrt.text import glimpse
from flowrt.trace.values import StandIn, unpack


def difference(old: bytes, new: bytes) -> str | None:
    """The first difference between two packed tokens, or None.

    NaN equals itself, and the order within a dict or a set does not count.
    """
    return None if old == new else next(_differences(unpack(old), unpack(new), "value"), None)


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if _type_name(old) != _type_name(new):
        was, now = (f"{glimpse(value)} ({_type_name(value)})" for value in (old, new))
        yield f"{path} was {was} and is now {now}"
    elif isinstance(old, np.ndarray):
        yield from _array_differences(old, new, path)
    elif isinstance(old, StandIn):
        if isinstance(old.contents, dict) and isinstance(new.contents, dict):
            yield from _map_differences(old.contents, new.contents, path, as_fields=True)
        else:
            yield from _differences(old.contents, new.contents, path)
    elif isinstance(old, dict):
        yield from _map_differences(old, new, path, as_fields=False)
    elif isinstance(old, list | tuple | collections.deque) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif isinstance(old, list | tuple | collections.deque):
        was, now = (f"{glimpse(value)} (length {len(value):,})" for value in (old, new))
        yield f"{path} was {was} and is now {now}"
    elif _unequal(old, new):
        yield f"{path} was {glimpse(old)} and is now {glimpse(new)}"


def _map_differences(
    old: Mapping[Any, Any], new: Mapping[Any, Any], path: str, *, as_fields: bool
) -> Iterator[str]:
    for key in {**old, **new}:
        inner = f"{path}.{key}" if as_fields else f"{path}[{glimpse(key)}]"
        if key not in new:
            yield f"{inner} was {glimpse(old[key])} and is now missing"
        elif key not in old:
            yield f"{inner} was missing and is now {glimpse(new[key])}"
        else:
            yield from _differences(old[key], new[key], inner)


def _array_differences(old: np.ndarray, new: np.ndarray, path: str) -> Iterator[str]:
    if old.shape != new.shape or old.dtype != new.dtype:
        yield f"{path} was {glimpse(old)} and is now {glimpse(new)}"
    elif old.dtype.names:
        for name in old.dtype.names:
            yield from _array_differences(old[name], new[name], f"{path}[{name!r}]")
    elif (unequal := np.asarray(_unequal(old, new))).any():
        first = tuple(map(int, np.unravel_index(unequal.argmax(), old.shape)))
        text = f"{path}{list(first)} was {old[first]} and is now {new[first]}"
        text += f"; {unequal.sum():,} of {old.size:,} elements differ"
        if old.dtype.kind in "iufc":
            with np.errstate(all="ignore"):
                gaps = abs(old[unequal].astype(complex) - new[unequal].astype(complex))
            text += f", by up to {gaps.max():.3g}"
        yield text


def _unequal(old: Any, new: Any) -> Any:
    return (old != new) & ((old == old) | (new == new))


def _type_name(value: object) -> str:
    return value.name if isinstance(value, StandIn) else type(value).__name__
