"""`flowrt trace`."""

import json
from pathlib import Path

from flowrt.cli import parser
from flowrt.trace import folder, history
from flowrt.trace.dump import events

commands = parser.make("trace", help="Look inside a trace.")


@commands.command
def dump(trace: Path | None = None, /) -> None:
    """Print every firing, token and log event, as one JSON object a line.

    Args:
        trace: By default, the newest in .flowrt/.
    """
    encode = json.JSONEncoder(default=repr, skipkeys=True).encode
    for event in events(history.load(trace or folder.newest())):
        print(encode(event))
