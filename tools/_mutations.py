"""Ways to damage a trace. Most keep its checksums and counts right, to get past the reader."""

import contextlib
import copy
import io
import math
import random
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import msgpack
import numpy as np

from flowrt.trace import columns

#: The signature, and then each record as [kind, fields].
Items = list[Any]

_NUMBERS = [
    0,
    1,
    2,
    3,
    5,
    255,
    256,
    1000,
    2**16 - 1,
    2**24,
    2**31 - 1,
    2**31,
    2**40,
    2**55,
    2**62 - 1,
]
_TEXTS = [
    "",
    " ",
    "*",
    "a.b[0]",
    "=1+1",
    "\x1b[2J\n\u202e",
    '</script><b>&"\\',
    "[/]{0}%s",
    "語" * 3000,
]
_ODDITIES = [
    None,
    True,
    -1,
    2**64 - 1,
    math.nan,
    math.inf,
    1e300,
    b"\xff",
    "x",
    [],
    {},
    {b"k": [b""]},
]


def mutated(trace: bytes, choose: random.Random) -> bytes:
    if choose.random() < 0.1:
        return _of_bytes(trace, choose)
    items = list(msgpack.Unpacker(io.BytesIO(trace)))  # A trace that loads is MessagePack.
    ways = [
        _of_a_field,
        _of_the_header,
        _of_a_name,
        _of_the_order,
        _of_packed_columns,
        _of_a_column,
    ]
    for way in choose.choices(ways, [4, 8, 1, 2, 1, 8], k=choose.choice([1, 1, 1, 2])):
        # An earlier mutation may have taken away what this one looks for.
        with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError, zlib.error):
            way(items, choose)
    return b"".join(map(msgpack.packb, items))


def _of_bytes(data: bytes, choose: random.Random) -> bytes:
    at, length = choose.randrange(len(data)), choose.choice([1, 1, 2, 8, 200])
    return choose.choice(
        [
            data[:at],
            data[:at] + data[at + length :],
            data[:at] + choose.randbytes(length) + data[at + length :],
            data[:at] + bytes([data[at] ^ 1 << choose.randrange(8)]) + data[at + 1 :],
            # The head of a list, a map, a string or bytes, which claims to be vast.
            data[:at] + bytes([choose.choice(b"\xdd\xdf\xdb\xc6"), 0, 63, 255, 255]) + data[at:],
        ]
    )


def _of_a_field(items: Items, choose: random.Random) -> None:
    kind = choose.choice(sorted({str(item[0]) for item in items}))
    _somewhere_in(choose.choice([item for item in items if item[0] == kind]), choose)


def _of_the_header(items: Items, choose: random.Random) -> None:
    _somewhere_in(
        items[1][1][choose.choice(["actors", "channels", "channels", "plan", "machine"])], choose
    )


def _of_a_name(items: Items, choose: random.Random) -> None:
    named = [(holder, key) for holder, key in _places(items) if key in ("name", "event", "error")]
    holder, key = choose.choice(named)
    holder[key] = choose.choice([*_TEXTS, choose.choice(named)[0].get("name")])


def _of_the_order(items: Items, choose: random.Random) -> None:
    one, other = choose.randrange(2, len(items)), choose.randrange(2, len(items))
    actor = items[choose.choice([one, other])][1].get("actor")
    match choose.randrange(4):
        case 0:
            del items[one]
        case 1:
            del items[one:]
        case 2:
            items.insert(one, copy.deepcopy(items[other]))
        case _:
            items.insert(one, items.pop(other))
    if choose.random() < 0.9:
        _renumber(items, actor)


def _of_packed_columns(items: Items, choose: random.Random) -> None:
    chunk = choose.choice(_chunks(items))
    packed = msgpack.unpackb(zlib.decompress(chunk["columns"]))
    _somewhere_in(packed, choose)
    chunk["columns"] = zlib.compress(msgpack.packb(packed))


def _of_a_column(items: Items, choose: random.Random) -> None:
    chunk = choose.choice(_chunks(items))
    rows, sizes, spans = columns.unpack(chunk["columns"])
    if choose.random() < 0.15:
        rows, spans = _excerpt(rows, choose), _excerpt(spans, choose)
    else:
        times = [(rows.start, rows.end), (spans.start, spans.end)]
        others = [rows.count, rows.action, *rows.gave, *(port.values for port in sizes)]
        column = choose.choice([*times, *times, *others, spans.state, spans.channel, spans.cpu])
        if isinstance(column, tuple):
            _of_times(*column, choose)
        else:
            at = _some(len(column), choose)
            column[at] = min(_like(int(column[at][0]), choose), 2**55)
    for port, gave in enumerate(rows.gave):
        if (tokens := min(int(rows.count.astype(float) @ gave), 2**55)) != sizes[port].counts.sum():
            sizes[port] = columns.Repeats(np.array([8]), np.array([tokens]))
    chunk["columns"] = columns.pack(rows, sizes, spans)
    _renumber(items, chunk["actor"])


def _of_times(start: columns.Column, end: columns.Column, choose: random.Random) -> None:
    gaps, durations = start - np.append(0, end[:-1]), end - start
    column = choose.choice([gaps, durations])
    column[_some(len(column), choose)] = choose.choice([0, 0, 1, 10**6, 10**10, 2**50])
    end[:] = np.cumsum(gaps + durations)
    start[:] = end - durations


def _excerpt(table: Any, choose: random.Random) -> Any:
    kept = choose.choice([slice(0), slice(1), slice(None, None, 2), slice(None)])
    cut: Callable[[Any], Any] = lambda c: list(map(cut, c)) if isinstance(c, list) else c[kept]  # noqa: E731
    return type(table)(*map(cut, vars(table).values()))


def _some(length: int, choose: random.Random) -> slice:
    at = choose.randrange(length)
    return choose.choice([slice(at, at + 1), slice(at, at + 1), slice(at, None), slice(None)])


def _renumber(items: Items, actor: int) -> None:
    fired = 0
    for chunk in _chunks(items):
        if chunk["actor"] == actor:
            chunk["first_firing"] = fired % 2**62
            fired += int(columns.unpack(chunk["columns"])[0].count.sum())


def _chunks(items: Items) -> list[dict[str, Any]]:
    return [item[1] for item in items if item[0] == "chunk"]


def _somewhere_in(tree: Any, choose: random.Random) -> None:
    """Each name of a field is as likely as another, however often it occurs."""
    by_name = defaultdict(list)
    for place in _places(tree):
        by_name[place[1]].append(place)
    holder, key = choose.choice(choose.choice(list(by_name.values())))
    if isinstance(holder[key], list) and holder[key] and choose.random() < 0.7:
        holder, key = holder[key], choose.randrange(len(holder[key]))
    match choose.randrange(12):
        case 0:
            del holder[key]
        case 1:
            holder[key] = copy.deepcopy(choose.choice(_ODDITIES))
        case _:
            holder[key] = _like(holder[key], choose)


def _places(tree: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(tree, dict | list):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield tree, key
            yield from _places(value)


def _like(value: Any, choose: random.Random) -> Any:
    """Another value of the same type."""
    match value:
        case bool():
            return not value
        case int():
            near = [(value + 1) % 2**62, max(value - 1, 0), choose.randrange(8)]
            return choose.choice(choose.choice([near, _NUMBERS]))
        case float():
            return choose.choice([0.0, -1.0, 1e300, math.nan, math.inf])
        case str() | None:
            return choose.choice(
                [*_TEXTS, None, "oldest", "newest", "failed", "deadlock", "outputs"]
            )
        case bytes() if value:
            return _of_bytes(value, choose)
        case list():
            more = copy.deepcopy(value[-1:]) or [choose.choice([0, 1, 99, [0, 1], [1, 99], "x"])]
            return choose.choice([[], value[1:], value[::-1], value + more])
        case dict():
            return value | {choose.choice(_TEXTS): copy.deepcopy(choose.choice(_ODDITIES))}
    return value
