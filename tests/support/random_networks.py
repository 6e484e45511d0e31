"""Random networks that know their own answer, and keep their own account of every token.

Each stage is written twice: as an actor, and as a function over whole lists.
"""

import itertools
import random
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import trio

import flowrt as fr


class Token(NamedTuple):
    value: int
    sender: str
    number: int
    firing: int


@dataclass
class Stream:
    name: str
    port: fr.Out
    values: list[int]


class RandomNetwork:
    def __init__(self, seed, capacity):
        self.random, self.capacity = random.Random(seed), capacity
        self.net = fr.Network()
        self.expected, self.received = {}, {}
        #: (channel, token number) -> (the firing that gave it, the firing that took it)
        self.deliveries = {}
        self.fired, self.sent, self.taken = Counter(), Counter(), Counter()
        self.limits, self.overfull, self.pure = {}, [], set()
        #: A channel whose receiver has ended holds nothing, so a breach counts at the next read.
        self._crowded = set()
        self._names = (f"a{number}" for number in itertools.count())

        streams = [self.source() for _ in range(self.random.randint(1, 2))]
        stages = [self.map, self.filter, self.regroup, self.expand, self.zip, self.accumulate]
        for _ in range(self.random.randint(2, 7)):
            streams.append(self.random.choice([*stages, self.batch])(streams))
        for stream in streams:
            if stream.name not in self.limits or self.random.random() < 0.2:
                self.sink(stream)

    def fire(self, name, values, claims=1, **inputs):
        """Account for one firing, and wrap the values that it gives."""
        for channel, limit in self.limits.get(name, {}).items():
            if self.sent[name] - self.taken[channel] + claims > limit:
                self._crowded.add(channel)
        firing = self.fired[name]
        self.fired[name] += 1
        for port, tokens in inputs.items():
            for token in tokens:
                channel = f"{token.sender}.out->{name}.{port}"
                assert token.number == self.taken[channel], "a token was lost or repeated"
                self.taken[channel] += 1
                if channel in self._crowded:
                    self.overfull.append(channel)
                self.deliveries[channel, token.number] = token.firing, firing
        first = self.sent[name]
        self.sent[name] += len(values)
        return [Token(value, name, number, firing) for number, value in enumerate(values, first)]

    def wire(self, stream, actor, name, port="x", least=1):
        # Rates are at most 3, so two more than the take cannot jam a channel by itself.
        capacity = self.capacity and max(self.capacity, least + 2 * (stream.name[0] == "r"))
        self.net.connect(stream.port, getattr(actor.named(name), port), capacity=capacity)
        channel = f"{stream.name}.out->{name}.{port}"
        self.limits.setdefault(stream.name, {})[channel] = capacity or float("inf")

    def stage(self, name, actor, stream, values, least=1):
        self.wire(stream, actor, name, least=least)
        return Stream(name, actor.out, values)

    def source(self):
        name = next(self._names)
        values = [self.random.randrange(1000) for _ in range(self.random.choice([0, 1, 30, 90]))]

        @fr.actor
        def source():
            for value in values:
                yield self.fire(name, [value])[0]

        return Stream(name, source().named(name).out, values)

    def map(self, streams):
        name, stream = next(self._names), self.random.choice(streams)
        self.pure.add(name)

        @fr.actor(pure=True)
        def plain(x):
            return self.fire(name, [x.value * 3 % 1001], x=[x])[0]

        @fr.actor(pure=True)
        async def awaiting(x):
            await trio.lowlevel.checkpoint()
            return plain.function(x)

        actor = self.random.choice([plain, plain, awaiting])()
        return self.stage(name, actor, stream, [v * 3 % 1001 for v in stream.values])

    def filter(self, streams):
        name, stream = next(self._names), self.random.choice(streams)

        @fr.actor
        def odd(x):
            return next(iter(self.fire(name, [x.value] * (x.value % 2), x=[x])), None)

        return self.stage(name, odd(), stream, [v for v in stream.values if v % 2])

    def regroup(self, streams):
        name, stream = "r" + next(self._names), self.random.choice(streams)
        take, give = self.random.randint(1, 3), self.random.randint(1, 3)

        @fr.actor(take=take, give=give)
        def regroup(x):
            total = sum(token.value for token in x)
            return self.fire(name, [total + n for n in range(give)], give, x=x)

        groups = zip(*[iter(stream.values)] * take, strict=False)
        values = [sum(group) + n for group in groups for n in range(give)]
        return self.stage(name, regroup(), stream, values, least=take)

    def expand(self, streams):
        name, stream = next(self._names), self.random.choice(streams)

        @fr.actor
        def expand(x):
            if x.value % 3 == 0:
                self.fire(name, [], x=[x])
            for n in range(x.value % 3):
                yield self.fire(name, [x.value + n], x=[] if n else [x])[0]

        values = [v + n for v in stream.values for n in range(v % 3)]
        return self.stage(name, expand(), stream, values)

    def zip(self, streams):
        name, first, second = next(self._names), *self.random.choices(streams, k=2)

        @fr.actor
        def add(x, y):
            return self.fire(name, [x.value + y.value], x=[x], y=[y])[0]

        actor = add()
        self.wire(second, actor, name, "y")
        values = [x + y for x, y in zip(first.values, second.values, strict=False)]
        return self.stage(name, actor, first, values)

    def accumulate(self, streams):
        name, stream = next(self._names), self.random.choice(streams)

        @fr.actor
        def accumulate(x, total):
            looped = [total] if total.sender else []
            return self.fire(name, [x.value + total.value], x=[x], total=looped)[0]

        actor = accumulate()
        self.net.connect(actor.out, actor.total, capacity=1, initial=[Token(0, "", 0, 0)])
        return self.stage(name, actor, stream, list(itertools.accumulate(stream.values)))

    def batch(self, streams):
        """Puts four at once, which is more than it claims, and the rest in `finish`."""
        name, stream, account = next(self._names), self.random.choice(streams), self.fire

        class Batch(fr.Actor):
            x, out = fr.In(), fr.Out()

            def __init__(self):
                self.held = []

            @fr.action(guard=lambda self: len(self.held) == 3)
            def release(self, x):
                for token in account(name, [*self.held, x.value], x=[x]):
                    self.out.put(token)
                self.held = []

            @fr.action(give=0)
            def hold(self, x):
                account(name, [], 0, x=[x])
                self.held.append(x.value)

            def finish(self):
                for token in account(name, self.held, -4) if self.held else ():
                    self.out.put(token)

        return self.stage(name, Batch(), stream, stream.values)

    def sink(self, stream):
        name = next(self._names)
        self.expected[name], received = stream.values, self.received.setdefault(name, [])

        @fr.actor
        def sink(x) -> None:
            self.fire(name, [], x=[x])
            received.append(x.value)

        self.wire(stream, sink(), name)
