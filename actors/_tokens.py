"""The types of tokens, for actors that take any."""

from typing import TYPE_CHECKING, Any

# With a default, type checkers accept `b = batch(2)` as well as `batch[int](2)`. They all know
# `typing_extensions`, and `typing` has defaults only from Python 3.13.
if TYPE_CHECKING:
    from typing_extensions import TypeVar

    T = TypeVar("T", default=Any)
    V = TypeVar("V", default=Any)
else:
    from typing import TypeVar

    T, V = TypeVar("T"), TypeVar("V")
