"""Time: the ticks in VOP headers, which direct mode needs, and the seconds that pictures carry.

Seconds count from the start of the video, and only rise. They are the container's where it has
true ones, and otherwise follow the ticks. Where either runs backwards, as at a join of two videos,
the pictures go on at the pace they had.
"""

import math

import numpy as np

from flowrt.actors.mpeg4._parse_direct import share
from flowrt.kernels import Record, inline

CLOCK = np.dtype(
    [
        ("resolution", np.int64),  # ticks a second
        # Of the latest two references, the earlier first.
        ("whole_seconds", np.int64, (2,)),
        ("ticks", np.int64, (2,)),
        ("times", np.float64, (2,)),
        ("frame_ticks", np.int64),  # from one picture to the next, or 0 until a B-VOP tells
        ("is_running", np.bool_),
        ("has_time_code", np.bool_),
        ("period", np.float64),  # the latest time from one picture to the next
        ("tick_offset", np.float64),  # what makes a time of ticks, and of a stamp
        ("stamp_offset", np.float64),
        ("lead", np.float64),  # see `catch_up`
        ("has_lead", np.bool_),
    ],
    align=True,
)

_USUAL_PERIOD = 1 / 25
_DISTANCE_MASK = 0xFFFF  # FFmpeg's width for the time between references, and so its encoder's.


@inline
def set_time_code(clock: Record, seconds: int) -> None:
    if clock.is_running and not clock.has_time_code:  # The stream was joined after it began.
        clock.tick_offset -= seconds - clock.whole_seconds[1]
    clock.whole_seconds[1], clock.has_time_code = seconds, True


@inline
def start_clock(clock: Record) -> None:
    """Begin as if a reference at time 0 had been lost, so that B-VOPs can follow it."""
    clock.is_running, clock.period, clock.tick_offset = True, 3 * _USUAL_PERIOD, -math.inf


@inline
def time_reference(clock: Record, seconds: int, increment: int, stamp: float, trust: bool) -> float:
    """Move on to an I-, P- or S-VOP, and return its time. `trust` says that `stamp` is true."""
    clock.whole_seconds[0] = clock.whole_seconds[1]
    clock.whole_seconds[1] += seconds
    clock.ticks[0] = clock.ticks[1]
    clock.ticks[1] = clock.whole_seconds[1] * clock.resolution + increment

    own, latest, is_stamped = (
        clock.ticks[1] / clock.resolution,
        clock.times[1],
        not math.isnan(stamp),
    )
    time: float = stamp + clock.stamp_offset if is_stamped and trust else own + clock.tick_offset
    if not clock.is_running:
        time = latest = stamp if is_stamped else 0.0
        clock.is_running, clock.period = True, _USUAL_PERIOD
    elif time <= latest:
        time = latest + clock.period
    else:
        clock.period = time - latest
    clock.tick_offset = time - own
    if is_stamped and trust:
        clock.stamp_offset = time - stamp
    clock.times[0], clock.times[1] = latest, time
    return time


@inline
def catch_up(clock: Record, place: float) -> float:
    """The latest reference's time, moved on if its `place` in the file shows dropped frames.

    Xvid's ticks do not count those. A reference is stored a fixed while after the one before it
    is shown, and the first such pair tells how long.
    """
    earlier, time = clock.times[0], clock.times[1]
    if time > earlier and not math.isnan(place):
        if not clock.has_lead:
            clock.lead, clock.has_lead = place - earlier, True
        if place - clock.lead > time + clock.period / 2:
            clock.times[0] = place - clock.lead
            clock.times[1] = clock.times[0] + time - earlier
            clock.tick_offset += clock.times[1] - time
    moved: float = clock.times[1]
    return moved


@inline
def _frames(clock: Record, ticks: int) -> int:
    return int((ticks + clock.frame_ticks // 2) // clock.frame_ticks)


@inline
def time_bidirectional(
    clock: Record, seconds: int, increment: int, stamp: float, trust: bool, vop: Record
) -> bool:
    """Set a B-VOP's time and distances. Returns whether it lies between its references."""
    ticks = (clock.whole_seconds[0] + seconds) * clock.resolution + increment
    whole = (clock.ticks[1] - clock.ticks[0]) & _DISTANCE_MASK
    past = (whole - (clock.ticks[1] - ticks)) & _DISTANCE_MASK
    if not 0 < past < whole:
        return False
    vop.shares[0], vop.shares[1] = share(past, whole), share(whole - past, whole)

    earlier, later = clock.times[0], clock.times[1]
    vop.time = stamp + clock.stamp_offset
    if not (trust and earlier < vop.time < later):
        vop.time = earlier + (later - earlier) * past / whole
    clock.period = later - vop.time if later > vop.time else clock.period

    # No header gives the length of a frame, so the first B-VOP is taken to follow its reference.
    clock.frame_ticks = clock.frame_ticks if clock.frame_ticks else past
    first = _frames(clock, clock.ticks[1] - whole)
    before, between = _frames(clock, ticks) - first, _frames(clock, clock.ticks[1]) - first
    is_regular = 0 < before < between <= _DISTANCE_MASK
    vop.field_distances[0] = 2 * before if is_regular else 2
    vop.field_distances[1] = 2 * between if is_regular else 4
    return bool(is_regular or not vop.interlaced)
