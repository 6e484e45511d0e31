"""Arguments that pair a name with a number, such as `right=2` and `join:7`."""

from collections.abc import Callable
from typing import TypeVar

from flowrt.errors import InputError

Number = TypeVar("Number", int, float)


def settings(
    flag: str, form: str, words: list[str] | None, kind: Callable[[str], Number], unnamed: str = ""
) -> dict[str, Number]:
    return dict(named(flag, form, word, kind, unnamed=unnamed) for word in words or ())


def named(
    flag: str,
    form: str,
    word: str,
    kind: Callable[[str], Number],
    *,
    sign: str = "=",
    unnamed: str = "",
) -> tuple[str, Number]:
    name, _, number = word.rpartition(sign)  # A name may hold the sign too.
    try:
        if name or unnamed:
            return name or unnamed, kind(number)
    except ValueError:
        pass
    # A shell takes the > of a channel's name for a redirection.
    hint = " Put a channel's name in quotes." * word.endswith("-")
    raise InputError(f"{flag} takes {form}, not {word!r}.{hint}")
