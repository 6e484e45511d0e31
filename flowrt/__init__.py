"""An actor dataflow runtime that traces every firing and token.

The names in `__all__` are the API, with those of `flowrt.actors`, `flowrt.cache`, `flowrt.kernels`,
`flowrt.profile`, `flowrt.testing` and the packages that docs/stability.md lists. Every other module
is private.

Each name is imported when it is first used, so that a program loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

from flowrt.version import VERSION

if TYPE_CHECKING:
    from flowrt.engine.api import run, run_async
    from flowrt.engine.bridges.asyncio_host import on_asyncio
    from flowrt.engine.bridges.inbox import Inbox
    from flowrt.engine.bridges.mailbox import InboxClosed
    from flowrt.engine.bridges.stream import Stream
    from flowrt.engine.devices.device import Device, device
    from flowrt.engine.outcome import Result
    from flowrt.engine.pool import Pool
    from flowrt.engine.status import add_summary, progress
    from flowrt.errors import ActorError, Deadlock, Error, InputError, NetworkError, OutputError
    from flowrt.model.actor import Actor
    from flowrt.model.function import actor
    from flowrt.model.methods import action
    from flowrt.model.network import Network
    from flowrt.model.ports import In, Out
    from flowrt.model.timer import Timer
    from flowrt.model.tolerance import Failure

__version__ = VERSION

__all__ = [
    "Actor",
    "ActorError",
    "Deadlock",
    "Device",
    "Error",
    "Failure",
    "In",
    "Inbox",
    "InboxClosed",
    "InputError",
    "Network",
    "NetworkError",
    "Out",
    "OutputError",
    "Pool",
    "Result",
    "Stream",
    "Timer",
    "action",
    "actor",
    "add_summary",
    "device",
    "on_asyncio",
    "progress",
    "run",
    "run_async",
]

_HOMES = {
    "engine.api": ["run", "run_async"],
    "engine.bridges.asyncio_host": ["on_asyncio"],
    "engine.bridges.inbox": ["Inbox"],
    "engine.bridges.mailbox": ["InboxClosed"],
    "engine.bridges.stream": ["Stream"],
    "engine.devices.device": ["Device", "device"],
    "engine.outcome": ["Result"],
    "engine.pool": ["Pool"],
    "engine.status": ["add_summary", "progress"],
    "errors": ["ActorError", "Deadlock", "Error", "InputError", "NetworkError", "OutputError"],
    "model.actor": ["Actor"],
    "model.function": ["actor"],
    "model.methods": ["action"],
    "model.network": ["Network"],
    "model.ports": ["In", "Out"],
    "model.timer": ["Timer"],
    "model.tolerance": ["Failure"],
}
_PACKAGES = "actors", "cache", "kernels", "profile", "testing"

if not TYPE_CHECKING:  # Type checkers should go on refusing a misspelt name.

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(importlib.import_module(f"flowrt.{home}"), name)
                return value
        hint = f". Import it:  from flowrt import {name}" if name in _PACKAGES else ""
        raise AttributeError(f"module 'flowrt' has no attribute {name!r}{hint}")

    def __dir__():
        return sorted({*globals(), *__all__})
