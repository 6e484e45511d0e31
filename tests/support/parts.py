"""Small actors, and ways to run them, that many tests share."""

from pathlib import Path

import flowrt as fr
from flowrt.trace import assembly, dump


@fr.actor
def emit(*, items):
    yield from items


@fr.actor
def endless():
    number = 0
    while True:
        yield number
        number += 1


@fr.actor
def same(x):
    return x


class Collect(fr.Actor):
    x = fr.In()

    def __init__(self, limit=None):
        self.items, self.calls, self.limit = [], [], limit

    def start(self):
        self.calls.append("start")

    @fr.action
    def keep(self, x):
        self.items.append(x)
        if len(self.items) == self.limit:
            self.stop()

    def finish(self):
        self.calls.append("finish")

    def close(self):
        self.calls.append("close")


def chain(*parts, **options):
    net = fr.Network()
    net.connect(*parts, **options)
    return net


def through(items, *parts, lanes=None, **options):
    """What comes out when `items` go through `parts`."""
    sink = Collect()
    fr.run(chain(emit(items=items), *parts, sink, **options), lanes=lanes, trace=False)
    return sink.items


def dumped(trace, event=None):
    return [e for e in dump.events(assembly.load(Path(trace))) if event in (None, e["event"])]
