import doctest

import pytest
from support.parts import emit, same

import flowrt as fr
from flowrt.testing import _feed, feed


class Deal(fr.Actor):
    offset = fr.In(control=True)

    def __init__(self):
        self.parts, self.outs = [fr.In(), fr.In()], [fr.Out(), fr.Out()]
        self.added = 0

    @fr.action
    def adjust(self, offset):
        self.added = offset

    @fr.action(each="parts")
    def deal(self, parts, index):
        self.outs[1 - index].put(parts + self.added)

    def finish(self):
        self.outs[0].put("end")


def test_its_example():
    assert doctest.testmod(_feed) == (0, 3)


def test_port_arrays_control_inputs_and_finish():
    assert feed(Deal(), parts=[[1, 2], [3]]) == {"outs": [[3, "end"], [1, 2]]}
    assert feed(Deal(), parts=[[1], []], offset=[5, 10]) == {"outs": [["end"], [11]]}


def test_a_source_a_sink_and_a_long_input():
    @fr.actor
    def sink(x) -> None:
        pass

    assert feed(emit(items="ab")) == {"out": ["a", "b"]}
    assert feed(sink(), x=[1]) == {}
    assert feed(same(), x=range(5000)) == {"out": list(range(5000))}


def test_a_network_that_exposes_ports():
    @fr.actor
    def add(x, total):
        return x + total

    net, adder = fr.Network(), add()
    net.connect(adder.out, adder.total, initial=[0])
    net.expose(x=adder.x, sums=adder.out)
    assert feed(net, x=[1, 2, 3]) == {"sums": [1, 3, 6]}


def test_it_leaves_no_trace_and_passes_failures_on(tmp_path):
    with pytest.raises(fr.ActorError) as caught:
        feed(fr.actor(lambda x: 1 / x)(), x=[1, 0])
    assert caught.value.firing == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("make", "inputs", "message"),
    [
        (same, {"y": [1]}, "no input 'y'"),
        (same, {}, r"needs tokens for 'x'"),
        (same, {"x": "text"}, "a list of tokens"),
        (same, {"x": 1}, "a list of tokens"),
        (Deal, {"parts": [[1]]}, "array of 2 ports"),
        (lambda: same, {"x": [1]}, r"Call same to make an actor"),
    ],
)
def test_mistakes(make, inputs, message):
    with pytest.raises(fr.NetworkError, match=message):
        feed(make(), **inputs)
