import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import flowrt, profile, write_app

ECHO = '''
    from pathlib import Path

    @fr.actor
    def emit(*, items):
        yield from items

    @fr.actor
    def show(x) -> None:
        print(x if x != "fail" else 1 / 0)

    def network(text: str = "hi", *, times: int = 1, lanes: int = 0, to: Path | None = None):
        """Say something.

        Args:
            times: How often to say it.
        """
        assert type(text) is str
        net = fr.Network()
        net.connect(emit(items=[text] * times + [lanes] * lanes + [to] * bool(to)), show())
        return net
'''


def test_an_apps_parameters_are_its_command_line_and_flowrts_flags_win():
    app = write_app(ECHO, "echo/app.py").parent
    assert flowrt("run", app, "--lanes", 2, "ho", "--times=2").stdout == "ho\nho\n"
    assert list(profile()["lanes"]) == ["0", "1"]
    assert flowrt("run", app, "-", "--to", "-", "--", "--lanes", 1).stdout == "-\n1\n-\n"
    assert "How often to say it." in flowrt("run", app, "--help").stdout


def test_the_summary_goes_to_standard_error_and_names_the_trace():
    said = flowrt("run", write_app(ECHO), "--trace", "my run.trace").stderr
    assert said.splitlines()[1:] == ["Trace: my run.trace", "Next:  flowrt profile 'my run.trace'"]
    assert "2 firings and 1 token" in flowrt("profile", "my run.trace").stdout
    assert "Trace" not in flowrt("run", "app.py", "--no-trace").stderr
    assert not Path(".flowrt").exists()


def test_debug_shows_live_the_events_that_dump_gives_afterwards():
    said = flowrt("run", write_app(ECHO), "--times", 2, "--log-level", "debug", "--log-json").stderr

    def events(text):
        found = (json.loads(line) for line in text.splitlines())
        found = [event for event in found if event["event"] in ("firing", "token")]
        return sorted(found, key=lambda event: (event["actor"], event["firing"], event["event"]))

    live, later = events(said), events(flowrt("trace", "dump").stdout)
    assert [event.pop("value") for event in live if event["event"] == "token"] == ["'hi'"] * 2
    assert len(live) == 6
    for seen, dumped in zip(live, later, strict=True):
        assert seen.pop("level") == "debug"
        assert seen.items() <= dumped.items()


def test_a_failure_shows_the_users_frames_and_none_of_ours():
    said = flowrt("run", write_app(ECHO), "fail", status=1).stderr
    assert said.count("File ") == 1
    assert "show failed in firing 0: ZeroDivisionError: division by zero\n  x = 'fail'" in said
    assert profile()["status"] == "failed"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "app.py", "--tims", "2"], "Did you mean --times?"),
        (["run", "app.py", "--times", "many"], "many"),
        (["run", "app.py", "--lanes", "0"], "--lanes"),
        (["run", "app"], "Did you mean app.py?"),
        (["app.py"], "To run it:  flowrt run app.py"),
        (["profle"], "Did you mean 'profile'?"),
        (["diff"], "BEFORE is missing."),
        (["run", "app.py", "--device", "gpu"], '"cuda". See --help.'),
        (["tune", "nope.py"], "There is no file nope.py."),
        (["run", "mpeg5"], "Did you mean 'mpeg4'?"),
        (["run", "rodinia"], "Choose from: rodinia/backprop, rodinia/bfs"),
        (["profile"], "There is no trace in .flowrt"),
        (["profile", "app.py"], "app.py is not a flowrt trace"),
        (["trace", "dump", "missing"], "missing cannot be read"),
    ],
)
def test_wrong_usage_is_one_line(arguments, message):
    write_app(ECHO)
    (line,) = flowrt(*arguments, status=2).stderr.splitlines()
    assert message in line


def test_a_flag_that_the_app_has_too_is_not_taken_in_silence():
    app, warning = write_app(ECHO), "--lanes went to flowrt"
    assert warning in flowrt("run", app, "--lanes", "1").stderr
    assert warning not in flowrt("run", app, "--lanes", "1", "--", "--lanes", "2").stderr


def test_a_profile_says_which_trace_it_took():
    trace = flowrt("run", write_app(ECHO)).stderr.splitlines()[-2]
    assert flowrt("profile").stderr.startswith(trace)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "needs a `def network()"),
        ("def network(): pass", "returned nothing"),
        ("def network(:", "SyntaxError"),
        ("import missing_module", "No module named 'missing_module'"),
        (
            """
            class Sink(fr.Actor):
                word = fr.In()
                keep = fr.action(lambda self, word: None)
            def network():
                Sink().wrod
            """,
            "sink has no port 'wrod'. Did you mean 'word'?   (app.py:7)",
        ),
    ],
)
def test_a_broken_app_is_refused_without_our_frames(source, message):
    said = flowrt("run", write_app(source), status=2).stderr
    assert message in said
    assert said.count("File ") <= 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_output_that_cannot_be_written_is_an_error():
    with Path("/dev/full").open("w") as full:
        said = flowrt("run", write_app(ECHO), stdout=full, status=1).stderr
    assert said == "Output cannot be written: No space left on device.\n"


@pytest.mark.parametrize("arguments", [["--help"], ["run", "app.py"]])
def test_plain_python_loads_no_numba(arguments):
    write_app(ECHO)
    check = f"import sys, flowrt.cli; flowrt.cli.main({arguments}); print('numba' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("False\n")
