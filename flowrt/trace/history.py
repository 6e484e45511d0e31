"""A whole trace in memory: each actor's firings and spans, and the tokens between them."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from flowrt.errors import InputError
from flowrt.trace import columns, reader, records
from flowrt.trace.columns import Column, Firings, Spans
from flowrt.trace.records import ActorInfo, ChannelInfo, Chunk, Header, State

#: Stands for a firing that is not in the trace: the token was initial, unread, or cut off.
NOBODY = -1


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

    def takers(self, tokens: Column) -> Column:
        taken_so_far = np.cumsum(self.receiver.took(self.info.input)) - self.info.initial
        firings = np.searchsorted(taken_so_far, tokens, side="right")
        return np.where(firings < self.receiver.fired, firings, NOBODY)


@dataclass(frozen=True)
class History:
    header: Header
    actors: list[ActorHistory]
    channels: list[ChannelHistory]
    events: list[records.Event]
    #: None if the file was cut short, or is still being written.
    end: records.End | None

    @property
    def status(self) -> records.Status | Literal["truncated"]:
        return self.end.status if self.end else "truncated"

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
    changes: list[records.Resized | records.Closed] = []
    events, end = [], None
    for record in stream:
        match record:
            case Chunk(actor=actor) if actor < len(chunks) and record.lane < header.plan.lanes:
                chunks[actor].append(record)
            case records.Resized() | records.Closed() if record.channel < len(header.channels):
                changes.append(record)
            case records.Event():
                events.append(record)
            case records.End():
                end = record
            case _:
                raise ValueError("a record does not belong to this network")

    actors = [_join(info, own, header) for info, own in zip(header.actors, chunks, strict=True)]
    channels = []
    for info in header.channels:
        sender = actors[info.sender]
        sent = len(sender.firings.sizes[info.output])
        channels.append(ChannelHistory(info, sender, actors[info.receiver], sent))
    for change in changes:
        channel = channels[change.channel]
        if isinstance(change, records.Closed):
            channel.sent = min(channel.sent, change.tokens)
        else:
            channel.resizes.append(change)
    return History(header, actors, channels, events, end)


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
    if not max(plan.placement) < plan.lanes <= len(actors):
        raise ValueError("its plan does not fit its network")


def _join(info: ActorInfo, chunks: list[Chunk], header: Header) -> ActorHistory:
    firings: list[Firings] = []
    spans: list[Spans] = []
    fired = 0
    for chunk in chunks:
        new_firings, new_spans = columns.unpack(chunk.columns)
        if chunk.first_firing != fired:
            raise ValueError(f"firings of {info.name!r} are missing")
        if (
            len(new_firings.gave) != len(info.outputs)
            or new_firings.action.max(initial=-1) >= len(info.actions)
            or new_spans.state.max(initial=0) >= len(State)
            or new_spans.channel.max(initial=-1) >= len(header.channels)
        ):
            raise ValueError(f"a chunk does not fit {info.name!r}")
        fired += len(new_firings.start)
        firings.append(new_firings)
        spans.append(new_spans)

    lanes = np.array([chunk.lane for chunk in chunks], np.int64)
    ports = range(len(info.outputs))
    return ActorHistory(
        info,
        Firings(
            start=_concatenate(part.start for part in firings),
            end=_concatenate(part.end for part in firings),
            action=_concatenate(part.action for part in firings),
            gave=[_concatenate(part.gave[port] for part in firings) for port in ports],
            sizes=[_concatenate(part.sizes[port] for part in firings) for port in ports],
        ),
        Spans(
            *(
                _concatenate(getattr(part, column.name) for part in spans)
                for column in dataclasses.fields(Spans)
            )
        ),
        firing_lane=np.repeat(lanes, [len(part.start) for part in firings]),
        span_lane=np.repeat(lanes, [len(part.start) for part in spans]),
        gil_probes=sum(chunk.gil_probes for chunk in chunks),
        gil_free=sum(chunk.gil_free for chunk in chunks),
    )


def _concatenate(parts: Iterable[Column]) -> Column:
    return np.concatenate([np.empty(0, np.int64), *parts])
