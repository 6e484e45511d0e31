"""`flowrt run`."""

import contextlib
import io
import os
import shlex
import sys
import threading
from collections.abc import Iterator
from typing import Annotated

from cyclopts import Group

from flowrt import plans
from flowrt.cli import bars, loading, parser, process, report
from flowrt.cli.parser import AppArgument, Count, File, Flag, Help, Ray, shown_as
from flowrt.cli.watch import Watch
from flowrt.engine.cluster import connected
from flowrt.engine.debugging.capture import is_part_of
from flowrt.engine.devices.choice import Choice
from flowrt.engine.outcome import Result
from flowrt.engine.run import OnSignal, Run
from flowrt.errors import Error, InputError, OutputError
from flowrt.text import plural, seconds
from flowrt.trace import events

_OPTIONS = "Options of flowrt run"

command = parser.for_an_app("run", group_parameters=_OPTIONS)


@command.default
def run(
    app: str | None = None,
    /,
    *arguments: AppArgument,
    lanes: Count = None,
    plan: File = None,
    device: Choice | None = None,
    ray: Ray = None,
    trace: File = None,
    trace_limit: Annotated[str | None, shown_as("SIZE")] = None,
    no_trace: Flag = False,
    trace_state: Flag = False,
    log_level: events.Level = "info",
    log_json: Flag = False,
    on_signal: OnSignal = "stop",
    watch: Flag = False,
    capture: Annotated[list[str] | None, shown_as("ACTOR")] = None,
    no_native: Flag = False,
    help: Help = False,
) -> int:
    """Run an app, and trace it.

    Args:
        app: A .py file, a folder with app.py, or a bundled app such as apps/mpeg4.
        arguments: The app's own, which `flowrt run APP --help` lists. After a `--`, everything
            is the app's.
        lanes: The most threads that may share the actors. By default, as many as help.
        plan: Follow this plan, from `flowrt tune`.
        device: Where actors run that have a choice. `auto` is the GPU if there is one.
        ray: Make the lanes Ray actors, on the cluster at HOST:PORT or `auto`. With no address, on
            a local Ray that lasts for this run.
        trace: Where to write the trace. By default, a new file in .flowrt/.
        trace_limit: Beyond this size the trace keeps only its newest part. By default 32MB, and
            room for what is captured.
        no_trace: Write no trace.
        trace_state: Record which attributes each action reads and writes. It slows class actors.
        log_level: The least level of event to show. `debug` shows every firing and token.
        log_json: Write each line of standard error as a JSON object.
        on_signal: On Ctrl-C or SIGTERM, stop at once, or end the sources and let the rest finish.
        watch: Show each actor's rate, utilization and input while the run goes on.
        capture: Keep this actor's tokens in the trace, for `flowrt replay`. May be repeated.
        no_native: Run native actors as plain Python.
    """
    if app is None:
        return parser.show_help(command, was_asked_for=help)
    if help:
        _show_help(app)
        return 0
    if trace and no_trace:
        raise InputError("--trace and --no-trace contradict each other. Leave one out.")

    limit = None if trace_limit is None else parser.size_in_bytes("--trace-limit", trace_limit)
    followed = plans.read(plan) if plan else None
    console = events.Console(log_level, as_json=log_json)
    events.default = events.Scope(console)
    # Those that an app may well have too.
    flags = {"lanes": lanes, "plan": plan, "device": device, "trace": trace, "watch": watch}
    with events.scoped(events.default):
        network = loading.build(app, arguments, [name for name in flags if flags[name]])
    with events.scoped(events.default), connected(ray or False) as cluster:
        job = Run(
            network,
            lanes=lanes,
            trace=trace or not no_trace,
            trace_limit=limit,
            console=console,
            capture=capture or (),
            native=not no_native,
            trace_state=trace_state,
            device=device,
            plan=followed,
            cluster=cluster,
        )
        status = _carry_out(job, on_signal, watch=watch, is_named=trace is not None)
        if capture and job.trace and console.shows("info"):
            report.say(f"Replay: {_replay_command(job, capture[0], app, arguments)}", level="info")
    if job.left_lanes_behind:
        _leave_now(status)
    return status


def _show_help(app: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack the docstring's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    loading.command_line(app).help_print([])
    options = parser.make("run", usage="", help="", help_flags=[], group_parameters=_OPTIONS)
    options.group_arguments = Group("Arguments", show=False)
    options.default(run)
    options.help_print([])


def _carry_out(job: Run, on_signal: OnSignal, *, watch: bool, is_named: bool) -> int:
    try:
        with _displayed(job, Watch(job) if watch else None):
            result = job.run(on_signal)
        sys.stdout.flush()  # The summary must not speak of success while output can be lost.
        if not job.left_lanes_behind:
            process.flush_files()
    except (Error, KeyboardInterrupt) as error:
        status = report.failure(error)
        if job.trace and not isinstance(error, InputError | OutputError):
            report.say(f"Trace: {job.trace}", level="info")
        return status
    if not job.output_was_closed and job.console.shows("info"):
        report.say(_summary(job, result, is_named), level="info")
    return 0


@contextlib.contextmanager
def _displayed(job: Run, watch: Watch | None) -> Iterator[None]:
    display = bars.Display(job.status, watch.table if watch else None)
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not job.console.as_json:
        job.supervisor.on_tick, job.debugger.make_way = display.draw, display.hide
    elif watch:
        job.supervisor.on_tick = watch.tell
    try:
        yield
    finally:
        display.hide()


def _summary(job: Run, result: Result, is_named: bool) -> str:
    took = f"{plural(result.firings, 'firing')} in {seconds(result.wall_s)}"
    lines = [*result.summary, f"{took} on {plural(job.lane_count, 'lane')}"]
    if job.writer.was_trimmed:
        lines += ["The trace has only the newest part of the run. --trace-limit keeps more."]
    if result.trace:
        argument = f" {shlex.quote(str(result.trace))}" if is_named else ""
        lines += [f"Trace: {result.trace}", f"Next:  flowrt profile{argument}"]
    return "\n".join(lines)


def _replay_command(job: Run, captured: str, app: str, arguments: tuple[str, ...]) -> str:
    found = [node for node in job.topology.nodes if is_part_of(node.name, captured)]
    actor = next((node for node in found if node.vertex.replica is not None), found[0]).name
    words = ["flowrt", "replay", str(job.trace), actor, "--app", app]
    return shlex.join([*words, "--", *arguments] if arguments else words)


def _leave_now(status: int) -> None:
    """An ordinary exit would abort if the stuck lane is inside a read of standard input."""
    flusher = threading.Thread(target=_flush_quietly, daemon=True)
    flusher.start()  # The stuck lane may hold standard output's lock.
    flusher.join(0.1)
    os._exit(status)


def _flush_quietly() -> None:
    with contextlib.suppress(OSError, OutputError):
        sys.stdout.flush()
        process.flush_files()
