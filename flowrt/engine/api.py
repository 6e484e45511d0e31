"""Running a network from Python."""

from typing import get_args

from flowrt.engine.run import OnSignal, Result, Run, TraceTarget
from flowrt.errors import suggestion
from flowrt.model.network import Network
from flowrt.trace.events import LEVELS, Console, Level


def run(
    network: Network,
    *,
    lanes: int | None = None,
    trace: TraceTarget = True,
    log_level: Level = "info",
    on_signal: OnSignal = "stop",
) -> Result:
    """Run `network` to its end.

    Args:
        network: It runs once.
        lanes: How many threads share the actors.
        trace: True for a new file in `.flowrt/`, False for none, or a path.
        log_level: The least level of event to show. "debug" shows every firing and token.
        on_signal: What Ctrl-C and SIGTERM do. "stop" raises KeyboardInterrupt within a second;
            "drain" ends the sources and lets the rest finish, and a second signal stops.

    Raises:
        NetworkError: It is wired in a way that cannot run.
        ActorError: An actor raised an exception. InputError and OutputError come as they are.
        Deadlock: No actor can fire, yet tokens are still to be read.
    """
    _check_choice("on_signal", on_signal, get_args(OnSignal))
    return _prepare(network, lanes, trace, log_level).run(on_signal)


async def run_async(
    network: Network,
    *,
    lanes: int | None = None,
    trace: TraceTarget = True,
    log_level: Level = "info",
) -> Result:
    """Like `run`, inside Trio. Cancelling it interrupts the run; signals are left to the caller.

    The first lane is the caller's own loop, so its actors can use the caller's Trio objects.
    """
    return await _prepare(network, lanes, trace, log_level).run_async()


def _prepare(network: Network, lanes: int | None, trace: TraceTarget, log_level: Level) -> Run:
    _check_choice("log_level", log_level, LEVELS)
    return Run(network, lanes=lanes, trace=trace, console=Console(log_level, is_fallback=True))


def _check_choice(argument: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{argument} cannot be {value!r}. {suggestion(str(value), choices)}")
