"""Ctrl-C and SIGTERM during a run."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def handled_by(handler: Callable[[], None]) -> Iterator[None]:
    """Call `handler` on either signal, unless the program ignores it or has its own handler."""
    replaced = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                replaced[number] = signal.signal(number, lambda *_: handler())
    try:
        yield
    finally:
        for number, previous in replaced.items():
            signal.signal(number, previous)
