"""Making the newest part of a run a history that stands alone.

A window begins at one time for all actors. It holds the firings that ended later, and one that was
under way then begins with the window. What lay in a channel counts as its initial tokens, and all
numbers count from the window's first, so an analysis sees a run that happened to begin there.
"""

import bisect
import dataclasses
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from flowrt.trace import chunks, records
from flowrt.trace.carry_over import CarryOver
from flowrt.trace.columns import Repeats, Spans
from flowrt.trace.firings import FiringRows, Firings
from flowrt.trace.history import ActorHistory
from flowrt.trace.records import ChannelInfo, Chunk, Record
from flowrt.trace.tally import NOBODY, offsets

#: Where the whole run cannot be had anyway, the window takes only this part of what can be read.
_SHARE = 5
#: Averages are off by a streak or so, which a few steps along each channel put right.
_STEPS_A_CHANNEL = 100
_NEVER = 2**62


def newest_records(trace: list[Record]) -> list[Record]:
    """The header and what follows it, trimmed if there are too many rows to unpack."""
    lengths = np.array([own.length if isinstance(own, Chunk) else 0 for own in trace], float)
    is_trimmed = any(isinstance(own, records.Trimmed) for own in trace)
    most = chunks.MOST_ROWS // _SHARE
    if lengths.sum() <= (most if is_trimmed else chunks.MOST_ROWS):
        return trace
    first = len(trace) - int(lengths[::-1].cumsum().searchsorted(most, side="right"))
    carry_over = CarryOver()
    for record in trace[:first]:
        carry_over.note(record)
    return [*carry_over.opening(), *trace[first:]]


def beginning(actors: list[ActorHistory], trimmed_at: int | None, settled: int) -> int | None:
    """When the window begins: later than the file does, if there are too many firings to follow.

    In a file that is cut short only some actors go on past `settled`, so that part cannot be all.
    """

    def fired_by(time: int) -> int:
        return sum(_ended_by(actor, time) for actor in actors)

    fired = sum(actor.fired for actor in actors)
    if trimmed_at is None and fired <= chunks.MOST_FIRINGS:
        return None
    least = max(fired - chunks.MOST_FIRINGS, fired_by(settled) - chunks.MOST_FIRINGS // _SHARE)
    if fired_by(earliest := trimmed_at or 0) >= least:
        return earliest
    last = max(int(actor.rows.end.max(initial=0)) for actor in actors)
    return bisect.bisect_left(range(last), least, earliest, key=fired_by)


def settled_at(packed: list[list[Chunk]], still_at: list[int]) -> int:
    """The time up to which every actor's firings are in the file."""
    known = (
        max(after.time, still)
        for own, still in zip(packed, still_at, strict=True)
        if own and (after := own[-1].after) and after.state is not None
    )
    return min(known, default=_NEVER)


def actors_from(
    time: int, actors: list[ActorHistory], channels: list[ChannelInfo], dropped: list[int]
) -> list[ActorHistory]:
    """`dropped` says how many tokens each channel had let go of by then."""
    gone = [_ended_by(actor, time) for actor in actors]
    inputs = defaultdict(list)
    for channel in zip(channels, dropped, strict=True):
        inputs[channel[0].receiver].append(channel)
    # By averaged times a token can seem to be taken before it was given. Its giver must go too.
    pending = list(zip(channels, dropped, strict=True))
    for _ in range(_STEPS_A_CHANNEL * len(channels)):
        if not pending:
            break
        info, lost = pending.pop()
        sender, receiver = actors[info.sender], actors[info.receiver]
        taken = _counted(receiver, gone[info.receiver])[0][info.input]
        last = taken + lost - info.initial - sender.first_given[info.output] - 1
        giver = int(sender.given[info.output].firing_of(np.array([max(last, 0)]))[0])
        needed = 0 if last < 0 else sender.fired if giver == NOBODY else giver + 1
        if needed > gone[info.sender]:
            gone[info.sender] = needed
            pending += inputs[info.sender]
    return [_actor_from(time, actor, first) for actor, first in zip(actors, gone, strict=True)]


def work_from(time: int, work: list[records.DeviceWork]) -> Iterator[records.DeviceWork]:
    """As with firings, a job that was under way begins with the window."""
    for own in work:
        jobs = np.array([own.queued, own.start, own.duration, own.size], np.int64)
        queued, start, duration, size = jobs[:, jobs[1] + jobs[2] > time]
        if len(size):
            yield dataclasses.replace(
                own,
                queued=np.maximum(queued, time).tolist(),
                start=np.maximum(start, time).tolist(),
                duration=np.minimum(duration, start + duration - time).tolist(),
                size=size.tolist(),
            )


def _ended_by(actor: ActorHistory, time: int) -> int:
    return int(actor.ended_by(np.array([time]))[0])


def _counted(actor: ActorHistory, firing: int) -> tuple[list[int], list[int]]:
    """For each port, the tokens that the actor had taken and given in the run before `firing`."""
    taken, given = (
        [base + int(port.before(np.array([firing]))[0]) for base, port in zip(*side, strict=True)]
        for side in ((actor.first_taken, actor.taken), (actor.first_given, actor.given))
    )
    return taken, given


def _actor_from(time: int, actor: ActorHistory, firing: int) -> ActorHistory:
    taken, given = _counted(actor, firing)
    span = int(actor.spans.end.searchsorted(time, side="right"))
    return dataclasses.replace(
        actor,
        rows=_rows_from(time, actor.rows, firing),
        sizes=[
            _sizes_from(sizes, now - before)
            for sizes, now, before in zip(actor.sizes, given, actor.first_given, strict=True)
        ],
        spans=_spans_from(time, actor.spans, span),
        span_lane=actor.span_lane[span:],
        first_firing=actor.first_firing + firing,
        first_taken=taken,
        first_given=given,
    )


def _rows_from(time: int, rows: FiringRows, firing: int) -> FiringRows:
    row = int(rows.first.searchsorted(firing, side="right")) - 1
    start, end = rows.start[row:].copy(), rows.end[row:]
    if len(start):
        start[0] = min(max(Firings(rows)[firing : firing + 1].start[0], time), end[0])
    first, gave = np.maximum(rows.first[row:] - firing, 0), [port[row:] for port in rows.gave]
    return FiringRows(first, start, end, rows.action[row:], rows.lane[row:], gave)


def _sizes_from(sizes: Repeats, token: int) -> Repeats:
    counts = np.diff(np.maximum(offsets(sizes.counts), token))
    return Repeats(sizes.values[counts > 0], counts[counts > 0])


def _spans_from(time: int, spans: Spans, first: int) -> Spans:
    start, end, cpu = np.maximum(spans.start[first:], time), spans.end[first:], spans.cpu[first:]
    share = (end - start) / np.maximum(end - spans.start[first:], 1)
    cpu = np.where(start > time, cpu, (cpu * share).astype(np.int64))
    return Spans(start, end, spans.state[first:], spans.channel[first:], cpu)
