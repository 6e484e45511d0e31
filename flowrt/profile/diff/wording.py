"""A comparison as the terminal shows it."""

from flowrt.profile.diff import Comparison
from flowrt.profile.diff.reasons import NOTABLE, REWIRINGS
from flowrt.profile.naming import original
from flowrt.text import from_to, seconds
from flowrt.typeset import sentence

_MOST_LINES = 12


def lines(comparison: Comparison, width: int) -> list[str]:
    old, new, change = comparison.before, comparison.after, comparison.change
    times = from_to(old.wall_s, new.wall_s)
    if change is None:
        verdict = "Nothing fired in the first run"
    elif abs(change) < 0.005:
        verdict = "The run takes as long as before"
    else:
        verdict = f"The run takes {abs(change):.0%} {'longer' if change > 0 else 'less time'}"
    least = NOTABLE * max(old.wall_s, new.wall_s)
    notable = [
        reason
        for reason in comparison.reasons
        if max(abs(reason.wall_s), abs(reason.work_s)) > least or reason.kind in REWIRINGS
    ]
    rows = [("", f"{verdict}: {times}.")]
    for reason in notable[:_MOST_LINES]:
        text, has_effect = reason.text, abs(reason.wall_s) > least / 2
        if abs(reason.work_s) > max(2 * abs(reason.wall_s), least):
            text += f"; {_signed(reason.work_s)} of work, {'mostly ' * has_effect}hidden"
        effect = _signed(reason.wall_s) if has_effect else "no effect"
        rows.append((f"  {effect:>9}  ", text))
    if len(notable) > _MOST_LINES:
        rows.append(("  ", f"... and {len(notable) - _MOST_LINES:,} more, which --json gives"))
    was, now = (original(run.bottleneck or "", run.actors) for run in (old, new))
    if was and now and was != now:
        rows.append(("", f"The bottleneck was {was}, and is now {now}."))
    rows += [("", caution) for caution in comparison.cautions]
    return [line for lead, text in rows for line in _led_by(lead, text, width)]


def _led_by(lead: str, text: str, width: int) -> list[str]:
    first, *rest = sentence(text, width, indent=" " * len(lead))
    return [lead + first[len(lead) :], *rest]


def _signed(value: float) -> str:
    return ("+" if value > 0 else "-") + seconds(abs(value))
