import os
import signal

import pytest


def pytest_addoption(parser):
    parser.addoption("--hardware", action="store_true", help="run the CUDA tests on a real GPU")


def pytest_configure(config):
    # Numba reads this once, as it is imported.
    os.environ["NUMBA_ENABLE_CUDASIM"] = "0" if config.getoption("hardware") else "1"
    # A background job, or one under nohup, starts with these ignored, and flowrt leaves them so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGQUIT"):
        signal.signal(signal.SIGQUIT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_runtest_setup(item):
    if item.get_closest_marker("hardware") and not item.config.getoption("hardware"):
        pytest.skip("needs a GPU, and --hardware")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Runs leave their traces in the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def terminal_width(monkeypatch):
    """Reports are wrapped to it."""
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture(autouse=True)
def no_commands_console(monkeypatch):
    """A command that a test calls in this process claims all later log events for its console."""
    monkeypatch.setattr("flowrt.trace.events.default", None)
