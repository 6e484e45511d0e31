"""Reading bits and codewords in kernels, with the position held in a local variable.

No read is checked against the end of the data, which is followed by zero bytes instead. Twelve
zeros begin no valid code, and whoever meets an invalid one goes on from `failure(data)`, a position
among those zeros, where the next code fails as well. So a reader never strays more than a few
fields past the end, and one comparison after a macroblock catches every fault inside it.

A `+ 0` widens a table's small field to 64 bits, so that a helper is compiled for one type only.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4._tokens import Bytes
from flowrt.kernels import inline, simd

PADDING = 128
"""The zero bytes that follow the data."""


def lookup_table(codewords: Mapping[str, Any], bits: int, *fields: str) -> NDArray[np.void]:
    """For each value of the next `bits` bits, the codeword's `length` and the `fields` it means.

    The length is 0 where no codeword matches, or only a longer one.
    """
    table = np.zeros(1 << bits, [(name, np.int8) for name in ("length", *fields)])
    for codeword, meaning in codewords.items():
        if (spare := bits - len(codeword)) >= 0:
            first = int(codeword, 2) << spare
            values = meaning if isinstance(meaning, tuple) else (meaning,)
            table[first : first + (1 << spare)] = (len(codeword), *values)
    return table


@inline
def window(data: Bytes, position: int) -> int:
    """The next 57 bits or more, at the top of an int64. It is negative if the first is set."""
    word: int = simd.load_big_endian(data, position >> 3)
    return word << (position & 7)


@inline
def top(word: int, count: int) -> int:
    """The first `count` bits of a window, from 0 to 32."""
    return ((word >> 32) & 0xFFFFFFFF) >> (32 - count)


@inline
def differential(word: int, size: int) -> int:
    """The first `size` bits of a window as a number that is negative if they begin with 0."""
    return top(word, size) - ((1 << size) - 1 if word >= 0 else 0)


@inline
def failure(data: Bytes) -> int:
    """The position to go on from after a fault."""
    return 8 * (len(data) - PADDING // 2)
