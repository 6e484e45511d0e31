"""A trace that has lost its front, against the whole trace of the same run."""

import csv
import io
import json
import os
import random
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import structlog
from support.command import write_app
from support.made_traces import with_a_gpu
from support.parts import Collect, chain, dumped, emit, endless, same

import flowrt as fr
from flowrt import profile
from flowrt.cli.main import main
from flowrt.trace import assembly, chunks, device_work, folder, reader, records, window
from flowrt.trace.encoding import FIRST_VALUE, encode
from flowrt.trace.file import TraceFile

WHOLE, PART = Path("whole.trace"), Path("part.trace")


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr("flowrt.trace.recorder.CHUNK_LENGTH", 150)
    monkeypatch.setattr("flowrt.engine.run.LEAST_LIMIT", 1)


@fr.actor(take=3, give=2)
def thin(x):
    return [bytes(x[0] % 7), bytes(x[1] % 5)]


@fr.actor(pure=True)
def size(x):
    return len(x)


@fr.actor
def add(x, total):
    if x == 6:
        structlog.get_logger().info("six")
    return total + x


def varied(count):
    """Rates, replicas, a worker, a loop, a lossy channel, and a receiver that soon ends."""
    net, source, summing = fr.Network(), emit(items=range(count)), add().on_lane(1)
    net.connect(source, thin(), size().replicated(2), summing.x, capacity=8)
    net.connect(summing, summing.total, initial=[0])
    net.connect(summing, same().in_process(), Collect().named("last"), capacity=4)
    net.connect(source, Collect().named("lossy"), capacity=1, drop="oldest")
    net.connect(source, Collect(limit=3).named("early"), capacity=5)
    return net


@pytest.fixture
def both(monkeypatch):
    """Keeps every record in WHOLE too, and looks at the disk after each."""
    whole, append, seen = io.BytesIO(), TraceFile.append, []

    def tee(self, record, data):
        append(self, record, data)
        whole.write(data)
        self.flush()
        seen.append(sum(path.stat().st_size for path in Path().glob("*part.trace*")))
        assert PART.stat().st_size <= limit[0]

    def run(net, trace_limit, **options):
        limit.append(trace_limit)
        with monkeypatch.context() as patch:
            patch.setattr(TraceFile, "append", tee)
            fr.run(net, trace=PART, trace_limit=trace_limit, log_level="error", **options)
        WHOLE.write_bytes(FIRST_VALUE + whole.getvalue())
        assert max(seen) <= 1.8 * trace_limit
        assert WHOLE.stat().st_size > trace_limit
        assert not list(Path().glob(".part*"))

    limit = []
    return run


def firings_of(trace):
    return sum(actor.fired for actor in assembly.load(trace).actors)


def needed_by(firings, tokens):
    """For each actor, the last firing that any of `firings` depends on, or that is one of them."""
    last, before = dict(sorted(firings)), None
    while last != before:
        before = dict(last)
        for e in tokens:
            taker = e["consumer_firing"]
            if taker is not None and taker <= last.get(e["consumer"], -1):
                last[e["actor"]] = max(last.get(e["actor"], -1), e["firing"])
    return last


def check_against_whole(part, whole):
    """`part` and `whole` are dumps."""

    def keyed(events, kind, *keys):
        return {tuple(e[key] for key in keys): e for e in events if e["event"] == kind}

    (start,) = (e["start_s"] for e in part if e["event"] == "window")
    firings, every = (keyed(own, "firing", "actor", "firing") for own in (part, whole))
    assert 0 < len(firings) < len(every)
    assert firings.keys() <= every.keys()
    tokens = keyed(whole, "token", "channel", "token")
    averaged = [key for key in every.keys() - firings.keys() if every[key]["averaged"]]
    needed = needed_by(averaged, tokens.values())
    for key, true in every.items():
        end = true["start_s"] + true["duration_s"]
        if key in firings:
            kept = firings[key]
            assert kept["start_s"] >= start
            assert (kept["action"], kept["lane"]) == (true["action"], true["lane"])
            assert true["averaged"] or kept["start_s"] + kept["duration_s"] == pytest.approx(end)
        else:  # An averaged one can seem to have gone before, and then takes its givers with it.
            assert end <= start + 2e-9 or key[1] <= needed.get(key[0], -1)

    given = {key: e for key, e in tokens.items() if (e["actor"], e["firing"]) in firings}
    shown = keyed(part, "token", "channel", "token")
    assert {k: e | {"value": 0} for k, e in shown.items()} == {
        k: e | {"value": 0} for k, e in given.items()
    }
    assert all(e["value"] == given[key]["value"] for key, e in shown.items() if "value" in e)
    tokens |= keyed(whole, "initial_token", "channel", "token")
    carried_over = [
        (e["channel"], e["consumer_firing"])
        for key, e in tokens.items()
        if key not in given and (e["consumer"], e["consumer_firing"]) in firings
    ]
    held = [e for e in part if e["event"] == "initial_token" and e["consumer_firing"] is not None]
    assert sorted((e["channel"], e["consumer_firing"]) for e in held) == sorted(carried_over)
    assert [e for e in part if "level" in e] == [e for e in whole if e.get("time_s", 0) >= start]
    assert part[-1] == whole[-1]


def test_a_trimmed_trace_tells_what_the_whole_one_does(both):
    both(varied(900), 60_000, capture=["thin"], trace_state=True)
    check_against_whole(dumped(PART), dumped(WHOLE))
    part, whole = assembly.load(PART), assembly.load(WHOLE)
    assert part.touched == whole.touched
    assert [own.samples for own in part.actors] == [own.samples for own in whole.actors]
    at = [own.name for own in part.header.channels].index("emit.out->early.x")
    early, whole_early = part.channels[at], whole.channels[at]
    assert (early.receiver.fired, early.sent) == (0, 0)
    assert early.info.initial == whole_early.sent - 3


@pytest.mark.parametrize("limit", ["MOST_FIRINGS", "MOST_ROWS"])
def test_of_more_than_can_be_read_the_newest_part_is(limit, monkeypatch):
    fr.run(varied(300), trace=WHOLE, log_level="error")
    whole, firings = dumped(WHOLE), firings_of(WHOLE)
    rows = sum(own.length for own in reader.read(WHOLE) if isinstance(own, records.Chunk))
    monkeypatch.setattr(chunks, limit, {"MOST_FIRINGS": firings, "MOST_ROWS": rows}[limit] - 1)
    if limit == "MOST_FIRINGS":
        assert firings_of(WHOLE) <= firings // 5
    check_against_whole(dumped(WHOLE), whole)


@pytest.mark.parametrize(
    ("lost", "start"),
    [
        (records.Event(500, "info", "late", None, None, {}), 501),
        (records.Dropped(500, 0, [0]), 500),
        (records.Resized(500, 0, 2), 500),
        (records.Still(500, [0]), 500),
        (records.DeviceWork(0, "kernel", "k", [0, 0], [100, 200], [400, 50], [8, 8]), 500),
    ],
)
def test_a_window_begins_after_all_that_was_lost(lost, start, monkeypatch):
    """Chunks are written late and seldom, so other records can tell of later times."""
    header, *rest = reader.read(Path(__file__).with_name("samples") / "trimmed.trace")
    chunk = next(own for own in rest if isinstance(own, records.Chunk))
    chunk = replace(chunk, length=100, after=replace(chunk.after, time=400))
    monkeypatch.setattr(chunks, "MOST_ROWS", 99)
    # The last is too long to be kept, and so takes the others with it.
    _, trimmed, *_ = window.newest_records([header, chunk, lost, chunk])
    assert trimmed.time == start


def trim(whole, time):
    header, *rest = reader.read(whole)
    trimmed = records.Trimmed(time, [0] * len(header.channels))
    PART.write_bytes(FIRST_VALUE + b"".join(map(encode, [header, trimmed, *rest])))


def test_a_window_may_begin_anywhere():
    fr.run(varied(120), trace=WHOLE, log_level="error")
    whole = dumped(WHOLE)
    ends = sorted(e["start_s"] for e in whole if e["event"] == "firing")[20:-20]
    for start in random.Random(1).sample(ends, 6):
        trim(WHOLE, int(start * 1e9))
        check_against_whole(dumped(PART), whole)


def test_a_window_has_the_part_of_the_gpus_work_that_lies_in_it():
    fr.run(chain(emit(items=range(4)), same(), Collect()), trace=WHOLE)
    whole = with_a_gpu(WHOLE, {"same": [("kernel", "k", 60_000, 8)]})
    starts = device_work.jobs(assembly.load(whole)).start.tolist()

    trim(whole, cut := starts[2] + 45 * 10**9)
    jobs = device_work.jobs(assembly.load(PART))
    assert (jobs.queued.tolist(), jobs.start.tolist()) == ([cut, cut], [cut, starts[3]])
    own = profile.summarise(PART).gpu.actors["same"]
    assert (own.kernels, own.kernel_s) == (2, 15 + 60)

    trim(whole, starts[3] + 60 * 10**9)
    assert assembly.load(PART).device_work == []
    assert main(["profile", str(PART), "--html", "page.html"]) == 0


@pytest.mark.parametrize(("limit", "is_cut"), [("20kB", True), ("1GB", False)])
def test_a_run_says_if_its_trace_was_cut(limit, is_cut, capsys):
    app = """
        @fr.actor
        def numbers():
            yield from range(1500)

        @fr.actor
        def drop(x) -> None: ...

        def network():
            net = fr.Network()
            net.connect(numbers(), drop(), capacity=1)
            return net
    """
    assert main(["run", str(write_app(app)), "--trace", str(PART), "--trace-limit", limit]) == 0
    assert ("only the newest part" in capsys.readouterr().err) == is_cut
    assert (assembly.load(PART).cut_at is not None) == is_cut


def test_latency_and_lineage_are_the_whole_runs_or_not_given(both):
    both(chain(emit(items=range(1500)), same(), Collect(), capacity=2), 20_000, lanes=1)
    part, whole = profile.load(PART), profile.load(WHOLE)
    found, true = profile.latency(part), profile.latency(whole).latency_s
    first, source = found.first_firing, part.history.actors[0].first_firing
    assert np.isnan(found.latency_s).tolist() == [n < source for n in range(first, 1500)]
    later = slice(source + 2, None)  # The source's first firing, or streak, is cut.
    assert found.latency_s[later.start - first :] == pytest.approx(true[later], abs=5e-9)
    assert profile.lineage(part, "collect", 1499).firings == {
        name: [range(1499, 1500)] for name in ("emit", "same", "collect")
    }
    with pytest.raises(fr.InputError, match=f"in this window, numbered from {first}, and so no 0"):
        profile.lineage(part, "collect", 0)


def test_the_file_opens_at_every_moment():
    fr.run(chain(emit(items=range(400)), Collect(), capacity=1), trace=WHOLE)
    header, *rest = reader.read(WHOLE)
    now, file = 0, TraceFile(PART.open("wb"), 10_000, lambda: now)
    ends = []
    for record in header, *rest:
        now = max(now, record.after.time if isinstance(record, records.Chunk) else 0)
        file.append(record, encode(record))
        file.flush()
        ends.append(assembly.load(PART).cut_at or 0)
    file.close()
    assert ends == sorted(ends)
    assert ends[-1] > 0


def test_every_command_answers_for_the_window_or_refuses(capsys):
    sample = str(Path(__file__).with_name("samples") / "trimmed.trace")

    def answer(*arguments, status=0):
        assert main(arguments) == status
        return " ".join("".join(capsys.readouterr()).split())

    for options in ([], ["--speedup", "add=2"], ["--latency"], ["--html", "page.html"]):
        assert "This is a window on a longer run" in answer("profile", sample, *options)
    assert "This is a window" in Path("page.html").read_text("utf-8")
    assert "This is a window" in answer("tune", sample, "--time-limit", "0.5")
    assert "only a window" in answer("diff", sample, sample, status=2)
    app = str(write_app(""))
    assert "has lost the first" in answer("replay", sample, "thin", "--app", app, status=2)
    assert json.loads(answer("profile", sample, "--json"))["window_start_s"] > 0

    assert "window" in answer("trace", "export", sample, "--output", "t.csv", "--what", "tokens")
    rows = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert sorted((r["channel"], int(r["token"]), int(r["given_by"])) for r in rows) == sorted(
        (e["channel"], e["token"], e["firing"]) for e in dumped(sample, "token")
    )


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_gets_the_whole_trace():
    os.mkfifo("pipe")
    copier = threading.Thread(target=lambda: WHOLE.write_bytes(Path("pipe").read_bytes()))
    copier.start()
    fr.run(chain(emit(items=range(300)), Collect(), capacity=1), trace="pipe", trace_limit=1000)
    copier.join()
    assert profile.summarise(WHOLE).firings == 600


def test_a_limit_that_is_too_small_is_refused(monkeypatch):
    monkeypatch.setattr("flowrt.engine.run.LEAST_LIMIT", 1_000_000)
    with pytest.raises(fr.InputError, match="1,000,000 or more, not 32"):
        fr.run(chain(emit(items=[]), Collect()), trace_limit=32)


@pytest.mark.skipif(os.name != "posix", reason="elsewhere an open file cannot be removed")
def test_short_runs_leave_a_long_one_its_trace():
    (running := folder.make() / f"20000101T000000.0Z-{os.getppid()}.trace").touch()
    for _ in range(folder.KEPT + 1):
        fr.run(chain(emit(items=[]), Collect()))
    assert running.exists()


def test_short_runs_spare_a_long_one_in_the_same_process():
    with fr.Stream(endless()) as stream:
        next(loop := iter(stream))
        running = folder.newest()
        for _ in range(folder.KEPT + 1):
            fr.run(chain(emit(items=[]), Collect()))
        assert running.exists()
        loop.close()
    fr.run(chain(emit(items=[]), Collect()))
    assert not running.exists()


@pytest.mark.parametrize("count", [1, 30_000], ids=["as it closes", "as it is trimmed"])
def test_a_file_that_takes_the_traces_name_is_kept(count, capsys):
    @fr.actor
    def save():
        Path("new").write_text("precious")
        Path("new").replace(PART)
        yield from range(count)

    result = fr.run(chain(save(), thin(), Collect(), capacity=3), trace=PART, trace_limit=20_000)
    assert (result.trace, PART.read_text()) == (None, "precious")
    assert capsys.readouterr().err.count("another file has taken the name") == 1
    assert not list(Path().glob(".part*"))


@pytest.mark.parametrize("count", [1, 30_000], ids=["as it closes", "as it is trimmed"])
def test_a_trace_that_is_written_over_is_not_given_as_the_runs(count, capsys):
    @fr.actor
    def save():
        PART.write_text("precious")
        yield from range(count)

    result = fr.run(chain(save(), thin(), Collect(), capacity=3), trace=PART, trace_limit=20_000)
    assert (result.trace, PART.read_bytes()[:8]) == (None, b"precious")
    assert capsys.readouterr().err.count("another file has taken the name") == 1
