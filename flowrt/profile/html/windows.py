"""Choosing the stretches of a long run in which the page holds every firing."""

from collections.abc import Sequence

import numpy as np

from flowrt.trace.history import History

Window = tuple[int, int]

#: How many stretches lie at even steps from the run's start to its end.
_EVENLY_SPACED = 6
#: Time is looked at in steps: the finer, the fewer actors there are.
_LOOKS, _FINEST, _COARSEST = 20_000_000, 1 << 16, 1 << 10


def choose(
    history: History, extent: Window, detail: int, landmarks: Sequence[int], detail_at: int | None
) -> list[Window]:
    """Stretches, in order and apart, with about `detail` firings and spans in all."""
    if sum(actor.fired + len(actor.spans.end) for actor in history.actors) <= detail:
        return [extent]
    steps = np.clip(_LOOKS // len(history.actors), _COARSEST, _FINEST)
    times = np.linspace(*extent, steps).round().astype(np.int64)
    passed = np.zeros_like(times)
    for actor in history.actors:
        passed += actor.ended_by(times) + actor.spans.end.searchsorted(times, side="right")

    centres = [*landmarks, *np.linspace(*extent, _EVENLY_SPACED)]
    wishes = [(centre, detail / len(centres)) for centre in centres]
    if detail_at is not None:
        wishes = [(detail_at, 0.75 * detail), *((centre, size / 4) for centre, size in wishes)]

    is_held = np.zeros(steps - 1, bool)
    for centre, size in wishes:
        least = np.interp(centre, times, passed) - size / 2
        least = max(passed[0], min(least, passed[-1] - size))
        is_held[passed.searchsorted(least) : passed.searchsorted(least + size, "right") - 1] = True
    borders = times[np.flatnonzero(np.diff(is_held, prepend=False, append=False))]
    return [(begin, end) for begin, end in borders.reshape(-1, 2).tolist() if begin < end]
