"""`flowrt tune`."""

import math
import shlex
import signal
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from flowrt import files, plans
from flowrt.cli import loading, parser, report
from flowrt.cli.parser import AppArgument, File, Flag, Help, shown_as
from flowrt.engine.devices.choice import Choice, what_is_missing
from flowrt.errors import InputError
from flowrt.plans import MOST_LANES
from flowrt.trace.reader import is_trace

if TYPE_CHECKING:
    from flowrt.profile.offload import Device
    from flowrt.profile.tuning.search import Bounds
    from flowrt.profile.tuning.tuner import Tuned

command = parser.for_an_app("tune", "APP|TRACE")


@command.default
def tune(
    app: str | None = None,
    /,
    *arguments: AppArgument,
    save_plan: File = None,
    lanes: Annotated[
        int | None, shown_as("N"), Parameter(validator=validators.Number(gte=1, lte=MOST_LANES))
    ] = None,
    memory: Annotated[str | None, shown_as("SIZE")] = None,
    time_limit: Annotated[
        float, shown_as("SECONDS"), Parameter(validator=validators.Number(gt=0, lte=1e6))
    ] = 60,
    plan: File = None,
    device: Choice | None = None,
    gpu: Annotated[str | None, shown_as("GPU")] = None,
    ray: parser.Ray = None,
    nodes: parser.Count = None,
    cores: parser.Count = None,
    link: Annotated[str | None, shown_as("SPEED")] = None,
    json: Flag = False,
    help: Help = False,
) -> int:
    """Find a plan that makes an app faster, and prove it by running the app many times.

    Args:
        app: An app; or a trace, from which it predicts and runs nothing. By default, the newest.
        arguments: The app's own. After a `--`, everything is the app's.
        save_plan: Write the plan to this file, for `flowrt run --plan`. Otherwise it is shown.
        lanes: At most so many threads, and as many processes.
        memory: The most that the channels may hold, such as 64MB.
        time_limit: How long tuning may take.
        plan: Begin from this plan.
        device: Where actors run that have a choice. By default the GPU is tried, if there is one.
        gpu: The card to estimate for, as for `flowrt profile --gpu`.
        ray: Run the app on Ray, as `flowrt run` does, and plan for that cluster.
        nodes: From a trace, plan for so many machines under Ray, this one included.
        cores: From a trace, plan for so many cores on each machine.
        link: From a trace, plan for this between the nodes, such as 10Gbit,200us.
        json: Print the figures as one JSON object.
    """
    if help:
        return parser.show_help(command, was_asked_for=True)
    deadline = time.monotonic() + time_limit
    from flowrt.profile import load, offload, verdict
    from flowrt.profile.simulation import Change
    from flowrt.profile.tuning import tuner, wording
    from flowrt.profile.tuning.search import Bounds

    most_bytes = math.inf if memory is None else parser.size_in_bytes("--memory", memory)
    machine = Change(cores=cores, nodes=nodes, link=link)
    bounds, card = Bounds(lanes, most_bytes, machine), offload.describe(gpu) if gpu else None
    if save_plan:
        _check_target(save_plan)
    if app is None or Path(app).suffix == ".trace" or is_trace(Path(app)):
        if extra := repr(arguments[0]) if arguments else _given(plan=plan, device=device, ray=ray):
            hint = " --save-plan names the plan's file." * extra.startswith("'--output")
            raise InputError(f"{extra} is for an app. From a trace, nothing is run.{hint}")
        trace = load(app)
        if window := verdict.window(trace.history):
            report.say(f"{window} The rest of the run may need other capacities.", level="warning")
        tuned, app = tuner.from_trace(trace, bounds, deadline, card), "APP"
    else:
        if extra := _given(nodes=nodes, cores=cores, link=link):
            raise InputError(f"{extra} is for a trace. Run the app once, and tune its trace.")
        loading.find(app)
        given = plans.read(plan) if plan else None
        _tell(f"{app} will be run many times, side effects included, for up to {time_limit:g} s.")
        tuned = _by_running(app, arguments, given, device, ray, card, bounds, deadline)

    options = [*_on_ray(ray, tuned), "--plan", str(save_plan or "FILE")]
    run = shlex.join(["flowrt", "run", app, *options])
    # Not the arguments themselves: a plan goes into traces, which get shared.
    text = wording.plan_file(tuned, run + " -- ARGUMENTS" * bool(arguments))
    if tuned.is_undecided:  # The file may hold a better plan than the default.
        text, save_plan = wording.plan_so_far(tuned), None
    if save_plan:
        with files.replacing(save_plan, text=True) as file:
            file.write(text)
    if json:
        report.show_json(wording.figures(tuned))
    else:
        report.show(
            wording.report(tuned, report.width()) + ("" if save_plan else f"\n\n{text[:-1]}")
        )
    if save_plan:
        _tell(f"Wrote {save_plan}.\nNext:  {run} {shlex.join(_as_own(arguments))}".rstrip())
    if tuned.was_interrupted:
        raise KeyboardInterrupt
    return 0


def _by_running(
    app: str,
    arguments: tuple[str, ...],
    given: plans.Plan | None,
    device: Choice | None,
    ray: str | None,
    card: "Device | None",
    bounds: "Bounds",
    deadline: float,
) -> "Tuned":
    from flowrt.cli.fresh_runs import FreshRuns
    from flowrt.profile.tuning import tuner

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # So the app is stopped too.
    try:
        with tempfile.TemporaryDirectory(prefix="flowrt-tune-") as folder:
            options = [f"--device={device}"] * bool(device) + [f"--ray={ray}"] * bool(ray)
            runs = FreshRuns(app, options, arguments, Path(folder), deadline)
            return tuner.by_running(
                runs, given, bounds, lambda: None if device else card or _real_card(), _tell
            )
    finally:
        signal.signal(signal.SIGTERM, before)


def _given(**flags: object) -> str | None:
    return next((f"--{name}" for name, value in flags.items() if value is not None), None)


def _on_ray(ray: str | None, tuned: "Tuned") -> list[str]:
    if ray:
        return ["--ray"] if ray == "local" else ["--ray", ray]
    return ["--ray", "ADDRESS"] if tuned.chosen.plan.nodes else []


def _real_card() -> "Device | None":
    if what_is_missing():
        return None
    from flowrt.engine.devices import gpu
    from flowrt.profile.tuning import devices

    return None if gpu.card().is_simulated else devices.like(gpu.card().name)


def _tell(text: str) -> None:
    report.say(text, level="info")


def _as_own(arguments: tuple[str, ...]) -> tuple[str, ...]:
    return ("--", *arguments) if any(word.startswith("--") for word in arguments) else arguments


def _check_target(path: Path) -> None:
    files.check_writable(path)
    if path.is_file() and not plans.is_plan(path):
        raise InputError(f"{path} exists and is not a plan. Save to another file.")
