"""`flowrt trace`."""

import json
import re
from pathlib import Path
from typing import Literal

from flowrt.cli import parser, report
from flowrt.cli.parser import Flag
from flowrt.errors import InputError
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


@commands.command
def export(
    trace: Path | None = None,
    /,
    *,
    output: Path,
    what: Literal["network", "firings", "tokens", "states", "actors", "channels"] | None = None,
    start: float | None = None,
    end: float | None = None,
    around: str | None = None,
    dependencies: str | None = None,
    dark: Flag = False,
) -> None:
    """Write a timeline for Perfetto, a diagram or a table.

    Args:
        trace: By default, the newest in .flowrt/.
        output: Its ending chooses the format: .pftrace, .svg, .dot or .csv.
        what: A diagram shows the network, or firings. A table has firings, or one of the others.
        start: Leave out what ended before this many seconds from the first firing.
        end: Leave out what began from then on.
        around: Draw the firings nearest to this one, given as ACTOR:NUMBER.
        dependencies: The kinds of edge to draw between firings. By default token,actor.
        dark: Draw light on dark.
    """
    from flowrt.profile.export import export_to

    held = export_to(
        trace,
        output,
        what=what,
        start=start,
        end=end,
        around=None if around is None else _firing(around),
        dependencies=dependencies,
        dark=dark,
    )
    report.say(f"Wrote {output}: {held}.", level="info")


def _firing(words: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"(.+):([0-9]{1,18})", words, re.DOTALL)):
        raise InputError(f"--around takes ACTOR:NUMBER, such as join:12, not {words!r}.")
    return found[1], int(found[2])
