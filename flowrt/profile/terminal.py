"""The default report for a terminal: the verdict, why actors waited, and then tables."""

import heapq
from collections.abc import Iterator

from rich.cells import cell_len
from rich.filesize import decimal

from flowrt.profile import verdict
from flowrt.profile.analyses.causes import Cause
from flowrt.profile.analyses.gpu import Gpu
from flowrt.profile.analyses.summary import Profile
from flowrt.profile.analyses.usage import Usage
from flowrt.profile.simulation.advice import Advice
from flowrt.profile.trace import Source, Trace, load
from flowrt.profile.verdict import Verdict
from flowrt.text import few, from_to, listing, plural, printable, seconds
from flowrt.typeset import MOST_ROWS, paragraphs, sentence, sentences, shares, table

#: A cause that held somebody up for less of the run than this is not worth a line.
_NOTABLE = 0.05
_MOST_CAUSES = _MOST_REGIONS = 3
_DOING = {
    "busy": "being busy",
    "awaiting": "awaiting",
    "timer": "waiting for its timer",
    "queued": "waiting for its turn",
    "waking": "waiting to be woken",
}
_WAITS = {
    "token": "handing over tokens",
    "room": "handing over room",
    "lane": "changing turns",
    "actor": "between an actor's firings",
}


def report(trace: Source = None, *, width: int = 100) -> str:
    """What `flowrt profile` prints. Names are never broken, so a table may exceed `width`."""
    trace = load(trace)
    profile = trace.summary
    opening = verdict_lines(verdict.verdict(trace), width)
    notes = sentences(_notes(profile), width)
    on_gpu = _gpu(profile.gpu, width) if profile.gpu else []
    return paragraphs([opening, *on_gpu, _explanation(profile, width), *_tables(profile), notes])


def caveat(trace: Trace, width: int) -> list[str]:
    """What must come before any figure of a run that did not finish, or had no real GPU."""
    return sentence(verdict.ending(trace.history) or "", width)


def verdict_lines(judged: Verdict, width: int) -> list[str]:
    """Sentences are wrapped; the table of changes is not."""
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
        *sentences([judged.ending or "", judged.headline], width),
        *map(str.rstrip, rows),
        *[""] * bool(rows),
        *sentences([*ways, *judged.notes], width),
    ]


def _outcome(change: Advice) -> str:
    return from_to(change.before_s, change.after_s) if change.gains else "no gain"


def _gpu(gpu: Gpu, width: int) -> list[list[str]]:
    busiest = sorted(gpu.actors, key=lambda name: -(gpu.actors[name].kernel_s or 0))[:MOST_ROWS]
    shown = {name: own for name, own in gpu.actors.items() if name in busiest}
    headings = ["uploaded", "downloaded", "launches"]
    rows = [
        [name, decimal(own.uploaded_bytes), decimal(own.downloaded_bytes), f"{own.kernels:,}"]
        for name, own in shown.items()
    ]
    if gpu.utilization is None:
        return [table(["on the simulated GPU", *headings], rows, len(gpu.actors))]
    for row, own in zip(rows, shown.values(), strict=True):
        row += [seconds(t) if t else "-" for t in (own.kernel_s, own.transfer_s, own.calls_s)]
    uses = listing([f"{kind}s {share:.0%}" for kind, share in gpu.utilization.items()])
    verdicts = [f"{name}: {own.verdict}." for name, own in shown.items()]
    return [
        table(["on the GPU", *headings, "kernels", "transfers", "calls"], rows, len(gpu.actors)),
        [
            *sentence(f"{gpu.name} was busy with {uses} of the time.", width),
            *sentences(verdicts, width, "  "),
        ],
    ]


def _explanation(profile: Profile, width: int) -> list[str]:
    if not profile.wall_s:
        return []
    parts = {f"in {name}": actor.path_s for name, actor in profile.actors.items()}
    parts |= {_WAITS[kind]: waited for kind, waited in profile.path_waits_s.items()}
    lines = sentence(f"This run's own critical path is {shares(parts, profile.wall_s)}.", width)
    causes = [cause for cause in profile.causes if cause.share >= _NOTABLE][:_MOST_CAUSES]
    if causes:
        lines.append("The waits, followed back to their roots:")
    return lines + sentences(map(_blame, causes), width, "  ")


def _blame(cause: Cause) -> str:
    waiters = few(list(cause.held_up_s), 3)
    return f"{cause.actor} {_DOING[cause.doing]} held up {waiters}, {cause.share:.0%} of the time"


def _notes(profile: Profile) -> Iterator[str]:
    for region in sorted(profile.fixed_rate, key=len, reverse=True)[:_MOST_REGIONS]:
        whole = len(region) == len(profile.actors)
        yield f"{'The whole network' if whole else few(region)} fired at fixed rates."
    if small := [f"{name} ({seconds(each)})" for name, each in profile.too_small.items()]:
        yield (
            f"Firings are too small to pay for their scheduling in {few(small)}: batch tokens "
            "with take= and give=, merge actors, or try native=True."
        )
    averaged = sum(actor.averaged_firings for actor in profile.actors.values())
    if averaged > profile.firings / 2:
        yield f"Timed by their burst's average: {plural(averaged, 'brief firing')}."


def _tables(profile: Profile) -> Iterator[list[str]]:
    unit, scale, digits = ("s", 1, 2) if profile.wall_s >= 10 else ("ms", 1e3, 1)
    digits += 2 * (profile.wall_s < 0.01)
    states = ["busy", "starved", "blocked", "queued"]
    if any(actor.awaiting_s for actor in profile.actors.values()):
        states.append("awaiting")

    def time(seconds: float) -> str:
        return f"{seconds * scale:,.{digits}f}" if seconds else "-"

    def cells(usage: Usage, states: list[str]) -> list[str]:
        times = [time(getattr(usage, f"{state}_s")) for state in states]
        return [f"{usage.firings:,}", f"{usage.utilization:.0%}", *times]

    actors, lanes, channels = profile.actors, profile.lanes, profile.channels
    top = heapq.nlargest(MOST_ROWS, actors.items(), lambda i: i[1].busy_s + i[1].awaiting_s)
    places = ["node", "lane"] if any(actor.node for actor in actors.values()) else ["lane"]
    yield table(
        [f"actor (times in {unit})", *places, "firings", "use", *states, "on span"],
        [
            [name, *(str(getattr(a, own)) for own in places), *cells(a, states), time(a.critical_s)]
            for name, a in top
        ],
        len(actors),
    )
    if len(lanes) > 1:
        # A lane's waits are sums over its actors, which say nothing of the lane.
        busiest = heapq.nlargest(MOST_ROWS, lanes, lambda name: lanes[name].busy_s)
        rows = [[name, *cells(lanes[name], ["busy"])] for name in lanes if name in busiest]
        yield table(["lane", "firings", "use", "busy"], rows, len(lanes))
    shown = list(channels.items())
    if len(shown) > MOST_ROWS:
        shown = heapq.nlargest(
            MOST_ROWS, shown, lambda i: (i[1].peak / (i[1].capacity or 1), i[1].bytes)
        )
    yield table(
        ["channel", "tokens", "bytes", "peak fill"],
        [[n, f"{c.tokens:,}", decimal(c.bytes), f"{c.peak:,}/{c.capacity:,}"] for n, c in shown],
        len(channels),
    )
    dropped = {name: channel.dropped for name, channel in channels.items() if channel.dropped}
    for heading, counts in (("dropped", dropped), ("left unread", profile.leftovers)):
        yield table(["channel", heading], [[name, f"{count:,}"] for name, count in counts.items()])
