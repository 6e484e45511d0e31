"""Showing users' values and names without letting them act on a terminal."""

import re
import reprlib
import signal
from collections.abc import Sequence

import numpy as np

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, keep_lines: bool = False) -> str:
    """`text` with its control characters spelled out."""
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    return text if keep_lines else text.replace("\n", "\\n")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def few(items: Sequence[str], most: int = 4) -> str:
    """A listing that counts what it has no room for."""
    if len(items) <= most + 1:
        return listing(list(items))
    return listing([*items[:most], f"{len(items) - most:,} more"])


def seconds(value: float) -> str:
    if value >= 0.1 or value == 0:
        return f"{value:,.2f} s"
    return f"{value * 1e3:.3g} ms" if value >= 1e-4 else f"{value * 1e6:.3g} µs"


def from_to(before_s: float, after_s: float) -> str:
    return f"{seconds(before_s)} -> {seconds(after_s)}"


class _Glimpse(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 3, 60, 100

    def repr_ndarray(self, array: np.ndarray, level: int) -> str:
        head = ", ".join(map(str, array.flat[:4])) + (", ..." if array.size > 4 else "")
        return f"{array.dtype}{list(array.shape)}({head})"

    def repr_bytes(self, data: bytes, level: int) -> str:
        return repr(data[:24]) + (f"... ({len(data):,} bytes)" if len(data) > 24 else "")


def glimpse(value: object) -> str:
    """A short view of any value, however large, on one line."""
    try:
        return printable(_Glimpse().repr(value))
    except ValueError:  # An integer with more digits than Python prints.
        return f"<{type(value).__name__}>"


def fate(exit_code: int) -> str:
    """How a process ended. A negative code is a signal's."""
    if exit_code >= 0:
        return f"exit status {exit_code}"
    names = {number.value: number.name for number in signal.Signals}
    return f"killed by {names.get(-exit_code, f'signal {-exit_code}')}"
