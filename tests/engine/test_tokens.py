import dataclasses
import time
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pytest
from support.parts import Collect, chain, dumped, emit, same, through

import flowrt as fr
from flowrt.profile import summarise

pytestmark = pytest.mark.usefixtures("firing_loop")


@dataclasses.dataclass(frozen=True, slots=True)
class Frame:
    pixels: np.ndarray


class Pair(NamedTuple):
    label: str
    pixels: np.ndarray


WRAPPINGS = {
    "bare": (lambda a: a, lambda t: t),
    "tuple": (lambda a: (1, a), lambda t: t[1]),
    "named tuple": (lambda a: Pair("p", a), lambda t: t.pixels),
    "dict": (lambda a: {"key": a}, lambda t: t["key"]),
    "dataclass": (Frame, lambda t: t.pixels),
    "nested": (lambda a: [{"key": (Frame(a),)}], lambda t: t[0]["key"][0].pixels),
}
wrappings = pytest.mark.parametrize(("wrap", "unwrap"), WRAPPINGS.values(), ids=WRAPPINGS)


@fr.actor(writes="x")
def fill(x, *, unwrap):
    unwrap(x)[:] = 7
    return x


@wrappings
def test_arrays_cross_without_a_copy_and_arrive_read_only(wrap, unwrap):
    array = np.zeros(4)
    (token,) = through([wrap(array)], same())
    assert np.shares_memory(unwrap(token), array)
    assert not unwrap(token).flags.writeable


@wrappings
def test_a_port_that_writes_gets_the_array_itself_when_nobody_shares_it(wrap, unwrap):
    array = np.zeros(4)
    (token,) = through([wrap(array)], fill(unwrap=unwrap), fill(unwrap=unwrap))
    assert np.shares_memory(unwrap(token), array)
    assert array.tolist() == [7] * 4


@wrappings
@pytest.mark.parametrize("relayed", [False, True])
def test_a_port_that_writes_gets_a_copy_of_a_shared_array(wrap, unwrap, relayed):
    source, written, untouched = emit(items=[wrap(np.zeros(4))]), Collect(), Collect()
    net = chain(source, *[same()] * relayed, fill(unwrap=unwrap), written)
    net.connect(source, untouched)
    fr.run(net)
    assert (unwrap(written.items[0]).sum(), unwrap(untouched.items[0]).sum()) == (28, 0)


def test_one_array_given_to_two_ports_counts_as_shared():
    both = fr.actor(outputs=("a", "b"))(lambda x: (array := np.zeros(4), array))()
    written, untouched = Collect(), Collect()
    net = chain(emit(items=[1]), both.a, fill(unwrap=lambda t: t), written)
    net.connect(both.b, untouched)
    fr.run(net)
    assert (written.items[0].sum(), untouched.items[0].sum()) == (28, 0)


@pytest.mark.parametrize("token", [Counter(a=2), time.gmtime(0), defaultdict(list, a=[1])])
def test_a_port_that_writes_gets_other_containers_as_they_were(token):
    (received,) = through([token], fr.actor(writes="x")(lambda x: x)())
    assert (type(received), received) == (type(token), token)


def test_changing_an_array_after_sending_it_fails():
    @fr.actor
    def reuse():
        buffer = np.zeros(4)
        for number in range(2):
            buffer[:] = number
            yield buffer

    with pytest.raises(fr.ActorError, match="read-only"):
        fr.run(chain(reuse(), Collect()))


def test_sizes_are_traced_also_of_a_token_that_holds_itself():
    looped = [1]
    looped.append(looped)
    tokens = [1, True, b"abc", "four", np.zeros((2, 5)), (1.5, {"k": b"xy"}), looped]
    trace = fr.run(chain(emit(items=tokens), Collect())).trace
    assert [token["bytes"] for token in dumped(trace, "token")] == [8, 1, 3, 4, 80, 10, 8]


def test_an_unstated_capacity_is_about_32_megabytes():
    tokens = (np.empty(4 << 20, np.uint8) for _ in range(40))
    trace = fr.run(chain(emit(items=tokens), Collect()), lanes=1).trace
    (channel,) = summarise(trace).channels.values()
    assert channel.capacity == 8


def test_a_pooled_buffer_returns_when_its_last_view_dies():
    pool = fr.Pool()
    first = pool.empty((4, 4), np.int16)
    address, view = first.ctypes.data, first[1:].T.view(np.uint16)
    assert address % 64 == 0
    del first
    second = pool.empty((4, 4), np.int16)
    assert not np.shares_memory(second, view)
    del view
    assert pool.empty(8, np.int32).ctypes.data == address


def test_the_engine_holds_on_to_no_token():
    pool, addresses = fr.Pool(), set()

    @fr.actor
    def source():
        for _ in range(200):
            yield pool.empty(100)

    @fr.actor
    def sink(x) -> None:
        addresses.add(x.ctypes.data)

    fr.run(chain(source(), same(), sink(), capacity=2), lanes=1)
    assert len(addresses) <= 4


def test_a_copy_for_an_input_that_writes_keeps_its_order():
    (columns := np.ones((2, 3), order="F")).setflags(write=False)
    is_by_columns = fr.actor(writes=("x",))(lambda x: x.flags.f_contiguous and x.flags.writeable)
    assert through([columns], is_by_columns()) == [True]
