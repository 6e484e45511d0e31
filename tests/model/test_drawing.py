"""A network's picture of itself."""

import itertools
import random
from xml.etree import ElementTree

import pytest
from support.parts import Collect, chain, endless, same

import flowrt as fr
from flowrt import actors, diagram
from flowrt.diagram.layout import Anchor, Box, Wire, arrange


def texts(network, tag="text"):
    picture = ElementTree.fromstring(network._repr_svg_())
    return [element.text for element in picture.findall(f".//{{*}}{tag}")]


def test_nested_networks_loops_and_lossy_channels():
    inner, pair = fr.Network().named("inner"), actors.zip()
    inner.connect(pair, pair.inputs[1], initial=[0], capacity=1)
    inner.expose(x=pair.inputs[0], out=pair.out)
    net = chain(endless(), same(), same().replicated(4), inner)
    net.connect(inner, Collect(), drop="oldest")
    ports = ["x", "out", "inputs[0]", "inputs[1]"]
    names = ["endless", "same", "same_2 \N{MULTIPLICATION SIGN}4", "inner", "zip", "collect"]
    assert sorted(texts(net)) == sorted(names + ports)
    assert "zip.out->zip.inputs[1], capacity 1, 1 initial token" in texts(net, "title")
    assert "inner.out->collect.x, drops its oldest" in texts(net, "title")


def test_names_stay_text():
    net = chain(endless().named("<script>&</text>"), Collect().named("\0\ud800\uffff"))
    assert texts(net) == ["<script>&</text>", "\\x00\\ud800\ufffd"]


def test_an_empty_or_a_vast_network_has_no_picture():
    assert fr.Network()._repr_svg_() is None
    assert chain(*(same() for _ in range(diagram.MOST_NODES + 1)))._repr_svg_() is None


@pytest.mark.parametrize("seed", range(25))
def test_no_box_covers_another_or_a_wire(seed):
    choose = random.Random(seed)
    boxes = [Box(choose.randint(40, 150), choose.randint(30, 70)) for _ in range(9)]
    wires = [Wire(*(Anchor(choose.choice(boxes), 15) for _ in "ab")) for _ in range(12)]
    width, height = arrange(boxes, wires, [], [])

    def overlaps(box, x0, y0, x1, y1):
        across = min(x0, x1) < box.x + box.width - 0.01 and max(x0, x1) > box.x + 0.01
        return across and min(y0, y1) < box.y + box.height and max(y0, y1) > box.y

    for a, b in itertools.combinations(boxes, 2):
        assert not overlaps(a, b.x, b.y, b.x + b.width, b.y + b.height)
    for wire in wires:
        assert all(0 <= x <= width and 0 <= y <= height for x, y in wire.points)
        for start, end in itertools.pairwise(wire.points):
            assert not any(overlaps(box, *start, *end) for box in boxes)
