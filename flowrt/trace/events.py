"""The bridge from structlog: what is logged during a run goes to its trace and to the console.

One processor stands first in structlog's chain, and does nothing outside a run. A program that
has configured structlog keeps its own console, unless the run was given one.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from flowrt import logs
from flowrt.text import glimpse, printable
from flowrt.trace.records import Event
from flowrt.trace.writer import Writer

if TYPE_CHECKING:
    from structlog.typing import EventDict, Processor

Level = Literal["debug", "info", "warning", "error", "critical"]
LEVELS: tuple[Level, ...] = get_args(Level)

#: An event with this key is shown but not recorded: the trace has it in a chunk, less its value.
CONSOLE_ONLY = "_flowrt_console_only"

_ALIASES = {"warn": "warning", "exception": "error", "err": "error", "fatal": "critical"}


class Console:
    """Events of `level` and above, on standard error."""

    def __init__(self, level: Level, *, as_json: bool = False, is_fallback: bool = False) -> None:
        self.level = level
        self.as_json = as_json
        #: Whether to stand back where the program has configured structlog.
        self.is_fallback = is_fallback
        self._colors = sys.stderr is not None and sys.stderr.isatty()

    @functools.cached_property
    def _render(self) -> "Processor":
        from structlog import dev, processors

        if self.as_json:
            return processors.JSONRenderer()
        return dev.ConsoleRenderer(colors=self._colors, pad_event_to=0, sort_keys=False)

    def shows(self, level: Level) -> bool:
        return LEVELS.index(level) >= LEVELS.index(self.level)

    def show(self, event: dict[str, Any]) -> None:
        if not self.as_json:
            event = {
                printable(key): printable(value, keep_lines=key == "exception")
                if isinstance(value, str)
                else value
                for key, value in event.items()
            }
        # A console that has gone away is no reason for an actor to fail.
        with contextlib.suppress(OSError, ValueError, AttributeError):
            sys.stderr.write(f"{self._render(None, event['level'], event)!s}\n")


@dataclass(frozen=True)
class Scope:
    """Where events go, and whose they are."""

    console: Console
    writer: Writer | None = None
    actor: str | None = None
    firing: Callable[[], int | None] = lambda: None


current: ContextVar[Scope | None] = ContextVar("flowrt_scope", default=None)
#: For threads that belong to no run. The command line sets it, to keep standard output clean.
default: Scope | None = None


@contextlib.contextmanager
def scoped(scope: Scope) -> Iterator[None]:
    if scope.console.shows("debug"):
        logs.load()
    logs.once_imported(_install)
    token = current.set(scope)
    try:
        yield
    finally:
        current.reset(token)


def _install() -> None:
    import structlog

    processors = structlog.get_config()["processors"]
    if _capture not in processors:
        if isinstance(processors, list):
            processors.insert(0, _capture)  # In place, which also reaches loggers that are cached.
        else:
            structlog.configure(processors=[_capture, *processors])


def _capture(logger: Any, method: str, event_dict: "EventDict") -> "EventDict":
    import structlog

    scope = current.get() or default
    if scope is None:
        return event_dict
    name = _ALIASES.get(method, method)
    level: Level = next((level for level in LEVELS if level == name), "info")
    record = not event_dict.pop(CONSOLE_ONLY, False)
    firing = scope.firing()
    bound = {"actor": scope.actor, "firing": firing}
    event_dict = {key: value for key, value in bound.items() if value is not None} | {**event_dict}

    console = scope.console
    program_has_console = console.is_fallback and structlog.is_configured()
    if level != "debug" or console.shows(level):
        fields = _complete(logger, method, event_dict)
        message = str(fields.pop("event", ""))
        if record and scope.writer:
            own = {key: value for key, value in fields.items() if bound.get(key, ...) != value}
            scope.writer.write(Event(scope.writer.now(), level, message, scope.actor, firing, own))
        if console.shows(level) and not program_has_console:
            console.show({"event": message, **fields, "level": level})
    if program_has_console:
        return event_dict
    raise structlog.DropEvent


def _complete(logger: Any, method: str, event_dict: "EventDict") -> dict[str, Any]:
    import structlog

    event_dict = structlog.contextvars.merge_contextvars(logger, method, dict(event_dict))
    event_dict = structlog.processors.format_exc_info(logger, method, event_dict)
    return {str(key): _plain(value) for key, value in event_dict.items()}


def _plain(value: object, depth: int = 4) -> Any:
    """`value` in the types that both MessagePack and JSON have."""
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case None | bool() | str():
            return value
        case int() if abs(value) < 2**63:
            return value
        case float() if np.isfinite(value):
            return value
        case list() | tuple() if depth and len(value) <= 100:
            return [_plain(item, depth - 1) for item in value]
        case Mapping() if depth and len(value) <= 100:
            return {str(key): _plain(item, depth - 1) for key, item in value.items()}
    return str(value) if hasattr(value, "__fspath__") else glimpse(value)
