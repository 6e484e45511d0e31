"""A trace as events in order of time: those that `--log-level debug` shows during the run."""

import dataclasses
import heapq
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowrt.trace.history import NOBODY, ActorHistory, ChannelHistory, History

Timed = tuple[int, dict[str, Any]]

_BLOCK = 256


def events(history: History) -> Iterator[dict[str, Any]]:
    header = history.header
    yield {"event": "network", **dataclasses.asdict(header)}
    for channel in history.channels:
        yield from _initial_tokens(channel)
    streams = [*map(_firings, history.actors), *map(_tokens, history.channels), _logged(history)]
    for _, event in heapq.merge(*streams, key=operator.itemgetter(0)):
        yield event
    ending = {} if history.end is None else dataclasses.asdict(history.end)
    ending.pop("time", None)
    yield {"event": "end", "status": history.status, **ending}


def _rows(*columns: NDArray[Any]) -> Iterator[tuple[int, ...]]:
    for at in range(0, len(columns[0]), _BLOCK):
        yield from zip(*(column[at : at + _BLOCK].tolist() for column in columns), strict=True)


def _firings(actor: ActorHistory) -> Iterator[Timed]:
    firings = actor.firings
    rows = _rows(firings.start, firings.end, firings.action, actor.firing_lane, firings.is_average)
    for number, (start, end, action, lane, is_average) in enumerate(rows):
        event = {
            "event": "firing",
            "actor": actor.info.name,
            "firing": number,
            "action": actor.info.actions[action].name,
            "lane": lane,
            "start_s": start / 1e9,
            "duration_s": (end - start) / 1e9,
            "averaged": is_average,
        }
        yield start, event


def _tokens(channel: ChannelHistory) -> Iterator[Timed]:
    producers, dropped = channel.producers(), set(channel.dropped().tolist())
    rows = _rows(
        channel.sender.firings.end[producers], producers, channel.sizes, channel.consumers()
    )
    for number, (time, producer, size, consumer) in enumerate(rows):
        event = {
            "event": "token",
            "actor": channel.sender.info.name,
            "firing": producer,
            "channel": channel.info.name,
            "token": number,
            "bytes": size,
            **_taken_by(channel, consumer),
        }
        if number in dropped:
            event["dropped"] = True
        yield time - 1, event  # Before the firing that starts as this token's firing ends.


def _initial_tokens(channel: ChannelHistory) -> Iterator[dict[str, Any]]:
    for first in range(-channel.info.initial, 0, _BLOCK):
        numbers = np.arange(first, min(first + _BLOCK, 0))
        for number, consumer in _rows(numbers, channel.takers(numbers)):
            yield {
                "event": "initial_token",
                "channel": channel.info.name,
                "token": number,
                **_taken_by(channel, consumer),
            }


def _taken_by(channel: ChannelHistory, firing: int) -> dict[str, Any]:
    return {
        "consumer": channel.receiver.info.name,
        "consumer_firing": None if firing == NOBODY else firing,
    }


def _logged(history: History) -> Iterator[Timed]:
    for logged in sorted(history.events, key=operator.attrgetter("time")):
        bound = {"actor": logged.actor, "firing": logged.firing}
        event = {
            "event": logged.event,
            **{key: value for key, value in bound.items() if value is not None},
            "time_s": logged.time / 1e9,
            **logged.fields,
            "level": logged.level,
        }
        yield logged.time, event
