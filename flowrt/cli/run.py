"""`flowrt run`."""

import contextlib
import os
import shlex
import sys
import threading
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from flowrt.cli import apps, bars, parser, report
from flowrt.cli.parser import Flag
from flowrt.engine.run import OnSignal, Result, Run
from flowrt.errors import Error, InputError, OutputError
from flowrt.text import plural, seconds
from flowrt.trace import events

command = parser.make(
    "run", usage="Usage: flowrt run APP [APP'S ARGUMENTS] [OPTIONS]", help_flags=[]
)


@command.default
def run(
    app: str | None = None,
    /,
    *arguments: Annotated[str, Parameter(allow_leading_hyphen=True)],
    lanes: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    trace: Path | None = None,
    no_trace: Flag = False,
    log_level: events.Level = "info",
    log_json: Flag = False,
    on_signal: OnSignal = "stop",
    help: Annotated[Flag, Parameter(alias="-h")] = False,
) -> int:
    """Run an app, and trace it.

    Args:
        app: A .py file, a folder with app.py, or a bundled app such as apps/mpeg4.
        arguments: The app's own. After a `--`, everything is the app's.
        lanes: How many threads share the actors.
        trace: Where to write the trace. By default it is a new file in .flowrt/.
        no_trace: Write no trace.
        log_level: The least level of event to show. `debug` shows every firing and token.
        log_json: Write each line of standard error as a JSON object.
        on_signal: On Ctrl-C or SIGTERM, stop at once, or end the sources and let the rest finish.
        help: Show this, and with APP the app's own arguments.
    """
    if help or app is None:
        if app is not None:
            apps.command_line(app).help_print([])
        command.help_print([])
        return 0 if help else InputError.exit_status
    if trace and no_trace:
        raise InputError("--trace and --no-trace contradict each other. Leave one out.")

    console = events.Console(log_level, as_json=log_json)
    events.default = events.Scope(console)
    with events.scoped(events.default):
        network = apps.build(app, arguments)
        job = Run(network, lanes=lanes, trace=trace or not no_trace, console=console)
        status = _carry_out(job, on_signal, is_named=trace is not None)
    if job.left_lanes_behind:
        _leave_now(status)
    return status


def _carry_out(job: Run, on_signal: OnSignal, *, is_named: bool) -> int:
    try:
        with bars.drawn(job.status) as draw:
            if sys.stderr.isatty() and not job.console.as_json:
                job.supervisor.on_tick = draw
            result = job.run(on_signal)
        sys.stdout.flush()  # The summary must not speak of success while output can be lost.
    except (Error, KeyboardInterrupt) as error:
        status = report.failure(error)
        if job.trace and not isinstance(error, InputError | OutputError):
            report.say(f"Trace: {job.trace}", level="info")
        return status
    if not job.output_was_closed and job.console.shows("info"):
        report.say(_summary(result, len(job.lanes), is_named), level="info")
    return 0


def _summary(result: Result, lanes: int, is_named: bool) -> str:
    took = f"{plural(result.firings, 'firing')} in {seconds(result.wall_s)}"
    lines = [*result.summary, f"{took} on {plural(lanes, 'lane')}"]
    if result.trace:
        argument = f" {shlex.quote(str(result.trace))}" if is_named else ""
        lines += [f"Trace: {result.trace}", f"Next:  flowrt profile{argument}"]
    return "\n".join(lines)


def _leave_now(status: int) -> None:
    """An ordinary exit would abort if the stuck lane is inside a read of standard input."""
    flusher = threading.Thread(target=_flush_quietly, daemon=True)
    flusher.start()  # The stuck lane may hold standard output's lock.
    flusher.join(0.1)
    os._exit(status)


def _flush_quietly() -> None:
    with contextlib.suppress(OSError):
        sys.stdout.flush()
