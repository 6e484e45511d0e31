"""Exports, each read back by another program's parser and held to `flowrt trace dump`."""

import csv
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
import structlog
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent
from support.made_traces import MS, filters, with_a_gpu
from support.parts import Collect, chain, dumped, emit, same

import flowrt as fr
from flowrt import files
from flowrt.cli import main
from flowrt.profile import export_to, load
from flowrt.profile.export import perfetto, tables

NASTY = '=1+1;@x "<b>&amp;\\N\\\x1b[31m é'


@fr.actor(take=3, give=2)
def thin(x):
    sum(range(500))
    return x[:2]


@fr.actor
def add(x, total):
    structlog.get_logger().debug("unseen")
    if x == 9:
        structlog.get_logger().info("nine", total=total)
    return x + total


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Rates, a loop with an initial token, an output that feeds two, and a lossy channel."""
    net, adder = fr.Network(), add()
    net.connect(emit(items=range(60)), thin(), adder.x, capacity=6)
    net.connect(adder, adder.total, initial=[0])
    net.connect(adder, Collect().named(NASTY), capacity=2, drop="oldest")
    return fr.run(net, lanes=1, trace=tmp_path_factory.mktemp("run") / "t.trace").trace


def on_perfetto(path):
    """By track: its slices as (first event, start, end), and its other events as (event, time)."""
    parsed = Trace.FromString(Path(path).read_bytes())
    size = parsed.ByteSize()
    parsed.DiscardUnknownFields()
    assert parsed.ByteSize() == size
    names, found, latest = {}, defaultdict(list), defaultdict(int)
    for packet in parsed.packet:
        assert packet.trusted_packet_sequence_id
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert not track.parent_uuid or track.parent_uuid in names
            names[track.uuid] = track.name + " (counter)" * track.HasField("counter")
            continue
        event, time = packet.track_event, packet.timestamp
        own = found[names[event.track_uuid]]
        assert time >= latest[event.track_uuid]
        latest[event.track_uuid] = time
        if event.type == TrackEvent.TYPE_SLICE_END:
            assert len(own[-1]) == 2
            own[-1] += (time,)
        else:
            own.append((event, time))
    return found


def details(event):
    return {note.name: getattr(note, note.WhichOneof("value")) for note in event.debug_annotations}


def flows(tracks):
    """Each arrow, as the track and the first firing of the slices at its ends."""
    tails, heads = {}, {}
    for name, slices in tracks.items():
        for event, start, *_ in slices:
            for ends, ids in ((tails, event.flow_ids), (heads, event.terminating_flow_ids)):
                assert not ends.keys() & ids
                ends |= {flow: (name, details(event)["firing"], start) for flow in ids}
    assert tails.keys() == heads.keys()
    assert all(tails[flow][2] < heads[flow][2] for flow in tails)
    return {(tails[flow][:2], heads[flow][:2]) for flow in tails}


def shown(name):
    return name.replace("\x1b", "\\x1b")


def test_perfetto_has_every_firing_and_an_arrow_for_every_token(trace):
    export_to(trace, "t.pftrace")
    tracks, slice_of = on_perfetto("t.pftrace"), {}
    for actor in load(trace).history.actors:
        name, firings = shown(actor.info.name), actor.firings
        for event, start, end in tracks[name]:
            first, count = details(event)["firing"], details(event).get("firings", 1)
            assert (start, end) == (firings.start[first], firings.end[first + count - 1])
            slice_of |= {(actor.info.name, first + n): (name, first) for n in range(count)}
    assert slice_of.keys() == {(e["actor"], e["firing"]) for e in dumped(trace, "firing")}
    pairs = {
        (
            slice_of[e["actor"], e["firing"]],
            slice_of[e["consumer"], e["consumer_firing"]],
        )
        for e in dumped(trace, "token")
        if e["token"] >= 0 and e["consumer_firing"] is not None
    }
    assert flows(tracks) == {(tail, head) for tail, head in pairs if tail != head}


def test_perfetto_has_lanes_waits_fill_and_the_log(trace):
    export_to(trace, "t.pftrace")
    tracks = on_perfetto("t.pftrace")
    assert {event.name for event, *_ in tracks["lane 0"]} == {"emit", "thin", "add", shown(NASTY)}
    blocked = [details(e) for e, *_ in tracks["emit waits"] if e.name == "blocked"]
    assert blocked[0] == {"channel": "emit.out->thin.x"}
    assert max(e.counter_value for e, _ in tracks["emit.out->thin.x (counter)"]) == 6
    ((event, _),) = tracks["Log"]
    assert (event.name, details(event)["total"], details(event)["actor"]) == ("nine", "21", "add")


def test_streaks_on_two_lanes_have_no_arrow_that_points_back():
    net = chain(emit(items=range(20_000)).on_lane(0), same().on_lane(1), Collect().on_lane(0))
    export_to(fr.run(net, lanes=2).trace, "t.pftrace")
    tracks = on_perfetto("t.pftrace")
    assert sum(details(e).get("firings", 1) for e, *_ in tracks["same"]) == 20_000
    assert flows(tracks)


def table(trace, what, **options):
    export_to(trace, "t.csv", what=what, **options)
    with Path("t.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_tables_agree_with_the_dump(trace, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK", 7)
    firings = [row for row in table(trace, "firings") if row["actor"] == "thin"]
    expected = [e for e in dumped(trace, "firing") if e["actor"] == "thin"]
    assert [int(row["firing"]) for row in firings] == list(range(20))
    assert [float(row["duration_s"]) for row in firings] == [e["duration_s"] for e in expected]

    tokens = [(r["token"], r["given_by"], r["taken_by"]) for r in table(trace, "tokens")]
    sent = [e for e in dumped(trace, "token") if e["token"] >= 0]
    keys = "token", "firing", "consumer_firing"
    assert sorted(tokens) == sorted(
        tuple("" if e[key] is None else str(e[key]) for key in keys) for e in sent
    )
    lost = sum(int(row["dropped"]) for row in table(trace, "tokens"))
    assert 0 < lost == sum(int(row["dropped"]) for row in table(trace, "channels"))
    assert [row["firings"] for row in table(trace, "actors")][:3] == ["60", "20", "40"]
    waits = {(r["state"], r["channel"]) for r in table(trace, "states") if r["actor"] == "emit"}
    assert {("busy", ""), ("blocked", "emit.out->thin.x")} <= waits


def test_a_window_holds_what_overlaps_it(trace):
    rows = table(trace, "firings")
    times = [(float(r["start_s"]), float(r["start_s"]) + float(r["duration_s"])) for r in rows]
    start, end = (sum(times[at]) / 2 for at in (65, 70))  # Within two firings of `thin`.
    expected = [row for row, (a, b) in zip(rows, times, strict=True) if b >= start and a < end]
    assert table(trace, "firings", start=start, end=end) == expected

    export_to(trace, "t.pftrace", start=start, end=end)
    tracks = on_perfetto("t.pftrace")
    assert [details(event)["firing"] for event, *_ in tracks["thin"]] == list(range(5, 11))
    assert flows(tracks)
    export_to(trace, "t.svg", start=start, end=end)
    assert len(picture("t.svg", "node")) == len(expected)


@pytest.mark.parametrize("what", ["firings", "tokens", "states", "actors", "channels"])
def test_no_cell_is_a_formula(trace, what):
    cells = [cell for row in table(trace, what) for cell in row.values() if "1+1" in cell]
    assert cells
    for part in (part for cell in cells for part in cell.split(";")):
        assert part[0] not in "=+-@"
        assert part.isprintable()
    assert Path("t.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def picture(path, kind):
    """The tips of the nodes or arrows, each with whether it is marked as critical."""
    groups = ElementTree.parse(path).findall(".//{*}g[@class]")
    return [
        (group.find("{*}title").text, "critical" in group.get("class"))
        for group in groups
        if kind in group.get("class")
    ]


def test_the_network_is_drawn_with_its_figures(trace):
    export_to(trace, "t.svg", dark=True)
    tips = [tip.partition(", busy")[0] for tip, _ in picture("t.svg", "node")]
    assert tips[:3] == ["emit, 60 firings", "thin, 20 firings", "add, 40 firings"]
    assert tips[3].startswith(shown(NASTY))
    assert any(is_critical for _, is_critical in picture("t.svg", "node"))
    assert len(picture("t.svg", "arrow")) == 4


def test_the_neighbours_of_a_firing(trace):
    export_to(trace, "t.svg", around=("thin", 4), dependencies="token")
    names = {tip.partition(":")[0] for tip, _ in picture("t.svg", "node")}
    assert {"emit 12", "emit 13", "emit 14", "thin 4", "add 8", "add 9", "add 7"} <= names
    assert all(tip.startswith("token on ") for tip, _ in picture("t.svg", "arrow"))


def test_the_last_firing_is_number_minus_one(trace):
    export_to(trace, "t.svg", around=("add", -1))
    assert "add 39" in {tip.partition(":")[0] for tip, _ in picture("t.svg", "node")}


def test_the_critical_path_is_marked_firing_by_firing():
    export_to(fr.run(chain(emit(items=[1]), same(), Collect())).trace, "t.svg", what="firings")
    assert [is_on for _, is_on in picture("t.svg", "node") + picture("t.svg", "arrow")] == [
        True
    ] * 5


def test_the_path_is_that_of_the_edges_drawn():
    trace = fr.run(chain(emit(items=range(5)), Collect())).trace
    export_to(trace, "t.svg", end=1000, dependencies="token")
    assert sum(is_on for _, is_on in picture("t.svg", "node")) == 2


def test_names_stay_text_in_dot(trace):
    export_to(trace, "t.dot")
    assert r"""label="=1+1;@x \"<b>&amp;amp;\\N\\\\x1b[31m é\n""" in Path("t.dot").read_text()
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    drawn = subprocess.run(["dot", "-Tsvg", "t.dot"], capture_output=True, check=True).stdout
    assert shown(NASTY) in [e.text for e in ElementTree.fromstring(drawn).findall(".//{*}text")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.png", "The endings are .pftrace, .svg, .dot and .csv."),
        ("t.svg --what tokens", "cannot hold tokens, only network and firings"),
        ("t.csv --around add:1", "for the firings in a .svg or .dot"),
        ("t.csv --what actors --end 1", "do not go with --what actors"),
        ("t.svg --around add:1 --end 1", "do not go with --around"),
        ("t.svg --around add", "ACTOR:N,"),
        ("t.svg --around ad:1", "Did you mean 'add'?"),
        ("t.svg --around add:40", "add has 40 firings, numbered from 0, and so no 40"),
        ("t.svg --dependencies tokens", "not a kind of dependency"),
        ("t.csv --start 1000", "after the run"),
        ("t.csv --start nan", "in seconds from the first firing"),
        ("t.csv --start 0 --end 0", "The window is empty"),
        ("t.csv", "rows, of at most 10. Choose a part"),
        ("t.pftrace", "too many for Perfetto to be of use. Choose a part"),
    ],
)
def test_refusals_leave_the_earlier_file(trace, arguments, message, capsys, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 10)
    monkeypatch.setattr(perfetto, "MOST_ITEMS", 10)
    earlier = Path(arguments.split()[0])
    earlier.write_text("earlier")
    assert main(["trace", "export", str(trace), "--output", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert (list(Path().iterdir()), earlier.read_text()) == ([earlier], "earlier")


def test_too_many_firings_to_draw_and_too_many_rows_for_a_spreadsheet(monkeypatch):
    monkeypatch.setattr(tables, "SPREADSHEET_ROWS", 799)
    trace = fr.run(chain(emit(items=range(400)), Collect()), trace="run.csv").trace
    with pytest.raises(fr.InputError, match="800 firings, and no more than 300"):
        export_to(trace, "t.svg", end=1000)
    assert export_to(trace, "t.dot", end=1000) == "800 of the firings"
    assert "more than a spreadsheet holds" in export_to(trace, "t.csv")
    with pytest.raises(fr.InputError, match="the trace itself"):
        export_to(trace, "run.csv")


@pytest.mark.parametrize("ending", ["pftrace", "svg", "dot", "csv"])
def test_a_run_in_which_nothing_fired(ending):
    trace = fr.run(chain(emit(items=[]), Collect())).trace
    assert main(["trace", "export", "--output", f"t.{ending}"]) == 0
    assert load(trace).summary.firings == 0 < Path(f"t.{ending}").stat().st_size


def test_a_file_is_replaced_whole_or_not_at_all():
    target, link = Path("target"), Path("link")
    target.write_text("earlier")
    target.chmod(0o640)
    link.symlink_to(target)

    def write(path, error=None):
        with files.replacing(path, text=True) as file:
            file.write("new")
            file.flush()
            if error:
                raise error

    with pytest.raises(fr.OutputError, match=r"link cannot be written: No space left on device\."):
        write(link, OSError(28, os.strerror(28)))
    with pytest.raises(KeyboardInterrupt):
        write(link, KeyboardInterrupt())
    assert target.read_text() == "earlier"
    write(link)
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)
    target.chmod(0o440)
    for path, reason in ((target, "write-protected"), (".", "directory"), ("no/x", "No such")):
        with pytest.raises(fr.OutputError, match=reason):
            write(path)
    assert sorted(Path().iterdir()) == [link, target]
    assert link.is_symlink()


@pytest.mark.parametrize("simulated", [False, True])
def test_the_gpus_work_is_the_same_in_every_export(clock, simulated):
    work = {"blur": [("upload", "copy", 0.25, 100), ("kernel", NASTY, 0.5, 200)]}
    trace = with_a_gpu(filters(clock, {"blur": 1}, count=3), work, simulated=simulated)
    kernels, zero = dumped(trace, "kernel"), load(trace).history.extent[0]
    starts = [zero + int(ms * MS) for ms in (1.25, 2.25, 3.25)]
    assert [event["start_s"] * 1e9 for event in kernels] == pytest.approx(starts, abs=2)
    assert {(e["actor"], e["name"], e["bytes"], e["simulated"]) for e in kernels} == {
        ("blur", NASTY, 200, simulated)
    }

    export_to(trace, "t.pftrace")
    tracks = on_perfetto("t.pftrace")
    assert [start for _, start, _ in tracks["kernels"]] == pytest.approx(starts, abs=2)
    assert {end - start for _, start, end in tracks["kernels"]} == {MS // 2}
    assert [details(event)["bytes"] for event, *_ in tracks["uploads"]] == [100] * 3
    assert (b"simulated" in Path("t.pftrace").read_bytes()) == simulated

    command = [
        "trace",
        "export",
        str(trace),
        "--output",
        "t.csv",
        "--what",
        "gpu",
        "--start",
        "0.0023",
    ]
    assert main(command) == 0
    rows = list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["kind"], round(float(row["start_s"]), 6)) for row in rows] == [
        ("kernel", 0.00225),
        ("upload", 0.003),
        ("kernel", 0.00325),
    ]
    assert (rows[0]["name"][:2], rows[0]["simulated"]) == ("'=", str(int(simulated)))
