"""An actor's exception, told in the terms of its author."""

import os
import select
import sys
from pathlib import Path
from types import FrameType, TracebackType

from flowrt.engine.firing.node import Node
from flowrt.errors import ActorError, InputError, OutputError
from flowrt.text import glimpse

_RUNTIME = tuple(str(Path(__file__).parents[1] / part) + os.sep for part in ("engine", "model"))

_HINTS = {
    "no running event loop": "Actors run under Trio: use trio.sleep and its kin, or fr.on_asyncio.",
    "is read-only": (
        'A sent array is read-only. Make a new one, or say that the input writes: writes=("x",) '
        "on a function, or fr.In(writes=True)."
    ),
    "'Out' object has no attribute": "An action sends by self.PORT.put(token).",
    "created in a thread": "Open it in start(), or use .pinned(main_thread=True).",
    "Cancel scope stack corrupted": "An async generator must not yield inside a cancel scope.",
}


def wrap(error: BaseException, node: Node, hook: str | None) -> BaseException:
    """The exception with which the run ends. `hook` is the method that raised, if no action did."""
    if isinstance(error, InputError | OutputError | KeyboardInterrupt):
        return error
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):
        error = error.__cause__  # Python's wrapping is about our coroutine, and hides their frames.
    if hook is not None or node.rule is None:
        firing, lines = None, [f"{node.name} failed in {hook}()"]
    else:
        firing, action = node.recorder.fired, node.rule.action.name
        where = f" ({action})" if len(node.rules) > 1 else ""
        lines = [f"{node.name} failed in firing {firing}{where}", *_inputs(node)]
    lines[0] += f": {type(error).__name__}" + (f": {text}" if (text := _message(error)) else "")
    lines += [hint for clue, hint in _HINTS.items() if clue in text]
    # A token that does not fit is refused before any line of theirs runs.
    if node.part.native and hook is None and "Compiled code expects" not in text:
        lines.append(
            "Compiled code has no traceback. To see the line: --no-native, or native=False."
        )
    failure = ActorError("\n  ".join(lines), node.name, firing)
    failure.__cause__ = error.with_traceback(users_frames(error.__traceback__))
    return failure


def users_frames(traceback: TracebackType | None) -> TracebackType | None:
    """Drop the frames by which the runtime reached the user's code."""
    while traceback and is_runtime(traceback.tb_frame):
        traceback = traceback.tb_next
    return traceback


def is_runtime(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_RUNTIME)


def is_closed_output(error: BaseException) -> bool:
    """Whether `error` says that the reader of standard output has left, as `head` does."""
    if not isinstance(error, BrokenPipeError):
        return False
    if not hasattr(select, "poll"):
        return True
    poll = select.poll()
    poll.register(1, select.POLLOUT)
    return any(flags & (select.POLLERR | select.POLLHUP) for _, flags in poll.poll(0))


def silence_output() -> None:
    """Keep Python from complaining, as it exits, of what it could not flush."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.__stdout__.fileno() if sys.__stdout__ else 1)


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _inputs(node: Node) -> list[str]:
    rule = node.rule
    if rule is None:
        return []
    if rule.resumes and node.generator:
        rule, values = node.rules[0], list(node.generator.arguments)
    elif all(len(channel.tokens) >= count for channel, count in rule.takes):
        values = rule.arguments()
    else:
        return []
    named = zip(rule.action.parameters, values, strict=False)
    return [f"{parameter.name} = {glimpse(value)}" for parameter, value in named]
