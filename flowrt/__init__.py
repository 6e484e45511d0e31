"""An actor dataflow runtime that traces every firing and token.

The names in `__all__` are the API, with `flowrt.actors` and `flowrt.kernels`. Every other module
is private.
"""

from flowrt.engine.api import run, run_async
from flowrt.engine.pool import Pool
from flowrt.engine.run import Result
from flowrt.engine.status import progress, summarise
from flowrt.errors import ActorError, Deadlock, Error, InputError, NetworkError, OutputError
from flowrt.model.actor import Actor
from flowrt.model.function import actor
from flowrt.model.methods import action
from flowrt.model.network import Network
from flowrt.model.ports import In, Out
from flowrt.model.timer import Timer
from flowrt.version import VERSION

__version__ = VERSION

__all__ = [
    "Actor",
    "ActorError",
    "Deadlock",
    "Error",
    "In",
    "InputError",
    "Network",
    "NetworkError",
    "Out",
    "OutputError",
    "Pool",
    "Result",
    "Timer",
    "action",
    "actor",
    "progress",
    "run",
    "run_async",
    "summarise",
]
