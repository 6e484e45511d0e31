"""A trace as events in order of time: those that `--log-level debug` shows during the run."""

import collections
import dataclasses
import heapq
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowrt.errors import InputError
from flowrt.text import glimpse
from flowrt.trace import captured, device_work, values
from flowrt.trace.captured import Ports, Step
from flowrt.trace.columns import Column
from flowrt.trace.history import NOBODY, ActorHistory, ChannelHistory, History

Timed = tuple[int, dict[str, Any]]

_BLOCK = 256
#: How many elements of a captured array, or bytes of a captured string of them, are shown.
_MOST_ELEMENTS = 4096
_CONTENTS = {"record": "fields", "enum": "value", "other": "view"}


def events(history: History) -> Iterator[dict[str, Any]]:
    try:
        yield from _events(history)
    except ValueError as error:  # Captured tokens are not unpacked until now.
        raise InputError(f"The trace is damaged: {error}. Run the program again.") from None


def _events(history: History) -> Iterator[dict[str, Any]]:
    header = history.header
    yield {"event": "network", **dataclasses.asdict(header)}
    if history.cut_at is not None:
        yield {"event": "window", "start_s": history.cut_at / 1e9}
    steps = captured.steps(history)
    kept = [_Kept(channel, steps) for channel in history.channels]
    for channel, own in zip(history.channels, kept, strict=True):
        yield from _initial_tokens(channel, own, history.cut_at is None)
    tokens = map(_tokens, history.channels, kept)
    streams = [*map(_firings, history.actors), *tokens, _on_gpu(history), _logged(history)]
    for _, event in heapq.merge(*streams, key=operator.itemgetter(0)):
        yield event
    for actor, (*_, last) in steps.items():
        if last.inputs is not None and last.outputs is None and not last.action.resumes:
            yield from _unfinished(history, actor, last, last.inputs)
    ending = {} if history.end is None else dataclasses.asdict(history.end)
    ending.pop("time", None)
    yield {"event": "end", "status": history.status, **ending}


class _Kept:
    """The tokens of one channel that were captured at either end, by firing."""

    def __init__(self, channel: ChannelHistory, steps: dict[str, list[Step]]) -> None:
        sender, receiver = channel.sender.info, channel.receiver.info
        output, input = sender.outputs[channel.info.output], receiver.inputs[channel.info.input]
        self._given = {
            step.firing: iter(step.outputs[output])
            for step in steps.get(sender.name, ())
            if step.outputs
        }
        self._taken = {
            step.firing: iter(step.inputs[input])
            for step in steps.get(receiver.name, ())
            if step.inputs
        }

    def value(self, producer: int, consumer: int) -> dict[str, Any]:
        """Of the channel's next token, if it was captured."""
        given = next(self._given.get(producer, iter(())), None)
        taken = next(self._taken.get(consumer, iter(())), None)
        packed = given or taken
        return {"value": _as_json(values.unpack(packed))} if packed else {}


def _unfinished(
    history: History, actor: str, step: Step, inputs: Ports
) -> Iterator[dict[str, Any]]:
    if history.status != "finished":
        yield {
            "event": "unfinished_firing",
            "actor": actor,
            "firing": step.firing,
            "action": step.action.name,
            "inputs": {
                port: _as_json(list(map(values.unpack, own))) for port, own in inputs.items()
            },
        }


def _as_json(value: Any) -> Any:
    match value:
        case np.void() if value.dtype.names:
            return {name: _as_json(value[name]) for name in value.dtype.names}
        case np.number() | np.bool_() if value.dtype.kind in "biuf":
            return _as_json(float(value) if value.dtype.kind == "f" else value.item())
        case None | bool() | str():
            return value
        case int() if value.bit_length() <= 64:
            return value
        case int():
            return hex(value)
        case float() if math.isfinite(value):
            return value
        case bytes() | bytearray():
            return {"bytes": len(value), "hex": value[:_MOST_ELEMENTS].hex()}
        case np.ndarray():
            first = list(map(_as_json, value.flat[:_MOST_ELEMENTS]))
            return {"dtype": str(value.dtype), "shape": list(value.shape), "elements": first}
        case list() | tuple() | set() | frozenset() | collections.deque():
            return list(map(_as_json, value))
        case dict():
            return {k if isinstance(k, str) else glimpse(k): _as_json(v) for k, v in value.items()}
        case values.StandIn():
            return {"type": value.name, _CONTENTS[value.kind]: _as_json(value.contents)}
    return str(value)


def _rows(
    first: int, stop: int, columns: Callable[[Column], Sequence[NDArray[Any]]]
) -> Iterator[tuple[Any, ...]]:
    """Each number in the range with its values, of which only a block is in memory at a time."""
    for at in range(first, stop, _BLOCK):
        numbers = np.arange(at, min(at + _BLOCK, stop))
        yield from zip(*(column.tolist() for column in (numbers, *columns(numbers))), strict=True)


def _firings(actor: ActorHistory) -> Iterator[Timed]:
    def columns(numbers: Column) -> Sequence[NDArray[Any]]:
        firings = actor.firings[numbers]
        return firings.start, firings.duration, firings.action, firings.lane, firings.is_average

    for number, start, duration, action, lane, is_average in _rows(0, actor.fired, columns):
        event = {
            "event": "firing",
            "actor": actor.info.name,
            "firing": actor.first_firing + number,
            "action": actor.info.actions[action].name,
            "lane": lane,
            "start_s": start / 1e9,
            "duration_s": duration / 1e9,
            "averaged": is_average,
        }
        yield start, event


def _tokens(channel: ChannelHistory, kept: _Kept) -> Iterator[Timed]:
    def columns(tokens: Column) -> Sequence[NDArray[Any]]:
        givers = channel.givers(tokens)
        sent_at = channel.sender.firings[givers].end
        producers = channel.sender.first_firing + givers
        return sent_at, producers, channel.sizes_of(tokens), _consumers(channel, tokens)

    dropped = set(channel.dropped().tolist())
    for number, time, producer, size, consumer in _rows(0, channel.sent, columns):
        event = {
            "event": "token",
            "actor": channel.sender.info.name,
            "firing": producer,
            "channel": channel.info.name,
            "token": channel.first_token + number,
            "bytes": size,
            **_taken_by(channel, consumer),
            **kept.value(producer, consumer),
        }
        if number in dropped:
            event["dropped"] = True
        yield time - 1, event  # Before the firing that starts as this token's firing ends.


def _initial_tokens(
    channel: ChannelHistory, kept: _Kept, is_whole: bool
) -> Iterator[dict[str, Any]]:
    is_numbered = is_whole or not channel.info.drop  # Which earlier ones it dropped is not known.
    for number, consumer in _rows(-channel.info.initial, 0, lambda n: [_consumers(channel, n)]):
        yield {
            "event": "initial_token",
            "channel": channel.info.name,
            "token": channel.first_token + number if is_numbered else None,
            **_taken_by(channel, consumer),
            **kept.value(NOBODY, consumer),
        }


def _consumers(channel: ChannelHistory, tokens: Column) -> Column:
    takers = channel.takers(tokens)
    return np.where(takers == NOBODY, NOBODY, channel.receiver.first_firing + takers)


def _taken_by(channel: ChannelHistory, firing: int) -> dict[str, Any]:
    return {
        "consumer": channel.receiver.info.name,
        "consumer_firing": None if firing == NOBODY else firing,
    }


def _on_gpu(history: History) -> Iterator[Timed]:
    jobs = device_work.jobs(history)
    for job in jobs.each(np.arange(len(jobs.start))):
        event = {
            "event": job.kind,
            "actor": job.actor,
            "name": job.name,
            "bytes": job.size,
            "queued_s": job.queued / 1e9,
            "start_s": job.start / 1e9,
            "duration_s": job.duration / 1e9,
            "simulated": history.header.machine.gpu_is_simulated,
        }
        yield job.start, event


def _logged(history: History) -> Iterator[Timed]:
    for logged in sorted(history.events, key=operator.attrgetter("time")):
        bound = {"actor": logged.actor, "firing": logged.firing}
        event = {
            "event": logged.event,
            "level": logged.level,
            **{key: value for key, value in bound.items() if value is not None},
            "time_s": logged.time / 1e9,
        }
        for key, value in logged.fields.items():
            while key in event or key in bound:
                key += "_"
            event[key] = value
        yield logged.time, event
