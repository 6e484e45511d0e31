"""What actors tell the person who is waiting for the run."""

from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Status:
    #: For each task, how much is done and of how much.
    progress: dict[str, tuple[float, float | None]] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    #: For each actor in a worker, by index: its busy time, and (held, capacity) of each input.
    afar: dict[int, tuple[int, list[tuple[int, int]]]] = field(default_factory=dict)


current: ContextVar[Status | None] = ContextVar("flowrt_status", default=None)


def progress(task: str, done: float, total: float | None = None) -> None:
    """Say how far `task` is. The command line draws a bar for it, on a terminal."""
    if status := current.get():
        status.progress[task] = done, total


def add_summary(line: str) -> None:
    """Add a line to the summary that ends the run, and to `Result.summary`."""
    if status := current.get():
        status.summary.append(line)
