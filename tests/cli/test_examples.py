"""The programs in ../shared/examples do as their docstrings say."""

import subprocess
import sys

import pytest
from support.command import example, flowrt, profile


@pytest.mark.parametrize(
    ("name", "arguments", "lines"),
    [
        ("squares", [], ["0", "1", "4", "9"]),
        ("running_sum", ["--lanes", 3], ["1", "3", "6", "10", "15"]),
        ("resample", [], ["48000"]),
        ("wrap", ["one two", "--width", 3], ["one", "two"]),
    ],
)
def test_output(name, arguments, lines):
    assert flowrt("run", example(name), *arguments).stdout.splitlines() == lines


def test_squares_as_a_script():
    done = subprocess.run([sys.executable, example("squares")], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n1\n4\n9\n", "")


def test_wrap_logs_one_warning():
    done = flowrt("run", example("wrap"))
    assert done.stdout.splitlines() == ["a long line", "is wrapped", "here"]
    assert done.stderr.count("warning") == 1


def test_deadlocks():
    assert (
        "add.out->add.total"
        in flowrt("run", example("running_sum"), "--no-primed", status=3).stderr
    )
    assert profile()["status"] == "deadlock"
    assert "capacity=14" in flowrt("run", example("resample"), "--capacity", 13, status=3).stderr


@pytest.mark.parametrize("lanes", [1, 4])
def test_diamond(lanes):
    flowrt("run", example("diamond"), "--lanes", lanes)
    figures = profile()
    assert figures["bottleneck"] == "right"
    # Sleeping overshoots by any amount on a busy machine, and never falls short.
    assert figures["work_s"] >= 0.8
    assert 0.5 <= figures["span_s"] <= figures["work_s"] - 0.25
    assert (figures["wall_s"] < figures["work_s"]) == (lanes == 4)
