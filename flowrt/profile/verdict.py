"""The profile in words: how the run ended, and what limited it."""

from collections.abc import Iterator

from flowrt.profile import usage
from flowrt.profile.summary import ActorProfile, Profile
from flowrt.text import listing, plural, seconds
from flowrt.trace.history import ActorHistory, History
from flowrt.trace.records import State

#: An actor or a lane that works for this share of the run is what limits it.
_SATURATED = 0.8
#: A wait for less than this share of the run is not worth a mention.
_NOTABLE = 0.2
_WORTH_NAMING = 0.05
#: Sending a token to another process and back costs a good part of this.
_WORTH_A_PROCESS_S = 0.0005


def verdict(profile: Profile, history: History) -> Iterator[str]:
    if ending := _ending(history):
        yield ending
    if profile.bottleneck is None or not profile.wall_s:
        yield "Nothing fired."
        return
    yield from _limit(profile, profile.bottleneck, history)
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


def _ending(history: History) -> str | None:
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


def _limit(profile: Profile, name: str, history: History) -> Iterator[str]:
    actor = profile.actors[name]
    share = (actor.busy_s + actor.awaiting_s) / profile.wall_s
    doing = f"{'awaiting' if actor.awaiting_s > actor.busy_s else 'busy'} {share:.0%} of the time"
    lane, busiest = max(profile.lanes.items(), key=lambda item: item[1].utilization)
    mates = {key: a for key, a in profile.actors.items() if str(a.lane) == lane}
    top = sorted(mates, key=lambda key: -mates[key].utilization)[:3]
    top = [key for key in top if mates[key].utilization >= _WORTH_NAMING] or top[:1]
    shares = listing([f"{key} ({mates[key].utilization:.0%})" for key in top])
    if share >= _SATURATED:
        yield f"{name} limits this run: it is {doing}{_held_up(name, profile, history)}."
        yield from _advice(actor)
    elif busiest.utilization >= _SATURATED and top:
        yield (
            f"Lane {lane} limits this run: it is busy {busiest.utilization:.0%} of the time, "
            f"most of it with {shares}."
        )
        free = [key for key in top if mates[key].holds_gil is False]
        if free and len(top) > 1 and len(profile.lanes) == 1:
            yield f"More lanes would help: the GIL is released in {listing(free)}."
    else:
        yield (
            f"No actor or lane is busy throughout: lane {lane} is the busiest, at "
            f"{busiest.utilization:.0%}, and {name} is {doing}."
        )
        yield _idleness(profile, history)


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


def _advice(actor: ActorProfile) -> Iterator[str]:
    if not actor.firings:
        return
    if actor.awaiting_s > actor.busy_s or actor.holds_gil is False:
        yield "If its firings are independent, .replicated(n) runs them side by side."
    elif actor.holds_gil and actor.busy_s / actor.firings > _WORTH_A_PROCESS_S:
        yield "It holds the GIL: to use more cores, try .replicated(n).in_process()."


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
