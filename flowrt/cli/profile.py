"""`flowrt profile`."""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from flowrt.cli import pairs, report
from flowrt.cli.parser import File, Flag, Seconds, shown_as
from flowrt.errors import InputError

if TYPE_CHECKING:
    from flowrt.profile.trace import Trace

_QUESTION = Parameter(group=Group.create_ordered("Questions about the run"))
_CHANGE = Parameter(group=Group.create_ordered("What if"))
#: `--latency` takes the sinks that fired most.
_MOST_SINKS = 5


def profile(
    trace: Path | None = None,
    /,
    *,
    json: Flag = False,
    html: File = None,
    detail_at: Seconds = None,
    dependencies: Annotated[str | None, shown_as("KINDS"), _QUESTION] = None,
    over_time: Annotated[Flag, _QUESTION] = False,
    latency: Annotated[Flag, _QUESTION] = False,
    latency_at: Annotated[list[str] | None, shown_as("ACTOR"), _QUESTION] = None,
    lineage: Annotated[str | None, shown_as("ACTOR:N"), _QUESTION] = None,
    speedup: Annotated[list[str] | None, shown_as("ACTOR=FACTOR"), _CHANGE] = None,
    replicate: Annotated[list[str] | None, shown_as("ACTOR=N"), _CHANGE] = None,
    capacity: Annotated[list[str] | None, shown_as("CHANNEL=N"), _CHANGE] = None,
    in_process: Annotated[list[str] | None, shown_as("ACTOR"), _CHANGE] = None,
    lanes: Annotated[int | None, shown_as("N"), _CHANGE] = None,
    cores: Annotated[int | None, shown_as("N"), _CHANGE] = None,
    nodes: Annotated[int | None, shown_as("N"), _CHANGE] = None,
    link: Annotated[str | None, shown_as("SPEED"), _CHANGE] = None,
    gpu: Annotated[str | None, shown_as("GPU"), _CHANGE] = None,
) -> None:
    """Say what limits a run, why, and what a change would gain.

    Args:
        trace: By default, the newest in .flowrt/.
        json: Print the figures as one JSON object.
        html: Also write the report to this file, as one page.
        detail_at: With --html, on a long trace: keep every firing near this time, in seconds.
        dependencies: Work, span and parallelism under these kinds of edge, with commas between:
            token, state, write-read, read-write, write-write, actor, port, room, lane or all.
        over_time: Utilization and channel fill from the start of the run to its end.
        latency: The latency and cost of each sink's firings, with the slowest explained.
        latency_at: The same at this actor. May be repeated.
        lineage: What led to this firing, or with CHANNEL:N to that token. The last is -1.
        speedup: It fires so many times as fast, as in parse=2. This and the next three may be
            repeated.
        replicate: So many replicas of it fire side by side.
        capacity: It holds N tokens. Put that in quotes; N alone is for every channel.
        in_process: This actor runs in a process of its own.
        lanes: So many lanes, with the best placement that can be found.
        cores: So many cores. By default the traced machine's, or one for each of --lanes.
        nodes: So many machines under Ray, this one included, each with --cores.
        link: Between the nodes: a bandwidth, a latency or both. By default as a run on Ray
            measured it, or else 10Gbit,200us.
        gpu: Estimate whether this GPU would pay: t4, l4, rtx4090, a100 or h100, or a file from
            `flowrt bench gpu`.
    """
    from flowrt import typeset
    from flowrt.profile import load, terminal, verdict

    if detail_at is not None and html is None:
        raise InputError("--detail-at chooses what a page holds, so it needs --html FILE.")
    change = {
        "speedup": pairs.settings("--speedup", "ACTOR=FACTOR", speedup, float),
        "replicate": pairs.settings("--replicate", "ACTOR=N", replicate, int),
        "capacity": pairs.settings("--capacity", "CHANNEL=N", capacity, int, unnamed="*"),
        "in_process": in_process or [],
        "lanes": lanes,
        "cores": cores,
        "nodes": nodes,
        "link": link,
    }
    run, width = load(trace), report.width()
    if trace is None:  # The last run may have been traced elsewhere, or not at all.
        report.say(f"Trace: {run.path}, the newest there", level="info")
    answers = [
        *_what_if(run, change, width),
        *([] if gpu is None else [_offloading(run, gpu, width)]),
        *([_course(run)] if over_time else []),
        *_questions(run, dependencies, latency, latency_at or [], lineage, width),
    ]
    if html is not None:
        from flowrt.profile.html import write_html

        write_html(run, html, detail_at=detail_at, gpu=gpu)
    if json:
        figures = _plain(run.summary) | {"verdict": _plain(verdict.verdict(run))}
        for keys, _ in answers:
            figures |= _plain(keys)
        report.show_json(figures)
    elif answers:
        blocks = [block for _, own in answers for block in own]
        report.show(typeset.paragraphs([terminal.caveat(run, width), *blocks]))
    else:
        report.show(terminal.report(run, width=width))
    if html is not None:
        report.say(f"Wrote {html}.", level="info")


#: Its keys in the JSON, and its paragraphs in a terminal.
_Answer = tuple[dict[str, Any], list[list[str]]]


def _what_if(run: "Trace", change: dict[str, Any], width: int) -> Iterator[_Answer]:
    if any(value not in (None, [], {}) for value in change.values()):
        from flowrt.profile import answers, predict

        found = predict(run, **change)
        keys = {"predicted_wall_s": found.wall_s, "prediction": found}
        yield keys, [answers.prediction(found, width)]


def _offloading(run: "Trace", gpu: str, width: int) -> _Answer:
    from flowrt.profile.offload import estimate, wording

    found = estimate(run, gpu)
    return {"offload_estimate": found}, wording.paragraphs(found, width)


def _course(run: "Trace") -> _Answer:
    from flowrt.profile import answers, over_time

    found = over_time(run)
    return {"over_time": found}, answers.course(found)


def _questions(
    run: "Trace", kinds: str | None, at_sinks: bool, at: list[str], origin: str | None, width: int
) -> Iterator[_Answer]:
    from flowrt.profile import answers
    from flowrt.profile.analyses import concurrency, outputs

    if kinds is not None:
        parallelism = concurrency.parallelism(run, kinds)
        yield {"parallelism": parallelism}, answers.parallelism(parallelism, width)
    if at_sinks or at:
        sinks = outputs.sinks(run.history)[:_MOST_SINKS] if at_sinks else []
        if not (at or sinks):
            raise InputError("No sink fired in this run. Name an actor with --latency-at.")
        found = [outputs.latency(run, name) for name in dict.fromkeys([*at, *sinks])]
        blocks = [block for own in found for block in answers.latency(own, width)]
        yield {"latency": {own.actor: own for own in found}}, blocks
    if origin is not None:
        form = "ACTOR:N or CHANNEL:N"
        lineage = outputs.lineage(run, *pairs.named("--lineage", form, origin, int, sign=":"))
        yield {"lineage": lineage}, answers.lineage(lineage, width)


def _plain(value: Any) -> Any:
    """As JSON can hold it. Fields that are too long for a repr are too long here."""
    match value:
        case float():
            return value if math.isfinite(value) else None
        case str() | int() | None:
            return value
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case range():
            return [value[0], value[-1]]
        case list() | tuple():
            return list(map(_plain, value))
    fields = dataclasses.fields(value)
    return {field.name: _plain(getattr(value, field.name)) for field in fields if field.repr}
