"""The profile for a terminal: the verdict, then tables."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.filesize import decimal

from flowrt.profile.summary import Profile
from flowrt.profile.usage import Usage
from flowrt.profile.verdict import verdict
from flowrt.text import plural, printable
from flowrt.trace.history import History

_MOST_ROWS = 40


def report(profile: Profile, history: History, width: int) -> str:
    """Sentences are wrapped to `width`. Names are never broken, so a table may be wider."""
    sentences = [printable(sentence) for sentence in verdict(profile, history)]
    lines = [
        line
        for sentence in sentences
        for line in textwrap.wrap(sentence, width, subsequent_indent="  ", break_on_hyphens=False)
    ]
    for headings, rows in _tables(profile):
        if rows:
            lines += ["", *_layout(headings, rows)]
    if averaged := sum(actor.averaged for actor in profile.actors.values()):
        lines += ["", f"Timed by their burst's average: {plural(averaged, 'brief firing')}."]
    return "\n".join(lines)


def _tables(profile: Profile) -> Iterator[tuple[list[str], list[list[str]]]]:
    unit, scale, digits = ("s", 1, 2) if profile.wall_s >= 10 else ("ms", 1e3, 1)
    digits += 2 * (profile.wall_s < 0.01)
    states = ["busy", "starved", "blocked", "queued"]
    if any(actor.awaiting_s for actor in profile.actors.values()):
        states.append("awaiting")

    def time(seconds: float) -> str:
        return f"{seconds * scale:,.{digits}f}" if seconds else "-"

    def cells(usage: Usage) -> list[str]:
        times = [time(getattr(usage, f"{state}_s")) for state in states]
        return [f"{usage.firings:,}", f"{usage.utilization:.0%}", *times]

    actors = sorted(profile.actors.items(), key=lambda item: -item[1].busy_s - item[1].awaiting_s)
    yield (
        [f"actor (times in {unit})", "lane", "firings", "use", *states, "critical"],
        [[name, str(a.lane), *cells(a), time(a.critical_s)] for name, a in actors],
    )
    yield (
        ["lane", "firings", "use", *states],
        [[name, *cells(lane)] for name, lane in profile.lanes.items()],
    )
    channels = profile.channels.items()
    yield (
        ["channel", "tokens", "bytes", "peak fill"],
        [
            [name, f"{c.tokens:,}", decimal(c.bytes), f"{c.peak:,}/{c.capacity:,}"]
            for name, c in channels
        ],
    )
    yield ["channel", "dropped"], [[name, f"{c.dropped:,}"] for name, c in channels if c.dropped]
    yield ["channel", "left unread"], [[n, f"{count:,}"] for n, count in profile.leftovers.items()]


def _layout(headings: list[str], rows: Sequence[list[str]]) -> Iterator[str]:
    table = [headings, *(list(map(printable, row)) for row in rows[:_MOST_ROWS])]
    first, *widths = (max(map(cell_len, column)) for column in zip(*table, strict=True))
    for name, *figures in table:
        padded = name + " " * (first - cell_len(name))
        yield "  ".join([padded, *map(str.rjust, figures, widths)])
    if len(rows) > _MOST_ROWS:
        yield f"... and {plural(len(rows) - _MOST_ROWS, 'more row')}, which --json has."
