"""What is drawn and redrawn at the foot of a terminal: `fr.progress` bars, and `--watch`."""

import contextlib
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from flowrt.engine.status import Status
from flowrt.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live
    from rich.progress import Progress, TaskID

_REDRAW_S = 0.1
_MOST_BARS = 8
_LONGEST_S = 999 * 86_400


class Display:
    def __init__(
        self, status: Status, above: "Callable[[int], RenderableType] | None" = None
    ) -> None:
        """`above` gives what to draw above the bars, in so many lines."""
        self._status, self._above = status, above
        self._live: Live | None = None
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._due = time.monotonic() + _REDRAW_S
        self._is_hidden = False

    def draw(self) -> None:
        """Call this often."""
        began = time.monotonic()
        if self._is_hidden:  # A debugger that is stepping will want the terminal again at once.
            self._is_hidden, self._due = False, began + _REDRAW_S
        if began < self._due or not (self._above or self._status.progress):
            return
        from rich.console import Group

        # A terminal that has gone away is no reason to end the run.
        with contextlib.suppress(OSError):
            live = self._live = self._live or _open_live()
            bars, count = self._updated_bars()
            above = [self._above(live.console.height - count - 2)] if self._above else []
            live.update(Group(*above, bars), refresh=True)
        self._due = time.monotonic() + _REDRAW_S

    def hide(self) -> None:
        """Leave the terminal as if nothing had been drawn, until the next `draw`."""
        live, self._live, self._is_hidden = self._live, None, True
        if live:
            with contextlib.suppress(OSError):
                live.stop()

    def _updated_bars(self) -> "tuple[Progress, int]":
        bars = self._bars = self._bars or _make_bars()
        under_way = [
            (task, done, total)
            for task, (done, total) in list(self._status.progress.items())
            if total is None or done < total
        ][-_MOST_BARS:]
        for task in self._tasks.keys() - {task for task, _, _ in under_way}:
            bars.remove_task(self._tasks.pop(task))
        for task, done, total in under_way:
            if task not in self._tasks:
                self._tasks[task] = bars.add_task(printable(task), total=total)
            bars.update(self._tasks[task], completed=done, total=total)
        return bars, len(under_way)


def rate(per_second: float) -> str:
    return f"{per_second:,.0f}" if per_second >= 10 else f"{per_second:.1f}"


def _open_live() -> "Live":
    from rich.console import Console
    from rich.live import Live

    live = Live(
        console=Console(file=sys.stderr),
        auto_refresh=False,
        transient=True,
        # Printed lines must go above the bars if they share a terminal, and never change stream.
        redirect_stdout=sys.stdout.isatty(),
    )
    live.start()
    return live


def _make_bars() -> "Progress":
    from rich import progress
    from rich.text import Text

    class Pace(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            done = f"{task.completed:,.0f}"
            parts = [done if task.total is None else f"{done} of {task.total:,.0f}"]
            if task.speed:
                parts.append(f"{rate(task.speed)}/s")
            if task.time_remaining is not None:
                parts.append(f"{timedelta(seconds=min(task.time_remaining, _LONGEST_S))} left")
            return Text(", ".join(parts), no_wrap=True)

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        Pace(),
        auto_refresh=False,
    )
