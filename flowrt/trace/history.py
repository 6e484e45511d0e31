"""A whole trace in memory: each actor's firings and spans, and the tokens between them."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from flowrt.errors import InputError
from flowrt.trace import columns, reader, records
from flowrt.trace.columns import Column, Repeats, Rows, Spans
from flowrt.trace.records import ActorInfo, ChannelInfo, Chunk, Header, State

#: Stands for a firing that is not in the trace: the token was unread, dropped, or cut off.
NOBODY = -1
#: A history holds every firing and token by itself, in about 50 bytes.
MOST_ENTRIES = 200_000_000
_MOST_LANES = 1 << 16

_Unpacked = tuple[Rows, list[Repeats], Spans]


@dataclass(frozen=True)
class Firings:
    start: Column
    end: Column
    #: Whether its times are an equal share of those of a streak of brief firings.
    is_average: NDArray[np.bool_]
    action: Column
    #: For each output: the tokens that each firing gave, and the size in bytes of each token.
    gave: list[Column]
    sizes: list[Column]


@dataclass(frozen=True)
class ActorHistory:
    info: ActorInfo
    firings: Firings
    spans: Spans
    #: The lane of each firing, and of each span.
    firing_lane: Column
    span_lane: Column
    gil_probes: int
    gil_free: int

    @property
    def fired(self) -> int:
        return len(self.firings.start)

    def took(self, port: int) -> Column:
        """The tokens that each firing took from an input."""
        by_action = np.array([action.takes[port] for action in self.info.actions], np.int64)
        return by_action[self.firings.action]


@dataclass
class ChannelHistory:
    """Tokens are numbered as their output sent them, from 0; initial ones come before that."""

    info: ChannelInfo
    sender: ActorHistory
    receiver: ActorHistory
    sent: int
    resizes: list[records.Resized] = field(default_factory=list)
    drops: list[records.Dropped] = field(default_factory=list)

    @property
    def sizes(self) -> Column:
        return self.sender.firings.sizes[self.info.output][: self.sent]

    def producers(self) -> Column:
        """The sender's firing that gave each token."""
        gave = self.sender.firings.gave[self.info.output]
        return np.repeat(np.arange(len(gave)), gave)[: self.sent]

    def consumers(self) -> Column:
        """The receiver's firing that took each token, or NOBODY."""
        return self.takers(np.arange(self.sent))

    def dropped(self) -> Column:
        """The numbers of the tokens that a lossy channel let go of, in order."""
        return np.unique(np.array([n for drop in self.drops for n in drop.tokens], np.int64))

    def takers(self, tokens: Column) -> Column:
        dropped = self.dropped()
        taken_so_far = np.cumsum(self.receiver.took(self.info.input)) - self.info.initial
        place = tokens - np.searchsorted(dropped, tokens) if len(dropped) else tokens
        firings = np.searchsorted(taken_so_far, place, side="right")
        return np.where(
            (firings < self.receiver.fired) & ~np.isin(tokens, dropped), firings, NOBODY
        )


@dataclass(frozen=True)
class History:
    header: Header
    actors: list[ActorHistory]
    channels: list[ChannelHistory]
    events: list[records.Event]
    values: list[records.Values]
    #: None if the file was cut short, or is still being written.
    end: records.End | None

    @property
    def status(self) -> records.Status | Literal["truncated"]:
        return self.end.status if self.end else "truncated"

    @property
    def lanes(self) -> int:
        """How many there were in the end. A run may add some to those that it began with."""
        used = (int(actor.span_lane.max(initial=0)) + 1 for actor in self.actors)
        fired_on = (int(actor.firing_lane.max(initial=0)) + 1 for actor in self.actors)
        return max(self.header.plan.lanes, *used, *fired_on)

    @property
    def window(self) -> tuple[int, int]:
        """From the start of the first firing to the end of the last."""
        fired = [actor.firings for actor in self.actors if actor.fired]
        return (
            min((int(firings.start[0]) for firings in fired), default=0),
            max((int(firings.end[-1]) for firings in fired), default=0),
        )


def load(path: Path) -> History:
    try:
        return _assemble(reader.read(path), path)
    except ValueError as error:
        # MessagePack's own messages are for programmers.
        cause = error if type(error) is ValueError and str(error)[:1].islower() else "it is garbled"
        raise InputError(f"{path} is damaged: {cause}. Run the program again.") from None


def _assemble(stream: Iterable[records.Record], path: Path) -> History:
    stream = iter(stream)
    header = next(stream, None)
    if not isinstance(header, Header):
        raise InputError(f"{path} ends before it names its network: the run had hardly begun.")
    _check_header(header)
    chunks: list[list[Chunk]] = [[] for _ in header.actors]
    changes: list[records.Resized | records.Closed | records.Dropped] = []
    events, values, end = [], [], None
    for record in stream:
        match record:
            case Chunk(actor=actor) if actor < len(chunks) and record.lane < _MOST_LANES:
                chunks[actor].append(record)
            case records.Resized() | records.Closed() | records.Dropped() if record.channel < len(
                header.channels
            ):
                changes.append(record)
            case records.Event():
                events.append(record)
            case records.Values() if record.actor < len(chunks):
                values.append(record)
            case records.End():
                end = record
            case _:
                raise ValueError("a record does not belong to this network")

    unpacked = [[columns.unpack(chunk.columns) for chunk in own] for own in chunks]
    _check_size([part for own in unpacked for part in own], path)
    actors = [_join(*own, header) for own in zip(header.actors, chunks, unpacked, strict=True)]
    channels = []
    for info in header.channels:
        sender = actors[info.sender]
        sent = len(sender.firings.sizes[info.output])
        channels.append(ChannelHistory(info, sender, actors[info.receiver], sent))
    for change in changes:
        channel = channels[change.channel]
        if isinstance(change, records.Closed):
            channel.sent = min(channel.sent, change.tokens)
        elif isinstance(change, records.Dropped):
            channel.drops.append(change)
        else:
            channel.resizes.append(change)
    return History(header, actors, channels, events, values, end)


def _check_header(header: Header) -> None:
    actors = header.actors
    fits = all(
        len(action.takes) == len(actor.inputs) and len(action.gives) == len(actor.outputs)
        for actor in actors
        for action in actor.actions
    ) and all(
        max(channel.sender, channel.receiver) < len(actors)
        and channel.output < len(actors[channel.sender].outputs)
        and channel.input < len(actors[channel.receiver].inputs)
        for channel in header.channels
    )
    plan = header.plan
    if not (actors and fits and len(plan.placement) == len(actors)):
        raise ValueError("its network does not fit together")
    if not max(plan.placement) < plan.lanes <= _MOST_LANES:
        raise ValueError("its plan does not fit its network")


def _check_size(parts: list[_Unpacked], path: Path) -> None:
    entries = sum(
        rows.count.sum(dtype=float) + sum(port.counts.sum(dtype=float) for port in sizes)
        for rows, sizes, _ in parts
    )
    if entries > MOST_ENTRIES:
        raise InputError(
            f"{path} has {entries:,.0f} firings and tokens, and at most {MOST_ENTRIES:,} can be "
            "read. Trace a shorter run."
        )


def _join(
    info: ActorInfo, chunks: list[Chunk], parts: list[_Unpacked], header: Header
) -> ActorHistory:
    fired = 0
    for chunk, (rows, _, spans) in zip(chunks, parts, strict=True):
        if chunk.first_firing != fired:
            raise ValueError(f"firings of {info.name!r} are missing")
        if (
            len(rows.gave) != len(info.outputs)
            or rows.action.max(initial=-1) >= len(info.actions)
            or spans.state.max(initial=0) >= len(State)
            or spans.channel.max(initial=-1) >= len(header.channels)
        ):
            raise ValueError(f"a chunk does not fit {info.name!r}")
        fired += int(rows.count.sum())

    lanes = np.array([chunk.lane for chunk in chunks], np.int64)
    return ActorHistory(
        info,
        _firings(parts, len(info.outputs)),
        Spans(
            *(
                _concatenate(getattr(spans, column.name) for _, _, spans in parts)
                for column in dataclasses.fields(Spans)
            )
        ),
        firing_lane=np.repeat(lanes, [int(rows.count.sum()) for rows, _, _ in parts]),
        span_lane=np.repeat(lanes, [len(spans.start) for _, _, spans in parts]),
        gil_probes=sum(chunk.gil_probes for chunk in chunks),
        gil_free=sum(chunk.gil_free for chunk in chunks),
    )


def _firings(parts: list[_Unpacked], outputs: int) -> Firings:
    rows = [part[0] for part in parts]
    count = _concatenate(part.count for part in rows)

    def each(column: Iterable[Column]) -> Column:
        return np.repeat(_concatenate(column), count)

    row_start = each(part.start for part in rows)
    share = np.repeat(_concatenate(part.end - part.start for part in rows) / count, count)
    place = np.arange(len(share)) - np.repeat(np.cumsum(count) - count, count)
    return Firings(
        start=row_start + np.rint(place * share).astype(np.int64),
        end=row_start + np.rint((place + 1) * share).astype(np.int64),
        is_average=np.repeat(count > 1, count),
        action=each(part.action for part in rows),
        gave=[each(part.gave[port] for part in rows) for port in range(outputs)],
        sizes=[
            _concatenate(np.repeat(sizes[port].values, sizes[port].counts) for _, sizes, _ in parts)
            for port in range(outputs)
        ],
    )


def _concatenate(parts: Iterable[Column]) -> Column:
    return np.concatenate([np.empty(0, np.int64), *parts])
