"""Runs on a virtual clock, whose times are known exactly."""

from support.virtual_time import NEVER_NS, VirtualTime

import flowrt as fr
from flowrt.profile import load
from flowrt.profile.simulation import calibration, overheads, rules

MS = 1_000_000


def prompt_clock(monkeypatch):
    """Virtual time in which nobody is moved or woken late, so times can be worked by hand."""
    for module in ("engine.node", "engine.streaming", "profile.simulation.rules"):
        monkeypatch.setattr(f"flowrt.{module}.BACKLOG", 10**9)
    monkeypatch.setattr(rules, "OWED_FOR_NS", NEVER_NS)
    monkeypatch.setattr(calibration, "WAKING_NS", 0)
    monkeypatch.setattr(overheads, "TURN_NS", 0)
    monkeypatch.setattr("flowrt.engine.balancer.Balancer.review", lambda self: None)
    return VirtualTime(monkeypatch)


def spending(clock, name, ms, **options):
    """An actor that passes its token on after `ms`, or after `ms(token)`."""

    def fire(x):
        clock.spend(int(MS * (ms(x) if callable(ms) else ms)))
        return x

    return fr.actor(fire, **options)().named(name)


@fr.actor
def numbers(*, count):
    yield from range(count)


@fr.actor
def join(a, b, *, clock) -> None:
    clock.spend(2 * MS)


def diamond(clock, *, lanes=4, replicas=1, pure=True, count=20):
    """Numbers go down a path of 4 ms and one of 10 ms, to a join of 2 ms."""
    net, source, end = fr.Network(), numbers(count=count), join(clock=clock)
    right = spending(clock, "right", 10, pure=pure).replicated(replicas)
    net.connect(source.on_lane(0), spending(clock, "left", 4, pure=pure).on_lane(1), end.a)
    net.connect(source, right.on_lane(3), end.on_lane(2).b)
    return load(fr.run(net, lanes=lanes + replicas - 1).trace)
