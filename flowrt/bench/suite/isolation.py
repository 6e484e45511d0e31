"""Calling a function in a fresh process, so that a kernel that crashes takes only that with it."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from flowrt.text import fate

T = TypeVar("T")


class Died(Exception):
    """The process ended without an answer."""


def isolated(function: Callable[[], T]) -> T:
    """`function` and its answer are pickled. What it prints goes to standard error."""
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(function, theirs))
    process.start()
    theirs.close()
    try:
        answer: T = ours.recv()
    except EOFError:
        process.join()
        raise Died(f"Its process died: {fate(process.exitcode or 0)}.") from None
    finally:
        process.kill()
        process.join()
        ours.close()
    return answer


def _serve(function: Callable[[], object], parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's, which kills this.
    os.dup2(2, 1)
    with contextlib.suppress(BrokenPipeError):
        parent.send(function())
