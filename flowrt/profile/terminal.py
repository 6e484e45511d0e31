"""The profile for a terminal: the verdict, then tables."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from flowrt.profile.summary import Profile
from flowrt.profile.usage import Usage
from flowrt.profile.verdict import verdict
from flowrt.text import plural, printable, seconds
from flowrt.trace.history import History

_MOST_ROWS = 40


def show(profile: Profile, history: History, console: Console) -> None:
    for line in verdict(profile, history):
        console.print(Text(printable(line)))
    states = ["busy", "starved", "blocked", "queued"]
    if any(actor.awaiting_s for actor in profile.actors.values()):
        states.append("awaiting")

    def cells(usage: Usage) -> list[str]:
        times = [_time(getattr(usage, f"{state}_s")) for state in states]
        return [f"{usage.firings:,}", f"{usage.utilization:.0%}", *times]

    actors = sorted(profile.actors.items(), key=lambda item: -item[1].busy_s - item[1].awaiting_s)
    _table(
        console,
        ["actor", "lane", "firings", "use", *states, "critical"],
        [(name, str(a.lane), *cells(a), _time(a.critical_s)) for name, a in actors],
    )
    _table(
        console,
        ["lane", "firings", "use", *states],
        [(name, *cells(lane)) for name, lane in profile.lanes.items()],
    )
    _table(
        console,
        ["channel", "tokens", "bytes", "peak", "capacity"],
        [
            (name, f"{c.tokens:,}", decimal(c.bytes), f"{c.peak:,}", f"{c.capacity:,}")
            for name, c in profile.channels.items()
        ],
    )
    dropped = [(name, f"{c.dropped:,}") for name, c in profile.channels.items() if c.dropped]
    _table(console, ["channel", "dropped"], dropped)
    left = [(name, f"{count:,}") for name, count in profile.leftovers.items()]
    _table(console, ["channel", "left unread"], left)
    if averaged := sum(actor.averaged for actor in profile.actors.values()):
        console.print(f"\n{plural(averaged, 'brief firing')} were timed by their burst's average.")


def _time(value: float) -> str:
    return seconds(value) if value else "-"


def _table(console: Console, headings: Iterable[str], rows: Sequence[Sequence[str]]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    first, *rest = headings
    table.add_column(first, overflow="fold")
    for heading in rest:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console.print()
    console.print(table)
    if len(rows) > _MOST_ROWS:
        console.print(f"... and {plural(len(rows) - _MOST_ROWS, 'more row')}, which --json has.")
