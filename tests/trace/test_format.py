import io
import random
import tracemalloc
import zlib
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.parts import Collect, chain, dumped, emit, endless, same

import flowrt as fr
from flowrt.profile import load, summarise
from flowrt.profile.verdict import verdict
from flowrt.trace import assembly, chunks, columns, folder


def records_of(path):
    return list(msgpack.Unpacker(io.BytesIO(Path(path).read_bytes())))


def save(items, path=Path("edited.trace")):
    path.write_bytes(b"".join(map(msgpack.packb, items)))
    return path


def test_the_documented_format_is_enough_to_read_a_trace():
    """Follows docs/trace-format.md, and uses nothing of our reader."""

    def column(data):
        width, planes = data[0], data[1:]
        count = len(planes) // width
        return [int.from_bytes(planes[at::count], "little") for at in range(count)]

    trace = fr.run(chain(emit(items=[b"a" * 300, b"bc"]), Collect())).trace
    signature, (kind, header), *rest = records_of(trace)
    assert (signature, kind, rest[-1][0]) == (["flowrt-trace", 1], "header", "end")
    assert header["channels"][0]["name"] == "emit.out->collect.x"
    chunk = next(fields for kind, fields in rest if kind == "chunk" and fields["actor"] == 0)
    packed = msgpack.unpackb(zlib.decompress(chunk["columns"]))
    assert (column(packed["count"]), column(packed["gave"][0])) == ([1, 1], [1, 1])
    assert list(map(column, packed["sizes"][0])) == [[300, 2], [1, 1]]
    first, gaps, durations = packed["times"][0], *map(column, packed["times"][1:])
    starts = [e["start_s"] for e in dumped(trace, "firing") if e["actor"] == "emit"]
    assert starts == [first / 1e9, (first + durations[0] + gaps[1]) / 1e9]


@settings(derandomize=True, database=None, max_examples=50, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 2**45)] * 3), max_size=20))
def test_columns_come_back_as_they_were(rows):
    gap, duration, value = np.array(rows, np.int64).reshape(-1, 3).T
    end = np.cumsum(gap + duration)
    count = value % 5 + 1
    packed = (
        columns.Rows(end - duration, end, count, value, [np.ones_like(value)]),
        [columns.Repeats(value, count)],
        columns.Spans(end - duration, end, value, value - 1, value),
    )
    assert repr(columns.unpack(columns.pack(*packed))) == repr(packed)


@pytest.fixture
def chunked_trace(monkeypatch):
    monkeypatch.setattr("flowrt.trace.recorder.CHUNK_LENGTH", 20)
    return fr.run(chain(emit(items=range(40)), same(), Collect(), capacity=4)).trace


def test_a_file_cut_anywhere_opens_up_to_its_last_whole_chunk(chunked_trace):
    data, cut = chunked_trace.read_bytes(), Path("cut.trace")
    header_end = sum(len(msgpack.packb(item)) for item in records_of(chunked_trace)[:2])
    firings = []
    for length in [*range(0, len(data), 23), len(data) - 1]:
        cut.write_bytes(data[:length])
        if length < header_end:
            with pytest.raises(fr.InputError):
                assembly.load(cut)
        else:
            figures = summarise(cut)
            assert figures.status == "truncated"
            assert len(dumped(cut, "firing")) == figures.firings
            firings.append(figures.firings)
    assert firings == sorted(firings)
    assert (firings[0], firings[-1]) == (0, 120)
    assert len(set(firings)) > 10


def test_a_damaged_file_is_read_or_refused_but_never_crashes(chunked_trace):
    chance, data, damaged = random.Random(1), chunked_trace.read_bytes(), Path("damaged.trace")
    refusals = 0
    for _ in range(300):
        changed = bytearray(data)
        changed[chance.randrange(len(data))] = chance.choice([0, 1, 2, 127, chance.randrange(256)])
        damaged.write_bytes(changed)
        try:
            run = load(damaged)
        except fr.InputError:
            refusals += 1
        else:
            assert verdict(run).headline
            assert dumped(damaged)
    assert refusals > 150


def test_later_records_and_fields_are_passed_over_and_a_later_format_is_refused(chunked_trace):
    signature, header, *rest = records_of(chunked_trace)
    header[1]["novelty"] = 1
    assert summarise(save([signature, header, ["new", {}], *rest])).firings == 120
    with pytest.raises(fr.InputError, match=r"format 2, and this flowrt reads up to 1\. Upgrade"):
        assembly.load(save([["flowrt-trace", 2], header, *rest]))


@pytest.mark.parametrize(
    ("part", "field", "value", "cause"),
    [
        ("plan", "regions", [[0, 3]], "its plan does not fit its network"),
        ("plan", "workers", [99], "its plan does not fit its network"),
        ("machine", "cores", 2**40, "its machine is impossible"),
        ("machine", "cores", True, "one Machine's cores is impossible"),
        ("machine", "later", {1: 2}, "it is garbled"),
    ],
)
def test_a_header_that_cannot_be_is_refused(chunked_trace, part, field, value, cause):
    signature, header, *rest = records_of(chunked_trace)
    header[1][part][field] = value
    with pytest.raises(fr.InputError, match=rf"is damaged: {cause}\. Run"):
        assembly.load(save([signature, header, *rest]))


def with_firings(trace, count, gave=1, settled=10**9):
    """Its first actor's chunks, replaced by one that claims so many firings in one row."""
    signature, header, *rest = records_of(trace)
    chunk = next(fields for kind, fields in rest if kind == "chunk" and fields["actor"] == 0)
    chunk["after"] |= {"time": settled, "since": settled, "state": 0}
    one, none = np.ones(1, np.int64), np.empty(0, np.int64)
    chunk["columns"] = columns.pack(
        columns.Rows(one, one * 10**9, one * count, one * 0, [one * gave]),
        [columns.Repeats(one * 8, one * count * gave)],
        columns.Spans(none, none, none, none, none),
    )
    return save([signature, header, ["chunk", chunk]])


def test_what_a_row_claims_takes_no_memory_and_too_much_gives_a_window(chunked_trace):
    tracemalloc.start()
    try:
        run = assembly.load(with_firings(chunked_trace, chunks.MOST_FIRINGS, gave=1000))
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    assert run.channels[0].bytes == 8000 * chunks.MOST_FIRINGS
    too_many = with_firings(chunked_trace, chunks.MOST_FIRINGS + 1, gave=0)
    assert assembly.load(too_many).actors[0].fired == 50_000_000
    with pytest.raises(fr.InputError, match="too many firings to be read whole"):
        assembly.load_whole(too_many)
    ragged = with_firings(chunked_trace, 300_000_000, gave=0, settled=500_000_000)
    assert assembly.load(ragged).actors[0].fired == 150_000_000 + 50_000_000
    with pytest.raises(fr.InputError, match="is damaged"):
        assembly.load(with_firings(chunked_trace, 1, gave=2**40))


def test_a_trace_holds_no_setting_token_or_message():
    @fr.actor
    def look_up(x, *, password):
        return {}[x]

    net = chain(
        emit(items=["SECRET-1"]), look_up(password="SECRET-2"), Collect(), initial=["SECRET-3"]
    )
    with pytest.raises(fr.ActorError, match="SECRET"):
        fr.run(net, trace="t.trace", log_level="debug")
    assert "SECRET" not in str(dumped("t.trace"))
    assert b"SECRET" not in Path("t.trace").read_bytes()


def test_a_chain_takes_at_most_eight_bytes_a_firing():
    result = fr.run(chain(emit(items=range(20_000)), same(), same(), Collect()))
    assert result.trace.stat().st_size <= 8 * result.firings


@pytest.mark.parametrize("trace", [True, False])
def test_memory_stays_flat(trace, monkeypatch):
    monkeypatch.setattr("flowrt.trace.recorder.CHUNK_LENGTH", 1000)

    def peak(count):
        class Count(fr.Actor):
            x = fr.In()

            @fr.action
            def count(self, x):
                if x == count:
                    self.stop()

        tracemalloc.start()
        try:
            fr.run(chain(endless(), same(), Count()), trace=trace, log_level="error")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.5 * peak(5_000)


def test_the_folder_ignores_itself_and_keeps_the_newest_ten():
    traces = [fr.run(chain(emit(items=[]), Collect())).trace]
    Path(".flowrt/mine.trace").touch()
    traces += [fr.run(chain(emit(items=[]), Collect())).trace for _ in range(11)]
    assert set(folder.FOLDER.glob("*.trace")) == {*traces[-10:], Path(".flowrt/mine.trace")}
    assert folder.newest() == traces[-1]
    assert Path(".flowrt/.gitignore").read_text() == "*\n"


def test_a_trace_replaces_only_a_trace():
    Path("notes.txt").write_text("precious")
    with pytest.raises(fr.InputError, match="exists and is not a trace"):
        fr.run(chain(emit(items=[]), Collect()), trace="notes.txt")
    assert Path("notes.txt").read_text() == "precious"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_stops_the_trace_and_not_the_run(capsys):
    sink = Collect()
    fr.run(chain(emit(items=range(9)), sink), trace="/dev/full")
    assert len(sink.items) == 9
    assert capsys.readouterr().err.count("the trace cannot be written") == 1


def test_the_largest_capacity_leaves_a_trace_that_opens():
    trace = fr.run(chain(emit(items=range(3)), Collect(), capacity=2**63 - 1)).trace
    assert assembly.load(trace).channels[0].info.capacity == 2**62 - 1
