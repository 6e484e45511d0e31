import numpy as np
import pytest
from support.parts import Collect, chain, emit, endless, same

import flowrt as fr
from flowrt.testing import ScheduleError, check_schedules


class Merge(fr.Actor):
    out = fr.Out()

    def __init__(self):
        self.parts = [fr.In(), fr.In()]

    @fr.action(each="parts")
    def forward(self, parts):
        self.out.put(parts)


class Sort(fr.Actor):
    x, out = fr.In(), fr.Out()

    def __init__(self):
        self.items = []

    @fr.action
    def keep(self, x):
        self.items.append(x)

    def finish(self):
        self.out.put(sorted(self.items))


class Box:
    def __init__(self):
        self.count = 0


def merged(*then):
    net, merge = fr.Network(), Merge()
    net.connect(emit(items=range(20)), merge.parts[0])
    net.connect(emit(items=range(100, 120)), merge.parts[1])
    net.connect(merge, *then, Collect())
    return net


def test_a_sound_network_passes_and_every_seed_runs():
    sinks = []

    @fr.actor(take={"x": 3})
    def add(x, y):
        return {"sum": np.array([sum(x), y, np.nan]), "box": Box()}

    def network():
        net, source, join = fr.Network(), endless(), add()
        sinks.append(Collect(limit=10))
        net.connect(source, join.x)
        net.connect(source, same(), join.y)
        net.connect(join, sinks[-1])
        return net

    check_schedules(network, seeds=range(8))
    assert [len(sink.items) for sink in sinks] == [10] * 9


def test_an_order_that_reaches_a_sink_is_traced_to_its_origin():
    with pytest.raises(ScheduleError) as caught:
        check_schedules(lambda: merged(same()))
    message = str(caught.value)
    assert "same.out->collect.x differs at token" in message
    assert "begins where merge.out->same.x differs at token" in message
    assert f"seeds=[{caught.value.seed}]" in message
    with pytest.raises(ScheduleError):
        check_schedules(lambda: merged(same()), seeds=[caught.value.seed] * 10)


def test_an_order_that_is_undone_is_no_fault():
    check_schedules(lambda: merged(Sort()), seeds=range(5))


def test_replicas_are_at_fault_only_when_unordered():
    @fr.actor
    def ignore(x) -> None:
        pass

    def network(ordered):
        workers = same().replicated(3, ordered=ordered).in_process()
        return chain(emit(items=range(30)), workers, ignore().replicated(2))

    check_schedules(lambda: network(True), seeds=range(5))
    with pytest.raises(ScheduleError, match=r"whether same\.merge acts on"):
        check_schedules(lambda: network(False))


def _list():
    token = []
    return token, lambda: token.append(1)


def _view():
    base = np.zeros(4)
    return base[:2], lambda: base.fill(base[0] + 1)


def _object():
    box = Box()
    return box, lambda: setattr(box, "count", box.count + 1)


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (_list, r"value was \[\] \(length 0\)"),
        (_view, r"value\[0\] was 0.0 and is now 2.0; 2 of 2"),
        (_object, "value.count was 0 and is now 2"),
    ],
)
def test_a_sender_that_changes_a_token(make, change):
    @fr.actor
    def reuse():
        token, alter = make()
        for _ in range(2):
            yield token
            alter()

    with pytest.raises(
        ScheduleError, match=r"of reuse.out->collect.x changed after reuse"
    ) as caught:
        check_schedules(lambda: chain(reuse(), Collect()))
    assert caught.value.seed is not None or caught.match(change)


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_receiver_may_change_only_what_is_its_alone(is_shared):
    @fr.actor
    def extend(x) -> None:
        x.append(0)

    def network():
        source = emit(items=[[1], [2]])
        net = chain(source, extend())
        if is_shared:
            net.connect(source, Collect())
        return net

    if is_shared:
        with pytest.raises(ScheduleError, match=r"Token 0 of .* changed while extend fired"):
            check_schedules(network, seeds=[])
    else:
        check_schedules(network, seeds=range(3))


def test_a_failure_under_some_schedules():
    runs = []

    def network():
        runs.append(None)
        return chain(emit(items=[2 - len(runs)]), fr.actor(lambda x: 1 / x)(), Collect())

    with pytest.raises(ScheduleError, match=r"(?s)some schedules only.*ZeroDivision.*seeds=\[0\]"):
        check_schedules(network)
    del runs[1:]
    with pytest.raises(fr.ActorError):
        check_schedules(network)


def test_a_network_in_place_of_its_maker():
    with pytest.raises(fr.NetworkError, match="Pass the function"):
        check_schedules(merged())
