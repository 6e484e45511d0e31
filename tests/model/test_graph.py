import dataclasses
import random

import pytest
from support.parts import Collect, chain, emit, same, through

import flowrt as fr
from flowrt import digraph
from flowrt.model.checks import checked_graph


def twice():
    net, first, second = fr.Network(), same(), same()
    net.connect(first, second)
    net.expose(data=first.x, out=second.out)
    return net


def test_names():
    sink = type("HTTPLogSink", (Collect,), {})()
    graph = checked_graph(
        chain(emit(items=[]), same(), same(), same().named("same"), twice().named("pair"), sink)
    )
    assert [vertex.name for vertex in graph.vertices] == [
        *("emit", "same_2", "same_3", "same", "pair.same", "pair.same_2", "http_log_sink")
    ]
    assert {"emit.out->same_2.x", "same.out->pair.same.x"} <= {edge.name for edge in graph.edges}


def test_networks_nest():
    outer, first, second = fr.Network(), twice(), twice()
    outer.connect(first, second)
    outer.expose(x=first.data, y=second.out)
    assert through([1, 2], outer) == [1, 2]


def test_an_actor_may_be_a_dataclass_and_use_any_attribute_name():
    @dataclasses.dataclass
    class Slice(fr.Actor):
        start: int
        name: str = "unused"
        x, out = fr.In(), fr.Out()

        @fr.action(take="start")
        def cut(self, x):
            self.out.put(x[-1])

    assert through(range(9), Slice(2), Slice(2)) == [3, 7]


def test_a_subclass_keeps_the_order_of_actions_and_may_override_them():
    class Doubling(Collect):
        @fr.action
        def keep(self, x):
            self.items.append(2 * x)

        @fr.action
        def never(self, x):
            raise AssertionError

    sink = Doubling()
    fr.run(chain(emit(items=[1, 2]), sink))
    assert sink.items == [2, 4]


@pytest.mark.parametrize("seed", range(30))
def test_components_are_the_sets_that_reach_each_other_upstream_first(seed):
    chance = random.Random(seed)
    nodes = range(9)
    edges = {a: [b for b in nodes if chance.random() < 0.17] for a in nodes}
    reach = {a: {a, *edges[a]} for a in nodes}
    for via in nodes:
        for a in nodes:
            if via in reach[a]:
                reach[a] |= reach[via]

    found = digraph.components(nodes, edges.get)
    assert set(map(frozenset, found)) == {
        frozenset(b for b in reach[a] if a in reach[b]) for a in nodes
    }
    position = {node: at for at, component in enumerate(found) for node in component}
    assert all(position[a] <= position[b] for a in nodes for b in edges[a])
