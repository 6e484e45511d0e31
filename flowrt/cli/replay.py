"""`flowrt replay`."""

import dataclasses
import re
import shlex
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import trio
from cyclopts import Parameter, validators

from flowrt.cli import loading, parser, report
from flowrt.cli.parser import AppArgument, Flag, shown_as
from flowrt.errors import ActorError, InputError, suggestion
from flowrt.model.checks import checked_graph
from flowrt.model.graph import Vertex
from flowrt.text import plural, printable
from flowrt.trace import assembly, captured, events, folder
from flowrt.trace.captured import Step
from flowrt.trace.history import History

if TYPE_CHECKING:
    from flowrt.engine.debugging.replay import Outcome

DIFFERS_STATUS = 1
_MOST_SHOWN = 10

command = parser.make(
    "replay", usage="Usage: flowrt replay TRACE ACTOR --app APP [APP'S ARGUMENTS] [OPTIONS]"
)


@command.default
def replay(
    trace: Path,
    actor: str,
    /,
    *arguments: AppArgument,
    app: Annotated[str, shown_as("APP")],
    firing: Annotated[
        int | None, shown_as("N"), Parameter(validator=validators.Number(gte=0))
    ] = None,
    pdb: Flag = False,
) -> int:
    """Run one actor alone on its captured tokens, and say where its output differs.

    Args:
        trace: Of a run with --capture ACTOR. `.flowrt` stands for the newest in that folder.
        actor: Its name in the trace. That of a replicated actor stands for each replica in turn.
        arguments: The app's own, as in that run. After a `--`, everything is the app's.
        app: The app that has the actor.
        firing: Stop after this firing, and show its tokens. Those before it rebuild the state.
        pdb: Enter the debugger where the actor raises, and as the firing of --firing begins.
    """
    from bdb import BdbQuit

    path = folder.newest() if trace == folder.FOLDER else trace
    run = assembly.load(path)
    console, status = events.Console("info"), 0
    events.default = events.Scope(console, actor=actor)
    try:
        every = captured.steps(run)
        names = _meant(run, actor, every, path, firing)
        plans = {name: _steps(run, name, every[name], firing) for name in names}
        with events.scoped(events.default):
            vertices = _vertices(app, arguments, names)
        for name, steps in plans.items():
            events.default = events.Scope(console, actor=name)
            with events.scoped(events.default):
                differing = trio.run(_go_through, vertices[name], steps, run, firing, pdb)
            if firing is None:
                _sum_up(name, steps, differing)
            status = DIFFERS_STATUS if differing else status
    except BdbQuit:
        raise KeyboardInterrupt from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Run the program again.") from None
    except ActorError as error:
        status = report.failure(error)
        if pdb and error.__cause__ and error.__cause__.__traceback__:
            from pdb import post_mortem

            post_mortem(error.__cause__.__traceback__)
        return status
    return status


def _meant(
    run: History, actor: str, kept: Container[str], path: Path, firing: int | None
) -> list[str]:
    """The actor of that name, or else its replicas, as far as their tokens were `kept`."""
    names = [own.info.name for own in run.actors]
    replica = re.compile(re.escape(actor) + r"\[\d+]")
    meant = [actor] if actor in names else list(filter(replica.fullmatch, names))
    if not meant:
        raise InputError(f"{path} has no actor {actor!r}. {suggestion(actor, names)}")
    if not (meant := [name for name in meant if name in kept]):
        if run.cut_at is not None:
            raise InputError(
                f"{path} is a window on a longer run, with no tokens of {actor}. Run the app with "
                f"--capture {shlex.quote(actor)}, and a higher --trace-limit, or none."
            )
        raise InputError(
            f"{path} has no tokens of {actor}: it was not captured, or never fired. "
            f"Run the app with --capture {shlex.quote(actor)}."
        )
    if firing is not None and len(meant) > 1:
        raise InputError(
            f"Each replica of {actor} counts its own firings. With --firing, name one, such as "
            f"{shlex.quote(meant[0])}."
        )
    return meant


def _steps(run: History, actor: str, steps: list[Step], last: int | None) -> list[Step]:
    """What to do, from `start()` to firing `last`, or else as far as the run got."""
    own = next(own for own in run.actors if own.info.name == actor)
    if own.first_firing:
        raise InputError(
            f"The trace has lost the first {plural(own.first_firing, 'firing')} of {actor}, which "
            "rebuild its state. Capture again with a higher --trace-limit, or none."
        )
    fired, hooks = own.fired, {action.name: action for action in own.info.actions if action.resumes}
    ended = steps[-1].firing + (steps[-1].outputs is not None)
    if steps[0].inputs is not None or steps[0].action.name != "start":
        steps.insert(0, Step(0, hooks["start"], None, {}))
    if ended < fired:
        report.say(f"The capture stopped after {ended:,} of {fired:,} firings.", level="warning")
        if steps[-1].outputs is None:
            steps.pop()
    if last is not None and last > steps[-1].firing:
        raise InputError(f"The last captured firing of {actor} is {steps[-1].firing}, not {last}.")
    if last is not None:
        return [step for step in steps if step.firing <= last]
    end = run.end
    # An ActorError that has no cause is the death of a worker.
    failed_in_hook = end and (end.actor, end.firing) == (actor, None) and end.error != "ActorError"
    has_finished = (run.status == "finished" and ended == fired) or failed_in_hook
    if has_finished and steps[-1].action is not hooks["finish"]:
        steps.append(Step(ended, hooks["finish"], None, {}))
    return steps


def _vertices(app: str, arguments: tuple[str, ...], actors: list[str]) -> dict[str, Vertex]:
    vertices = {v.name: v for v in checked_graph(loading.build(app, arguments)).vertices}
    for actor in actors:
        if actor not in vertices:
            raise InputError(f"{app} has no actor {actor!r}. {suggestion(actor, vertices)}")
    return vertices


async def _go_through(
    vertex: Vertex, steps: list[Step], run: History, chosen: int | None, debugs: bool
) -> list[int]:
    """The numbers of the firings that differ."""
    from flowrt.engine.debugging.prompt import ActorPdb
    from flowrt.engine.debugging.replay import Replay

    alone, differing = Replay(vertex), []
    try:
        for step in steps:
            is_chosen = chosen is not None and step is steps[-1]
            if is_chosen and debugs:
                outcome = await alone.take(step, ActorPdb().enter_next_call)
            else:
                outcome = await alone.take(step)
            if step is steps[-1] and step.outputs is None and run.status != "finished":
                outcome = _unfinished(outcome, run, vertex.name)
            if outcome.differences:
                differing.append(step.firing)
            if is_chosen or (outcome.differences and len(differing) <= _MOST_SHOWN):
                _show(outcome, with_outputs=is_chosen or step.outputs is None)
    finally:
        await alone.close()
    return differing


def _unfinished(outcome: "Outcome", run: History, actor: str) -> "Outcome":
    """The run has no output to compare with: this firing failed, or was cut off."""
    end = run.end
    has_failed = end and (end.actor, end.firing) == (actor, outcome.step.firing)
    news = [f"it raised {end.error} and now does not"] if end and has_failed else []
    return dataclasses.replace(outcome, differences=news)


def _show(outcome: "Outcome", *, with_outputs: bool) -> None:
    from flowrt.engine.debugging.replay import describe

    step = outcome.step
    name = f"{step.action.name}()" if step.inputs is None else f"Firing {step.firing}"
    same = "is as recorded" if step.outputs is not None else "did not end in the run"
    lines = [f"{name} {'differs' if outcome.differences else same}:"]
    lines += [f"takes  {line}" for line in describe(step.inputs or {})]
    if with_outputs:
        lines += [f"gives  {line}" for line in describe(outcome.outputs)]
    print("\n  ".join(map(printable, [*lines, *outcome.differences])))


def _sum_up(actor: str, steps: list[Step], differing: list[int]) -> None:
    count = plural(len({step.firing for step in steps if _is_firing(step)}), "firing")
    if differing:
        verdict = f"differs in {len(set(differing)):,} of {count}, first in firing {differing[0]}"
    else:
        verdict = f"gives what was recorded, in {count}"
    print(printable(f"{actor} {verdict}."))


def _is_firing(step: Step) -> bool:
    """Not a hook that sent nothing, nor the call that found a generator to be over."""
    return bool(step.outputs) or not step.action.resumes
