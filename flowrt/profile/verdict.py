"""The profile in words: how the run ended, what limited it, and what to change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flowrt.errors import ActorError, InputError
from flowrt.profile import limits, nodes
from flowrt.profile.analyses import gpu
from flowrt.profile.analyses.summary import Profile
from flowrt.profile.analyses.usage import warming_s
from flowrt.profile.simulation.advice import Advice, advice
from flowrt.profile.simulation.simulator import SATURATED, Prediction, Simulator, simulator
from flowrt.profile.simulation.stages import heaviest
from flowrt.profile.trace import Trace, position
from flowrt.text import few, plural, seconds
from flowrt.trace.history import History
from flowrt.trace.records import State

#: A replay that is further than this from the traced run is not to be trusted closely.
_FAITHFUL = 0.1
#: A slow first firing is told of from this share of the run, and this time.
_NOTABLE_WARMING, _NOTABLE_WARMING_S = 0.1, 0.02
#: A firing that a trace leaves unfinished is told of from this length.
_LONG_S = 0.5


class _Unfinished(NamedTuple):
    took_s: float
    actor: str
    firing: int

    @property
    def sentence(self) -> str:
        took = seconds(self.took_s)
        return f"At its end {self.actor} had been in firing {self.firing} for {took}."


@dataclass(frozen=True)
class Verdict:
    #: How the run ended, unless it finished; and whether this is a window, or its GPU simulated.
    ending: str | None
    headline: str
    changes: list[Advice]
    notes: list[str]
    cores: int


def verdict(trace: Trace) -> Verdict:
    history, profile = trace.history, trace.summary
    end, cores = ending(history), history.header.machine.cores
    if history.status == "deadlock":  # Speed is then beside the point.
        return Verdict(end, limits.deadlock(history), [], list(_totals(profile)), cores)
    if (stuck := _unfinished(history)) and stuck.took_s > profile.wall_s:
        headline = f"{stuck.actor} holds up this run: that firing outlasts all that ended."
        return Verdict(end, headline, [], list(_totals(profile)), cores)
    if profile.bottleneck is None or not profile.wall_s:
        return Verdict(end, "Nothing fired.", [], [], cores)
    if history.header.machine.gpu_is_simulated:  # Its Python threads would be the verdict.
        headline = "Counts and bytes are true; what would limit the run on a card is not known."
        return Verdict(end, headline, [], list(_totals(profile)), cores)
    try:
        model = simulator(history)
    except InputError as error:
        headline = limits.headline(profile, profile.bottleneck, history, None, [])
        return Verdict(end, headline, [], [str(error), *_totals(profile)], cores)
    faster, *others = advice(model)
    changes = [faster, *sorted(others, key=lambda own: own.after_s if own.gains else math.inf)]
    notes = [*_hints(model, trace), assumptions(model.as_traced), *_totals(profile)]
    trusted = model if abs(model.as_traced.replay_error) < 2 * _FAITHFUL else None
    headline = limits.headline(profile, profile.bottleneck, history, trusted, changes)
    return Verdict(end, headline, changes, notes, cores)


def ending(history: History) -> str | None:
    simulated = gpu.SIMULATED if history.header.machine.gpu_is_simulated else None
    stuck = _unfinished(history)
    sentences = _unless_finished(history), stuck and stuck.sentence, window(history), simulated
    return " ".join(filter(None, sentences)) or None


def window(history: History) -> str | None:
    if history.cut_at is None:
        return None
    first, last = history.extent
    return (
        f"This is a window on a longer run: {seconds((last - first) / 1e9)} of firings, from "
        f"{seconds(history.cut_at / 1e9)} into it. All figures are of the window."
    )


def _unless_finished(history: History) -> str | None:
    end = history.end
    if end is None:
        return "The trace is cut short, or still being written: this is the run as far as it goes."
    if end.error == ActorError.__name__:  # With no cause, so it is the engine's own.
        where = f" at {end.actor}" if end.actor else ""
        return f"The run failed{where}, as when a worker is lost or a token cannot cross to one."
    if end.status == "failed":
        where = "" if end.firing is None else f" in firing {end.firing}"
        return f"The run failed: {end.actor or 'it'} raised {end.error}{where}."
    return {
        "deadlock": "The run ended in a deadlock.",
        "interrupted": "The run was interrupted.",
    }.get(end.status)


def _unfinished(history: History) -> _Unfinished | None:
    """The longest firing that had not ended as the run was broken off. It is in no other figure."""
    under_way = []
    for actor in history.actors if history.status in ("truncated", "interrupted") else ():
        spans = actor.spans
        is_firing = np.isin(spans.state, (State.BUSY, State.AWAITING))
        if len(is_firing) and is_firing[-1]:
            since = max(spans.end[~is_firing].max(initial=spans.start[0]), *actor.rows.end[-1:], 0)
            took_s = int(spans.end[-1] - since) / 1e9
            under_way.append(_Unfinished(took_s, actor.info.name, actor.first_firing + actor.fired))
    return max((own for own in under_way if own.took_s >= _LONG_S), default=None)


def _hints(model: Simulator, trace: Trace) -> Iterator[str]:
    """What might help, or stand in the way, but that a trace cannot vouch for."""
    profile, stage = trace.summary, heaviest(model, 1)[0]
    name = profile.bottleneck or ""
    own, slowest = profile.actors[name], trace.history.actors[position(trace.history, name)]
    is_limit = own.busy_s + own.awaiting_s >= SATURATED * profile.wall_s
    if is_limit and not slowest.info.inputs and slowest.spans.cpu.sum() < 0.2e9 * own.busy_s:
        yield (
            f"{name} is a source that hardly uses the CPU. If it waits for live data, that sets "
            "the pace, and --latency tells how well the rest keep up."
        )
    if is_limit and stage.name == name and stage.may_replicate and not stage.is_worth_replicating:
        flags = f"--replicate {stage.name}=N" + f" --in-process {stage.name}" * stage.holds_gil
        yield (
            f"{stage.name} is not declared pure. If its firings are independent of each other, "
            f"{flags} tells what replicas would gain."
        )
    warming = {each.info.name: warming_s(each) for each in trace.history.actors if each.info.inputs}
    least = max(_NOTABLE_WARMING_S, _NOTABLE_WARMING * profile.wall_s)
    cold = [name for name, excess in warming.items() if excess > least]
    if cold and trace.history.cut_at is None:
        yield (
            f"The first firing of {few(cold)} took up to {seconds(max(warming.values()))} longer "
            "than any other, as when it compiles. The advice takes that for work: do it in "
            "start(), or profile a longer run."
        )
    if profile.gpu:
        yield "Predictions take each wait for the GPU to last as it did."
    if any(channel.drop for channel in model.header.channels):
        yield "Predictions assume that the same tokens are dropped."


def assumptions(prediction: Prediction) -> str:
    words = f"Predictions assume {nodes.assumed(prediction.cores, prediction.nodes)}"
    if prediction.replayed_share < 0.99:
        words += f", and replay a sample of {prediction.replayed_share:.1%} of the run"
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
