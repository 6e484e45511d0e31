"""Forks that a program makes of its own accord."""

import multiprocessing
import os

import pytest

forks_among_threads = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")


def fate_of_a_fork(target, *, signal_at_once=None):
    """The exit code of a fork that calls `target`. One that hangs is killed."""
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    if signal_at_once:
        os.kill(process.pid, signal_at_once)
    process.join(30)
    process.kill()
    process.join()
    return process.exitcode
