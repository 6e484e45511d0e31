"""Signals during a run: those that end it, and those that ask what it is waiting for.

A fork inherits our handlers, and a terminal signals it too, but the run is not its to end. So they
do nothing there, and in a process that an actor has forked the ending signals act as usual again.
"""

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
_ENDING = [signal.SIGINT, signal.SIGTERM, *HANGING_UP]
_ASKING = _those_here("SIGUSR1", "SIGQUIT")
_forking = threading.local()


class _Handler:
    def __init__(self, action: Callable[[int], object]) -> None:
        self._action, self._pid = action, os.getpid()

    def __call__(self, number: int, _: object) -> None:
        if os.getpid() == self._pid:
            self._action(number)


def handled_by(handler: Callable[[int], None]) -> AbstractContextManager[None]:
    """Call `handler` on a signal that ends a run, unless the program ignores or handles it."""
    usual = signal.SIG_DFL, signal.default_int_handler
    return _handling((number for number in _ENDING if signal.getsignal(number) in usual), handler)


def answered_by(answer: Callable[[], None]) -> AbstractContextManager[None]:
    """Likewise for SIGUSR1 and SIGQUIT."""
    return _handling(filter(_is_unclaimed, _ASKING), lambda _: answer())


def fork_a_worker() -> int:
    """`os.fork`, for a child that leaves to its parent every signal that ends a run."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING)  # Until the child is ready for them.
    try:
        if not (pid := os.fork()):
            signal.set_wakeup_fd(-1)
            for number in _ENDING:
                if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                    # Not SIG_IGN, which its subprocesses would inherit.
                    signal.signal(number, _Handler(lambda _: None))
        return pid
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _is_unclaimed(number: int) -> bool:
    """`signal.getsignal` knows nothing of handlers that are set in C, as by `faulthandler`."""
    getsig = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    return getsig(number) is None


@contextlib.contextmanager
def _handling(numbers: Iterable[int], action: Callable[[int], object]) -> Iterator[None]:
    handler, replaced = _Handler(action), {}
    if threading.current_thread() is threading.main_thread():
        replaced = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in reversed(replaced.items()):  # Ctrl-C last: it may raise.
            if signal.getsignal(number) is handler:
                signal.signal(number, previous)


def _before_fork() -> None:
    """A signal that is sent at once must wait until the child has lost our handler."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING)


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _in_child() -> None:
    for number in _ENDING:
        if isinstance(signal.getsignal(number), _Handler):
            usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            signal.signal(number, usual)
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
