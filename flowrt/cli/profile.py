"""`flowrt profile`."""

import dataclasses
import json as json_format
import shutil
from pathlib import Path

from flowrt.cli.parser import Flag
from flowrt.trace import folder, history


def profile(trace: Path | None = None, /, *, json: Flag = False) -> None:
    """Say where a run's time went.

    Args:
        trace: By default, the newest in .flowrt/.
        json: Print the figures as one JSON object.
    """
    from flowrt.profile import summary, terminal

    run = history.load(trace or folder.newest())
    figures = summary.profile(run)
    if json:
        print(json_format.dumps(dataclasses.asdict(figures), indent=2))
    else:
        print(terminal.report(figures, run, shutil.get_terminal_size((100, 0)).columns))
