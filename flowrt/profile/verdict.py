"""The profile in words: how the run ended, and what limited it."""

from collections.abc import Iterator

from flowrt.profile import usage
from flowrt.profile.summary import Profile
from flowrt.text import listing, plural, seconds
from flowrt.trace.history import History
from flowrt.trace.records import State

#: An actor or a lane that works for this share of the run is what limits it.
_SATURATED = 0.8
#: A wait for less than this share of the run is not worth a mention.
_NOTABLE = 0.2


def verdict(profile: Profile, history: History) -> Iterator[str]:
    if ending := _ending(history):
        yield ending
    if profile.bottleneck is None or not profile.wall_s:
        yield "Nothing fired."
        return
    yield _limit(profile, profile.bottleneck, history)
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


def _limit(profile: Profile, name: str, history: History) -> str:
    actor = profile.actors[name]
    share = (actor.busy_s + actor.awaiting_s) / profile.wall_s
    doing = f"{'awaiting' if actor.awaiting_s > actor.busy_s else 'busy'} {share:.0%} of the time"
    if share >= _SATURATED:
        return f"{name} limits this run: it is {doing}{_held_up(name, profile, history)}."
    lane, busiest = max(profile.lanes.items(), key=lambda item: item[1].utilization)
    if busiest.utilization >= _SATURATED:
        mates = {key: a.utilization for key, a in profile.actors.items() if str(a.lane) == lane}
        top = sorted(mates, key=mates.__getitem__, reverse=True)[:3]
        return (
            f"Lane {lane} limits this run: it is busy {busiest.utilization:.0%} of the time, "
            f"most of it with {listing([f'{key} ({mates[key]:.0%})' for key in top])}."
        )
    return (
        f"No actor or lane is busy throughout: the rest of the time goes to waiting and to "
        f"switching between actors. The busiest is {name}, {doing}."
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
