"""Progress bars, on a terminal, for what actors report by `fr.progress`."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from flowrt.engine.status import Status
from flowrt.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_REDRAW_S = 0.1


class _Bars:
    def __init__(self, status: Status) -> None:
        self._status = status
        self._display: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._drawn_at = time.monotonic()

    def draw(self) -> None:
        if not self._status.progress or time.monotonic() - self._drawn_at < _REDRAW_S:
            return
        self._drawn_at = time.monotonic()
        display = self._display = self._display or _open_display()
        for task, (done, total) in list(self._status.progress.items()):
            if task not in self._tasks:
                self._tasks[task] = display.add_task(printable(task), total=total)
            is_under_way = total is None or done < total
            display.update(self._tasks[task], completed=done, total=total, visible=is_under_way)
        display.refresh()

    def close(self) -> None:
        if self._display:
            self._display.stop()


def _open_display() -> "Progress":
    from rich import console, progress

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        progress.TimeElapsedColumn(),
        console=console.Console(file=sys.stderr),
        auto_refresh=False,
        transient=True,
        # Printed lines must go above the bars if they share a terminal, and never change stream.
        redirect_stdout=sys.stdout.isatty(),
    )
    display.start()
    return display


@contextlib.contextmanager
def drawn(status: Status) -> Iterator[Callable[[], None]]:
    """A function to call often, which brings the bars up to date."""
    bars = _Bars(status)
    try:
        yield bars.draw
    finally:
        bars.close()
