"""Putting a trace's records together as its history."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from flowrt.errors import InputError
from flowrt.trace import checks, chunks, reader, records, window
from flowrt.trace.history import ActorHistory, ChannelHistory, History
from flowrt.trace.records import ActorInfo, ChannelInfo, Chunk, Header

_Change = records.Resized | records.Closed | records.Dropped


def load(path: Path) -> History:
    try:
        return _assemble(reader.read(path), path)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Run the program again.") from None


def load_whole(path: Path) -> History:
    """For timing a run, which a window cannot do."""
    if (found := load(path)).cut_at is not None:
        raise InputError("That run has too many firings to be read whole. Give it a smaller input.")
    return found


def _assemble(stream: Iterable[records.Record], path: Path) -> History:
    stream = iter(stream)
    header = next(stream, None)
    if not isinstance(header, Header):
        raise InputError(f"{path} ends before it names its network: the run had hardly begun.")
    checks.check_header(header)
    _, *body = window.newest_records([header, *(checks.fitting(own, header) for own in stream)])
    packed: list[list[Chunk]] = [[] for _ in header.actors]
    changes: list[list[_Change]] = [[] for _ in header.channels]
    still_at, dropped, trimmed_at = [0] * len(packed), [0] * len(changes), None
    events, values, end, touched, device_work = [], [], None, {}, []
    for record in body:
        match record:
            case Chunk():
                packed[record.actor].append(record)
                still_at[record.actor] = 0
            case records.Still():
                for actor in record.actors:
                    still_at[actor] = record.time
            case records.Trimmed():
                trimmed_at, dropped = record.time, record.dropped
            case records.Resized() | records.Closed() | records.Dropped():
                changes[record.channel].append(record)
            case records.Event():
                events.append(record)
            case records.Values():
                values.append(record)
            case records.Touched(actor, action):
                touched[actor, action] = record
            case records.DeviceWork():
                device_work.append(record)
            case records.End():
                end = record

    joiner = chunks.Joiner(header)
    actors = [_actor(joiner, *own) for own in zip(header.actors, packed, still_at, strict=True)]
    if trimmed_at is None and any(own.first_firing for own in actors):
        raise ValueError("its first firings are missing")
    start = window.beginning(actors, trimmed_at, window.settled_at(packed, still_at))
    if start is not None:
        lost = [
            count + _dropped_by(start, own) for count, own in zip(dropped, changes, strict=True)
        ]
        actors = window.actors_from(start, actors, header.channels, lost)
        events = [own for own in events if own.time >= start]
        values = [own for own in values if own.firing >= actors[own.actor].first_firing]
        device_work = list(window.work_from(start, device_work))
    channels = [
        _channel(actors, *own) for own in zip(header.channels, changes, dropped, strict=True)
    ]
    known = {key: own for key, own in touched.items() if records.EVERYTHING not in own.writes}
    return History(header, actors, channels, events, values, end, known, device_work, start)


def _actor(joiner: chunks.Joiner, info: ActorInfo, own: list[Chunk], still_at: int) -> ActorHistory:
    return ActorHistory(
        info,
        *joiner.join(info, own, still_at),
        gil_probes=sum(chunk.gil_probes for chunk in own),
        gil_free=sum(chunk.gil_free for chunk in own),
        gil_held=sum(chunk.gil_held for chunk in own),
        samples=_samples(own, len(info.outputs)),
        first_firing=own[0].first_firing if own else 0,
        first_taken=own[0].first_taken if own else [0] * len(info.inputs),
        first_given=own[0].first_given if own else [0] * len(info.outputs),
    )


def _channel(
    actors: list[ActorHistory], info: ChannelInfo, changes: list[_Change], dropped: int
) -> ChannelHistory:
    """`dropped` counts the tokens whose records are gone."""
    sender, receiver = actors[info.sender], actors[info.receiver]
    first = sender.first_given[info.output]
    stop = first + int(sender.sizes[info.output].counts.sum())
    stop = min([stop, *(own.tokens for own in changes if isinstance(own, records.Closed))])
    first, drops = min(first, stop), []
    for drop in (own for own in changes if isinstance(own, records.Dropped)):
        later = [number - first for number in drop.tokens if number >= first]
        dropped += len(drop.tokens) - len(later)
        drops += [records.Dropped(drop.time, drop.channel, later)] if later else []
    held = info.initial + first - dropped - receiver.first_taken[info.input]
    if held > chunks.MOST_ROWS:
        raise ValueError(f"{info.name} holds more than is possible")
    resizes = [own for own in changes if isinstance(own, records.Resized)]
    info = dataclasses.replace(info, initial=max(held, 0))
    return ChannelHistory(info, sender, receiver, first, stop - first, resizes, drops)


def _dropped_by(time: int, changes: list[_Change]) -> int:
    drops = (own for own in changes if isinstance(own, records.Dropped) and own.time <= time)
    return sum(len(drop.tokens) for drop in drops)


def _samples(own: list[Chunk], outputs: int) -> list[list[dict[str, int]]]:
    sampled = [chunk.samples for chunk in own if len(chunk.samples) == outputs]
    return [[sample for ports in sampled for sample in ports[port]] for port in range(outputs)]
