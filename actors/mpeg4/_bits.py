"""Reading bits and codewords in kernels, with the position held in a local variable.

No read is checked against the end of the data, which is followed by zero bytes instead. Twelve
zeros are no codeword of any table, and whoever meets an invalid codeword goes on from
`failure(data)`, a position among those zeros, where the next codeword fails as well. So a reader
never strays more than a few fields past the end, and one test of `overran` after a macroblock
catches every fault inside it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowrt.actors.mpeg4._tokens import Bytes
from flowrt.kernels import inline, simd

_PADDING = 64


def padded(unit: bytes) -> Bytes:
    """`unit` in the form that the readers here need."""
    return np.frombuffer(unit + bytes(_PADDING), np.uint8)


def lookup_table(codewords: Mapping[str, Any], bits: int, *fields: str) -> NDArray[np.void]:
    """For each value of the next `bits` bits, the codeword's `length` and the `fields` it means.

    The length is 0 where no codeword matches.
    """
    table = np.zeros(1 << bits, [(name, np.int8) for name in ("length", *fields)])
    for codeword, meaning in codewords.items():
        spare = bits - len(codeword)
        first = int(codeword, 2) << spare
        values = meaning if isinstance(meaning, tuple) else (meaning,)
        table[first : first + (1 << spare)] = (len(codeword), *values)
    return table


@inline
def window(data: Bytes, position: int) -> int:
    """The next 57 bits or more, at the top of an int64."""
    word: int = simd.load_big_endian(data, position >> 3)
    return word << (position & 7)


@inline
def top(word: int, count: int) -> int:
    """The first `count` bits of a window, from 0 to 32."""
    return ((word >> 32) & 0xFFFFFFFF) >> (32 - count)


@inline
def peek(data: Bytes, position: int, count: int) -> int:
    """The next `count` bits, from 0 to 32."""
    return top(window(data, position), count)


@inline
def failure(data: Bytes) -> int:
    """The position to go on from after a fault."""
    return 8 * (len(data) - _PADDING // 2)


@inline
def overran(data: Bytes, position: int) -> bool:
    """Whether the data ended, or a fault was met, on the way to `position`."""
    return position > 8 * (len(data) - _PADDING)
