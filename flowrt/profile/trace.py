"""A loaded trace, which keeps what has been worked out about it."""

import os
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from flowrt.profile.analyses import causes, summary
from flowrt.profile.graph import causation, paths
from flowrt.profile.naming import unknown
from flowrt.trace import assembly, folder
from flowrt.trace.history import History


class Trace:
    """What `load` returns, to be passed to the other functions. Only `path` is public."""

    def __init__(self, history: History, path: Path | None = None) -> None:
        self.history, self.path = history, path

    def __repr__(self) -> str:
        return f"<Trace of {self.path}: {self.history.status}>"

    @cached_property
    def span_path(self) -> paths.Path:
        return paths.longest(self.history, causation.build(self.history, causation.SPAN))

    @cached_property
    def real_path(self) -> paths.Path:
        return paths.real(self.history)

    @cached_property
    def causes(self) -> list[causes.Cause]:
        return causes.root_causes(self.history)

    @cached_property
    def summary(self) -> summary.Profile:
        return summary.figures(self.history, self.span_path, self.real_path, self.causes)


Source: TypeAlias = Trace | str | os.PathLike[str] | None


def load(trace: Source = None) -> Trace:
    """Read a trace file: by default, the newest in `.flowrt/`. Raises `flowrt.InputError`."""
    if isinstance(trace, Trace):
        return trace
    path = folder.newest() if trace is None else Path(trace)
    return Trace(assembly.load(path), path)


def summarise(trace: Source = None) -> summary.Profile:
    """The figures of `flowrt profile --json`, as attributes."""
    return load(trace).summary


def position(history: History, actor: str) -> int:
    names = [own.info.name for own in history.actors]
    if actor not in names:
        raise unknown("actor", actor, names)
    return names.index(actor)
