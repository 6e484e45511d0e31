"""`flowrt trace`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from flowrt.cli import pairs, parser, report
from flowrt.cli.parser import Flag, Seconds, shown_as
from flowrt.trace import assembly, folder
from flowrt.trace.dump import events

_What = Literal["network", "firings", "tokens", "states", "gpu", "actors", "channels"]

commands = parser.make("trace", help="Dump a trace as JSON, or export it for other tools.")


@commands.command
def dump(trace: Path | None = None, /) -> None:
    """Print every firing, token, kernel and log event, as one JSON object a line.

    Args:
        trace: By default, the newest in .flowrt/.
    """
    encode = json.JSONEncoder(default=repr, skipkeys=True).encode
    for event in events(assembly.load(trace or folder.newest())):
        print(encode(event))


@commands.command
def export(
    trace: Path | None = None,
    /,
    *,
    output: Annotated[Path, shown_as("FILE")],
    what: _What | None = None,
    start: Seconds = None,
    end: Seconds = None,
    around: Annotated[str | None, shown_as("ACTOR:N")] = None,
    dependencies: Annotated[str | None, shown_as("KINDS")] = None,
    dark: Flag = False,
) -> None:
    """Write a timeline for Perfetto, a diagram or a table.

    Args:
        trace: By default, the newest in .flowrt/.
        output: Its ending chooses the format: .pftrace, .svg, .dot or .csv.
        what: A diagram shows the network, or firings. A table has firings, or one of the others.
        start: Leave out what ended before this many seconds from the first firing.
        end: Leave out what began from then on.
        around: Draw the firings nearest to this one. The last is -1.
        dependencies: The kinds of edge to draw between firings. By default, token,actor.
        dark: Draw light on dark.
    """
    from flowrt.profile import load, verdict
    from flowrt.profile.export import export_to

    form = "ACTOR:N, such as join:12"
    firing = None if around is None else pairs.named("--around", form, around, int, sign=":")
    run = load(trace)
    held = export_to(
        run,
        output,
        what=what,
        start=start,
        end=end,
        around=firing,
        dependencies=dependencies,
        dark=dark,
    )
    report.say(f"Wrote {output}: {held}.", level="info")
    if window := verdict.window(run.history):
        report.say(window, level="info")
