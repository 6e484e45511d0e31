"""The HTML report, as a browser shows it."""

import dataclasses
import random
import time
from pathlib import Path

import numpy as np
import pytest
import structlog
from support.browser import Report, blank_page
from support.made_traces import filters, with_a_gpu
from support.parts import chain, dumped, emit, same

import flowrt as fr
from flowrt.diagram import picture
from flowrt.profile import load, write_html
from flowrt.profile.html import document, log, spans
from flowrt.profile.html.packing import pack
from flowrt.trace.records import State

MARKUP = '</script><img src="x.png" onerror="console.log(1)">$data & <!--'


@pytest.fixture(scope="module")
def page():
    """One for all the tests, since a renderer is slow to start."""
    with blank_page() as page:
        yield page


@pytest.fixture
def show(page, pipeline):
    """Open the report of a trace. It must raise no error and ask for nothing."""
    reports = []

    def show(trace, **options):
        path = pipeline.with_suffix(".html") if trace is pipeline else Path(f"{len(reports)}.html")
        if not path.exists():
            write_html(trace, path, **options)
        page.set_viewport_size({"width": 1200, "height": 900})
        reports.append(Report(page, path))
        return reports[-1]

    yield show
    assert [complaint for report in reports for complaint in report.complaints] == []


@fr.actor(pure=True)
def slow(x):
    time.sleep(0.004)
    return x


@fr.actor
def end(x) -> None:
    if x == 3:
        structlog.get_logger().warning("three", x=x)


def traced(net, path="run.trace", **options):
    fr.run(net, trace=path, **options)
    return Path(path).resolve()


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    net = chain(emit(items=range(12)), slow(), end(), capacity=2)
    return traced(net, tmp_path_factory.mktemp("html") / "pipeline.trace", lanes=1)


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    net = chain(emit(items=range(500)), same(), end(), capacity=3)
    return traced(net, tmp_path_factory.mktemp("html") / "long.trace", lanes=1)


def held(report):
    """Each firing that the page holds: {name: (start, end)}."""
    rows = report.timeline(
        "Array.from(t.firings.node, (n, i) => [t.firings.nameOf(n), t.firings.start[i], "
        "t.firings.end[i]])"
    )
    return {name: (start, end) for name, start, end in rows}


def as_dumped(trace):
    firings = dumped(trace, "firing")
    zero = min(firing["start_s"] for firing in firings)
    return {
        f"{firing['actor']} #{firing['firing']:,}": (
            pytest.approx((firing["start_s"] - zero) * 1e9, abs=2),
            pytest.approx((firing["start_s"] + firing["duration_s"] - zero) * 1e9, abs=2),
        )
        for firing in firings
    }


def test_the_page_has_every_part_and_agrees_with_the_trace(show, pipeline):
    report = show(pipeline)
    page = report.page
    assert "slow" in report.text("main > * >> nth=0 >> h1")
    assert page.locator(".diagram .node").count() == 3
    assert "slow" in page.locator(".diagram .node.critical text.name").all_text_contents()
    assert held(report) == as_dumped(pipeline)
    edges = report.timeline(
        "Array.from(t.firings.edges.tail, (n, i) => [n, t.firings.edges.head[i]]"
        ".map((node) => t.firings.nameOf(node)).join())"
    )
    assert sorted(edges) == sorted(
        f"{e['actor']} #{e['firing']},{e['consumer']} #{e['consumer_firing']}"
        for e in dumped(pipeline, "token")
    )
    assert report.text("#actors tbody td >> nth=0") == "slow"
    assert page.locator("#what-if .line").count() > 0
    assert page.locator("#parallelism .chart").count() == 3
    assert page.locator("#channels .fill").count() == 2
    assert page.locator(".matrix td").all_inner_texts() == ["12", "", "", "12"]
    assert "in slow" in report.text("#latency tbody")
    assert "warning\tend #3\tthree" in report.text("#log tbody")


def test_a_click_on_a_firing_shows_its_causes_and_effects(show, pipeline):
    report = show(pipeline)
    start, stop = held(report)["slow #5"]
    x = report.timeline(f"t.gutter + t.view.x({(start + stop) / 2})")
    report.page.click("#rows canvas", position={"x": x, "y": 26 + 28 + 14})
    assert report.selected == "slow #5"
    assert "input from emit #5" in report.text("#inspector")
    assert "output to end #5" in report.text("#inspector")
    report.page.click("#inspector >> text='end #5' >> nth=0")
    assert report.selected == "end #5"

    report.page.click("#log tbody button")
    assert report.selected == "end #3"
    assert "warning: three" in report.text("#inspector")


def test_the_mouse_zooms_measures_and_pans(show, pipeline):
    report = show(pipeline)
    page, mouse = report.page, report.page.mouse
    page.locator("#rows").scroll_into_view_if_needed()
    box = page.locator("#rows canvas").bounding_box()
    left, width, extent = report.timeline("[t.gutter, t.view.width, t.view.extent]")

    def drag(start, stop, y):
        mouse.move(box["x"] + left + start * width, box["y"] + y)
        mouse.down()
        mouse.move(box["x"] + left + stop * width, box["y"] + y)
        mouse.up()
        return [time / extent for time in report.timeline("[t.view.from, t.view.to]")]

    ruler, row, overview = 10, 60, -25
    assert drag(0.6, 0.2, ruler) == pytest.approx([0.2, 0.6], abs=0.01)
    assert drag(0.75, 0.25, row) == pytest.approx([0.4, 0.8], abs=0.01)
    assert drag(0.5, 0.4, overview) == pytest.approx([0.3, 0.7], abs=0.01)

    mouse.move(box["x"] + left + width / 4, box["y"] + row)
    assert "\nat " in report.text("#tip")
    page.keyboard.down("Control")
    mouse.wheel(0, -30)
    page.keyboard.up("Control")
    under_the_mouse, length = report.timeline("[t.view.time(t.view.width / 4), t.view.length]")
    assert (under_the_mouse / extent, length / extent) == pytest.approx((0.4, 0.283), abs=0.01)


def test_the_keyboard_is_enough(show, pipeline):
    report = show(pipeline)
    report.page.focus(".diagram .node >> nth=1")
    report.press("Enter", "ArrowRight", *["ArrowLeft"] * 12, "ArrowRight")
    assert report.selected == "slow #1"
    report.press(*["["] * 20)
    assert report.selected == "emit #0"
    report.press(*["]"] * 40)
    assert report.selected == "end #11"

    whole = report.timeline("t.view.length")
    report.press("w", "w", "a")
    assert report.timeline("[t.view.length, t.view.to < t.view.extent]") == [whole / 4, True]
    report.press("0")
    assert report.timeline("t.view.length") == whole

    report.page.press("text=By lane", "Enter")
    report.page.focus("#rows")
    report.press("ArrowLeft")
    before_last = sorted(held(report).items(), key=lambda item: item[1])[-2]
    assert report.selected == before_last[0]

    report.page.press("#latency .chart svg >> nth=0", "End")
    assert report.text("#latency .readout >> nth=0").startswith("end #11: latency")
    report.press("Home", "Enter")
    assert report.selected == "end #0"


def test_the_canvas_follows_the_theme_and_a_narrow_page_does_not_scroll_sideways(show, pipeline):
    report = show(pipeline)
    start, _ = held(report)["slow #5"]
    report.timeline(f"t.view.show({start + 1000}, {start + 2000})")
    pixel = (
        "[...t.scroller.querySelector('canvas').getContext('2d').getImageData(300, 60, 1, 1).data]"
    )
    assert report.timeline(pixel) == [0x2B, 0x6F, 0xD0, 255]
    report.page.click("#theme")
    assert report.timeline(pixel) == [0x5B, 0x9B, 0xF5, 255]
    report.page.set_viewport_size({"width": 360, "height": 700})
    assert report.timeline("document.documentElement.scrollWidth") <= 360


def test_names_and_log_text_stay_text(show, pipeline):
    trace = load(pipeline)
    header = trace.history.header
    for place, info in enumerate([*header.actors, *header.channels, *header.actors[1].actions]):
        object.__setattr__(info, "name", f"{MARKUP}{place}")
    for channel, info in zip(trace.history.channels, header.channels, strict=True):
        channel.info = info
    [event] = trace.history.events
    trace.history.events[0] = dataclasses.replace(
        event, level=MARKUP, event=f"{MARKUP}\x1b", fields={MARKUP: {"$column": 1}}
    )
    trace.path = Path(MARKUP.replace("/", ""))
    report = show(trace)
    report.page.press("#rows", "ArrowDown")
    assert report.page.locator("img").count() == 0
    assert report.page.title().startswith(trace.path.name)
    for part in ("#verdict", "#actors", "#channels", "#latency", "#inspector"):
        assert MARKUP in report.text(part)
    assert f"{MARKUP}\\x1b" in report.text("#log")


def test_a_long_run_is_held_in_stretches_and_says_so(show, long_run, monkeypatch):
    monkeypatch.setattr(document, "DETAIL", 700)
    trace = load(long_run)
    middle = 0.37 * trace.summary.wall_s
    report = show(trace, detail_at=middle)
    kept, everything = held(report), as_dumped(long_run)
    assert 100 < len(kept) < 750
    assert kept == {name: everything[name] for name in kept}
    assert f"holds {len(kept):,} of the run's 1,500 firings" in report.text("#detail")

    stretches = report.timeline("t.windows")
    assert any(start <= middle * 1e9 <= stop for start, stop in stretches)
    for name, (start, stop) in everything.items():
        if any(low < start.expected and stop.expected < high for low, high in stretches):
            assert name in kept

    # Binned or not, what is painted adds up to the time that each actor was busy.
    painted = report.timeline(
        "await import('tracks.js').then(({ coverage }) => t.rows.map((row) => coverage(row.spans, "
        "t.view, 6, row.layerOf)[0].reduce((a, b) => a + b) / t.view.width))"
    )
    busy = [actor.utilization for actor in trace.summary.actors.values()]
    assert painted == pytest.approx(busy, abs=0.006)

    report.page.click("text=Go to the next stretch")
    assert report.timeline("[t.view.from, t.view.to]") in stretches


def test_detail_is_given_up_until_the_page_is_small_enough(long_run, monkeypatch):
    trace, page = load(long_run), Path("run.html")
    write_html(trace, page)
    data = len(page.read_text().split('type="text/plain">')[1].split("<")[0])
    rest = page.stat().st_size - data
    monkeypatch.setattr(document, "LARGEST_DATA", data * 3 // 4)
    write_html(trace, page)
    assert page.stat().st_size <= rest + data * 3 // 4


def test_runs_that_ended_badly_or_did_next_to_nothing(show, pipeline):
    @fr.actor
    def fail(x) -> None:
        assert x < 2

    @fr.actor
    def add(x, total):
        return x + total

    class Alone(fr.Actor):
        @fr.action
        def once(self):
            self.stop()

    with pytest.raises(fr.ActorError):
        traced(chain(emit(items=range(5)), fail()), "failed.trace")
    report = show("failed.trace")
    assert "fail raised AssertionError" in report.text(".ending")
    assert "fail #2\traised AssertionError" in report.text("#log")

    net, adder = fr.Network(), add()
    net.connect(emit(items=range(5)), adder.x)
    net.connect(adder.out, adder.total)
    net.connect(adder.out, end())
    with pytest.raises(fr.Deadlock):
        traced(net, "deadlock.trace")
    assert "deadlock" in show("deadlock.trace").text(".ending")

    net = fr.Network()
    net.add(Alone())
    assert list(held(show(traced(net)))) == ["alone #0"]

    trace = load(pipeline).history
    whole = pipeline.read_bytes()
    Path("cut.trace").write_bytes(whole[: whole.index(b"\xa5chunk")])
    report = show("cut.trace")
    assert "cut short" in report.text(".ending")
    report.page.press("#rows", "ArrowDown")
    report.press("ArrowRight", "]", "f", "w")
    assert report.timeline("t.rows.length") == len(trace.actors)


def test_replicas_have_rows_of_their_own_and_one_curve(show):
    report = show(traced(chain(emit(items=range(12)), slow().replicated(2), end())))
    names = report.timeline("t.rows.map((row) => row.name)")
    assert (names[0], names[-1]) == ("emit", "end")
    assert {"slow[0]", "slow[1]"} < set(names)
    assert "slow" in report.page.locator("#what-if .legend li").all_inner_texts()


def test_a_network_too_large_to_draw_can_be_searched(show, monkeypatch):
    monkeypatch.setattr(picture, "MOST_NODES", 30)
    report = show(traced(chain(emit(items=[1]), *(same() for _ in range(40)), end()), lanes=1))
    assert "42 actors and 41 channels are too many to draw" in report.text("#network")
    assert "16 of 42 actors" in report.text("#actors")
    report.page.fill("#actors input", "SAME_39")
    report.page.click("#actors tbody button")
    report.press("ArrowRight")
    assert report.selected == "same_39 #0"
    assert report.timeline("t.scrolled") > 15 * 28


def test_a_long_log_keeps_its_warnings_and_its_ends(pipeline, monkeypatch):
    monkeypatch.setattr(log, "MOST_EVENTS", 5)
    trace = load(pipeline)
    [event] = trace.history.events
    trace.history.events[:] = [
        dataclasses.replace(event, time=n, event=str(n), level="warning" if n == 40 else "info")
        for n in range(100)
    ]
    kept = log.gather(trace.history, {})
    assert [event["text"] for event in kept["events"]] == ["0", "1", "40", "98", "99"]
    assert kept["total"] == 100


def test_columns_reach_the_script_as_they_were(show, pipeline):
    rng = np.random.default_rng(0)
    columns = [
        [],
        [0, 0],
        [-1, 2**50, -(2**50)],
        np.arange(9) * 10**13,
        rng.integers(-300, 300, 99),
    ]
    packed = pack({"columns": [np.array(column, np.int64) for column in columns]})
    unpacked = show(pipeline).timeline(
        f"(await (await import('unpack.js')).unpack('{packed}')).columns.map((c) => [...c])"
    )
    assert unpacked == [list(column) for column in columns]


@pytest.mark.parametrize("seed", range(20))
def test_bins_and_windows_agree_with_counting_every_nanosecond(seed):
    rng = random.Random(seed)
    borders = np.array(sorted(rng.choices(range(300), k=60)))
    lane, state = (np.array(rng.choices(range(n), k=59)) for n in (2, len(State)))
    own = spans.Stretches(borders[:-1], borders[1:], lane, state, state)
    a, b, c, d = sorted(rng.sample(range(20, 281), 4))
    table = spans.table([(0, own)], (20, 280), [(a, b), (c, d)], rng.randint(1, 50))

    ends = 20 + np.cumsum(table["gap"] + table["duration"])
    at = {t: (lane[i], state[i]) for i in range(59) for t in range(borders[i], borders[i + 1])}
    counted = 0
    for row, stop in enumerate(ends):
        times = range(stop - table["duration"][row], stop)
        matching = sum(at.get(t) == (table["lane"][row], table["state"][row]) for t in times)
        assert table["share"][row] == pytest.approx(100 * matching / len(times), abs=0.51)
        assert {a <= t < b or c <= t < d for t in times} == {not table["isBin"][row]}
        counted += matching
    assert counted == sum(20 <= t < 280 for t in at)


def test_a_time_outside_the_run_is_refused_and_nothing_is_written(pipeline):
    for detail_at in (-1, 1e6, float("nan")):
        with pytest.raises(fr.InputError, match="this run lasts"):
            write_html(pipeline, "run.html", detail_at=detail_at)
    assert not Path("run.html").exists()


def test_no_trace_is_written_over(pipeline):
    before, other = pipeline.read_bytes(), Path("other.trace")
    other.write_bytes(before)
    for path in (pipeline, other):
        with pytest.raises(fr.InputError, match="is a trace, and would be lost"):
            write_html(pipeline, path)
        assert path.read_bytes() == before


def test_only_a_page_is_written_over(pipeline):
    Path("app.py").write_text("mine")
    with pytest.raises(fr.InputError, match="is not a page, and would be lost"):
        write_html(pipeline, "app.py")
    assert Path("app.py").read_text() == "mine"
    Path("report").touch()
    for _ in range(2):
        write_html(pipeline, "report")


@pytest.mark.parametrize("simulated", [False, True])
def test_the_gpu_has_rows_and_a_section_of_its_own(show, clock, simulated):
    work = {"blur": [("upload", "copy", 0.5, 12_345), ("kernel", MARKUP, 0.1, 10)]}
    report = show(with_a_gpu(filters(clock, {"blur": 1}), work, simulated=simulated))
    label = "simulated" if simulated else "GPU"
    assert report.timeline("t.rows.slice(-2).map((row) => row.name)") == [
        f"{label} kernels",
        f"{label} uploads",
    ]
    tip = report.timeline(
        """(await import("inspector.js"))
            .describePoint(t, {row: t.rows.at(-1), time: 1.2e6, index: -1})"""
    )
    assert tip.replace("\N{NO-BREAK SPACE}", " ").startswith("blur, copy, 12.3 kB")
    assert ("simulated" in tip, "5 ms" in report.text("#gpu")) == (simulated, not simulated)
    assert "123 kB" in report.text("#gpu")
    report.page.focus("#rows")
    report.press("PageDown", "PageDown", "ArrowRight", "ArrowUp", "ArrowUp")
    assert report.selected.startswith("collect")


def test_the_gpus_work_is_binned_when_there_is_too_much(show, clock, monkeypatch):
    monkeypatch.setattr(document, "DETAIL", 300)
    trace = with_a_gpu(filters(clock, {"blur": 1}), {"blur": [("kernel", "k", 0.01, 1)] * 30})
    spans = "t.rowsBy.gpu[0].spans.table"
    count, ns = show(trace).timeline(
        f"[{spans}.share.length, "
        f"{spans}.share.reduce((sum, share, i) => sum + share / 100 * {spans}.duration[i], 0)]"
    )
    assert (count < 100, ns) == (True, pytest.approx(2.7e6, rel=0.03))


def test_an_estimate_is_shown_only_when_asked_for(show, clock, monkeypatch):
    monkeypatch.setattr("time.thread_time_ns", lambda: clock.now)
    trace = filters(clock, {MARKUP: 20})
    assert show(trace).page.is_hidden("#gpu")
    text = show(trace, gpu="t4").text("#gpu")
    assert "An estimate for NVIDIA T4" in text
    assert MARKUP in text
