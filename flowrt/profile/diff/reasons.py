"""Sharing out the difference between two runs' times.

An actor's added work counts for as much of it as lay on the path that the run really took, and work
that it shed for as much as had lain there. So an actor that got dearer in the shadow of another is
named, and not blamed. The path's gaps are waiting, and the rest is a change in what overlapped.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from flowrt.profile.diff.figures import ActorFigures, RunFigures
from flowrt.profile.naming import helpers, original
from flowrt.profile.simulation.changeable import settable
from flowrt.profile.trace import Trace
from flowrt.text import from_to, listing, plural

Kind = Literal["firings", "cost", "waiting", "added", "removed", "replicas", "placement", "overlap"]

#: A smaller share of a run's time is not worth a word.
NOTABLE = 0.02
#: These are named even if they have no effect.
REWIRINGS = ("added", "removed", "replicas")
_MOST_NAMES = 3


@dataclass(frozen=True)
class Reason:
    kind: Kind
    actor: str | None
    #: What it added to the run's time, and to the time of the firings.
    wall_s: float
    work_s: float
    text: str


def explain(before: Trace, after: Trace, old: RunFigures, new: RunFigures) -> list[Reason]:
    reasons = _of_stages(_stages(old), _stages(new))
    waiting = _waiting(before, after)

    def rest() -> float:
        return new.wall_s - old.wall_s - sum(reason.wall_s for reason in (*reasons, waiting))

    resized = _resized(before, after)
    if not resized and (replicated := [r for r in reasons if r.kind == "replicas"]):
        # Replicas do the same work, so their whole effect is on what overlaps.
        most = max(replicated, key=lambda reason: abs(reason.work_s))
        reasons[reasons.index(most)] = replace(most, wall_s=most.wall_s + rest())
    elif not resized and _overlap(old, new, rest(), resized).kind != "placement":
        reasons = _less_slack(reasons, rest())
    reasons = [*reasons, waiting, _overlap(old, new, rest(), resized)]
    reasons = [replace(r, wall_s=round(r.wall_s, 9), work_s=round(r.work_s, 9)) for r in reasons]
    reasons.sort(key=lambda reason: (abs(reason.wall_s), abs(reason.work_s)), reverse=True)
    return [r for r in reasons if r.wall_s or r.work_s or r.kind in REWIRINGS]


def _stages(run: RunFigures) -> dict[str, list[ActorFigures]]:
    """Each actor as its author names it, with its replicas."""
    stages: dict[str, list[ActorFigures]] = {}
    for name, own in run.actors.items():
        stages.setdefault(original(name, run.actors), []).append(own)
    return stages


def _of_stages(
    old: dict[str, list[ActorFigures]], new: dict[str, list[ActorFigures]]
) -> list[Reason]:
    reasons = [
        reason
        for name in old | new
        for reason in _of_actor(name, _together(old.get(name)), _together(new.get(name)))
    ]
    for name, before in old.items():
        if (was := len(before)) != (now := len(new.get(name, before))):
            # That is one change, though it may add a dealer and a merger.
            parts = (name, *helpers(name))
            own = [reason for reason in reasons if reason.actor in parts]
            wall_s, work_s = sum(r.wall_s for r in own), sum(r.work_s for r in own)
            text = f"{name} has {'more' if now > was else 'fewer'} replicas: {was} -> {now}"
            reasons = [reason for reason in reasons if reason.actor not in parts]
            reasons.append(Reason("replicas", name, wall_s, work_s, text))
    return reasons


def _together(replicas: list[ActorFigures] | None) -> ActorFigures | None:
    if not replicas:
        return None
    totals = {key: sum(vars(own)[key] for own in replicas) for key in vars(replicas[0])}
    return ActorFigures(**totals | {"lane": replicas[0].lane})


def _less_slack(reasons: list[Reason], rest_s: float) -> list[Reason]:
    """An actor that became the bottleneck, or ceased to be it, had slack for some of its change."""
    overstated = sum(reason.wall_s for reason in reasons if reason.wall_s * rest_s < 0)
    kept = max(1 + rest_s / overstated, 0) if overstated else 1
    return [replace(r, wall_s=r.wall_s * kept) if r.wall_s * rest_s < 0 else r for r in reasons]


def _of_actor(name: str, old: ActorFigures | None, new: ActorFigures | None) -> Iterator[Reason]:
    if not (old and new):
        own, sign = (new, 1) if new else (old, -1)
        assert own is not None
        kind: Kind = "added" if new else "removed"
        text = f"{name} was {kind}, with {plural(own.firings, 'firing')}"
        yield Reason(kind, name, sign * own.on_path(own.work_s), sign * own.work_s, text)
        return

    def reason(kind: Kind, work_s: float, text: str) -> Reason:
        wall_s = (new if new.work_s > old.work_s else old).on_path(work_s)
        return Reason(kind, name, wall_s, work_s, f"{name} {text}")

    both_fired = bool(old.firings and new.firings)
    more = new.firings - old.firings
    yield reason(
        "firings",
        more * old.work_s / old.firings if both_fired else new.work_s - old.work_s,
        f"fires {'more' if more > 0 else 'less'} often: {old.firings:,} -> {new.firings:,} times",
    )
    if not both_fired:
        return
    was, now = old.busy_s / old.firings, new.busy_s / new.firings
    text = f"has {'dearer' if now > was else 'cheaper'} firings: {from_to(was, now)} each"
    yield reason("cost", (now - was) * new.firings, text + _why_dearer(old, new) * (now > was))
    was, now = old.awaiting_s / old.firings, new.awaiting_s / new.firings
    text = f"awaits {'longer' if now > was else 'less'} in its firings: {from_to(was, now)} each"
    yield reason("waiting", (now - was) * new.firings, text)


def _why_dearer(old: ActorFigures, new: ActorFigures) -> str:
    scale = new.firings / old.firings
    if new.cpu_s - old.cpu_s * scale < (new.busy_s - old.busy_s * scale) / 2:
        return ", mostly off the CPU"
    if new.taken_bytes > 1.2 * old.taken_bytes * scale > 0:
        return f", on {new.taken_bytes / (old.taken_bytes * scale):.1f} times as many bytes"
    return ""


def _waiting(before: Trace, after: Trace) -> Reason:
    was, now = (
        max(t.summary.wall_s - float(sum(t.real_path.by_actor)), 0) for t in (before, after)
    )
    text = f"{'more' if now > was else 'less'} waiting between firings"
    text += f": {from_to(was, now)}"
    waits: dict[str, float] = {}
    for trace, sign in ((before, -1), (after, 1)):
        for link, (_, gap_s) in trace.real_path.waits.items():
            words = _waited_for(link.kind, link.channel, trace)
            waits[words] = waits.get(words, 0) + sign * gap_s / ((now - was) or 1)
    if waits and max(waits.values()) > 0.5:
        text += f", mostly {max(waits, key=waits.__getitem__)}"
    return Reason("waiting", None, now - was, 0, text)


def _waited_for(kind: str, channel: int, trace: Trace) -> str:
    if kind in ("token", "room"):
        name = trace.history.channels[channel].info.name
        return f"to wake up for {'tokens' if kind == 'token' else 'room'} on {name}"
    return "as actors take turns" if kind == "lane" else "between an actor's own firings"


def _overlap(old: RunFigures, new: RunFigures, wall_s: float, resized: list[str]) -> Reason:
    text = f"{'less' if wall_s > 0 else 'more'} of the work overlaps"
    common = old.actors.keys() & new.actors.keys()
    was, now = (len({run.actors[name].lane for name in common}) for run in (old, new))
    facts = [f"{was} -> {plural(now, 'lane')}"] if (was - now) * wall_s > 0 else []
    facts += _regrouped(old, new) if wall_s > 0 else _regrouped(new, old, "no longer")
    kind: Kind = "placement" if facts else "overlap"
    facts += resized[:_MOST_NAMES]
    return Reason(kind, None, wall_s, 0, f"{text}: {'; '.join(facts)}" if facts else text)


def _regrouped(apart: RunFigures, together: RunFigures, when: str = "now") -> list[str]:
    """The busiest actors that share a lane in one run and not in the other."""
    #: For each lane of `together`, its busiest actor from each lane of `apart`.
    mixed: dict[int, dict[int, str]] = {}
    for name, own in sorted(together.actors.items(), key=lambda pair: -pair[1].busy_s):
        if name in apart.actors and own.busy_s > NOTABLE * together.wall_s:
            mixed.setdefault(own.lane, {}).setdefault(apart.actors[name].lane, name)
    groups = (list(group.values())[:_MOST_NAMES] for group in mixed.values() if len(group) > 1)
    return [f"{listing(names)} {when} share a lane" for names in groups][:_MOST_NAMES]


def _resized(before: Trace, after: Trace) -> list[str]:
    old = {channel.name: channel for channel in before.history.header.channels}
    header = after.history.header
    return [
        f"{new.name} holds {was.capacity:,} -> {new.capacity:,}"
        for new in (header.channels[at] for at in settable(header))
        if (was := old.get(new.name)) and was.capacity != new.capacity
    ]
