"""The report's data as one string. page/unpack.js is the inverse.

It is JSON, a zero byte, and then the columns of integers that the JSON points to, all deflated. A
column holds its values or their steps, whichever are smaller, with bytes of equal weight side by
side.
"""

import base64
import json
import zlib
from typing import Any

import numpy as np

from flowrt.trace.columns import Column

Json = dict[str, Any]


def pack(data: Json) -> str:
    planes = bytearray()

    def column(array: np.ndarray) -> Json:
        values = array.astype(np.int64)
        plain, steps = _unsigned(values), _unsigned(np.diff(values, prepend=0))
        holds_steps = bool(_bits(steps) < _bits(plain))
        chosen = steps if holds_steps else plain
        width = (int(chosen.max(initial=0)).bit_length() + 7) // 8
        offset = len(planes)
        planes.extend(chosen.astype("<i8").view(np.uint8).reshape(-1, 8).T[:width].tobytes())
        return {"$column": [offset, len(values), width, holds_steps]}

    text = json.dumps(data, default=column, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode() + b"\0" + planes, level=3)).decode()


def ns(seconds: float) -> int:
    """Every time in the page is in nanoseconds."""
    return round(seconds * 1e9)


def gaps_and_durations(start: Column, end: Column) -> Json:
    """Times that follow each other are smaller this way."""
    return {"gap": start - np.append(0, end[:-1])[: len(end)], "duration": end - start}


def _unsigned(values: Column) -> Column:
    """0, -1, 1, -2 and so on, as 0, 1, 2, 3."""
    return (values << 1) ^ (values >> 63)


def _bits(values: Column) -> float:
    return float(np.log2(1.0 + np.abs(values)).sum())
