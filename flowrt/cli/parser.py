"""How typed functions become command lines, for flowrt's commands and for apps alike."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter, validators

from flowrt.errors import InputError

_ADDRESS = re.compile(r"auto|local(host)?|ray://.*|([\w.-]+|\[[\da-f:]+\]):\d+|\d+(\.\d+){3}")
_SIZE = re.compile(r"(\d{1,15}(?:\.\d*)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def shown_as(placeholder: str) -> Parameter:
    """What the help calls a flag's value."""
    return Parameter(metavar=placeholder)


Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
File = Annotated[Path | None, shown_as("FILE")]
Count = Annotated[int | None, shown_as("N"), Parameter(validator=validators.Number(gte=1))]
Seconds = Annotated[float | None, shown_as("SECONDS")]
#: Its value may be left out: see `with_ray_address`.
Ray = Annotated[str | None, shown_as("[ADDRESS]")]
#: For a command that takes an app's arguments, and so must find `--help` among them itself.
Help = Annotated[Flag, Parameter(alias="-h", show=False)]
AppArgument = Annotated[str, Parameter(allow_leading_hyphen=True)]


def make(name: str, **options: Any) -> App:
    defaults: dict[str, Any] = {
        "default_parameter": Parameter(negative_iterable=(), negative_none=()),
        "group_parameters": "Options",
        "version_flags": [],
        "print_error": False,
        "exit_on_error": False,
    }
    return App(name=name, **defaults | options)


def with_ray_address(words: Sequence[str]) -> list[str]:
    """`--ray` takes the next word only if that is an address, and otherwise means a local Ray."""
    given = list(words)
    for at, word in enumerate(itertools.takewhile("--".__ne__, words)):
        if word == "--ray" and not _ADDRESS.fullmatch("".join(words[at + 1 : at + 2])):
            given[at] = "--ray=local"
    return given


def complaint(error: CycloptsError) -> str:
    """The parser's own words, but where they mislead."""
    if isinstance(error, MissingArgumentError) and error.argument and not error.keyword:
        return f"{error.argument.name} is missing."
    return re.sub(r'(Choose from: .*) Did you mean ".*', r"\1", str(error))  # "cpu" for "gpu"


def size_in_bytes(flag: str, text: str) -> int:
    if not (match := _SIZE.fullmatch(text.strip())):
        raise InputError(f"{flag} takes a size such as 500kB, 64MB or 2GiB, not {text!r}.")
    unit: int = (1024 if match[3] else 1000) ** " kmgt".index((match[2] or " ").lower())
    return round(float(match[1]) * unit)


def for_an_app(name: str, subject: str = "APP", **options: Any) -> App:
    """A command that takes an app and its arguments. Its function declares a `Help`."""
    usage = f"Usage: flowrt {name} {subject} [APP'S ARGUMENTS] [OPTIONS]"
    return make(name, usage=usage, help_flags=[], **options)


def show_help(command: App, *, was_asked_for: bool) -> int:
    """Returns the exit status."""
    command.help_print([])
    return 0 if was_asked_for else InputError.exit_status
