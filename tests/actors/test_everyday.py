"""The actors that touch no file, against plain Python and NumPy."""

import itertools
import json
import time

import numpy as np
import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from support.command import flowrt, write_app
from support.parts import chain, dumped, through

import flowrt as fr
from flowrt import actors
from flowrt.actors import video
from flowrt.testing import feed

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
small = st.integers(1, 6)


def test_none_is_an_item_like_any_other():
    sink = actors.collect()
    stages = actors.filter(lambda item: not item), actors.batch(2), actors.unbatch()
    fr.run(chain(actors.iterate([None, 1, 0, None]), *stages, sink))
    assert sink.items == [None, 0, None]


def test_map_awaits_and_leaves_out_none():
    async def odd(x):
        await trio.sleep(0)
        return x if x % 2 else None

    assert through(range(5), actors.map(odd)) == [1, 3]


def test_a_failure_names_the_mapped_function():
    with pytest.raises(fr.ActorError, match="float failed in firing 1"):
        through(["1", "x"], actors.map(float))


@pytest.mark.parametrize("size", [None, 100])
def test_a_batch_leaves_in_time_while_its_input_is_open(size):
    inbox = fr.Inbox()
    batches = iter(fr.Stream(inbox, actors.batch(size, seconds=0.01)))
    for item in range(3):
        inbox.send(item)
        assert next(batches) == [item]
    inbox.close()
    assert list(batches) == []


def test_the_last_batch_does_not_wait_for_its_time():
    assert through(range(3), actors.batch(seconds=3600)) == [[0, 1, 2]]


def test_batches_by_time_leave_under_an_endless_flood():
    batches = list(fr.Stream(itertools.count(), actors.batch(seconds=0.002), actors.take(3)))
    items = list(itertools.chain(*batches))
    assert items == list(range(len(items)))
    assert len(batches) == 3


@seeded
@given(st.integers(0, 20), small, small)
def test_window(count, size, step):
    expected = [tuple(range(at, at + size)) for at in range(0, count - size + 1, step)]
    assert feed(actors.window(size, step=step), item=range(count))["out"] == expected


@seeded
@given(st.lists(st.integers(0, 9), max_size=6), small, st.integers(0, 5), st.data())
def test_rechunk(lengths, hop, overlap, data):
    size, tail = hop + overlap, data.draw(st.sampled_from(["keep", "pad", "drop"]))
    signal = np.arange(1, 2 * sum(lengths) + 1, dtype=np.int16).reshape(-1, 2)
    expected, covered = [], 0
    while covered < len(signal):
        first = hop * len(expected)
        expected.append(signal[first : first + size])
        covered = first + size
    if expected and (lack := size - len(expected[-1])) and tail != "keep":
        expected[-1:] = [np.pad(expected[-1], [(0, lack), (0, 0)])] if tail == "pad" else []

    pieces = np.split(signal, np.cumsum(lengths, dtype=int))
    chunks = feed(actors.rechunk(size, overlap=overlap, tail=tail), samples=pieces)["out"]
    assert [chunk.tolist() for chunk in chunks] == [chunk.tolist() for chunk in expected]
    assert all(chunk.dtype == np.int16 for chunk in chunks)


@seeded
@given(st.lists(st.lists(st.integers(0, 3), max_size=6), min_size=1, max_size=3), small)
def test_a_partial_join_loses_nothing_and_mixes_no_keys(keys, limit):
    streams = [[(key, n, at) for at, key in enumerate(own)] for n, own in enumerate(keys)]
    join = actors.join(lambda token: token[0], len(streams), limit=limit, partial=True)
    rows = feed(join, inputs=streams)["out"]
    assert all(len({token[0] for token in row if token}) == 1 for row in rows)
    for n, stream in enumerate(streams):
        assert sorted(row[n] for row in rows if row[n]) == sorted(stream)


@pytest.mark.parametrize("partial", [False, True])
def test_a_join_reads_waiting_partners_before_it_gives_up(partial):
    shuffled = [n ^ 1 for n in range(50)]
    rows = feed(actors.join(int, limit=2, partial=partial), inputs=[range(50), shuffled])["out"]
    assert sorted(rows) == [(n, n) for n in range(50)]


def test_an_ordered_join_keeps_the_order():
    join = actors.join(int, partial=True, ordered=True)
    rows = feed(join, inputs=[range(4), [2]])["out"]
    assert rows == [(0, None), (1, None), (2, 2), (3, None)]


def test_a_join_holds_back_the_input_that_runs_ahead():
    @fr.actor
    async def slowly(x):
        await trio.sleep(0.0005)
        return x

    source, join, sink = actors.iterate(range(40)), actors.join(int, limit=2), actors.collect()
    net = chain(source, slowly(), join.inputs[1])
    net.connect(source, join.inputs[0])
    net.connect(join, sink)
    fr.run(net)
    assert sink.items == [(n, n) for n in range(40)]


def test_a_join_says_how_many_found_no_partner():
    join = actors.join(int)
    net = chain(actors.iterate([1, 2, 3]), join.inputs[0])
    net.connect(actors.iterate([2]), join.inputs[1])
    net.discard(join)
    assert [e["count"] for e in dumped(fr.run(net).trace) if "count" in e] == [2]


def test_latest_uses_the_newest_value():
    assert feed(actors.latest(), item=["a"], value=[1, 2])["out"] == [("a", 2)]


def test_latest_ends_with_its_items_and_takes_its_endless_values_with_it():
    pair, values, sink = actors.latest(), fr.Inbox(), actors.collect()
    values.send("v")
    net = chain(actors.iterate("ab"), pair.item)
    net.connect(values, pair.value)
    net.connect(pair, sink)
    fr.run(net)
    assert sink.items == [("a", "v"), ("b", "v")]


def test_merge_takes_turns():
    merged = feed(actors.merge(3), inputs=[[1, 4, 6], [2], [3, 5]])["out"]
    assert merged == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("capacity", [1, None])
def test_select_undoes_switch(capacity):
    numbers, is_odd = actors.iterate(range(30)), actors.map(lambda n: np.int64(n) % 3 > 0)
    switch, select, sink = actors.switch(), actors.select(), actors.collect()
    net = fr.Network()
    for path in [
        (numbers, switch.item),
        (numbers, is_odd, switch.choice),
        (is_odd, select.choice),
        (switch.outputs[0], actors.map(str), select.inputs[0]),
        (switch.outputs[1], select.inputs[1]),
        (select, sink),
    ]:
        net.connect(*path, capacity=capacity)
    fr.run(net)
    assert sink.items == [n if n % 3 else str(n) for n in range(30)]


@pytest.mark.parametrize("choice", [-1, 2, "0", 0.0])
def test_a_choice_that_names_no_port(choice):
    with pytest.raises(fr.ActorError, match="from 0 to 1"):
        feed(actors.switch(), item=[1], choice=[choice])
    with pytest.raises(fr.ActorError, match="from 0 to 1"):
        feed(actors.select(), inputs=[[1], [2]], choice=[choice])


@pytest.mark.parametrize("count", [0, 2])
def test_take_ends_an_endless_source(count):
    sink = actors.collect()
    fr.run(chain(actors.iterate(itertools.count()), actors.take(count), sink))
    assert sink.items == list(range(count))


def test_throttle_is_never_early_and_ends_with_its_input():
    began = time.monotonic()
    assert through(range(6), actors.throttle(100)) == list(range(6))
    assert time.monotonic() - began >= 0.05
    assert through([1], actors.throttle(1e-6)) == [1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: actors.batch(), "a size, a time or both"),
        (lambda: actors.batch(0), "from 1 up, not 0"),
        (lambda: actors.batch(seconds=float("nan")), "above 0"),
        (lambda: actors.rechunk(4, overlap=4), "by 3 at most"),
        (lambda: actors.rechunk(4, tail="zero"), "keep, pad, drop"),
        (lambda: actors.map(3), "without calling it"),
        (lambda: actors.filter(trio.sleep), "cannot await"),
        (lambda: actors.iterate(3), "takes an iterable"),
        (lambda: actors.take(-1), "from 0 up"),
        (lambda: actors.read_lines("a", encoding="hex"), "no text encoding"),
        (lambda: actors.read_image(size=3), "width, height"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(fr.NetworkError, match=message):
        make()


@pytest.mark.parametrize(
    "make",
    [
        actors.collect,
        lambda: actors.batch(2),
        lambda: actors.join(abs),
        lambda: actors.rechunk(2),
        lambda: actors.take(2),
        lambda: actors.throttle(2),
        lambda: actors.window(2),
        lambda: actors.write_arrays("a.npy"),
        lambda: actors.write_arrays("a-%d.npy"),
        lambda: actors.write_images("a.png"),
        lambda: actors.write_lines("a.txt"),
        lambda: video.write_pictures("a.yuv"),
        lambda: video.write_video("a.mp4"),
    ],
)
def test_one_that_must_see_all_tokens_refuses_replicas(make):
    with pytest.raises(fr.NetworkError, match="cannot be replicated"):
        make().replicated(2)


def test_what_is_collected_is_not_left_in_a_worker():
    with pytest.raises(fr.NetworkError, match="collect must stay in this process"):
        fr.run(chain(actors.iterate([1]), actors.collect().in_process()))


def test_check_assumes_no_rate_where_it_varies():
    write_app("""
        from flowrt import actors as a

        def network():
            net = fr.Network()
            stages = a.filter(bool), a.window(2), a.rechunk(2), a.unbatch(), a.batch(2)
            net.connect(a.iterate([]), *stages, a.collect())
            return net
    """)
    assert len(json.loads(flowrt("check", "app.py", "--json").stdout)["not_fixed"]) == 5


def test_no_coroutine_passes_for_a_result():
    class Doubler:
        async def __call__(self, x):
            return 2 * x

    assert feed(actors.map(Doubler()), item=[1]) == {"out": [2]}
    with pytest.raises(fr.NetworkError, match="cannot await"):
        actors.filter(Doubler())
    for make in (actors.map, actors.filter):
        with pytest.raises(fr.ActorError, match="gave a coroutine"):
            feed(make(lambda x: Doubler()(x)), item=[1])


def test_chunks_that_overlap_can_be_changed_in_place():
    @fr.actor(writes=("x",))
    def louder(x):
        x *= 10
        return x.tolist()

    blocks = [np.arange(3), np.arange(3, 8)]
    found = through(blocks, actors.rechunk(4, overlap=2), louder())
    assert found == [[0, 10, 20, 30], [20, 30, 40, 50], [40, 50, 60, 70]]
