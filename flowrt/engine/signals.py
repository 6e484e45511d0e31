"""Signals during a run: those that end it, and those that ask what it is waiting for."""

import contextlib
import ctypes
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager


def _those_here(*names: str) -> list[int]:
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


HANGING_UP = _those_here("SIGHUP")
ENDING = [signal.SIGINT, signal.SIGTERM, *HANGING_UP]
_ASKING = _those_here("SIGUSR1", "SIGQUIT")


def handled_by(handler: Callable[[int], None]) -> AbstractContextManager[None]:
    """Call `handler` on a signal that ends a run, unless the program ignores or handles it."""
    usual = signal.SIG_DFL, signal.default_int_handler
    return _handling((number for number in ENDING if signal.getsignal(number) in usual), handler)


def answered_by(answer: Callable[[], None]) -> AbstractContextManager[None]:
    """Likewise for SIGUSR1 and SIGQUIT. A fork, which a terminal signals too, does nothing."""
    pid = os.getpid()
    return _handling(
        filter(_is_unclaimed, _ASKING), lambda _: answer() if os.getpid() == pid else None
    )


def _is_unclaimed(number: int) -> bool:
    """`signal.getsignal` knows nothing of handlers that are set in C, as by `faulthandler`."""
    getsig = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    return getsig(number) is None


@contextlib.contextmanager
def _handling(numbers: Iterable[int], action: Callable[[int], object]) -> Iterator[None]:
    def handler(number: int, _: object) -> None:
        action(number)

    replaced = {}
    if threading.current_thread() is threading.main_thread():
        replaced = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in reversed(replaced.items()):  # Ctrl-C last: it may raise.
            if signal.getsignal(number) is handler:
                signal.signal(number, previous)
