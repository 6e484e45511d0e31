"""Every way in which a run can go wrong, each with the exit status of the command line."""

import difflib
from collections.abc import Iterable

_LONGEST_LIST = 300


class Error(Exception):
    """The base of flowrt's errors. The message names the cause and, where we know it, the fix."""

    exit_status = 1


class NetworkError(Error):
    """An actor or a network is written in a way that cannot run."""

    exit_status = 2


class InputError(Error):
    """Raise this to refuse the user's input: only its message is shown."""

    exit_status = 2


class OutputError(Error):
    """Raise this when output cannot be written: only its message is shown."""


class ActorError(Error):
    """An actor raised an exception, which is this one's `__cause__`."""

    def __init__(self, message: str, actor: str = "", firing: int | None = None) -> None:
        super().__init__(message)
        self.actor = actor
        self.firing = firing


class Deadlock(Error):
    """No actor can fire, yet tokens are still to be read."""

    exit_status = 3


def add_note(error: BaseException, note: str) -> None:
    """As the method, which a frozen dataclass refuses."""
    object.__setattr__(error, "__notes__", [*getattr(error, "__notes__", ()), note])


def suggestion(name: str, known: Iterable[str], *, if_many: str = "") -> str:
    """The sentence that follows a complaint about an unknown name.

    `if_many` takes the place of a list of the known ones that is too long to read.
    """
    names = list(known)
    name = "cuda" if name == "gpu" and "cuda" in names else name  # Which is spelt like "cpu".
    if close := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean {close[0]!r}?"
    choices = f"Choose from: {', '.join(names)}." if names else "There are none."
    return if_many if if_many and len(choices) > _LONGEST_LIST else choices
