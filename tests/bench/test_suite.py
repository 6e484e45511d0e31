"""`flowrt bench`, mostly on small apps that stand in for the bundled ones."""

import json
import sys
from pathlib import Path

import pytest
from support.benched import made_results, write_app
from support.parts import Collect, chain, emit

import flowrt as fr
import flowrt.apps
from flowrt.bench.suite import results, wording
from flowrt.bench.suite.trials import Method
from flowrt.bench.timing import Spread, turns
from flowrt.cli import loading, main


@pytest.fixture
def add_app(tmp_path, monkeypatch):
    """The apps that it writes are the only bundled ones, and are tried in this process."""
    root, entries = tmp_path / "apps", {}
    root.mkdir()
    monkeypatch.setattr(flowrt.apps, "__path__", [*flowrt.apps.__path__, str(root)])
    monkeypatch.setattr(loading, "bundled", lambda: entries)
    monkeypatch.setattr(results, "isolated", lambda function: function())

    def add(name, **changes):
        write_app(root / "made" / name, **changes)
        entries[f"made/{name}"] = root / "made" / name / "app.py"

    yield add
    for name in [name for name in sys.modules if name.startswith("flowrt.apps.made")]:
        del sys.modules[name]


def bench(*arguments, status=0):
    assert main(["bench", "--lanes", "1", "--lanes", "2", *arguments]) == status
    return json.loads(Path(".flowrt/bench.json").read_text())


def module(name):
    return sys.modules[f"flowrt.apps.made.{name}"]


def test_a_table_json_and_a_page(add_app, capsys):
    for name, width, count in (("a", 4, 3), ("b", 4000, 9), ("c", 5, 3)):
        add_app(name, width=width, count=count)
    found = bench("--device", "cpu")
    table = capsys.readouterr().out
    assert table.startswith("All 3 apps gave the right result. On 2 lanes they are")
    assert "made/a and made/c are the most alike. made/b stands furthest" in table
    assert "All 3 apps gave the right result." in Path(".flowrt/bench.html").read_text()
    assert module("a.app").cuts == [4] + [None] * 2 * 3
    for app in found["apps"].values():
        assert [(own["device"], own["lanes"]) for own in app["timings"]] == [("cpu", 1), ("cpu", 2)]
        for wall_s in (own["wall_s"] for own in app["timings"]):
            assert 0 < wall_s["least"] <= wall_s["median"] <= wall_s["most"]
    assert found["apps"]["made/b"]["measures"]["bytes_per_firing"] == 2 * 9 * 16_000 / 19


def test_json_alone_on_standard_output(add_app, capsys):
    add_app("a")
    found = bench("--json", "--html", "page.html", "--rounds", "1")
    assert json.loads(capsys.readouterr().out) == found
    assert Path("page.html").exists()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"work": "return x + 1"}, "On 1 lane: the result is wrong. It is not all ones."),
        ({"work": "return x + (len(runs) == 3)"}, "On 2 lanes: the result is wrong."),
        ({"save": "len(runs) == 1 and np.save(path, x)"}, "No such file"),
        ({"work": "return 1 // 0"}, "ZeroDivisionError"),
        ({"work": "return ("}, "SyntaxError"),
    ],
)
def test_one_failure_loses_no_other_app(add_app, capsys, fault, message):
    add_app("bad", **fault)
    add_app("good")
    found = bench("--rounds", "1", status=1)["apps"]
    assert message in found["made/bad"]["failure"]
    assert (found["made/bad"]["timings"], found["made/good"]["failure"]) == ([], None)
    assert capsys.readouterr().out.startswith("made/bad failed. The other one passed.")


def test_an_interrupt_keeps_what_was_measured(add_app):
    add_app("a")
    add_app("b")
    Path("apps/made/b/trial.py").write_text("raise KeyboardInterrupt")
    assert list(bench(status=130)["apps"]) == ["made/a"]


def test_a_crash_takes_only_its_own_process(tmp_path, monkeypatch):
    write_app(tmp_path / "crashing", work="os.kill(os.getpid(), 9)")
    monkeypatch.syspath_prepend(tmp_path)
    outcome = results.try_apart("crashing", Method("tiny", 1, [1], None))
    assert outcome.failure.startswith("Its process died: killed by SIGKILL")


def test_a_bundled_app(capfd):
    found = bench("bfs", "--size", "tiny", "--device", "cpu", "--json")
    assert json.loads(capfd.readouterr().out) == found
    assert found["apps"]["rodinia/bfs"]["measures"]["feedback"] > 0.5


def test_every_bundled_app_has_a_trial():
    assert [
        n for n, entry in loading.bundled().items() if not entry.with_name("trial.py").exists()
    ] == []


@pytest.mark.cuda
def test_the_gpu_is_timed_only_if_it_is_real(add_app, capsys):
    add_app("both", devices=("cpu", "cuda"))
    add_app("plain")
    found = bench("--device", "cuda", "--rounds", "1")
    both, plain = found["apps"].values()
    assert {"cuda"} in module("both.app").runs
    assert (len(plain["timings"]), plain["simulated"]) == (2, False)
    if found["machine"]["gpu_is_simulated"]:
        assert (len(both["timings"]), both["simulated"]) == (2, True)
        assert module("both.trial").sizes == ["full", "tiny"]
        assert "simulator verified 1 app" in " ".join(capsys.readouterr().out.split())
    else:
        assert both["timings"][-1]["device"] == "cuda"


@pytest.mark.cuda
def test_a_timed_gpu_run_has_transfers(add_app):
    add_app("both", devices=("cpu", "cuda"), work="return fr.device().copy(x)")
    cpu, gpu = results.try_apart("flowrt.apps.made.both", Method("tiny", 1, [1], "timed")).timings
    assert (cpu.device, gpu.device) == ("cpu", "cuda")
    assert cpu.split.transfer_s == 0 < gpu.split.transfer_s


@pytest.mark.parametrize("word", ["b", "made/b", "apps/made/b/"])
def test_ways_to_name_an_app(add_app, word):
    add_app("a")
    add_app("b")
    assert list(bench(word, "--rounds", "1")["apps"]) == ["made/b"]
    assert list(bench(word, "made", "--rounds", "1")["apps"]) == ["made/b", "made/a"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["hotspt"], 2, "Did you mean 'hotspot'?"),
        (["stdy"], 2, "Did you mean 'study'?"),
        (["--lanes", "0"], 2, "--lanes"),
        (["--rounds", "0"], 2, "--rounds"),
        (["--html", "run.trace"], 2, "is a trace, and would be lost"),
        (["--html", "nowhere/page.html"], 1, "there is no folder nowhere"),
        (["--device", "cuda"], 2, "needs a GPU, but there is none."),
    ],
)
def test_mistakes_are_refused_before_anything_runs(
    add_app, capsys, monkeypatch, arguments, status, message
):
    add_app("hotspot")
    monkeypatch.setattr("flowrt.bench.host.what_is_missing", lambda: "there is none.")
    fr.run(chain(emit(items=[1]), Collect()), trace="run.trace")
    assert main(["bench", *arguments]) == status
    assert message in capsys.readouterr().err
    assert "flowrt.apps.made.hotspot.app" not in sys.modules


def test_the_terminals_tables():
    lines = [" ".join(line.split()) for line in wording.text(made_results("ab"), 200).splitlines()]
    assert lines[0] == (
        "Both apps gave the right result. On 2 lanes they are 2.00 times as fast as on 1 lane, "
        "and on the GPU 10.00 times, by the geometric mean."
    )
    assert (
        "b 2.00 s (1.80 to 2.40) 1.00 s (0.90 to 1.20) 2.00x 0.20 s (0.18 to 0.24) 10.00x" in lines
    )
    assert "b 75.0% 0.0% 25.0% 20%" in lines
    assert "b 50.0% 30.0% 20.0% 90%" in lines


@pytest.mark.parametrize(("load", "is_busy"), [(0.5, False), (1e6, True)])
def test_a_busy_machine_is_pointed_out(add_app, capsys, monkeypatch, load, is_busy):
    add_app("a")
    monkeypatch.setattr("os.getloadavg", lambda: (load, 0, 0))
    bench("--rounds", "1")
    for text in (capsys.readouterr().out, Path(".flowrt/bench.html").read_text()):
        assert ("The machine was busy" in text) == is_busy


def test_turns_go_both_ways_and_a_median_is_a_real_run():
    assert [name for _, name in turns("abc", 3)] == list("abccbaabc")
    assert Spread.of([4, 1, 3, 2]) == Spread(2, 1, 4)
