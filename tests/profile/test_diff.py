"""Comparing runs. The traces are written here, so that every time in them is known."""

import json
from pathlib import Path

import numpy as np
import pytest

from flowrt.cli import main
from flowrt.profile import compare
from flowrt.trace import columns, records
from flowrt.trace.records import State
from flowrt.trace.writer import Writer

MS = 1_000_000


def fan(name, *, count=10, lanes=None, gap=0, awaits=(), cpu=1, size=8, cores=2, ends=True, **ms):
    """A source that takes no time feeds each actor of `ms`, which has a lane of its own."""
    ms = ms or {"left": 4, "right": 10}
    lanes = [0, *(lanes or range(len(ms)))]

    def actor(name, inputs, outputs):
        action = records.ActionInfo(name, [1] * len(inputs), [1] * len(outputs), False)
        return records.ActorInfo(name, False, inputs, outputs, [action])

    writer = Writer(Path(name).open("wb"))  # noqa: SIM115
    writer.write(
        records.Header(
            "0",
            0.0,
            [actor("source", [], ["out"]), *(actor(own, ["x"], []) for own in ms)],
            [
                records.ChannelInfo(f"source.out->{own}.x", 0, 0, at, 0, 1024, False, None, 0)
                for at, own in enumerate(ms, 1)
            ],
            records.Plan(max(lanes) + 1, lanes, []),
            records.Machine(cores, "Linux", "3", True),
        )
    )
    free_at, ones = dict.fromkeys(lanes, 0), np.ones(count, np.int64)
    for at, (own, cost) in enumerate({"source": 0, **ms}.items()):
        start = free_at[lanes[at]] + np.arange(count) * (cost + gap * bool(at)) * MS
        end, state = start + cost * MS, State.AWAITING if own in awaits else State.BUSY
        spans = columns.Spans(start, end, ones * state, -ones, (end - start) * cpu)
        if at and free_at[lanes[at]]:
            queued = (0, start[0], State.QUEUED, -1, 0)
            spans = columns.Spans(*map(np.append, queued, vars(spans).values()))
        free_at[lanes[at]] = end[-1]
        sizes = [] if at else [columns.Repeats(np.array([size]), np.array([count]))]
        packed = columns.pack(
            columns.Rows(start, end, ones, ones * 0, [ones] * (not at)), sizes, spans
        )
        firsts = ([0], []) if at else ([], [0])
        writer.write(records.Chunk(at, lanes[at], 0, *firsts, 0, 0, packed))
    writer.close(records.End(0, "finished" if ends else "failed", None, None, None, {}))
    return name


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({}, []),
        ({"left": 4, "right": 15}, [("cost", "right", 50, "dearer firings: 10 ms -> 15 ms each")]),
        ({"left": 8, "right": 10}, [("cost", "left", 0, "dearer")]),
        ({"left": 12, "right": 10}, [("cost", "left", 20, "dearer")]),
        ({"left": 4, "right": 1}, [("cost", "right", -60, "cheaper")]),
        ({"right": 20, "left": 4, "size": 16}, [("cost", "right", 100, "on 2.0 times as many")]),
        ({"right": 20, "left": 4, "cpu": 0}, [("cost", "right", 100, "mostly off the CPU")]),
        ({"count": 15}, [("firings", "right", 50, "10 -> 15 times"), ("firings", "left", 0, "")]),
        ({"lanes": [0, 0]}, [("placement", None, 40, "2 -> 1 lane; right and left now share")]),
        ({"gap": 2}, [("waiting", None, 18, "18 ms, mostly between an actor's own firings")]),
        ({"left": 4, "right": 10, "new": 13}, [("added", "new", 30, "with 10 firings")]),
        ({"right": 10}, [("removed", "left", 0, "was removed")]),
    ],
)
def test_the_reason_for_a_known_change(after, expected):
    found = compare(fan("a"), fan("b", **after))
    assert [(r.kind, r.actor, round(r.wall_s * 1e3, 6)) for r in found.reasons] == [
        reason[:3] for reason in expected
    ]
    assert all(own[3] in r.text for own, r in zip(expected, found.reasons, strict=True))
    assert found.change == pytest.approx(sum(reason[2] for reason in expected) / 100)


def test_replicating_an_actor_is_one_change():
    replicas = {"right[0]": 5, "right[1]": 4, "right.deal": 1, "right.merge": 1}
    before, after = fan("a", right=10), fan("b", **replicas)
    (reason,) = compare(before, after).reasons
    assert (reason.kind, reason.actor) == ("replicas", "right")
    assert (reason.text, reason.wall_s) == ("right has more replicas: 1 -> 2", -0.05)
    slowed = fan("c", lanes=[0, 0, 1, 2], **replicas)
    assert [(r.kind, r.wall_s) for r in compare(before, slowed).reasons] == [("replicas", -0.01)]
    assert compare(after, before).reasons[0].text == "right has fewer replicas: 2 -> 1"


def test_replicas_are_compared_together():
    def replicas(ms):
        return {"right[0]": ms, "right[1]": ms, "right.deal": 1, "right.merge": 1}

    (reason,) = compare(fan("a", **replicas(10)), fan("b", **replicas(15))).reasons
    assert (reason.text, reason.wall_s) == ("right has dearer firings: 10 ms -> 15 ms each", 0.05)


def test_awaiting_is_waiting():
    before, after = fan("a", fetch=5, awaits=["fetch"]), fan("b", fetch=8, awaits=["fetch"])
    (reason,) = compare(before, after).reasons
    assert (reason.kind, reason.text) == (
        "waiting",
        "fetch awaits longer in its firings: 5 ms -> 8 ms each",
    )


def test_the_text(capsys):
    after = fan("b", cores=4, **{"left": 8, "right": 15, "\x1b[2J": 1})
    assert main(["diff", fan("a"), after]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "The run takes 50% longer: 0.10 s -> 0.15 s.",
        "     +50 ms  right has dearer firings: 10 ms -> 15 ms each",
        "  no effect  left has dearer firings: 4 ms -> 8 ms each; +40 ms of work, hidden",
        "  no effect  \\x1b[2J was added, with 10 firings; +10 ms of work, hidden",
        "The runs differ in cores 2 -> 4.",
    ]


@pytest.mark.parametrize(
    ("limit", "status"), [("19%", 4), ("21%", 0), ("0.1", 2), ("nan%", 2), ("many%", 2)]
)
def test_the_threshold(limit, status, capsys):
    assert main(["diff", fan("a"), fan("b", count=12), "--json", "--fail-above", limit]) == status
    if status != 2:
        assert json.loads(capsys.readouterr().out)["change"] == pytest.approx(0.2)


def test_a_run_that_failed_early_does_not_pass(capsys):
    assert main(["diff", fan("a"), fan("b", count=2, ends=False), "--fail-above", "10%"]) == 2
    shown = capsys.readouterr()
    assert "b did not finish (failed)" in shown.out
    assert "cannot be judged" in shown.err
