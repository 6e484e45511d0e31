"""The verdict's first sentence: what limited the run."""

import numpy as np

from flowrt import digraph
from flowrt.profile import nodes
from flowrt.profile.analyses import usage
from flowrt.profile.analyses.summary import Profile
from flowrt.profile.naming import original
from flowrt.profile.simulation.advice import Advice
from flowrt.profile.simulation.simulator import SATURATED, THE_GIL, Simulator, crowded
from flowrt.text import few, listing, plural
from flowrt.trace.history import ActorHistory, History
from flowrt.trace.records import State

#: A wait for less than this share of the run is not worth a mention.
_NOTABLE = 0.2
_WORTH_NAMING = 0.05
#: The rest of a loop's time goes to handing its tokens over.
_MOSTLY = 0.6


def headline(
    profile: Profile,
    bottleneck: str,
    history: History,
    model: Simulator | None,
    changes: list[Advice],
) -> str:
    """The narrowest cause that accounts for the run. `model` is None if it cannot be trusted."""
    return (
        _gpu(profile)
        # An actor that waits for the GIL or for a core counts as busy, and only a replay can tell.
        or (model and _shared(model))
        or _actor(profile, bottleneck, history)
        or nodes.headline(profile, history, model.as_traced.limit if model else None)
        or _timer(profile, history)
        or _loop(profile, history)
        or _capacity(profile, changes)
        or _lane(profile, model)
        or _nothing(profile, bottleneck, history)
    )


def deadlock(history: History) -> str:
    """Who was waiting after the last firing: those that wait for each other, if there are any."""
    waits: dict[int, tuple[int, str]] = {}
    for index, actor in enumerate(history.actors):
        spans = actor.spans
        is_stuck = (spans.state == State.STARVED) | (spans.state == State.BLOCKED)
        for at in (is_stuck & (spans.channel >= 0) & (spans.end > history.extent[1])).nonzero()[0]:
            channel = history.channels[spans.channel[at]].info
            is_starved = spans.state[at] == State.STARVED
            other, what = (channel.sender, "a token") if is_starved else (channel.receiver, "room")
            waits[index] = other, f"{actor.info.name} waits for {what} on {channel.name}"
    groups = digraph.components(waits, lambda at: {waits[at][0]} & waits.keys())
    ring = next((group for group in groups if waits[group[0]][0] in group), waits)
    return f"{few([waits[at][1] for at in ring]) or 'No actor could fire'}."


def _gpu(profile: Profile) -> str | None:
    if not (profile.gpu and (use := profile.gpu.utilization)):
        return None
    if use[kind := max(use, key=use.__getitem__)] < SATURATED:
        return None
    amounts = {
        name: {"upload": own.uploaded_bytes, "download": own.downloaded_bytes}.get(
            kind, own.kernel_s or 0
        )
        for name, own in profile.gpu.actors.items()
    }
    shares = {name: use[kind] * own / (sum(amounts.values()) or 1) for name, own in amounts.items()}
    subject = "The GPU limits" if kind == "kernel" else "Transfers limit"
    return (
        f"{subject} this run: {kind}s take {use[kind]:.0%} of the time, most of it for "
        f"{_largest(shares)}."
    )


def _shared(model: Simulator) -> str | None:
    outcome, (node, having_cores) = model.unchanged, crowded(model.model, model.unchanged)
    if model.as_traced.limit not in (THE_GIL, having_cores):
        return None
    known, shares = set(model.model.names), dict[str, float]()
    cores = model.model.node_cores[node]
    computing = outcome.computing * (model.model.node_of == node) / cores
    holding = outcome.holding * ~np.isin(model.model.lane_of, list(model.model.workers))
    times = holding if model.as_traced.limit == THE_GIL else computing
    for name, time in zip(model.model.names, times.tolist(), strict=True):
        stage = original(name, known)
        shares[stage] = shares.get(stage, 0) + time / outcome.wall
    if model.as_traced.limit == THE_GIL:
        held = outcome.gil_busy[0] / outcome.wall
        where = "" if 2 * sum(shares.values()) > held else "between firings, and in them "
        return (
            f"The GIL limits this run: it is held {held:.0%} of the time, most of it {where}by "
            f"{_largest(shares)}."
        )
    used = outcome.node_cpu[node] / cores / outcome.wall
    return (
        f"{having_cores.capitalize()} limits this run: it uses {used:.0%} "
        f"of the machine, most of it for {_largest(shares)}."
    )


def _actor(profile: Profile, name: str, history: History) -> str | None:
    actor, doing = profile.actors[name], _doing(profile, name)
    if actor.busy_s + actor.awaiting_s < SATURATED * profile.wall_s:
        return None
    if (stage := original(name, profile.actors)) != name:
        return f"{stage} limits this run: its busiest replica is {doing}."
    return f"{name} limits this run: it is {doing}{_held_up(name, profile, history)}."


def _timer(profile: Profile, history: History) -> str | None:
    def on_timer(actor: ActorHistory) -> float:
        return usage.seconds_in(State.TIMER, actor, history.extent) / profile.wall_s

    # A timer that ticks beside the real work is not on the path.
    if profile.path_waits_s.get("actor", 0) < profile.wall_s / 2:
        return None
    if (share := on_timer(pacer := max(history.actors, key=on_timer))) < 0.5:
        return None
    return f"A timer paces this run: {pacer.info.name} waits for its timer {share:.0%} of the time."


def _loop(profile: Profile, history: History) -> str | None:
    """Actors that the span goes round and round."""
    names = list(profile.actors)
    onward: dict[str, list[str]] = {name: [] for name in names}
    for channel in history.header.channels:
        if profile.channels[channel.name].crossings > 1:
            onward[names[channel.sender]].append(names[channel.receiver])
    for loop in digraph.components(names, onward.__getitem__):
        shares = {name: profile.actors[name].critical_s / profile.wall_s for name in loop}
        if len(loop) > 1 and sum(shares.values()) >= _MOSTLY:
            return (
                "A loop limits this run: each of its actors waits for a token from the one before. "
                f"The time goes to {_largest(shares)}."
            )
    return None


def _capacity(profile: Profile, changes: list[Advice]) -> str | None:
    """If more of it gains much, and more than any other change."""
    best = min(changes, key=lambda own: own.after_s, default=None)
    if not (best and best.change.capacity and best.after_s < SATURATED * best.before_s):
        return None
    shares = {name: actor.utilization for name, actor in profile.actors.items()}
    return f"Small capacities limit this run: they make {_largest(shares)} wait for each other."


def _lane(profile: Profile, model: Simulator | None) -> str | None:
    lane, busiest = max(profile.lanes.items(), key=lambda item: item[1].utilization)
    mates = {key: a.utilization for key, a in profile.actors.items() if str(a.lane) == lane}
    if not mates:
        return None
    if busiest.utilization >= SATURATED:
        return (
            f"Lane {lane} limits this run: it is busy {busiest.utilization:.0%} of the time, "
            f"most of it with {_largest(mates)}."
        )
    if model and model.unchanged.lane_busy.max() >= SATURATED * model.unchanged.wall:
        return (
            f"Lane {lane} limits this run. Its actors are busy {busiest.utilization:.0%} of the "
            f"time, most of it {_largest(mates)}, and the turns between them take the rest."
        )
    return None


def _nothing(profile: Profile, name: str, history: History) -> str:
    lane, busiest = max(profile.lanes.items(), key=lambda item: item[1].utilization)
    bursts = sum(int((actor.spans.state == State.BUSY).sum()) for actor in history.actors)
    return (
        f"No actor or lane is busy throughout: lane {lane} is the busiest, at "
        f"{busiest.utilization:.0%}, and {name} is {_doing(profile, name)}. The rest goes to lanes "
        f"waiting for each other, and to {plural(bursts, 'turn')} between actors."
    )


def _doing(profile: Profile, name: str) -> str:
    actor = profile.actors[name]
    share = (actor.busy_s + actor.awaiting_s) / profile.wall_s
    return f"{'awaiting' if actor.awaiting_s > actor.busy_s else 'busy'} {share:.0%} of the time"


def _largest(shares: dict[str, float]) -> str:
    top = sorted(shares, key=lambda name: -shares[name])[:3]
    top = [name for name in top if shares[name] >= _WORTH_NAMING] or top[:1]
    return listing([f"{name} ({shares[name]:.0%})" for name in top])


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
                waited = usage.span_seconds(waiter, history.extent)[on_it].sum()
                waits.append((waited, f", and {waiter.info.name} is {state.name.lower()} by it"))
    waited, clause = max(waits, default=(0, ""))
    return clause if waited >= _NOTABLE * profile.wall_s else ""
