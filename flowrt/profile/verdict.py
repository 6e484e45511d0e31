"""The profile in words: how the run ended, what limited it, and what to change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len

from flowrt.errors import InputError
from flowrt.profile import usage
from flowrt.profile.simulation.advice import GAIN, Advice, advice
from flowrt.profile.simulation.change import original
from flowrt.profile.simulation.simulator import (
    SATURATED,
    THE_GIL,
    Prediction,
    Simulator,
    having,
    simulator,
)
from flowrt.profile.simulation.stages import heaviest
from flowrt.profile.summary import Profile
from flowrt.profile.trace import Trace
from flowrt.profile.typeset import few, sentence
from flowrt.text import listing, plural, printable, seconds
from flowrt.trace.history import ActorHistory, History
from flowrt.trace.records import State

__all__ = ["Advice", "Verdict", "ending", "lines", "prediction_lines", "verdict"]

#: A wait for less than this share of the run is not worth a mention.
_NOTABLE = 0.2
_WORTH_NAMING = 0.05
#: A replay that is further than this from the traced run is not to be trusted closely.
_FAITHFUL = 0.1
_MOST_LANES_SHOWN = 8


@dataclass(frozen=True)
class Verdict:
    #: How the run ended, unless it finished.
    ending: str | None
    headline: str
    changes: list[Advice]
    notes: list[str]
    cores: int


def verdict(trace: Trace) -> Verdict:
    history, profile = trace.history, trace.summary
    end, cores = ending(history), history.header.machine.cores
    if profile.bottleneck is None or not profile.wall_s:
        return Verdict(end, "Nothing fired.", [], [], cores)
    try:
        model = simulator(history)
    except InputError as error:
        headline = _headline(profile, profile.bottleneck, history, None)
        return Verdict(end, headline, [], [str(error), *_totals(profile)], cores)
    changes = advice(model)
    notes = [*_hints(model), _assumptions(model.as_traced), *_totals(profile)]
    is_faithful = abs(model.as_traced.replay_error) < 2 * _FAITHFUL
    headline = _headline(profile, profile.bottleneck, history, model if is_faithful else None)
    return Verdict(end, headline, changes, notes, cores)


def lines(judged: Verdict, width: int) -> list[str]:
    """For a terminal. Sentences are wrapped; the table of changes is not."""
    table = [(printable(own.label), _outcome(own), printable(own.remark)) for own in judged.changes]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    rows = [
        "  "
        + "   ".join(
            cell + " " * (most - cell_len(cell)) for cell, most in zip(row, widths, strict=True)
        )
        for row in table
    ]
    ways = [f"For {own.label}: {own.how}" for own in judged.changes if own.how]
    return [
        *_wrapped([judged.ending or "", judged.headline], width),
        *map(str.rstrip, rows),
        *[""] * bool(rows),
        *_wrapped([*ways, *judged.notes], width),
    ]


def prediction_lines(prediction: Prediction, width: int) -> list[str]:
    before, after = prediction.before_s, prediction.wall_s
    if after == math.inf:
        return _wrapped(["With that change the run would deadlock."], width)
    effect = "no gain"
    if after < (1 - GAIN / 5) * before:
        effect = f"{before / max(after, 1e-9):,.2f} times as fast"
    elif after > (1 + GAIN / 5) * before:
        effect = f"{after / before:,.2f} times as long"
    then = f" Then {prediction.limit} limits it." if prediction.limit else ""
    by_lane: list[list[str]] = [[] for _ in range(prediction.lanes)]
    for name, lane in prediction.placement.items():
        by_lane[lane].append(name)
    seats = [f"  lane {lane}: {few(names)}" for lane, names in enumerate(by_lane)]
    if len(seats) > _MOST_LANES_SHOWN:
        seats[_MOST_LANES_SHOWN - 1 :] = ["  --json has the other lanes."]
    opening = (
        f"Predicted: {_from_to(before, after)} on {plural(prediction.lanes, 'lane')}, {effect}."
    )
    return _wrapped([opening + then, *seats * (len(seats) > 1), _assumptions(prediction)], width)


def _wrapped(sentences: list[str], width: int) -> list[str]:
    return [line for text in sentences for line in sentence(text, width)]


def _outcome(change: Advice) -> str:
    return _from_to(change.before_s, change.after_s) if change.gains else "no gain"


def _from_to(before: float, after: float) -> str:
    return f"{seconds(before)} -> {seconds(after)}"


def ending(history: History) -> str | None:
    end = history.end
    if end is None:
        return "The trace is cut short, or still being written: this is the run as far as it goes."
    if end.status == "failed":
        where = "" if end.firing is None else f" in firing {end.firing}"
        return f"The run failed: {end.actor or 'it'} raised {end.error}{where}."
    return {
        "deadlock": "The run ended in a deadlock.",
        "interrupted": "The run was interrupted.",
    }.get(end.status)


def _headline(profile: Profile, name: str, history: History, model: Simulator | None) -> str:
    actor = profile.actors[name]
    share = (actor.busy_s + actor.awaiting_s) / profile.wall_s
    doing = f"{'awaiting' if actor.awaiting_s > actor.busy_s else 'busy'} {share:.0%} of the time"
    lane, busiest = max(profile.lanes.items(), key=lambda item: item[1].utilization)
    # An actor that waits for the GIL or for a core counts as busy, and only a replay can tell.
    if model and (shared := _shared_limit(model)):
        return shared
    if share >= SATURATED:
        if (stage := original(name, profile.actors)) != name:
            return f"{stage} limits this run: its busiest replica is {doing}."
        return f"{name} limits this run: it is {doing}{_held_up(name, profile, history)}."
    mates = {key: a.utilization for key, a in profile.actors.items() if str(a.lane) == lane}
    if busiest.utilization >= SATURATED and mates:
        return (
            f"Lane {lane} limits this run: it is busy {busiest.utilization:.0%} of the time, "
            f"most of it with {_largest(mates)}."
        )
    if model and model.unchanged.lane_busy.max() >= SATURATED * model.unchanged.wall and mates:
        return (
            f"Lane {lane} limits this run. Its actors are busy {busiest.utilization:.0%} of the "
            f"time, most of it {_largest(mates)}, and the turns between them take the rest."
        )
    return (
        f"No actor or lane is busy throughout: lane {lane} is the busiest, at "
        f"{busiest.utilization:.0%}, and {name} is {doing}. {_idleness(profile, history)}"
    )


def _shared_limit(model: Simulator) -> str | None:
    outcome, cores = model.unchanged, model.model.cores
    if model.as_traced.limit not in (THE_GIL, having(cores)):
        return None
    known, shares = set(model.model.names), dict[str, float]()
    times = outcome.holding if model.as_traced.limit == THE_GIL else outcome.computing / cores
    for name, time in zip(model.model.names, times.tolist(), strict=True):
        stage = original(name, known)
        shares[stage] = shares.get(stage, 0) + time / outcome.wall
    if model.as_traced.limit == THE_GIL:
        held = outcome.gil_busy[0] / outcome.wall
        return (
            f"The GIL limits this run: it is held {held:.0%} of the time, most of it by "
            f"{_largest(shares)}."
        )
    used = outcome.cpu / cores / outcome.wall
    return (
        f"Having {plural(cores, 'core')} limits this run: it uses {used:.0%} "
        f"of the machine, most of it for {_largest(shares)}."
    )


def _largest(shares: dict[str, float]) -> str:
    top = sorted(shares, key=lambda name: -shares[name])[:3]
    top = [name for name in top if shares[name] >= _WORTH_NAMING] or top[:1]
    return listing([f"{name} ({shares[name]:.0%})" for name in top])


def _idleness(profile: Profile, history: History) -> str:
    def on_timer(actor: ActorHistory) -> float:
        seconds = usage.span_seconds(actor, history.window)[actor.spans.state == State.TIMER]
        return float(seconds.sum()) / profile.wall_s

    if on_timer(pacer := max(history.actors, key=on_timer)) > 0.5:
        return f"{pacer.info.name} waits for its timer {on_timer(pacer):.0%} of the time."
    bursts = sum(int((actor.spans.state == State.BUSY).sum()) for actor in history.actors)
    return (
        f"The rest goes to lanes waiting for each other, and to {plural(bursts, 'turn')} between "
        "actors. Larger tokens and capacities mean fewer of both."
    )


def _held_up(name: str, profile: Profile, history: History) -> str:
    """A clause about the neighbour that waited longest for `name`."""
    waits = []
    for index, channel in enumerate(history.channels):
        for cause, waiter, state in (
            (channel.sender, channel.receiver, State.STARVED),
            (channel.receiver, channel.sender, State.BLOCKED),
        ):
            if cause.info.name == name and waiter is not cause:
                spans = waiter.spans
                on_it = (spans.channel == index) & (spans.state == state)
                waited = usage.span_seconds(waiter, history.window)[on_it].sum()
                waits.append((waited, f", and {waiter.info.name} is {state.name.lower()} by it"))
    waited, clause = max(waits, default=(0, ""))
    return clause if waited >= _NOTABLE * profile.wall_s else ""


def _hints(model: Simulator) -> Iterator[str]:
    """What might help, but that a trace cannot vouch for."""
    stage = heaviest(model, 1)[0]
    if (
        stage.may_replicate
        and not stage.is_worth_replicating
        and model.as_traced.limit == stage.name
    ):
        flags = f"--replicate {stage.name}=N" + f" --in-process {stage.name}" * stage.holds_gil
        yield (
            f"{stage.name} is not declared pure. If its firings are independent of each other, "
            f"{flags} tells what replicas would gain."
        )
    if any(channel.drop for channel in model.header.channels):
        yield "Predictions assume that the same tokens are dropped."


def _assumptions(prediction: Prediction) -> str:
    words = f"Predictions assume {plural(prediction.cores, 'core')}"
    if prediction.simulated < 0.99:
        words += f", and replay a sample of {prediction.simulated:.1%} of the run"
    if abs(error := prediction.replay_error) > _FAITHFUL:
        words += (
            f". They are rough: a replay with no change is {abs(error):.0%} "
            f"{'slower' if error > 0 else 'faster'} than this run was"
        )
    return f"{words}."


def _totals(profile: Profile) -> Iterator[str]:
    yield (
        f"{plural(profile.firings, 'firing')} and {plural(profile.tokens, 'token')} in "
        f"{seconds(profile.wall_s)} on {plural(len(profile.lanes), 'lane')}."
    )
    parallelism = profile.work_s / profile.span_s if profile.span_s else 1
    yield (
        f"Work is {seconds(profile.work_s)} and the span, its longest chain, is "
        f"{seconds(profile.span_s)}: a parallelism of {parallelism:.1f}."
    )
    if profile.dataflow_span_s < 0.95 * profile.span_s:
        yield (
            f"If pure actors fired side by side, the span would be "
            f"{seconds(profile.dataflow_span_s)}."
        )
